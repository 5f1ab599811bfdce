"""A problem is read as it was meant, or the other reading is named."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

from linrl import MDP, InputError, Transitions, load_environment, solve
from tests import oracle
from tests.own_files import EXAMPLES

pytestmark = pytest.mark.usefixtures("cli")

ORDERS = {"sas": (0, 1, 2), "ass": (1, 0, 2), "ssa": (0, 2, 1)}
QUICK = ("algo=uniform", "episodes=3", "seeds=2")


def problem(states, actions):
    rng = np.random.default_rng(0)
    return rng.dirichlet(np.ones(states), (states, actions)), rng.normal(size=(states, actions, states))


def true_value(transitions, rewards, horizon):
    means = (transitions * rewards).sum(axis=2)
    return oracle.optimal_value(np.array([transitions] * horizon), np.array([means] * horizon))[0]


@pytest.mark.parametrize("axes", ORDERS)
@pytest.mark.parametrize("states", [3, 4])
def test_each_order_of_axes_gives_the_same_mdp(cli, axes, states):
    transitions, rewards = problem(states, 3)
    arrays = {"transitions": transitions.transpose(ORDERS[axes]), "rewards": rewards.transpose(ORDERS[axes])}
    np.savez("mdp.npz", start=np.eye(states)[0], horizon=5, **arrays)
    outcome = cli("run", "env=mdp.npz", f"env.axes={axes}", f"env.reward_axes={axes}", *QUICK)
    assert f"S = {states}, A = 3, H = 5, V* = {true_value(transitions, rewards, 5):.7g}." in outcome.out
    assert "observed as drawn" in outcome.out and "also fit" not in outcome.err


def test_a_second_reading_is_named_until_a_key_settles_it(cli):
    transitions, rewards = problem(3, 3)
    np.savez("mdp.npz", transitions=transitions, rewards=rewards, start=[1, 0, 0])
    for command in ("run", "analyze"):
        notes = cli(command, "env=mdp.npz", *QUICK).err
        assert "env.axes=ass" in notes and "env.reward_axes=sas" in notes and "ssa" not in notes
    assert "read as" not in cli("run", "env=mdp.npz", "env.axes=sas", "env.reward_axes=hsa", *QUICK).err
    assert cli("run", "env=mdp.npz", "env.horizon=7").is_refusal("env.reward_axes=sas")

    np.savez("staged.npz", transitions=[problem(3, 2)[0]] * 4, rewards=np.eye(3, 2), start=[1, 0, 0])
    assert "read as 4" in cli("run", "env=staged.npz", *QUICK).err
    outcome = cli("run", "env=staged.npz", "env.horizon=5", *QUICK)
    assert "H = 5" in outcome.out and "read as" not in outcome.err


@pytest.mark.parametrize(("axes", "states"), [("ass", 4), ("ssa", 4), ("ssa", 3)])
def test_an_order_that_does_not_fit_is_refused_with_the_one_that_does(axes, states):
    with pytest.raises(InputError, match=f"set env.axes={axes}$"):
        Transitions.dense(problem(states, 3)[0].transpose(ORDERS[axes]))


def test_built_in_problems_leave_no_doubt(cli):
    assert "read as" not in cli("list").err + cli("analyze", "env=combination_lock", "env.actions=2").err


@pytest.mark.parametrize(
    ("words", "key"),
    [
        (["env.noise_sd=0.5"], "env.noise_sd"),
        (["env=river_swim", "env.noise_sd=1"], "env.noise_sd"),
        (["env=mdp.npz", "env.noise_sd=2"], "env.noise_sd"),
        (["env=mdp.npz", "env.reward_range=[0,0.5]"], "reward_range"),
        (["env=mdp.npz", "env.reward_range=[1,0]"], "reward_range"),
        (["env=mdp.npz", "env.reward_axes=sas"], "env.reward_axes"),
        (["algo.delta=0.1"], "algo.delta"),
        (["algo=rare_switch", "algo.delta=0.1"], "algo.delta"),
        (["env=gymnasium", "env.options.map_name=null"], "env.options.desc"),
    ],
)
def test_a_setting_that_would_not_do_what_it_says_is_refused(cli, words, key):
    np.savez("mdp.npz", transitions=problem(3, 2)[0], rewards=np.eye(3, 2), start=[1, 0, 0], horizon=2)
    assert cli("run", *words).is_refusal(key)


def test_a_files_noise_sd_goes_with_its_noise():
    arrays = {"transitions": problem(3, 2)[0], "rewards": np.eye(3, 2), "start": [1, 0, 0], "horizon": 2}
    np.savez("noisy.npz", **arrays, noise="gaussian", noise_sd=5)
    assert load_environment("noisy.npz", noise="none").mdp.noise_sd == 0
    np.savez("unsaid.npz", **arrays, noise_sd=5)
    assert load_environment("unsaid.npz", noise="gaussian").mdp.noise_sd == 5
    with pytest.raises(InputError, match="noise_sd"):
        load_environment("unsaid.npz")


def test_a_function_that_returns_arrays_takes_the_keys_of_a_file():
    mdp = load_environment(str(EXAMPLES / "corridor.py"), horizon=3, noise="gaussian", noise_sd=0.1).mdp
    assert (mdp.horizon, mdp.noise, mdp.noise_sd) == (3, "gaussian", 0.1)


def test_sorting_the_callers_sparse_matrix_leaves_the_mdp():
    matrix = sparse.csr_array(([0.25, 0.75, 1.0], [1, 0, 1], [0, 2, 3]), shape=(2, 2))
    mdp = MDP(Transitions.sparse(matrix), [[0], [1]], [1, 0], 2)
    matrix.sort_indices()
    assert solve(mdp).values[0, 0] == 0.25


def test_generated_problems_have_one_identity_whatever_the_blas():
    code = (
        "import linrl; job = linrl.make_job(linrl.load_environment('bilinear', dim=9, candidates=2), "
        "reps=['c1', 'c2', {'misspecify': 'phi', 'amount': 0.1}]); "
        "print(job.environment.mdp.digest, [rep.digest for rep in job.representations])"
    )
    printed = {
        subprocess.run(
            [sys.executable, "-c", code], env=os.environ | extra, capture_output=True, check=True
        ).stdout
        for extra in ({}, {"OPENBLAS_CORETYPE": "Sandybridge"})
    }
    assert len(printed) == 1
    assert load_environment("simplex", min_gap=1e-4).mdp.digest != load_environment("simplex").mdp.digest
