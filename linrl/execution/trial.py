"""A few episodes that a user's algorithm plays before a run, to show that its seeds are independent."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from linrl.agents.python.wrapping import UsersAlgorithm
from linrl.base.arrays import digest
from linrl.base.errors import InputError
from linrl.engine.block import Block
from linrl.engine.job import Job
from linrl.execution.scheduling import block_size
from linrl.lanes import Table
from linrl.usercode.inputs import Inputs

FEWEST_EPISODES, MOST_EPISODES = 20, 100


def inputs_of_job(job: Job) -> Inputs | None:
    return job.algorithm.inputs if isinstance(job.algorithm, UsersAlgorithm) else None


def tried(job: Job) -> tuple[Job, str | None]:
    """The job with a user's data as it is now, and a hash of how it starts. A built-in one has no hash."""
    if not isinstance(job.algorithm, UsersAlgorithm):
        return job, None
    job = replace(job, algorithm=job.algorithm.refreshed())
    block_size(job, 1)  # What does not fit in memory is refused before it is built.
    first = Block(job, [0])
    if not first.is_compiled:
        episodes = min(job.episodes, MOST_EPISODES, max(FEWEST_EPISODES, job.episodes // 20))
        return job, digest(independent_play(job, episodes))
    # A compiled agent can read nothing once it is built.
    start = _hash_of_parts(first.agent)
    del first
    if start != _hash_of_parts(Block(job, [0]).agent):
        raise InputError(
            f"{job.algorithm.name} is not reproducible: it was built differently the second time; "
            "its radius and rule must not depend on np.random, random or earlier calls"
        )
    return job, start


def independent_play(job: Job, episodes: int) -> list[str]:
    """How seed 0 plays. Raises unless that is the same after and beside other seeds."""
    expected = play(Block(job, [0, 1]), episodes)
    beside_another = play(Block(job, [2, 0]), episodes, lane=1)
    if beside_another != expected:
        require_same(
            expected,
            play(Block(job, [0, 1]), episodes),
            f"{job.algorithm.name} is not reproducible: seed 0 played differently the second time",
            "draw only from the rng that it is given, and keep state on self",
        )
    require_same(
        expected,
        beside_another,
        f"{job.algorithm.name} lets seeds affect each other: seed 0 played differently beside another seed",
        "keep state on self, not in the class, the module or a file",
    )
    return expected


def play(block: Block, episodes: int, lane: int = 0) -> list[str]:
    """A hash of one seed's policy in each episode, less the digits that differ between processors."""
    regret, hashes = Table(np.empty((1, block.arena.width)), block.arena.width), []
    for _ in range(episodes):
        block.loop(block.done, regret)
        block.done += 1
        hashes.append(digest([block.agent.policy.table.array[..., lane].round(6) + 0]))
    return hashes


def require_same(expected: Sequence[str], played: Sequence[str], complaint: str, cure: str) -> None:
    for episode, (one, other) in enumerate(zip(expected, played, strict=True), start=1):
        if one != other:
            raise InputError(f"{complaint}, from episode {episode} on; {cure}")


def _hash_of_parts(agent: Any) -> str:
    return digest(_fields((getattr(agent, "radius", None), getattr(agent, "rule", None))))


def _fields(value: Any) -> Iterator[Any]:
    """The numbers and arrays in it, less the digits that differ between processors."""
    if isinstance(value, Table):
        yield from _fields(tuple(value.parts) or value.array)
    elif isinstance(value, tuple):
        for part in value:
            yield from _fields(part)
    elif isinstance(value, np.ndarray | np.number | int | float):
        array = np.asarray(value)
        yield array.astype(np.float32) if array.dtype.kind == "f" else array
