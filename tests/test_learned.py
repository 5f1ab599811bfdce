import numpy as np
import pytest

from linrl import InputError, evaluate, learned, make_job, run_jobs, simulate, solve
from linrl.experiments.learned import replay_until
from tests.own_files import EXAMPLES


@pytest.mark.parametrize("reps", ["phi2", "one_hot"])
def test_it_is_the_ridge_fit_and_the_bound_of_the_paper(reps):
    job = make_job("two_stage", "lsvi_ucb", reps, 0.2, 40)
    features = job.representations[0]
    first, before, found = (learned(job, 1, episode) for episode in (1, 39, 40))
    for h, dim in enumerate(features.dims):
        start, earlier, design = (
            np.diag(one.design[0][h]) if reps == "one_hot" else one.design[0][h]
            for one in (first, before, found)
        )
        phi = features.dense(h).reshape(-1, dim)
        assert np.array_equal(start, np.eye(dim))
        played = phi[before.policy[h].ravel() > 0]
        assert any(np.allclose(design - earlier, np.outer(row, row)) for row in played)
        radius = 0.2 * dim * 2 * np.sqrt(np.log(dim * 40))
        bonus = radius * np.sqrt(np.einsum("pi,ij,pj->p", phi, np.linalg.inv(design), phi))
        np.testing.assert_allclose(found.q[h].ravel(), phi @ found.weights[0][h] + bonus)


@pytest.mark.parametrize("algo", ["lsvi_ucb", "uniform", "rare_switch", "rlsvi", EXAMPLES / "numpy_ucb.py"])
def test_the_policy_is_the_one_that_was_scored(algo):
    job = make_job("two_stage", algo, "phi2", 0.2, 60)
    mdp, regret = job.environment.mdp, simulate(job, [3, 4], 1)[0]
    for episode in (1, 7, 23, 60):
        found = learned(job, 3, episode)
        lost = solve(mdp).values[0] - evaluate(mdp, found.policy)[0]
        assert np.isclose(lost, regret[episode - 1]).any()
        assert len(found.weights) == len(found.design) == (algo != "uniform")
        if algo in ("lsvi_ucb", "rare_switch", "rlsvi"):
            np.testing.assert_allclose((found.q * found.policy).sum(2), found.q.max(2))


def test_a_numpy_learner_shows_its_arrays():
    found = learned(make_job(algo=EXAMPLES / "q_learning.py", episodes=30))
    assert found.q is None
    assert found.own["q"].shape == (3, 2, 2)  # It keeps a row for the stage after the last.


def test_the_command_saves_what_python_returns(cli):
    job = make_job("two_stage", "lsvi_ucb", "phi2", episodes=50)
    (folder,) = run_jobs(job, 2, record_every=4)
    assert cli("learned", folder.path, "--seed", 1, "--episode", 30).code == 0
    expected = learned(job, 1, 30).arrays()
    with np.load(folder.path / "learned" / "seed_1_episode_30.npz") as saved:
        assert set(saved) == set(expected) >= {"policy", "q", "weights_0_1", "design_0_1"}
        assert all(np.array_equal(saved[name], expected[name]) for name in saved)
    assert cli("learned", folder.path, "--episode", 51).is_refusal("episode=51", "1 to 50")
    assert cli("learned", folder.path, "--seed", 2).is_refusal("seed 2 is not finished")
    with pytest.raises(InputError, match="does not give its stored regret"):
        replay_until(make_job("two_stage", "lsvi_ucb", "phi2", 5.0, 50), 1, 50, folder)
