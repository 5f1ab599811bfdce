"""ELEANOR (Zanette et al. 2020, with the radius of Papini et al., Thm 8): optimism at the start state alone.

Each episode it solves the program of `program`, and acts greedily on the solution.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from linrl.agents.eleanor.approximate import new_approximate
from linrl.agents.eleanor.ball_program import METHODS
from linrl.agents.eleanor.exact import new_exact
from linrl.agents.eleanor.program import Program, new_program
from linrl.base.errors import InputError
from linrl.features import Representation
from linrl.lanes import Arena, Stream, Table, kernel
from linrl.parts import (
    Agent,
    Algorithm,
    GreedyPolicy,
    Probability,
    Problem,
    Regularization,
    Trajectory,
)

MAX_POLICIES = 20_000
MAX_FEATURE_ENTRIES = 10_000


class EleanorAgent(NamedTuple):
    policy: GreedyPolicy
    program: Program
    solver: Any
    c_beta: float
    delta: float

    @kernel
    def plan(self, episode: int, start: Table) -> None:
        program, horizon = self.program, len(self.program.radii)
        for h in range(horizon):
            dim = len(program.perturbations[h])
            program.radii[h] = self.c_beta * radius(episode, dim, horizon, self.delta)
        self.solver.solve(program, episode, start)
        program.evaluate(start[0])
        program.choose()

    @kernel
    def learn(self, trajectory: Trajectory) -> None:
        self.program.ridge.learn(trajectory)


@kernel
def radius(episode: int, dim: int, horizon: int, delta: float) -> float:
    """Papini et al., eq. 32, with its 1 outside the root."""
    k = float(episode)
    covering = dim * math.log1p(4.0 * math.sqrt(dim * k))
    confidence = math.log(2.0 * horizon * k * k / delta)
    return horizon * (math.sqrt(dim / 2 * math.log1p(k / dim) + covering + confidence) + 1.0)


class Eleanor(Algorithm):
    name = "eleanor"
    takes = "one"
    wide_blocks = False

    solver: Literal["exact", "approximate"] = "exact"
    regularization: Regularization = None
    delta: Probability = 0.05

    @property
    def label(self) -> str:  # type: ignore[override]
        return "ELEANOR" if self.solver == "exact" else "ELEANOR (approximate)"

    @property
    def theory(self) -> str:
        return self.name if self.solver == "exact" else f"{self.name} with algo.solver={self.solver}"

    def unit_radius(self, problem: Problem) -> float:
        dims = problem.representations[0].dims
        return sum(radius(1000, dim, problem.horizon, 0.05) for dim in dims) / len(dims)

    def agent(self, problem: Problem, arena: Arena, stream: Stream) -> Agent:
        if self.solver == "exact":
            _require_small(problem)
            features = problem.representations[0]
            dense = Representation(features.name, [features.dense(h) for h in range(problem.horizon)])
            problem = replace(problem, representations=(dense,))
        program = new_program(problem, arena, stream)
        solver = (new_exact if self.solver == "exact" else new_approximate)(problem, arena)
        return EleanorAgent(program.policy, program, solver, problem.c_beta, self.delta)

    def side_tables(self, problem: Problem, agent: Any, lane: int) -> Mapping[str, Mapping[str, Any]]:
        if self.solver != "exact":
            return {}
        return {"solver": {"method": METHODS, "episodes": agent.solver.tally.array[:, lane]}}

    def remarks(self, read_table: Callable[..., Any]) -> list[str]:
        if self.solver != "exact":
            return ["The approximate solver is a heuristic: ELEANOR's guarantees do not cover these curves."]
        episodes = read_table("solver").groupby("method")["episodes"].sum()
        shares = [f"{method.replace('_', ' ')} {episodes[method] / episodes.sum():.2%}" for method in METHODS]
        return [f"Episodes solved exactly, by {', '.join(shares)}."]


def _require_small(problem: Problem) -> None:
    """The search covers the start state's action and every state's action at the later stages."""
    choices = 1 + problem.states * (problem.horizon - 1)
    entries = problem.states * problem.actions * sum(problem.representations[0].dims)
    if choices * math.log(problem.actions) > math.log(MAX_POLICIES):
        excess = f"{MAX_POLICIES:,} policies and this problem has {problem.actions}^{choices}"
    elif entries > MAX_FEATURE_ENTRIES:
        excess = f"{MAX_FEATURE_ENTRIES:,} feature entries and this problem has {entries:,}"
    else:
        return
    raise InputError(
        f"ELEANOR's exact solver takes up to {excess}; algo.solver=approximate runs a heuristic in its place"
    )
