"""The rewards that a learner observes: their noise, and their map into the learner's units."""

from typing import Literal, NamedTuple

import numpy as np

from linrl.base.arrays import Floats

Noise = Literal["bernoulli", "gaussian", "none", "outcome"]

SLACK = 1e-6
"""Rounding may take a reward outside its range by this share of the range."""


class RewardScale(NamedTuple):
    """A learner sees a reward r as (r − shift) / unit, whose mean lies in [low, high]."""

    shift: float
    unit: float
    low: float
    high: float

    @classmethod
    def shifted(cls, least: float, greatest: float) -> "RewardScale":
        """Maps the range onto [0, 1]. Rewards stay linear only in features that span a constant."""
        return cls(least, greatest - least or 1.0, 0.0, 1.0)

    @classmethod
    def unshifted(cls, least: float, greatest: float) -> "RewardScale":
        """Maps the range into [−1, 1], and keeps 0 at 0."""
        unit = max(-least, greatest)
        if least >= -SLACK * unit:
            return cls(0.0, unit or 1.0, 0.0, 1.0)
        return cls(0.0, unit, least / unit, max(greatest / unit, 0.0))

    def apply(self, rewards: Floats) -> Floats:
        """Clipping moves only rounding errors, and rewards in states that no policy reaches."""
        is_identity = (self.shift, self.unit) == (0, 1)
        if is_identity and self.low <= rewards.min(initial=0) and rewards.max(initial=0) <= self.high:
            return rewards
        with np.errstate(over="ignore"):
            return np.clip((rewards - self.shift) / self.unit, self.low, self.high)

    def __str__(self) -> str:
        if not self.shift:
            return "r" if self.unit == 1 else f"r / {self.unit:g}"
        moved = f"r {'-' if self.shift > 0 else '+'} {abs(self.shift):.8g}"
        return moved if self.unit == 1 else f"({moved}) / {self.unit:g}"


def lies_within(inner: tuple[float, float], outer: tuple[float, float]) -> bool:
    """Up to rounding, which is judged by the size of `inner`, so that tiny costs are not within [0, 1]."""
    slack = SLACK * min(max(map(abs, inner)), outer[1] - outer[0])
    return outer[0] - slack <= inner[0] and inner[1] <= outer[1] + slack
