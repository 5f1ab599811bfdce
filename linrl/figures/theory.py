"""The theory study's figures: regret in the last third by verdict, and the last episode with regret."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from linrl.figures.style import PAGE_WIDTH, legend_below, line_style, new_figure, paper_style

VERDICTS = {"constant": "Constant", "not constant": "Not constant\n(Thm 5)", "none": "No\nguarantee"}
ALGORITHMS = {"lsvi_ucb": "LSVI-UCB", "lsvi_leader": "LSVI-LEADER"}


@paper_style()
def plot_late_regret(table: pd.DataFrame) -> Axes:
    axes = new_figure(height=2.4).add_subplot(xlabel="Verdict", ylabel="Mean regret in the last third")
    for n, verdict in enumerate(VERDICTS):
        late = table.loc[table["verdict"] == verdict, "late_regret"]
        axes.plot(n + np.linspace(-0.4, 0.4, len(late)), late, **_points(n))
    axes.set_yscale("symlog", linthresh=0.01, linscale=0.6)
    axes.set_xticks(range(len(VERDICTS)), VERDICTS.values())
    axes.set_ylim(-0.005, 2 * max(table["late_regret"].max(), 1))
    axes.grid(False, axis="x")
    return axes


@paper_style()
def plot_settling(table: pd.DataFrame, episodes: int) -> Figure:
    """For the cases judged constant, the median over seeds of the last episode with regret."""
    figure, table = new_figure(PAGE_WIDTH, 2.2), table[table["verdict"] == "constant"]
    panels = figure.subplots(1, 3, sharey=True)
    across = {
        r"$\lambda_+$": table["lambda_plus"],
        r"$\Delta_{\min}$": table["gap_min"],
        r"$\Delta_{\min}^2 \lambda_+$": table["gap_min"] ** 2 * table["lambda_plus"],
    }
    for axes, (label, values) in zip(panels, across.items(), strict=True):
        axes.set(xscale="log", yscale="log", xlabel=label)
        for n, algo in enumerate(ALGORITHMS):
            rows = table["algo"] == algo
            axes.plot(values[rows], table["settling_episode"][rows].clip(1), **_points(n))
        axes.axhline(episodes, color="0.55", linewidth=0.6)
        axes.xaxis.set_minor_formatter(NullFormatter())
    for axes in panels[:2]:
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter=FormatStrFormatter("%g"))
    panels[0].set_ylabel("Last episode with regret")
    legend_below(figure, panels[0].lines, [*ALGORITHMS.values(), "end of the run"], "Median over seeds")
    return figure


def _points(index: int) -> dict[str, Any]:
    return line_style(index) | {"linestyle": "none"}
