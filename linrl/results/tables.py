"""The summary of runs, and tables as text, CSV and LaTeX."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from linrl.base.files import write_text
from linrl.results.curves import confidence_interval, standard_deviation
from linrl.results.labels import Label, Markup, Maths, escape
from linrl.results.selection import Result, common_measure

if TYPE_CHECKING:
    import pandas as pd

Rows = Sequence[Mapping[str, str | Label]]
"""A table for people to read: each row maps a heading to a formatted cell."""


def summary_table(results: Sequence[Result]) -> "pd.DataFrame":
    """One row for each run: its curves' final values across seeds, and the share of flat seeds."""
    import pandas as pd

    rows = []
    for result in results:
        config, curves = result.folder.config, result.curves
        mean, low, high = map(float, confidence_interval(curves.final))
        rows.append(
            {"label": result.label.render(), "env": config["env"]["name"], "algo": config["algo"]["name"]}
            | {"reps": " ".join(config["reps"]), "c_beta": config["c_beta"], "episodes": config["episodes"]}
            | {"seeds": len(curves.seeds), "seeds_wanted": result.wanted, "mean": mean}
            | {"sd": float(standard_deviation(curves.final)), "ci_low": low, "ci_high": high}
            | {"flat_share": curves.flat.mean(), "folder": str(result.folder.path)}
            | {"run": (result.description or result.label).render(), "measure": result.folder.measure.title}
        )
    return pd.DataFrame(rows)


def summary_rows(results: Sequence[Result], described: bool = True) -> Rows:
    """If `described`, a label of the user's has beside it the run that it names."""
    rows, measure = [], common_measure(results)
    for result in results:
        curves, count = result.curves, len(result.curves.seeds)
        mean, _, high = map(float, confidence_interval(curves.final))
        row: dict[str, str | Label] = {"Run": result.label}
        if described and any(other.description for other in results):
            row = {"Label": result.label, "Run": result.description or result.label}
        row["Seeds"] = f"{count} of {result.wanted}" if result.is_unfinished else str(count)
        row[f"Final {measure.column} (95% interval)"] = plus_minus(mean, high - mean)
        row[f"No {measure.column} in last third"] = share(int(curves.flat.sum()), count)
        rows.append(row)
    return rows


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


def as_text(rows: Rows) -> str:
    lines = _cells(rows, "text")
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join("  ".join([line[0].ljust(first), *map(str.rjust, line[1:], others)]) for line in lines)


def as_latex(rows: Rows) -> str:
    """A `tabular` for the booktabs package."""
    head, *body = (" & ".join(line) + r" \\" for line in _cells(rows, "latex"))
    begin = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
    return "\n".join([begin, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def write_csv(path: Path, frame: "pd.DataFrame") -> None:
    def as_plain(cell: Any) -> Any:
        # A spreadsheet would run such text as a formula.
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@")) else cell

    write_text(path, frame.map(as_plain).to_csv(index=False, lineterminator="\n"))


def write_summary(results: Sequence[Result], stem: Path) -> list[Path]:
    """`stem`.csv and `stem`.tex."""
    csv, tex = (stem.with_name(f"{stem.name}.{suffix}") for suffix in ("csv", "tex"))
    write_csv(csv, summary_table(results))
    write_text(tex, as_latex(summary_rows(results, described=False)))
    return [csv, tex]


def _cells(rows: Rows, markup: Markup) -> list[list[str]]:
    lines: list[list[str | Label]] = [list(rows[0]), *(list(row.values()) for row in rows)]
    return [
        [cell.render(markup) if isinstance(cell, Label) else escape(cell, markup) for cell in line]
        for line in lines
    ]
