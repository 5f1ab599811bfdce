from functools import partial

import numpy as np
import pytest

from linrl import load_algorithm, make_job, one_hot, simulate
from linrl.engine.block import Block
from linrl.experiments.studies.wrong_candidates import example_faults
from tests import oracle
from tests.agents.robust_oracle import balancing_potentials
from tests.problems import job_on, random_features, random_mdp, record


@pytest.mark.parametrize(("seed", "confidence", "least"), [(0, 0.3, 0.1), (1, 0.05, 0.01), (2, 0.0, 0.3)])
def test_the_learner_of_least_potential_plays_its_own_lsvi_ucb(seed, confidence, least):
    rng = np.random.default_rng(seed)
    mdp = random_mdp(rng, 4, 3, 3)
    reps = [random_features(rng, mdp, "a"), random_features(rng, mdp, "b"), one_hot(mdp)]
    algorithm = load_algorithm(
        "regret_balancing", confidence=confidence, least_coefficient=least, regularization=1
    )
    job = job_on(mdp, algorithm, reps, episodes=50)
    past, block, choices = record(job, lane=seed), Block(job, range(8)), []
    returns = [episode.rewards.sum() for episode in past]
    radius = partial(oracle.appendix_g, 0.1, horizon=3, candidates=1, episodes=50)
    for k, episode in enumerate(past):
        potentials = balancing_potentials(choices, returns, 3, confidence, least, 0.05)
        np.testing.assert_allclose(block.agent.potentials.array[:, seed], potentials)
        block.advance(1)
        choices.append(block.agent.core.rule.candidate.array[0, seed])
        assert potentials[choices[-1]] == pytest.approx(potentials.min())
        q = oracle.lsvi_leader_q([[reps[choices[-1]].dense(h) for h in range(3)]], past[:k], radius, 1.0)
        chosen = np.take_along_axis(q, episode.policy[..., None], axis=2)[..., 0]
        np.testing.assert_allclose(chosen, q.max(axis=2), rtol=1e-8)


def test_the_first_learner_is_drawn_and_not_the_first_listed():
    block = Block(make_job(algo="regret_balancing"), range(8))
    block.advance(1)
    assert len(set(block.agent.core.rule.candidate.array[0])) > 1


def test_a_learner_with_linear_regret_gets_few_episodes():
    wrong = example_faults()["under2"]
    alone = simulate(make_job(algo="lsvi_ucb", reps=wrong), 8).sum(axis=1).mean()
    balanced = simulate(make_job(algo="regret_balancing", reps=[wrong, "phi1"]), 8).sum(axis=1).mean()
    assert balanced < alone / 10
