"""Greedy least-squares value iteration: LSVI-UCB without its bonus."""

from dataclasses import replace

from linrl.agents.lsvi_ucb import Minimum, Optimistic, Regularization, new_optimistic
from linrl.lanes import Arena, Stream
from linrl.parts.algorithm import Agent, Algorithm, Problem
from linrl.parts.radii import appendix_g_radius


def new_greedy(problem: Problem, arena: Arena, stream: Stream, regularization: float) -> Optimistic:
    no_bonus = appendix_g_radius(replace(problem, c_beta=0.0))
    return new_optimistic(problem, arena, stream, regularization, no_bonus, Minimum())


class Greedy(Algorithm):
    name = "greedy"
    takes = "one"

    regularization: Regularization = 1.0

    @property
    def label(self) -> str:
        return "Greedy LSVI"

    @property
    def uses_c_beta(self) -> bool:
        return False

    def agent(self, problem: Problem, arena: Arena, stream: Stream) -> Agent:
        return new_greedy(problem, arena, stream, self.regularization)
