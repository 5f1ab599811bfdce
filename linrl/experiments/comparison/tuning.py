"""Chooses c_beta for a job from a grid, on seeds that are kept apart from the reported ones."""

import json
import math
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from linrl.base.arrays import Flags, Floats, digest
from linrl.base.errors import InputError
from linrl.base.files import write_json
from linrl.base.settings import Number, Settings, is_integer, seed_list
from linrl.engine.block import AnyBlock
from linrl.engine.job import Job
from linrl.envs.exploration import c_beta_by_size
from linrl.execution.identity import describe, store_inputs, with_data
from linrl.execution.in_memory import CurveSink
from linrl.execution.play import play_or_raise
from linrl.execution.trial import inputs_of_job

FIRST_TUNING_SEED = 10**6
"""No count of reported seeds reaches it."""
MAX_GRID = 200

Criterion = Literal["mean", "worst"]
Grid = Annotated[list[Annotated[Number, Field(gt=0, le=1e12)]], Field(min_length=1, max_length=MAX_GRID)]


class _Choices(Settings):
    grid: Grid
    criterion: Criterion


@dataclass(frozen=True, eq=False)
class Tuning:
    """What each value of the grid gave on each tuning seed. Arrays are [grid, seeds]."""

    grid: Floats
    seeds: list[int]
    final: Floats
    """Cumulative regret at the last episode."""
    is_late: Flags
    """Whether there was regret in the last third."""
    criterion: Criterion = "mean"

    @property
    def index(self) -> int:
        """Of the least score. A tie goes to the larger value, which explores more."""
        scores = self.final.mean(axis=1) if self.criterion == "mean" else self.final.max(axis=1)
        return int(np.flatnonzero(scores == scores.min())[-1])

    @property
    def c_beta(self) -> float:
        return float(self.grid[self.index])

    @property
    def edge(self) -> Literal["lowest", "highest"] | None:
        """Which end of the grid the choice is, if any: a better value may then lie beyond it."""
        return "highest" if self.index == len(self.grid) - 1 else "lowest" if self.index == 0 else None


def default_grid(c_beta: float) -> list[float]:
    """…, 0.1, 0.2, 0.5, 1, … from a thousandth of an environment's `c_beta` to ten times it, or to 1."""
    low, high = c_beta / 1000, max(10 * c_beta, 1)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    values = [float(f"{unit}e{power}") for power in powers for unit in (1, 2, 5)]
    return [value for value in values if 0.999 * low <= value <= 1.001 * high]


def checked_grid(job: Job, grid: Any, criterion: Any) -> list[float]:
    """In increasing order. None is the default for the job's environment."""
    if grid is None:
        grid = default_grid(job.environment.c_beta or c_beta_by_size(job.environment.mdp))
    return sorted(set(_Choices.parse({"grid": grid, "criterion": criterion}).grid))


def tuning_seeds(seeds: Any) -> list[int]:
    """A count n means n seeds from `FIRST_TUNING_SEED` on."""
    try:
        first = FIRST_TUNING_SEED if is_integer(seeds) else 0
        return [first + seed for seed in seed_list(seeds)]
    except InputError as error:
        raise InputError(f"tuning_{error}") from None


def tune(
    job: Job,
    grid: Any = None,
    seeds: Any = 32,
    criterion: Criterion = "mean",
    n_jobs: int = -1,
    cache: Path | str | None = None,
    progress: bool = False,
    cluster: Any = None,
) -> Tuning:
    """Find the best c_beta for a job by running it at each value of a grid.

    Args:
        job: What `make_job` returned. Its own c_beta is not used.
        grid: The values to try. By default, 1, 2, 5, 10, … around the environment's.
        seeds: A count n, meaning n seeds from 1,000,000 on, or a list.
        criterion: Choose the least "mean" final regret, or the least of the "worst" seed.
        n_jobs: The cores to use; -1 is all.
        cache: A folder that keeps the outcomes, so that a repeat runs only what is new.
        progress: Whether to show a progress bar.
        cluster: "local", the address of a Dask scheduler, or a Dask client.
    """
    values, seeds = checked_grid(job, grid, criterion), tuning_seeds(seeds)
    trials = [_Trial(replace(job, c_beta=value), seeds, n_jobs, cache) for value in values]
    play_or_raise(trials, progress, cluster)
    final, is_late = (np.array([trial.outcome[key] for trial in trials]) for key in ("final", "is_late"))
    return Tuning(np.array(values), seeds, final, is_late, criterion)


class _Trial(CurveSink):
    """One point of a grid. Only its outcome is kept."""

    def __init__(self, job: Job, seeds: list[int], n_jobs: int, cache: Path | str | None) -> None:
        super().__init__(job, seeds, n_jobs)
        self.inputs, self.path = inputs_of_job(self.job), None
        self.outcome: dict[str, Any] = {}
        self._played: set[int] = set()
        if cache:

            def folder_of(record: dict[str, Any]) -> Path:
                return Path(cache) / digest([record["hash"], seeds])[:20]

            self.path = folder_of(with_data(describe(self.job), self.trial_hash, self.inputs, folder_of))
            with suppress(FileNotFoundError, ValueError, KeyError):
                stored = json.loads((self.path / "outcome.json").read_bytes())
                self.outcome, self.missing = {key: stored[key] for key in ("final", "is_late")}, []

    def look_at(self, block: AnyBlock) -> None:
        if block.done == self.job.episodes:
            self._played.update(block.seeds)

    def finish(self) -> None:
        if self.outcome or len(self._played) < len(self.seeds):
            return
        curves = self.curves()
        self.outcome = {"final": curves.final.tolist(), "is_late": (~curves.flat).tolist()}
        if self.path:
            if self.inputs:
                store_inputs(self.path, self.inputs)
            write_json(self.path / "outcome.json", self.outcome)
