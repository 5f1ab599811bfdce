"""Final regret against the number of candidate representations."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from linrl.base.arrays import Floats
from linrl.figures.style import legend_below, line_style, new_axes, paper_style
from linrl.results.curves import confidence_interval


@paper_style()
def plot_by_candidates(counts: Sequence[int], finals: Mapping[str, Floats]) -> Axes:
    """`finals` holds each learner's final regret, [seeds, counts]."""
    axes = new_axes(xlabel="Candidate representations", ylabel="Final cumulative regret")
    lines = []
    for n, final in enumerate(finals.values()):
        mean, _, high = confidence_interval(final)
        bars = axes.errorbar(counts, mean, high - mean, elinewidth=0.7, capsize=1.5, **line_style(n))
        lines.append(bars.lines[0])
    axes.set(xscale="log", yscale="log")
    axes.set_xticks(counts, [str(count) for count in counts])
    axes.xaxis.set_minor_locator(NullLocator())
    legend_below(axes, lines, list(finals), f"Mean of {len(final)} seeds; bars: 95% confidence interval")
    return axes
