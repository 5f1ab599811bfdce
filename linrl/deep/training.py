"""A2C as RL Zoo sets it up, with the paper's networks."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from importlib.metadata import version
from pathlib import Path

import torch
from stable_baselines3 import A2C
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecNormalize

from linrl.base.errors import InputError
from linrl.base.files import write_json
from linrl.deep.environments import make_env
from linrl.deep.networks import check_model
from linrl.deep.runs import WEIGHTS, Run, Training, read_stored, write_arrays

FIRST_LAYER = 64
_A2C_KEYS = {
    "n_steps",
    "gamma",
    "gae_lambda",
    "ent_coef",
    "vf_coef",
    "max_grad_norm",
    "use_sde",
    "sde_sample_freq",
}


def complete(run: Run, on_step: Callable[[int], object]) -> None:
    """Train unless the weights are stored, then evaluate what is stored."""
    training = run.training
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # The networks are small, and the result must not depend on the cores.
    try:
        if not run.weights.exists():
            save_model(train(training, on_step), run.folder)
        model = trained_model(run.folder)
        run.write_check(check_model(model, training.domain.env, steps=run.eval_steps, seed=training.seed))
    finally:
        torch.set_num_threads(threads)


def train(training: Training, on_step: Callable[[int], object]) -> A2C:
    model = _untrained(training)

    def go_on(*_: object) -> bool:
        on_step(model.num_timesteps)
        return True

    model.set_logger(Logger(None, []))  # The default one leaves an empty folder behind.
    assert model.env is not None
    with closing(model.env):
        return model.learn(training.domain.train_steps, callback=go_on)


def save_model(model: A2C, folder: Path) -> None:
    arrays = {name: tensor.numpy() for name, tensor in model.policy.state_dict().items()}
    if (normalizer := model.get_vec_normalize_env()) is not None:
        arrays |= {f"obs_rms.{name}": value for name, value in vars(normalizer.obs_rms).items()}
    libraries = ("stable-baselines3", "torch", "gymnasium", "numpy")
    write_json(folder / "versions.json", {name: version(name) for name in libraries})
    write_arrays(folder / WEIGHTS, arrays)


def trained_model(folder: Path | str) -> A2C:
    """Load a model that `linrl deep` trained.

    Args:
        folder: The run's folder, which holds `weights.npz`.

    Returns:
        The stable-baselines3 model, with its frozen observation statistics attached.
    """
    model = _untrained(Training.read(Path(folder)))
    arrays = read_stored(Path(folder) / WEIGHTS)
    if (normalizer := model.get_vec_normalize_env()) is not None:
        normalizer.training = normalizer.norm_reward = False
        for name in vars(normalizer.obs_rms):
            setattr(normalizer.obs_rms, name, arrays.pop(f"obs_rms.{name}"))
    model.policy.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
    return model


def _untrained(training: Training) -> A2C:
    domain = training.domain
    layers = [FIRST_LAYER, training.width]
    envs: VecEnv = DummyVecEnv([partial(make_env, domain.env)] * domain.n_envs)
    rate = domain.learning_rate
    try:
        return A2C(
            "MlpPolicy",
            VecNormalize(envs, gamma=domain.gamma) if domain.normalize else envs,
            learning_rate=LinearSchedule(rate, 0.0, end_fraction=1.0) if domain.linear_decay else rate,
            policy_kwargs={
                "net_arch": {"pi": layers, "vf": layers},
                "activation_fn": torch.nn.Tanh,
                "log_std_init": domain.log_std_init,
                "ortho_init": domain.ortho_init,
            },
            seed=training.seed,
            device="cpu",
            **domain.model_dump(include=_A2C_KEYS),
        )
    except (ValueError, AssertionError, NotImplementedError) as error:
        raise InputError(f"A2C cannot train on {domain.env} with these settings: {error}") from None
