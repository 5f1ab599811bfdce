"""Sparse transition rows that several families share."""

from typing import Any

import numpy as np
from scipy import sparse

from linrl.base.arrays import Integers


def deterministic_rows(next_states: Integers, states: int) -> Any:
    """The CSR array [S·A, S] in which pair (s, a) leads to `next_states[s, a]`."""
    pairs = next_states.size
    return sparse.csr_array((np.ones(pairs), next_states.ravel(), np.arange(pairs + 1)), (pairs, states))
