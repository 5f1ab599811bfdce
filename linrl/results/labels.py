"""Names for runs, made of what differs between them."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from linrl.base.arrays import digest
from linrl.base.text import Label, Maths

_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
MAX_LISTED = 4
"""Longer lists of representations are shortened to their ends and their count."""
LONGEST_LIST = 40
"""A setting's list is spelled out up to this many characters."""
NOT_SETTINGS = ("seeds", "n_jobs", "out")
"""Keys of a run's config that alter no curve."""
_PUBLISHED_C_BETA = {"PSRL": 1.0}
"""These algorithms have no scale to tune: at any other c_beta they are not the published ones."""


_SYMBOLS = {
    "c_beta": Maths("c_beta", r"c_\beta"),
    "episodes": Maths("K", "K"),
    "algo.regularization": Maths("λ", r"\lambda"),
    "algo.delta": Maths("δ", r"\delta"),
}


def representation_name(name: str) -> str | Maths:
    if number := re.fullmatch(r"phi([0-9]+)", name):
        return Maths(f"φ⁽{number[1].translate(_SUPERSCRIPTS)}⁾", rf"\phi^{{({number[1]})}}")
    return name


def labels(
    records: Sequence[Mapping[str, Any]], leave_out: Sequence[str] = (), env_lists: bool = False
) -> list[Label]:
    """A label for each `run.json`. Two are equal only if their runs differ in `leave_out` keys alone.

    An environment's lists are mostly its arrays, so they are spelled out only with `env_lists`.
    """
    settings = [_settings(record, leave_out, env_lists) for record in records]
    varying = _varying(
        (scope, key, value)
        for own in settings
        for key, value in own.items()
        for scope in (None, _owner(own, key))
    )
    drafts = [_draft(record, own, varying) for record, own in zip(records, settings, strict=True)]
    # What has no short form (arrays, code, long lists) is told apart by its hash.
    hashes = [_hashes(record) for record in records]
    varying_hashes = _varying(
        (draft, *item) for draft, own in zip(drafts, hashes, strict=True) for item in own.items()
    )
    result = []
    for draft, own in zip(drafts, hashes, strict=True):
        marks = [f"{key} {value[:6]}" for key, value in own.items() if (draft, key) in varying_hashes]
        result.append(Label((*draft.parts, f" [{', '.join(marks)}]")) if marks else draft)
    return result


def _varying(entries: Iterable[tuple[Any, str, Any]]) -> set[tuple[Any, str]]:
    """Of (scope, key, value) entries, each (scope, key) that has more than one value."""
    return {place for place, count in Counter(entry[:2] for entry in set(entries)).items() if count > 1}


def _owner(settings: dict[str, Any], key: str) -> str | None:
    """The environment or algorithm of a setting; another's of that name may mean something else."""
    group, _, name = key.partition(".")
    return settings.get(f"{group}.name") if name not in ("", "name") else None


def _hashes(record: Mapping[str, Any]) -> dict[str, str]:
    config = record["config"]
    unlisted = {key: value for key, value in config["algo"].items() if isinstance(value, list | dict)}
    return {
        **record["hashes"],
        "settings": digest([config["reps"], config["record_every"], sorted(unlisted.items())]),
    }


def _settings(record: Mapping[str, Any], leave_out: Sequence[str], env_lists: bool) -> dict[str, Any]:
    hidden = (*leave_out, *NOT_SETTINGS, "reps", "env.reps", "env.c_beta", "env.family", "record_every")
    settings = {}
    for key, value in _flattened(record["config"]):
        if isinstance(value, list):
            value = json.dumps(value, ensure_ascii=False).replace('"', "")
            if len(value) > LONGEST_LIST or (key.startswith("env.") and not env_lists):
                continue
        if key not in hidden:
            settings[key] = value
    return settings


def _flattened(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def with_any_c_beta(record: Mapping[str, Any]) -> dict[str, Any]:
    """The record without its c_beta, to label a run that is yet to be tuned, or a whole sweep."""
    return {**record, "config": {**record["config"], "c_beta": None}}


def _draft(record: Mapping[str, Any], own: dict[str, Any], varying: set[tuple[Any, str]]) -> Label:
    algorithm, c_beta = record["algorithm"], record["config"]["c_beta"]
    is_variant = _PUBLISHED_C_BETA.get(algorithm["label"], c_beta) != c_beta
    parts: list[str | Maths] = [algorithm["label"]]
    if is_variant:
        parts.append(" (tuned variant)")
    if algorithm["knows_rewards"]:
        parts.append(" (given rewards)")
    parts += _representation_list(record["config"]["reps"])
    for key, value in own.items():
        is_unusual = key.removeprefix("algo.") in algorithm["changed"] and (None, key) in varying
        differs = is_unusual or (_owner(own, key), key) in varying
        if key != "algo.name" and (differs or (key == "c_beta" and is_variant)):
            text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
            name = _SYMBOLS.get(key, key.split(".")[-1])
            parts += [", ", text] if key == "env.name" else [", ", name, f" = {text}"]
    return Label(tuple(parts))


def _representation_list(names: Sequence[str]) -> list[str | Maths]:
    if len(names) <= 1:
        return [" ", representation_name(names[0])] if names else []
    is_long = len(names) > MAX_LISTED
    first, *others = [names[0], "…", names[-1]] if is_long else names
    parts = [" {", representation_name(first)]
    for name in others:
        parts += [", ", representation_name(name)]
    return [*parts, f"}} ({len(names)})" if is_long else "}"]
