"""The summary of runs: a row for each, with its final regret across seeds."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from linrl.base.files import write_text
from linrl.base.text import Label, TextTable, as_latex, plus_minus, share, write_csv
from linrl.results.curves import confidence_interval, standard_deviation
from linrl.results.selection import Result, Runs, as_results, common_measure

if TYPE_CHECKING:
    import pandas as pd


def summary_table(results: Runs) -> "pd.DataFrame":
    """Tabulate each run's cumulative regret at its last episode, across seeds.

    Args:
        results: What `run_jobs` or `load_runs` returned, a path, or a list of these.

    Returns:
        A row for each run. `mean` and `sd` are those of the seeds' final regret, and `ci_low` to `ci_high`
        is a 95% confidence interval for the mean. `flat_share` is the share of seeds with no regret in the
        last third of the run. The other columns say which run it is.

    Example:
        >>> import linrl
        >>> folders = linrl.run_jobs([linrl.make_job(episodes=200)], seeds=3)
        >>> linrl.summary_table(folders)["seeds"].tolist()
        [3]
    """
    import pandas as pd

    return pd.DataFrame(map(_summary_record, as_results(results)))


def _summary_record(result: Result) -> dict[str, object]:
    config, curves = result.folder.config, result.curves
    mean, low, high = map(float, confidence_interval(curves.final))
    return {
        "label": result.label.render(),
        "env": config["env"]["name"],
        "algo": config["algo"]["name"],
        "reps": " ".join(config["reps"]),
        "c_beta": config["c_beta"],
        "episodes": config["episodes"],
        "seeds": len(curves.seeds),
        "seeds_wanted": result.wanted,
        "mean": mean,
        "sd": float(standard_deviation(curves.final)),
        "ci_low": low,
        "ci_high": high,
        "flat_share": curves.flat.mean(),
        "folder": str(result.folder.path),
        "run": (result.description or result.label).render(),
        "measure": result.folder.measure.title,
    }


def summary_rows(results: Sequence[Result], described: bool = True) -> TextTable:
    """The summary for people to read. If `described`, a user's label is followed by the run it names."""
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
    """Write the summary as `stem`.csv and `stem`.tex."""
    csv, tex = (stem.with_name(f"{stem.name}.{suffix}") for suffix in ("csv", "tex"))
    write_csv(csv, summary_table(results))
    write_text(tex, as_latex(summary_rows(results, described=False)))
    return [csv, tex]
