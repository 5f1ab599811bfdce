from dataclasses import replace

import numpy as np
import pytest

from linrl import InputError, export_environment, load_environment, make_job
from linrl.envs.extras import EXTRAS, ExtraInput
from linrl.execution.identity import describe

PLAIN = load_environment("simplex", states=3, actions=2)


def with_extras(**extras):
    return replace(PLAIN, extras=extras)


def test_it_holds_only_the_inputs_that_are_present():
    assert PLAIN.extras == with_extras(next_state_features=None).extras == {}
    assert list(load_environment("bilinear").extras) == ["next_state_features"]


def test_a_misspelt_input_is_refused():
    with pytest.raises(InputError, match=r"unknown extra input 'psi'; choose from next_state_features \["):
        with_extras(psi=np.eye(3))


def test_a_later_edit_of_the_array_changes_nothing():
    psi = np.eye(3)
    environment = with_extras(next_state_features=psi)
    psi[0, 0] = 2
    np.testing.assert_array_equal(environment.extras["next_state_features"], np.eye(3))


def test_one_entry_makes_an_input_checked_exported_and_hashed(monkeypatch, tmp_path):
    monkeypatch.setitem(EXTRAS, "kernels", ExtraInput("d,S,A,S", "the parts of a linear mixture"))
    with pytest.raises(InputError, match="kernels has 3 entries along axis 2 but there are 2 actions"):
        with_extras(kernels=np.ones((4, 3, 3, 3)))

    kernels = np.random.default_rng(0).random((4, 3, 2, 3))
    original = with_extras(kernels=kernels)
    copy = load_environment(export_environment(original, tmp_path)[0])
    np.testing.assert_equal(copy.extras, {"kernels": kernels})
    assert copy.extras_digest == original.extras_digest

    different = [
        PLAIN,
        original,
        with_extras(kernels=kernels / 2),
        with_extras(next_state_features=np.eye(3)),
    ]
    assert len({describe(make_job(environment))["hash"] for environment in different}) == 4
