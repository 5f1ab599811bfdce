"""The optimistic core: least-squares value iteration with a bonus, over one or more representations.

    Q_h = rule(φʲᵀwʲ, β_{h,j}‖φʲ‖_{Λ⁻¹}, residualʲ)    π_h = argmax Q_h    V_h = min(H, max Q_h)

The policy is greedy for the uncapped Q, which is one way to break the ties of the paper's capped Q.
"""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from linrl.base.settings import Number, Probability
from linrl.lanes import Arena, Lanes, Stream, Table, kernel, minimum
from linrl.parts.algorithm import Agent, Algorithm, Problem, Trajectory
from linrl.parts.policies import Deterministic, deterministic_policy
from linrl.parts.radii import anytime_radius, appendix_g_radius
from linrl.parts.regression import Ridge, new_ridge

PAIRS_AT_ONCE = 32
"""The candidates' estimates and bonuses for this many pairs stay in the processor's first cache."""

Regularization = Annotated[Number, Field(ge=1e-12, le=1e12)]


class Minimum(NamedTuple):
    """The selection rule of Papini et al., Algorithm 1: the tightest upper bound."""

    @kernel
    def combine(self, estimate: Table, bonus: Table, residual: Table) -> Lanes:
        """Q of one pair. Each table is [N]; residuals are known up to a term that all share."""
        q = estimate[0] + bonus[0]
        for j in range(1, len(estimate)):
            q = minimum(q, estimate[j] + bonus[j])
        return q


class Optimistic(NamedTuple):
    policy: Deterministic
    ridge: Ridge
    radius: Any
    rule: Any
    stream: Stream
    cap: float
    values: Table
    """V, [H + 1, S]"""
    q: Table
    """Q of the stage being planned, [S·A]"""
    radii: Table
    residuals: Table
    estimates: Table
    bonuses: Table

    @kernel
    def plan(self, episode: int, start: Table) -> None:
        horizon = len(self.values) - 1
        for h in range(horizon - 1, -1, -1):
            self.fit(episode, h, self.values[h + 1])
            self.combine(h)
            self.policy.be_greedy(h, self.q, self.cap, self.stream, self.values[h])

    @kernel
    def learn(self, trajectory: Trajectory) -> None:
        self.ridge.learn(trajectory)

    @kernel
    def fit(self, episode: int, h: int, next_values: Table) -> None:
        is_due = episode & (self.ridge.refresh_period - 1) == 0
        for j in range(len(self.radii)):
            if is_due:
                self.ridge.refresh(h, j)
            self.residuals[j] = self.ridge.fit(h, j, next_values)
            self.radii[j] = self.radius.at(episode, h, j)

    @kernel
    def combine(self, h: int) -> None:
        for first in range(0, len(self.q), PAIRS_AT_ONCE):
            stop = min(first + PAIRS_AT_ONCE, len(self.q))
            for j in range(len(self.radii)):
                self.ridge.predict(h, j, first, stop, self.radii[j], self.estimates, self.bonuses)
            for n in range(stop - first):
                self.q[first + n] = self.rule.combine(self.estimates[n], self.bonuses[n], self.residuals)


def new_optimistic(
    problem: Problem, arena: Arena, stream: Stream, regularization: float, radius: Any, rule: Any
) -> Optimistic:
    candidates = len(problem.representations)
    return Optimistic(
        policy=deterministic_policy(problem, arena),
        ridge=new_ridge(problem, arena, regularization),
        radius=radius,
        rule=rule,
        stream=stream,
        cap=problem.value_cap,
        values=arena.zeros(problem.horizon + 1, problem.states),
        q=arena.zeros(problem.states * problem.actions),
        radii=arena.zeros(candidates),
        residuals=arena.zeros(candidates),
        estimates=arena.zeros(PAIRS_AT_ONCE, candidates),
        bonuses=arena.zeros(PAIRS_AT_ONCE, candidates),
    )


class OptimisticAlgorithm(Algorithm):
    """Override `make_radius` or `make_rule` to change that part alone."""

    radius: Literal["appendix_g", "anytime"] = "appendix_g"
    regularization: Regularization = 1.0
    delta: Probability = 0.05

    @model_validator(mode="after")
    def _delta_is_used(self) -> Self:
        if self.delta != 0.05 and not self.uses_delta:
            raise ValueError(f"algo.delta={self.delta} has no effect on this radius; set algo.radius=anytime")
        return self

    @property
    def uses_delta(self) -> bool:
        """A user's subclass may read it anywhere."""
        is_users = any(
            not base.__module__.startswith("linrl.")
            for base in type(self).__mro__
            if issubclass(base, Algorithm)
        )
        return self.radius == "anytime" or is_users

    def make_radius(self, problem: Problem) -> Any:
        return anytime_radius(problem, self.delta) if self.radius == "anytime" else appendix_g_radius(problem)

    def make_rule(self, problem: Problem, arena: Arena) -> Any:
        return Minimum()

    def agent(self, problem: Problem, arena: Arena, stream: Stream) -> Agent:
        radius, rule = self.make_radius(problem), self.make_rule(problem, arena)
        return new_optimistic(problem, arena, stream, self.regularization, radius, rule)


class LsviUcb(OptimisticAlgorithm):
    name = "lsvi_ucb"
    takes = "one"

    @property
    def label(self) -> str:
        return "LSVI-UCB"


class LsviLeader(OptimisticAlgorithm):
    name = "lsvi_leader"
    takes = "many"

    @property
    def label(self) -> str:
        return "LSVI-LEADER"
