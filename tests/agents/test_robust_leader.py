import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linrl import (
    MDP,
    Representation,
    load_algorithm,
    load_environment,
    load_representation,
    make_job,
    one_hot,
    simulate,
)
from linrl.agents.selection.audit import describe_candidates, misfit
from linrl.engine.block import Block
from linrl.experiments.studies.wrong_candidates import beside_wrong_ones, example_faults
from tests.agents.robust_oracle import robust_q
from tests.baseline_oracles import assert_greedy
from tests.problems import job_on, random_features, random_mdp, record

FAULTS = example_faults()


def follow_oracle(seed, sizes, noise, c_beta, episodes, regularization=None, has_one_hot=True):
    """Checks every action of one seed and what it reports. Returns who was aside when, [episodes, H, N]."""
    rng = np.random.default_rng(seed)
    mdp = random_mdp(rng, *sizes, noise=noise)
    constant = Representation("constant", np.ones((*sizes[:2], 1)), mdp.horizon)
    reps = [
        random_features(rng, mdp),
        constant,
        one_hot(mdp) if has_one_hot else random_features(rng, mdp, "b"),
    ]
    algorithm = load_algorithm("robust_leader", regularization=regularization)
    job, lane = job_on(mdp, algorithm, reps, c_beta, episodes), seed % 8
    ridges = job.regularization if regularization is None else np.broadcast_to(regularization, 3)
    past, since, states = record(job, lane=lane), np.zeros((mdp.horizon, 3), int), []
    for k, episode in enumerate(past):
        q = robust_q(reps, past[:k], since, c_beta, ridges)
        assert_greedy(episode.policy, q)
        states.append(since.copy())
    block = Block(job, range(8))
    block.advance(episodes)
    if has_one_hot:  # Otherwise a screen may have skipped pairs.
        np.testing.assert_allclose(block.agent.policy.q.array[:, lane], q[0].ravel(), rtol=1e-7, atol=1e-8)
    table, aside = algorithm.side_tables(job.problem, block.agent, lane)["candidates"], np.array(states) > 0
    assert table["set_aside_since"].tolist() == since.ravel().tolist()
    assert (
        table["first_set_aside"].tolist() == ((aside.argmax(axis=0) + 1) * aside.any(axis=0)).ravel().tolist()
    )
    return aside


@given(
    seed=st.integers(0, 10**6),
    sizes=st.tuples(st.integers(1, 9), st.integers(1, 5), st.integers(1, 3)),
    noise=st.sampled_from(["bernoulli", "gaussian", "none"]),
    c_beta=st.sampled_from([1.0, 0.3, 0.02]),
    regularization=st.sampled_from([None, 1.0, [0.05, 1e-3, 0.3]]),
)
def test_every_action_matches_the_literal_rule(seed, sizes, noise, c_beta, regularization):
    follow_oracle(seed, sizes, noise, c_beta, 40, regularization)


def test_the_literal_rule_also_holds_where_candidates_leave_and_return():
    runs = [follow_oracle(seed, (4, 3, 3), "bernoulli", 1.0, 150) for seed in range(4)]
    changes = np.diff(np.array(runs, int), axis=1)
    assert (changes == 1).any()
    assert (changes == -1).any()


def test_the_literal_rule_also_holds_where_pairs_are_screened():
    runs = [follow_oracle(seed, (12, 6, 2), "none", 1.0, 150, has_one_hot=False) for seed in range(3)]
    assert np.any(runs)


@pytest.mark.parametrize("rep", ["phi4", "one_hot"])
def test_one_candidate_is_adaptive_lsvi_ucb_where_no_value_is_capped(rep):
    example = load_environment()
    bandit = MDP(np.full((2, 2, 2), 0.5), example.mdp.rewards[1], [0.5, 0.5], horizon=1, noise="bernoulli")
    features = Representation(rep, load_representation(example, rep).stages[1:])
    robust, plain = (
        simulate(job_on(bandit, algo, features, None, 3000), 8)
        for algo in ("robust_leader", load_algorithm("lsvi_ucb", radius="adaptive"))
    )
    assert robust.any()
    np.testing.assert_array_equal(robust, plain)


def test_a_seed_does_not_depend_on_its_block():
    job = make_job(algo="robust_leader", reps=["phi1", FAULTS["under2"], FAULTS["noise1"]], episodes=3000)
    np.testing.assert_array_equal(simulate(job, 8)[5], simulate(job, [11, 5])[1])


def final_and_flat(job, seeds):
    regret = simulate(job, seeds, n_jobs=1)
    return regret.sum(axis=1).mean(), np.mean(~regret[:, 2 * job.episodes // 3 :].any(axis=1))


@pytest.mark.parametrize("name", FAULTS)
def test_a_wrong_candidate_leaves_regret_flat(name):
    job = make_job(algo="robust_leader", reps=["phi1", FAULTS[name]])
    mdp, h = job.environment.mdp, int(name[-1]) - 1
    # It is wrong indeed: it cannot fit the rewards or, at stage 1, the chance of moving to state 0.
    truth = np.array([[1, 1, 1, 1], [1, 1 / 2, 1 / 2, 3 / 4]]).T if h == 0 else mdp.rewards[1].ravel()
    features = FAULTS[name].dense(h).reshape(4, -1)
    assert np.abs(features @ np.linalg.lstsq(features, truth)[0] - truth).max() > 0.01
    assert final_and_flat(job, 32)[1] == 1


@pytest.mark.parametrize(("reps", "leader"), [(["phi2", "phi3", "phi4"], 143.4), (["mix_a", "mix_b"], 125)])
def test_right_candidates_cost_at_most_half_of_the_reference_figure(reps, leader):
    assert final_and_flat(make_job(algo="robust_leader", reps=reps), 104)[0] < leader / 2


UNDER_EXPLORES = pytest.mark.xfail(strict=True, reason="95% are flat: a failure listed in docs/robust.md")


@pytest.mark.parametrize(
    "reps", [["phi2", "phi3", "phi4"], pytest.param(["mix_a", "mix_b"], marks=UNDER_EXPLORES)]
)
def test_right_candidates_keep_seeds_flat(reps):
    assert final_and_flat(make_job(algo="robust_leader", reps=reps), 104)[1] >= 0.99


def test_the_lock_opens_beside_wrong_candidates():
    lock = load_environment("combination_lock")
    reps = beside_wrong_ones(load_representation(lock, "phi"), 0)
    assert final_and_flat(make_job(lock, "robust_leader", reps, episodes=3000), 8)[0] < 400


def test_a_wide_candidate_costs_little():
    environment = load_environment("simplex", states=20, actions=4, horizon=3, dim=3)
    narrow, both, wide = (
        final_and_flat(make_job(environment, "robust_leader", reps, episodes=5000), 8)[0]
        for reps in (["phi"], ["phi", "one_hot"], ["one_hot"])
    )
    assert both - narrow < (wide - narrow) / 4


def finished_table(job, seeds=8):
    block = Block(job, range(seeds))
    block.advance(job.episodes)
    tables = (
        job.algorithm.side_tables(job.problem, block.agent, lane)["candidates"] for lane in range(seeds)
    )
    return pd.concat(pd.DataFrame(table).assign(seed=seed) for seed, table in enumerate(tables))


@pytest.mark.parametrize("noise", ["bernoulli", "gaussian", "none"])
def test_only_wrong_candidates_are_blamed(noise):
    environment = load_environment("simplex", states=8, actions=3, horizon=3, dim=3, noise=noise)
    reps = [*beside_wrong_ones(load_representation(environment, "phi"), 0), "one_hot"]
    table = finished_table(make_job(environment, "robust_leader", reps, episodes=10_000)).set_index(
        "candidate"
    )
    right, wrong = table.loc[["phi", "one_hot"]], table.loc["truncated"].query("stage == 1")
    assert (table.loc["phi", "set_aside_since"] == 0).all()
    # one_hot is set aside for its width, which the audit does not hold against it.
    assert (table.loc["one_hot", "set_aside_since"] > 0).all()
    assert (right[["reward_misfit", "transition_misfit"]] < 1).all(axis=None)
    assert (wrong["set_aside_since"] > 0).all()


def test_wrong_transitions_are_seen_although_the_rewards_fit():
    stay = np.eye(2)[:, None, :]
    mdp = MDP(stay, np.full((2, 1), 0.5), [0.5, 0.5], horizon=2)
    job = job_on(mdp, "robust_leader", Representation("blind", np.ones((2, 1, 1)), 2), episodes=500)
    table = finished_table(job)
    assert (table["reward_misfit"] < 1).all()
    assert ((table["transition_misfit"] > 1) == (table["stage"] == 1)).all()
    assert describe_candidates(table)[1] == "  blind: kept although the data refute it at stage 1 in 8 seeds"
    assert (table["untested_pairs"] == 0).all()
    assert describe_candidates(table)[-1].startswith("No candidate fits at stage 1 in 8 seeds.")


def test_a_candidate_that_hides_its_own_fault_comes_with_a_warning():
    # Its features for the best action of one state are so short that the action is hardly ever played.
    table = finished_table(make_job(algo="robust_leader", reps=FAULTS["under2"], episodes=3000))
    assert (table.query("stage == 2")["untested_pairs"] >= 1).all()
    assert describe_candidates(table)[-1].endswith("A kept candidate may be wrong there.")


def test_misfit_in_closed_form():
    # Two pairs played 100 times have mean rewards 0.2 and 0.8, and a constant misses each by 0.3.
    sums = np.array([[100, 20, 50], [100, 80, 50], [0, 0, 0]], float)
    ratios = misfit(np.ones((3, 1, 1)), sums, np.array([0.25, 0.25]), log_term=4)
    np.testing.assert_allclose(ratios, [200 * 0.3**2 / (0.25 * (1 + 4 + 8)), 0], atol=1e-12)


def test_a_run_says_what_it_set_aside(cli, tmp_path):
    # At stage 2 it gives both states the features of the first.
    features = np.array(load_representation(load_environment(), "phi1").stages)
    features[1, 1] = features[1, 0]
    np.save(tmp_path / "blind.npy", features)
    arguments = "algo=robust_leader", "reps=[phi1,blind.npy]", "episodes=3000", "seeds=4"
    outcome = cli("run", *arguments)
    since = [pd.read_csv(path)["set_aside_since"].iloc[-1] for path in tmp_path.rglob("candidates/*.csv")]
    assert len(since) == 4
    assert f"blind: set aside at stage 2 in 4 seeds, from episode {np.median(since):.0f} " in outcome.out
    assert "phi1: kept" in outcome.out
    assert "No candidate" not in outcome.out
    assert "blind: set aside" in cli("run", *arguments).out


@pytest.mark.parametrize("setting", ["regularization=0", "regularization=[1,1]", "evidence=1"])
def test_bad_settings_are_refused(cli, setting):
    outcome = cli("run", "algo=robust_leader", "reps=[phi1,phi2,phi4]", f"algo.{setting}")
    assert outcome.is_refusal(f"algo.{setting.split('=')[0]}")
