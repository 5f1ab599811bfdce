"""Ranks and spans of a matrix with one row for each pair, with relative tolerances.

The tests run on an orthonormal basis of the columns, which an invertible map of the features only rotates.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from linrl.base.arrays import Flags, Floats
from linrl.base.rounding import coarse_precision_of, precision_of

ROUNDING = 1e-13
"""A row or column this small beside the largest is what float64 arithmetic leaves of a zero."""


class Tolerance(NamedTuple):
    """Relative sizes up to `zero` count as 0. Rounding explains those up to `noise`."""

    zero: float
    noise: float

    def close_calls(self, sizes: ArrayLike) -> Flags:
        """Which sizes are too large for rounding, yet less than ten times the cut."""
        return (np.asarray(sizes) > self.noise) & (np.asarray(sizes) < 10 * self.zero)

    def is_borderline(self, sizes: ArrayLike) -> bool:
        return bool(self.close_calls(sizes).any())


def tolerance_for(error: float, precision: float = 0.0) -> Tolerance:
    """The tolerance for vectors with this relative `error`, made from numbers of that `precision`."""
    zero = float(np.clip(8 * error, 1e-6, max(1e-3, 20 * precision)))
    return Tolerance(zero, min(max(2 * error, 1e-11), zero, 1e-5))


class Residual(NamedTuple):
    """The longest row that least squares leaves, relative to the size of the targets."""

    size: float
    row: int
    tolerance: Tolerance

    @property
    def vanishes(self) -> bool:
        return self.size <= self.tolerance.zero

    @property
    def borderline(self) -> bool:
        return self.tolerance.is_borderline(self.size)


class RowSpan(NamedTuple):
    """The span of some rows, and how far every row is from it."""

    rank: int
    distances: Floats
    """The sine of each row's angle to the span, [n]."""
    complement: Floats
    """Orthonormal directions outside the span, in the coordinates of the basis."""
    tolerance: Tolerance
    borderline: bool
    """Whether `rank` is a close call."""

    @property
    def contains(self) -> Flags:
        return self.distances <= self.tolerance.zero


@dataclass(frozen=True, eq=False)
class ColumnSpace:
    """The span of a matrix's columns, and how precisely it is known."""

    basis: Floats
    """Orthonormal columns, [n, rank]."""
    to_basis: Floats
    """[d, rank]: matrix @ to_basis is `basis`."""
    error: float
    """The relative error of `basis`: the matrix's own, times its condition number."""
    borderline: bool
    """Whether `rank` is a close call."""
    precision: float
    """The relative error of the matrix."""
    allows_coarse: bool
    """Whether numbers with few digits count as rounded."""

    def tolerance(self, error: float) -> Tolerance:
        return tolerance_for(error, self.precision)

    @property
    def rank(self) -> int:
        return int(self.basis.shape[1])

    @property
    def has_constant(self) -> bool:
        return self.contains(np.ones(len(self.basis)))

    def residuals(self, targets: Floats) -> Floats:
        """What least squares leaves of `targets`, [n] or [n, m]."""
        return targets - self.basis @ (self.basis.T @ targets)

    def contains(self, targets: Floats, precision: float = 0.0) -> bool:
        """Whether the columns of `targets`, which carry that relative error, lie in the space."""
        cut = self.tolerance(self.error + precision).zero * np.abs(targets).max()
        return bool(np.abs(self.residuals(targets)).max() <= cut)

    def row_span(self, chosen: Flags) -> RowSpan:
        """The span of the `chosen` rows, [n]."""
        values, vectors = singular_pairs(self._directions[chosen])
        tolerance = self.tolerance(self.error)
        rank = int(np.sum(values > tolerance.zero))
        distances = row_norms(self._directions @ vectors[:, rank:])
        distances[chosen] = 0
        # Rows that barely span a direction fix it less well.
        error = self.error / values[rank - 1] if rank else self.error
        return RowSpan(
            rank, distances, vectors[:, rank:], self.tolerance(error), tolerance.is_borderline(values)
        )

    @cached_property
    def _directions(self) -> Floats:
        norms = row_norms(self.basis)
        return self.basis / np.where(norms > 0, norms, 1)[:, None]


def column_space(matrix: Floats, precision: float | None = None, allows_coarse: bool = False) -> ColumnSpace:
    """The span of `matrix` [n, d], whose entries have the relative error `precision` (default: as stored)."""
    if precision is None:
        precision = coarse_precision_of(matrix) if allows_coarse else precision_of([matrix])
    precision = max(precision, 1e-15)
    magnitudes = np.abs(matrix)
    largest = magnitudes.max(axis=0)
    scales = np.divide(1, largest, out=np.zeros(len(largest)), where=largest > ROUNDING * largest.max())
    triangle = np.linalg.qr(matrix, mode="r") * scales
    values, vectors = singular_pairs(triangle)
    rank = int(np.sum(values > max(8 * precision, 1e-10)))
    to_basis = scales[:, None] * vectors[:, :rank] / row_norms((triangle @ vectors[:, :rank]).T)
    error = precision / values[rank - 1] if rank else precision
    basis = matrix @ to_basis
    sizes = magnitudes @ scales
    basis[sizes <= ROUNDING * sizes.max()] = 0
    is_borderline = tolerance_for(precision, precision).is_borderline(values)
    return ColumnSpace(basis, to_basis, error, is_borderline, precision, allows_coarse)


def rank(matrix: Floats, precision: float | None = None) -> int:
    return column_space(matrix, precision).rank


def singular_pairs(matrix: Floats) -> tuple[Floats, Floats]:
    """Singular values relative to the largest, in falling order, and all right vectors as columns."""
    if matrix.size == 0:
        return np.zeros(0), np.eye(matrix.shape[1])
    _, values, vectors = np.linalg.svd(np.linalg.qr(matrix, mode="r"))
    return values / (values[0] or 1), vectors.T


def row_norms(matrix: Floats) -> Floats:
    return np.sqrt(np.einsum("ni,ni->n", matrix, matrix))
