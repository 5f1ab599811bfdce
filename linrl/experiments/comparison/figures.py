"""Single seeds, which a mean hides: at each value of the grid, and at the end of the reported runs."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linrl.base.arrays import Flags, Floats
from linrl.base.text import Label
from linrl.experiments.comparison.tuning import Tuning
from linrl.figures.regret import axis_title
from linrl.figures.style import COLOURS, PAGE_WIDTH, legend_below, new_figure, paper_style
from linrl.results.selection import Result, common_measure

SEED_KINDS = ["Seed without regret in the last third", "Seed with regret in the last third"]


@paper_style()
def plot_final_regret(results: Sequence[Result]) -> Axes:
    """A row for each run, with a mark for each seed."""
    figure = new_figure(PAGE_WIDTH, 0.6 + 0.28 * len(results))
    axes = figure.add_subplot(xlabel=axis_title(f"final {common_measure(results).title}"))
    for row, result in enumerate(results):
        final = result.curves.final
        seeds = _seeds(axes, final, row + np.linspace(-0.3, 0.3, len(final)), ~result.curves.flat)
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
    rows = math.ceil(len(tunings) / columns)
    figure = new_figure(PAGE_WIDTH, 1.8 * rows + 0.3)
    everything = np.concatenate([tuned.final.ravel() for _, tuned in tunings])
    for panel, (name, tuned) in enumerate(tunings):
        axes = figure.add_subplot(
            rows, columns, panel + 1, xscale="log", title=_wrapped(name, 105 // columns)
        )
        places = tuned.grid[:, None] * np.geomspace(0.88, 1 / 0.88, len(tuned.seeds))
        seeds = _seeds(axes, places, tuned.final, tuned.is_late)
        (mean,) = axes.plot(tuned.grid, tuned.final.mean(axis=1), "k.-", markersize=3)
        chosen = axes.axvline(tuned.c_beta, color="0.4", linestyle="--", linewidth=0.8, zorder=1)
        _regret_axis(axes, "y", everything)
        if panel >= len(tunings) - columns:
            axes.set_xlabel(r"$c_\beta$")
        if panel % columns == 0:
            axes.set_ylabel("Final cumulative regret")
    legend_below(figure, [*seeds, mean, chosen], [*SEED_KINDS, "Mean", "Chosen"])
    return figure


def _seeds(axes: Axes, x: Floats, y: Floats, is_late: Flags) -> list[Any]:
    look: Any = {"linestyle": "none", "markersize": 2.5, "markeredgewidth": 0.5, "fillstyle": "none"}
    return [
        axes.plot(x[shown], y[shown], marker=marker, color=colour, **look)[0]
        for shown, marker, colour in zip((~is_late, is_late), "ox", COLOURS, strict=False)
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
    """Broken at spaces, of which a label's mathematics has none."""
    return textwrap.fill(name.render("mathtext"), width, break_long_words=False, break_on_hyphens=False)
