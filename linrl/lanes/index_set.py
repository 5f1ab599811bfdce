"""A set of indices as a table of bits, common to a block. Listing it costs a 64th of a scan."""

from numba.cpython.unsafe.numbers import trailing_zeros

from linrl.lanes.arena import Arena
from linrl.lanes.kernels import kernel
from linrl.lanes.table import Table


def new_index_set(arena: Arena, size: int) -> Table:
    return arena.common(size // 64 + 1)


@kernel
def include(words: Table, index: int) -> None:
    words[index >> 6] |= 1 << (index & 63)


@kernel
def drain(words: Table, indices: Table) -> int:
    """Empty the set into `indices`, in increasing order, and return their count."""
    count = 0
    for position in range(len(words)):
        word = words[position]
        words[position] = 0
        while word:
            indices[count] = 64 * position + trailing_zeros(word)
            word &= word - 1
            count += 1
    return count
