"""The policy that takes every action with equal probability and learns nothing."""

from typing import NamedTuple

from linrl.lanes import Arena, Stream, Table, kernel
from linrl.parts import Agent, Algorithm, Problem, StochasticPolicy, Trajectory, stochastic_policy


class UniformAgent(NamedTuple):
    policy: StochasticPolicy

    @kernel
    def plan(self, episode: int, start: Table) -> None:
        pass

    @kernel
    def learn(self, trajectory: Trajectory) -> None:
        pass


class Uniform(Algorithm):
    name = "uniform"
    label = "Uniform"
    uses_c_beta = False
    takes = "none"

    def agent(self, problem: Problem, arena: Arena, stream: Stream) -> Agent:
        return UniformAgent(stochastic_policy(problem, arena, stream))
