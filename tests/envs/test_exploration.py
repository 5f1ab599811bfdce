import numpy as np
import pytest

from linrl import MDP, load_environment, load_representation, make_job


@pytest.mark.parametrize(("low", "high", "expected"), [(0, 0.6, 0.17), (-10, 30, 0.17), (0, 0, 0.00042)])
def test_a_bare_mdp_gets_its_value_in_learner_units_over_three_times_its_size(low, high, expected):
    assert make_job(MDP(np.ones((1, 2, 1)), [[low, high]], [1], horizon=4)).c_beta == expected


def test_the_default_does_not_depend_on_the_representations():
    built = load_environment("simplex")
    choices = ["one_hot", load_representation(built, "phi"), {"pad": "one_hot", "extra": 50}]
    assert len({make_job(built.mdp, reps=reps).c_beta for reps in choices}) == 1


def test_a_large_mdp_aims_at_short_features_unless_it_branches_little():
    assert make_job(load_environment("simplex", states=300).mdp).c_beta == 0.01
    sea = load_environment("deep_sea", size=501)
    assert make_job(sea.mdp).c_beta == sea.c_beta < 1e-6
