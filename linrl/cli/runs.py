"""List the runs that a folder holds, with their date, state and settings.

linrl runs
linrl runs outputs algo=lsvi_ucb,rlsvi 'env.dim>=4' --episodes episodes.csv
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from linrl.base.errors import InputError
from linrl.cli.command import command


class RunsParser(argparse.ArgumentParser):
    """For a command that takes folders and filters. Its options have `folders` and `where`."""

    def __init__(self, name: str, description: str | None) -> None:
        super().__init__(name, description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
        self.add_argument(
            "words",
            nargs="*",
            metavar="FOLDER or FILTER",
            help="runs or roots above them (outputs); key=a,b, key!=a, key<n, key>=n",
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(message)

    def options(self, arguments: Sequence[str]) -> argparse.Namespace:
        from linrl.results.filters import CONDITION

        options = self.parse_intermixed_args(arguments)
        options.where = [word for word in options.words if CONDITION.match(word) and not Path(word).is_dir()]
        options.folders = [Path(word) for word in options.words if word not in options.where]
        options.folders = options.folders or [Path("outputs")]
        return options


@command
def main(arguments: Sequence[str]) -> int:
    from linrl.base.text import plural, write_csv
    from linrl.results.listing import episode_table, list_runs
    from linrl.results.selection import load_runs

    parser = RunsParser("linrl runs", __doc__)
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also write the list, with each command")
    parser.add_argument(
        "--episodes", type=Path, metavar="FILE", help="write a row for each run, seed and episode"
    )
    parser.add_argument("--superseded", action="store_true", help="with --episodes, keep superseded runs")
    options = parser.options(arguments)

    table = list_runs(options.folders, options.where)
    keys = list(table.loc[:, "env":"chosen"])[:-1]
    for row in table.astype(object).to_dict("records"):
        print(_entry(row, keys))
    states = ", ".join(f"{count} {state}" for state, count in table["state"].value_counts().items())
    print(f"{plural(len(table), 'run')}: {states}.")
    if options.csv:
        write_csv(options.csv, table)
        print(options.csv)
    if options.episodes:
        results = load_runs(options.folders, where=options.where, superseded=options.superseded)
        write_csv(options.episodes, episode_table(results))
        print(options.episodes)
    return 0


def _entry(row: dict[Any, Any], keys: Sequence[Any]) -> str:
    import pandas as pd

    date = row["date"][:16].replace("T", " ") + " UTC" if row["date"] else "no date"
    seeds = f"{row['seeds']}/{row['seeds_wanted']} seeds"
    given, chosen = [], []
    for key in (key for key in keys if pd.notna(row[key]) and row[key] != ""):
        value = f"[{row[key].replace(' ', ',')}]" if key == "reps" else row[key]
        if key in row["chosen"].split():
            chosen.append(f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={value}")
        else:
            given.append(f"{key}={value}".removesuffix(".0"))
    lines = [f"{date:<20}  {row['state']:<10}  {seeds:>13}  {row['folder']}"]
    lines.append(" ".join(given) + (f" (chosen: {' '.join(chosen)})" if chosen else ""))
    if row["superseded_by"]:
        lines.append(f"superseded by {row['superseded_by']}")
    return "\n    ".join(lines)
