"""Tabular statistics of one stage after another: visits, rewards and next states of each pair."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from linrl.lanes import Arena, Lanes, Table, fma, kernel, nested
from linrl.parts.algorithm import Problem, Trajectory


class Counts(NamedTuple):
    """Each table is nested by stage. A pair has a slot for each next state that the block has seen.

    Slots are in order of state, so those that only other seeds filled add exact zeros to a sum.
    """

    visits: Table
    """[S·A]"""
    reward_sums: Table
    """[S·A]"""
    slots_used: Table
    """[S·A], common to the block"""
    next_states: Table
    """[slots, S·A], common to the block"""
    next_counts: Table
    """[slots, S·A]"""
    actions: int

    @kernel
    def add(self, h: int, trajectory: Trajectory) -> None:
        visits = self.visits[h]
        for lane in range(visits.width):
            pair = trajectory.states[h, lane] * self.actions + trajectory.actions[h, lane]
            visits[pair, lane] += 1.0
            self.reward_sums[h][pair, lane] += trajectory.rewards[h, lane]
            if h + 1 < len(self.visits):
                self.next_counts[h][self.slot_of(h, pair, trajectory.states[h + 1, lane]), pair, lane] += 1.0

    @kernel
    def slot_of(self, h: int, pair: int, state: int) -> int:
        """The pair's slot for this next state, which is made if it is new."""
        used, next_states, next_counts = self.slots_used[h], self.next_states[h], self.next_counts[h]
        slot = 0
        while slot < used[pair] and next_states[slot, pair] < state:
            slot += 1
        if slot == used[pair] or next_states[slot, pair] != state:
            for later in range(used[pair], slot, -1):
                next_states[later, pair] = next_states[later - 1, pair]
                next_counts[later, pair] = next_counts[later - 1, pair]
            next_states[slot, pair] = state
            next_counts[slot, pair] = 0.0
            used[pair] += 1
        return slot

    @kernel
    def next_value_sum(self, h: int, pair: int, next_values: Table) -> Lanes:
        """Σ V(s') over the pair's visits."""
        next_states, next_counts = self.next_states[h], self.next_counts[h]
        total = 0.0
        for slot in range(self.slots_used[h][pair]):
            total = fma(next_counts[slot, pair], next_values[next_states[slot, pair]], total)
        return total


def new_counts(problem: Problem, arena: Arena, counted: Sequence[bool]) -> Counts:
    """Counts with room only at the stages that are `counted`."""
    pairs = [problem.states * problem.actions * is_counted for is_counted in counted]
    slots = [min(problem.branching, problem.episodes * arena.width)] * (problem.horizon - 1) + [0]
    return Counts(
        visits=nested([arena.zeros(size) for size in pairs]),
        reward_sums=nested([arena.zeros(size) for size in pairs]),
        slots_used=nested([arena.common(size, dtype=np.int64) for size in pairs]),
        next_states=nested([arena.common(*shape) for shape in zip(slots, pairs, strict=True)]),
        next_counts=nested([arena.zeros(*shape) for shape in zip(slots, pairs, strict=True)]),
        actions=problem.actions,
    )
