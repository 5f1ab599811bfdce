"""ELEANOR's program (Papini et al., proof of Thm 8), which both of its solvers work on:

maximise maxₐ φ₁(s₁,a)ᵀθ̄₁ over ‖ξ_h‖_{Λ_h} ≤ β_h,    where
θ̄_h = Λ_h⁻¹ Σ φ (r + maxₐ φ_{h+1}(s',a)ᵀθ̄_{h+1}) + ξ_h
"""

from typing import NamedTuple

import numpy as np

from linrl.lanes import Arena, Lanes, Stream, Table, fma, kernel, maximum, nested
from linrl.parts.algorithm import Problem
from linrl.parts.policies import TIE_TOLERANCE, Deterministic, deterministic_policy
from linrl.parts.regression import Ridge, new_ridge

ACTION_TOLERANCE = 1e-7
"""An optimum often lies where two actions tie, and the convex solver's last digits must not pick."""


class Program(NamedTuple):
    ridge: Ridge
    radii: Table
    """β of this episode, [H], common to the block"""
    perturbations: Table
    """ξ, nested by stage, [d]"""
    q: Table
    """φᵀθ̄, [H, S·A]"""
    values: Table
    """max q, [H + 1, S]"""
    policy: Deterministic
    stream: Stream
    scaled_q: Table
    scaled_values: Table

    @kernel
    def evaluate(self, start: Lanes) -> Lanes:
        """The objective at `perturbations`."""
        for h in range(len(self.q) - 1, -1, -1):
            self.fill_q(h)
            self.fill_values(h)
        return self.values[0, start]

    @kernel
    def fill_q(self, h: int) -> None:
        self.ridge.fit(h, 0, self.values[h + 1])
        features, theta, q = self.ridge.features[h, 0], self.ridge.weights[h, 0], self.q[h]
        for i in range(len(theta)):
            theta[i] += self.perturbations[h][i]
        for pair in range(len(q)):
            total = theta[pair] if features.shape[1] == 0 else 0.0
            for i in range(features.shape[1]):
                total = fma(features[pair, i], theta[i], total)
            q[pair] = total

    @kernel
    def fill_values(self, h: int) -> None:
        actions = self.policy.actions
        for state in range(self.values.shape[1]):
            best = self.q[h, state * actions]
            for pair in range(state * actions + 1, (state + 1) * actions):
                best = maximum(best, self.q[h, pair])
            self.values[h, state] = best

    @kernel
    def choose(self) -> None:
        """Make `policy` greedy for `q`."""
        policy, scaled = self.policy, self.scaled_q
        for h in range(len(self.q)):
            for pair in range(len(scaled)):
                scaled[pair] = self.q[h, pair] * (TIE_TOLERANCE / ACTION_TOLERANCE)
            policy.be_greedy(h, scaled, np.inf, self.stream, self.scaled_values)


def new_program(problem: Problem, arena: Arena, stream: Stream, regularization: float) -> Program:
    horizon, pairs = problem.horizon, problem.states * problem.actions
    return Program(
        ridge=new_ridge(problem, arena, regularization),
        radii=arena.common(horizon, dtype=float),
        perturbations=by_stage(problem, arena),
        q=arena.zeros(horizon, pairs),
        values=arena.zeros(horizon + 1, problem.states),
        policy=deterministic_policy(problem, arena),
        stream=stream,
        scaled_q=arena.zeros(pairs),
        scaled_values=arena.zeros(problem.states),
    )


def by_stage(problem: Problem, arena: Arena) -> Table:
    """A vector [d_h] for each stage."""
    return nested([arena.zeros(dim) for dim in problem.representations[0].dims])
