"""Final regret against c_beta."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from linrl.figures.regret import axis_title, caption, scale_values, series_names
from linrl.figures.style import COLUMN_WIDTH, legend_below, line_style, new_axes, paper_style
from linrl.results.curves import confidence_interval
from linrl.results.pooling import having, series_over
from linrl.results.selection import Runs, as_results, common_measure


@paper_style()
def plot_sweep(results: Runs, logy: bool = False, width: float = COLUMN_WIDTH) -> Axes:
    """Draw final regret against c_beta, the scale of the exploration bonus, to see which value is best.

    A line joins the runs that differ only in c_beta. Bars are 95% confidence intervals for the mean.

    Args:
        results: What `run_jobs` or `load_runs` returned, a path, or a list of these.
        logy: Whether regret is on a logarithmic axis.
        width: The width of the figure, in inches.

    Returns:
        The axes, which `save_figure` takes.
    """
    results = having(as_results(results), "c_beta")
    measure = common_measure(results)
    axes = new_axes(width, xlabel=r"$c_\beta$", ylabel=axis_title(f"final {measure.title}"))
    series, lines = series_over(results, ["c_beta"]), []
    for n, (_, unordered) in enumerate(series):
        members = sorted(unordered, key=lambda member: member.settings["c_beta"])
        mean, _, high = np.transpose([confidence_interval(member.curves.final) for member in members])
        scales = [member.folder.config["c_beta"] for member in members]
        # Earlier markers are larger, so that they show around later ones that coincide.
        size = 3.2 + 2.8 * (1 - (n + 1) / len(series))
        bars = axes.errorbar(
            scales,
            mean,
            high - mean,
            elinewidth=0.7,
            capsize=1.5,
            markersize=size,
            **line_style(n, members[0].look),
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
    legend_below(axes, lines, series_names(results, series), title)
    return axes
