"""Draw mean cumulative regret, and write the summary table as CSV and LaTeX.

linrl plot outputs
linrl plot outputs/two_stage/lsvi_ucb-* --band quantiles --logx --out paper/ucb
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from linrl.base.errors import InputError
from linrl.cli.command import command


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


@command
def main(arguments: Sequence[str]) -> int:
    from linrl.base.text import as_text
    from linrl.figures.regret import BANDS, MAX_PANELS, by_series, plot_panels, plot_regret
    from linrl.figures.style import FORMATS, save_figure
    from linrl.figures.sweep import plot_sweep
    from linrl.results.selection import load_runs
    from linrl.results.tables import summary_rows, write_summary

    parser = _Parser("linrl plot", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "folders", nargs="*", type=Path, default=[Path("outputs")], help="runs, or roots above them"
    )
    parser.add_argument(
        "-o", "--out", type=Path, help="path of the files, without a suffix (FOLDER/figures/regret)"
    )
    parser.add_argument(
        "--band", choices=BANDS, default="ci", help="the spread to show (ci: a 95%% interval)"
    )
    parser.add_argument(
        "--seeds", type=_seeds, help="a count or a list such as [3,7] (all that each folder holds)"
    )
    parser.add_argument("--logx", action="store_true")
    parser.add_argument("--logy", action="store_true")
    parser.add_argument("--overlay", action="store_true", help="draw a sweep in one panel")
    parser.add_argument("--labels", nargs="+", help="a name for each run, in the printed table's order")
    parser.add_argument("--width", type=_inches, help="in inches (3.25; 6.75 for panels)")
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    options = parser.parse_intermixed_args(arguments)

    results = load_runs(options.folders, options.seeds, options.labels)
    stem, formats = options.out or options.folders[0] / "figures" / "regret", options.formats
    if stem.is_dir():
        stem /= "regret"
    elif stem.suffix[1:] in FORMATS:
        stem, formats = stem.with_suffix(""), [stem.suffix[1:]]
    size = {"width": options.width} if options.width else {}
    look = {"band": options.band, "logx": options.logx, "logy": options.logy, **size}
    is_sweep = len(by_series(results)) < len(results)
    scales = len({result.folder.config["c_beta"] for result in results})
    drawings: dict[Path, Any] = {}
    if options.overlay or options.labels or not is_sweep:
        drawings[stem] = plot_regret(results, **look)
    elif scales <= MAX_PANELS:
        drawings[stem] = plot_panels(results, **look)
    else:
        print(f"{scales} values of c_beta are too many for panels; --overlay draws every curve.")
    if is_sweep:
        drawings[stem.with_name(f"{stem.name}_by_c_beta")] = plot_sweep(results, options.logy, **size)
    paths = [path for name, drawing in drawings.items() for path in save_figure(drawing, name, formats)]
    print(as_text(summary_rows(results)), "", *paths, *write_summary(results, stem), sep="\n")
    return 0


def _seeds(text: str) -> list[int]:
    from linrl.base.settings import seed_list

    try:
        return seed_list(
            int(text) if text.isdecimal() else [int(seed) for seed in text.strip("[]").split(",")]
        )
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' should be a count, or a list of distinct seeds") from None


def _inches(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not 1.5 <= float(text) <= 30:
        raise argparse.ArgumentTypeError(f"'{text}' should be from 1.5 to 30 inches")
    return float(text)
