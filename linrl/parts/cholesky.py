"""A design matrix kept as Λ = UᵀDU, with U unit upper triangular and D⁻¹ stored on its diagonal.

Updating this factor stays accurate where updating Λ⁻¹ (Sherman and Morrison) drifts.
"""

import numpy as np

from linrl.base.arrays import Floats
from linrl.lanes import Lanes, Table, fma, kernel


@kernel
def add_outer_product(factor: Table, vector: Table) -> Lanes:
    """Λ ← Λ + vvᵀ. Returns 1 + ‖v‖²_{Λ⁻¹} under the old Λ, and leaves Λ⁻¹v under the new in `vector`."""
    growth = 1.0
    for i in range(len(vector)):
        row, pivot = factor[i], vector[i]
        scaled = pivot * row[i]
        grown = fma(pivot, scaled, growth)
        shrink = 1.0 / grown
        gain = scaled * shrink
        row[i] *= growth * shrink
        growth = grown
        for k in range(i + 1, len(vector)):
            entry = row[k]
            rest = fma(-pivot, entry, vector[k])
            row[k] = fma(gain, rest, entry)
            vector[k] = rest
        vector[i] = gain
    substitute_back(factor, vector)
    return growth


@kernel
def substitute_forward(factor: Table, vector: Table) -> Lanes:
    """v ← D⁻¹U⁻ᵀv. Returns ‖v‖²_{Λ⁻¹} of the given v."""
    squared_norm = 0.0
    for i in range(len(vector)):
        row, pivot = factor[i], vector[i]
        for k in range(i + 1, len(vector)):
            vector[k] = fma(-pivot, row[k], vector[k])
        scaled = pivot * row[i]
        vector[i] = scaled
        squared_norm = fma(pivot, scaled, squared_norm)
    return squared_norm


@kernel
def substitute_back(factor: Table, vector: Table) -> None:
    """v ← U⁻¹v."""
    last = len(vector) - 1
    for i in range(last - 1, -1, -1):
        row, total = factor[i], vector[i]
        # The newest entry comes last, so that the sum need not wait for it.
        for k in range(last, i, -1):
            total = fma(-row[k], vector[k], total)
        vector[i] = total


@kernel
def solve(factor: Table, vector: Table) -> Lanes:
    """v ← Λ⁻¹v. Returns ‖v‖²_{Λ⁻¹} of the given v."""
    squared_norm = substitute_forward(factor, vector)
    substitute_back(factor, vector)
    return squared_norm


@kernel
def multiply(factor: Table, vector: Table) -> None:
    """v ← Λv."""
    for i in range(len(vector)):
        total = vector[i]
        for k in range(i + 1, len(vector)):
            total = fma(factor[i, k], vector[k], total)
        vector[i] = total / factor[i, i]
    for i in range(len(vector) - 1, -1, -1):
        pivot = vector[i]
        for k in range(i + 1, len(vector)):
            vector[k] = fma(factor[i, k], pivot, vector[k])


def root(factors: Floats) -> Floats:
    """R = D^½U, [lanes, d, d], from factors [d, d, lanes]."""
    factors = np.moveaxis(factors, -1, 0)
    unit = np.triu(factors, 1) + np.eye(factors.shape[1])
    return unit / np.sqrt(np.diagonal(factors, axis1=1, axis2=2))[..., None]
