"""An environment, and the settings that build one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from linrl.base.arrays import Floats, as_floats
from linrl.base.errors import InputError
from linrl.base.settings import NonNegative, Number, Settings
from linrl.mdp import MDP
from linrl.mdp.rewards import Noise


@dataclass(frozen=True, eq=False)
class Environment:
    mdp: MDP
    representations: Mapping[str, Any] = field(default_factory=dict)
    """By name: a `Representation`, or a function that builds one when it is first asked for."""
    reps: tuple[str, ...] = ("one_hot",)
    """The default choice. An algorithm that takes one representation gets the first."""
    c_beta: float | None = None
    next_state_features: Floats | None = None
    """Zhang et al.'s ψ, [S, d'], or None for one-hot."""
    name: str = "custom"
    settings: Mapping[str, Any] = field(default_factory=dict)
    """What it was built from, for the record of a run."""

    def __post_init__(self) -> None:
        if self.next_state_features is not None:
            psi = as_floats(self.next_state_features, "next_state_features", "S,d")
            if len(psi) != self.mdp.states:
                raise InputError(
                    f"next_state_features has {len(psi)} rows but there are {self.mdp.states} states"
                )
            object.__setattr__(self, "next_state_features", psi)


class Family(Settings):
    """The class `FooBar` in `linrl/envs/foo_bar.py` builds configs with `family: foo_bar`."""

    is_generated: ClassVar[bool] = True
    """Whether its code and settings decide its arrays."""

    noise: Noise | None = None
    noise_sd: NonNegative | None = None
    reward_range: list[Number] | None = None
    representations: dict[str, dict[str, Any]] = {}  # noqa: RUF012 (pydantic copies it)
    """Further ones by name, each a recipe of `linrl.features.recipes`."""

    def build(self) -> Environment:
        raise NotImplementedError

    def new_mdp(self, transitions: Any, rewards: Any, start: Any, horizon: int | None = None) -> MDP:
        """With the noise and the range that the settings give."""
        return MDP(transitions, rewards, start, horizon, self.noise, self.noise_sd, self.reward_range)


class CoinRewards(Family):
    """A family whose mean rewards are, by construction, the chances of a reward of 1."""

    noise: Noise = "bernoulli"
    reward_range: list[Number] | None = [0.0, 1.0]  # noqa: RUF012 (pydantic copies it)
