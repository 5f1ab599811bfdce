"""Sets a candidate aside at a stage while it fits that stage's regression targets clearly worse than another.

    excessⱼ = errorⱼ − 2λ²‖wⱼ‖²_{Λ⁻¹} − minᵢ (errorᵢ + 2σ²dᵢ)

A candidate leaves when its excess passes σ² · `threshold`, and returns when the excess is 0 or less.
The candidate that attains the minimum has no excess, so one is always kept.
"""

from typing import NamedTuple

import numpy as np

from linrl.lanes import Arena, Lanes, Table, any_lane, fma, kernel, maximum, minimum, nested, shared, where
from linrl.parts import Problem, Regression, Trajectory, new_vectors

REVIEW_PERIOD = 4
"""Episodes from one review to the next."""
UNIT_VARIANCE = 0.25
"""The largest variance of a number in [0, 1]."""


class Screening(NamedTuple):
    since: Table
    """The episode at which a candidate was set aside, or 0 while it is kept, [H, N]"""
    first: Table
    """The episode at which it was first set aside, or 0, [H, N]"""
    reached: Table
    """1 for the states that this seed has been in, [H + 1, S]"""
    reward_moments: Table
    """The count, Σr and Σr², [H, 3]"""
    dims: Table
    scratch: Table
    """[d], nested by [j, h]"""
    regularization: float
    threshold: float
    least_reward_variance: float
    """The largest variance within the rewards' range"""

    @kernel
    def learn(self, trajectory: Trajectory) -> None:
        for h in range(len(trajectory.states)):
            self.reached[h, trajectory.states[h]] = 1
            moments, reward = self.reward_moments[h], trajectory.rewards[h]
            moments[0] += 1.0
            moments[1] += reward
            moments[2] = fma(reward, reward, moments[2])

    @kernel
    def review(self, episode: int, h: int, ridge: Regression, errors: Table, next_values: Table) -> None:
        """`errors` [N] are the squared errors of the last `ridge.fit`, up to a term that all share."""
        variance = self.reward_variance(h) + self.value_variance(h + 1, next_values)
        best = np.inf
        for j in range(len(errors)):
            # A right candidate with d coordinates also fits about σ²d of the noise.
            best = minimum(best, errors[j] + 2.0 * variance * self.dims[h, j])
        for j in range(len(errors)):
            since = self.since[h, j]
            limit = best + where(since > 0, 0.0, variance * self.threshold)
            is_out = errors[j] > limit
            if any_lane(is_out):
                is_out &= errors[j] - self.shrinkage(h, j, ridge) > limit
            since = where(is_out, where(since > 0, since, episode), 0)
            self.since[h, j] = since
            self.first[h, j] = where(self.first[h, j] > 0, self.first[h, j], since)

    @kernel
    def reward_variance(self, h: int) -> Lanes:
        """A bound for every pair. Only unbounded noise takes it above that of the range."""
        moments = self.reward_moments[h]
        count = maximum(moments[0], 1.0)
        mean = moments[1] / count
        return maximum(moments[2] / count - mean * mean, self.least_reward_variance)

    @kernel
    def value_variance(self, h: int, values: Table) -> Lanes:
        """A bound for every pair, from the range of the values over the states reached."""
        low, high = np.inf, -np.inf
        for state in range(len(values)):
            is_reached = self.reached[h, state] > 0
            low = minimum(low, where(is_reached, values[state], np.inf))
            high = maximum(high, where(is_reached, values[state], -np.inf))
        span = maximum(high - low, 0.0)
        return UNIT_VARIANCE * span * span

    @kernel
    def shrinkage(self, h: int, j: int, ridge: Regression) -> Lanes:
        """2λ²‖w‖²_{Λ⁻¹}. It covers the error that λ causes along directions that hold λ or more of data."""
        weights, vector = ridge.of(j).weights(h), self.scratch[j, h]
        for i in range(len(vector)):
            vector[i] = weights[i]
        return 2.0 * self.regularization * self.regularization * ridge.of(j).solve(h, vector)


def new_screening(problem: Problem, arena: Arena, regularization: float, threshold: float) -> Screening:
    horizon, candidates = problem.horizon, len(problem.representations)
    return Screening(
        since=arena.zeros(horizon, candidates, dtype=np.int64),
        first=arena.zeros(horizon, candidates, dtype=np.int64),
        reached=arena.zeros(horizon + 1, problem.states, dtype=np.int64),
        reward_moments=arena.zeros(horizon, 3),
        dims=shared(problem.dims),
        scratch=nested([new_vectors(problem, arena, j).parts for j in range(candidates)]),
        regularization=regularization,
        threshold=threshold,
        least_reward_variance=UNIT_VARIANCE * (problem.reward_range[1] - problem.reward_range[0]) ** 2,
    )
