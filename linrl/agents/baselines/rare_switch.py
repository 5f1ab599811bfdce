"""LSVI-UCB-RareSwitch (Wang, Zhou and Gu 2021): LSVI-UCB that plans only when a determinant has doubled."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from linrl.agents.lsvi_ucb import Optimistic, OptimisticAlgorithm, new_optimistic
from linrl.base.settings import Number
from linrl.lanes import Arena, Stream, Table, any_lane, kernel
from linrl.parts.algorithm import Agent, Problem, Trajectory
from linrl.parts.policies import Deterministic, deterministic_policy
from linrl.parts.switching import Switching, new_switching, squared_norm


class RarelyPlanning(NamedTuple):
    policy: Deterministic
    core: Optimistic
    switching: Switching
    plans: Table
    """How many each seed has adopted, [1]"""

    @kernel
    def plan(self, episode: int, start: Table) -> None:
        due = self.switching.is_due()
        if any_lane(due):
            self.switching.begin()
            for h in range(len(self.policy.table)):
                self.core.ridge.refresh(h, 0)
            self.core.plan(episode, start)
            self.switching.adopt(due, self.core.policy, self.policy)
            self.plans[0] += due

    @kernel
    def learn(self, trajectory: Trajectory) -> None:
        for h in range(len(self.policy.table)):
            pair = trajectory.states[h] * self.policy.actions + trajectory.actions[h]
            self.switching.growth[h] *= 1.0 + squared_norm(self.core.ridge, h, pair)
        self.core.learn(trajectory)


class RareSwitch(OptimisticAlgorithm):
    name = "rare_switch"
    takes = "one"

    factor: Annotated[Number, Field(ge=1)] = 2.0

    @property
    def label(self) -> str:
        return "LSVI-UCB-RareSwitch"

    def agent(self, problem: Problem, arena: Arena, stream: Stream) -> Agent:
        radius, rule = self.make_radius(problem), self.make_rule(problem, arena)
        core = new_optimistic(problem, arena, stream, self.regularization, radius, rule)
        switching = new_switching(problem, arena, stream, self.factor)
        plans = arena.zeros(1, dtype=np.int64)
        return RarelyPlanning(deterministic_policy(problem, arena), core, switching, plans)

    def side_tables(self, problem: Problem, agent: Any, lane: int) -> Mapping[str, Mapping[str, Any]]:
        return {"switches": {"switches": [int(agent.plans[0, lane]) - 1]}}

    def remarks(self, read_table: Callable[..., Any]) -> list[str]:
        switches = read_table("switches")["switches"]
        return [f"Switches of a seed: {switches.mean():.1f} on average, {switches.max()} at most."]
