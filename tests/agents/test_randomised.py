"""The randomised learners are compared in law: many plans from one history, against a literal sampler."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

from linrl import MDP, load_algorithm, one_hot
from linrl.engine.block import Block
from linrl.lanes import Arena
from linrl.lanes.kernels import compile_for
from linrl.lanes.stream import seeded_stream
from linrl.parts.sampling import TAIL_START, _edges, new_sampler
from tests import baseline_oracles, oracle
from tests.problems import job_on, random_arrays, random_features, random_mdp, record


def replanned(job, read, draws):
    """`read(agent)` after each of many plans for the episode after the job's last."""
    block, readings = Block(job, range(8)), []
    block.advance(job.episodes)
    learned = [array.copy() for array in block.state()]
    stream = block.agent.sampler.stream.state.array
    for _ in range(draws):
        position = stream.copy()
        block.restore(job.episodes, learned)
        stream[...] = position
        block.advance(1)
        readings.append(read(block.agent).copy())
    return np.array(readings)


@pytest.mark.parametrize("is_one_hot", [False, True])
@pytest.mark.parametrize(("name", "samples"), [("rlsvi", 1), ("lsvi_phe", 3)])
def test_policies_have_the_law_of_perturbing_the_history(name, samples, is_one_hot):
    rng = np.random.default_rng(4)
    mdp = random_mdp(rng, 3, 3, 3)
    rep = one_hot(mdp) if is_one_hot else random_features(rng, mdp)
    algorithm = load_algorithm(name, regularization=0.5, **({"samples": samples} if samples > 1 else {}))
    c_beta = 0.015 if is_one_hot else 0.04
    job = job_on(mdp, algorithm, rep, c_beta, 25)
    drawn = replanned(job, lambda agent: agent.policy.table.array[..., 0], 6000)
    sigma = partial(oracle.appendix_g, c_beta, horizon=3, candidates=1, episodes=25)
    features = [rep.dense(h) for h in range(3)]
    literal = baseline_oracles.perturbed_history_actions(
        rng, features, record(job), sigma, 0.5, samples, samples > 1, 30_000
    )
    ours, theirs = (np.eye(3)[actions].mean(axis=0) for actions in (drawn, literal))
    assert (
        np.abs(ours - theirs) < 4.5 * np.sqrt((theirs * (1 - theirs) + 1e-3) * (1 / 6000 + 1 / 30_000))
    ).all()


@pytest.mark.parametrize(("episodes", "c_beta", "noise_sd"), [(2, 1, 0.01), (40, 1, 0.5), (15, 0.4, 0.05)])
def test_psrl_has_the_law_of_drawing_a_whole_model(episodes, c_beta, noise_sd):
    rng = np.random.default_rng(1)
    # One next state a pair, so the prior's mass on states that cannot follow decides the early cases.
    transitions, rewards, start = random_arrays(rng, 5, 2, 3)
    if episodes < 40:
        transitions = np.eye(5)[transitions.argmax(axis=3)]
    prior = {"prior_mean": 0.1, "prior_sd": 1.5 * noise_sd, "noise_sd": noise_sd}
    job = job_on(MDP(transitions, rewards, start), load_algorithm("psrl", **prior), None, c_beta, episodes)
    drawn = replanned(job, lambda agent: agent.policy.q.array[:, 0], 4000)
    literal = baseline_oracles.psrl_first_q(
        rng, record(job), rewards.shape, c_beta=c_beta, draws=8000, **prior
    )
    assert stats.ks_2samp(drawn, literal.reshape(-1, 10), method="asymp").pvalue.min() > 1e-4


def fill(sampler, shape, out):
    for n in range(len(out)):
        if shape > 0:
            out[n] = sampler.gamma(shape, True)
        else:
            out[n] = sampler._tail(True) if shape < 0 else sampler.normal(True)


def draws(shape, count):
    arena = Arena(range(8))
    arguments = new_sampler(seeded_stream(arena, 0)), float(shape), arena.zeros(count // 8)
    compile_for(fill, *arguments)(*arguments)
    return arguments[2].array.ravel()


@pytest.mark.parametrize(
    ("shape", "law"),
    [
        (0, stats.norm()),
        (-1, stats.truncnorm(TAIL_START, np.inf)),
        *((a, stats.gamma(a)) for a in (1, 2, 7, 1e6)),
    ],
)
def test_draws_follow_their_law_out_to_the_tails(shape, law):
    tails = np.geomspace(1e-5, 0.005, 10)
    levels = np.array([0, *tails, *np.linspace(0.01, 0.99, 99), *(1 - tails[::-1]), 1])
    counts = np.histogram(draws(shape, 4_000_000), law.ppf(levels))[0]
    assert stats.chisquare(counts, 4_000_000 * np.diff(levels)).pvalue > 1e-3


def test_the_ziggurats_layers_have_equal_areas():
    edges = _edges()
    heights = np.exp(-(edges**2) / 2)
    np.testing.assert_allclose(edges[1:-1] * np.diff(heights[1:]), edges[0] * heights[1], rtol=1e-9)
