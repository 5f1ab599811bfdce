"""Changing the policy only once some stage's determinant has grown by a given factor.

A block plans whenever one of its seeds is due. The others then drop the plan and take back its draws.
"""

from typing import NamedTuple

import numpy as np

from linrl.lanes import Arena, Lanes, Stream, Table, kernel, where
from linrl.parts.algorithm import Problem
from linrl.parts.cholesky import substitute_forward
from linrl.parts.policies import Deterministic
from linrl.parts.regression import Ridge


class Switching(NamedTuple):
    growth: Table
    """det Λ over its value at the last switch, [H]. It starts infinite, so episode 1 plans."""
    threshold: float
    stream: Stream
    saved_stream: Table

    @kernel
    def is_due(self) -> Lanes:
        due = False
        for h in range(len(self.growth)):
            due |= self.growth[h] >= self.threshold
        return due

    @kernel
    def begin(self) -> None:
        for n in range(len(self.saved_stream)):
            self.saved_stream[n] = self.stream.state[n]

    @kernel
    def adopt(self, due: Lanes, planned: Deterministic, policy: Deterministic) -> None:
        for n in range(len(self.saved_stream)):
            self.stream.state[n] = where(due, self.stream.state[n], self.saved_stream[n])
        for h in range(len(self.growth)):
            self.growth[h] = where(due, 1.0, self.growth[h])
            for state in range(policy.table.shape[1]):
                policy.table[h, state] = where(due, planned.table[h, state], policy.table[h, state])


def new_switching(problem: Problem, arena: Arena, stream: Stream, factor: float) -> Switching:
    # Unit features reach a factor of exactly 2, and rounding must not decide that case.
    threshold = factor * (1 - 1e-10)
    growth = arena.filled(np.full(problem.horizon, np.inf))
    return Switching(growth, threshold, stream, arena.zeros(len(stream.state), dtype=np.int64))


@kernel
def squared_norm(ridge: Ridge, h: int, pair: Lanes) -> Lanes:
    """‖φ‖²_{Λ⁻¹} of each seed's pair. Dense features leave D⁻¹U⁻ᵀφ in `ridge.downdates`."""
    features, vector = ridge.features[h, 0], ridge.downdates[h, 0]
    if len(vector) == 0:
        return 1.0 / (ridge.counts.visits[h][pair] + ridge.regularization)
    for i in range(len(vector)):
        vector[i] = features[pair, i]
    return substitute_forward(ridge.factors[h, 0], vector)
