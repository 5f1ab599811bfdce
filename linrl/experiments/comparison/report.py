"""A comparison as tables, notes and files."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from linrl.base.arrays import Floats
from linrl.base.files import write_text
from linrl.base.text import Label, Maths, TextTable, as_latex, as_text, escape, plus_minus, share, write_csv
from linrl.experiments.comparison.contest import C_BETA, OUTLIER_FACTOR, Comparison, Standing
from linrl.experiments.comparison.figures import plot_final_regret, plot_tuning
from linrl.experiments.comparison.tuning import Tuning
from linrl.figures.regret import plot_regret
from linrl.figures.style import save_figure
from linrl.results.curves import confidence_interval
from linrl.results.tables import summary_table

EDGE_MARK = Maths("†", r"^\dagger")


def comparison_table(comparison: Comparison) -> pd.DataFrame:
    """Tabulate how each algorithm of a comparison did.

    Args:
        comparison: What `compare_algorithms` returned.

    Returns:
        The columns of `summary_table`, and these: whether c_beta was `tuned`; `grid_edge`, "lowest" or
        "highest" if the choice lies at an end of the grid; the `median` and `worst` final regret of a seed;
        `late_share`, the share of seeds that are not flat; and how many of those are `outliers`, with over
        5 times the median regret.
    """
    rows = [
        {
            "tuned": standing.tuning is not None,
            "grid_edge": (standing.tuning and standing.tuning.edge) or "",
            "median": np.median(standing.result.curves.final),
            "worst": standing.result.curves.final.max(),
            "late_share": (~standing.result.curves.flat).mean(),
            "outliers": standing.outliers.sum(),
        }
        for standing in comparison.standings
    ]
    return summary_table(comparison.results).join(pd.DataFrame(rows))


def paired_differences(comparison: Comparison) -> pd.DataFrame:
    """Compare every two algorithms seed by seed, which cancels the luck that they share.

    Args:
        comparison: What `compare_algorithms` returned.

    Returns:
        A row for each pair. `mean` is the final regret of `label` less that of `reference`, so it is
        negative if `label` did better. `ci_low` to `ci_high` is its 95% confidence interval. `lower_share`
        and `higher_share` are the shares of seeds on which `label` had less and more regret.
    """
    rows = []
    for reference, other in combinations(comparison.results, 2):
        differences = other.curves.final - reference.curves.final
        shares = (differences < 0).mean(), (differences > 0).mean()
        rows.append(
            [other.label.render(), reference.label.render(), *confidence_interval(differences), *shares]
        )
    columns = ["label", "reference", "mean", "ci_low", "ci_high", "lower_share", "higher_share"]
    return pd.DataFrame(rows, columns=columns)


def tuning_table(comparison: Comparison) -> pd.DataFrame:
    """One row for each tuned algorithm, value of the grid and tuning seed."""
    rows = []
    for name, tuned in _tunings(comparison):
        label, chosen = name.render(), tuned.index
        for (n, seed), final in np.ndenumerate(tuned.final):
            rows.append([label, tuned.grid[n], tuned.seeds[seed], final, tuned.is_late[n, seed], n == chosen])
    return pd.DataFrame(rows, columns=["label", "c_beta", "seed", "final", "is_late", "is_chosen"])


def report_text(comparison: Comparison) -> str:
    return f"{_method(comparison)}\n\n{as_text(_rows(comparison))}\n\n{_notes(comparison)}\n"


def report_latex(comparison: Comparison) -> str:
    """A booktabs `tabular`, under comments that hold what its caption should say."""
    lines = f"{_method(comparison)}\n{_notes(comparison)}".splitlines()
    return "".join(f"% {escape(line, 'latex')}\n" for line in lines if line) + as_latex(_rows(comparison))


def write_report(comparison: Comparison, folder: Path | str | None = None) -> Path:
    """Write a comparison as `linrl compare` does: as text, as CSV and LaTeX tables, and as figures.

    Args:
        comparison: What `compare_algorithms` returned.
        folder: Where to write. By default, a folder under `comparisons` in the comparison's `out`.

    Returns:
        That folder. Start with its `report.txt`.
    """
    folder = Path(folder or comparison.folder)
    write_text(folder / "report.txt", report_text(comparison))
    write_text(folder / "table.tex", report_latex(comparison))
    write_csv(folder / "table.csv", comparison_table(comparison))
    write_csv(folder / "differences.csv", paired_differences(comparison))
    write_csv(folder / "tuning.csv", tuning_table(comparison))
    results = comparison.results
    drawings: dict[str, Any] = {"regret": plot_regret(results), "seeds": plot_final_regret(results)}
    # One learner with linear regret flattens all the others on linear axes.
    if any(result.curves.final.any() for result in results):
        drawings["regret_log"] = plot_regret(results, logx=True, logy=True)
    if tunings := _tunings(comparison):
        drawings["tuning"] = plot_tuning(tunings)
    for name, drawing in drawings.items():
        save_figure(drawing, folder / name, ("pdf", "png"))
    return folder


def _tunings(comparison: Comparison) -> list[tuple[Label, Tuning]]:
    return [(standing.name, standing.tuning) for standing in comparison.standings if standing.tuning]


def _rows(comparison: Comparison) -> TextTable:
    reference, rows = comparison.standings[0], []
    for standing in comparison.standings:
        curves = standing.result.curves
        differences = curves.final - reference.result.curves.final
        row: dict[Any, str | Label] = {
            "Algorithm": standing.name,
            Label((C_BETA,)): _scale(standing),
            "Mean": _with_interval(curves.final),
            "Difference": "" if standing is reference else _with_interval(differences),
            "Median": _rounded(np.median(curves.final)),
            "Worst": _rounded(curves.final.max()),
            "Late": share(int((~curves.flat).sum()), len(curves.seeds)),
            "Outliers": str(standing.outliers.sum()),
        }
        rows.append(row)
    return rows


def _scale(standing: Standing) -> str | Label:
    if standing.tuning is None:
        return f"{standing.job.c_beta:g} (fixed)" if standing.job.algorithm.uses_c_beta else "none"
    value = f"{standing.job.c_beta:g}"
    return Label((value, EDGE_MARK)) if standing.tuning.edge else value


def _with_interval(samples: Floats) -> Label:
    mean, _, high = map(float, confidence_interval(samples))
    size = plus_minus(abs(mean), high - mean)
    return Label((Maths("-", "-"), *size.parts)) if mean < 0 else size


def _rounded(value: float) -> str:
    return f"{value:.3g}" if value < 100 else f"{value:.0f}"


def _method(comparison: Comparison) -> str:
    job, seeds = comparison.standings[0].job, len(comparison.results[0].curves.seeds)
    lines = [
        f"Cumulative regret on {job.environment.name} after {job.episodes:,} episodes, over {seeds} seeds."
    ]
    if tunings := _tunings(comparison):
        _, tuned = tunings[0]
        lines.append(
            f"c_beta is the one of {len(tuned.grid)} values from {tuned.grid[0]:g} to {tuned.grid[-1]:g} "
            f"with the least {tuned.criterion} regret on {len(tuned.seeds)} other seeds."
        )
    scales = dict.fromkeys(str(standing.job.reward_scale) for standing in comparison.standings)
    lines.append(f"Rewards r were {job.environment.mdp.noise_text}, and learners saw {' or '.join(scales)}.")
    return "\n".join(lines)


def _notes(comparison: Comparison) -> str:
    lines = [
        f"±: 95% interval. Difference: from {comparison.standings[0].name.render()}, paired by seed.",
        "Late: seeds with regret in the last third. "
        f"Outliers: those of them with over {OUTLIER_FACTOR} times the median regret.",
        "",
        *(note for standing in comparison.standings for note in _warnings(standing)),
    ]
    return "\n".join(lines).strip()


def _warnings(standing: Standing) -> Iterator[str]:
    name, tuned, curves = standing.name.render(), standing.tuning, standing.result.curves
    if tuned and len(tuned.grid) > 1 and (tuned.final == tuned.final[0]).all():
        yield f"† {name}: every c_beta of the grid gave the same regret."
    elif tuned and tuned.edge:
        yield f"† {name}: the best c_beta is the grid's {tuned.edge}, so a better one may lie beyond it."
    if count := standing.outliers.sum():
        regret = np.where(standing.outliers, curves.final, 0)
        yield (
            f"{name}: outliers, {count} of {len(regret)} seeds, hold {regret.sum() / curves.final.sum():.0%} "
            f"of the regret. The worst is seed {curves.seeds[regret.argmax()]}."
        )
        if tuned and (cautious := replace(tuned, criterion="worst").c_beta) > tuned.c_beta:
            yield f"  criterion=worst would take c_beta = {cautious:g}."
