"""The policy that takes every action with equal probability and learns nothing."""

from typing import NamedTuple

from linrl.lanes import Arena, Stream, Table, kernel
from linrl.parts.algorithm import Agent, Algorithm, Problem, Trajectory
from linrl.parts.policies import Stochastic, stochastic_policy


class Unchanging(NamedTuple):
    policy: Stochastic

    @kernel
    def plan(self, episode: int, start: Table) -> None:
        pass

    @kernel
    def learn(self, trajectory: Trajectory) -> None:
        pass


class Uniform(Algorithm):
    name = "uniform"
    takes = "none"

    @property
    def label(self) -> str:
        return "Uniform"

    @property
    def uses_c_beta(self) -> bool:
        return False

    def agent(self, problem: Problem, arena: Arena, stream: Stream) -> Agent:
        return Unchanging(stochastic_policy(problem, arena, stream))
