"""A Gymnasium environment that publishes its transition table, cut off after `horizon` steps.

The tables do not stop at terminal states, so every ending leads to one added state that pays nothing.
"""

import warnings
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from linrl.base.arrays import Floats
from linrl.base.errors import InputError
from linrl.base.settings import Count
from linrl.envs.base import Environment, Family
from linrl.mdp import MDP, Transitions

CHECKED_STEPS = 2000
"""The real environment plays this many random steps, each of which the table must allow."""


class Outcome(NamedTuple):
    probability: float
    next_state: int
    reward: float
    terminated: bool


class GymnasiumFamily(Family):
    is_generated = False

    id: str = "FrozenLake-v1"
    horizon: Count = 20
    options: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)

    def build(self) -> Environment:
        with closing(self._make()) as game:
            table = _read_table(game, self.id)
            start = np.append(game.unwrapped.initial_state_distrib, 0)
            mdp = self._mdp(table, start)
            _check_steps(game, table, self.id)
        with closing(self._make()) as again:
            if _read_table(again, self.id) != table:
                raise InputError(
                    f"{self.id} draws another table whenever it is made with env.options={self.options}; "
                    "give it a seed or a fixed map, as FrozenLake takes in env.options.desc=[SFF,FHF,FFG]"
                )
        return Environment(mdp)

    def _make(self) -> Any:
        if ":" in self.id:  # Gymnasium would import what comes before it, and settings never run code.
            raise InputError(f"env.id={self.id} names a module; import it in Python, then use the plain id")
        try:
            import gymnasium
        except ImportError:
            raise InputError("needs Gymnasium: pip install gymnasium") from None
        try:
            with warnings.catch_warnings(action="ignore"):  # They repeat the error, or concern rendering.
                return gymnasium.make(self.id, **self.options)
        except Exception as error:  # Constructors refuse their options with exceptions of any type.
            reason = str(error).partition(" was raised from")[0].partition("\n")[0]
            raise InputError(f"Gymnasium cannot make {self.id}: {type(error).__name__}: {reason}") from None

    def _mdp(self, table: list[list[list[Outcome]]], start: Floats) -> MDP:
        ended, actions = len(table), len(table[0])
        rows = [row for state in table for row in state] + [[Outcome(1, ended, 0, True)]] * actions
        outcomes = [outcome for row in rows for outcome in row]
        probabilities, next_states, rewards, ends = np.array(outcomes, float).T
        row_starts = np.cumsum([0, *map(len, rows)])
        entries = (probabilities, np.where(ends, ended, next_states).astype(np.int64), row_starts)
        transitions = Transitions.sparse(sparse.csr_array(entries, (len(rows), ended + 1)), rewards)
        means = np.add.reduceat(probabilities * rewards, row_starts[:-1]).reshape(-1, actions)
        return self.new_mdp(transitions, means, start, self.horizon)


def _read_table(game: Any, name: str) -> list[list[list[Outcome]]]:
    """The possible outcomes by state and action."""
    core = game.unwrapped
    for attribute, meaning in (("P", "transition table"), ("initial_state_distrib", "start distribution")):
        if not hasattr(core, attribute):
            raise InputError(
                f"{name} has no {meaning} (env.unwrapped.{attribute}), so regret cannot be exact"
            )
    if getattr(core, "fickle_passenger", False):
        raise InputError(f"the table of {name} does not hold the moves of fickle_passenger; turn it off")
    try:
        states, actions = range(game.observation_space.n), range(game.action_space.n)
        return [[[Outcome(*row) for row in core.P[s][a] if row[0]] for a in actions] for s in states]
    except (AttributeError, LookupError, TypeError):
        raise InputError(
            f"{name} needs discrete spaces and P[s][a] = [(probability, next state, reward, terminated), ...]"
        ) from None


def _check_steps(game: Any, table: list[list[list[Outcome]]], name: str) -> None:
    """Play at random, to catch wrappers and `step` methods that do what the table rules out."""
    state, _ = game.reset(seed=0)
    for action in np.random.default_rng(0).integers(len(table[0]), size=CHECKED_STEPS).tolist():
        next_state, reward, terminated, truncated, _ = game.step(action)
        if not any(
            (listed.next_state, listed.terminated) == (next_state, terminated)
            and abs(listed.reward - reward) <= 1e-6 * abs(reward)
            for listed in table[state][action]
        ):
            raise InputError(
                f"the table of {name} does not hold its dynamics: action {action} in state {state} gave "
                f"state {next_state}, reward {reward:g} and terminated={terminated}, which it does not list"
            )
        state = game.reset()[0] if terminated or truncated else next_state
