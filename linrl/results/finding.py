"""Finds the run folders under the paths that a user gives, and puts them in order."""

import logging
import os
import re
from collections.abc import Iterable
from itertools import compress, groupby
from pathlib import Path
from typing import Any

from linrl.base.errors import InputError
from linrl.base.text import plural
from linrl.results.filters import Where, matching
from linrl.results.folder import RunFolder
from linrl.results.record import DeepRecord, read_record
from linrl.results.settings import NOT_SETTINGS, chosen_keys
from linrl.results.superseding import successors

_log = logging.getLogger("linrl")


def find_folders(
    sources: Iterable[RunFolder | os.PathLike[str] | str],
    is_labelled: bool = False,
    where: Where = (),
    superseded: bool = False,
    warns: bool = True,
) -> list[RunFolder]:
    """Sources keep their order, and the runs under a root are ordered by their settings.

    Unless `superseded`, such runs are left out of a root. One that is named itself is always kept.
    """
    found: list[RunFolder] = []
    under_roots: set[RunFolder] = set()
    named_by_path: set[RunFolder] = set()
    faults: list[Exception] = []
    for source in sources:
        if isinstance(source, RunFolder):
            found.append(source)
        elif isinstance(source, str | os.PathLike):
            root = Path(source).expanduser()
            folders = _folders_under(root, faults)
            found += folders
            under_roots.update(folder for folder in folders if folder.path != root)
            named_by_path.update(folder for folder in folders if folder.path == root)
        else:
            raise InputError(f"expected a RunFolder or a path, not {type(source).__name__}")
    if faults and not found:
        raise faults[0]
    for fault in faults:
        if warns and not isinstance(fault, DeepRecord):
            _log.warning("Left out: %s", fault)
    outdated = set() if superseded or not under_roots else under_roots & successors(found).keys()
    if where:
        found = list(compress(found, matching([folder.record for folder in found], where)))
    if left_out := outdated.intersection(found):
        found = [folder for folder in found if folder not in left_out]
        message = (
            f"{plural(len(left_out), 'run')} superseded after an edit to an input file; --superseded keeps"
        )
        if not found:
            raise InputError(f"there is only {message} such runs")
        _log.warning("Left out: %s such runs.", message)
    ordered = []
    for (is_named, _), group in groupby(found, lambda folder: (folder in named_by_path, _family(folder))):
        folders = list(group)
        # A shell's wildcard lists a sweep in the order of its hashes, which nobody means.
        if is_named and _is_alphabetical([folder.path.name for folder in folders]):
            given, folders = folders, _in_order(folders)
            if is_labelled and folders != given:
                raise InputError(
                    "these folders may come from a wildcard or be in the order that you mean, so the labels "
                    "could miss their runs; give the root above them, or list them in the order of their "
                    f"settings: {' '.join(str(folder.path) for folder in folders)}"
                )
        ordered += folders
    return ordered


def _folders_under(root: Path, faults: list[Exception]) -> list[RunFolder]:
    if not root.is_dir():
        raise InputError(f"{root} is not a folder")
    records, folders = sorted(root.rglob("run.json")), []
    if not records:
        raise InputError(f"there is no run (a folder with run.json) in {root}")
    for record in records:
        try:
            read_record(record)
            folders.append(RunFolder(record.parent))
        except (InputError, OSError) as fault:
            faults.append(fault)
    return _in_order(folders)


def _family(folder: RunFolder) -> tuple[Path, str, int]:
    return folder.path.parent, folder.config["algo"]["name"], len(folder.config["reps"])


def _is_alphabetical(names: list[str]) -> bool:
    """By code point, or without punctuation as in most locales."""
    bare = [re.sub(r"[\W_]", "", name).lower() for name in names]
    return names == sorted(names) or bare == sorted(bare)


def _in_order(folders: list[RunFolder]) -> list[RunFolder]:
    # What linrl may choose comes last, since it follows other settings, such as the problem's size.
    chosen = {key for folder in folders for key in chosen_keys(folder.record)}

    def by_settings(folder: RunFolder) -> tuple[Any, ...]:
        config = folder.config
        leading = [config["env"]["name"], len(config["reps"]), config["algo"]["name"], config["reps"]]
        others = {key: value for key, value in config.items() if key not in (*NOT_SETTINGS, "c_beta")}
        others["env"] = {**config["env"], "c_beta": None}
        others["algo"] = {key: value for key, value in config["algo"].items() if f"algo.{key}" not in chosen}
        return comparable([*leading, others, config["algo"], config["c_beta"]])

    return sorted(folders, key=by_settings)


def comparable(value: Any) -> tuple[Any, ...]:
    """Orders any JSON: null, numbers by value, text with its numbers by value, lists, then mappings."""
    if value is None:
        return (0,)
    if isinstance(value, int | float):
        return 1, value
    if isinstance(value, str):
        if fraction := re.fullmatch(r"(-?[0-9]+)/([1-9][0-9]*)", value):
            return 1, float(fraction[1]) / float(fraction[2])
        pieces = re.split(r"([0-9]+(?:\.[0-9]+)?)", value)
        return 2, [float(piece) if place % 2 else piece for place, piece in enumerate(pieces)]
    if isinstance(value, list):
        return 3, [comparable(item) for item in value]
    return 4, [(key, comparable(value[key])) for key in sorted(value)]
