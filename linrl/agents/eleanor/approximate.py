"""A heuristic for ELEANOR's program: from a few policies, alternate the closed form and the greedy policy.

Every ξ that it tries is feasible, so its value is at most the optimum, and it may not be optimistic.
"""

from typing import NamedTuple

import numpy as np

from linrl.agents.eleanor.program import Program, by_stage
from linrl.lanes import Arena, Lanes, Table, fma, kernel, sqrt, where
from linrl.parts.algorithm import Problem
from linrl.parts.cholesky import substitute_back, substitute_forward
from linrl.parts.policies import TIE_TOLERANCE

BONUS_SHARES = (1.0, 0.25, 0.0)
"""It starts from the policies of LSVI-UCB with these shares of the radius."""
ROUNDS = 2
NEGLIGIBLE = 1e-13
"""A stage whose slope is this small against its features does not affect the objective."""


class Approximate(NamedTuple):
    best: Table
    """The best ξ so far, nested by stage"""
    widths: Table
    """‖φ‖_{Λ⁻¹}, [H, S·A, 1]"""
    estimates: Table
    """Scratch, [S·A, 1]"""
    weights: Table
    """The objective's derivative in V at the stage in hand, [S]"""

    @kernel
    def solve(self, program: Program, episode: int, start: Table) -> None:
        ridge, horizon, pairs = program.ridge, len(self.widths), len(self.estimates)
        best_value = -np.inf
        for h in range(horizon):
            if episode % ridge.refresh_period == 0:
                ridge.refresh(h, 0)
            if ridge.features[h, 0].shape[1] == 0:  # The norms of one-hot features come from `fit`.
                ridge.fit(h, 0, program.values[h + 1])
            ridge.predict(h, 0, 0, pairs, 1.0, self.estimates, self.widths[h])
        for share in BONUS_SHARES:
            for h in range(horizon):
                _clear(program.perturbations[h])
            self.back_up(program, share)
            for _ in range(ROUNDS):
                self.closed_form(program, start[0], horizon)
                self.back_up(program, 0.0)
                value = program.values[0, start[0]]
                is_better = value - TIE_TOLERANCE * (1.0 + abs(value)) > best_value
                best_value = where(is_better, value, best_value)
                _copy(program.perturbations, self.best, is_better)
        _copy(self.best, program.perturbations, True)
        self.back_up(program, 0.0)
        self.closed_form(program, start[0], 1)

    @kernel
    def back_up(self, program: Program, share: float) -> None:
        """Fill q with that share of the bonus. The first stage gets all of it: that is its best ξ."""
        _clear(program.perturbations[0])
        for h in range(len(self.widths) - 1, -1, -1):
            program.fill_q(h)
            radius = program.radii[h] * (share if h else 1.0)
            if radius > 0.0:
                for pair in range(len(self.estimates)):
                    program.q[h, pair] += radius * self.widths[h, pair, 0]
            program.fill_values(h)

    @kernel
    def closed_form(self, program: Program, start: Lanes, stages: int) -> None:
        """ξ_h = βΛ⁻¹w / ‖w‖_{Λ⁻¹} at the first `stages`, where w is the greedy policy's slope in θ̄_h."""
        ridge, weights, policy = program.ridge, self.weights, program.policy
        program.choose()
        for state in range(len(weights)):
            weights[state] = where(start == state, 1.0, 0.0)
        for h in range(stages):
            features, xi, size = ridge.features[h, 0], program.perturbations[h], 0.0
            _clear(xi)
            for state in range(len(weights)):
                pair, weight = state * policy.actions + policy.table[h, state], weights[state]
                size = fma(abs(weight), self.widths[h, pair, 0], size)
                if features.shape[1] == 0:
                    xi[pair] = weight
                for i in range(features.shape[1]):
                    xi[i] = fma(weight, features[pair, i], xi[i])
            norm = sqrt(self.push_counts(program, h) if features.shape[1] == 0 else self.push(program, h))
            scale = where(norm > NEGLIGIBLE * size, program.radii[h] / norm, 0.0)
            for i in range(len(xi)):
                xi[i] *= scale

    @kernel
    def push(self, program: Program, h: int) -> Lanes:
        """Turn w, held in ξ_h, into Λ⁻¹w and the next stage's `weights`. Returns ‖w‖²_{Λ⁻¹}."""
        ridge, xi = program.ridge, program.perturbations[h]
        squared_norm, sums = substitute_forward(ridge.factors[h, 0], xi), ridge.target_sums[h, 0]
        substitute_back(ridge.factors[h, 0], xi)
        for state in range(len(sums) - 1):
            weight = size = 0.0
            for i in range(len(xi)):
                term = sums[state, i] * xi[i]
                weight, size = weight + term, size + abs(term)
            self.weights[state] = where(abs(weight) > NEGLIGIBLE * size, weight, 0.0)
        return squared_norm

    @kernel
    def push_counts(self, program: Program, h: int) -> Lanes:
        """`push` for one-hot features."""
        counts, xi, weights, squared_norm = program.ridge.counts, program.perturbations[h], self.weights, 0.0
        _clear(weights)
        for pair in range(len(xi)):
            solved = xi[pair] * program.ridge.squared_norms[h, 0][pair]
            squared_norm = fma(xi[pair], solved, squared_norm)
            xi[pair] = solved
            for slot in range(counts.slots_used[h][pair]):
                weights[counts.next_states[h][slot, pair]] += counts.next_counts[h][slot, pair] * solved
        return squared_norm


@kernel
def _clear(vector: Table) -> None:
    for i in range(len(vector)):
        vector[i] = 0.0


@kernel
def _copy(source: Table, target: Table, active: Lanes) -> None:
    for h in range(len(source)):
        for i in range(len(source[h])):
            target[h][i] = where(active, source[h][i], target[h][i])


def new_approximate(problem: Problem, arena: Arena) -> Approximate:
    pairs = problem.states * problem.actions
    return Approximate(
        best=by_stage(problem, arena),
        widths=arena.zeros(problem.horizon, pairs, 1),
        estimates=arena.zeros(pairs, 1),
        weights=arena.zeros(problem.states),
    )
