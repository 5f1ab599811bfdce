"""Mean cumulative regret, or whatever the runs measure, against episodes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from linrl.base.errors import InputError, unknown
from linrl.base.text import Label, escape
from linrl.figures.style import (
    COLUMN_WIDTH,
    PAGE_WIDTH,
    legend_below,
    line_style,
    new_axes,
    new_panels,
    paper_style,
)
from linrl.results.curves import Band
from linrl.results.labels import labels, with_any_c_beta
from linrl.results.measure import Measure
from linrl.results.selection import Result, Runs, as_results, common_measure, with_labels

BANDS = {
    "ci": "band: 95% confidence interval",
    "sd": "band: ± 1 standard deviation",
    "quantiles": "band: 10% to 90% of seeds",
    "seeds": "thin lines: single seeds",
    "none": "",
}
MAX_SINGLE_SEEDS = 200
MAX_PANELS = 24
MARKERS_ON_A_CURVE = 4


@paper_style()
def plot_regret(
    results: Runs,
    band: str = "ci",
    logx: bool = False,
    logy: bool = False,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
    width: float = COLUMN_WIDTH,
) -> Axes:
    """Draw each run's cumulative regret against episodes, as a mean over seeds.

    A curve that levels off shows a learner that has stopped making mistakes.

    Args:
        results: What `run_jobs` or `load_runs` returned, a path, or a list of these.
        band: The spread to show: "ci" (a 95% confidence interval for the mean), "sd" (one standard
            deviation), "quantiles" (10% to 90% of seeds), "seeds" (a thin line for each) or "none".
        logx: Whether episodes are on a logarithmic axis.
        logy: Whether regret is on a logarithmic axis.
        names: A name for each run in the legend. By default, the settings in which the runs differ.
        ax: Matplotlib axes to draw in, with the legend inside them. By default, a new figure.
        width: The width of a new figure, in inches.

    Returns:
        The axes, which `save_figure` takes.

    Example:
        >>> import linrl
        >>> jobs = [linrl.make_job(algo="lsvi_ucb", reps=name, episodes=200) for name in ("phi1", "phi2")]
        >>> axes = linrl.plot_regret(linrl.run_jobs(jobs, seeds=3), band="quantiles")
        >>> axes.get_ylabel()
        'Cumulative regret'
    """
    results = with_labels(as_results(results), names)
    measure = common_measure(results)
    axes = ax or new_axes(width)
    shown = [result.label.render("mathtext") + _seed_note([result], results) for result in results]
    lines = [_draw(axes, result, n, len(results), band, logx) for n, result in enumerate(results)]
    _scale_axes(axes, measure, logx, logy)
    axes.set(xlabel="Episode", ylabel=axis_title(measure.title))
    if ax is None:
        legend_below(axes, lines, shown, caption(results, band))
    else:
        axes.legend(lines, shown, title=caption(results, band))
    return axes


@paper_style()
def plot_panels(
    results: Runs,
    band: str = "ci",
    logx: bool = False,
    logy: bool = False,
    width: float = PAGE_WIDTH,
) -> Figure:
    """Draw regret as `plot_regret` does, in a panel for each c_beta, the scale of the exploration bonus.

    Runs that differ only in c_beta share a colour and a name.

    Args:
        results: What `run_jobs` or `load_runs` returned, a path, or a list of these.
        band: The spread to show, as in `plot_regret`.
        logx: Whether episodes are on a logarithmic axis.
        logy: Whether regret is on a logarithmic axis.
        width: The width of the figure, in inches.

    Returns:
        The figure, which `save_figure` takes.
    """
    results = as_results(results)
    values = sorted({result.folder.config["c_beta"] for result in results})
    if len(values) > MAX_PANELS:
        raise InputError(f"{len(values)} values of c_beta are too many for panels; the limit is {MAX_PANELS}")
    series, measure = by_series(results), common_measure(results)
    fills_three_columns = len(values) in (3, 5, 6, 9)
    columns = min(len(values), max(1, int(width / 1.6)), 3 if fills_three_columns else 4)
    figure, panels = new_panels(len(values), columns, width, "Episode", axis_title(measure.title))
    lines = {}
    for n, members in enumerate(series.values()):
        for result in members:
            axes = panels[values.index(result.folder.config["c_beta"])]
            lines[n] = _draw(axes, result, n, len(series), band, logx)
    for axes, value in zip(panels, values, strict=True):
        axes.set_title(rf"$c_\beta$ = {value:.12g}")
        _scale_axes(axes, measure, logx, logy, ticks=3)
    legend_below(figure, list(lines.values()), series_names(results, series), caption(results, band))
    return figure


def by_series(results: Sequence[Result]) -> dict[Label, list[Result]]:
    """Groups of runs that differ only in c_beta, by label. Each is in the order of c_beta."""
    scales = defaultdict(set)
    for result in results:
        scales[result.folder.config["algo"]["name"]].add(result.folder.config["c_beta"])
    records = [
        with_any_c_beta(record) if len(scales[record["config"]["algo"]["name"]]) > 1 else record
        for record in (result.folder.record for result in results)
    ]
    series: dict[Label, list[Result]] = {}
    for label, result in zip(labels(records, ["c_beta"]), results, strict=True):
        series.setdefault(label, []).append(result)
    return {
        label: sorted(runs, key=lambda run: run.folder.config["c_beta"]) for label, runs in series.items()
    }


def series_names(results: Sequence[Result], series: dict[Label, list[Result]]) -> list[str]:
    """The legend's name for each series: the user's labels of its runs, if there are any."""
    names = []
    for label, members in series.items():
        given = dict.fromkeys(member.label.render("mathtext") for member in members if member.description)
        names.append((" / ".join(given) or label.render("mathtext")) + _seed_note(members, results))
    return names


def axis_title(text: str) -> str:
    return escape(text[:1].upper() + text[1:], "mathtext")


def scale_values(axes: Axes, measure: Measure, logy: bool) -> None:
    if logy:
        axes.set_yscale("symlog" if measure.signed else "log")
    elif not measure.signed:
        axes.set_ylim(bottom=0)


def caption(results: Sequence[Result], band: str, spread: str | None = None) -> str:
    """Says what the lines and their spread are, and over how many seeds."""
    counts = _seed_counts(results)
    if counts == "1":
        return "One seed"
    spread = spread or BANDS[band]
    if band == "seeds" and max(len(result.curves.seeds) for result in results) > MAX_SINGLE_SEEDS:
        spread += f" (the first {MAX_SINGLE_SEEDS})"
    return "; ".join(filter(None, [f"Mean of {counts} seeds", spread]))


def _seed_counts(results: Sequence[Result]) -> str:
    counts = [len(result.curves.seeds) for result in results]
    return f"{min(counts)}" if min(counts) == max(counts) else f"{min(counts)}–{max(counts)}"


def _seed_note(members: Sequence[Result], everyone: Sequence[Result]) -> str:
    if any(member.is_unfinished for member in members):
        return f" (unfinished, n = {_seed_counts(members)})"
    return f" (n = {_seed_counts(members)})" if _seed_counts(members) != _seed_counts(everyone) else ""


def _draw(axes: Axes, result: Result, index: int, count: int, band: str, logx: bool) -> Line2D:
    if band not in BANDS:
        raise unknown("band", band, BANDS)
    curves, style = result.curves, line_style(index)
    episodes = curves.episodes
    if band == "seeds":
        single = [np.column_stack([episodes, row]) for row in curves.cumulative[:MAX_SINGLE_SEEDS]]
        axes.add_collection(LineCollection(single, colors=style["color"], linewidths=0.3, alpha=0.3))
    elif band != "none":
        _, low, high = curves.band(cast(Band, band))
        axes.fill_between(episodes, low, high, color=style["color"], alpha=0.18, linewidth=0)
    # Each curve has its markers at episodes of its own, so that curves which coincide all show.
    places = (np.arange(MARKERS_ON_A_CURVE) + (index + 0.7) / count) / MARKERS_ON_A_CURVE
    marked = np.searchsorted(episodes, episodes[-1] ** places if logx else episodes[-1] * places).tolist()
    mean = curves.cumulative.mean(axis=0)
    axes.plot(episodes[marked], mean[marked], **style, zorder=3)[0].set_linestyle("none")
    return axes.plot(episodes, mean, **style, markevery=[], label=result.label.render("mathtext"))[0]


def _scale_axes(axes: Axes, measure: Measure, logx: bool, logy: bool, ticks: int = 6) -> None:
    axes.margins(x=0.01)
    if logx:
        axes.set_xscale("log")
    else:
        axes.set_xlim(left=0)
        axes.xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=True))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    scale_values(axes, measure, logy)
