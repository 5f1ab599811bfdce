"""The look of every figure: sized for a paper, and readable without colour."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linrl.base.files import replacing

COLUMN_WIDTH, PAGE_WIDTH = 3.25, 6.75
"""Inches, as in a two-column paper."""
FORMATS = ("pdf", "png", "svg")

# Okabe and Ito's palette for colour-blind readers, without its yellow, and with a dark purple.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#000000", "#E69F00", "#56B4E9", "#332288")
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)))
MARKERS = "os^vDPX*<>h"

_SETTINGS: Any = {
    "font.family": "STIXGeneral",
    "mathtext.fontset": "stix",
    "font.size": 9,
    "axes.titlesize": 9,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.fontsize": 7.5,
    "legend.title_fontsize": 7.5,
    "legend.frameon": False,
    "legend.handlelength": 2.8,
    "legend.columnspacing": 1.0,
    "legend.labelspacing": 0.3,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "grid.color": "0.92",
    "grid.linewidth": 0.5,
    "axes.axisbelow": True,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.8,
    "lines.markeredgewidth": 0.8,
    "savefig.dpi": 300,
    # Conferences refuse Type 3 fonts, matplotlib's default.
    "pdf.fonttype": 42,
    "svg.hashsalt": "linrl",
}


@contextmanager
def paper_style() -> Iterator[None]:
    """A context, or a decorator, for all code that draws."""
    with mpl.rc_context(_SETTINGS):
        yield


def new_figure(width: float = COLUMN_WIDTH, height: float = 2.2) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def new_axes(width: float = COLUMN_WIDTH, **properties: Any) -> Axes:
    """The only panel of a new figure."""
    return new_figure(width, min(0.68 * width, 3.2)).add_subplot(**properties)


def new_panels(
    count: int, columns: int, width: float, xlabel: str, ylabel: str, row_height: float = 1.6
) -> tuple[Figure, list[Axes]]:
    """A figure with a grid of panels, labelled along its bottom and its left."""
    rows = math.ceil(count / columns)
    figure = new_figure(width, row_height * rows + 0.4)
    panels = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for axes in panels[-columns:]:
        axes.set_xlabel(xlabel)
    for axes in panels[::columns]:
        axes.set_ylabel(ylabel)
    return figure, panels


def line_style(index: int) -> dict[str, Any]:
    """Colour, dashes and marker all change from one curve to the next."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": DASHES[(index + index // len(COLOURS)) % len(DASHES)],
        "marker": MARKERS[index % len(MARKERS)],
        "markerfacecolor": "white",
    }


def legend_below(
    drawing: Figure | Axes, handles: Sequence[Any], names: Sequence[str], title: str | None = None
) -> None:
    """Add a legend in as many columns as fit. The figure grows by its height, so it hides no curve."""
    figure = drawing.figure.figure
    width, height = figure.get_size_inches()
    for columns in range(min(len(handles), 4), 0, -1):
        legend = figure.legend(handles, names, title=title, ncols=columns, loc="outside lower center")
        box = legend.get_window_extent().transformed(figure.dpi_scale_trans.inverted())
        if box.width <= width - 0.05 or columns == 1:
            figure.set_size_inches(max(width, box.width + 0.1), height + box.height)
            return
        legend.remove()


@paper_style()
def save_figure(drawing: Figure | Axes, stem: Path | str, formats: Sequence[str] = FORMATS) -> list[Path]:
    """Write a figure to files that are fit for a paper.

    Args:
        drawing: What one of the `plot_` functions returned, or any matplotlib Figure or Axes.
        stem: The path of the files, without a suffix. Missing folders are made.
        formats: The suffixes to write; by default "pdf", "png" and "svg".

    Returns:
        The paths written.

    Example:
        >>> import linrl
        >>> folders = linrl.run_jobs([linrl.make_job(episodes=200)], seeds=3)
        >>> (path,) = linrl.save_figure(linrl.plot_regret(folders), "outputs/figures/regret", ["png"])
        >>> path.name
        'regret.png'
    """
    stem = Path(stem)
    paths = [stem.with_name(f"{stem.name}.{suffix}") for suffix in formats]
    for path, suffix in zip(paths, formats, strict=True):
        undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(suffix)
        # matplotlib's PDF writer turns a failed write into an error of its own.
        drawn = BytesIO()
        drawing.figure.figure.savefig(drawn, format=suffix, metadata=undated)
        with replacing(path) as file:
            file.write(drawn.getvalue())
    return paths
