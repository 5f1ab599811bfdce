"""Hashes that tell one problem's arrays from another's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from linrl.base.arrays import digest, map_distinct
from linrl.base.rounding import sample


def fingerprint(parts: Sequence[Any], origin: Any = None) -> str:
    """A hash of arrays and other values.

    A user's arrays count to the last bit. The last bits of arrays that linrl computed depend on the
    machine's BLAS, so those count by their `origin`: the code, settings and inputs that made them. A coarse
    sketch of their values is added, in case a library changes its random numbers.
    """
    return digest(parts if origin is None else [origin, *map_distinct(_sketch, parts)])


def _sketch(part: Any) -> Any:
    if not isinstance(part, np.ndarray):
        return part
    values = sample(part)
    weights = np.sqrt(np.arange(2, len(values) + 2))
    return part.shape, f"{np.sum(weights * np.abs(values)):.4e}"
