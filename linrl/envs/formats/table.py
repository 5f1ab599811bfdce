"""An MDP and its representations typed out as nested lists, fractions included."""

from typing import Any

from linrl.base.errors import InputError
from linrl.base.settings import Count, NonNegative
from linrl.envs.base import Environment, Family
from linrl.features import Representation
from linrl.mdp import MDP, Transitions
from linrl.mdp.transitions import Axes


class TableFamily(Family):
    is_generated = False

    start: list[Any]
    rewards: list[Any]
    transitions: list[Any]
    horizon: Count | None = None
    axes: Axes | None = None
    representations: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)
    reps: list[str] | str | None = None
    c_beta: NonNegative | None = None

    def build(self) -> Environment:
        transitions = _numbers(self.transitions, "transitions")
        rewards, start = _numbers(self.rewards, "rewards"), _numbers(self.start, "start")
        mdp = self.new_mdp(Transitions.dense(transitions, self.axes), rewards, start, self.horizon)
        typed = {name: rows for name, rows in self.representations.items() if not isinstance(rows, dict)}
        offered = {name: _representation(name, rows, mdp) for name, rows in typed.items()}
        reps = [self.reps] if isinstance(self.reps, str) else self.reps
        return Environment(mdp, offered, tuple(reps or self.representations or ["one_hot"]), self.c_beta)


def _representation(name: str, rows: Any, mdp: MDP) -> Representation:
    features = _numbers(rows, f"representations.{name}")
    depth, inner = 0, features
    while isinstance(inner, list) and inner:
        depth, inner = depth + 1, inner[0]
    if depth not in (3, 4):
        raise InputError(f"representations.{name} has {depth} levels of lists; expected [H,S,A,d] or [S,A,d]")
    return Representation(name, features if depth == 4 else [features] * mdp.horizon)


def _numbers(entry: Any, place: str) -> Any:
    if isinstance(entry, list):
        return [_numbers(inner, f"{place}[{index}]") for index, inner in enumerate(entry)]
    try:
        numerator, slash, denominator = str(entry).partition("/")
        return float(numerator) / (float(denominator) if slash else 1)
    except (ValueError, ZeroDivisionError):
        raise InputError(f"{place} is {entry!r}; expected a number or a fraction such as 7/8") from None
