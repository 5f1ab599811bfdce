from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linrl import MDP, Representation, load_algorithm, make_job, one_hot, simulate
from linrl.engine.block import Block
from linrl.features import OneHot
from tests import baseline_oracles, oracle
from tests.baseline_oracles import assert_greedy
from tests.problems import job_on, known_rewards, random_arrays, random_features, record


@st.composite
def problems(draw):
    """Dense arrays, their MDP, a representation, and its features by stage."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    sizes = draw(st.tuples(st.integers(1, 5), st.integers(1, 3), st.integers(1, 3)))
    arrays = random_arrays(rng, *sizes)
    mdp = MDP(*arrays, noise="bernoulli")
    dense = random_features(rng, mdp)
    rep = draw(
        st.sampled_from(
            [dense, one_hot(mdp), Representation("part", [OneHot(*sizes[:2]), *dense.stages[1:]])]
        )
    )
    return arrays, mdp, rep, [rep.dense(h) for h in range(mdp.horizon)]


def test_greedy_is_lsvi_ucb_without_a_bonus_whatever_c_beta_is():
    job = partial(make_job, "simplex", episodes=200)
    assert (simulate(job("greedy", c_beta=5), 8) == simulate(job("lsvi_ucb", c_beta=0), 8)).all()


@given(problems(), st.sampled_from([0.3, 2.0, 0.0]), st.sampled_from([0.0, 0.5]))
def test_epsilon_greedy_mixes_the_greedy_action_and_is_scored_on_its_probabilities(problem, c_beta, decay):
    (transitions, rewards, _), mdp, rep, features = problem
    algorithm = load_algorithm("epsilon_greedy", decay=decay, regularization=1)
    episodes = record(job_on(mdp, algorithm, rep, c_beta, 15), lane=2)
    for k, episode in enumerate(episodes):
        epsilon, policy = min(1, c_beta / (k + 1) ** decay), episode.policy.reshape(rewards.shape)
        chosen = policy.argmax(axis=2)
        np.testing.assert_allclose(
            policy, epsilon / mdp.actions + (1 - epsilon) * np.eye(mdp.actions)[chosen]
        )
        if epsilon < 1:
            assert_greedy(chosen, oracle.lsvi_leader_q([features], episodes[:k], lambda d: 0, 1))
        loss = oracle.optimal_value(transitions, rewards) - oracle.policy_value(transitions, rewards, policy)
        assert episode.regret == pytest.approx(loss[episode.states[0]], abs=1e-12)


@given(problems(), st.sampled_from([2.0, 1.3, 5.0]), st.sampled_from([1.0, 0.1]))
def test_rare_switching_plans_as_lsvi_ucb_exactly_when_a_determinant_has_grown(problem, factor, lam):
    _, mdp, rep, features = problem
    algorithm = load_algorithm("rare_switch", factor=factor, regularization=lam)
    job = job_on(mdp, algorithm, rep, 0.05, 50)
    episodes, last, plans = record(job, lane=5), None, 0
    beta = partial(oracle.appendix_g, 0.05, horizon=mdp.horizon, candidates=1, episodes=50)
    for k, episode in enumerate(episodes):
        designs = [baseline_oracles.design(phi, episodes[:k], h, lam)[0] for h, phi in enumerate(features)]
        if last is None or baseline_oracles.has_grown(designs, last, factor):
            last, plans = designs, plans + 1
            assert_greedy(episode.policy, oracle.lsvi_leader_q([features], episodes[:k], beta, lam))
        else:
            assert (episode.policy == episodes[k - 1].policy).all()
    block = Block(job, range(8))
    block.advance(50)
    assert algorithm.side_tables(job.problem, block.agent, 5) == {"switches": {"switches": [plans - 1]}}


@given(
    problems(),
    st.sampled_from([0.02, 0.002, 1.0]),
    st.sampled_from([0.1, 1.0, 0.0, "paper"]),
    st.sampled_from(["paper", 0.5]),
)
def test_lsvi_ucb_plus_plus_matches_the_literal_algorithm(problem, c_beta, kappa, lam):
    _, mdp, rep, features = problem
    job = job_on(mdp, load_algorithm("lsvi_ucb_plus_plus", kappa=kappa, regularization=lam), rep, c_beta, 50)
    episodes, block = record(job, lane=6), Block(job, range(8))
    literal = baseline_oracles.lsvi_ucb_plus_plus(features, known_rewards(job), episodes, c_beta, kappa, lam)
    for episode, (upper, lower, weights) in zip(episodes, literal, strict=True):
        block.advance(1)
        assert_greedy(episode.policy, upper)
        agent = block.agent
        np.testing.assert_allclose(
            np.minimum(agent.upper_q.array[..., 6], mdp.horizon).flat, upper.flat, atol=1e-9
        )
        np.testing.assert_allclose(agent.lower_q.array[..., 6].flat, lower.flat, atol=1e-9)
        np.testing.assert_allclose(agent.step_weights.array[:, 6], weights, rtol=1e-8)
