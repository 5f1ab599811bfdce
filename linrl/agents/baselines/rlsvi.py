"""Randomised least-squares value iteration (Osband, Van Roy and Wen 2016), and its optimistic form.

    w̃ᵐ ~ N(w, σ²Λ⁻¹)        Q_h = max over m of φᵀw̃ᵐ        V_h = max Q_h

w and Λ are LSVI-UCB's and σ is its radius, so a draw's standard deviation at a pair is LSVI-UCB's bonus.
"""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from linrl.lanes import Arena, Stream, Table, kernel, maximum
from linrl.parts import (
    Agent,
    Algorithm,
    Count,
    Exploration,
    GreedyPolicy,
    LogRadius,
    Problem,
    Regression,
    Regularization,
    Sampler,
    Trajectory,
    appendix_g_radius,
    greedy_policy,
    new_regression,
    new_sampler,
    new_vectors,
)


class RlsviAgent(NamedTuple):
    policy: GreedyPolicy
    ridge: Regression
    radius: LogRadius
    sampler: Sampler
    samples: int
    draws: Table
    """w̃ of each stage"""
    drawn_q: Table
    """φᵀw̃, [S·A]"""

    @kernel
    def plan(self, episode: int, start: Table) -> None:
        self.policy.back_up(self, episode)

    @kernel
    def fill_q(self, episode: int, h: int, next_values: Table, q: Table) -> None:
        self.ridge.fit(h, next_values)
        sigma = self.radius.at(episode, h, 0)
        for sample in range(self.samples):
            self.ridge.draw(h, sigma, self.sampler, self.draws[h])
            self.ridge.evaluate(h, self.draws[h], self.drawn_q if sample else q)
            if sample:
                for pair in range(len(q)):
                    q[pair] = maximum(q[pair], self.drawn_q[pair])

    @kernel
    def learn(self, trajectory: Trajectory) -> None:
        self.ridge.learn(trajectory)


def _agent(problem: Problem, arena: Arena, policy: GreedyPolicy, samples: int) -> Agent:
    return RlsviAgent(
        policy=policy,
        ridge=new_regression(problem, arena),
        radius=appendix_g_radius(problem),
        sampler=new_sampler(policy.stream),
        samples=samples,
        draws=new_vectors(problem, arena),
        drawn_q=arena.zeros(problem.pairs),
    )


class Rlsvi(Algorithm):
    name = "rlsvi"
    label = "RLSVI"
    takes = "one"
    exploration = Exploration(noise_multiple=0.4)

    regularization: Regularization = None

    def agent(self, problem: Problem, arena: Arena, stream: Stream) -> Agent:
        return _agent(problem, arena, greedy_policy(problem, arena, stream, np.inf), 1)


class LsviPhe(Algorithm):
    """LSVI-PHE (Ishfaq et al. 2021): RLSVI with the best of several draws, and clipped values.

    Adding N(0, σ²) to each past target and N(0, σ²I) to the regulariser's centre (scaled by 1/√λ) gives
    weights with the law N(w, σ²Λ⁻¹), so they are drawn from that, at a cost that does not grow.
    """

    name = "lsvi_phe"
    label = "LSVI-PHE"
    takes = "one"
    exploration = Exploration(noise_multiple=0.4)

    samples: Annotated[Count, Field(le=100_000)] = 4
    regularization: Regularization = None

    def agent(self, problem: Problem, arena: Arena, stream: Stream) -> Agent:
        stages_left, (least, greatest) = np.arange(problem.horizon, 0, -1), problem.reward_range
        policy = greedy_policy(problem, arena, stream, cap=greatest * stages_left, floor=least * stages_left)
        return _agent(problem, arena, policy, self.samples)
