"""A job: everything but the seed that decides a regret curve. It is data, apart from what runs it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from pydantic import Field

from linrl.agents.base import Algorithm, Problem
from linrl.agents.loading import load_algorithm
from linrl.arrays import distinct
from linrl.envs.base import Environment
from linrl.envs.exploration import c_beta_by_size
from linrl.envs.loading import load_environment, load_representations
from linrl.errors import InputError
from linrl.features import Representation
from linrl.features.linearity import reward_scale, shift_spoils_fit
from linrl.limits import MAX_EPISODES
from linrl.mdp.rewards import RewardScale
from linrl.settings import Count, NonNegative, Settings


@dataclass(frozen=True, eq=False)
class Job:
    environment: Environment
    algorithm: Algorithm
    representations: tuple[Representation, ...]
    c_beta: float
    episodes: int

    @cached_property
    def reward_scale(self) -> RewardScale:
        """How its learner sees the rewards."""
        mdp = self.environment.mdp
        scale = reward_scale(mdp, self.representations)
        if scale.low == 0 or self.algorithm.signed_rewards:
            return scale
        for representation in self.representations:
            if shift_spoils_fit(representation, mdp):
                raise InputError(
                    f"{self.algorithm.name} takes rewards in [0, 1], and shifting these up from "
                    f"{mdp.reward_range[0]:g} would break their linearity in {representation.name}; if it "
                    "copes with negative rewards, give its class the attribute signed_rewards = True"
                )
        return RewardScale.shifted(*mdp.reward_range)

    @cached_property
    def problem(self) -> Problem:
        mdp, scale = self.environment.mdp, self.reward_scale
        return Problem(
            states=mdp.states,
            actions=mdp.actions,
            horizon=mdp.horizon,
            episodes=self.episodes,
            c_beta=self.c_beta,
            representations=self.representations,
            reward_range=(scale.low, scale.high),
            rewards=mdp.scaled_rewards(scale) if self.algorithm.knows_rewards else None,
            next_state_features=self.environment.next_state_features,
            branching=max(int(stage.branching().max()) for stage in distinct(mdp.transitions)),
            reachable=mdp.reachable,
        )

    @property
    def statement(self) -> str:
        """The problem as it was read, and as the learner sees it."""
        mdp = self.environment.mdp
        least, greatest = mdp.reward_range
        return (
            f"Problem: S = {mdp.states:,}, A = {mdp.actions:,}, H = {mdp.horizon:,}, "
            f"V* = {mdp.start @ mdp.solution.values[0]:.7g}. "
            f"Rewards r lie in [{least:.8g}, {greatest:.8g}], {mdp.noise_text}. "
            f"The learner sees {self.reward_scale}; regret is in the units of r."
        )

    @property
    def config(self) -> dict[str, Any]:
        """Its settings under the keys of the command line, with every default filled in."""
        return {
            "env": {"name": self.environment.name, **self.environment.settings},
            "algo": {"name": self.algorithm.name, **self.algorithm.model_dump(mode="json")},
            "reps": [each.name for each in self.representations],
            "c_beta": self.c_beta,
            "episodes": self.episodes,
        }


class _Numbers(Settings):
    c_beta: Annotated[NonNegative, Field(le=1e12)]
    episodes: Annotated[Count, Field(le=MAX_EPISODES)]


def make_job(
    env: Any = "two_stage",
    algo: Any = "lsvi_leader",
    reps: Any = None,
    c_beta: float | None = None,
    episodes: int = 30_000,
) -> Job:
    """The arguments are the command line's keys, or objects in their place."""
    algorithm, environment = load_algorithm(algo), load_environment(env)
    if reps is None:
        reps = environment.reps[:1] if algorithm.takes == "one" else environment.reps
    representations = load_representations(environment, reps)
    if algorithm.takes == "one" and len(representations) > 1:
        names = [each.name for each in representations]
        raise InputError(
            f"{algorithm.name} takes one representation and reps lists {len(names)}; "
            f"give one of {', '.join(names)}, or use algo=lsvi_leader"
        )
    if c_beta is None:
        c_beta = algorithm.default_c_beta
    if c_beta is None and environment.c_beta is None:
        c_beta = c_beta_by_size(environment.mdp)
    numbers = _Numbers.parse(
        {"c_beta": environment.c_beta if c_beta is None else c_beta, "episodes": episodes}
    )
    used = () if algorithm.takes == "none" else representations
    job = Job(environment, algorithm, used, numbers.c_beta + 0.0, numbers.episodes)
    _ = job.reward_scale  # So that a refusal comes now.
    return job
