"""Run a policy for a budget of steps and check the features that it visits. No PyTorch is needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array
from numpy.typing import ArrayLike, NDArray

from linrl.base.errors import InputError
from linrl.deep.covariance import PAPER_STEPS, FeatureCheck, check_features, require_tolerance
from linrl.deep.environments import EnvSource, open_envs

# From the observations of the running episodes to an action and a feature vector for each.
Actor = Callable[[list[Any]], tuple[Sequence[Any], Any]]


@dataclass(eq=False)
class _Episode:
    env: gymnasium.Env
    observation: Any
    features: list[NDArray] = field(default_factory=list)
    total_reward: float = 0.0
    finished: bool = False


def check_policy(
    env: EnvSource,
    policy: Callable[[Any], Any],
    features: Callable[[Any, Any], ArrayLike],
    *,
    steps: int = PAPER_STEPS,
    seed: int = 0,
    tolerance: float | None = None,
    batch: int | None = None,
) -> FeatureCheck:
    """Play a policy, and check whether the features that it visits are UniSOFT.

    Args:
        env: A Gymnasium environment, its name, or a function that makes one.
        policy: A function from an observation to an action.
        features: A function from an observation and that action to a feature vector.
        steps: The number of steps to play. Only the whole episodes among them count.
        seed: The seed of the environment's random numbers.
        tolerance: The fraction of the largest eigenvalue under which an eigenvalue counts as 0.
        batch: How many copies of the environment run side by side. If it is given, both functions take and
            return arrays with a row for each running copy.

    Returns:
        The check, with its `rank` and `verdict()`.
    """
    if batch is not None and batch < 1:
        raise InputError(f"batch must be at least 1, not {batch}")
    with open_envs(env, batch or 1) as envs:

        def act(observations: list[Any]) -> tuple[Sequence[Any], Any]:
            if batch is None:
                action = policy(observations[0])
                return [action], [features(observations[0], action)]
            stacked = stack_observations(envs[0].observation_space, observations)
            actions = policy(stacked)
            return actions, features(stacked, actions)

        return check_actor(envs, act, steps, seed, tolerance)


def stack_observations(space: gymnasium.Space, observations: list[Any]) -> Any:
    stacked: Any = create_empty_array(space, len(observations))
    return concatenate(space, observations, stacked)


def check_actor(
    envs: list[gymnasium.Env], act: Actor, steps: int, seed: int, tolerance: float | None
) -> FeatureCheck:
    require_tolerance(tolerance)
    if seed < 0:
        raise InputError(f"seed must be at least 0, not {seed}")
    episodes = _run_episodes(envs, act, steps, seed)
    if not episodes:
        raise InputError(f"no episode ended within {steps} steps; allow more steps or add a time limit")
    return check_features(
        [row for episode in episodes for row in episode.features],
        [len(episode.features) for episode in episodes],
        returns=[episode.total_reward for episode in episodes],
        tolerance=tolerance,
    )


def _run_episodes(envs: list[gymnasium.Env], act: Actor, steps: int, seed: int) -> list[_Episode]:
    """The episodes that one environment would complete within `steps`, however many run side by side.

    Episodes are kept in the order they started. Keeping those that finish first would favour short ones.
    """
    reset_seeds = np.random.default_rng(seed)
    episodes: list[_Episode] = []
    running: list[_Episode] = []
    idle = list(envs)
    used = 0
    budget_reached = False
    while True:
        while idle and not budget_reached:
            env = idle.pop()
            episodes.append(_Episode(env, env.reset(seed=int(reset_seeds.integers(2**31)))[0]))
            running.append(episodes[-1])
        if not running:
            return episodes

        actions, features = act([episode.observation for episode in running])
        rows = np.array(features)  # A copy: the caller may reuse its buffer, and so may the environment.
        if rows.ndim != 2 or len(rows) != len(running):
            raise InputError(
                f"features must be one vector for each observation: {len(running)} gave shape {rows.shape}"
            )
        for episode, action, row in zip(running, actions, rows, strict=True):
            episode.observation, reward, terminated, truncated, _ = episode.env.step(action)
            episode.features.append(row)
            episode.total_reward += float(reward)
            if terminated or truncated:
                episode.finished = True
                idle.append(episode.env)

        used += len(running)
        while episodes and used > steps:
            dropped = episodes.pop()
            dropped.finished = budget_reached = True
            used -= len(dropped.features)
        running = [episode for episode in running if not episode.finished]
