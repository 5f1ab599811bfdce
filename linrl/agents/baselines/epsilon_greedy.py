"""ε-greedy LSVI: in episode k, each step takes a uniform action with probability min(1, c_β / k^decay)."""

from typing import NamedTuple

from linrl.agents.baselines.greedy import new_greedy
from linrl.agents.lsvi_ucb import Optimistic, Regularization
from linrl.base.settings import NonNegative
from linrl.lanes import Arena, Stream, Table, kernel, where
from linrl.parts.algorithm import Agent, Algorithm, Problem, Trajectory
from linrl.parts.policies import Stochastic, stochastic_policy


class Dithering(NamedTuple):
    policy: Stochastic
    greedy: Optimistic
    scale: float
    decay: float

    @kernel
    def plan(self, episode: int, start: Table) -> None:
        self.greedy.plan(episode, start)
        chosen, actions = self.greedy.policy.table, self.policy.actions
        epsilon = min(1.0, self.scale * episode**-self.decay if self.decay else self.scale)
        rare = epsilon / actions
        for h in range(len(chosen)):
            row = self.policy.table[h]
            for state in range(chosen.shape[1]):
                for action in range(actions):
                    row[state * actions + action] = where(
                        chosen[h, state] == action, 1 - epsilon + rare, rare
                    )

    @kernel
    def learn(self, trajectory: Trajectory) -> None:
        self.greedy.learn(trajectory)


class EpsilonGreedy(Algorithm):
    name = "epsilon_greedy"
    takes = "one"

    decay: NonNegative = 0.0
    regularization: Regularization = 1.0

    @property
    def label(self) -> str:
        return "ε-greedy LSVI"

    @property
    def default_c_beta(self) -> float:
        return 0.1

    def agent(self, problem: Problem, arena: Arena, stream: Stream) -> Agent:
        greedy = new_greedy(problem, arena, stream, self.regularization)
        return Dithering(stochastic_policy(problem, arena, stream), greedy, problem.c_beta, self.decay)
