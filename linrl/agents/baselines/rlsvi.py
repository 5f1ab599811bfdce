"""Randomised least-squares value iteration (Osband, Van Roy and Wen 2016), and its optimistic form.

    w̃ᵐ ~ N(w, σ²Λ⁻¹)        Q_h = max over m of φᵀw̃ᵐ        V_h = max Q_h

w and Λ are LSVI-UCB's and σ is its radius, so a draw's standard deviation at a pair is LSVI-UCB's bonus.
"""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from linrl.agents.lsvi_ucb import Regularization
from linrl.base.settings import Count
from linrl.lanes import Arena, Lanes, Stream, Table, kernel, maximum, nested, sqrt
from linrl.parts.algorithm import Agent, Algorithm, Problem, Trajectory
from linrl.parts.cholesky import substitute_back
from linrl.parts.policies import Deterministic, deterministic_policy
from linrl.parts.products import multiply_rows
from linrl.parts.radii import LogRadius, appendix_g_radius
from linrl.parts.regression import Ridge, new_ridge
from linrl.parts.sampling import Sampler, new_sampler


class _Best(NamedTuple):
    q: Table

    @kernel
    def put(self, pair: int, first: Lanes, second: Lanes) -> None:
        self.q[pair] = maximum(self.q[pair], maximum(first, second))


class Randomised(NamedTuple):
    policy: Deterministic
    ridge: Ridge
    radius: LogRadius
    sampler: Sampler
    values: Table
    """[H + 1, S]"""
    q: Table
    """Of the stage being planned, [S·A]"""
    draws: Table
    """w̃, nested by stage, [2, d]"""
    samples: int
    least_reward: float
    greatest_reward: float
    """V is kept between these times the number of stages left."""

    @kernel
    def plan(self, episode: int, start: Table) -> None:
        q, horizon = self.q, len(self.draws)
        for h in range(horizon - 1, -1, -1):
            self.ridge.fit(h, 0, self.values[h + 1])
            for pair in range(len(q)):
                q[pair] = -np.inf
            sigma = self.radius.at(episode, h, 0)
            features, draws, best = self.ridge.features[h, 0], self.draws[h], _Best(q)
            # One pass over the features serves two draws.
            for done in range(0, self.samples, 2):
                count = min(2, self.samples - done)
                for n in range(count):
                    self.draw(h, sigma, draws[n])
                if features.shape[1]:
                    multiply_rows(features, draws[0], draws[count - 1], 0, len(q), best)
                else:
                    for pair in range(len(q)):
                        best.put(pair, draws[0, pair], draws[count - 1, pair])
            values, stages_left = self.values[h], horizon - h
            self.policy.be_greedy(h, q, stages_left * self.greatest_reward, self.sampler.stream, values)
            for state in range(len(values)):
                values[state] = maximum(values[state], stages_left * self.least_reward)

    @kernel
    def learn(self, trajectory: Trajectory) -> None:
        self.ridge.learn(trajectory)

    @kernel
    def draw(self, h: int, sigma: float, draw: Table) -> None:
        """With Λ = UᵀDU, the noise σU⁻¹D^{-1/2}z has covariance σ²Λ⁻¹."""
        factor, weights = self.ridge.factors[h, 0], self.ridge.weights[h, 0]
        for i in range(len(draw)):
            variance = factor[i, i] if len(factor) else self.ridge.squared_norms[h, 0][i]
            draw[i] = sigma * sqrt(variance) * self.sampler.normal(True)
        if len(factor):
            substitute_back(factor, draw)
        for i in range(len(draw)):
            draw[i] += weights[i]


def new_randomised(
    problem: Problem, arena: Arena, stream: Stream, regularization: float, samples: int, clips: bool
) -> Randomised:
    return Randomised(
        policy=deterministic_policy(problem, arena),
        ridge=new_ridge(problem, arena, regularization),
        radius=appendix_g_radius(problem),
        sampler=new_sampler(stream),
        values=arena.zeros(problem.horizon + 1, problem.states),
        q=arena.zeros(problem.states * problem.actions),
        draws=nested([arena.zeros(2, dim) for dim in problem.representations[0].dims]),
        samples=samples,
        least_reward=problem.reward_range[0] if clips else -np.inf,
        greatest_reward=problem.reward_range[1] if clips else np.inf,
    )


class Rlsvi(Algorithm):
    name = "rlsvi"
    takes = "one"

    regularization: Regularization = 1.0

    @property
    def label(self) -> str:
        return "RLSVI"

    def agent(self, problem: Problem, arena: Arena, stream: Stream) -> Agent:
        return new_randomised(problem, arena, stream, self.regularization, samples=1, clips=False)


class LsviPhe(Algorithm):
    name = "lsvi_phe"
    takes = "one"

    samples: Annotated[Count, Field(le=100_000)] = 4
    regularization: Regularization = 1.0

    @property
    def label(self) -> str:
        return "LSVI-PHE"

    def agent(self, problem: Problem, arena: Arena, stream: Stream) -> Agent:
        return new_randomised(problem, arena, stream, self.regularization, self.samples, clips=True)
