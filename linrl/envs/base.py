"""An environment, and the settings that build one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from linrl.base.arrays import Floats, digest
from linrl.base.settings import NonNegative, Number, Settings
from linrl.envs.extras import checked_extras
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
    extras: Mapping[str, Floats] = field(default_factory=dict)
    """The extra inputs that it has, by name: see `linrl.envs.extras.EXTRAS`."""
    name: str = "custom"
    settings: Mapping[str, Any] = field(default_factory=dict)
    """What it was built from, for the record of a run."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "extras", checked_extras(self.extras, self.mdp))

    @property
    def extras_digest(self) -> str:
        """A hash of the extra inputs' names and values."""
        return digest(part for name in sorted(self.extras) for part in (name, self.extras[name]))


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
