"""The policies that an agent can hand to the episode loop, and the greedy step that fills one."""

from typing import Any, NamedTuple

import numpy as np

from linrl.lanes import (
    Arena,
    Lanes,
    Stream,
    Table,
    any_lane,
    fma,
    kernel,
    lowest,
    maximum,
    minimum,
    shared,
    truncate,
    where,
)
from linrl.parts.algorithm import Problem

TIE_TOLERANCE = 1e-10
"""Values this close to the best, relative to 1 + |best|, are tied, so that rounding does not pick."""


class Deterministic(NamedTuple):
    table: Table
    """The action at each stage and state, [H, S]."""
    actions: int
    reachable: Table
    """[H, S]. A tie elsewhere takes no random number, which would alter the draws that matter."""

    @kernel
    def act(self, h: int, state: Lanes) -> Lanes:
        return self.table[h, state]

    @kernel
    def be_greedy(self, h: int, q: Table, cap: float, stream: Stream, values: Table) -> None:
        """In each state, choose a maximiser of `q` [S·A], at random among ties; store min(cap, max q)."""
        actions, chosen = self.actions, self.table[h]
        for state in range(len(values)):
            first = state * actions
            best, runner_up, choice = q[first], -np.inf, 0
            for action in range(1, actions):
                value = q[first + action]
                choice = where(value > best, action, choice)
                runner_up = maximum(runner_up, minimum(value, best))
                best = maximum(best, value)
            threshold = best - TIE_TOLERANCE * (1.0 + abs(best))
            is_tied = runner_up >= threshold
            if any_lane(is_tied) and self.reachable[h, state]:
                ties = 0
                for action in range(actions):
                    ties += q[first + action] >= threshold
                to_skip = truncate(stream.uniform(is_tied) * ties)
                for action in range(actions):
                    is_candidate = q[first + action] >= threshold
                    choice = where(is_candidate & (to_skip == 0), action, choice)
                    to_skip -= is_candidate
            chosen[state] = choice
            values[state] = minimum(best, cap)

    @kernel
    def average(self, h: int, state: int, by_pair: Any) -> Lanes:
        """`by_pair.at(pair)` for the action taken, computed once for seeds that agree."""
        chosen = self.table[h, state]
        result = 0.0
        action = lowest(chosen)
        while action < self.actions:
            result = where(chosen == action, by_pair.at(state * self.actions + action), result)
            action = lowest(where(chosen > action, chosen, self.actions))
        return result


class Stochastic(NamedTuple):
    table: Table
    """The probability of each action, [H, S·A]."""
    actions: int
    stream: Stream

    @kernel
    def act(self, h: int, state: Lanes) -> Lanes:
        left = self.stream.uniform(True)
        chosen = state * 0
        for action in range(self.actions):
            probability = self.table[h, state * self.actions + action]
            chosen = where((left >= 0.0) & (probability > 0.0), action, chosen)
            left -= probability
        return chosen

    @kernel
    def average(self, h: int, state: int, by_pair: Any) -> Lanes:
        result = 0.0
        for pair in range(state * self.actions, (state + 1) * self.actions):
            result = fma(self.table[h, pair], by_pair.at(pair), result)
        return result


def deterministic_policy(problem: Problem, arena: Arena) -> Deterministic:
    table = arena.zeros(problem.horizon, problem.states, dtype=np.int64)
    return Deterministic(table, problem.actions, shared(problem.reachable))


def stochastic_policy(problem: Problem, arena: Arena, stream: Stream) -> Stochastic:
    """It starts as the uniform policy."""
    uniform = np.broadcast_to(1 / problem.actions, (problem.horizon, problem.states * problem.actions))
    return Stochastic(arena.filled(uniform), problem.actions, stream)
