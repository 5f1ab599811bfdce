"""The look of every figure: sized for a paper, and readable without colour."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib as mpl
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


def paper_style() -> Any:
    """A context, or a decorator, for all code that draws."""
    return mpl.rc_context(_SETTINGS)


def new_figure(width: float = COLUMN_WIDTH, height: float = 2.2) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def line_style(index: int) -> dict[str, Any]:
    """Colour, dashes and marker all change from one curve to the next."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": DASHES[(index + index // len(COLOURS)) % len(DASHES)],
        "marker": MARKERS[index % len(MARKERS)],
        "markerfacecolor": "white",
    }


def legend_below(
    figure: Figure, handles: Sequence[Any], names: Sequence[str], title: str | None = None
) -> None:
    """In as many columns as fit. The figure grows by its height, so it hides no curve and squeezes none."""
    width, height = figure.get_size_inches()
    for columns in range(min(len(handles), 4), 0, -1):
        legend = figure.legend(handles, names, title=title, ncols=columns, loc="outside lower center")
        box = legend.get_window_extent().transformed(figure.dpi_scale_trans.inverted())
        if box.width <= width - 0.05 or columns == 1:
            figure.set_size_inches(max(width, box.width + 0.1), height + box.height)
            return
        legend.remove()


@paper_style()
def save_figure(drawing: Any, stem: Path | str, formats: Sequence[str] = FORMATS) -> list[Path]:
    """Write a figure, or the figure of some Axes, as `stem`.pdf and so on."""
    stem = Path(stem)
    paths = [stem.with_name(f"{stem.name}.{suffix}") for suffix in formats]
    for path, suffix in zip(paths, formats, strict=True):
        undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(suffix)
        # matplotlib's PDF writer turns a failed write into an error of its own.
        drawn = BytesIO()
        drawing.figure.savefig(drawn, format=suffix, metadata=undated)
        with replacing(path) as file:
            file.write(drawn.getvalue())
    return paths
