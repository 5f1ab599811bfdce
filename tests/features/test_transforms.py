import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linrl import MDP, InputError, Representation, load_environment, load_representation, one_hot, solve
from linrl.base.arrays import digest
from linrl.features import OneHot
from linrl.features import transforms as t
from tests.features.conditions import covered, low_rank_residuals, model_rows, residual, unisoft_by_stage

EXAMPLE = load_environment("two_stage")
PHI1 = load_representation(EXAMPLE, "phi1")
SPLIT = [[[0, 0, 1, 0], [1 / 2, 1 / 2, 0, 0]], [[1 / 2, 1 / 2, 0, 0], [0, 0, 3 / 4, 1 / 4]]]  # eq. 122
DERANKED = [[[30 / 89, 74 / 89], [1 / 4, 3 / 4]], [[1, 0], [75 / 356, 185 / 356]]]  # eq. 120


def simplex(**settings):
    environment = load_environment("simplex", **settings)
    return environment.mdp, load_representation(environment, "phi")


@st.composite
def problems(draw):
    """A low-rank MDP, its UniSOFT features, and some of its stages."""
    horizon, dim = draw(st.integers(1, 4)), draw(st.integers(2, 4))
    mdp, phi = simplex(
        states=dim + draw(st.integers(1, 5)),
        actions=draw(st.integers(2, 4)),
        horizon=horizon,
        dim=dim,
        seed=draw(st.integers(0, 999)),
        shared_features=draw(st.booleans()),
    )
    return mdp, phi, sorted(draw(st.sets(st.integers(1, horizon), min_size=1)))


def outside(stages, mdp):
    return [h + 1 not in stages for h in range(mdp.horizon)]


@pytest.mark.parametrize(
    ("name", "stages", "unisoft"),
    [
        ("phi2", [PHI1.dense(0), DERANKED], [True, False]),
        ("phi3", [SPLIT, DERANKED], [False, False]),
        ("phi4", [SPLIT, PHI1.dense(1)], [False, True]),
        (
            "mix_a",
            [PHI1.dense(0), [[[0, 1, 0, 0], [0, 0, 0.25, 0.75]], [[1, 0, 0, 0], [0.75, 0.25, 0, 0]]]],
            [True, False],
        ),
        (
            "mix_b",
            [PHI1.dense(0), [[[0, 1, 0, 0], [0.25, 0.75, 0, 0]], [[0, 0, 1, 0], [0.75, 0.25, 0, 0]]]],
            [True, False],
        ),
    ],
)
def test_the_example_is_derived_as_the_paper_prints_it(name, stages, unisoft):
    rep = load_representation(EXAMPLE, name)
    assert rep.name == name
    for h, expected in enumerate(stages):
        np.testing.assert_allclose(rep.dense(h), expected, rtol=0, atol=1e-15)
    assert unisoft_by_stage(EXAMPLE.mdp, rep) == unisoft


def test_derank_finds_the_stage_by_itself():
    assert digest(t.derank(PHI1, EXAMPLE.mdp).stages) == digest(load_representation(EXAMPLE, "phi2").stages)


def test_h_counts_from_0_as_in_dense_and_stages_from_1():
    assert t.pad(PHI1, 1, h=1).dims == t.pad(PHI1, 1, stages=2).dims == (2, 3)
    assert t.pad(PHI1, 1, h=1).dense(1).shape[2] == 3
    for options, words in (
        ({"stages": 0}, "use h"),
        ({"h": -1}, "from 0"),
        ({"h": 0, "stages": 1}, "either"),
    ):
        with pytest.raises(InputError, match=words):
            t.pad(PHI1, 1, **options)


@given(problems())
def test_derank_keeps_the_parameters_and_breaks_the_last_stage(problem):
    mdp, phi, _ = problem
    rep, last = t.derank(phi, mdp, mdp.horizon), mdp.horizon - 1
    theta = np.linalg.lstsq(phi.dense(last).reshape(-1, phi.dims[last]), mdp.rewards[last].ravel())[0]
    np.testing.assert_allclose(rep.dense(last) @ theta, mdp.rewards[last], atol=1e-12)
    assert unisoft_by_stage(mdp, rep) == outside([mdp.horizon], mdp)


@given(problems())
def test_split_breaks_exactly_the_chosen_stages(problem):
    mdp, phi, stages = problem
    rep = t.split(phi, mdp, stages)
    assert low_rank_residuals(mdp, rep).max() < 1e-10
    assert unisoft_by_stage(mdp, rep) == outside(stages, mdp)


@given(problems())
def test_lift_uncovers_exactly_the_chosen_suboptimal_pairs(problem):
    mdp, phi, (stage, *_) = problem
    pairs = np.argwhere(solve(mdp).gaps[stage - 1] > 0)[::2].tolist()
    rep = t.lift(phi, pairs, stage)
    assert low_rank_residuals(mdp, rep).max() < 1e-10
    assert np.argwhere(~covered(mdp, rep)).tolist() == [[stage - 1, *pair] for pair in pairs]


@given(problems(), st.booleans(), st.integers(0, 99))
def test_changes_of_coordinates_keep_realizability_and_unisoft(problem, broken, seed):
    mdp, phi, stages = problem
    source = t.split(phi, mdp, 1) if broken else phi
    padded = t.pad(source, 3, stages)
    mapped = t.linear_map(padded, seed=seed, condition=50, stages=stages)
    for rep in (padded, mapped, t.normalise(mapped, stages), t.concatenate([source, mapped], stages)):
        assert low_rank_residuals(mdp, rep).max() < 1e-9
        assert (covered(mdp, rep) == covered(mdp, source)).all()
        assert [new is old for new, old in zip(rep.stages, source.stages, strict=True)] == outside(
            stages, mdp
        )


def test_coordinates_take_the_promised_values():
    features = PHI1.dense(0)
    np.testing.assert_allclose(t.linear_map(PHI1, [[2, 1], [0, 3]]).dense(0)[1, 1], [7 / 4, 3 / 4])
    np.testing.assert_allclose(t.normalise(t.linear_map(PHI1, 5 * np.eye(2))).dense(0), features)
    rotated = t.linear_map(PHI1, seed=3).dense(0)
    assert not np.allclose(rotated, features)
    np.testing.assert_allclose(np.linalg.norm(rotated, axis=2), np.linalg.norm(features, axis=2))
    matrix = t.linear_map(one_hot(EXAMPLE.mdp), condition=7).dense(0).reshape(4, 4)
    assert np.linalg.cond(matrix) == pytest.approx(7)
    assert t.pad(PHI1, 3, stages=2).dims == (2, 5)
    assert t.concatenate([PHI1, one_hot(EXAMPLE.mdp)]).dense(1)[0, 1].tolist() == [0.25, 0.75, 0, 1, 0, 0]
    assert t.one_hot(PHI1, stages=2).stages[1] == t.normalise(one_hot(EXAMPLE.mdp)).stages[1] == OneHot(2, 2)


def test_combining_phi2_and_phi4_gives_phi1_back():
    both = [load_representation(EXAMPLE, name) for name in ("phi2", "phi4")]
    assert digest(t.combine(both).stages) == digest(t.combine(both[::-1], stages=1).stages) == PHI1.digest


@given(problems())
def test_the_minimal_representation_is_unisoft_and_of_least_dimension(problem):
    mdp, _, stages = problem
    rep = t.minimal_unisoft(one_hot(mdp), mdp, stages)
    assert low_rank_residuals(mdp, rep).max() < 1e-9
    assert unisoft_by_stage(mdp, rep) == [not is_outside for is_outside in outside(stages, mdp)]
    for h in np.array(stages) - 1:
        assert rep.dims[h] == np.linalg.matrix_rank(np.vstack(model_rows(mdp, h)), 1e-10)
        assert np.linalg.norm(rep.dense(h), axis=2).max() <= 1 + 1e-12


@given(problems(), st.floats(0, 1), st.booleans())
def test_misspecify_leaves_the_given_residual_and_the_same_gram_matrix(problem, amount, redundant):
    mdp, phi, stages = problem
    source = t.linear_map(t.pad(phi, 2), seed=1) if redundant else phi
    rep = t.misspecify(source, mdp, amount, stages=stages)
    np.testing.assert_allclose(
        low_rank_residuals(mdp, rep), np.where(outside(stages, mdp), 0, amount), atol=1e-9
    )
    for new, old in zip(map(np.vstack, rep.stages), map(np.vstack, source.stages), strict=True):
        np.testing.assert_allclose(new.T @ new, old.T @ old, atol=1e-9)


def test_misspecify_with_little_room_and_with_unreachable_pairs():
    mdp, phi = simplex(states=2, actions=2, dim=3, horizon=2)
    np.testing.assert_allclose(low_rank_residuals(mdp, t.misspecify(phi, mdp, 0.2)), 0.2)
    with pytest.raises(InputError, match="at most"):
        t.misspecify(phi, mdp, 1)
    mdp, phi = simplex(dim=2, horizon=1)
    single = MDP(np.full((20, 4, 20), 1 / 20), mdp.rewards, np.arange(20) == 3)
    first, second = (t.misspecify(phi, single, 0.3, seed).dense(0)[3] for seed in (0, 1))
    assert residual(first, model_rows(single, 0)[3]) == pytest.approx(0.3)
    assert not np.allclose(first, second)


def test_shared_features_stay_shared():
    _, phi = simplex(shared_features=True)
    for rep in (
        t.pad(phi, 1),
        t.normalise(phi),
        t.linear_map(phi),
        t.lift(phi, [0, 0]),
        t.concatenate([phi, phi]),
    ):
        assert len({id(stage) for stage in rep.stages}) == 1


def test_only_transforms_that_keep_the_span_keep_bellman_closure():
    environment = load_environment("bellman_closed")
    mdp, phi = environment.mdp, load_representation(environment, "phi")
    assert t.normalise(t.linear_map(t.pad(phi, 2), condition=3)).bellman_closed
    others = [t.split(phi, mdp), t.lift(phi, [0, 0]), t.one_hot(phi, 2), t.concatenate([phi, one_hot(mdp)])]
    others += [t.combine([phi, one_hot(mdp)]), t.misspecify(phi, mdp, 0.1, stages=2), t.pad(PHI1, 1)]
    assert not any(rep.bellman_closed for rep in others)


ZERO = Representation("zero", np.zeros((2, 2, 2, 1)))
LOCK = load_environment("combination_lock").mdp
ONE_ACTION = simplex(actions=1)


@pytest.mark.parametrize(
    ("attempt", "reason"),
    [
        (lambda: t.derank(PHI1, EXAMPLE.mdp, 1), "derank of phi1: at stage 1, .* least rank"),
        (lambda: t.derank(ZERO, EXAMPLE.mdp), "no stage.*not low-rank"),
        (lambda: t.derank(*ONE_ACTION[::-1]), "still span"),
        (lambda: t.split(*ONE_ACTION[::-1]), "no reachable pair is suboptimal"),
        (lambda: t.split(PHI1, LOCK), "2 stages; the MDP has 8"),
        (lambda: t.minimal_unisoft(one_hot(LOCK), LOCK), "stage 1, no low-rank representation is UniSOFT"),
        (lambda: t.misspecify(one_hot(EXAMPLE.mdp), EXAMPLE.mdp, 0.1), "fit anything"),
        (lambda: t.misspecify(PHI1, EXAMPLE.mdp, -0.1), "amount=-0.1"),
        (lambda: t.linear_map(PHI1, [[1, 2], [2, 4]]), "singular"),
        (lambda: t.linear_map(PHI1, np.zeros((2, 2))), "singular"),
        (lambda: t.linear_map(PHI1, np.eye(3)), "2 dimensions and the matrix 3"),
        (lambda: t.linear_map(PHI1, np.eye(2), seed=1), "either"),
        (lambda: t.normalise(ZERO), "zero"),
        (lambda: t.pad(PHI1, 10**12), "memory"),
        (lambda: t.pad(PHI1, 1, stages=0), "from 1 to 2"),
        (lambda: t.pad("phi1", 1), "takes Representation objects"),
        (lambda: t.lift(PHI1, [[2, 0]]), "states from 0 to 1"),
        (lambda: t.lift(PHI1, [[0, -1]]), "actions from 0 to 1"),
        (lambda: t.combine([PHI1] * 3), "one for each of the 2 stages"),
        (lambda: t.concatenate([PHI1, one_hot(LOCK)]), "same stages"),
    ],
)
def test_a_transform_that_cannot_keep_its_promise_says_why(attempt, reason):
    with pytest.raises(InputError, match=reason):
        attempt()
