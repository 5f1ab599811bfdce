"""Labels, colours and line styles that a user ties to runs by their settings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from linrl.base.errors import InputError, prefixed, unknown
from linrl.base.text import Label, with_maths
from linrl.results.filters import matching
from linrl.results.result import Result

Styles: TypeAlias = Mapping[str, Mapping[str, Any]]
"""For filters such as "algo=rlsvi", any of `STYLE_KEYS`."""
STYLE_KEYS = ("label", "color", "linestyle", "marker")


def users_label(text: object, maths: bool) -> Label:
    return with_maths(str(text)) if maths else Label((str(text),))


def with_styles(results: Sequence[Result], styles: Styles, maths: bool) -> list[Result]:
    """Where two styles set the same thing for a run, the later one holds."""
    styled = list(results)
    for where, style in styles.items():
        with prefixed(f"style for {where or 'all runs'}"):
            look = {key: value for key, value in style.items() if key != "label"}
            _check(look)
            name = users_label(style["label"], maths) if "label" in style else None
            matches = matching([result.record for result in results], where)
        styled = [
            replace(result, name=name or result.name, look={**result.look, **look}) if is_match else result
            for result, is_match in zip(styled, matches, strict=True)
        ]
    return styled


def _check(look: Mapping[str, Any]) -> None:
    from matplotlib.lines import Line2D

    for key, value in look.items():
        if key not in STYLE_KEYS:
            raise unknown("part of a style", key, STYLE_KEYS)
        try:
            Line2D([], [], **{key: value})
        except ValueError:
            raise InputError(f"matplotlib has no {key} '{value}'") from None
