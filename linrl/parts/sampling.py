"""Normal and gamma draws in lanes, for agents that need many.

Both are exact rejection samplers whose usual path has no logarithm, which would run one lane at a time.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from linrl.base.arrays import Floats
from linrl.lanes import (
    Lanes,
    Stream,
    Table,
    any_lane,
    exp,
    kernel,
    log,
    minimum,
    shared,
    sqrt,
    truncate,
    where,
)

LAYERS = 1024
TAIL_START = 4.038849846109504
"""Where the lowest layer's rectangle must end for `LAYERS` layers of equal area to cover the density."""


class Sampler(NamedTuple):
    """Quick normal and gamma draws. `new_sampler` makes it. Seeds that are not `active` draw nothing."""

    stream: Stream
    edges: Table
    """Layer n spans |x| < edges[n], and lies under the density for |x| < edges[n + 1]."""
    heights: Table
    """exp(−x²/2) at the edges"""

    @kernel
    def normal(self, active: Lanes) -> Lanes:
        """A standard normal, by Marsaglia and Tsang's ziggurat."""
        result, pending = 0.0, active
        while True:
            scaled = self.stream.uniform(pending) * LAYERS
            layer = truncate(scaled)
            x = (2.0 * (scaled - layer) - 1.0) * self.edges[layer]
            result = where(pending, x, result)
            pending = pending & (abs(x) >= self.edges[layer + 1])
            if not any_lane(pending):
                return result
            in_tail = pending & (layer == 0)
            if any_lane(in_tail):
                result = where(in_tail, where(x < 0.0, -1.0, 1.0) * self._tail(in_tail), result)
            low, high = self.heights[layer], self.heights[layer + 1]
            height = low + self.stream.uniform(pending) * (high - low)
            pending = pending & (layer > 0) & (height >= exp(-0.5 * x * x))

    @kernel
    def _tail(self, active: Lanes) -> Lanes:
        """A standard normal, given that it exceeds `TAIL_START`."""
        result, pending = 0.0, active
        while any_lane(pending):
            result = where(
                pending, sqrt(TAIL_START**2 - 2.0 * log(1.0 - self.stream.uniform(pending))), result
            )
            pending = pending & (self.stream.uniform(pending) * result > TAIL_START)
        return result

    @kernel
    def gamma(self, shape: Lanes, active: Lanes) -> Lanes:
        """A gamma draw with `shape` ≥ 1 and scale 1, or 0 where not `active` (Marsaglia and Tsang)."""
        d = where(active, shape, 1.0) - 1 / 3
        c = 1.0 / sqrt(9.0 * d)
        result, pending = 0.0, active
        while any_lane(pending):
            y = c * self.normal(pending)
            root, u = 1.0 + y, self.stream.uniform(pending)
            # Accept if log(1 − u) < 3d·(log(1 + y) − y + y²/2 − y³/3), of which this is Taylor's bound.
            accepted = u * minimum(root, 1.0) > 0.75 * d * (y * y) * (y * y)
            if any_lane(pending & ~accepted):
                accepted |= (root > 0.0) & (log(1.0 - u) < 3.0 * d * (log(root) - y + y * y * (0.5 - y / 3)))
            result = where(pending & accepted, d * root * root * root, result)
            pending = pending & ~accepted
        return result


def new_sampler(stream: Stream) -> Sampler:
    """A source of normal and gamma draws.

    Args:
        stream: What `Algorithm.agent` was given.
    """
    return Sampler(stream, shared(_edges()), shared(np.exp(-(_edges() ** 2) / 2)))


@cache
def _edges() -> Floats:
    def density(x: float) -> float:
        return math.exp(-x * x / 2)

    area = TAIL_START * density(TAIL_START) + math.sqrt(math.pi / 2) * math.erfc(TAIL_START / math.sqrt(2))
    edges = [area / density(TAIL_START), TAIL_START]
    while len(edges) < LAYERS:
        edges.append(math.sqrt(-2 * math.log(density(edges[-1]) + area / edges[-1])))
    return np.array([*edges, 0.0])
