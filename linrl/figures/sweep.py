"""Final regret against c_beta."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from linrl.figures.regret import axis_title, by_series, caption, scale_values, series_names
from linrl.figures.style import COLUMN_WIDTH, legend_below, line_style, new_figure, paper_style
from linrl.results.curves import confidence_interval
from linrl.results.selection import Result, common_measure


@paper_style()
def plot_sweep(results: Sequence[Result], logy: bool = False, width: float = COLUMN_WIDTH) -> Axes:
    """A line through the runs that differ only in c_beta."""
    figure, measure = new_figure(width, min(0.68 * width, 3.2)), common_measure(results)
    axes = figure.add_subplot(xlabel=r"$c_\beta$", ylabel=axis_title(f"final {measure.title}"))
    series, lines = by_series(results), []
    for n, members in enumerate(series.values()):
        mean, _, high = np.transpose([confidence_interval(member.curves.final) for member in members])
        scales = [member.folder.config["c_beta"] for member in members]
        # Earlier markers are larger, so that they show around later ones that coincide.
        size = 3.2 + 2.8 * (1 - (n + 1) / len(series))
        bars = axes.errorbar(
            scales, mean, high - mean, elinewidth=0.7, capsize=1.5, markersize=size, **line_style(n)
        )
        lines.append(bars.lines[0])
    values = sorted({result.folder.config["c_beta"] for result in results})
    if values[0] > 0:
        axes.set_xscale("log")
    elif len(values) > 1:
        axes.set_xscale("symlog", linthresh=values[1], linscale=0.4)
    if len(values) <= 8:
        axes.set_xticks(values, [f"{value:.3g}" for value in values])
        axes.xaxis.set_minor_locator(NullLocator())
    scale_values(axes, measure, logy)
    title = caption(results, "ci", "bars: 95% confidence interval")
    legend_below(figure, lines, series_names(results, series), title)
    return axes
