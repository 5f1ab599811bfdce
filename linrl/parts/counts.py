"""Tabular statistics: the visits, rewards and next states of each pair at each stage."""

from collections.abc import Sequence
from typing import NamedTuple

from linrl.lanes import Arena, Lanes, Table, fma, highest, in_lane, kernel, nested
from linrl.lanes.bounds import KernelFault
from linrl.parts.algorithm import Problem, Trajectory


class Counts(NamedTuple):
    """Visits, rewards and next states of each pair. `new_counts` makes it.

    A pair has a slot for each next state that some seed of the block has seen. Slots are in order of
    state, so those that only other seeds filled add exact zeros to a sum.
    """

    visits: Table
    """`visits[h][pair]` counts the steps"""
    reward_sums: Table
    """`reward_sums[h][pair]` adds up their rewards"""
    slots_used: Table
    """`slots_used[h][pair]`, common to the block"""
    next_states: Table
    """`next_states[h][slot, pair]`, common to the block"""
    next_counts: Table
    """`next_counts[h][slot, pair]` counts the steps that led to that state"""
    actions: int

    @kernel
    def learn(self, trajectory: Trajectory) -> None:
        """Add every step of an episode."""
        states, actions, rewards = trajectory
        for h in range(len(states)):
            next_state = states[min(h + 1, len(states) - 1)]
            self.add(h, states[h] * self.actions + actions[h], rewards[h], next_state, 1.0)

    @kernel
    def add(self, h: int, pair: Lanes, reward: Lanes, next_state: Lanes, weight: Lanes) -> None:
        """Add a step that counts `weight` times. The last stage ignores `next_state`."""
        visits, next_counts = self.visits[h], self.next_counts[h]
        for lane in range(visits.width):
            own_pair, own_weight = in_lane(pair, lane), in_lane(weight, lane)
            visits[own_pair, lane] += own_weight
            self.reward_sums[h][own_pair, lane] += own_weight * in_lane(reward, lane)
            if len(next_counts):
                slot = self._slot_of(h, own_pair, in_lane(next_state, lane))
                next_counts[slot, own_pair, lane] += own_weight

    @kernel
    def next_value_sum(self, h: int, pair: Lanes, next_values: Table) -> Lanes:
        """Σ V(s') over the pair's visits, for `next_values` V [S]."""
        next_states, next_counts = self.next_states[h], self.next_counts[h]
        total = 0.0
        for slot in range(highest(self.slots_used[h][pair])):
            total = fma(next_counts[slot, pair], next_values[next_states[slot, pair]], total)
        return total

    @kernel
    def _slot_of(self, h: int, pair: int, state: int) -> int:
        """The pair's slot for this next state, which is made if it is new."""
        used, next_states, next_counts = self.slots_used[h], self.next_states[h], self.next_counts[h]
        slot = 0
        while slot < used[pair] and next_states[slot, pair] < state:
            slot += 1
        if slot == used[pair] or next_states[slot, pair] != state:
            if used[pair] == len(next_states):
                raise KernelFault("a pair was given more next states than this problem allows")
            for later in range(used[pair], slot, -1):
                next_states[later, pair] = next_states[later - 1, pair]
                next_counts[later, pair] = next_counts[later - 1, pair]
            next_states[slot, pair] = state
            next_counts[slot, pair] = 0.0
            used[pair] += 1
        return slot


def new_counts(problem: Problem, arena: Arena) -> Counts:
    """Empty counts for every stage.

    Args:
        problem: What `Algorithm.agent` was given.
        arena: Likewise.
    """
    return counts_at(problem, arena, range(problem.horizon))


def counts_at(problem: Problem, arena: Arena, stages: Sequence[int | None]) -> Counts:
    """Entry n of each table has room for the stage `stages[n]`, or no room if that is None."""
    slots = min(problem.branching, problem.episodes * arena.width)
    shapes = [
        (0, 0) if h is None else (slots if h + 1 < problem.horizon else 0, problem.pairs) for h in stages
    ]
    return Counts(
        visits=nested([arena.zeros(pairs) for _, pairs in shapes]),
        reward_sums=nested([arena.zeros(pairs) for _, pairs in shapes]),
        slots_used=nested([arena.common(pairs) for _, pairs in shapes]),
        next_states=nested([arena.common(*shape) for shape in shapes]),
        next_counts=nested([arena.zeros(*shape) for shape in shapes]),
        actions=problem.actions,
    )
