"""ReLEX (Zhang et al., Algorithm 1): the optimistic core on a bilinear model, p(s'|s,a) = φᵀMψ(s').

    Qʲ = r + φᵀM̂Ψᵀv + β‖φ‖_{U⁻¹}        M̂ = U⁻¹ Σ φ ψ(s')ᵀK_ψ⁻¹        (eq. 4.1)

ΨK_ψ⁻¹Ψᵀ projects on Ψ's columns, so M̂Ψᵀv is the ridge fit of the projected v, and M̂ is never formed.
"""

from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.linalg import orth

from linrl.agents.lsvi_ucb import Minimum, OptimisticAgent, WithRadius, optimistic_agent
from linrl.base.arrays import Floats
from linrl.base.errors import InputError
from linrl.lanes import Arena, Stream, Table, fma, kernel, shared
from linrl.parts import (
    Agent,
    GreedyPolicy,
    LogRadius,
    Number,
    Probability,
    Problem,
    Regularization,
    Trajectory,
    adaptive_radius,
    new_regression,
)

Constant = Annotated[Number, Field(gt=0, le=1e12)]


class RelexAgent(NamedTuple):
    policy: GreedyPolicy
    core: OptimisticAgent
    basis: Table
    """Orthonormal rows that span Ψ's columns, [d', S], or none if those span everything"""
    projected: Table
    """Scratch, [S]"""

    @kernel
    def plan(self, episode: int, start: Table) -> None:
        self.policy.back_up(self, episode)

    @kernel
    def fill_q(self, episode: int, h: int, next_values: Table, q: Table) -> None:
        if len(self.basis) and h + 1 < len(self.policy.table):
            next_values = self.project(h + 1, next_values)
        self.core.fill_q(episode, h, next_values, q)

    @kernel
    def learn(self, trajectory: Trajectory) -> None:
        self.core.learn(trajectory)

    @kernel
    def project(self, h: int, values: Table) -> Table:
        """The values of unreachable states are left out. No transition's mean depends on them."""
        projected = self.projected
        for state in range(len(values)):
            projected[state] = 0.0
        for i in range(len(self.basis)):
            row, coefficient = self.basis[i], 0.0
            for state in range(len(values)):
                if self.policy.reachable[h, state]:
                    coefficient = fma(row[state], values[state], coefficient)
            for state in range(len(values)):
                projected[state] = fma(row[state], coefficient, projected[state])
        return projected


class Relex(WithRadius):
    name = "relex"
    label = "ReLEX"
    takes: ClassVar[Literal["none", "one", "many"]] = "many"

    rewards: Literal["known", "estimated"] = "known"
    radius: Literal["fixed", "anytime", "adaptive"] = "fixed"
    regularization: Regularization = None
    delta: Probability = 0.05
    c_m: Constant = 1.0
    c_phi: Constant = 1.0
    c_psi: Constant = 1.0
    c_psi_prime: Constant = 1.0

    @model_validator(mode="after")
    def _constants_are_used(self) -> Self:
        for key in ("c_m", "c_phi", "c_psi", "c_psi_prime"):
            if self.radius != "anytime" and getattr(self, key) != 1:
                raise ValueError(f"algo.{key} is a constant of Theorem 5.1's radius; set algo.radius=anytime")
        if self.is_adaptive and self.delta != 0.05:
            raise ValueError(f"algo.delta={self.delta} has no effect on the adaptive radius")
        return self

    @property
    def knows_rewards(self) -> bool:  # type: ignore[override]
        return self.rewards == "known"

    def make_radius(self, problem: Problem) -> LogRadius:
        """Theorem 5.1 with c_β = √c; the fixed radius folds its constants into c_β and puts K for k."""
        grows = self.radius == "anytime"
        value_range = problem.horizon * (self.c_psi * (self.c_m + self.c_psi_prime) if grows else 1)
        inside_log = problem.horizon * len(problem.representations) / self.delta
        inside_log *= self.c_phi if grows else problem.episodes
        if inside_log < 1:
            raise InputError(
                f"algo.c_phi={self.c_phi:g} makes the radius's logarithm negative; "
                f"use at least {self.c_phi / inside_log:g}"
            )
        # Estimated rewards add a LinUCB bonus of the same form, for targets of range 1.
        scale = (
            problem.c_beta * (value_range if self.knows_rewards else value_range + 1) * np.sqrt(problem.dims)
        )
        return LogRadius(shared(scale), shared(np.full_like(scale, np.log(inside_log))), grows)

    def unit_radius(self, problem: Problem) -> float:
        # A default that followed δ or the constants would cancel them.
        return Relex(radius=self.radius, rewards=self.rewards).make_radius(problem).typical()

    def agent(self, problem: Problem, arena: Arena, stream: Stream) -> Agent:
        ridge = new_regression(problem, arena, rewards=problem.rewards, measures_noise=self.is_adaptive)
        radius, basis = (
            adaptive_radius(problem, ridge) if self.is_adaptive else self.make_radius(problem),
            _basis(problem),
        )
        core = optimistic_agent(problem, arena, stream, ridge, radius, Minimum(), projects=len(basis) > 0)
        return RelexAgent(core.policy, core, shared(basis), arena.zeros(problem.states))

    def optimistic_core(self, agent: Any) -> OptimisticAgent:
        return agent.core

    @property
    def theory(self) -> str:
        return self.name if self.knows_rewards else f"{self.name} with algo.rewards={self.rewards}"


class MatrixRl(Relex):
    """MatrixRL (Yang and Wang 2020, as Zhang et al. state it): ReLEX on one representation."""

    name = "matrix_rl"
    label = "MatrixRL"
    takes = "one"


def _basis(problem: Problem) -> Floats:
    no_projection = np.empty((0, problem.states))
    psi = problem.next_state_features
    if psi is None:
        return no_projection
    basis = orth(psi).T
    if len(basis) < psi.shape[1]:
        raise InputError(
            f"next_state_features has {psi.shape[1]} columns of rank {len(basis)}, "
            "so K_ψ is not invertible; drop the dependent columns"
        )
    return no_projection if len(basis) == problem.states else basis
