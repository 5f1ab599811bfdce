"""Gaps and regret against rational arithmetic, however the problem is written down."""

import logging

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linrl import MDP, make_job, solve
from tests.invariance.problems import (
    OFFSETS,
    ROUNDINGS,
    SEEDS,
    UNITS,
    awkward_problem,
    in_form,
    reordered,
    scrambled,
)
from tests.problems import record

WRITINGS = {
    "seed": SEEDS,
    "has_penalty": st.booleans(),
    "unit": UNITS,
    "offset": OFFSETS,
    "rounding": st.sampled_from(list(ROUNDINGS)),
    "form": st.sampled_from(["dense", "sparse", "factored"]),
}
RELATIVE_ERRORS = {"float64": 1e-8, "float32": 1e-4, "six decimals": 3e-3, "six figures": 3e-3}
"""Of a gap of about 0.001, when the probabilities are rounded."""


def written(seed, has_penalty, unit, offset, rounding, form):
    rng = np.random.default_rng(seed)
    exact = awkward_problem(rng, has_penalty)
    transitions, rewards, start = exact.floats()
    transitions, rewards = scrambled(rng, exact.reachable(), ROUNDINGS[rounding](transitions), rewards)
    put_back, *arrays = reordered(rng, transitions, unit * (rewards + offset), ROUNDINGS[rounding](start))
    return exact, in_form(form, *arrays), put_back


@settings(max_examples=150)
@given(**WRITINGS)
def test_gaps_are_exact_and_ties_are_zero(**writing):
    exact, mdp, put_back = written(**writing)
    found, expected = put_back(solve(mdp).gaps)[exact.reachable()], exact.gaps()[exact.reachable()]
    np.testing.assert_array_equal(found == 0, expected == 0)
    np.testing.assert_allclose(
        found / writing["unit"], expected, rtol=RELATIVE_ERRORS[writing["rounding"]], atol=1e-6
    )


@settings(max_examples=40)
@given(is_optimal=st.booleans(), **WRITINGS)
def test_a_fixed_policys_regret_is_exact(is_optimal, **writing):
    exact, mdp, put_back = written(**writing)
    rng = np.random.default_rng(writing["seed"])
    actions = rng.integers(mdp.actions - 1, size=(mdp.horizon, mdp.states))
    is_penalised = mdp.rewards == mdp.rewards.min(axis=2, keepdims=True)
    probabilities = np.eye(mdp.actions)[actions + (actions >= is_penalised.argmax(axis=2))]
    if is_optimal:  # Any of the truly optimal actions, whichever one rounding favours.
        places = put_back(np.arange(probabilities.size).reshape(probabilities.shape))
        scores = np.empty(probabilities.size)
        scores[places] = (exact.gaps() == 0) + rng.random(places.shape)
        probabilities = np.eye(mdp.actions)[scores.reshape(places.shape).argmax(axis=2)]

    class Fixed:
        takes = "none"

        def __init__(self, problem, rng):
            pass

        def plan(self, episode, start):
            return probabilities

        def learn(self, states, actions, rewards):
            pass

    state_numbers = put_back(np.broadcast_to(np.arange(mdp.states)[:, None], mdp.rewards.shape))[0, :, 0]
    expected = exact.regret(put_back(probabilities))[np.argsort(state_numbers)]
    for episode in record(make_job(mdp, Fixed, episodes=4), [0, 1]):
        wanted = writing["unit"] * expected[episode.states[0]]
        assert episode.regret == pytest.approx(wanted, rel=RELATIVE_ERRORS[writing["rounding"]], abs=0)


@pytest.mark.parametrize("penalty", [-1e6, -1e9, -1e30])
@pytest.mark.parametrize("third", [1 / 3, 0.333333, np.float32(1 / 3)])
def test_a_penalty_leaves_other_gaps_alone_even_if_nobody_can_avoid_it(penalty, third):
    rewards = np.tile([2, 1.75, penalty], (3, 1))
    assert (
        solve(MDP(np.full((3, 3, 3), third), rewards, [1, 0, 0], 5, axes="sas")).gaps[..., 1] == 0.25
    ).all()
    rewards[2] = max(penalty, -1e9)
    gaps = solve(MDP(np.full((3, 3, 3), third), rewards, [1, 0, 0], 5, axes="sas")).gaps
    np.testing.assert_allclose(gaps[:, :2, 1], 0.25, rtol=1e-5)


def test_a_rare_catastrophe_is_not_taken_for_rounding():
    transitions = np.array([[[1, 0], [0.999999, 0.000001]], [[0, 1], [0, 1]]])
    mdp = MDP(transitions, [[[0, 700], [0, 0]], [[0, 0], [-1e9, -1e9]]], [1, 0], axes="sas")
    assert solve(mdp).gaps[0, 0] == pytest.approx([0, 300])


def test_a_gap_that_rounding_could_have_made_is_reported(caplog):
    transitions = np.array([[[0.333333, 0.666667], [0.666667, 0.333333]]] * 2)
    with caplog.at_level(logging.WARNING, "linrl"):
        solution = solve(MDP(transitions, [[[0, 1], [0, 0]], [[0, 0], [3, 3]]], [1, 0], axes="sas"))
    assert not solution.gaps[0, 0].any() and solution.tolerance == pytest.approx(2e-6)
    assert "2e-06 count as ties" in caplog.text


def test_long_rows_of_six_digits_are_accepted_and_renormalised():
    mdp = MDP(np.full((300, 2, 300), 0.003333), np.full((300, 2), 1e5), np.full(300, 0.003333), 3)
    assert mdp.start @ solve(mdp).values[0] == pytest.approx(3e5, rel=1e-13)
