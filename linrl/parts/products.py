"""The pass over the features that takes most of an episode: φᵀw and φᵀu for a range of pairs.

Both forms hand each pair to `sink.put(pair, φᵀw, φᵀu)`, and add in the same order, so they agree to the bit.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from linrl.base.arrays import Floats, distinct, map_distinct
from linrl.lanes import Arena, Table, fma, kernel
from linrl.lanes.arena import WIDTH

MAX_TILED_BYTES = 2**27
"""Larger features are not copied: the pass then waits for memory, not for arithmetic."""


@kernel
def multiply_rows(features: Table, w: Table, u: Table, first: int, stop: int, sink: Any) -> None:
    """Seeds fill the lanes. Four pairs give eight independent sums, which keep the multipliers busy."""
    last = stop - 1
    for a in range(first, stop, 4):
        row_a, row_b = features[a], features[min(a + 1, last)]
        row_c, row_d = features[min(a + 2, last)], features[min(a + 3, last)]
        w_a = w_b = w_c = w_d = u_a = u_b = u_c = u_d = 0.0
        for i in range(len(w)):
            w_a, u_a = fma(row_a[i], w[i], w_a), fma(row_a[i], u[i], u_a)
            w_b, u_b = fma(row_b[i], w[i], w_b), fma(row_b[i], u[i], u_b)
            w_c, u_c = fma(row_c[i], w[i], w_c), fma(row_c[i], u[i], u_c)
            w_d, u_d = fma(row_d[i], w[i], w_d), fma(row_d[i], u[i], u_d)
        sink.put(a, w_a, u_a)
        if a + 1 < stop:
            sink.put(a + 1, w_b, u_b)
        if a + 2 < stop:
            sink.put(a + 2, w_c, u_c)
        if a + 3 < stop:
            sink.put(a + 3, w_d, u_d)


@kernel
def multiply_tiles(
    tiles: Table, w: Table, u: Table, first: int, stop: int, scratch: Table, sink: Any
) -> None:
    """For a seed that runs alone, pairs fill the lanes: `tiles` is [⌈S·A / WIDTH⌉, d]."""
    for tile in range(first // WIDTH, (stop + WIDTH - 1) // WIDTH):
        along_w = along_u = 0.0
        for i in range(len(w)):
            along_w, along_u = fma(tiles[tile, i], w[i, 0], along_w), fma(tiles[tile, i], u[i, 0], along_u)
        scratch[0], scratch[1] = along_w, along_u
        start = tile * WIDTH
        for pair in range(max(first, start), min(stop, start + WIDTH)):
            sink.put(pair, scratch[0, pair - start], scratch[1, pair - start])


def tile_all(matrices: Sequence[Floats], arena: Arena) -> list[Table]:
    """Each matrix [S·A, d] as `multiply_tiles` takes it, or empty where that would not pay."""
    pays = (
        arena.width == 1
        and not arena.dry
        and sum(matrix.nbytes for matrix in distinct(matrices)) <= MAX_TILED_BYTES
    )

    def tile(matrix: Floats) -> Table:
        if not pays:
            return Table(np.empty((0, 0, WIDTH)), WIDTH)
        padded = np.pad(matrix, [(0, -len(matrix) % WIDTH), (0, 0)])
        return Table(
            padded.reshape(len(padded) // WIDTH, WIDTH, -1 if matrix.size else 0).swapaxes(1, 2).copy(), WIDTH
        )

    return map_distinct(tile, matrices)
