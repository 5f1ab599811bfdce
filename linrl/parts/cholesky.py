"""A design matrix kept as Λ = UᵀDU, with U unit upper triangular and D⁻¹ stored on its diagonal.

Updating this factor stays accurate where updating Λ⁻¹ (Sherman and Morrison) drifts.
"""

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
    """v ← U⁻¹v. After `substitute_forward`, that completes v ← Λ⁻¹v."""
    last = len(vector) - 1
    for i in range(last - 1, -1, -1):
        row, total = factor[i], vector[i]
        # The newest entry comes last, so that the sum need not wait for it.
        for k in range(last, i, -1):
            total = fma(-row[k], vector[k], total)
        vector[i] = total
