"""What must not matter to a verdict, and each strong verdict against a run."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linrl import MDP, Representation, load_environment, load_representation, make_job, run_analysis, simulate
from linrl.analysis.preflight import fails_screening
from linrl.features import transforms
from tests.invariance.problems import (
    OFFSETS,
    ROUNDINGS,
    SEEDS,
    UNITS,
    in_form,
    low_rank_problem,
    reordered,
    scrambled,
)

EXAMPLE = load_environment("two_stage")


def findings(mdp, reps):
    analysis = run_analysis(mdp, reps)
    verdicts = {
        (algo, frozenset(names)): (verdict.guarantee, verdict.impossible)
        for algo, names, verdict in analysis.verdicts
    }
    conditions = {
        name: (found.low_rank, found.closure, found.unisoft_by_stage)
        for name, found in analysis.representations.items()
    }
    return verdicts, conditions


@settings(max_examples=80)
@given(
    SEEDS,
    st.booleans(),
    UNITS,
    OFFSETS,
    st.sampled_from(list(ROUNDINGS)),
    st.sampled_from(["dense", "sparse"]),
)
def test_a_verdict_does_not_depend_on_how_the_problem_is_written(
    seed, has_penalty, unit, offset, rounding, form
):
    rng = np.random.default_rng(seed)
    exact, true = low_rank_problem(rng, has_penalty)
    transitions, rewards, start = exact.floats()
    wrong = true.copy()
    wrong[..., :3] = rng.dirichlet(np.ones(3), rewards.shape)
    candidates = {"true": true, "wrong": wrong, "wide": np.concatenate([true, wrong[..., :2]], axis=3)}
    expected = findings(
        MDP(transitions, rewards, start, noise="gaussian", noise_sd=0.1),
        [Representation(name, features) for name, features in candidates.items()],
    )
    assert expected[1]["true"][0] and (
        not expected[1]["wrong"][0] or exact.reachable().sum(axis=1).max() == 1
    )

    arrays = scrambled(
        rng, exact.reachable(), ROUNDINGS[rounding](transitions), rewards, *candidates.values()
    )
    _, transitions, rewards, start, *features = reordered(rng, *arrays[:2], start, *arrays[2:])
    mdp = in_form(form, transitions, unit * (rewards + offset), start, noise="gaussian", noise_sd=0.1 * unit)
    reps = [Representation(name, array) for name, array in zip(candidates, features, strict=True)]
    assert findings(mdp, [reps[n] for n in rng.permutation(3)]) == expected
    assert not fails_screening(mdp, reps[0])


def bandit(rewards, features, **options):
    states, actions = np.shape(rewards)
    uniform = np.full(states, 1 / states)
    mdp = MDP(np.tile(uniform, (states, actions, 1)), rewards, uniform, 1, axes="sas", **options)
    return mdp, Representation("features", np.array(features, float), 1)


def late_seeds(mdp, algo, features, c_beta, episodes=30_000):
    """How many of 8 seeds have regret in the last half, at the theorems' λ."""
    settings = algo if isinstance(algo, dict) else {"name": algo}
    job = make_job(mdp, settings | {"regularization": 1.0}, features, c_beta, episodes)
    return int(simulate(job, 8, n_jobs=1)[:, episodes // 2 :].any(axis=1).sum())


@pytest.mark.parametrize("seed", range(6))
def test_constant_and_impossible_verdicts_agree_with_runs(seed):
    rng = np.random.default_rng(seed)
    # Signed rewards in odd units. The best action of each state is one of three independent directions.
    theta, best = 37 * np.ones(3) / 3**0.5, np.linalg.qr(rng.normal(size=(3, 3)))[0]
    best = 0.9 * (np.eye(3) + 0.1 * best) / 1.1
    features = np.stack([best, -best[::-1], 0.4 * np.roll(best, 1, axis=0)], axis=1)
    mdp, unisoft = bandit(features @ theta, features, noise="gaussian", noise_sd=15)
    anytime = {"name": "lsvi_ucb", "radius": "anytime"}
    assert run_analysis(mdp, unisoft).verdict("lsvi_ucb").guarantee == "constant"
    assert late_seeds(mdp, anytime, unisoft, 0.5) == 0
    split = transforms.split(unisoft, mdp)
    assert run_analysis(mdp, split).verdict("lsvi_ucb").impossible
    assert late_seeds(mdp, anytime, split, 0.5) == 8


@pytest.mark.parametrize("seed", range(20))
def test_a_textbook_linear_bandit_is_low_rank(seed):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(10, 4, 4)) if seed % 2 else rng.random((10, 4, 4))
    mdp, rep = bandit(features @ rng.normal(1, 1, 4), features)
    found = run_analysis(mdp, rep).representations["features"]
    assert found.low_rank and found.unisoft


def test_a_penalty_does_not_hide_a_misfit():
    features = [[[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0], [0, 0, 1]]]
    for middle, is_linear in ((0.6, True), (0.61, False)):
        mdp, rep = bandit([[1, 0.2, middle, -1e9]], features)
        assert run_analysis(mdp, rep).representations["features"].low_rank == is_linear


def test_nothing_is_promised_at_a_radius_that_the_parameters_outgrow():
    mdp, short = bandit([[0.4, 0.2], [1, 0.1]], [[[1, 0], [0.5, 0]], [[0, 0.002], [0.25, 0]]])
    analysis = run_analysis(mdp, short)
    assert analysis.representations["features"].unisoft
    for algo in ("lsvi_ucb", "eleanor"):
        verdict = analysis.verdict(algo)
        assert (verdict.guarantee, verdict.bounds) == ("none", {}) and "354 times" in verdict.reason
        assert verdict.radius_factor == pytest.approx(500 / 2**0.5)
    assert late_seeds(mdp, "lsvi_ucb", short, 1) == 8


def test_nor_at_one_that_the_noise_outgrows():
    verdict = run_analysis(load_environment("two_stage", noise="gaussian", noise_sd=50), "phi1").verdict(
        "lsvi_ucb"
    )
    assert verdict.guarantee == "none" and "noise is 25 times" in verdict.reason


@pytest.mark.parametrize("algo", ["lsvi_ucb", "eleanor"])
def test_long_features_get_no_bounds(algo):
    long = Representation("long", [1000 * stage for stage in load_representation(EXAMPLE, "phi1").stages])
    verdict = run_analysis(EXAMPLE, long).verdict(algo)
    assert (verdict.guarantee, verdict.bounds, verdict.critical_episode) == ("constant", {}, None)
    assert "1e+03" in verdict.reason


@pytest.mark.parametrize(("shares", "is_impossible"), [((0.5, 0.5), False), ((0.7, 0.3), True)])
def test_impossibility_needs_a_policy_whose_mean_features_leave_the_span(shares, is_impossible):
    # The poor first action leads to two states whose second coordinates are opposite.
    transitions = np.array([[[[1, 0, 0], [0, *shares]]] * 3])
    rewards = np.array([[[1, 0.5], [0.6, 0.1], [0.6, 0.1]], [[0.9, 0.3]] * 3])
    first = np.stack([np.full((3, 2), 0.6), 0.8 * rewards[0]], axis=-1)
    second = np.stack([rewards[1], [[0, 0], [0.4, 0.4], [-0.4, -0.4]]], axis=-1)
    features = Representation("features", [first, second], bellman_closed=True)
    mdp = MDP(transitions, rewards, [0.5, 0.5, 0], noise="gaussian", noise_sd=0.3)
    analysis = run_analysis(mdp, features)
    verdict = analysis.verdict("eleanor")
    assert analysis.representations["features"].unisoft_by_stage == [True, False]
    assert verdict.impossible == ("impossible" in str(verdict)) == is_impossible
    if not is_impossible:
        assert verdict.guarantee == "sublinear" and late_seeds(mdp, "eleanor", features, 0.2, 10_000) == 0


def test_impossibility_needs_linear_rewards_and_nothing_of_the_dynamics():
    mdp, phi2 = load_environment("two_stage", noise="gaussian").mdp, load_representation(EXAMPLE, "phi2")
    blind = Representation("blind", [np.ones((2, 2, 1)), phi2.dense(1)])
    verdict = run_analysis(mdp, blind).verdict("lsvi_ucb")
    assert (verdict.guarantee, verdict.impossible) == ("none", True)
    bent = Representation("bent", [phi2.dense(0), phi2.dense(1) ** 2])
    assert not run_analysis(mdp, bent).verdict("lsvi_ucb").impossible


def test_eleanors_verdict_names_the_bound_that_linrl_drops():
    assert "linrl's ELEANOR drops" in run_analysis(EXAMPLE, "phi1").verdict("eleanor").reason


COARSE = {
    "float16": lambda array: array.astype(np.float16),
    "four decimals": lambda array: array.round(4),
    "four figures": np.vectorize(lambda value: float(f"{value:.4g}")),
}


@pytest.mark.parametrize("coarse", COARSE)
@pytest.mark.parametrize("seed", range(5))
def test_coarse_features_are_judged_within_their_precision(coarse, seed):
    environment = load_environment("simplex", seed=seed)
    true = load_representation(environment, "phi")
    for rep, low_rank, unisoft in (
        (true, True, True),
        (transforms.linear_map(transforms.derank(true, environment.mdp)), True, False),
        (transforms.misspecify(true, environment.mdp, 0.1), False, False),
    ):
        rounded = Representation("rounded", [COARSE[coarse](stage) for stage in rep.stages])
        found = run_analysis(environment, rounded).representations["rounded"]
        assert (found.low_rank, found.unisoft) == (low_rank, unisoft)
        assert found.borderline or not low_rank
        assert not (low_rank and fails_screening(environment.mdp, rounded))


def test_exact_features_with_few_digits_keep_their_rank():
    powers = (np.arange(10)[:, None] / 10) ** np.arange(5)
    mdp, rep = bandit((powers @ [0.1, 1, -1, 1, -1]).reshape(5, 2), powers.round(4).reshape(5, 2, 5))
    (stage,) = run_analysis(mdp, rep).representations["features"].stages
    assert stage.low_rank and stage.spanning.rank == 5
