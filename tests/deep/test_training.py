import numpy as np
import pandas as pd
import pytest

from linrl.base.configs import shipped

sb3 = pytest.importorskip("stable_baselines3")

BRIEF = ("domain.train_steps=80", "domain.n_envs=2", "eval_steps=500", "n_jobs=1")


def table():
    return pd.read_csv("outputs/deep/tables.csv")


def test_a_brief_training_improves_on_cartpole(cli):
    assert cli("deep", "domain.train_steps=12000", "domain.threshold=50", "eval_steps=2000").code == 0
    (row,) = table().itertuples()
    assert row.mean_reward > 50  # A random policy lasts about 22 steps.
    assert row.mean_reward * row.eval_episodes == pytest.approx(row.eval_steps)
    assert row.unisoft == ("yes" if row.rank == 16 else "no")


def test_the_stored_model_is_the_one_that_rl_zoo_would_train(cli):
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    from linrl.deep import check_model, trained_model

    assert cli("deep", "domain=pendulum", "domain.train_steps=640", "seeds=[3]", "eval_steps=400").code == 0
    expected = sb3.A2C(
        "MlpPolicy",
        VecNormalize(make_vec_env("Pendulum-v1", 8), gamma=0.9),
        n_steps=8,
        gamma=0.9,
        gae_lambda=0.9,
        vf_coef=0.4,
        use_sde=True,
        seed=3,
        learning_rate=lambda remaining: remaining * 7e-4,
        policy_kwargs={"net_arch": [64, 16], "log_std_init": -2, "ortho_init": False},
    ).learn(640)
    (row,) = table().itertuples()
    stored = trained_model(row.folder)
    np.testing.assert_allclose(
        stored.policy.parameters_to_vector(), expected.policy.parameters_to_vector(), atol=1e-5
    )
    check = check_model(expected, "Pendulum-v1", steps=400, seed=3)
    assert (row.mean_reward, row.lambda_max) == pytest.approx(
        (check.returns.mean(), check.eigenvalues[0]), 1e-4
    )
    assert row.unisoft == "not learned"


@pytest.mark.parametrize("domain", shipped("domain"))
def test_every_domain_trains_and_evaluates(domain, capfd):
    from linrl.base.configs import read_option
    from linrl.deep import check_model
    from linrl.deep.environments import make_env, without_bullet_chatter
    from linrl.deep.runs import Training
    from linrl.deep.training import train

    settings = read_option("domain", domain) | {"train_steps": 16, "n_envs": 2}
    del settings["name"]
    with without_bullet_chatter(settings["env"]), make_env(settings["env"]) as env:
        model = train(Training.parse({"domain": settings, "width": 32, "seed": 0}), lambda steps: None)
        env._max_episode_steps = 20
        check = check_model(model, env, steps=60)
    assert check.dimension == 32
    assert 1 < check.rank <= 32
    assert capfd.readouterr().out == ""


def test_an_interrupted_sweep_keeps_its_models_and_resumes(cli, monkeypatch):
    from linrl.cli import deep as commands
    from linrl.deep import training

    trained, real_train, real_check = [], training.train, training.check_model

    def counted(settings, on_step):
        trained.append(settings.seed)
        return real_train(settings, on_step)

    def interrupted(*arguments, seed, **options):
        if seed == 1:
            raise KeyboardInterrupt
        return real_check(*arguments, seed=seed, **options)

    monkeypatch.setattr(training, "train", counted)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training, "check_model", interrupted)
        commands.main.__wrapped__([*BRIEF, "seeds=3"])
    assert "2 runs to do, 1 already stored" in cli("deep", *BRIEF, "seeds=3").err
    assert trained == [0, 1, 2]
    assert table().seed.tolist() == [0, 1, 2]

    assert cli("deep", *BRIEF, "eval_steps=600", "tolerance=1e-3", "domain.threshold=0").code == 0
    assert trained == [0, 1, 2]
    assert cli("deep", *BRIEF, "domain.gamma=0.5").code == 0
    assert trained == [0, 1, 2, 0]


def test_workers_match_one_process_and_a_failure_spares_the_rest(cli):
    done = cli("deep", "-m", *BRIEF, "domain.env=Nowhere-v0,CartPole-v1", "n_jobs=2")
    assert done.code == 1
    assert "Nowhere-v0" in done.err.splitlines()[-1]
    (row,) = table().itertuples()
    assert cli("deep", *BRIEF, "out=alone").code == 0
    with (
        np.load(f"{row.folder}/evaluation-500.npz") as shared,
        np.load(f"{row.folder.replace('outputs', 'alone')}/evaluation-500.npz") as alone,
    ):
        np.testing.assert_array_equal(shared["covariance"], alone["covariance"])
