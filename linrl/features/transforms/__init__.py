"""Transforms: each takes representations and returns a new one. See docs/representations.md.

All take `name`, and either `stages`, counted from 1, or `h`, counted from 0 as in `rep.dense(h)`.
"""

from linrl.features.transforms.coordinates import (
    combine,
    concatenate,
    lift,
    linear_map,
    normalise,
    one_hot,
    pad,
)
from linrl.features.transforms.misspecification import misspecify
from linrl.features.transforms.unisoft import derank, minimal_unisoft, split

__all__ = [
    "combine",
    "concatenate",
    "derank",
    "lift",
    "linear_map",
    "minimal_unisoft",
    "misspecify",
    "normalise",
    "one_hot",
    "pad",
    "split",
]
