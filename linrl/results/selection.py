"""The stored runs and the seeds of them to show, their labels, and what is unfinished."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any, TypeAlias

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
    """The chosen seeds of one run: its `folder`, their `curves`, and a `label` for figures and tables."""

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


RunSource: TypeAlias = RunFolder | os.PathLike[str] | str
"""A run's folder, or a path with runs at any depth below it."""
Runs: TypeAlias = Result | RunSource | Iterable["Runs"]
"""What tables and plots take: results of `load_runs`, folders of `run_jobs`, paths, or lists of these."""


def load_runs(
    sources: RunSource | Iterable[RunSource] = "outputs",
    seeds: int | Sequence[int] | None = None,
    labels: Sequence[str] | None = None,
) -> list[Result]:
    """Read stored runs, to choose their seeds, name them, or work with their curves.

    Args:
        sources: What `run_jobs` returned, a path with runs at any depth below it, or a list of these.
        seeds: A count n, meaning seeds 0 to n − 1, or a list. By default, the seeds that `run_jobs` was asked
            for if the folder came from it, and else all that the folder holds.
        labels: A name for each run, in the order of the results. By default, a label is made of the
            settings in which the runs differ.

    Returns:
        A result for each run, with its `label`, `folder` and `curves`. A run without a finished seed is
        left out, with a warning.

    Example:
        >>> import linrl
        >>> folders = linrl.run_jobs([linrl.make_job(episodes=200)], seeds=3)
        >>> (result,) = linrl.load_runs(folders, seeds=[0, 2], labels=["Mine"])
        >>> result.curves.final.shape
        (2,)
    """
    listed = [sources] if isinstance(sources, str | os.PathLike | RunFolder) else sources
    folders = find_folders(listed, is_labelled=labels is not None)
    chosen = range(seeds) if isinstance(seeds, int) else seeds
    choices: dict[tuple[Path, frozenset[int] | None], RunFolder] = {}
    for folder in folders:
        wanted = folder.requested_seeds if chosen is None else chosen
        choices.setdefault((folder.path.resolve(), None if wanted is None else frozenset(wanted)), folder)
    results = select_runs([(folder, wanted) for (_, wanted), folder in choices.items()])
    if not results:
        raise InputError(f"none of the {len(choices)} runs has a finished seed among those asked for")
    return with_labels(results, labels)


def as_results(runs: Runs) -> list[Result]:
    """Results stay as they are. Folders and paths are loaded, and labelled to differ from all the others."""
    given = _flattened(runs)
    if not given:
        raise InputError("there are no runs to show")
    results: list[Result] = []
    for are_results, group in groupby(given, lambda run: isinstance(run, Result)):
        if are_results:
            results += group
        else:
            # Found together, paths may be reordered, and a caller's names would then miss their runs.
            results += load_runs([folder for source in group for folder in find_folders([source])])
    names = labels([result.folder.record for result in results])
    return [
        result if result in given else replace(result, label=name)
        for result, name in zip(results, names, strict=True)
    ]


def _flattened(runs: Runs) -> list[Any]:
    if isinstance(runs, str) or not isinstance(runs, Iterable):
        return [runs]
    return [run for part in runs for run in _flattened(part)]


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
    """The measure of all these runs. Raises if they differ, since they could not share an axis."""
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
        count = len(curves.seeds)
        if count < len(wanted):
            fate = "shown as it stands" if count else "left out"
            _log.warning("Unfinished, with %d of %d seeds, and %s: %s", count, len(wanted), fate, folder.path)
        if count:
            found.append((folder, curves, len(wanted)))
    names = labels([folder.record for folder, _, _ in found])
    return [Result(*run, name) for run, name in zip(found, names, strict=True)]
