"""Posterior sampling (Osband, Russo and Van Roy 2013): plan in a model drawn from the posterior.

Each stage and pair has a Dirichlet(1/S, …, 1/S) prior on its next state and a normal one on its mean
reward. c_β scales the drawn model's deviation from the posterior mean, so 1 is PSRL itself.
"""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from linrl.base.settings import Number
from linrl.lanes import Arena, Lanes, Stream, Table, any_lane, fma, kernel, sqrt, truncate, where
from linrl.parts.algorithm import Agent, Algorithm, Problem, Trajectory
from linrl.parts.counts import Counts, new_counts
from linrl.parts.policies import Deterministic, deterministic_policy
from linrl.parts.sampling import Sampler, new_sampler

NEGLIGIBLE_MASS = 1e-12
"""So much of a drawn distribution may go to its prior mean, which is far below the tolerance for ties."""


class PosteriorSampling(NamedTuple):
    policy: Deterministic
    counts: Counts
    sampler: Sampler
    values: Table
    """[H + 1, S]"""
    q: Table
    """Of the stage being planned, [S·A]"""
    prior_mean: float
    prior_count: float
    """The prior on a reward weighs as much as so many observations."""
    noise_sd: float
    c_beta: float

    @kernel
    def plan(self, episode: int, start: Table) -> None:
        horizon, states = self.policy.table.shape
        for h in range(horizon - 1, -1, -1):
            visits, next_values = self.counts.visits[h], self.values[h + 1]
            average = 0.0
            for state in range(states):
                average += next_values[state]
            average /= states
            for pair in range(len(self.q)):
                share = 1.0 / (visits[pair] + self.prior_count)
                mean = (self.counts.reward_sums[h][pair] + self.prior_count * self.prior_mean) * share
                deviation = self.noise_sd * sqrt(share) * self.sampler.normal(True)
                if h + 1 < horizon:
                    expected = (self.counts.next_value_sum(h, pair, next_values) + average) / (
                        visits[pair] + 1.0
                    )
                    mean += expected
                    deviation += self.draw_next_value(h, pair, average) - expected
                self.q[pair] = fma(self.c_beta, deviation, mean)
            self.policy.be_greedy(h, self.q, np.inf, self.sampler.stream, self.values[h])

    @kernel
    def learn(self, trajectory: Trajectory) -> None:
        for h in range(len(self.policy.table)):
            self.counts.add(h, trajectory)

    @kernel
    def draw_next_value(self, h: int, pair: int, average: Lanes) -> Lanes:
        """pᵀV for p ~ Dirichlet(counts + 1/S), without a draw for each of the S states.

        p is a normalised sum of Gamma(count) masses on the states seen and a Gamma(1) mass that is
        spread as Dirichlet(1/S), which is to break off uniform shares of it for uniform states.
        """
        counts, next_values = self.counts, self.values[h + 1]
        mass = total = left = 0.0
        # Slot −1 is the prior's.
        for slot in range(-1, counts.slots_used[h][pair]):
            count = counts.next_counts[h][slot, pair] if slot >= 0 else 1.0
            weight = self.sampler.gamma(count, count > 0.0)
            mass += weight
            if slot >= 0:
                total = fma(weight, next_values[counts.next_states[h][slot, pair]], total)
            else:
                left = weight
        breaking = left > NEGLIGIBLE_MASS * mass
        while any_lane(breaking):
            scaled = self.sampler.stream.uniform(breaking) * len(next_values)
            state = truncate(scaled)
            kept = where(breaking, left * (scaled - state), left)
            total, left = fma(left - kept, next_values[state], total), kept
            breaking = left > NEGLIGIBLE_MASS * mass
        return fma(left, average, total) / mass


class Psrl(Algorithm):
    name = "psrl"
    takes = "none"

    prior_mean: Annotated[Number, Field(ge=-1e6, le=1e6)] = 0.5
    prior_sd: Annotated[Number, Field(ge=1e-6, le=1e6)] = 0.5
    noise_sd: Annotated[Number, Field(ge=1e-6, le=1e6)] = 0.5

    @property
    def label(self) -> str:
        return "PSRL"

    @property
    def default_c_beta(self) -> float:
        return 1.0

    def agent(self, problem: Problem, arena: Arena, stream: Stream) -> Agent:
        return PosteriorSampling(
            policy=deterministic_policy(problem, arena),
            counts=new_counts(problem, arena, [True] * problem.horizon),
            sampler=new_sampler(stream),
            values=arena.zeros(problem.horizon + 1, problem.states),
            q=arena.zeros(problem.states * problem.actions),
            prior_mean=self.prior_mean,
            prior_count=(self.noise_sd / self.prior_sd) ** 2,
            noise_sd=self.noise_sd,
            c_beta=problem.c_beta,
        )
