import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linrl import InputError, evaluate, load_environment, load_representation, solve
from tests.features.conditions import covered, dense_transitions, low_rank_residuals, residual

seeds = st.integers(0, 999)


def with_phi(name, **settings):
    environment = load_environment(name, **settings)
    return environment.mdp, load_representation(environment, "phi")


def uniform_value(mdp):
    return mdp.start @ evaluate(mdp, np.full(mdp.rewards.shape, 1 / mdp.actions))[0]


@given(seeds, st.floats(1e-3, 1), st.integers(2, 5))
def test_simplex_keeps_the_minimum_gap_and_stays_low_rank(seed, min_gap, dim):
    mdp, phi = with_phi("simplex", seed=seed, min_gap=min_gap, dim=dim)
    assert np.sort(solve(mdp).gaps, axis=2)[..., 1].min() >= min_gap - 1e-12
    assert low_rank_residuals(mdp, phi).max() < 1e-9
    assert mdp.reward_range == (0, 1)


@pytest.mark.parametrize("shared", [False, True])
def test_simplex_holds_its_features_once(shared):
    load_environment("simplex")
    tracemalloc.start()
    mdp, phi = with_phi("simplex", states=3000, actions=10, horizon=4, dim=32, shared_features=shared)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    features, measures = phi.dense(0).nbytes * (1 if shared else 4), 8 * 4 * 32 * 3000
    assert peak < features + 3 * measures
    assert np.shares_memory(mdp.transitions[1].weights, phi.dense(1))


def coverage(name="simplex", **settings):
    """By candidate, stage, state and action."""
    environment = load_environment(name, **settings)
    reps = [load_representation(environment, name) for name in environment.reps]
    assert len({rep.digest for rep in reps}) == settings["candidates"]
    assert max(low_rank_residuals(environment.mdp, rep).max() for rep in reps) < 1e-9
    return np.array([covered(environment.mdp, rep) for rep in reps])


@given(seeds, st.integers(0, 3), st.sampled_from(["simplex", "linear_bandit", "bilinear"]))
def test_the_chosen_number_of_candidates_are_unisoft(seed, unisoft, name):
    flags = coverage(name, seed=seed, candidates=3, unisoft=unisoft)
    assert flags.all(axis=(1, 2, 3)).tolist() == [j < unisoft for j in range(3)]
    assert not flags[unisoft:].any(axis=0).all(axis=(1, 2)).any()


@given(seeds, st.integers(2, 5), st.integers(2, 4))
def test_candidates_that_mix_by_stage(seed, candidates, horizon):
    by_stage = coverage(seed=seed, candidates=candidates, horizon=horizon, mixing="stage").all(axis=(2, 3))
    assert by_stage.any(axis=0).all()
    assert not by_stage.all(axis=1).any()


@given(seeds, st.integers(2, 9), st.integers(1, 3))
def test_candidates_that_mix_only_by_pair(seed, candidates, horizon):
    sizes = {"states": 3, "actions": 3, "dim": 2, "horizon": horizon}
    flags = coverage(seed=seed, candidates=candidates, mixing="pair", **sizes)
    assert flags.any(axis=0).all()
    assert not flags.all(axis=(2, 3)).any()


def test_the_lock_opens_for_one_sequence():
    mdp = load_environment("combination_lock", actions=3, horizon=5, decoy=0.25).mdp
    assert solve(mdp).values[0, 0] == 1
    assert uniform_value(mdp) == pytest.approx(3**-5 + 0.25 * (1 - 3**-5))


def test_deep_sea_has_one_rewarding_path():
    mdp = load_environment("deep_sea", size=7).mdp
    assert solve(mdp).values[0, 0] == pytest.approx(0.99)
    assert uniform_value(mdp) == pytest.approx(2**-7 - 0.005)


def test_river_swim_has_the_usual_numbers():
    mdp = load_environment("river_swim", states=3).mdp
    expected = [[[1, 0, 0], [0.4, 0.6, 0]], [[1, 0, 0], [0.05, 0.6, 0.35]], [[0, 1, 0], [0, 0.4, 0.6]]]
    assert dense_transitions(mdp, 0).tolist() == expected
    assert mdp.rewards[0].tolist() == [[0.005, 0], [0, 0], [0, 1]]
    np.testing.assert_allclose(
        solve(load_environment("river_swim", states=3, seed=2).mdp).values, solve(mdp).values
    )


def test_observations_leave_the_latent_problem_of_a_block_mdp_as_it_is():
    few, many = (load_environment("block_mdp", observations=count).mdp for count in (1, 50))
    assert (few.states, many.states) == (3, 150)
    assert many.start @ solve(many).values[0] == pytest.approx(few.start @ solve(few).values[0])


@pytest.mark.parametrize("linear_rewards", [True, False])
def test_bilinear_transitions_factor_through_both_feature_maps(linear_rewards):
    environment = load_environment("bilinear", next_dim=3, linear_rewards=linear_rewards)
    mdp, phi, psi = (
        environment.mdp,
        load_representation(environment, "phi"),
        environment.extras["next_state_features"],
    )
    assert psi.shape == (20, 3)
    assert np.linalg.matrix_rank(psi) == 3
    for h in range(mdp.horizon - 1):
        rows = dense_transitions(mdp, h)
        assert max(residual(phi.dense(h), rows), residual(psi, np.vstack(rows).T)) < 1e-12
        assert (residual(phi.dense(h), mdp.rewards[h][..., None]) < 1e-12) == linear_rewards


@given(seeds, st.integers(3, 12), st.integers(2, 3))
def test_the_bellman_closed_mdp_is_closed_for_linear_values_only(seed, states, choices):
    mdp, phi = with_phi("bellman_closed", seed=seed, states=states, choices=choices, horizon=3)
    features = phi.dense(0)
    linear = features @ np.random.default_rng(seed).normal(size=(2 * choices, 20))
    optimistic = linear + np.linalg.norm(features, axis=2, keepdims=True)
    assert low_rank_residuals(mdp, phi)[:-1].min() > 0.05
    for h in range(2):
        assert residual(features, dense_transitions(mdp, h) @ linear.max(axis=1)) < 1e-12
        assert residual(features, dense_transitions(mdp, h) @ optimistic.max(axis=1)) > 1e-3


@pytest.mark.parametrize(
    ("name", "settings", "reason"),
    [
        ("simplex", {"min_gap": 0.1, "shared_features": True}, "shared_features"),
        ("simplex", {"min_gap": 0.1, "dim": 1}, "equally good"),
        ("simplex", {"candidates": 2, "unisoft": 3}, "more than candidates"),
        ("simplex", {"candidates": 2, "states": 3}, "not UniSOFT at stage 1"),
        ("simplex", {"candidates": 2, "actions": 1}, "too few suboptimal pairs"),
        ("simplex", {"mixing": "pair"}, "candidates=2 or more"),
        ("linear_bandit", {"candidates": 2, "mixing": "stage"}, "horizon of 2"),
        ("bilinear", {"next_dim": 21}, "no inverse"),
        ("bilinear", {"linear_rewards": False, "min_gap": 0.1}, "linear_rewards=true"),
    ],
)
def test_settings_that_cannot_be_met_are_refused(name, settings, reason):
    with pytest.raises(InputError, match=reason):
        load_environment(name, **settings)
