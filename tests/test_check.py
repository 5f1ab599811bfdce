import pytest

from linrl import InputError, check_algorithm, load_algorithm
from tests.own_files import EXAMPLES, learner


@pytest.mark.parametrize("example", ["boltzmann", "numpy_ucb", "q_learning", "log_radius", "narrowest_rule"])
def test_the_examples_pass(cli, example):
    outcome = cli("check", EXAMPLES / f"{example}.py")
    assert (outcome.code, outcome.out.splitlines()[0]) == (0, f"{example} passes:")


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"plan": "return np.random.randint(2, size=(2, 2))"}, "changes np.random, which all"),
        ({"plan": "return np.random.default_rng().integers(2, size=(2, 2))"}, "not reproducible"),
        (
            {"body": "seen = []", "plan": "self.seen.append(0); return np.full((2, 2), len(self.seen) < 9)"},
            "changes Mine.seen, which all seeds share",
        ),
        (
            {"init": "np.random.seed(rng.integers(99))", "plan": "return np.random.randint(2, size=(2, 2))"},
            "changes np.random, which all",
        ),
        (
            {
                "top": "import logging",
                "init": "logging.getLogger(__name__).last_draw = rng.integers(2**30)",
                "plan": "return np.full((2, 2), logging.getLogger(__name__).last_draw >> episode & 1)",
            },
            "lets seeds affect each other",
        ),
        ({"init": "self.steps = (n for n in range(9))"}, "cannot be pickled"),
        (
            {
                "init": "self.p = np.zeros((2, 2), int); self.row = self.p[0]",
                "plan": "self.row[:] = episode % 2; return self.p",
            },
            "once it has been pickled .* from episode 51 on",
        ),
    ],
)
def test_what_would_spoil_a_curve_is_found(tmp_path, parts, message):
    with pytest.raises(InputError, match=message):
        check_algorithm(learner(tmp_path / "mine.py", **parts))


def test_a_radius_that_is_nan_is_found():
    broken = load_algorithm(EXAMPLES / "log_radius.py").model_copy(update={"scale": float("nan")})
    with pytest.raises(InputError, match="log_radius: Q is NaN"):
        check_algorithm(broken)
