"""The built-in learners' ridge regression and greedy step, for a learner written in NumPy."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from linrl.base.arrays import Floats, Integers
from linrl.features import Representation
from linrl.lanes import Arena, Compiled, Table, kernel
from linrl.parts.algorithm import Problem, Trajectory
from linrl.parts.policies import TIE_TOLERANCE
from linrl.parts.regression import Ridge, new_ridge


class Fit(NamedTuple):
    estimates: Floats
    """φᵀw, [S, A]"""
    norms: Floats
    """‖φ‖_{Λ⁻¹}, [S, A]"""
    weights: Floats
    """w, [d]"""
    residual: float
    """The squared error on the targets, less their sum of squares, which all representations share."""


class _Steps(NamedTuple):
    ridge: Ridge
    trajectory: Trajectory
    next_values: Table
    estimates: Table
    norms: Table
    residual: Table

    @kernel
    def learn(self) -> bool:
        """False, and nothing learned, if the trajectory would take a kernel outside its tables."""
        states, actions, counts = self.trajectory.states, self.trajectory.actions, self.ridge.counts
        for h in range(len(states)):
            state, action = states[h, 0], actions[h, 0]
            if not (0 <= state < len(self.next_values) and 0 <= action < self.ridge.actions):
                return False
            slots, used = len(counts.next_states[h]), counts.slots_used[h]
            if slots and len(used) and used[state * self.ridge.actions + action] == slots:
                return False
        self.ridge.learn(self.trajectory)
        return True

    @kernel
    def fit(self, h: int, refresh: bool) -> None:
        if refresh:
            self.ridge.refresh(h, 0)
        self.residual[0] = self.ridge.fit(h, 0, self.next_values)
        self.ridge.predict(h, 0, 0, len(self.norms), 1.0, self.estimates, self.norms)
        downdate = self.ridge.downdates[h, 0]
        for i in range(len(downdate)):
            downdate[i] = 0.0


class RidgeRegression:
    """At each stage, Λ = λI + Σ φφᵀ and w = Λ⁻¹ Σ φ (r + V(s')), at a cost that does not grow with the past.

    `representation` is the problem's first unless given.
    """

    def __init__(
        self, problem: Problem, representation: Representation | None = None, regularization: float = 1.0
    ) -> None:
        if not 1e-12 <= regularization <= 1e12:
            raise ValueError(f"regularization is {regularization}; expected from 1e-12 to 1e12")
        if not (representation or problem.representations):
            raise ValueError('ridge regression needs a representation, and this learner has takes = "none"')
        representation = representation or problem.representations[0]
        horizon, self._shape = problem.horizon, (problem.states, problem.actions)
        if [stage.shape[:2] for stage in representation.stages] != [self._shape] * horizon:
            raise ValueError(f"features of {representation.name} are not [H,S,A,d] for this problem")
        # A spare slot tells counts that are full from counts that would overflow.
        roomy = replace(problem, branching=problem.branching + 1, episodes=problem.episodes + 1)
        arena, pairs = Arena([0]), problem.states * problem.actions
        self._tables = _Steps(
            new_ridge(replace(roomy, representations=(representation,)), arena, regularization),
            Trajectory(*(arena.zeros(horizon, dtype=kind) for kind in (np.int64, np.int64, float))),
            next_values=arena.zeros(problem.states),
            estimates=arena.zeros(pairs, 1),
            norms=arena.zeros(pairs, 1),
            residual=arena.zeros(1),
        )
        self._steps = Compiled(self._tables)
        self._episodes, self._fitted_at = 0, [0] * horizon

    def learn(self, states: Any, actions: Any, rewards: Any) -> None:
        """Add an episode; each argument is [H]."""
        if not len(states) == len(actions) == len(rewards) == len(self._fitted_at):
            raise ValueError(f"states, actions and rewards should each have {len(self._fitted_at)} entries")
        for table, values in zip(self._tables.trajectory, (states, actions, rewards), strict=True):
            table.array[:, 0] = values
        if not self._steps.learn():
            raise ValueError(f"states {states} and actions {actions} are not an episode of this problem")
        self._episodes += 1

    def fit(self, h: int, next_values: Any) -> Fit:
        """Regress r + `next_values`[s'] at stage `h`, from 0. The last stage ignores `next_values`."""
        if not 0 <= h < len(self._fitted_at):
            raise ValueError(f"h is {h}; stages run from 0 to {len(self._fitted_at) - 1}")
        tables = self._tables
        tables.next_values.array[:, 0] = next_values
        # The running update of the norms covers one episode.
        behind, self._fitted_at[h] = self._episodes - self._fitted_at[h], self._episodes
        is_due = behind > 1 or (behind == 1 and self._episodes % tables.ridge.refresh_period == 0)
        self._steps.fit(int(h), is_due)
        return Fit(
            tables.estimates.array.reshape(self._shape).copy(),
            tables.norms.array.reshape(self._shape).copy(),
            tables.ridge.weights.parts[h].array[:, 0].copy(),
            tables.residual.array.item(),
        )

    def design(self, h: int) -> Floats:
        """Λ of stage `h`, [d, d]."""
        ridge = self._tables.ridge
        factor = ridge.factors.parts[h].array[..., 0]
        if factor.size == 0:
            return np.diag(ridge.counts.visits.parts[h].array[:, 0] + ridge.regularization)
        upper = np.triu(factor, 1) + np.eye(len(factor))
        return upper.T @ (upper / factor.diagonal()[:, None])


def greedy_actions(q: Floats, rng: np.random.Generator) -> Integers:
    """A maximiser along the last axis, at random among ties, which `argmax` would break by action order."""
    best = q.max(axis=-1, keepdims=True)
    if np.isnan(best).any():
        raise ValueError("q holds NaN")
    # As a product, the threshold stays infinite where the best is.
    is_tied = q >= best * (1 - np.copysign(TIE_TOLERANCE, best)) - TIE_TOLERANCE
    # Drawing with or without ties keeps a tie in one state from altering the draws for another.
    return (is_tied + rng.random(q.shape)).argmax(axis=-1)
