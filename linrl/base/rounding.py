"""How coarsely a user's numbers were rounded, judged from their values: a file's dtype often hides it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from linrl.base.arrays import Flags, Floats, distinct

FLOAT64, FLOAT32, FLOAT16 = (float(np.finfo(kind).eps) for kind in (np.float64, np.float32, np.float16))
MOST_DIGITS = 10
FEWEST_DIGITS = 4
"""Shorter decimals, such as 0.25, are taken to be exact."""


class Decimals(NamedTuple):
    """All entries of an array have at most `digits` significant digits, and so may be off by `error`."""

    digits: int
    error: float


NOT_DECIMAL = Decimals(0, 0.0)


def entry_errors(values: Floats) -> Floats:
    """How far binary rounding may have moved each entry."""
    return np.abs(values) * np.where(_is_rounded_to_float32(values), FLOAT32, 2 * FLOAT64)


def precision_of(arrays: Iterable[Floats]) -> float:
    """The relative error of binary rounding: float32's if an array passed through float32."""
    for array in distinct(arrays):
        # The sample spares a pass over large float64 arrays.
        is_float32 = _fits(sample(array), np.float32).all() and _fits(array, np.float32).all()
        if is_float32 and (_is_rounded_to_float32(array).any() or _fills_float32(sample(array))):
            return FLOAT32
    return FLOAT64


def coarse_precision_of(array: Floats) -> float:
    """As `precision_of`, but allowing that the array was typed with few digits or stored as float16.

    It is relative to the largest entry. Such an array may also be exact, so try `precision_of` first.
    """
    if _fits(sample(array), np.float16).all() and _fits(array, np.float16).all():
        mantissas = np.frexp(array[array % 1 != 0])[0]
        if (mantissas * 2**9 % 1 != 0).any():  # Some fraction uses the last two of float16's 11 bits.
            return FLOAT16 / 2
    decimals = decimals_of(array)
    if decimals.digits >= FEWEST_DIGITS:
        return max(decimals.error / float(np.abs(array).max()), precision_of([array]))
    return precision_of([array])


def decimals_of(array: Floats) -> Decimals:
    if _decimals(sample(array)) is None:
        return NOT_DECIMAL
    return _decimals(array) or NOT_DECIMAL


def typical_size(values: Floats) -> float:
    """The lower quartile of the distinct magnitudes other than 0, which huge penalties do not move."""
    sizes = np.unique(np.abs(values[values != 0]))
    return float(sizes[(len(sizes) - 1) // 4]) if len(sizes) else 0.0


def sample(array: Floats) -> Floats:
    """About a thousand entries, evenly spread."""
    return array.flat[:: array.size // 1000 + 1]


def _decimals(array: Floats) -> Decimals | None:
    sizes = np.unique(np.abs(array[np.abs(array) > 1e-300]))
    if _is_short_binary(sizes).all():
        return NOT_DECIMAL
    leading_places = 10.0 ** np.floor(np.log10(sizes))
    for digits in range(1, MOST_DIGITS + 1):
        last_places = leading_places * 10.0 ** (1 - digits)
        counts = sizes / last_places
        is_longer = np.abs(counts - counts.round()) > 8 * FLOAT64 * counts
        if not is_longer.any():
            return Decimals(digits, float(last_places.max()) / 2)
        sizes, leading_places = sizes[is_longer], leading_places[is_longer]
    return None


def _is_rounded_to_float32(values: Floats) -> Flags:
    return _fits(values, np.float32) & ~_is_short_binary(values)


def _fills_float32(values: Floats) -> bool:
    """From 8,192 up, every float32 is a short binary number. Rounded ones show by using all 24 bits."""
    inexact = np.unique(values[(values % 1 != 0) | (np.abs(values) > 2**24)])
    return bool(np.count_nonzero(np.frexp(inexact)[0] * 2**22 % 1) >= 2)


def _is_short_binary(values: Floats) -> Flags:
    """Integers, and fractions such as 7/8, fit in float32 without having been rounded."""
    return np.asarray(values % 2.0**-10 == 0)


def _fits(values: Floats, kind: type) -> Flags:
    with np.errstate(over="ignore"):
        return np.asarray(values.astype(kind) == values)
