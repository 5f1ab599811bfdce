"""Labels, numbers and tables for people to read, as plain text, matplotlib text, LaTeX or CSV."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from linrl.base.files import write_text

if TYPE_CHECKING:
    import pandas as pd

Markup = Literal["text", "mathtext", "latex"]

_LATEX_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "*": "{*}",
        "\n": " ",
        "\r": " ",
    }
)


class Maths(NamedTuple):
    """A symbol or formula, in plain text and in TeX."""

    text: str
    tex: str


@dataclass(frozen=True)
class Label:
    """Text with formulas in it. Its strings, which may be the user's, are escaped."""

    parts: tuple[str | Maths, ...]

    def render(self, markup: Markup = "text") -> str:
        return "".join(_render(part, markup) for part in self.parts)


TextTable = Sequence[Mapping[str, str | Label]]
"""A table for people to read: each row maps a heading to a formatted cell."""


def escape(text: str, markup: Markup) -> str:
    """`text` written so that `markup` shows it literally."""
    if markup == "text":
        return text
    if markup == "mathtext":
        return text.replace("$", r"\$")
    from pylatexenc.latexencode import unicode_to_latex

    escaped = text.translate(_LATEX_ESCAPES)
    return unicode_to_latex(
        escaped, non_ascii_only=True, unknown_char_policy="unihex", unknown_char_warning=False
    )


def plural(count: int, noun: str) -> str:
    """A count and its noun, as in "1 seed" and "2,000 seeds"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def plus_minus(mean: float, half_width: float) -> Label:
    """Rounded to two figures of the half-width, or to five of the mean if there is none."""
    if not half_width > 1e-9 * abs(mean):
        return Label((f"{mean:.5g}" if abs(mean) < 1e5 else f"{mean:.0f}",))
    digits = max(0, 1 - math.floor(math.log10(half_width)))
    return Label((f"{mean:.{digits}f} ", Maths("±", r"\pm"), f" {half_width:.{digits}f}"))


def share(count: int, total: int) -> str:
    """A percentage that reads 0% or 100% only if it is."""
    rounded = f"{count / total:.0%}"
    return f"{count}/{total}" if rounded in ("0%", "100%") and 0 < count < total else rounded


def as_text(table: TextTable) -> str:
    """Aligned columns: the first to the left, the others to the right."""
    lines = _cells(table, "text")
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join("  ".join([line[0].ljust(first), *map(str.rjust, line[1:], others)]) for line in lines)


def as_latex(table: TextTable) -> str:
    """A `tabular` for the booktabs package."""
    head, *body = (" & ".join(line) + r" \\" for line in _cells(table, "latex"))
    begin = rf"\begin{{tabular}}{{l{'r' * (len(table[0]) - 1)}}}"
    return "\n".join([begin, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def write_csv(path: Path, frame: "pd.DataFrame") -> None:
    write_text(path, frame.map(_not_a_formula).to_csv(index=False, lineterminator="\n"))


def _not_a_formula(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@")) else cell


def _render(part: str | Maths | Label, markup: Markup) -> str:
    if isinstance(part, Label):
        return part.render(markup)
    if isinstance(part, Maths):
        return part.text if markup == "text" else f"${part.tex}$"
    return escape(part, markup)


def _cells(table: TextTable, markup: Markup) -> list[list[str]]:
    lines: list[Iterable[str | Label]] = [table[0].keys(), *(row.values() for row in table)]
    return [[_render(cell, markup) for cell in line] for line in lines]
