"""The tables behind `Regression`, which alone uses them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from linrl.base.arrays import Floats, map_distinct
from linrl.features import OneHot, StageFeatures
from linrl.lanes import Arena, Table, nested, shared
from linrl.lanes.arena import WIDTH
from linrl.parts.algorithm import Problem
from linrl.parts.counts import Counts, counts_at
from linrl.parts.products import tile_all

PAIRS_AT_ONCE = 32
"""The estimates and bonuses of all representations for this many pairs stay in the first cache."""


class Storage(NamedTuple):
    """Unless it says otherwise, a table is nested, with the entry h·N + j for stage h and representation j.

    One-hot features have no columns, and use `counts` in place of `factors` and `target_sums`.
    """

    features: Table
    """[S·A, d]"""
    tiles: Table
    """The features again, in the layout of `multiply_tiles`, or empty"""
    factors: Table
    """Λ in the form of `cholesky`, [d, d]"""
    target_sums: Table
    """Row s' is Σφ over the steps that led to s'; the last row is Σφr. [S + 1, d]"""
    weights: Table
    """w from the last `fit`, [d]"""
    squared_norms: Table
    """‖φ‖²_{Λ⁻¹} of every pair, [S·A], but for the steps that it is `behind`"""
    downdates: Table
    """The u for which the last step took uuᵀ from Λ⁻¹, [d]"""
    scratch: Table
    """[d]"""
    counts: Counts
    steps: Table
    """How many steps each regression holds; not nested"""
    behind: Table
    """How many of those `squared_norms` lacks; not nested"""
    seen: Table
    """Whether a step of some seed led to a state; not nested, [H, S]"""
    residuals: Table
    """What each representation's last `fit` returned; not nested, [N]"""
    estimates: Table
    """Scratch; not nested, [PAIRS_AT_ONCE, N]"""
    bonuses: Table
    """Likewise"""
    tile_products: Table
    regularization: float
    refresh_period: int
    """Norms are computed afresh once in so many steps, a power of two."""


def new_storage(problem: Problem, arena: Arena, regularization: float, running_norms: bool) -> Storage:
    horizon, candidates = problem.horizon, len(problem.representations)
    features = [candidate.stages[h] for h in range(horizon) for candidate in problem.representations]
    stages = [h for h in range(horizon) for _ in range(candidates)]
    matrices = map_distinct(_as_matrix, features)
    norms = map_distinct(_squared_norms, matrices)
    dims = [matrix.shape[1] for matrix in matrices]

    def by_dim(make: Callable[[int], Table]) -> Table:
        return nested([make(dim) for dim in dims])

    def factor(dim: int) -> Table:
        table = arena.zeros(dim, dim)
        if not arena.dry:
            table.array[range(dim), range(dim)] = 1 / regularization
        return table

    # In m steps a squared norm shrinks by at most 1 + m·‖φ‖²/λ, and loses that factor in accuracy.
    largest = regularization * 1e-6
    for h, dim, norm in zip(stages, dims, norms, strict=True):
        if dim:
            largest = max(largest, norm.reshape(problem.states, -1)[problem.reachable[h]].max())
    refresh_period = 2 ** int(np.clip(np.log2(1e6 * regularization / largest), 0, 12))

    next_states = [problem.states if h + 1 < horizon else 0 for h in stages]
    return Storage(
        features=nested([shared(matrix) for matrix in matrices]),
        tiles=nested(tile_all(matrices, arena)),
        factors=by_dim(factor),
        target_sums=nested([arena.zeros(rows + 1, dim) for rows, dim in zip(next_states, dims, strict=True)]),
        weights=by_dim(lambda dim: arena.zeros(dim or problem.pairs)),
        squared_norms=nested([arena.filled(norm / regularization) for norm in norms]),
        downdates=by_dim(arena.zeros),
        scratch=by_dim(arena.zeros),
        counts=counts_at(problem, arena, [None if dim else h for h, dim in zip(stages, dims, strict=True)]),
        steps=arena.common(len(stages)),
        behind=arena.common(len(stages)),
        seen=arena.common(horizon, problem.states),
        residuals=arena.zeros(candidates),
        estimates=arena.zeros(PAIRS_AT_ONCE, candidates),
        bonuses=arena.zeros(PAIRS_AT_ONCE, candidates),
        tile_products=Table(np.empty((2, WIDTH)), WIDTH),
        regularization=float(regularization),
        refresh_period=refresh_period if running_norms else 1,
    )


def _as_matrix(stage: StageFeatures) -> Floats:
    states, actions, dim = stage.shape
    return np.empty((states * actions, 0)) if isinstance(stage, OneHot) else stage.reshape(-1, dim)


def _squared_norms(matrix: Floats) -> Floats:
    return np.einsum("pi,pi->p", matrix, matrix) if matrix.size else np.ones(len(matrix))
