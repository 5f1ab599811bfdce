"""Problems, timers and tables that the sections share."""

import os
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from linrl.base.arrays import Floats
from linrl.engine.block import Block
from linrl.engine.job import Job
from linrl.envs.loading import load_environment
from linrl.execution.jobs import make_job
from linrl.execution.scheduling import block_size, short_steps, split


def use_one_core() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def simplex_job(
    sizes: tuple[int, ...], algo: str = "lsvi_ucb", candidates: int = 0, episodes: int = 1000
) -> Job:
    """At the environment's own c_beta. `sizes` is (S, A, H, d)."""
    settings = dict(zip(("states", "actions", "horizon", "dim"), sizes, strict=True))
    environment = load_environment(
        "simplex", **settings, seed=7, candidates=candidates, unisoft=candidates or None
    )
    return make_job(environment, algo, episodes=episodes)


def play(job: Job, seeds: int) -> tuple[float, Floats]:
    """CPU seconds in the episode loops, over the blocks that a run on one core would make, and the regret."""
    seconds, regret = 0.0, []
    for members in split(range(seeds), block_size(job, seeds)[0]):
        block = Block(job, members)
        regret.append(np.hstack([chunk["regret"] for chunk in short_steps(block, block.job.episodes)]))
        seconds += block.seconds
    return seconds, np.vstack(regret)


def microseconds(job: Job, seeds: int = 8, budget: float = 0.3) -> float:
    """CPU time for one episode of one seed, over the job's episodes or those that fit in `budget` seconds."""
    block = Block(job, split(range(seeds), block_size(job, seeds)[0])[0])
    block.advance(1)  # Compiles, and touches memory for the first time.
    block.seconds, episodes = 0.0, 1
    while block.seconds < budget and block.done < job.episodes:
        block.advance(min(episodes, job.episodes - block.done))
        episodes *= 2
    return 1e6 * block.seconds / (block.done - 1) / len(block.seeds)


def cpu_seconds(work: Callable[[], Any]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def print_table(title: str, rows: Iterable[Mapping[str, Any]]) -> None:
    """In Markdown, each row as soon as it is measured."""
    print(f"\n{title}\n")
    for index, row in enumerate(rows):
        if index == 0:
            print("|", " | ".join(row), "|\n" + "|---" * len(row) + "|")
        cells = (
            f"{float(f'{cell:.3g}'):,g}" if isinstance(cell, float) else str(cell) for cell in row.values()
        )
        print("|", " | ".join(cells), "|", flush=True)
