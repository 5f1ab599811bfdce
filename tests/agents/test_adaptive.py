"""What follows the problem without being told: the adaptive radius, and the default λ and c_beta."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linrl import (
    Representation,
    load_algorithm,
    load_environment,
    load_representation,
    make_job,
    one_hot,
    simulate,
)
from tests.agents.adaptive_oracle import adaptive_q
from tests.baseline_oracles import assert_greedy
from tests.problems import job_on, known_rewards, random_features, random_mdp, record


@pytest.mark.parametrize(("algo", "count"), [("lsvi_ucb", 1), ("relex", 2)])
@given(
    seed=st.integers(0, 10**6),
    sizes=st.tuples(st.integers(1, 9), st.integers(1, 5), st.integers(1, 3)),
    noise=st.sampled_from(["bernoulli", "gaussian", "none"]),
    c_beta=st.sampled_from([None, 0.2]),
    regularization=st.sampled_from([None, 1.0, 0.01]),
)
def test_every_action_matches_the_literal_adaptive_radius(
    algo, count, seed, sizes, noise, c_beta, regularization
):
    rng = np.random.default_rng(seed)
    mdp = random_mdp(rng, *sizes, noise=noise)
    reps = [random_features(rng, mdp), one_hot(mdp)][:: rng.choice([1, -1])][:count]
    job = job_on(
        mdp, load_algorithm(algo, radius="adaptive", regularization=regularization), reps, c_beta, 30
    )
    ridges = [regularization] * count if regularization else job.regularization
    rewards = known_rewards(job) if algo == "relex" else None
    episodes = record(job, lane=seed % 8)
    for k, episode in enumerate(episodes):
        assert_greedy(episode.policy, adaptive_q(reps, episodes[:k], c_beta or 1.0, ridges, rewards))


@pytest.mark.parametrize(
    ("algo", "settings", "count"),
    [
        ("lsvi_ucb", {}, 1),
        ("lsvi_ucb", {"radius": "adaptive"}, 1),
        ("lsvi_leader", {}, 2),
        ("relex", {}, 2),
        ("robust_leader", {}, 2),
        ("rlsvi", {}, 1),
        ("rare_switch", {}, 1),
        ("greedy", {}, 1),
    ],
)
def test_default_curves_do_not_depend_on_the_units_of_the_features(algo, settings, count):
    environment = load_environment("simplex", states=6, actions=3, horizon=3, dim=3)
    reps = [
        load_representation(environment, "phi"),
        random_features(np.random.default_rng(0), environment.mdp),
    ]

    def regret(*factors):
        rescaled = [
            Representation(rep.name, [factor * stage for stage in rep.stages])
            for rep, factor in zip(reps, factors, strict=True)
        ]
        job = make_job(environment, load_algorithm(algo, **settings), rescaled[:count], episodes=300)
        return simulate(job, 8, n_jobs=1)

    expected = regret(1, 1)
    assert expected.any()
    np.testing.assert_array_equal(regret(2**10, 2**-7), expected)
    np.testing.assert_array_equal(regret(2**-7, 2**10), expected)
