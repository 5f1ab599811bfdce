"""LSVI-LEADER with the radius c_beta · scale · √log(1 + k), compiled."""

import math
from typing import NamedTuple

from linrl import OptimisticAlgorithm, kernel


class Radius(NamedTuple):
    scale: float

    @kernel
    def at(self, episode, h, j):
        return self.scale * math.sqrt(math.log(1 + episode))


class LogRadius(OptimisticAlgorithm):
    scale: float = 4.0

    def make_radius(self, problem):
        return Radius(problem.c_beta * self.scale)

    def unit_radius(self, problem):
        return 4.0 * math.sqrt(math.log(1000))
