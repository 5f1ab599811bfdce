"""The true transitions in compiled form: drawing a next state and taking a mean over next states.

Every form inverts the same cumulative distribution, so a seed's trajectory does not depend on the form.
"""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from linrl.lanes import Arena, Lanes, Table, fma, highest, kernel, minimum, nested, shared, truncate, where
from linrl.mdp import MDP, StageTransitions

MANY_STATES = 64
SPARSE_SHARE = 0.2
"""Dense rows over many states, with fewer entries than this that are not 0, are treated as sparse."""
_ARRAYS: WeakKeyDictionary[StageTransitions, list[Any]] = WeakKeyDictionary()
"""Shared by all blocks."""


class Dynamics(NamedTuple):
    """Tables are nested by stage; those that a stage's form does not use are empty."""

    weights: Table
    """Dense rows [S·A, S], or Φ [S·A, d]"""
    measures: Table
    """μ, [d, S]"""
    cumulated: Table
    """Row s is μ summed over the states up to s, [S, d], if there are many states"""
    row_starts: Table
    """Where each pair's entries begin, in sparse rows (CSR form)"""
    next_states: Table
    """Of each entry"""
    probabilities: Table
    """Of each entry"""
    latent: Table
    """Scratch, [d]"""

    @kernel
    def draw(self, h: int, pair: Lanes, uniform: Lanes) -> tuple[Lanes, Lanes]:
        """The next state and, for sparse rows, the stored entry that was drawn."""
        weights, measures, row_starts = self.weights[h], self.measures[h], self.row_starts[h]
        left, chosen = uniform, pair * 0
        if len(row_starts):
            first, last = row_starts[pair], row_starts[pair + 1] - 1
            for offset in range(highest(last - first) + 1):
                entry = minimum(first + offset, last)
                left, chosen = step_past(self.probabilities[h][entry], entry, left, chosen)
            return self.next_states[h][chosen], chosen
        if len(measures):
            latent = self.latent
            for i in range(len(measures)):
                latent[i] = weights[pair, i]
            if len(self.cumulated[h]):
                chosen = _search(self.cumulated[h], latent, uniform)
                return chosen, chosen
            for state in range(measures.shape[1]):
                probability = 0.0
                for i in range(len(measures)):
                    probability = fma(latent[i], measures[i, state], probability)
                left, chosen = step_past(probability, state, left, chosen)
        else:
            for state in range(weights.shape[1]):
                left, chosen = step_past(weights[pair, state], state, left, chosen)
        return chosen, chosen

    @kernel
    def prepare(self, h: int, values: Table) -> Table:
        """What `expect` needs of `values` [S]: μ·values if the stage is factored."""
        measures = self.measures[h]
        for i in range(len(measures)):
            self.latent[i] = dot(measures[i], values)
        return self.latent if len(measures) else values

    @kernel
    def expect(self, h: int, pair: int, prepared: Table) -> Lanes:
        row_starts = self.row_starts[h]
        if len(row_starts) == 0:
            return dot(self.weights[h][pair], prepared)
        total = 0.0
        for entry in range(row_starts[pair], row_starts[pair + 1]):
            total = fma(self.probabilities[h][entry], prepared[self.next_states[h][entry]], total)
        return total


@kernel
def step_past(probability: Lanes, outcome: Lanes, left: Lanes, chosen: Lanes) -> tuple[Lanes, Lanes]:
    """One step of inverse sampling. Mass that rounding leaves over goes to the last possible outcome."""
    return left - probability, where((left >= 0.0) & (probability > 0.0), outcome, chosen)


@kernel
def _search(cumulated: Table, latent: Table, uniform: Lanes) -> Lanes:
    """The first state at which the cumulative probability passes `uniform`, by bisection."""
    # Scaled by the total, the draw falls short of the last state that has any probability.
    target = uniform * _row_dot(cumulated, len(cumulated) - 1, latent)
    low, size = truncate(uniform), len(cumulated)
    while size > 1:
        half = size >> 1
        low = where(_row_dot(cumulated, low + (half - 1), latent) > target, low, low + half)
        size -= half
    return low


@kernel
def _row_dot(rows: Table, row: Lanes, vector: Table) -> Lanes:
    total = 0.0
    for i in range(rows.shape[1]):
        total = fma(rows[row, i], vector[i], total)
    return total


@kernel
def dot(row: Table, values: Table) -> Lanes:
    """Four partial sums hide the latency of each multiply-add."""
    a = b = c = d = 0.0
    whole = len(row) & ~3
    for i in range(0, whole, 4):
        a, b = fma(row[i], values[i], a), fma(row[i + 1], values[i + 1], b)
        c, d = fma(row[i + 2], values[i + 2], c), fma(row[i + 3], values[i + 3], d)
    for i in range(whole, len(row)):
        a = fma(row[i], values[i], a)
    return (a + b) + (c + d)


def new_dynamics(mdp: MDP, arena: Arena) -> Dynamics:
    by_stage = [_ARRAYS.get(stage) or _ARRAYS.setdefault(stage, _arrays(stage)) for stage in mdp.transitions]
    tables = [nested([shared(array) for array in arrays]) for arrays in zip(*by_stage, strict=True)]
    latent = arena.zeros(max(len(measures) for _, measures, *_ in by_stage))
    return Dynamics._make([*tables, latent])


def _arrays(stage: StageTransitions) -> list[Any]:
    """Those of `Dynamics`, in its order."""
    no_matrix, no_indices = np.empty((0, 0)), np.empty(0, np.int64)
    weights, measures, is_wide = stage.weights, stage.measures, stage.states >= MANY_STATES
    if measures is not None:
        cumulated = measures.T.cumsum(axis=0) if is_wide else no_matrix
        return [weights, measures, np.ascontiguousarray(cumulated), no_indices, no_indices, np.empty(0)]
    if stage.is_sparse or (is_wide and np.count_nonzero(weights) < SPARSE_SHARE * weights.size):
        rows = weights if stage.is_sparse else sparse.csr_array(weights)
        return [no_matrix, no_matrix, no_matrix, rows.indptr.astype(int), rows.indices.astype(int), rows.data]
    return [weights, no_matrix, no_matrix, no_indices, no_indices, np.empty(0)]
