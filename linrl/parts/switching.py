"""Changing the policy only once some stage's determinant has grown by a given factor."""

from typing import Any, NamedTuple

import numpy as np

from linrl.lanes import Arena, Lanes, Table, kernel, where
from linrl.parts.algorithm import Problem
from linrl.parts.policies import GreedyPolicy


class Switching(NamedTuple):
    """Decides when each seed plans. `new_switching` makes it.

    A block plans whenever one of its seeds is due. The others then drop the plan and take back its draws.
    """

    growth: Table
    """det Λ over its value at the last switch, [H]. The agent multiplies it by 1 + ‖φ‖²_{Λ⁻¹} of a step."""
    threshold: float
    saved_stream: Table

    @kernel
    def is_due(self) -> Lanes:
        """Which seeds should switch."""
        due = False
        for h in range(len(self.growth)):
            due |= self.growth[h] >= self.threshold
        return due

    @kernel
    def switch(self, agent: Any, episode: int, planned: GreedyPolicy, policy: GreedyPolicy) -> None:
        """Run `planned.back_up(agent, episode)`, and copy it to `policy` for the seeds that are due."""
        due, stream = self.is_due(), planned.stream.state
        for n in range(len(stream)):
            self.saved_stream[n] = stream[n]
        planned.back_up(agent, episode)
        for n in range(len(stream)):
            stream[n] = where(due, stream[n], self.saved_stream[n])
        for h in range(len(self.growth)):
            self.growth[h] = where(due, 1.0, self.growth[h])
            for state in range(policy.table.shape[1]):
                policy.table[h, state] = where(due, planned.table[h, state], policy.table[h, state])


def new_switching(problem: Problem, arena: Arena, factor: float) -> Switching:
    """A schedule under which the first episode plans.

    Args:
        problem: What `Algorithm.agent` was given.
        arena: Likewise.
        factor: By how much a determinant must grow.
    """
    # Unit features reach a factor of exactly 2, and rounding must not decide that case.
    threshold = factor * (1 - 1e-10)
    return Switching(
        arena.filled(np.full(problem.horizon, np.inf)), threshold, arena.zeros(4, dtype=np.int64)
    )
