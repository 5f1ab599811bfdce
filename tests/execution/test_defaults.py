import json
import math
from pathlib import Path

import numpy as np
import pytest

from linrl import MDP, Environment, Representation, load_algorithm, load_runs, make_job
from linrl.execution.defaults import target_noise
from tests.problems import random_arrays

RIVER = ["env=river_swim", "algo=lsvi_ucb", "episodes=20", "seeds=2"]


def coin_mdp(**noise):
    """From state 0, either action reaches state 1 with chance 1/4. It pays 0.8 and state 0 pays 0.2."""
    transitions = np.tile([0.75, 0.25], (2, 2, 1))
    return MDP(transitions, [[0.2, 0.2], [0.8, 0.8]], [1, 0], horizon=2, **noise)


def scaled_job(feature_scales=(1,), reward_scale=1):
    rng = np.random.default_rng(0)
    transitions, rewards, start = random_arrays(rng, 4, 2, 3)
    features = rng.normal(size=(3, 4, 2, 3))
    reps = [Representation(f"times_{scale}", scale * features) for scale in feature_scales]
    return make_job(Environment(MDP(transitions, reward_scale * rewards, start)), "lsvi_leader", reps)


@pytest.mark.parametrize("env", ["two_stage", "river_swim"])
def test_given_values_are_obeyed(env):
    job = make_job(env, load_algorithm("lsvi_ucb", regularization=0.37), c_beta=0.11)
    assert (job.problem.c_beta, job.problem.regularization, job.chosen) == (0.11, (0.37,), ())


def test_one_value_may_be_given_and_the_other_chosen():
    job = make_job("river_swim", load_algorithm("lsvi_ucb", regularization=0.37))
    assert (job.regularization, job.chosen) == ((0.37,), ("c_beta",))
    job = make_job("river_swim", "lsvi_ucb", c_beta=0.11)
    assert (job.c_beta, job.chosen) == (0.11, ("algo.regularization",))


@pytest.mark.parametrize(("algo", "reps"), [("lsvi_ucb", ["phi1"]), ("lsvi_leader", ["phi1", "phi2"])])
def test_the_example_keeps_the_papers_values(algo, reps):
    job = make_job("two_stage", algo, reps)
    assert (job.c_beta, job.regularization, job.chosen) == (0.2, (1.0,) * len(reps), ())


@pytest.mark.parametrize(
    ("noise", "reward_variance"),
    [({}, 0), ({"noise": "gaussian", "noise_sd": 0.3}, 0.09), ({"noise": "bernoulli"}, 0.2 * 0.8)],
)
def test_target_noise_has_its_closed_form(noise, reward_variance):
    mdp, mean_over_stages = coin_mdp(**noise), 0.25 * 0.75 * 0.6**2 / 2
    assert target_noise(mdp, False) == pytest.approx(math.sqrt(mean_over_stages + reward_variance))
    assert target_noise(mdp, True) == pytest.approx(math.sqrt(mean_over_stages))


def test_lambda_follows_the_squared_length_of_each_representation():
    usual, long, both = scaled_job(), scaled_job([1000]), scaled_job([1, 1000])
    assert long.regularization[0] == pytest.approx(1e6 * usual.regularization[0], rel=1e-9)
    assert long.c_beta == usual.c_beta
    assert both.regularization == usual.regularization + long.regularization


def test_the_units_of_reward_change_nothing():
    usual, large = scaled_job(reward_scale=10), scaled_job(reward_scale=7000)
    assert (large.c_beta, large.regularization) == (usual.c_beta, usual.regularization)


def test_chosen_values_are_printed_and_stored_and_name_the_same_run(cli):
    (line,) = (line for line in cli("run", *RIVER).out.splitlines() if line.startswith("linrl chose "))
    words, job = line.split()[2:], make_job("river_swim", "lsvi_ucb", episodes=20)
    printed = {key: float(value) for key, value in (word.split("=") for word in words)}
    assert printed == {"c_beta": job.c_beta, "algo.regularization": job.regularization[0]}
    (record,) = (json.loads(path.read_bytes()) for path in Path("outputs").rglob("run.json"))
    assert record["provenance"]["chosen"] == list(printed)
    assert [record["config"]["c_beta"], record["config"]["algo"]["regularization"]] == list(printed.values())
    again = cli("run", *RIVER, *words).out
    assert "0 seeds to run" in again and "linrl chose" not in again


def test_a_figure_and_a_table_say_that_the_chosen_lambda_differs(cli):
    cli("run", "-m", *RIVER, "c_beta=0.01", "env.horizon=6,12")
    assert "runs differ in values that linrl chose: λ = " in cli("plot", "-o", "f.svg").out
    assert "linrl chose" in Path("f.svg").read_text("utf-8")
    assert "linrl chose" in Path("f.tex").read_text("utf-8")


def test_an_unused_c_beta_is_in_no_label_or_note(cli):
    cli("run", *RIVER)
    assert "linrl chose" not in cli("run", *RIVER[:1], "algo=uniform", *RIVER[2:]).out
    assert not any("c_beta" in result.label.render() for result in load_runs("outputs"))
    assert "runs differ" not in cli("plot", "-o", "f.svg").out


def test_a_verdict_names_the_theorems_lambda_where_the_run_has_another(cli):
    common = ["run", "env=simplex", "algo=lsvi_ucb", "episodes=5", "seeds=8", "n_jobs=1"]
    assert "at the theorem's radius and λ = 1," in cli(*common).out
    assert "at the theorem's radius," in cli(*common, "algo.regularization=1").out
