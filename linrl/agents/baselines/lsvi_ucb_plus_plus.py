"""LSVI-UCB++ (He et al. 2023), as Tan, Fan and Wei (2024, Algorithm 4) restate it.

Regressions weight each step by 1/σ̄², an estimate of the next value's variance plus its error. When a
determinant has doubled, the upper and lower bounds on Q are tightened:

    Q = min(Q, r + φᵀŵ + β‖φ‖_{Σ⁻¹})        Q̌ = max(Q̌, r + φᵀw̌ − β̄‖φ‖_{Σ⁻¹})
"""

from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from linrl.agents.lsvi_ucb import Regularization
from linrl.base.settings import NonNegative, Probability
from linrl.lanes import (
    Arena,
    Lanes,
    Stream,
    Table,
    any_lane,
    fma,
    highest,
    kernel,
    maximum,
    minimum,
    shared,
    sqrt,
    where,
)
from linrl.parts.algorithm import Agent, Algorithm, Problem, Trajectory
from linrl.parts.cholesky import add_outer_product, substitute_back
from linrl.parts.policies import Deterministic, deterministic_policy
from linrl.parts.radii import dimensions
from linrl.parts.regression import Ridge, new_ridge
from linrl.parts.switching import Switching, new_switching, squared_norm


class VarianceWeighted(NamedTuple):
    policy: Deterministic
    planned: Deterministic
    ridge: Ridge
    """Its sums are weighted, and hold no rewards."""
    switching: Switching
    rewards: Table
    upper_q: Table
    """Q before its cap at H, [H, S·A]"""
    lower_q: Table
    upper: Table
    """V, [H + 1, S]"""
    squares: Table
    """V²"""
    lower: Table
    """V̌"""
    constants: Table
    """β, β̄, β̃ and κ, [H, 4]"""
    estimates: Table
    widths: Table
    """Scratch like `estimates`, [S·A, 1]"""
    step_weights: Table
    """1/σ̄² of the last episode, [H]"""
    least_value: float
    greatest_value: float
    """The paper's 0 and H"""

    @kernel
    def plan(self, episode: int, start: Table) -> None:
        due = self.switching.is_due()
        if any_lane(due):
            self.switching.begin()
            for h in range(len(self.rewards) - 1, -1, -1):
                self.tighten(h, due)
            self.switching.adopt(due, self.planned, self.policy)

    @kernel
    def tighten(self, h: int, due: Lanes) -> None:
        upper_q, lower_q, actions = self.upper_q[h], self.lower_q[h], self.policy.actions
        self.ridge.refresh(h, 0)
        for is_upper in (True, False):
            self.ridge.fit(h, 0, self.upper[h + 1] if is_upper else self.lower[h + 1])
            radius = self.constants[h, 0] if is_upper else -self.constants[h, 1]
            self.ridge.predict(h, 0, 0, len(upper_q), radius, self.estimates, self.widths)
            for pair in range(len(upper_q)):
                bound = self.rewards[h, pair] + self.estimates[pair, 0] + self.widths[pair, 0]
                if is_upper:
                    upper_q[pair] = where(due, minimum(upper_q[pair], bound), upper_q[pair])
                else:
                    lower_q[pair] = where(due, maximum(lower_q[pair], bound), lower_q[pair])
        upper = self.upper[h]
        self.planned.be_greedy(h, upper_q, self.greatest_value, self.switching.stream, upper)
        for state in range(len(upper)):
            self.squares[h, state] = upper[state] * upper[state]
            for pair in range(state * actions, (state + 1) * actions):
                self.lower[h, state] = maximum(self.lower[h, state], lower_q[pair])

    @kernel
    def learn(self, trajectory: Trajectory) -> None:
        horizon = len(self.rewards)
        for h in range(horizon):
            pair = trajectory.states[h] * self.policy.actions + trajectory.actions[h]
            squared = squared_norm(self.ridge, h, pair)
            norm = sqrt(squared)
            upper, square, lower = self.expectations(h, pair)
            lower_radius, square_radius, kappa = (
                self.constants[h, 1],
                self.constants[h, 2],
                self.constants[h, 3],
            )
            mean = minimum(maximum(upper, self.least_value), self.greatest_value)
            variance = minimum(maximum(square, 0.0), horizon**2) - mean * mean
            error = minimum(square_radius * norm, horizon**2) + minimum(
                2 * horizon * lower_radius * norm, horizon**2
            )
            gap = kappa * minimum(4.0 * (upper - lower + 2.0 * lower_radius * norm), horizon)
            floor = maximum(4.0 * kappa * kappa * norm, horizon)
            self.step_weights[h] = 1.0 / maximum(variance + error + gap + horizon, floor)
            self.switching.growth[h] *= fma(self.step_weights[h], squared, 1.0)
            self.add(h, pair, trajectory)

    @kernel
    def expectations(self, h: int, pair: Lanes) -> tuple[Lanes, Lanes, Lanes]:
        """The regressions of V, V² and V̌ at each seed's pair. It follows `squared_norm`."""
        ridge, counts = self.ridge, self.ridge.counts
        vector, sums = ridge.downdates[h, 0], ridge.target_sums[h, 0]
        upper = square = lower = 0.0
        if len(vector):
            substitute_back(ridge.factors[h, 0], vector)
            for state in range(len(sums) - 1):
                if ridge.seen[h + 1, state]:
                    probability = 0.0
                    for i in range(len(vector)):
                        probability = fma(sums[state, i], vector[i], probability)
                    upper = fma(probability, self.upper[h + 1, state], upper)
                    square = fma(probability, self.squares[h + 1, state], square)
                    lower = fma(probability, self.lower[h + 1, state], lower)
            return upper, square, lower
        share = 1.0 / (counts.visits[h][pair] + ridge.regularization)
        for slot in range(highest(counts.slots_used[h][pair])):
            probability, next_state = (
                counts.next_counts[h][slot, pair] * share,
                counts.next_states[h][slot, pair],
            )
            upper = fma(probability, self.upper[h + 1, next_state], upper)
            square = fma(probability, self.squares[h + 1, next_state], square)
            lower = fma(probability, self.lower[h + 1, next_state], lower)
        return upper, square, lower

    @kernel
    def add(self, h: int, pair: Lanes, trajectory: Trajectory) -> None:
        """`Ridge.learn` for one stage, with a weight and without the reward."""
        ridge, counts, weights = self.ridge, self.ridge.counts, self.step_weights
        vector = ridge.downdates[h, 0]
        for i in range(len(vector)):
            vector[i] = ridge.features[h, 0][pair, i]
        if h + 1 < len(weights):
            for lane in range(weights.width):
                next_state, weight = trajectory.states[h + 1, lane], weights[h, lane]
                ridge.seen[h + 1, next_state] = 1
                for i in range(len(vector)):
                    ridge.target_sums[h, 0][next_state, i, lane] += weight * vector[i, lane]
                if len(vector) == 0:
                    own = trajectory.states[h, lane] * counts.actions + trajectory.actions[h, lane]
                    counts.next_counts[h][counts.slot_of(h, own, next_state), own, lane] += weight
        if len(vector) == 0:
            counts.visits[h][pair] += weights[h]
        scale = sqrt(weights[h])
        for i in range(len(vector)):
            vector[i] *= scale
        add_outer_product(ridge.factors[h, 0], vector)


class LsviUcbPlusPlus(Algorithm):
    name = "lsvi_ucb_plus_plus"
    takes = "one"

    kappa: Annotated[NonNegative, Field(le=1e30)] | Literal["paper"] = 1.0
    """What stands for the paper's d³H² in the weights."""
    regularization: Regularization | Literal["paper"] = "paper"
    delta: Probability = 0.05

    @property
    def label(self) -> str:
        return "LSVI-UCB++" if self.kappa == "paper" else "Rescaled LSVI-UCB++"

    @property
    def knows_rewards(self) -> bool:
        return True

    def agent(self, problem: Problem, arena: Arena, stream: Stream) -> Agent:
        assert problem.rewards is not None
        horizon, states, pairs = problem.horizon, problem.states, problem.states * problem.actions
        regularization = horizon**-2 if self.regularization == "paper" else self.regularization
        dims = dimensions(problem)[:, 0]
        log_term = np.log1p(dims * horizon * problem.episodes / (self.delta * regularization))
        prior = horizon * np.sqrt(dims * regularization)
        lower_radius = prior + dims**1.5 * horizon * log_term
        radii = problem.c_beta * np.array(
            [prior + np.sqrt(dims) * log_term, lower_radius, horizon * lower_radius]
        )
        kappa = dims**3 * horizon**2 if self.kappa == "paper" else np.full(horizon, self.kappa)
        least_value = horizon * problem.reward_range[0]
        return VarianceWeighted(
            policy=deterministic_policy(problem, arena),
            planned=deterministic_policy(problem, arena),
            ridge=new_ridge(problem, arena, regularization),
            switching=new_switching(problem, arena, stream, 2.0),
            rewards=shared(problem.rewards.reshape(horizon, pairs)),
            upper_q=arena.filled(np.broadcast_to(np.inf, (horizon, pairs))),
            lower_q=arena.filled(np.broadcast_to(least_value, (horizon, pairs))),
            upper=arena.zeros(horizon + 1, states),
            squares=arena.zeros(horizon + 1, states),
            lower=arena.filled(np.repeat([[least_value]] * horizon + [[0.0]], states, axis=1)),
            constants=shared(np.column_stack([*radii, kappa])),
            estimates=arena.zeros(pairs, 1),
            widths=arena.zeros(pairs, 1),
            step_weights=arena.zeros(horizon),
            least_value=least_value,
            greatest_value=problem.value_cap,
        )
