"""The stored runs and the seeds of them to show, their labels, and what is unfinished."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from linrl.base.errors import InputError
from linrl.base.text import Label
from linrl.results.curves import Curves
from linrl.results.finding import find_folders
from linrl.results.folder import RunFolder
from linrl.results.labels import labels
from linrl.results.measure import Measure

_log = logging.getLogger("linrl")


@dataclass(frozen=True, eq=False)
class Result:
    """The chosen seeds of one run."""

    folder: RunFolder
    curves: Curves
    wanted: int
    """How many seeds there would be if all those asked for had finished."""
    label: Label
    description: Label | None = None
    """Which run it is, if `label` is the user's own."""

    @property
    def is_unfinished(self) -> bool:
        return len(self.curves.seeds) < self.wanted


def load_runs(
    sources: Any = "outputs", seeds: int | Sequence[int] | None = None, labels: Sequence[str] | None = None
) -> list[Result]:
    """`sources` are run folders or roots above them. By default, every finished seed of each is taken.

    `labels` name the runs, in the order of the results, in every figure and table.
    """
    folders = find_folders([sources] if isinstance(sources, str | os.PathLike | RunFolder) else sources)
    chosen = range(seeds) if isinstance(seeds, int) else seeds
    results = select_runs([(folder, chosen) for folder in folders])
    if not results:
        raise InputError(f"none of the {len(folders)} runs has a finished seed among those asked for")
    return with_labels(results, labels)


def with_labels(results: Sequence[Result], names: Sequence[str] | None) -> list[Result]:
    if names is None:
        return list(results)
    names = [names] if isinstance(names, str) else names
    if len(names) != len(results):
        raise InputError(f"there are {len(names)} labels for {len(results)} runs")
    descriptions = labels([result.folder.record for result in results], env_lists=True)
    return [
        replace(result, label=Label((str(name),)), description=description)
        for result, name, description in zip(results, names, descriptions, strict=True)
    ]


def common_measure(results: Sequence[Result]) -> Measure:
    """What shares an axis or a column must measure one thing."""
    first = results[0].folder
    for result in results:
        if result.folder.measure != first.measure:
            raise InputError(
                f"{first.path} and {result.folder.path} have different measures, {first.measure.title} "
                f"and {result.folder.measure.title}; show them apart"
            )
    return first.measure


def select_runs(choices: Sequence[tuple[RunFolder, Iterable[int] | None]]) -> list[Result]:
    """A result for each folder that has finished some of its seeds (None is all of them)."""
    found = []
    for folder, seeds in choices:
        curves = folder.curves()
        wanted = {*folder.config["seeds"], *curves.seeds.tolist()} if seeds is None else set(seeds)
        curves = curves.select(list(wanted))
        if len(curves.seeds) < len(wanted):
            fate = "shown as it stands" if len(curves.seeds) else "left out"
            _log.warning(
                "Unfinished, with %d of %d seeds, and %s: %s",
                len(curves.seeds),
                len(wanted),
                fate,
                folder.path,
            )
        if len(curves.seeds):
            found.append((folder, curves, len(wanted)))
    names = labels([folder.record for folder, _, _ in found])
    return [Result(*run, name) for run, name in zip(found, names, strict=True)]
