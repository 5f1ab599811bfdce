"""Posterior sampling (Osband, Russo and Van Roy 2013): plan in a model drawn from the posterior.

Each stage and pair has a Dirichlet(1/S, …, 1/S) prior on its next state and a normal one on its mean
reward. c_β scales the drawn model's deviation from the posterior mean, so 1 is PSRL itself.
"""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from linrl.lanes import Arena, Lanes, Stream, Table, any_lane, fma, kernel, sqrt, truncate, where
from linrl.parts import (
    Agent,
    Algorithm,
    Counts,
    GreedyPolicy,
    Number,
    Problem,
    Sampler,
    Trajectory,
    greedy_policy,
    new_counts,
    new_sampler,
)

NEGLIGIBLE_MASS = 1e-12
"""So much of a drawn distribution may go to its prior mean, which is far below the tolerance for ties."""


class PsrlAgent(NamedTuple):
    policy: GreedyPolicy
    counts: Counts
    sampler: Sampler
    prior_mean: float
    prior_count: float
    """The prior on a reward weighs as much as so many observations."""
    noise_sd: float
    c_beta: float

    @kernel
    def plan(self, episode: int, start: Table) -> None:
        self.policy.back_up(self, episode)

    @kernel
    def fill_q(self, episode: int, h: int, next_values: Table, q: Table) -> None:
        visits, reward_sums = self.counts.visits[h], self.counts.reward_sums[h]
        average = 0.0
        for state in range(len(next_values)):
            average += next_values[state]
        average /= len(next_values)
        for pair in range(len(q)):
            share = 1.0 / (visits[pair] + self.prior_count)
            mean = (reward_sums[pair] + self.prior_count * self.prior_mean) * share
            deviation = self.noise_sd * sqrt(share) * self.sampler.normal(True)
            if h + 1 < len(self.policy.table):
                expected = (self.counts.next_value_sum(h, pair, next_values) + average) / (visits[pair] + 1.0)
                mean += expected
                deviation += self.draw_next_value(h, pair, next_values, average) - expected
            q[pair] = fma(self.c_beta, deviation, mean)

    @kernel
    def learn(self, trajectory: Trajectory) -> None:
        self.counts.learn(trajectory)

    @kernel
    def draw_next_value(self, h: int, pair: int, next_values: Table, average: Lanes) -> Lanes:
        """pᵀV for p ~ Dirichlet(counts + 1/S), without a draw for each of the S states.

        p is a normalised sum of Gamma(count) masses on the states seen and a Gamma(1) mass that is
        spread as Dirichlet(1/S), which is to break off uniform shares of it for uniform states.
        """
        counts = self.counts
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
    label = "PSRL"
    default_c_beta = 1.0
    takes = "none"

    prior_mean: Annotated[Number, Field(ge=-1e6, le=1e6)] = 0.5
    prior_sd: Annotated[Number, Field(ge=1e-6, le=1e6)] = 0.5
    noise_sd: Annotated[Number, Field(ge=1e-6, le=1e6)] = 0.5

    def agent(self, problem: Problem, arena: Arena, stream: Stream) -> Agent:
        return PsrlAgent(
            policy=greedy_policy(problem, arena, stream, cap=np.inf),
            counts=new_counts(problem, arena),
            sampler=new_sampler(stream),
            prior_mean=self.prior_mean,
            prior_count=(self.noise_sd / self.prior_sd) ** 2,
            noise_sd=self.noise_sd,
            c_beta=problem.c_beta,
        )
