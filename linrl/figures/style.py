"""The look of every figure: sized for a paper, and readable without colour."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.rcsetup import cycler

from linrl.base.errors import InputError
from linrl.base.files import replacing
from linrl.base.text import wrapped

COLUMN_WIDTH, PAGE_WIDTH = 3.25, 6.75
"""Inches, as in a two-column paper."""
FORMATS = ("pdf", "png", "svg")
MAX_PANELS = 24

# Okabe and Ito's palette for colour-blind readers, without its yellow, and with a dark purple.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#000000", "#E69F00", "#56B4E9", "#332288")
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)))
MARKERS = "os^vDPX*<>h"

_FONTS = {"font.family": "STIXGeneral", "mathtext.fontset": "stix"}
_SIZES = {
    "font.size": 9,
    "axes.titlesize": 9,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.fontsize": 7.5,
    "legend.title_fontsize": 7.5,
}
_LINES = {
    "axes.prop_cycle": cycler(color=COLOURS),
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
}
_FILES = {
    "savefig.dpi": 300,
    # Conferences refuse Type 3 fonts, matplotlib's default.
    "pdf.fonttype": 42,
    "svg.hashsalt": "linrl",
}


class _PaperFigure(Figure):
    """A figure in linrl's style, which it needs again when it is saved: ticks are made only then."""


@contextmanager
def paper_style() -> Iterator[None]:
    """Draw your own plots in linrl's style: a context, or a decorator. What your matplotlib style sets stays.

    Returns:
        A context in which matplotlib has linrl's fonts, sizes and colours.

    Example:
        >>> import linrl
        >>> from matplotlib.figure import Figure
        >>> with linrl.paper_style():
        ...     (line,) = Figure(figsize=(3.25, 2.2)).add_subplot().plot([1, 2], [3, 4])
        >>> line.get_color()
        '#0072B2'
    """
    # Fonts and their sizes go together, so a user's choice of one also rules out the rest of ours.
    fonts = {} if any(map(_is_set, ["font.family", "font.serif", "font.sans-serif"])) else _FONTS
    sizes = {} if _is_set("font.size") else _SIZES
    with mpl.rc_context(_unless_set({**fonts, **sizes, **_LINES, **_FILES})):
        yield


def style_unless(ax: Axes | None) -> AbstractContextManager[None]:
    """A user's own axes keep the style that they were made in."""
    return paper_style() if ax is None else nullcontext()


def _is_set(key: Any) -> bool:
    return bool(mpl.rcParams[key] != mpl.rcParamsDefault[key])


def _unless_set(settings: Mapping[str, Any]) -> Any:
    return {key: value for key, value in settings.items() if not _is_set(key)}


def new_figure(width: float = COLUMN_WIDTH, height: float = 2.2) -> Figure:
    return _PaperFigure(figsize=(width, height), layout="constrained")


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


def panels_for(
    count: int, ax: Axes | None, width: float | None, xlabel: str, ylabel: str, row_height: float = 1.6
) -> list[Axes]:
    """The user's axes, which keep their own titles, or those of a new figure."""
    if ax is not None:
        if count > 1:
            raise InputError(f"these runs need {count} panels, and ax is one; select some with where=")
        ax.set(xlabel=ax.get_xlabel() or xlabel, ylabel=ax.get_ylabel() or ylabel)
        return [ax]
    if count > MAX_PANELS:
        raise InputError(
            f"{count} panels are too many; the limit is {MAX_PANELS}, so filter or pool the runs"
        )
    if count == 1:
        return [new_axes(width or COLUMN_WIDTH, xlabel=xlabel, ylabel=ylabel)]
    width = width or PAGE_WIDTH
    columns = min(count, max(1, int(width / 1.6)), 3 if count in (3, 5, 6, 9) else 4)
    return new_panels(count, columns, width, xlabel, ylabel, row_height)[1]


def line_style(index: int, look: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Colour, dashes and marker all change from one curve to the next, unless the user's `look` sets them."""
    cycle = list(mpl.rcParams["axes.prop_cycle"]) if _is_set("axes.prop_cycle") else []
    return {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": DASHES[(index + index // len(COLOURS)) % len(DASHES)],
        "marker": MARKERS[index % len(MARKERS)],
        "markerfacecolor": "white",
        **(cycle[index % len(cycle)] if cycle else {}),
        **(look or {}),
    }


def add_legend(axes: Axes, handles: Sequence[Any], names: Sequence[str], title: str, is_inside: bool) -> None:
    """Below linrl's own figure; or inside the user's axes, after the entries that they have."""
    if not is_inside:
        legend_below(axes, handles, names, title)
        return
    earlier = [
        entry for entry in zip(*axes.get_legend_handles_labels(), strict=True) if entry[0] not in handles
    ]
    axes.legend(
        [*(handle for handle, _ in earlier), *handles],
        [*(name for _, name in earlier), *names],
        title=_fitted(title, axes.bbox.width / axes.figure.dpi),
    )


def legend_below(
    drawing: Figure | Axes, handles: Sequence[Any], names: Sequence[str], title: str | None = None
) -> None:
    """Add a legend in as many columns as fit. The figure grows by its height, so it hides no curve."""
    figure = drawing.figure.figure
    width, height = figure.get_size_inches()
    for columns in range(min(len(handles), 4) or 1, 0, -1):
        legend = figure.legend(
            handles, names, title=title and _fitted(title, width), ncols=columns, loc="outside lower center"
        )
        legend.get_title().set_multialignment("center")
        box = legend.get_window_extent().transformed(figure.dpi_scale_trans.inverted())
        if box.width <= width - 0.05 or columns == 1:
            figure.set_size_inches(max(width, box.width + 0.1), height + box.height)
            return
        legend.remove()


def _fitted(title: str, inches: float) -> str:
    points = FontProperties(size=mpl.rcParams["legend.title_fontsize"]).get_size_in_points()
    em_per_character = 0.45 if mpl.rcParams["font.family"] == [_FONTS["font.family"]] else 0.58
    return wrapped(title, max(20, int(72 * inches / (em_per_character * points))))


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
    stem, figure = Path(stem), drawing.figure.figure
    paths = [stem.with_name(f"{stem.name}.{suffix}") for suffix in formats]
    for path, suffix in zip(paths, formats, strict=True):
        undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(suffix)
        # matplotlib's PDF writer turns a failed write into an error of its own.
        drawn = BytesIO()
        with paper_style() if isinstance(figure, _PaperFigure) else mpl.rc_context(_unless_set(_FILES)):
            figure.savefig(drawn, format=suffix, metadata=undated)
        with replacing(path) as file:
            file.write(drawn.getvalue())
    return paths
