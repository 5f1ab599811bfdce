"""Compiled code that is written for one seed and runs for a block of seeds, one in each SIMD lane.

A kernel reads like scalar code. Its numbers are `Lanes`, its arrays are `Table`s, and a branch on
a seed's data becomes `where`. Lanes never mix, so a seed's arithmetic is the same in any block.
"""

from linrl.lanes.arena import Arena
from linrl.lanes.kernels import Compiled, compile_for, kernel
from linrl.lanes.stream import Stream, seeded_stream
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
    "Compiled",
    "Lanes",
    "Stream",
    "Table",
    "any_lane",
    "compile_for",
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
    "seeded_stream",
    "shared",
    "sqrt",
    "truncate",
    "where",
]
