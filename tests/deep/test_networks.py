import numpy as np
import pytest

from linrl import deep
from linrl.base.errors import InputError

sb3 = pytest.importorskip("stable_baselines3")
torch = pytest.importorskip("torch")


@pytest.fixture(scope="module")
def normalized(tmp_path_factory):
    """A briefly trained model with unequal policy and value widths, and the folder that it is saved in."""
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    env = VecNormalize(make_vec_env("CartPole-v1", 2))
    layers = {"net_arch": {"pi": [5], "vf": [8, 3]}}
    model = sb3.PPO("MlpPolicy", env, n_steps=32, n_epochs=1, policy_kwargs=layers, seed=0).learn(128)
    folder = tmp_path_factory.mktemp("saved")
    model.save(folder / "ppo.zip")
    env.save(folder / "stats.pkl")
    return model, folder


def test_matches_the_networks_written_out_with_frozen_statistics(normalized):
    model, folder = normalized
    weights = {name: tensor.numpy() for name, tensor in model.policy.state_dict().items()}
    mean, variance = model.env.obs_rms.mean.copy(), model.env.obs_rms.var.copy()

    def layer(name, x):
        return weights[f"{name}.weight"] @ x + weights[f"{name}.bias"]

    def hidden(observation, *names):
        x = np.clip((observation - mean) / np.sqrt(variance + 1e-8), -10, 10)
        for name in names:
            x = np.tanh(layer(f"mlp_extractor.{name}", x))
        return x

    expected = deep.check_policy(
        "CartPole-v1",
        lambda s: layer("action_net", hidden(s, "policy_net.0")).argmax(),
        lambda s, a: hidden(s, "value_net.0", "value_net.2"),
        steps=600,
    )
    for check in (
        deep.check_model(model, "CartPole-v1", steps=600),
        deep.check_model(folder / "ppo.zip", "CartPole-v1", normalization=folder / "stats.pkl", steps=600),
    ):
        np.testing.assert_array_equal(check.returns, expected.returns)
        np.testing.assert_allclose(check.covariance, expected.covariance, atol=1e-4)
    np.testing.assert_array_equal(model.env.obs_rms.mean, mean)


@pytest.mark.parametrize("algorithm", ["A2C", "DQN", "SAC", "TD3", "DDPG"])
def test_values_are_linear_in_the_features(algorithm, tmp_path):
    from linrl.deep.networks import value_features

    env = "CartPole-v1" if algorithm == "DQN" else "Pendulum-v1"
    model = getattr(sb3, algorithm)("MlpPolicy", env, policy_kwargs={"net_arch": [9, 4]}, seed=0)
    policy = model.policy
    states = np.random.default_rng(0).normal(size=(50, *model.observation_space.shape)).astype(np.float32)
    actions, _ = model.predict(states, deterministic=True)
    with torch.no_grad():
        tensor = torch.as_tensor(states)
        if algorithm in ("A2C", "DQN"):
            values = (policy.predict_values if algorithm == "A2C" else policy.q_net)(tensor).numpy()
        else:
            values = policy.critic(tensor, policy._predict(tensor, deterministic=True))[0].numpy()
    design = np.column_stack([value_features(policy, states, actions), np.ones(50)])
    assert design.shape == (50, 5)
    np.testing.assert_allclose(design @ np.linalg.lstsq(design, values)[0], values, atol=1e-6)

    model.save(tmp_path / "model.zip")
    saved, live = (deep.check_model(given, env, steps=200) for given in (tmp_path / "model.zip", model))
    np.testing.assert_array_equal(saved.covariance, live.covariance)


def test_an_off_policy_file_must_state_its_normalization(tmp_path):
    sb3.DQN("MlpPolicy", "CartPole-v1", seed=0).learn(4).save(tmp_path / "dqn.zip")
    with pytest.raises(InputError, match="may have been trained under VecNormalize"):
        deep.check_model(tmp_path / "dqn.zip", "CartPole-v1")
    assert deep.check_model(tmp_path / "dqn.zip", "CartPole-v1", normalization=False, steps=500).rank > 1


def test_the_command_checks_a_saved_model(cli, normalized):
    _, folder = normalized
    model, stats = f"model={folder}/ppo.zip", f"normalization={folder}/stats.pkl"
    done = cli("deep", "check", model, stats, "env=CartPole-v1", "eval_steps=600", "threshold=501")
    assert done.code == 0
    assert "not learned" in done.out
    for arguments, message in [
        ([model, "env=CartPole-v1"], "was trained under VecNormalize"),
        ([model, stats, "env=Acrobot-v1"], "size 6"),
        ([model, stats], "env must be given"),
        ([model, f"normalization={folder}/ppo.zip", "env=CartPole-v1"], "cannot read the normalization"),
        ([f"model={folder}/stats.pkl", "env=CartPole-v1"], "not a model"),
        (["model=none.zip", "env=CartPole-v1"], "no such model"),
    ]:
        assert cli("deep", "check", *arguments).is_refusal(message)
