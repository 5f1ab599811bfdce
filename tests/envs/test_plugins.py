"""Environments that an installed package registers as entry points."""

import sys

import pytest

from linrl import InputError, load_environment, make_job, solve
from linrl.base.registry import plugins
from linrl.envs.checks import check_environment

MODULE = """
SIZE = 3

def make(best: float = 0.75):
    return {"transitions": [[[1], [1]]], "rewards": [[0, best]], "start": [1], "horizon": 2}

def fail():
    return 1 / 0
"""
ENTRY_POINTS = """
[linrl.environments]
two_arms = lab_problems:make
failing = lab_problems:fail
constant = lab_problems:SIZE
absent = lab_problems:absent
simplex = lab_problems:make
"""


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    site = tmp_path / "site-packages"
    info = site / "lab_problems-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: lab-problems\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    (site / "lab_problems.py").write_text(MODULE)
    monkeypatch.syspath_prepend(site)
    plugins.cache_clear()
    yield
    plugins.cache_clear()
    sys.modules.pop("lab_problems", None)


def test_it_is_the_function_under_the_registered_name():
    from lab_problems import make

    registered = load_environment("two_arms", best=0.5, noise="bernoulli")
    own = load_environment(make, best=0.5, noise="bernoulli")
    assert solve(registered.mdp).values[0, 0] == 1
    assert registered.mdp.digest == own.mdp.digest
    assert make_job(registered).config["env"] == {"name": "two_arms", "best": 0.5, "noise": "bernoulli"}


def test_it_can_be_checked():
    assert len(check_environment("two_arms", best=0.5)) == 7


def test_it_cannot_replace_a_shipped_environment():
    assert load_environment("simplex").mdp.states == 20


@pytest.mark.parametrize(
    ("env", "settings", "fault"),
    [
        ("two_arms", {"worst": 0}, "unknown key 'env.worst'; choose from env.best"),
        ("failing", {}, "env failing raised ZeroDivisionError"),
        ("constant", {}, "registered as lab_problems:SIZE, not as a function"),
        ("absent", {}, "loading env=absent from lab_problems:absent raised AttributeError"),
        ("two_arm", {}, "choose from .*two_arms"),
        ({"plugin": "two_arm"}, {}, "unknown env.plugin 'two_arm'"),
    ],
)
def test_faults_are_named(env, settings, fault):
    with pytest.raises(InputError, match=fault):
        load_environment(env, **settings)
