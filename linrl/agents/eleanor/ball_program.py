"""A linear objective over a polyhedron and a product of unit balls: ELEANOR's program for one policy.

    maximise c₀ + g₀ᵀx    subject to    c_r + g_rᵀx ≥ 0 for r ≥ 1,    ‖x_h‖ ≤ 1 for each block h

Multipliers μ ≥ 0 give the upper bound c₀ + Σ μ_r c_r + Σ_h ‖y_h‖ with y = g₀ + Σ μ_r g_r, attained by
x_h = y_h / ‖y_h‖. If that x meets the constraints, tightly where μ_r > 0, it is the optimum. μ = 0 is the
closed form; coordinate descent tightens it. What is neither certified nor pruned goes to Clarabel.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import clarabel
import numba
import numpy as np
from numba.extending import register_jitable
from scipy import sparse

from linrl.base.arrays import Floats, Integers
from linrl.base.errors import InputError
from linrl.lanes import Arena, Table, kernel, shared

METHODS = ("closed_form", "multipliers", "convex_solver")
CLOSED_FORM, MULTIPLIERS, CONVEX_SOLVER = range(len(METHODS))

SLACK_TOLERANCE = 1e-11
"""A constraint is met, or tight, within this much, relative to 1 + |c_r|."""
DESCENT_STEPS = 200
NEWTON_STEPS = 30
SOLVER_ATTEMPTS = ((1e-11, 1e-12), (1e-8, 1e-12), (1e-8, 1e-8))
"""Clarabel's tolerance and regularization. The last pair is its default, which stalls on thin polyhedra."""


class BallProgram(NamedTuple):
    """It serves one seed at a time, so its tables are common to the block."""

    offsets: Table
    """c, [rows]"""
    slopes: Table
    """g, [rows, D]"""
    edges: Table
    """Block h is x[edges[h]:edges[h + 1]]"""
    point: Table
    """x, [D]"""
    direction: Table
    """y, [D]"""
    multipliers: Table

    @kernel
    def solve(self, rows: int, needed: float) -> tuple[float, int]:
        """The optimum over the first `rows`, at `point`, and its method. Below `needed` it may be −∞."""
        for row in range(rows):
            self.multipliers[row] = 1.0 if row == 0 else 0.0
        for step in range(DESCENT_STEPS):
            method = MULTIPLIERS if step else CLOSED_FORM
            if self.bound(rows) < needed:
                return -np.inf, method
            row = self.worst_row(rows)
            if row == 0:
                return self.at_point(0), method
            self.descend(row)
        if not self.call_solver(rows):
            return -np.inf, CONVEX_SOLVER
        return self.at_point(0), CONVEX_SOLVER

    @kernel
    def at_point(self, row: int) -> float:
        total = self.offsets[row]
        for i in range(len(self.point)):
            total += self.slopes[row, i] * self.point[i]
        return total

    @kernel
    def bound(self, rows: int) -> float:
        """The bound of the current multipliers. Sets `direction` and `point`."""
        total = 0.0
        for row in range(rows):
            total += self.multipliers[row] * self.offsets[row]
        for h in range(len(self.edges) - 1):
            squared_norm = 0.0
            for i in range(self.edges[h], self.edges[h + 1]):
                y = 0.0
                for row in range(rows):
                    y += self.multipliers[row] * self.slopes[row, i]
                self.direction[i] = y
                squared_norm += y * y
            norm = math.sqrt(squared_norm)
            scale = 1.0 / norm if norm > 0.0 else 0.0
            for i in range(self.edges[h], self.edges[h + 1]):
                self.point[i] = scale * self.direction[i]
            total += norm
        return total

    @kernel
    def worst_row(self, rows: int) -> int:
        """The constraint that is furthest from the certificate, or 0 if that holds."""
        worst, largest = 0, SLACK_TOLERANCE
        for row in range(1, rows):
            slack = self.at_point(row) / (1.0 + abs(self.offsets[row]))
            error = abs(slack) if self.multipliers[row] > 0.0 else -slack
            if not error <= largest:
                worst, largest = row, error
        return worst

    @kernel
    def descend(self, row: int) -> None:
        """Minimise the bound over one multiplier, by Newton's method within a bracket."""
        floor = -self.multipliers[row]
        low, high, change, stride = -np.inf, np.inf, 0.0, 0.25
        for _ in range(NEWTON_STEPS):
            slack, curvature = self.derivatives(row, change)
            if abs(slack) <= 0.1 * SLACK_TOLERANCE or (slack > 0.0 and change == floor):
                break
            low, high = (change, high) if slack < 0.0 else (low, change)
            newton = -slack / max(curvature, 1e-300)
            change = max(change + min(max(newton, -stride), stride), floor)
            stride *= 1.5
            if not low < change < high:
                if math.isinf(low + high):  # The step is below rounding.
                    break
                change = 0.5 * (low + high)
        self.multipliers[row] += change

    @kernel
    def derivatives(self, row: int, change: float) -> tuple[float, float]:
        """The bound's first two in the row's multiplier, were that to `change`. The first is the slack."""
        slack, curvature = self.offsets[row], 0.0
        for h in range(len(self.edges) - 1):
            yy = yg = gg = 0.0
            for i in range(self.edges[h], self.edges[h + 1]):
                g = self.slopes[row, i]
                y = self.direction[i] + change * g
                yy, yg, gg = yy + y * y, yg + y * g, gg + g * g
            if yy > 0.0:
                inverse = 1.0 / math.sqrt(yy)
                slack += yg * inverse
                curvature += (gg - (yg * inverse) ** 2) * inverse
        return slack, curvature

    @kernel
    def call_solver(self, rows: int) -> bool:
        """Whether the program is feasible. Python takes arrays, and tables are bare pointers."""
        offsets, slopes = np.empty(rows), np.empty((rows, len(self.point)))
        edges = np.empty(len(self.edges), np.int64)
        for row in range(rows):
            offsets[row] = self.offsets[row]
            for i in range(len(self.point)):
                slopes[row, i] = self.slopes[row, i]
        for h in range(len(edges)):
            edges[h] = self.edges[h]
        point = _in_python(offsets, slopes, edges)
        for i in range(len(point)):
            self.point[i] = point[i]
        return len(point) > 0


@register_jitable
def _in_python(offsets: Floats, slopes: Floats, edges: Integers) -> Floats:
    with numba.objmode(point="float64[::1]"):
        point = solve_conic(offsets, slopes, edges)
    return point


def solve_conic(offsets: Floats, slopes: Floats, edges: Integers) -> Floats:
    """The optimal x by Clarabel's interior-point method, or an empty array if none is feasible."""
    size, constraints = slopes.shape[1], len(offsets) - 1
    # Clarabel asks that b − Ax lie in the cones. That of block h holds (1, x_h).
    norms = np.linalg.norm(slopes, axis=1)
    norms[norms == 0] = 1
    a = np.zeros((constraints + size + len(edges) - 1, size))
    b = np.zeros(len(a))
    a[:constraints] = -slopes[1:] / norms[1:, None]
    b[:constraints] = (offsets[1:] + SLACK_TOLERANCE * (1 + np.abs(offsets[1:]))) / norms[1:]
    cones = [clarabel.NonnegativeConeT(constraints)]
    for h, (first, stop) in enumerate(pairwise(edges.tolist())):
        b[constraints + h + first] = 1
        a[constraints + h + 1 + first :][: stop - first, first:stop] = -np.eye(stop - first)
        cones.append(clarabel.SecondOrderConeT(1 + stop - first))
    program = sparse.csc_array((size, size)), -slopes[0] / norms[0], sparse.csc_array(a), b, cones
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    for attempt, (tolerance, regularization) in enumerate(SOLVER_ATTEMPTS, start=1):
        settings.tol_feas = settings.tol_gap_abs = settings.tol_gap_rel = tolerance
        settings.static_regularization_constant = regularization
        solution = clarabel.DefaultSolver(*program, settings).solve()
        status = str(solution.status)
        if status == "Solved" or (status == "AlmostSolved" and attempt == len(SOLVER_ATTEMPTS)):
            return np.array(solution.x)
        if status.endswith("PrimalInfeasible"):
            return np.empty(0)
    raise InputError(
        f"one of ELEANOR's programs is too ill-conditioned for Clarabel ({status}); "
        "use a larger algo.regularization, or algo.solver=approximate"
    )


def new_ball_program(arena: Arena, rows: int, dims: list[int]) -> BallProgram:
    return BallProgram(
        offsets=arena.common(rows, dtype=float),
        slopes=arena.common(rows, sum(dims), dtype=float),
        edges=shared(np.cumsum([0, *dims])),
        point=arena.common(sum(dims), dtype=float),
        direction=arena.common(sum(dims), dtype=float),
        multipliers=arena.common(rows, dtype=float),
    )
