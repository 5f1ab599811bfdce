"""A heuristic for ELEANOR's program: from a few policies, alternate the closed form and the greedy policy.

Every ξ that it tries is feasible, so its value is at most the optimum, and it may not be optimistic.
"""

from typing import NamedTuple

import numpy as np

from linrl.agents.eleanor.program import Program
from linrl.lanes import Arena, Lanes, Table, fma, kernel, sqrt, where
from linrl.parts import TIE_TOLERANCE, Problem, new_vectors

BONUS_SHARES = (1.0, 0.25, 0.0)
"""It starts from the policies of LSVI-UCB with these shares of the radius."""
ROUNDS = 2
NEGLIGIBLE = 1e-13
"""A stage whose slope is this small against its features does not affect the objective."""


class ApproximateSolver(NamedTuple):
    best: Table
    """The best ξ so far, nested by stage"""
    widths: Table
    """‖φ‖_{Λ⁻¹}, [H, S·A]"""
    estimates: Table
    """Scratch, [S·A]"""
    weights: Table
    """The objective's derivative in V at the stage in hand, [S]"""

    @kernel
    def solve(self, program: Program, episode: int, start: Table) -> None:
        horizon, best_value = len(self.widths), -np.inf
        for h in range(horizon):
            program.ridge.predict(h, self.estimates, self.widths[h])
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
                    program.q[h, pair] += radius * self.widths[h, pair]
            program.fill_values(h)

    @kernel
    def closed_form(self, program: Program, start: Lanes, stages: int) -> None:
        """ξ_h = βΛ⁻¹w / ‖w‖_{Λ⁻¹} at the first `stages`, where w is the greedy policy's slope in θ̄_h."""
        ridge, weights, policy = program.ridge, self.weights, program.policy
        program.choose()
        for state in range(len(weights)):
            weights[state] = where(start == state, 1.0, 0.0)
        for h in range(stages):
            xi, size = program.perturbations[h], 0.0
            _clear(xi)
            for state in range(len(weights)):
                pair, weight = state * policy.actions + policy.table[h, state], weights[state]
                size = fma(abs(weight), self.widths[h, pair], size)
                ridge.add_features(h, pair, weight, xi)
            norm = sqrt(ridge.solve(h, xi))
            ridge.pull_back(h, xi, weights)
            scale = where(norm > NEGLIGIBLE * size, program.radii[h] / norm, 0.0)
            for i in range(len(xi)):
                xi[i] *= scale


@kernel
def _clear(vector: Table) -> None:
    for i in range(len(vector)):
        vector[i] = 0.0


@kernel
def _copy(source: Table, target: Table, active: Lanes) -> None:
    for h in range(len(source)):
        for i in range(len(source[h])):
            target[h][i] = where(active, source[h][i], target[h][i])


def new_approximate(problem: Problem, arena: Arena) -> ApproximateSolver:
    return ApproximateSolver(
        best=new_vectors(problem, arena),
        widths=arena.zeros(problem.horizon, problem.pairs),
        estimates=arena.zeros(problem.pairs),
        weights=arena.zeros(problem.states),
    )
