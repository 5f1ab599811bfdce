"""`check_environment` passes sound environments and names the fault of others."""

import itertools
import threading
from dataclasses import replace

import numpy as np
import pytest

from linrl import MDP, Environment, InputError, Representation, load_environment, load_representation
from linrl.envs.checks import check_environment
from linrl.envs.formats import named_arrays


def low_rank(seed=0):
    rng = np.random.default_rng(seed)
    phi = rng.dirichlet(np.ones(3), (6, 2))
    transitions = phi @ rng.dirichlet(np.ones(6), 3)
    rewards = phi @ [0.1, 0.5, 0.9]
    return {
        "transitions": transitions,
        "rewards": rewards,
        "start": np.eye(6)[0],
        "horizon": 3,
        "features": phi,
    }


SOUND, OTHER = low_rank(0), low_rank(1)


def test_a_sound_function_passes_with_its_settings():
    passed = check_environment(low_rank, seed=3, noise="gaussian")
    assert len(passed) == 7
    assert "features, one_hot" in passed[1]
    with pytest.raises(InputError, match=r"unknown key 'env\.sead'"):
        check_environment(low_rank, sead=3)


@pytest.mark.parametrize("rounded", [np.float32, lambda array: array.round(6)])
def test_rounding_is_no_fault(rounded):
    arrays = SOUND | {key: rounded(SOUND[key]) for key in ("transitions", "rewards", "features")}
    assert len(check_environment(lambda: arrays)) == 7


def test_a_built_environment_is_not_said_to_have_been_built_again():
    assert any("built again" in line for line in check_environment(low_rank))
    assert not any("built again" in line for line in check_environment(load_environment(low_rank)))


@pytest.mark.parametrize(
    ("change", "part"),
    [
        ({"transitions": OTHER["transitions"]}, "the transitions"),
        ({"rewards": np.nextafter(SOUND["rewards"], 1)}, "the rewards"),
        ({"start": np.eye(6)[1]}, "the start"),
        ({"noise": "gaussian"}, "the noise"),
        ({"c_beta": 3}, "the default c_beta"),
        ({"next_state_features": np.eye(6)}, "the extra inputs"),
        ({"features": SOUND["features"][..., ::-1]}, "the features of features"),
    ],
)
def test_any_part_that_differs_between_builds_is_named(change, part):
    builds = itertools.cycle([SOUND, SOUND | change])
    with pytest.raises(InputError, match=f"change in {part}.* when it is built again"):
        check_environment(lambda: next(builds))


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"features": 3 * SOUND["features"]}, "features has a norm of"),
        ({"rewards": OTHER["rewards"]}, "the rewards are not linear in features at stage 3"),
        ({"transitions": OTHER["transitions"]}, "the transitions are not linear in features at stage 2"),
    ],
)
def test_features_that_break_low_rank_are_named(change, fault):
    with pytest.raises(InputError, match=fault):
        check_environment(lambda: SOUND | change)


def test_a_false_claim_of_closure_is_refuted():
    mdp = MDP(OTHER["transitions"], SOUND["rewards"], SOUND["start"], 3)
    claimed = Representation("mine", SOUND["features"], 3, bellman_closed=True)
    with pytest.raises(InputError, match="despite bellman_closed"):
        check_environment(Environment(mdp, {"mine": claimed}))


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"reps": ("absent",)}, "unknown representation 'absent'"),
        ({"representations": {"mine": Representation("mine", np.ones((5, 2, 1)), 3)}}, "the MDP needs"),
        ({"representations": {"mine": SOUND["features"]}}, "mine is offered as a ndarray"),
        ({"settings": {"lock": threading.Lock()}}, "cannot be sent to a worker"),
    ],
)
def test_an_environment_that_cannot_be_run_is_refused(change, fault):
    with pytest.raises(InputError, match=fault):
        check_environment(replace(Environment(load_environment(low_rank).mdp), **change))


def test_an_mdp_that_was_edited_is_refused():
    mdp = load_environment(low_rank).mdp
    mdp.start = mdp.start / 2
    with pytest.raises(InputError, match="not distributions"):
        check_environment(mdp)


def test_an_export_that_loses_something_is_caught(monkeypatch):
    to_arrays = named_arrays.to_arrays
    monkeypatch.setattr(
        named_arrays, "to_arrays", lambda environment: to_arrays(environment) | {"noise": "none"}
    )
    with pytest.raises(InputError, match=r"change in the noise.* when it is exported"):
        check_environment("simplex")


def test_one_hot_stages_pass():
    environment = load_environment(low_rank)
    mixed = load_representation(environment, {"one_hot": "features", "stages": 2, "name": "mixed"})
    assert len(check_environment(Environment(environment.mdp, {"mixed": mixed}))) == 6
