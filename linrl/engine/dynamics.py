"""The true transitions in compiled form: drawing a next state and taking a mean over next states.

Every form inverts the same cumulative distribution, so a seed's trajectory does not depend on the form.
"""

from typing import NamedTuple

import numpy as np

from linrl.lanes import Arena, Lanes, Table, fma, highest, kernel, minimum, nested, shared, where
from linrl.mdp import MDP, StageTransitions


class Dynamics(NamedTuple):
    """Tables are nested by stage; those that a stage's form does not use are empty."""

    weights: Table
    """Dense rows [S·A, S], or Φ [S·A, d]"""
    measures: Table
    """μ, [d, S]"""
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
    by_stage = [_tables(stage) for stage in mdp.transitions]
    weights, measures, row_starts, next_states, probabilities = map(nested, zip(*by_stage, strict=True))
    latent = arena.zeros(max(len(stage) for stage in measures.parts))
    return Dynamics(weights, measures, row_starts, next_states, probabilities, latent)


def _tables(stage: StageTransitions) -> list[Table]:
    no_matrix, no_indices = np.empty((0, 0)), np.empty(0, np.int64)
    if stage.is_sparse:
        arrays = [no_matrix, no_matrix, stage.weights.indptr, stage.weights.indices, stage.weights.data]
    else:
        measures = no_matrix if stage.measures is None else stage.measures
        arrays = [stage.weights, measures, no_indices, no_indices, np.empty(0)]
    return [shared(array) for array in arrays]
