"""The settings that a search varies, and the values that it may give them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from numbers import Real
from typing import Any, Literal, NamedTuple, Self

from pydantic import StrictBool, StrictInt, model_validator

from linrl.base.settings import Number, Settings

Point = dict[str, Any]
"""A value for each axis, by key."""
Edge = Literal["lowest", "highest"]


class Span(Settings):
    """All numbers from `low` to `high`; whole ones if both are written so."""

    low: StrictInt | Number
    high: StrictInt | Number
    log: StrictBool = False

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("a range needs low below high, and with log a positive low")
        return self

    def edge(self, value: float) -> Edge | None:
        """Draws seldom hit an end, so its outer tenth counts."""
        low, high, value = map(math.log if self.log else float, (self.low, self.high, value))
        place = (value - low) / (high - low)
        return "lowest" if place < 0.1 else "highest" if place > 0.9 else None


class Decades(NamedTuple):
    """The powers of ten by which a default is multiplied, and the widest step between two."""

    low: float
    high: float
    widest_step: float

    def multiples(self, count: int) -> list[float]:
        """Evenly spaced, with 1 among them. Too few to cover the range stay close to 1."""
        width = self.high - self.low
        step = min(self.widest_step, width / max(count - 1, 1))
        below = round((count - 1) * -self.low / width)
        return sorted({rounded(10 ** (step * (n - below))) for n in range(count)})


C_BETA_DECADES = Decades(-1.5, 1, 0.5)
CHOSEN_LAMBDA_DECADES = Decades(-2, 4, 2)
FIXED_LAMBDA_DECADES = Decades(-4, 2, 2)
"""For a default that is the same on every problem. It is usually 1, and too large."""


@dataclass(frozen=True)
class Axis:
    """One setting, with either the `values` to try or a `span` to draw from."""

    key: str
    values: Sequence[Any] = ()
    span: Span | None = None
    decades: Decades | None = None
    """If set, the axis holds multiples of each job's default."""

    @classmethod
    def around_default(cls, key: str, decades: Decades) -> Self:
        span = Span(low=rounded(10.0**decades.low), high=rounded(10.0**decades.high), log=True)
        return cls(key, span=span, decades=decades)

    def edge(self, value: Any) -> Edge | None:
        """Which end `value` lies at, if any. Only numbers have ends."""
        if self.span:
            return self.span.edge(value)
        if len(self.values) < 2 or not all(map(is_number, self.values)):
            return None
        return "lowest" if value == min(self.values) else "highest" if value == max(self.values) else None


def config_key(key: str) -> str:
    """An axis's key as `linrl run` takes it."""
    return key if key in ("c_beta", "reps") else f"algo.{key}"


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def rounded(value: float) -> float:
    """To three figures, so that the value in the report is the one that ran."""
    return float(f"{value:.3g}")


def listed_points(axes: Sequence[Axis]) -> int:
    return math.prod(len(axis.values) for axis in axes if axis.values)


def within_budget(axes: Sequence[Axis], budget: int) -> list[Axis]:
    """c_beta and λ share what the listed values leave of the budget, with about 3 values to every 2."""
    room = budget // listed_points(axes)
    counts = {axis.key: room for axis in axes if axis.decades}
    if len(counts) == 2:
        counts["regularization"] = round(math.sqrt(room * 2 / 3))
        counts["c_beta"] = room // counts["regularization"]
    return [
        replace(axis, values=axis.decades.multiples(counts[axis.key]), span=None) if axis.decades else axis
        for axis in axes
    ]


def grid_points(axes: Sequence[Axis]) -> list[Point]:
    keys = [axis.key for axis in axes]
    return [dict(zip(keys, values, strict=True)) for values in product(*(axis.values for axis in axes))]
