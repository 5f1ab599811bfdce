"""Eigenvalue spectra of Λ, which show how much a rank owes to its tolerance."""

from collections.abc import Collection, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from linrl.base.text import escape
from linrl.deep.covariance import FeatureCheck
from linrl.figures.style import (
    COLOURS,
    COLUMN_WIDTH,
    PAGE_WIDTH,
    legend_below,
    line_style,
    new_axes,
    new_panels,
    paper_style,
)

FLOOR = 1e-17
"""Under float64's resolution: smaller ratios, zero among them, are drawn here."""
_COLUMNS = 4
_ACROSS, _UP = "Eigenvalue $i$", r"$\lambda_i\,/\,\lambda_{\max}$"


@paper_style()
def plot_spectra(checks: Mapping[str, FeatureCheck], ax: Axes | None = None) -> Axes:
    """Draw each check's eigenvalues as fractions of the largest, to see how clear its rank is.

    The rank counts those above the tolerance, which is drawn as a grey line.

    Args:
        checks: What the `check_` functions returned, by the name to show in the legend.
        ax: Matplotlib axes to draw in, with the legend inside them. By default, a new figure.

    Returns:
        The axes, which `linrl.save_figure` takes.
    """
    axes = ax or new_axes()
    axes.set(xlabel=_ACROSS, ylabel=_UP)
    names = [*(escape(name, "mathtext") for name in checks), "tolerance"]
    handles = [_draw(axes, check, index) for index, check in enumerate(checks.values())]
    handles.append(_draw_tolerances(axes, checks.values()))
    if ax is None:
        legend_below(axes, handles, names)
    else:
        axes.legend(handles, names)
    return axes


@paper_style()
def plot_domains(panels: Mapping[str, list[tuple[FeatureCheck, bool]]]) -> Figure:
    """A panel for each domain, from its checks and whether each policy learned. Styles follow the width."""
    columns = min(len(panels), _COLUMNS)
    figure, grid = new_panels(
        len(panels), columns, COLUMN_WIDTH if columns == 1 else PAGE_WIDTH, _ACROSS, _UP
    )
    widths = sorted({check.dimension for panel in panels.values() for check, _ in panel})
    legend = {f"[64, {width}]": Line2D([], [], **line_style(index)) for index, width in enumerate(widths)}
    for ax, (title, panel) in zip(grid, panels.items(), strict=True):
        for check, learned in panel:
            line = _draw(ax, check, widths.index(check.dimension))
            if not learned:
                line.set(alpha=0.35, marker="")
                legend["pale: not learned"] = Line2D([], [], color=COLOURS[0], alpha=0.35)
        tolerance = _draw_tolerances(ax, [check for check, _ in panel])
        ax.set_title(escape(title, "mathtext").replace(", ", "\n"), fontsize=8)
        ax.tick_params(labelleft=bool(ax.get_ylabel()))
    legend_below(figure, [*legend.values(), tolerance], [*legend, "tolerance"])
    return figure


def _draw(ax: Axes, check: FeatureCheck, style: int) -> Line2D:
    ratios = np.maximum(check.eigenvalues / (check.eigenvalues[0] or 1.0), FLOOR)
    marked = sorted({*range(0, check.dimension, max(1, check.dimension // 4)), check.dimension - 1})
    (line,) = ax.semilogy(np.arange(1, check.dimension + 1), ratios, markevery=marked, **line_style(style))
    ax.set_ylim(FLOOR / 3, 3)
    ax.set_yticks(10.0 ** np.arange(-15, 1, 5))
    ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    return line


def _draw_tolerances(ax: Axes, checks: Collection[FeatureCheck]) -> Line2D:
    tolerances = {check.tolerance for check in checks}
    return [ax.axhline(tolerance, color="0.4", linewidth=0.6) for tolerance in tolerances][-1]
