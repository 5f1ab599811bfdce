"""The summary of runs, and tables as text, CSV and LaTeX."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from linrl.base.files import write_text
from linrl.base.text import Label, TextTable, as_latex, plus_minus, share, write_csv
from linrl.results.curves import confidence_interval, standard_deviation
from linrl.results.selection import Result, common_measure

if TYPE_CHECKING:
    import pandas as pd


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


def summary_rows(results: Sequence[Result], described: bool = True) -> TextTable:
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


def write_summary(results: Sequence[Result], stem: Path) -> list[Path]:
    """`stem`.csv and `stem`.tex."""
    csv, tex = (stem.with_name(f"{stem.name}.{suffix}") for suffix in ("csv", "tex"))
    write_csv(csv, summary_table(results))
    write_text(tex, as_latex(summary_rows(results, described=False)))
    return [csv, tex]
