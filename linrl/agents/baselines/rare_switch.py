"""LSVI-UCB-RareSwitch (Wang, Zhou and Gu 2021): LSVI-UCB that plans only when a determinant has doubled."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from linrl.agents.lsvi_ucb import OptimisticAgent, OptimisticAlgorithm
from linrl.lanes import Arena, Stream, Table, any_lane, kernel
from linrl.parts import (
    Agent,
    GreedyPolicy,
    Number,
    Problem,
    Switching,
    Trajectory,
    adaptive_radius,
    greedy_policy,
    new_regression,
    new_switching,
)


class RareSwitchAgent(NamedTuple):
    policy: GreedyPolicy
    core: OptimisticAgent
    switching: Switching
    plans: Table
    """How many each seed has adopted, [1]"""

    @kernel
    def plan(self, episode: int, start: Table) -> None:
        due = self.switching.is_due()
        if any_lane(due):
            self.switching.switch(self.core, episode, self.core.policy, self.policy)
            self.plans[0] += due

    @kernel
    def learn(self, trajectory: Trajectory) -> None:
        for h in range(len(self.policy.table)):
            norm = self.core.ridge.norm(h, trajectory.states[h] * self.policy.actions + trajectory.actions[h])
            self.switching.growth[h] *= 1.0 + norm * norm
        self.core.learn(trajectory)


class RareSwitch(OptimisticAlgorithm):
    name = "rare_switch"
    label = "LSVI-UCB-RareSwitch"
    takes = "one"

    factor: Annotated[Number, Field(ge=1)] = 2.0

    def agent(self, problem: Problem, arena: Arena, stream: Stream) -> Agent:
        ridge = new_regression(problem, arena, running_norms=False, measures_noise=self.is_adaptive)
        radius, rule = (
            adaptive_radius(problem, ridge) if self.is_adaptive else self.make_radius(problem),
            self.make_rule(problem, arena),
        )
        planned = greedy_policy(problem, arena, stream)
        return RareSwitchAgent(
            policy=greedy_policy(problem, arena, stream),
            core=OptimisticAgent(planned, ridge, radius, rule, arena.zeros(1)),
            switching=new_switching(problem, arena, self.factor),
            plans=arena.zeros(1, dtype=np.int64),
        )

    def side_tables(self, problem: Problem, agent: Any, lane: int) -> Mapping[str, Mapping[str, Any]]:
        return {"switches": {"switches": [int(agent.plans[0, lane]) - 1]}}

    def remarks(self, read_table: Callable[..., Any]) -> list[str]:
        switches = read_table("switches")["switches"]
        return [f"Switches of a seed: {switches.mean():.1f} on average, {switches.max()} at most."]
