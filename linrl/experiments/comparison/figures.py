"""The final regret of single seeds, which a mean hides: in the tuning, and in the reported runs."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from linrl.base.arrays import Flags, Floats
from linrl.base.text import Label
from linrl.experiments.comparison.tuning import Tuning
from linrl.figures.regret import axis_title
from linrl.figures.style import COLOURS, PAGE_WIDTH, legend_below, new_figure, new_panels, paper_style
from linrl.results.selection import Result, common_measure

SEED_KINDS = ["Seed without regret in the last third", "Seed with regret in the last third"]


@paper_style()
def plot_final_regret(results: Sequence[Result]) -> Axes:
    """A row for each run, with a mark for each seed."""
    figure = new_figure(PAGE_WIDTH, 0.6 + 0.28 * len(results))
    axes = figure.add_subplot(xlabel=axis_title(f"final {common_measure(results).title}"))
    for row, result in enumerate(results):
        final = result.curves.final
        seeds = _seeds(axes, final, row + np.linspace(-0.3, 0.3, len(final)), result.curves.flat)
        (mean,) = axes.plot(final.mean(), row, "k|", markersize=15, markeredgewidth=1.3)
    axes.set_yticks(range(len(results)), [result.label.render("mathtext") for result in results])
    axes.set_ylim(len(results) - 0.5, -0.5)
    _regret_axis(axes, "x", np.concatenate([result.curves.final for result in results]))
    legend_below(figure, [*seeds, mean], [*SEED_KINDS, "Mean"])
    return axes


@paper_style()
def plot_tuning(tunings: Sequence[tuple[Label, Tuning]]) -> Figure:
    """A panel for each algorithm, with a mark for each tuning seed at each value of the grid."""
    columns = 2 if len(tunings) == 4 else min(len(tunings), 3)
    figure, panels = new_panels(
        len(tunings), columns, PAGE_WIDTH, r"$c_\beta$", "Final cumulative regret", 1.8
    )
    everything = np.concatenate([tuned.final.ravel() for _, tuned in tunings])
    for axes, (name, tuned) in zip(panels, tunings, strict=True):
        axes.set(xscale="log", title=_wrapped(name, 105 // columns))
        places = tuned.grid[:, None] * np.geomspace(0.88, 1 / 0.88, len(tuned.seeds))
        seeds = _seeds(axes, places, tuned.final, ~tuned.is_late)
        (mean,) = axes.plot(tuned.grid, tuned.final.mean(axis=1), "k.-", markersize=3)
        chosen = axes.axvline(tuned.c_beta, color="0.4", linestyle="--", linewidth=0.8, zorder=1)
        _regret_axis(axes, "y", everything)
    legend_below(figure, [*seeds, mean, chosen], [*SEED_KINDS, "Mean", "Chosen"])
    return figure


def _seeds(axes: Axes, x: Floats, y: Floats, flat: Flags) -> list[Line2D]:
    look: Any = {"linestyle": "none", "markersize": 2.5, "markeredgewidth": 0.5, "fillstyle": "none"}
    return [
        *axes.plot(x[flat], y[flat], marker="o", color=COLOURS[0], **look),
        *axes.plot(x[~flat], y[~flat], marker="x", color=COLOURS[1], **look),
    ]


def _regret_axis(axes: Axes, which: str, values: Floats) -> None:
    """Logarithmic, with a linear stretch down to 0 if a seed has next to no regret."""
    scale, limits = (axes.set_xscale, axes.set_xlim) if which == "x" else (axes.set_yscale, axes.set_ylim)
    top = values.max() or 1.0
    floor = 10.0 ** math.floor(math.log10(top) - 3)
    if values.min() >= floor:
        scale("log")
        limits(values.min() / 1.3, top * 1.3)
    else:
        scale("symlog", linthresh=floor, linscale=0.5)
        limits(-0.2 * floor, top * 1.5)


def _wrapped(name: Label, width: int) -> str:
    """Lines break only at spaces, so never inside a label's mathematics."""
    return textwrap.fill(name.render("mathtext"), width, break_long_words=False, break_on_hyphens=False)
