"""What an algorithm is, and all that it may know."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

from linrl.base.arrays import Flags, Floats
from linrl.base.settings import Settings
from linrl.features import Representation
from linrl.lanes import Arena, Stream, Table
from linrl.usercode.sources import code_digest


@dataclass(frozen=True, eq=False)
class Problem:
    """What a learner is told before the first episode."""

    states: int
    actions: int
    horizon: int
    episodes: int
    c_beta: float
    representations: tuple[Representation, ...]
    reward_range: tuple[float, float]
    """Where the mean rewards lie: (0, 1), or for a learner with `signed_rewards` perhaps within (−1, 1)."""
    rewards: Floats | None
    """Mean rewards [H, S, A], only for an algorithm whose paper grants them."""
    next_state_features: Floats | None
    """Zhang et al.'s ψ, [S, d'], or None for one-hot."""
    branching: int
    """A bound on the next states of one pair. It sizes storage and must not inform a decision."""
    reachable: Flags
    """The states that some policy reaches, [H, S]. It only keeps the others from affecting a curve."""

    @property
    def value_cap(self) -> float:
        """No return is larger. It is the papers' H for rewards in [0, 1]."""
        return self.horizon * self.reward_range[1]


class Trajectory(NamedTuple):
    """One episode; each table is [H]."""

    states: Table
    actions: Table
    rewards: Table


class Agent(Protocol):
    """A NamedTuple with kernel methods runs compiled; any other object runs under the Python driver."""

    @property
    def policy(self) -> Any: ...

    def plan(self, episode: int, start: Table) -> None:
        """Fill `policy` for this episode (counted from 1), whose start state is `start[0]`."""

    def learn(self, trajectory: Trajectory) -> None: ...


class Algorithm(Settings):
    """An algorithm's settings. The class `FooBar` in `linrl/agents/foo_bar.py` is `algo=foo_bar`."""

    name: ClassVar[str]
    takes: ClassVar[Literal["none", "one", "many"]]
    """How many representations."""
    signed_rewards: ClassVar[bool] = True
    """Whether it copes with negative rewards."""
    wide_blocks: ClassVar[bool] = True
    """False if its seeds take turns, so that the widest block would only take longer to compile."""

    @property
    def label(self) -> str:
        """Its name in a legend."""
        return self.name

    @property
    def knows_rewards(self) -> bool:
        return False

    @property
    def uses_c_beta(self) -> bool:
        """If not, it needs no c_beta and there is nothing to tune."""
        return True

    @property
    def default_c_beta(self) -> float | None:
        """For an algorithm whose c_beta scales no confidence radius; None takes the environment's."""
        return None

    def agent(self, problem: Problem, arena: Arena, stream: Stream) -> Agent:
        """A fresh agent for the arena's seeds. All that it changes must come from `arena`."""
        raise NotImplementedError

    def code_digest(self) -> str | None:
        """A hash of the code that decides its curves, or None if that code is in no file."""
        return code_digest(*(each for each in type(self).__mro__ if issubclass(each, Algorithm)))

    def take_columns(self, agent: Any) -> Mapping[str, Floats]:
        """Extra columns for the seed files, each [lanes, episodes since the last call]."""
        return {}

    def side_tables(self, problem: Problem, agent: Any, lane: int) -> Mapping[str, Mapping[str, Any]]:
        """Tables about a finished seed, as columns by name. Each is stored as `<name>/seed_<n>.csv`."""
        return {}

    def remarks(self, read_table: Callable[..., Any]) -> list[str]:
        """Lines to print after a run. `read_table` is `RunFolder.side_table` for the run's seeds."""
        return []
