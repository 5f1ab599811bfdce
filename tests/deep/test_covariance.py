import pydoc
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linrl.deep
from linrl.base.errors import InputError
from linrl.deep import check_features
from tests.own_files import python


def of_rank(rank, dimension, steps, seed=0):
    rng = np.random.default_rng(seed)
    basis = np.linalg.qr(rng.normal(size=(dimension, dimension)))[0][:rank]
    return rng.normal(size=(steps, rank)) @ basis


def test_sums_over_steps_and_averages_over_episodes():
    check = check_features([[1, 0], [1, 0], [0, 2], [1, 0], [0, 2]], [3, 2], returns=[1, 5])
    np.testing.assert_array_equal(check.covariance, [[1.5, 0], [0, 4]])
    assert check.summary() == {
        "mean_reward": 3,
        "std_reward": 2,
        "eval_steps": 5,
        "eval_episodes": 2,
        "rank": 2,
        "lambda_min": 1.5,
        "unisoft": "yes",
        "unisoft_paper": "yes",
        "rank_float32": 2,
    }


@given(st.integers(1, 64), st.integers(0, 64), st.sampled_from("efd"), st.integers(-2, 3), st.integers(0, 99))
def test_finds_a_known_rank_at_any_scale_and_precision(dimension, missing, dtype, power, seed):
    rank = max(dimension - missing, 0)
    check = check_features((of_rank(rank, dimension, 400, seed) * 10.0**power).astype(dtype), [100, 300])
    assert check.rank == rank
    assert check.verdict() == ("no" if missing else "yes")
    assert (check.lambda_min > 0) == (missing == 0)


def test_float32_features_are_summed_in_float64():
    # Summing these in float32 would leave errors near 1e-7·λ_max, far over the weak direction.
    rotation = np.array([[0.6, 0.8, 0], [0, 0, 1], [0.8, -0.6, 0]])
    rows = np.tile([[1, 0, 1e-4], [1, 0, -1e-4], [0, 1, 0]], (50_000, 1)) @ rotation
    check = check_features(rows.astype(np.float32), [150] * 1000)
    np.testing.assert_allclose(check.eigenvalues, [100, 50, 1e-6], rtol=2e-3)
    assert (check.rank, check.summary()["rank_float32"]) == (3, 2)


def test_the_tolerance_is_relative_to_the_largest_eigenvalue():
    rows = np.diag([1e3, 1, 1e-3])
    assert [check_features(rows, [3], tolerance=value).rank for value in (1e-5, None, 1e-13)] == [1, 2, 3]


@given(st.lists(st.integers(1, 5), min_size=1, max_size=6))
def test_flags_give_the_same_episodes_as_lengths(lengths):
    rows = np.ones((sum(lengths), 1))
    starts = [step == 0 for length in lengths for step in range(length)]
    ends = [float(step == length - 1) for length in lengths for step in range(length)]
    assert check_features(rows, episode_starts=starts).episode_lengths.tolist() == lengths
    assert check_features(rows, episode_ends=ends).episode_lengths.tolist() == lengths


def test_a_policy_under_the_threshold_gets_no_verdict():
    check = check_features(np.eye(2), [1, 1], returns=[1, 3])
    assert [check.verdict(2), check.verdict(2.1)] == ["yes", "not learned"]
    with pytest.raises(InputError, match="returns"):
        check_features(np.eye(2), [2]).verdict(0)


@pytest.mark.parametrize(
    ("features", "arguments", "message"),
    [
        ([1, 2], {"episode_lengths": [2]}, "shape"),
        ([[1], [1, 2]], {"episode_lengths": [2]}, "rectangular"),
        ([["a"]], {"episode_lengths": [1]}, "real numbers"),
        ([[1], [np.nan]], {"episode_lengths": [2]}, "step 1"),
        ([[1e200]], {"episode_lengths": [1]}, "too large"),
        (np.ones((1, 9000)), {"episode_lengths": [1]}, "limit"),
        (np.eye(3), {}, "exactly one"),
        (np.eye(3), {"episode_lengths": [1, 1]}, "add up to 2"),
        (np.eye(3), {"episode_lengths": [1.5, 1.5]}, "whole"),
        (np.eye(3), {"episode_lengths": [0, 3]}, "positive"),
        (np.eye(3), {"episode_lengths": [True] * 3}, "flags"),
        (np.eye(3), {"episode_starts": [0, 1, 2]}, "flag"),
        (np.eye(3), {"episode_starts": [0, 1, 0]}, "incomplete"),
        (np.eye(3), {"episode_ends": [0, 1, 0]}, "unfinished"),
        (np.eye(3), {"episode_lengths": [3], "returns": [1, 1, 1]}, "each of the 1 episodes"),
        (np.eye(3), {"episode_lengths": [3], "tolerance": 2}, "tolerance"),
    ],
)
def test_refuses_bad_input(features, arguments, message):
    with pytest.raises(InputError, match=message):
        check_features(features, **arguments)


def test_arrays_need_neither_pytorch_nor_gymnasium(tmp_path):
    np.savez(tmp_path / "own.npz", features=np.eye(2), episode_lengths=[2])
    script = f"""
import sys
sys.modules.update(torch=None, gymnasium=None, stable_baselines3=None)
from linrl.cli.deep import main
assert main(["check", "features={tmp_path.as_posix()}/own.npz"]) == 0
assert main(["out={tmp_path.as_posix()}"]) == 1
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "yes" in done.stdout
    assert '"deep" extra' in done.stderr


def test_the_public_names_are_listed_without_importing_their_libraries(tmp_path):
    code = "import sys, linrl.deep; print(*dir(linrl.deep), 'torch' in sys.modules)"
    *names, has_torch = python(code, tmp_path).split()
    assert {"FeatureCheck", "check_features", "plot_spectra"} <= set(names) <= set(linrl.deep.__all__)
    assert has_torch == "False"
    assert sorted(linrl.deep.__all__) == sorted(linrl.deep._HOMES)
    assert "episode_lengths: The number of steps" in pydoc.render_doc(linrl.deep, renderer=pydoc.plaintext)
