"""Seeds that would share a learner's state are refused before anything is stored."""

from pathlib import Path

import numpy as np
import pytest

from linrl import InputError, make_job, run_jobs, simulate
from linrl.execution import pool
from linrl.experiments.comparison.contest import compare_algorithms
from tests.own_files import learner, write

pytestmark = pytest.mark.usefixtures("cli")

IMPORTS = "import functools, itertools, random, types"
CACHED = "table = functools.cache(lambda: np.zeros(2))"


def sharing(step, after, top="", **parts):
    plan = f"_ = episode > {after} and {step}; return np.zeros((2, 2), int)"
    return learner(plan=plan, top=f"{IMPORTS}; {top}", **parts)


@pytest.mark.parametrize("after", [0, 50], ids=["in the trial", "after the trial"])
@pytest.mark.parametrize(
    ("step", "parts", "name"),
    [
        ("self.q.fill(episode)", {"top": CACHED, "init": "self.q = table()"}, "the cached value of table"),
        (
            "table(1).update({episode: 0})",
            {"top": "table = functools.lru_cache(2)(lambda n: {})"},
            "the cached value of table",
        ),
        ("self.note()", {"body": "def note(self, seen=[]): seen.append(1)"}, "the default value of seen"),
        ("note()", {"top": "note = (lambda seen: lambda: seen.append(1))([])"}, "seen"),
        ("setattr(STATE, 'n', episode)", {"top": "STATE = types.SimpleNamespace(n=0)"}, "STATE.n"),
        ("next(COUNT)", {"top": "COUNT = itertools.count()"}, "COUNT"),
        ("RNG.random()", {"top": "RNG = np.random.default_rng(0)"}, "RNG"),
        ("np.random.rand()", {}, "np.random"),
        ("np.random.seed(self.rng.integers(2**30))", {}, "np.random"),
        ("random.random()", {}, "random"),
    ],
)
def test_one_seed_is_enough_and_a_second_attempt_fares_no_better(cli, step, parts, name, after):
    sharing(step, after, **parts)
    for _ in range(2):
        outcome = cli("run", "algo=mine.py", "episodes=60", "seeds=1")
        assert outcome.code == 1
        assert f"Mine changes {name}, which all seeds share" in outcome.err.splitlines()[-1]
    assert not list(Path("outputs").rglob("seed_*.csv"))


def test_every_entry_point_refuses():
    sharing("table().fill(episode)", 0, CACHED)
    for start in (
        lambda: simulate(make_job(algo="mine.py", episodes=30), 1),
        lambda: run_jobs([make_job(algo="mine.py", episodes=30)], 1),
        lambda: compare_algorithms(["mine.py", "uniform"], episodes=30, grid=[1], tuning_seeds=1, seeds=1),
    ):
        with pytest.raises(InputError, match="which all seeds share"):
            start()
    assert not Path("outputs").exists()


def test_a_class_from_a_notebook_is_refused_too():
    counts = np.zeros(2)

    class Counting:
        def __init__(self, problem, rng): ...
        def learn(self, states, actions, rewards):
            counts[states[0]] += 1

        def plan(self, episode, start):
            return np.zeros((2, 2), int)

    with pytest.raises(InputError, match="changes counts"):
        simulate(make_job(algo=Counting, episodes=5), 1)


def test_sharing_that_begins_in_a_worker_is_refused(monkeypatch):
    sharing("self.q.fill(episode)", 50, CACHED, init="self.q = table()")
    monkeypatch.setattr(pool, "PROCESS_START_SECONDS", 0)
    monkeypatch.setattr("linrl.base.settings._all_cores", lambda: 2)
    with pytest.raises(InputError, match="which all seeds share"):
        simulate(make_job(algo="mine.py", episodes=60), 4, n_jobs=2)


def test_a_compiled_algorithm_cannot_draw_its_radius():
    text = """
        import dataclasses, random
        from linrl import OptimisticAlgorithm
        class Drawn(OptimisticAlgorithm):
            def make_radius(self, problem):
                return super().make_radius(dataclasses.replace(problem, c_beta=random.random()))
        """
    with pytest.raises(InputError, match="built differently the second time"):
        simulate(make_job(algo=write("drawn.py", text), episodes=5), 1)


def test_what_is_only_read_may_be_shared():
    text = """
        import functools, logging, random
        import numpy as np

        log = logging.getLogger("mine")

        class Model:
            @functools.cached_property
            def policy(self):
                return np.zeros((2, 2), int)

        model = functools.cache(Model)
        zero = functools.lru_cache(8)(lambda episode: np.zeros(1, int))

        class Mine:
            def __init__(self, problem, rng, sizes=[1]):
                self.model, self.own, self.sizes = model(), random.Random(int(rng.integers(99))), sizes
            def plan(self, episode, start):
                log.debug("%s", self.own.random())
                self.sizes.append(episode)
                return self.model.policy + zero(episode)
            def learn(self, states, actions, rewards): ...
        """
    cached, plain = (
        simulate(make_job(algo=path, episodes=60), 3, n_jobs=1) for path in (write("a.py", text), learner())
    )
    np.testing.assert_array_equal(cached, plain)
