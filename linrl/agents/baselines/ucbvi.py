"""UCBVI (Azar, Osband and Munos 2017, Algorithms 1 to 4), with counts kept for each stage.

    Q_h = min(the last episode's Q_h, r + P̂V_{h+1} + c_β · b)        V_h = min(H, max Q_h)

The policy is greedy for the uncapped Q, which is one way to break the ties of the paper's capped Q.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from linrl.lanes import Arena, Lanes, Stream, Table, fma, kernel, maximum, minimum, shared, sqrt, where
from linrl.parts import (
    Agent,
    Algorithm,
    Counts,
    GreedyPolicy,
    Probability,
    Problem,
    Trajectory,
    greedy_policy,
    new_counts,
)

UNBOUNDED = 1e300
"""Q of a pair without data."""


class UcbviAgent(NamedTuple):
    policy: GreedyPolicy
    counts: Counts
    rewards: Table
    """[H, S·A], or empty if they are estimated"""
    q: Table
    """[H, S·A]"""
    squares: Table
    """V² of the next stage, [S]"""
    corrections: Table
    """min(100²H³S²AL² / visits, H²) of each state at the next stage, [S]"""
    correction_scale: float
    log_term: float
    bonus_scale: float
    is_bernstein: bool
    is_monotone: bool

    @kernel
    def plan(self, episode: int, start: Table) -> None:
        self.policy.back_up(self, episode)

    @kernel
    def fill_q(self, episode: int, h: int, next_values: Table, q: Table) -> None:
        horizon, last_q, visits, reward_sums = (
            len(self.q),
            self.q[h],
            self.counts.visits[h],
            self.counts.reward_sums[h],
        )
        if self.is_bernstein and h + 1 < horizon:
            self.prepare_bernstein(h + 1, next_values)
        for pair in range(len(q)):
            share = 1.0 / maximum(visits[pair], 1.0)
            reward = self.rewards[h, pair] if len(self.rewards) else reward_sums[pair] * share
            mean = self.counts.next_value_sum(h, pair, next_values) * share
            if self.is_bernstein:
                bonus = self.bernstein(h, pair, mean, share)
            else:
                bonus = 7 * horizon * self.log_term * sqrt(share)
            bound = where(visits[pair] > 0.0, fma(self.bonus_scale, bonus, reward + mean), UNBOUNDED)
            q[pair] = last_q[pair] = minimum(last_q[pair], bound) if self.is_monotone else bound

    @kernel
    def learn(self, trajectory: Trajectory) -> None:
        self.counts.learn(trajectory)

    @kernel
    def prepare_bernstein(self, h: int, values: Table) -> None:
        for state in range(len(self.squares)):
            visits = 0.0
            for action in range(self.policy.actions):
                visits += self.counts.visits[h][state * self.policy.actions + action]
            self.squares[state] = values[state] * values[state]
            self.corrections[state] = minimum(self.correction_scale / visits, len(self.q) ** 2)

    @kernel
    def bernstein(self, h: int, pair: int, mean: Lanes, share: Lanes) -> Lanes:
        """Algorithm 4, for a pair with 1 / `share` visits."""
        variance = maximum(self.counts.next_value_sum(h, pair, self.squares) * share - mean * mean, 0.0)
        correction = self.counts.next_value_sum(h, pair, self.corrections) * share
        # Hoeffding's width of an estimated reward.
        reward_width = 0.0 if len(self.rewards) else math.sqrt(self.log_term / 2)
        widths = sqrt(8 * self.log_term * variance) + sqrt(8 * correction) + reward_width
        return widths * sqrt(share) + 14 / 3 * len(self.q) * self.log_term * share


class Ucbvi(Algorithm):
    name = "ucbvi"
    label = "UCBVI"
    takes = "none"

    bonus: Literal["hoeffding", "bernstein"] = "hoeffding"
    constants: Literal["folded", "paper"] = "folded"
    """Folded, Hoeffding's bonus is c_β · H · √(L / n)."""
    rewards: Literal["known", "estimated"] = "known"
    monotone: bool = True
    delta: Probability = 0.05

    @property
    def knows_rewards(self) -> bool:  # type: ignore[override]
        return self.rewards == "known"

    def unit_radius(self, problem: Problem) -> float:
        """Of Hoeffding's bonus, folded."""
        return problem.horizon * math.sqrt(_log_term(problem, 0.05))

    def agent(self, problem: Problem, arena: Arena, stream: Stream) -> Agent:
        horizon, states, actions = problem.horizon, problem.states, problem.actions
        log_term = _log_term(problem, self.delta)
        return UcbviAgent(
            policy=greedy_policy(problem, arena, stream, cap=horizon),
            counts=new_counts(problem, arena),
            rewards=shared(
                np.empty((0, 0)) if problem.rewards is None else problem.rewards.reshape(horizon, -1)
            ),
            q=arena.filled(np.broadcast_to(UNBOUNDED, (horizon, states * actions))),
            squares=arena.zeros(states),
            corrections=arena.zeros(states),
            correction_scale=(100 * states * horizon * log_term) ** 2 * horizon**3 * actions,
            log_term=log_term,
            bonus_scale=problem.c_beta / (7 * math.sqrt(log_term) if self.constants == "folded" else 1),
            is_bernstein=self.bonus == "bernstein",
            is_monotone=self.monotone,
        )


def _log_term(problem: Problem, delta: float) -> float:
    """Counts for each stage make it the paper's algorithm on S·H states."""
    horizon = problem.horizon
    return math.log(5 * problem.states * horizon * problem.actions * problem.episodes * horizon / delta)
