"""The check on a stable-baselines3 model: the features are the input of its value network's last layer."""

import pickle
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias

import gymnasium
import torch
from gymnasium.spaces import flatdim
from numpy.typing import NDArray
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecNormalize
from stable_baselines3.dqn.policies import DQNPolicy
from stable_baselines3.sac.policies import SACPolicy
from stable_baselines3.td3.policies import TD3Policy

from linrl.base.errors import InputError
from linrl.deep.covariance import PAPER_STEPS, FeatureCheck
from linrl.deep.environments import EnvSource, open_envs
from linrl.deep.rollout import check_actor, stack_observations

Normalization: TypeAlias = VecNormalize | str | PathLike[str] | Literal[False] | None

_COPIES = 16
_SUPPORTED = "A2C, PPO, DQN, SAC, TD3 or DDPG"


def check_model(
    model: BaseAlgorithm | str | PathLike[str],
    env: EnvSource,
    *,
    normalization: Normalization = None,
    steps: int = PAPER_STEPS,
    seed: int = 0,
    tolerance: float | None = None,
) -> FeatureCheck:
    """Play a stable-baselines3 model, and check whether its value network's last hidden layer is UniSOFT.

    Loading a model or a normalization from a file runs code from it: give only files that you trust.

    Args:
        model: An A2C, PPO, DQN, SAC, TD3 or DDPG model, or the .zip that it saved. It acts deterministically.
        env: A Gymnasium environment, its name, or a function that makes one.
        normalization: The VecNormalize that the model was trained under, the file that it saved, or False
            for none. By default, the one attached to the model. Its statistics are never updated.
        steps: The number of steps to play. Only the whole episodes among them count.
        seed: The seed of the environment's random numbers.
        tolerance: The fraction of the largest eigenvalue under which an eigenvalue counts as 0.

    Returns:
        The check, with its `rank` and `verdict()`.
    """
    if not isinstance(model, BaseAlgorithm):
        model = _load_model(Path(model))
    normalizer = _normalizer(model, normalization)
    policy = model.policy
    with open_envs(env, _COPIES) as envs:
        _require_same_spaces(model, envs[0], normalizer)

        def act(observations: list[Any]) -> tuple[Any, NDArray]:
            stacked = stack_observations(envs[0].observation_space, observations)
            if normalizer is not None:
                stacked = normalizer.normalize_obs(stacked)
            actions, _ = policy.predict(stacked, deterministic=True)
            return actions, value_features(policy, stacked, actions)

        return check_actor(envs, act, steps, seed, tolerance)


@torch.no_grad()
def value_features(policy: BasePolicy, observations: Any, actions: NDArray) -> NDArray:
    """The last hidden layer of V(s), of DQN's Q(s, ·) or of the first critic Q(s, a), a row for each s."""
    inputs: tuple[Any, ...] = (policy.obs_to_tensor(observations)[0],)
    network: Any
    last_layer: torch.nn.Module
    if isinstance(policy, ActorCriticPolicy):
        network, last_layer = policy.predict_values, policy.value_net
    elif isinstance(policy, DQNPolicy):
        network, last_layer = policy.q_net, policy.q_net.q_net[-1]
    elif isinstance(policy, SACPolicy | TD3Policy):
        network, last_layer = policy.critic.q1_forward, list(policy.critic.q_networks[0].children())[-1]
        inputs += (torch.as_tensor(policy.scale_action(actions), dtype=torch.float32, device=policy.device),)
    else:
        raise InputError(f"{type(policy).__name__} is not a policy of {_SUPPORTED}; use check_policy")
    hidden: list[torch.Tensor] = []
    with last_layer.register_forward_pre_hook(lambda _, arguments: hidden.append(arguments[0])):
        network(*inputs)
    return hidden[0].cpu().numpy()


def _load_model(path: Path) -> BaseAlgorithm:
    try:
        data, _, _ = load_from_zip_file(path, device="cpu")
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such model") from error
    except (ValueError, OSError) as error:
        raise InputError(f"{path} is not a model saved by stable-baselines3: {error}") from error
    policy_class = (data or {}).get("policy_class", object)
    # The file names its policy but not its algorithm.
    algorithms: dict[type, type[BaseAlgorithm]] = {
        ActorCriticPolicy: PPO if "clip_range" in (data or {}) else A2C,
        DQNPolicy: DQN,
        SACPolicy: SAC,
        TD3Policy: TD3,
    }
    for family, algorithm in algorithms.items():
        # Subclasses from sb3-contrib, such as the recurrent one, need their own algorithm.
        if issubclass(policy_class, family) and not policy_class.__module__.startswith("sb3_contrib"):
            return algorithm.load(path, device="cpu")
    raise InputError(f"{path} is not a model of {_SUPPORTED}; load it yourself and use check_policy")


def _normalizer(model: BaseAlgorithm, normalization: Normalization) -> VecNormalize | None:
    if normalization is False:
        return None
    if isinstance(normalization, VecNormalize):
        return normalization
    if normalization is not None:
        try:
            normalizer = pickle.loads(Path(normalization).read_bytes())
        except (OSError, pickle.UnpicklingError, EOFError) as error:
            raise InputError(f"cannot read the normalization {normalization}: {error}") from error
        if not isinstance(normalizer, VecNormalize):
            raise InputError(f"{normalization} was not saved by VecNormalize")
        return normalizer
    attached = model.get_vec_normalize_env()
    if attached is None and model._last_original_obs is not None:
        # On-policy algorithms set this field only under VecNormalize; the others set it always.
        off_policy = isinstance(model, OffPolicyAlgorithm)
        if not off_policy or model.get_env() is None:
            raise InputError(
                f"the model {'may have been' if off_policy else 'was'} trained under VecNormalize: give its "
                "saved statistics as normalization=FILE, or normalization=False for raw observations"
            )
    return attached


def _require_same_spaces(model: BaseAlgorithm, env: gymnasium.Env, normalizer: VecNormalize | None) -> None:
    # Sizes, because stable-baselines3 transposes images.
    size = flatdim(env.observation_space)
    if flatdim(model.observation_space) != size or model.action_space != env.action_space:
        raise InputError(
            f"the model takes observations of size {flatdim(model.observation_space)} and acts in "
            f"{model.action_space}, but the environment has size {size} and {env.action_space}"
        )
    if normalizer is not None and (other := flatdim(normalizer.observation_space)) != size:
        raise InputError(f"the normalization is for observations of size {other}, not {size}")
