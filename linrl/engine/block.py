"""The one episode loop, for a block of seeds that advances chunk by chunk."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linrl.base.arrays import Floats
from linrl.engine.job import Job
from linrl.engine.world import new_world
from linrl.lanes import Arena, Compiled, Table, compile_for, seeded_stream
from linrl.parts.algorithm import Agent

ENVIRONMENT_STREAM, AGENT_STREAM = 0, 1
CHUNK_SECONDS = 0.2
LONGEST_CHUNK = 2**16
BUFFERED_EPISODES = 2**11


def run_episodes(world: Any, agent: Agent, done: int, regret: Table) -> None:
    """Runs compiled, or as plain Python over compiled steps for an agent that numba cannot host."""
    for row in range(len(regret)):
        world.reset()
        agent.plan(done + row + 1, world.trajectory.states)
        world.play(agent.policy)
        world.score(agent.policy, regret, row)
        agent.learn(world.trajectory)


class Block:
    """Up to `WIDEST` seeds of one job. A `dry` block serves only to measure memory and to compile."""

    def __init__(self, job: Job, seeds: Sequence[int], dry: bool = False) -> None:
        self.job, self.seeds = job, list(seeds)
        self.arena = Arena(seeds, dry)
        self.agent = job.algorithm.agent(job.problem, self.arena, seeded_stream(self.arena, AGENT_STREAM))
        stream = seeded_stream(self.arena, ENVIRONMENT_STREAM)
        self.world = new_world(job.environment.mdp, job.reward_scale, self.arena, stream, self.agent.policy)
        self.done = 0
        self.seconds = 0.0
        """CPU time spent in the episode loop."""

    @property
    def is_compiled(self) -> bool:
        """Then `state` is complete; a Python agent keeps state of its own."""
        return isinstance(self.agent, tuple)

    @cached_property
    def loop(self) -> Callable[[int, Table], None]:
        """Asking for it compiles it."""
        if not self.is_compiled:
            return partial(run_episodes, Compiled(self.world), self.agent)
        compiled = compile_for(
            run_episodes, self.world, self.agent, 0, Table(np.empty((0, self.arena.width)), self.arena.width)
        )
        return partial(compiled, self.world, self.agent)

    def advance(self, episodes: int) -> dict[str, Floats]:
        """Play the next episodes. Returns "regret" and any columns of the agent's, each [seeds, episodes]."""
        loop, regret = self.loop, np.empty((len(self.seeds), episodes))
        # The loop writes by episode. A small buffer stays in the cache while it is turned round.
        buffer = np.empty((min(episodes, BUFFERED_EPISODES), self.arena.width))
        for first in range(0, episodes, BUFFERED_EPISODES):
            rows = Table(buffer[: episodes - first], self.arena.width)
            started = time.thread_time()
            loop(self.done, rows)
            self.seconds += time.thread_time() - started
            self.done += len(rows)
            regret[:, first : first + len(rows)] = rows.array.T[: len(self.seeds)]
        columns = self.job.algorithm.take_columns(self.agent)
        return {"regret": regret} | {
            name: np.array(values[: len(self.seeds)], order="C") for name, values in columns.items()
        }

    def chunks(self, until: int | None = None) -> Iterator[dict[str, Floats]]:
        """`advance` to that episode or the job's last, in steps short enough for progress and Ctrl-C."""
        until = until or self.job.episodes
        # An episode makes about one pass over the block's state, unless the seeds take turns.
        episodes = (
            500_000_000 // self.arena.bytes if self.is_compiled and self.job.algorithm.wide_blocks else 1
        )
        while self.done < until:
            episodes = min(max(episodes, 1), LONGEST_CHUNK, until - self.done)
            started = time.perf_counter()
            columns = self.advance(episodes)
            episodes = int(episodes * min(8, CHUNK_SECONDS / (time.perf_counter() - started + 1e-9)))
            yield columns

    def state(self) -> list[NDArray[Any]]:
        """With `done`, all that another block of these seeds needs to go on from here."""
        return self.arena.arrays

    def restore(self, done: int, state: Sequence[NDArray[Any]], agent: Agent | None = None) -> None:
        """A Python `agent`, which holds its own state, takes the place of this block's."""
        self.done = done
        if agent is not None:
            self.agent = agent
            vars(self).pop("loop", None)
        for array, saved in zip(self.arena.arrays, state, strict=True):
            array[...] = saved
