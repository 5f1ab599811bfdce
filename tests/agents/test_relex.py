import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linrl import Environment, InputError, load_algorithm, make_job, one_hot, simulate
from tests.problems import known_rewards, random_features, random_mdp, record

CONSTANTS = {"c_m": 0.7, "c_phi": 3.0, "c_psi": 1.3, "c_psi_prime": 0.4}


def algorithm_1(features, psi, reachable, rewards, history, radius, reward_radius, regularization):
    """Zhang et al.'s Q, [H, S, A], with M̂ formed from the whole history. `rewards` is None if estimated."""
    horizon = len(features[0])
    k_inverse = np.linalg.inv(psi.T @ psi)
    q, v = [], np.zeros(len(psi))
    for h in reversed(range(horizon)):
        bounds = []
        for phi in (each[h] for each in features):
            d = phi.shape[2]
            u, moments, reward_sum = regularization * np.eye(d), np.zeros((d, psi.shape[1])), np.zeros(d)
            for past in history:
                x = phi[past.states[h], past.actions[h]]
                u += np.outer(x, x)
                reward_sum += x * past.rewards[h]
                if h + 1 < horizon:
                    moments += np.outer(x, psi[past.states[h + 1]] @ k_inverse)
            m = np.linalg.solve(u, moments)
            width = np.sqrt(np.einsum("sai,ij,saj->sa", phi, np.linalg.inv(u), phi))
            if rewards is None:
                r = phi @ np.linalg.solve(u, reward_sum) + reward_radius(d) * width
            else:
                r = rewards[h]
            bounds.append(r + phi @ m @ psi.T @ v + radius(d) * width)
        q.insert(0, np.min(bounds, axis=0))
        v = np.minimum(q[0].max(axis=1), horizon) * reachable[h]
    return np.array(q)


@given(
    seed=st.integers(0, 10**6),
    sizes=st.tuples(st.integers(1, 9), st.integers(1, 5), st.integers(1, 4)),
    candidates=st.integers(1, 3),
    psi_dim=st.integers(0, 4),
    known=st.booleans(),
    anytime=st.booleans(),
    regularization=st.sampled_from([1.0, 0.1]),
    c_beta=st.sampled_from([0.0, 0.02, 0.3]),
)
def test_every_action_matches_algorithm_1(
    seed, sizes, candidates, psi_dim, known, anytime, regularization, c_beta
):
    rng = np.random.default_rng(seed)
    states, _, horizon = sizes
    mdp = random_mdp(rng, *sizes)
    reps = [random_features(rng, mdp, "a"), one_hot(mdp), random_features(rng, mdp, "b")][:candidates]
    psi = rng.normal(size=(states, min(psi_dim, states))) if psi_dim else None
    algorithm = load_algorithm(
        "relex" if candidates > 1 else "matrix_rl",
        rewards="known" if known else "estimated",
        regularization=regularization,
        delta=0.1,
        **({"radius": "anytime", **CONSTANTS} if anytime else {}),
    )
    job = make_job(Environment(mdp, extras={"next_state_features": psi}), algorithm, reps, c_beta, 30)
    assert (job.problem.rewards is not None) == known
    features = [[rep.dense(h) for h in range(horizon)] for rep in reps]
    episodes = record(job, lane=seed % 8)
    for k, episode in enumerate(episodes, start=1):
        log = np.log((k * 3.0 if anytime else 30) * horizon * candidates / 0.1)
        c_psi, c_sum = (1.3, 0.7 + 0.4) if anytime else (1, 1)
        q = algorithm_1(
            features,
            np.eye(states) if psi is None else psi,
            mdp.reachable,
            known_rewards(job) if known else None,
            episodes[: k - 1],
            lambda d: c_psi * horizon * np.sqrt(c_beta**2 * c_sum**2 * d * log),  # noqa: B023
            lambda d: c_beta * np.sqrt(d * log),  # noqa: B023
            regularization,
        )
        chosen = np.take_along_axis(q, episode.policy[..., None], axis=2)[..., 0]
        np.testing.assert_allclose(chosen, q.max(axis=2), rtol=1e-8, atol=1e-8)


# Means at episodes 1,000, 10,000, 20,000 and 30,000 over 100 seeds of an independent simulator.
REFERENCE = [
    ("matrix_rl", ["phi1"], [13.7, 13.7, 13.7, 13.7], 2.1),
    ("matrix_rl", ["phi2"], [24.5, 36.0, 37.8, 38.6], 2.6),
    ("matrix_rl", ["phi4"], [17.3, 49.4, 59.6, 64.6], 7.4),
    ("relex", ["phi2", "phi4"], [25.2, 28.4, 28.4, 28.4], 2.8),
]


@pytest.mark.parametrize(("algo", "reps", "means", "final_sd"), REFERENCE)
def test_the_reference_table_holds(algo, reps, means, final_sd):
    totals = simulate(make_job(algo=algo, reps=reps), 200).cumsum(axis=1)[:, [999, 9_999, 19_999, 29_999]]
    standard_error = totals.std(axis=0, ddof=1) * np.sqrt(1 / 200 + 1 / 100)
    assert (np.abs(totals.mean(axis=0) - means) < 4 * standard_error).all()
    assert totals[:, -1].std(ddof=1) == pytest.approx(final_sd, rel=0.3)


def test_results_say_who_was_given_the_rewards(cli):
    outcome = cli("run", "-m", "algo=relex", "algo.rewards=known,estimated", "seeds=2", "episodes=10")
    rows = [line for line in outcome.out.splitlines() if line.startswith("ReLEX")]
    assert [("given rewards" in row, "estimated" in row) for row in rows] == [(True, False), (False, True)]


@pytest.mark.parametrize(
    ("psi", "complaint"),
    [(np.ones((3, 2)), "not invertible"), (np.eye(4), "4 rows"), (np.full((3, 1), np.nan), "finite")],
)
def test_unusable_next_state_features_are_refused(psi, complaint):
    with pytest.raises(InputError, match=complaint):
        environment = Environment(
            random_mdp(np.random.default_rng(0), 3, 2, 2), extras={"next_state_features": psi}
        )
        simulate(make_job(environment, "relex", c_beta=0.1, episodes=1), 2)


def test_constants_that_cannot_apply_are_refused(cli):
    assert cli("run", "algo=relex", "algo.c_m=2").is_refusal("algo.c_m", "algo.radius=anytime")
    too_small = cli("run", "algo=matrix_rl", "algo.radius=anytime", "algo.c_phi=0.01")
    assert too_small.is_refusal("algo.c_phi", "0.025")
