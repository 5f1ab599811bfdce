"""Chooses c_beta for a job from a grid, on seeds that are kept apart from the reported ones."""

import json
import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from linrl.base.arrays import Flags, Floats, digest
from linrl.base.errors import InputError
from linrl.base.files import write_json
from linrl.base.settings import Number, Settings, core_count, is_integer, seed_list
from linrl.engine.job import Job
from linrl.envs.exploration import c_beta_by_size
from linrl.execution.identity import describe, store_inputs, with_data
from linrl.execution.in_memory import simulate
from linrl.execution.pool import Pool
from linrl.execution.scheduling import block_size, worker_count
from linrl.execution.trial import inputs_of_job, tried
from linrl.results.curves import before_last_third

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
        return [seed + FIRST_TUNING_SEED * is_integer(seeds) for seed in seed_list(seeds)]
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
) -> Tuning:
    """Run `job` at each value of `grid`, in place of its own c_beta. A `cache` folder keeps the outcomes."""
    values, seeds = checked_grid(job, grid, criterion), tuning_seeds(seeds)
    final, is_late = np.empty((len(values), len(seeds))), np.empty((len(values), len(seeds)), bool)

    width, block_bytes = block_size(job, len(seeds))
    blocks = math.ceil(len(seeds) / width)
    # Several values run at once only where one alone would leave cores idle.
    workers = worker_count(core_count(n_jobs) // blocks, blocks * block_bytes + 8 * len(seeds) * job.episodes)
    pool = Pool(workers, final.size * job.episodes, progress)

    def measure(row: int) -> None:
        if not pool.stopping.is_set():
            final[row], is_late[row] = _outcome(replace(job, c_beta=values[row]), seeds, n_jobs, cache)
            pool.advance(len(seeds) * job.episodes)

    pool.run(partial(measure, row) for row in range(len(values)))
    return Tuning(np.array(values), seeds, final, is_late, criterion)


def _outcome(job: Job, seeds: list[int], n_jobs: int, cache: Path | str | None) -> tuple[Any, Any]:
    if not cache:
        return _measured(job, seeds, n_jobs)

    def folder_of(record: dict[str, Any]) -> Path:
        return Path(cache) / digest([record["hash"], seeds])[:20]

    job, start = tried(job)
    record, inputs = describe(job), inputs_of_job(job)
    if start and inputs:
        record = with_data(record, start, inputs, folder_of)
    path = folder_of(record) / "outcome.json"
    with suppress(FileNotFoundError, ValueError, KeyError):
        stored = json.loads(path.read_bytes())
        return stored["final"], stored["is_late"]
    final, is_late = _measured(job, seeds, n_jobs)
    if inputs:
        store_inputs(path.parent, inputs)
    write_json(path, {"final": final.tolist(), "is_late": is_late.tolist()})
    return final, is_late


def _measured(job: Job, seeds: list[int], n_jobs: int) -> tuple[Any, Any]:
    regret = simulate(job, seeds, n_jobs)
    return regret.sum(axis=1), regret[:, before_last_third(job.episodes) :].any(axis=1)
