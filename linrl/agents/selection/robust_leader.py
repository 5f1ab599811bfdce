"""LSVI-LEADER for candidates that may be wrong. It is a heuristic, without a proof; see docs/robust.md.

Over the candidates that `screening` keeps at a stage, with Uⱼ = estimateⱼ + bonusⱼ, Q is the largest of

    minⱼ Uⱼ                                  the rule of Papini et al., Algorithm 1
    maxⱼ estimateⱼ + floor · minⱼ bonusⱼ     so that no candidate can hide a pair that another rates highly
    maxⱼ (Uⱼ − βⱼ/√trials)                   nor one of which another knows next to nothing
"""

import math
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from linrl.agents.lsvi_ucb import OptimisticAgent, OptimisticAlgorithm
from linrl.agents.selection.audit import Audit, candidate_table, describe_candidates, new_audit
from linrl.agents.selection.screening import REVIEW_PERIOD, Screening, new_screening
from linrl.lanes import Arena, Lanes, Stream, Table, kernel, maximum, minimum, where
from linrl.parts import (
    Agent,
    GreedyPolicy,
    LogRadius,
    NonNegative,
    Number,
    Problem,
    Trajectory,
    solo_radii,
)


class FlooredMinimum(NamedTuple):
    """Its tables are [N], and describe the stage being planned."""

    exclusions: Table
    """∞ for a candidate that is set aside, else 0"""
    margins: Table
    """β/√trials"""
    floor: float
    has_floor: bool

    @kernel
    def combine(self, estimate: Table, bonus: Table, residual: Table) -> Lanes:
        least_upper = least_bonus = np.inf
        best_estimate = untried = -np.inf
        for j in range(len(estimate)):
            kept_estimate, kept_bonus = estimate[j] - self.exclusions[j], bonus[j] + self.exclusions[j]
            least_upper = minimum(least_upper, estimate[j] + kept_bonus)
            least_bonus = minimum(least_bonus, kept_bonus)
            best_estimate = maximum(best_estimate, kept_estimate)
            untried = maximum(untried, kept_estimate + (bonus[j] - self.margins[j]))
        q = maximum(least_upper, untried)
        return maximum(q, best_estimate + self.floor * least_bonus) if self.has_floor else q


class RobustAgent(NamedTuple):
    policy: GreedyPolicy
    core: OptimisticAgent
    rule: FlooredMinimum
    screening: Screening
    audit: Audit
    errors: Table
    """Of the stage being planned, [N]"""
    trusted_width: float
    """1/√trials, which is about ‖φ‖_{Λ⁻¹} after that many plays of a pair; 0 if there is no such term"""

    @kernel
    def plan(self, episode: int, start: Table) -> None:
        self.policy.back_up(self, episode)

    @kernel
    def fill_q(self, episode: int, h: int, next_values: Table, q: Table) -> None:
        ridge, radii = self.core.ridge, self.core.radii
        for j in range(len(radii)):
            self.errors[j] = ridge.of(j).fit(h, next_values)
            radii[j] = self.core.radius.at(episode, h, j)
        if episode % REVIEW_PERIOD == 0:
            self.screening.review(episode, h, ridge, self.errors, next_values)
        for j in range(len(radii)):
            self.rule.exclusions[j] = where(self.screening.since[h, j] > 0, np.inf, 0.0)
            self.rule.margins[j] = radii[j] * self.trusted_width if self.trusted_width else np.inf
        ridge.upper_bounds(h, radii, self.core.rule, q)

    @kernel
    def learn(self, trajectory: Trajectory) -> None:
        self.core.learn(trajectory)
        self.screening.learn(trajectory)
        self.audit.learn(trajectory)


class RobustLeader(OptimisticAlgorithm):
    name = "robust_leader"
    label = "Robust LEADER"
    takes = "many"

    evidence: NonNegative | None = 0.5
    floor: Annotated[NonNegative, Field(le=1)] | None = 0.75
    trials: Annotated[Number, Field(ge=1)] | None = 10.0

    def make_radius(self, problem: Problem) -> LogRadius:
        return solo_radii(problem, super().make_radius)

    def make_rule(self, problem: Problem, arena: Arena) -> FlooredMinimum:
        candidates = len(problem.representations)
        return FlooredMinimum(
            arena.zeros(candidates), arena.zeros(candidates), self.floor or 0.0, self.floor is not None
        )

    def agent(self, problem: Problem, arena: Arena, stream: Stream) -> Agent:
        core = super().agent(problem, arena, stream)
        log_term = math.log(len(problem.representations) * problem.episodes)
        threshold = math.inf if self.evidence is None else self.evidence * log_term
        screening = new_screening(problem, arena, self.regularization, threshold)
        trusted_width = 0.0 if self.trials is None else 1 / math.sqrt(self.trials)
        audit, errors = new_audit(problem, arena), arena.zeros(len(problem.representations))
        return RobustAgent(core.policy, core, core.rule, screening, audit, errors, trusted_width)

    def optimistic_core(self, agent: Any) -> OptimisticAgent:
        return agent.core

    def side_tables(self, problem: Problem, agent: Any, lane: int) -> Mapping[str, Mapping[str, Any]]:
        return {"candidates": candidate_table(problem, agent.screening, agent.audit, lane)}

    def remarks(self, read_table: Callable[..., Any]) -> list[str]:
        return describe_candidates(read_table("candidates", text=["candidate"]))
