"""The one episode loop, for a block of seeds."""

import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from linrl.base.arrays import Floats
from linrl.base.errors import InputError, own_code_error
from linrl.engine.job import Job
from linrl.engine.world import new_world
from linrl.lanes import Arena, Table
from linrl.lanes.bounds import KernelFault
from linrl.lanes.kernels import Compiled, compile_for
from linrl.lanes.stream import seeded_stream
from linrl.lanes.table import checked
from linrl.parts import Agent, GreedyPolicy, StochasticPolicy

ENVIRONMENT_STREAM, AGENT_STREAM = 0, 1
BUFFERED_EPISODES = 2**11

Columns = dict[str, Floats]
"""By name, each [seeds, episodes]."""


class AnyBlock(Protocol):
    """What it takes to be scheduled, stored, checkpointed and sent to a worker."""

    job: Job
    seeds: list[int]
    done: int
    """Episodes played"""
    seconds: float
    """CPU time spent playing them"""
    arena: Arena

    def compile(self) -> None: ...

    def advance(self, episodes: int) -> Columns:
        """Play the next episodes. The columns are the run's measure and any others."""

    def state(self) -> list[Any]:
        """With `done`, all that another block of these seeds needs. If compiled, only arrays."""

    def restore(self, done: int, state: Sequence[Any]) -> None: ...


def run_episodes(world: Any, agent: Agent, done: int, regret: Table) -> None:
    """Runs compiled, or as plain Python over compiled steps for an agent that numba cannot host."""
    for row in range(len(regret)):
        world.reset()
        agent.plan(done + row + 1, world.trajectory.states)
        world.score(agent.policy, regret, row)
        world.play(agent.policy)
        agent.learn(world.trajectory)


class Block:
    """Some seeds of one job, learning online, with regret as their measure.

    A `dry` block serves only to measure memory and to compile. With `checks_bounds` every index is checked.
    """

    def __init__(
        self, job: Job, seeds: Sequence[int], dry: bool = False, checks_bounds: bool = False
    ) -> None:
        algorithm = job.algorithm
        self.job, self.seeds, self.checks_bounds = job, list(seeds), checks_bounds
        self.arena = Arena(seeds, dry, guarded=algorithm.is_users and algorithm.is_compiled)
        try:
            self.agent = algorithm.agent(job.problem, self.arena, seeded_stream(self.arena, AGENT_STREAM))
        except Exception as error:
            if isinstance(error, InputError | MemoryError) or not algorithm.is_users:
                raise
            raise own_code_error(error, f"building the agent of {algorithm.name}") from error
        if not isinstance(getattr(self.agent, "policy", None), GreedyPolicy | StochasticPolicy):
            raise InputError(
                f"the agent of {algorithm.name} needs a field policy, from greedy_policy or stochastic_policy"
            )
        stream = seeded_stream(self.arena, ENVIRONMENT_STREAM)
        self.world = new_world(job.environment.mdp, job.reward_scale, self.arena, stream, self.agent.policy)
        self.done, self.seconds = 0, 0.0

    def compile(self) -> None:
        _ = self._loop

    def advance(self, episodes: int) -> Columns:
        loop, regret = self._loop, np.empty((len(self.seeds), episodes))
        # The loop writes by episode. A small buffer stays in the cache while it is turned round.
        buffer = np.empty((min(episodes, BUFFERED_EPISODES), self.arena.width))
        for first in range(0, episodes, BUFFERED_EPISODES):
            rows = Table(buffer[: episodes - first], self.arena.width)
            started = time.thread_time()
            try:
                loop(self.done, rows)
            except KernelFault as fault:
                raise InputError(f"{self.job.algorithm.name}: {fault}") from None
            self.seconds += time.thread_time() - started
            self.done += len(rows)
            regret[:, first : first + len(rows)] = rows.array.T[: len(self.seeds)]
        columns = self.job.algorithm.take_columns(self.agent)
        return {"regret": regret} | {
            name: np.array(values[: len(self.seeds)], order="C") for name, values in columns.items()
        }

    def state(self) -> list[Any]:
        return self.arena.arrays if self.job.algorithm.is_compiled else [*self.arena.arrays, self.agent]

    def restore(self, done: int, state: Sequence[Any]) -> None:
        self.done = done
        if not self.job.algorithm.is_compiled:
            *state, self.agent = state
            vars(self).pop("_loop", None)
        for array, saved in zip(self.arena.arrays, state, strict=True):
            array[...] = saved

    @cached_property
    def _loop(self) -> Callable[[int, Table], None]:
        if not self.job.algorithm.is_compiled:
            return partial(run_episodes, Compiled(self.world), self.agent)
        world, agent = checked((self.world, self.agent)) if self.checks_bounds else (self.world, self.agent)
        rows = Table(np.empty((0, self.arena.width)), self.arena.width)
        return partial(compile_for(run_episodes, world, agent, 0, rows), world, agent)
