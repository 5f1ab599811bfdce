import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from linrl import MDP, Transitions, simulate
from tests.problems import job_on, random_arrays, random_distributions, random_features, record


@given(
    seed=st.integers(0, 10**6),
    states=st.integers(1, 11),
    actions=st.integers(1, 3),
    horizon=st.integers(1, 4),
)
def test_dense_factored_and_sparse_transitions_give_one_curve(seed, states, actions, horizon):
    rng = np.random.default_rng(seed)
    phi, mu = (
        random_distributions(rng, horizon, states, actions, 3),
        random_distributions(rng, horizon, 3, states),
    )
    dense, rotation = phi @ mu[:, None], np.linalg.qr(rng.normal(size=(3, 3)))[0]
    _, rewards, start = random_arrays(rng, states, actions, horizon)
    forms = [
        dense,
        Transitions.factored(phi, mu),
        Transitions.factored(phi @ rotation, rotation.T @ mu),
        Transitions.sparse([sparse.coo_array(stage.reshape(-1, states)) for stage in dense]),
    ]
    mdps = [MDP(form, rewards, start) for form in forms]
    features = random_features(rng, mdps[0])
    first, *others = (
        simulate(job_on(mdp, "lsvi_leader", [features, "one_hot"], 0.02, 80), 8) for mdp in mdps
    )
    for other in others:
        np.testing.assert_allclose(other, first, rtol=0, atol=1e-12)
        np.testing.assert_array_equal(other == 0, first == 0)


@pytest.mark.parametrize("noise", ["bernoulli", "gaussian", "none"])
def test_draws_follow_the_model(noise):
    transitions, start = np.array([[[0.2, 0, 0.8]], [[0, 1, 0]], [[0.5, 0.5, 0]]]), np.array([0.3, 0, 0.7])
    mdp = MDP(transitions, np.full((3, 1), 0.3), start, 2, noise, 2 if noise == "gaussian" else None, [0, 1])
    episodes = record(job_on(mdp, "lsvi_ucb", "one_hot", episodes=4000))
    paths = np.bincount([3 * each.states[0] + each.states[1] for each in episodes], minlength=9)
    expected = 4000 * (start[:, None] * transitions[:, 0]).ravel()
    assert not paths[expected == 0].any()
    assert stats.chisquare(paths[expected > 0], expected[expected > 0]).pvalue > 1e-3
    rewards = np.ravel([each.rewards for each in episodes])
    if noise == "gaussian":
        assert stats.kstest(rewards, stats.norm(0.3, 2).cdf).pvalue > 1e-3
    elif noise == "bernoulli":
        assert set(rewards) == {0, 1}
        assert stats.binomtest(int(rewards.sum()), len(rewards), 0.3).pvalue > 1e-3
    else:
        assert set(rewards) == {0.3}


def test_algorithms_meet_the_same_random_numbers():
    # Actions change nothing here, so learners that break ties differently must see the same episodes.
    mdp = MDP(np.full((3, 4, 3), 1 / 3), np.full((3, 4), 0.5), np.full(3, 1 / 3), 3, "bernoulli")
    features = random_features(np.random.default_rng(0), mdp)
    first, second = (record(job_on(mdp, "lsvi_ucb", rep)) for rep in ("one_hot", features))
    assert any((a.actions != b.actions).any() for a, b in zip(first, second, strict=True))
    for a, b in zip(first, second, strict=True):
        assert (a.states.tolist(), a.rewards.tolist()) == (b.states.tolist(), b.rewards.tolist())


def test_regret_keeps_the_units_of_rewards_outside_the_unit_interval():
    transitions, rewards, start = random_arrays(np.random.default_rng(1), 4, 3, 3)
    rewards = (rewards - rewards.min()) / np.ptp(rewards)
    unit, wide = (
        simulate(job_on(MDP(transitions, each, start), "lsvi_ucb", "one_hot", 0.01, 200), 8)
        for each in (rewards, 30 * rewards - 10)
    )
    assert unit.sum() > 0
    np.testing.assert_allclose(wide, 30 * unit, rtol=1e-12)
