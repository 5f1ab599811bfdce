"""Which seeds run together, and how many blocks run at once."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from llvmlite.binding import get_host_cpu_features

from linrl.base.arrays import distinct
from linrl.base.limits import free_memory, require_memory
from linrl.engine.block import Block
from linrl.engine.job import Job
from linrl.execution.cluster import dask_workers
from linrl.execution.pool import Pool
from linrl.lanes.arena import WIDER, WIDEST, WIDTH

MEMORY_SHARE = 0.7
"""Of the free memory, how much the seeds in flight may take."""
TINY_BYTES = 2**12
"""With no more state than this for each seed, loop overhead dominates and the widest block is quickest."""
UNCACHED_BYTES = 2**23
"""Larger features are read from main memory in every episode."""


def block_size(job: Job, seeds: int, cores: int = 1) -> tuple[int, int]:
    """How many of the job's `seeds` go in a block, and the bytes that such a block takes."""
    block = Block(job, range(min(seeds, WIDTH)), dry=True)
    size = block.arena.bytes
    if seeds > 1 and size > MEMORY_SHARE * free_memory():
        return block_size(job, 1)
    require_memory(size, "one seed")
    if not block.is_compiled:  # Its seeds take turns, so the cores matter more than full lanes.
        return min(WIDTH, max(math.ceil(seeds / cores), min(seeds, 2))), size
    wider = WIDEST if size <= TINY_BYTES * WIDTH else WIDER if _waits_for_memory(job) else None
    if wider and job.algorithm.wide_blocks and seeds >= wider * cores * 3 / 4:
        wider_size = size * wider // WIDTH
        if worker_count(cores + 1, wider_size) > cores:
            return wider, wider_size
    return block.arena.width, size


def _waits_for_memory(job: Job) -> bool:
    """With fewer registers than AVX-512's, a wider block would wait for its own partial sums instead."""
    arrays = distinct(stage for each in job.representations for stage in each.stages)
    is_large = sum(getattr(array, "nbytes", 0) for array in arrays) > UNCACHED_BYTES
    return is_large and bool(get_host_cpu_features().get("avx512f"))


def split(seeds: Sequence[int], width: int) -> list[list[int]]:
    """The fewest blocks, of even size: a narrower last block would need machine code of its own."""
    if width == WIDER:  # On a large problem, idle lanes cost more than compiling.
        return [list(seeds[first : first + width]) for first in range(0, len(seeds), width)]
    count = math.ceil(len(seeds) / width)
    return [list(seeds[n * len(seeds) // count : (n + 1) * len(seeds) // count]) for n in range(count)]


def worker_count(cores: int, block_bytes: int) -> int:
    return max(1, min(cores, int(MEMORY_SHARE * free_memory() / max(block_bytes, 1))))


def connected(cluster: Any, cores: int) -> Any:
    """A context that gives the cluster's workers, or None without a cluster."""
    return nullcontext() if cluster is None else dask_workers(cluster, cores)


def new_pool(blocks: int, block_bytes: int, episodes: int, cores: int, progress: bool, cluster: Any) -> Pool:
    """`cluster` is what `connected` gave."""
    threads = worker_count(min(cluster.count if cluster else cores, blocks), block_bytes)
    return Pool(threads, episodes, progress, cluster)
