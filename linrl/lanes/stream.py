"""Random numbers for each seed: NumPy's SFC64 generator, stepped in lanes.

Every draw takes `active`; the other seeds' streams stand still, so no seed depends on its block.
"""

import math
from typing import NamedTuple

import numpy as np

from linrl.lanes.arena import Arena
from linrl.lanes.kernels import kernel
from linrl.lanes.table import Table
from linrl.lanes.values import Lanes, cos, log, sqrt, where


class Stream(NamedTuple):
    """A seed's random numbers. Pass True as `active`, or a condition for the seeds that should draw."""

    state: Table

    @kernel
    def uniform(self, active: Lanes) -> Lanes:
        """The next value of `Generator(SFC64(...)).random()`, in [0, 1)."""
        state = self.state
        a, b, c, counter = state[0], state[1], state[2], state[3]
        bits = a + b + counter
        state[0] = where(active, b ^ (b >> 11), a)
        state[1] = where(active, c + (c << 3), b)
        state[2] = where(active, ((c << 24) | (c >> 40)) + bits, c)
        state[3] = counter + active
        return (bits >> 11) * 2.0**-53

    @kernel
    def normal(self, active: Lanes) -> Lanes:
        """A standard normal from two uniforms (Box and Muller)."""
        length = sqrt(-2.0 * log(1.0 - self.uniform(active)))
        return length * cos(2.0 * math.pi * self.uniform(active))


def seeded_stream(arena: Arena, purpose: int) -> Stream:
    """Streams of one seed with different `purpose` are independent."""
    generators = [np.random.SFC64(np.random.SeedSequence(seed, spawn_key=[purpose])) for seed in arena.seeds]
    states = np.stack([generator.state["state"]["state"] for generator in generators], axis=-1)
    return Stream(arena.by_seed(states.view(np.int64)))
