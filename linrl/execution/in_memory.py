"""Runs a job's seeds into an array."""

from functools import partial
from typing import Any

import numpy as np

from linrl.base.arrays import Floats
from linrl.base.limits import require_memory
from linrl.base.settings import core_count, seed_list
from linrl.engine.block import Block
from linrl.engine.job import Job
from linrl.execution.scheduling import block_size, connected, new_pool, split
from linrl.execution.trial import tried


def simulate(
    job: Job, seeds: Any = 100, n_jobs: int = -1, progress: bool = False, cluster: Any = None
) -> Floats:
    """The regret of every episode, [seeds, episodes]. Nothing is stored."""
    seeds, cores = seed_list(seeds), core_count(n_jobs)
    require_memory(8 * len(seeds) * job.episodes, "holding every episode's regret")
    job, _ = tried(job)
    width, block_bytes = block_size(job, len(seeds), cores)
    regret, blocks = np.empty((len(seeds), job.episodes)), split(range(len(seeds)), width)

    def play(rows: list[int]) -> None:
        if not pool.stopping.is_set():
            block = Block(job, [seeds[row] for row in rows])
            for columns in pool.chunks(block):
                regret[rows, block.done - columns["regret"].shape[1] : block.done] = columns["regret"]

    with connected(cluster, cores) as workers:
        pool = new_pool(len(blocks), block_bytes, regret.size, cores, progress, workers)
        pool.run(partial(play, rows) for rows in blocks)
    return regret
