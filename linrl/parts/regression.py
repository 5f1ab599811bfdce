"""Ridge regression of r + V(s') on the features, for every stage h and representation j.

    Λ = λI + Σ φφᵀ        w = Λ⁻¹ Σ φ (r + V(s'))        (Papini et al., Algorithm 1)

The past is held as sums, so an episode's cost does not grow. One-hot features use counts instead.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from linrl.base.arrays import Floats, map_distinct
from linrl.features import OneHot, StageFeatures
from linrl.lanes import Arena, Lanes, Table, fma, kernel, maximum, nested, shared, sqrt
from linrl.lanes.arena import WIDTH
from linrl.parts.algorithm import Problem, Trajectory
from linrl.parts.cholesky import add_outer_product, substitute_back, substitute_forward
from linrl.parts.counts import Counts, new_counts
from linrl.parts.products import multiply_rows, multiply_tiles, tile_all


class Ridge(NamedTuple):
    """The first seven tables are nested by [h, j]. Where features are one-hot, `features` has no columns."""

    features: Table
    """[S·A, d], shared"""
    tiles: Table
    """The features again, in the layout of `multiply_tiles`, or empty"""
    factors: Table
    """Λ in the form of `cholesky`, [d, d]"""
    target_sums: Table
    """Row s' is Σφ over the steps that led to s'; the last row is Σφr. [S + 1, d]"""
    weights: Table
    """w from the last `fit`, [d]"""
    squared_norms: Table
    """‖φ‖²_{Λ⁻¹} of every pair as of the last `predict`, [S·A]"""
    downdates: Table
    """The u for which the last episode took uuᵀ from Λ⁻¹, [d]"""
    seen: Table
    """Whether any seed of the block has been in a state, [H, S]"""
    tile_products: Table
    counts: Counts
    regularization: float
    refresh_period: int
    """A power of two"""
    actions: int

    @kernel
    def learn(self, trajectory: Trajectory) -> None:
        horizon, candidates = self.features.shape
        for h in range(horizon):
            pair = trajectory.states[h] * self.actions + trajectory.actions[h]
            reward = trajectory.rewards[h]
            for lane in range(trajectory.states.width):
                self.seen[h, trajectory.states[h, lane]] = 1
            if len(self.counts.visits[h]):
                self.counts.add(h, trajectory)
            for j in range(candidates):
                features, sums, vector = self.features[h, j], self.target_sums[h, j], self.downdates[h, j]
                reward_sums = sums[len(sums) - 1]
                for i in range(len(vector)):
                    feature = features[pair, i]
                    vector[i] = feature
                    reward_sums[i] = fma(feature, reward, reward_sums[i])
                if h + 1 < horizon:
                    for lane in range(vector.width):
                        next_sums = sums[trajectory.states[h + 1, lane]]
                        for i in range(len(vector)):
                            next_sums[i, lane] += vector[i, lane]
                scale = sqrt(add_outer_product(self.factors[h, j], vector))
                for i in range(len(vector)):
                    vector[i] *= scale

    @kernel
    def fit(self, h: int, j: int, next_values: Table) -> Lanes:
        """Solve for `weights[h, j]`. Returns the squared error on the targets, less their sum of squares."""
        weights, sums = self.weights[h, j], self.target_sums[h, j]
        explained = 0.0
        if self.features[h, j].shape[1] == 0:
            visits, reward_sums = self.counts.visits[h], self.counts.reward_sums[h]
            for pair in range(len(weights)):
                total = reward_sums[pair] + self.counts.next_value_sum(h, pair, next_values)
                squared_norm = 1.0 / (visits[pair] + self.regularization)
                self.squared_norms[h, j][pair] = squared_norm
                weights[pair] = total * squared_norm
                explained = fma(total, weights[pair], explained)
        else:
            states = len(sums) - 1
            for i in range(len(weights)):
                weights[i] = sums[states, i]
            for state in range(states):
                if self.seen[h + 1, state]:
                    row, value = sums[state], next_values[state]
                    for i in range(len(weights)):
                        weights[i] = fma(row[i], value, weights[i])
            explained = substitute_forward(self.factors[h, j], weights)
            substitute_back(self.factors[h, j], weights)
        for i in range(len(weights)):
            explained = fma(self.regularization * weights[i], weights[i], explained)
        return -explained

    @kernel
    def refresh(self, h: int, j: int) -> None:
        """Recompute `squared_norms[h, j]` from Λ, which clears the rounding of the running updates."""
        features, vector = self.features[h, j], self.downdates[h, j]
        if len(vector):
            for pair in range(len(features)):
                for i in range(len(vector)):
                    vector[i] = features[pair, i]
                self.squared_norms[h, j][pair] = substitute_forward(self.factors[h, j], vector)
            for i in range(len(vector)):
                vector[i] = 0.0

    @kernel
    def predict(
        self, h: int, j: int, first: int, stop: int, radius: Lanes, estimate: Table, bonus: Table
    ) -> None:
        """Write φᵀw and radius·‖φ‖_{Λ⁻¹} of pairs `first` to `stop` into [pair − first, j] of the outputs.

        This also applies the last episode to `squared_norms`: call it once an episode, or after `refresh`.
        """
        weights, downdate = self.weights[h, j], self.downdates[h, j]
        bounds = _Bounds(self.squared_norms[h, j], radius, estimate, bonus, first, j)
        if len(downdate) == 0:
            for pair in range(first, stop):
                bounds.put(pair, weights[pair], 0.0)
        elif weights.width == 1 and len(self.tiles[h, j]):
            multiply_tiles(self.tiles[h, j], weights, downdate, first, stop, self.tile_products, bounds)
        else:
            multiply_rows(self.features[h, j], weights, downdate, first, stop, bounds)


class _Bounds(NamedTuple):
    squared_norms: Table
    radius: Lanes
    estimate: Table
    bonus: Table
    first: int
    j: int

    @kernel
    def put(self, pair: int, estimate: Lanes, along_downdate: Lanes) -> None:
        squared_norm = fma(-along_downdate, along_downdate, self.squared_norms[pair])
        self.squared_norms[pair] = squared_norm
        self.estimate[pair - self.first, self.j] = estimate
        self.bonus[pair - self.first, self.j] = self.radius * sqrt(maximum(squared_norm, 0.0))


def new_ridge(problem: Problem, arena: Arena, regularization: float) -> Ridge:
    horizon, states, pairs = problem.horizon, problem.states, problem.states * problem.actions
    candidates = len(problem.representations)
    stages = [each.stages[h] for h in range(horizon) for each in problem.representations]
    matrices = map_distinct(_as_matrix, stages)
    norms = map_distinct(lambda matrix: np.einsum("pi,pi->p", matrix, matrix), matrices)
    tiles = tile_all(matrices, arena)
    dims = [matrix.shape[1] for matrix in matrices]

    def each_regression(make: Callable[[int], Any]) -> Table:
        return nested([[make(h * candidates + j) for j in range(candidates)] for h in range(horizon)])

    def factor(dim: int) -> Table:
        table = arena.zeros(dim, dim)
        if not arena.dry:
            table.array[range(dim), range(dim)] = 1 / regularization
        return table

    # In m episodes a squared norm shrinks by at most 1 + m·‖φ‖²/λ, and loses that factor in accuracy.
    reached = (norm.reshape(states, -1)[problem.reachable[n // candidates]] for n, norm in enumerate(norms))
    largest = max(*(norm.max() for norm in reached), regularization * 1e-6)
    return Ridge(
        features=each_regression(lambda n: shared(matrices[n])),
        tiles=each_regression(lambda n: tiles[n]),
        factors=each_regression(lambda n: factor(dims[n])),
        target_sums=each_regression(
            lambda n: arena.zeros(1 + states * (n // candidates < horizon - 1), dims[n])
        ),
        weights=each_regression(lambda n: arena.zeros(dims[n] or pairs)),
        squared_norms=each_regression(lambda n: arena.filled(norms[n] / regularization)),
        downdates=each_regression(lambda n: arena.zeros(dims[n])),
        seen=arena.common(horizon, states),
        tile_products=Table(np.empty((2, WIDTH)), WIDTH),
        counts=new_counts(problem, arena, [0 in dims[h * candidates :][:candidates] for h in range(horizon)]),
        regularization=float(regularization),
        refresh_period=2 ** int(np.clip(np.log2(1e6 * regularization / largest), 0, 12)),
        actions=problem.actions,
    )


def _as_matrix(stage: StageFeatures) -> Floats:
    states, actions, dim = stage.shape
    return np.empty((states * actions, 0)) if isinstance(stage, OneHot) else stage.reshape(-1, dim)
