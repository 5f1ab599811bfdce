"""The pass over the features that takes most of an episode: φᵀw and φᵀu for some of the pairs.

Every form hands `pairs[n]`, for n from `first` to `stop`, to `sink.put(n, pair, φᵀw, φᵀu)`. All add in
the same order, so they agree to the bit.
"""

from typing import Any

import numpy as np

from linrl.base.arrays import Floats, Integers
from linrl.lanes import Table, fma, kernel
from linrl.lanes.arena import aligned_zeros
from linrl.lanes.target import REGISTER_LANES, REGISTERS, TILE


@kernel
def _pairs_at_once(width: int) -> int:
    """Eight independent sums keep the multipliers busy, if they fit in the registers beside w and u."""
    numbers = (REGISTERS - 1) // max(width // REGISTER_LANES, 1)
    return 4 if numbers >= 10 else 2 if numbers >= 6 else 1


@kernel
def multiply_rows(
    features: Table, w: Table, u: Table, pairs: Table, first: int, stop: int, sink: Any
) -> None:
    """Seeds fill the lanes. `at_once` is a constant, so the sums that it leaves unused cost nothing."""
    at_once, last = _pairs_at_once(w.width), stop - 1
    for n in range(first, stop, at_once):
        a, b, c, d = pairs[n], pairs[min(n + 1, last)], pairs[min(n + 2, last)], pairs[min(n + 3, last)]
        row_a, row_b, row_c, row_d = features[a], features[b], features[c], features[d]
        w_a = w_b = w_c = w_d = u_a = u_b = u_c = u_d = 0.0
        for i in range(len(w)):
            w_a, u_a = fma(row_a[i], w[i], w_a), fma(row_a[i], u[i], u_a)
            w_b, u_b = fma(row_b[i], w[i], w_b), fma(row_b[i], u[i], u_b)
            w_c, u_c = fma(row_c[i], w[i], w_c), fma(row_c[i], u[i], u_c)
            w_d, u_d = fma(row_d[i], w[i], w_d), fma(row_d[i], u[i], u_d)
        sink.put(n, a, w_a, u_a)
        if at_once > 1 and n + 1 < stop:
            sink.put(n + 1, b, w_b, u_b)
        if at_once > 2 and n + 2 < stop:
            sink.put(n + 2, c, w_c, u_c)
        if at_once > 2 and n + 3 < stop:
            sink.put(n + 3, d, w_d, u_d)


@kernel
def multiply_sparse(
    entries: Table, columns: Table, w: Table, u: Table, pairs: Table, first: int, stop: int, sink: Any
) -> None:
    """For features in the form of `sparse_rows`."""
    for n in range(first, stop):
        pair = pairs[n]
        along_w = along_u = 0.0
        for k in range(columns.shape[1]):
            entry, i = entries[pair, k], columns[pair, k]
            along_w, along_u = fma(entry, w[i], along_w), fma(entry, u[i], along_u)
        sink.put(n, pair, along_w, along_u)


@kernel
def multiply_tiles(tiles: Table, tile: int, w: Table, u: Table) -> tuple[Any, Any]:
    """For a seed that runs alone, pairs fill the lanes: φᵀw and φᵀu of one tile of `tiled` features."""
    along_w = along_u = 0.0
    for i in range(len(w)):
        along_w, along_u = fma(tiles[tile, i], w[i, 0], along_w), fma(tiles[tile, i], u[i, 0], along_u)
    return along_w, along_u


def tiled(matrix: Floats) -> Floats:
    """[⌈S·A / TILE⌉, d, TILE], from [S·A, d]."""
    padded = np.pad(matrix, [(0, -len(matrix) % TILE), (0, 0)])
    tiles = aligned_zeros((len(padded) // TILE, matrix.shape[1], TILE), float)
    tiles[...] = padded.reshape(len(tiles), TILE, matrix.shape[1]).swapaxes(1, 2)
    return tiles


def sparse_rows(matrix: Floats) -> tuple[Floats, Integers]:
    """Each row's entries other than 0, padded to one length, and their columns; empty if too dense."""
    longest = int(np.count_nonzero(matrix[0]))
    if 2 * longest < matrix.shape[1]:
        longest = max(np.count_nonzero(matrix, axis=1).max(), 1)
    if 2 * longest >= matrix.shape[1]:
        return np.empty((0, 0)), np.empty((0, 0), np.int64)
    columns = np.argsort(matrix == 0, axis=1, kind="stable")[:, :longest].copy()
    return np.take_along_axis(matrix, columns, axis=1), columns
