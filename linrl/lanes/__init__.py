"""Compiled code that is written for one seed and runs for a block of seeds, one in each SIMD lane.

A kernel reads like scalar code. Its numbers are `Lanes`, its arrays are `Table`s, and a branch on
a seed's data becomes `where`. Lanes never mix, so a seed's arithmetic is the same in any block.
"""

from linrl.lanes.arena import Arena
from linrl.lanes.kernels import kernel
from linrl.lanes.stream import Stream
from linrl.lanes.table import Table, nested, shared
from linrl.lanes.values import (
    Lanes,
    any_lane,
    cos,
    exp,
    fma,
    highest,
    in_lane,
    log,
    lowest,
    maximum,
    minimum,
    sqrt,
    truncate,
    where,
)

__all__ = [
    "Arena",
    "Lanes",
    "Stream",
    "Table",
    "any_lane",
    "cos",
    "exp",
    "fma",
    "highest",
    "in_lane",
    "kernel",
    "log",
    "lowest",
    "maximum",
    "minimum",
    "nested",
    "shared",
    "sqrt",
    "truncate",
    "where",
]
