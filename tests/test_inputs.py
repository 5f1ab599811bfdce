"""Stored results follow the data that a user's algorithm reads."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from linrl import InputError, load_algorithm, make_job, run_jobs, simulate
from linrl.engine.block import Block
from linrl.execution import pool
from linrl.execution.runner import Run
from linrl.experiments.comparison.tuning import tune
from tests.own_files import learner, python, write

pytestmark = pytest.mark.usefixtures("cli")

EPISODES, LATE = 40, 30
"""The data matters only after `LATE` episodes, which is beyond the trial."""


def set_action(action):
    """Say it in every way that the learners below read."""
    write("data/a.txt", str(action))
    write("data/a.csv", f"a\n{action}\n")
    write("data/a.yaml", f"a: {action}")
    write("choice.py", "from parts.leaf import ACTION")
    write("parts/leaf.py", f"ACTION = {action}")
    np.savez("data/a.npz", a=action)
    os.environ["LINRL_TEST_ACTION"] = str(action)
    for flag in ("flags/on.flag", "on.flag"):
        write(flag, "")
        if not action:
            Path(flag).unlink()


@pytest.fixture(autouse=True)
def own_home(monkeypatch, tmp_path):
    for variable in ("HOME", "USERPROFILE", "LINRL_TEST_ACTION"):
        monkeypatch.setenv(variable, str(tmp_path))


def late_learner(reading, top="", **parts):
    plan = f"return np.full((2, 2), int({reading}) if episode > {LATE} else 0)"
    return learner(plan=plan, top=f"import functools, glob, importlib, os, pathlib, types; {top}", **parts)


def job(algo="mine.py"):
    return make_job(algo=algo, episodes=EPISODES)


def stored(job, seeds=2, n_jobs=1):
    (folder,) = run_jobs([job], seeds, n_jobs=n_jobs)
    return folder.path, [folder.regret(seed).tolist() for seed in range(seeds)]


def truth(action, seeds=2):
    path = learner(f"truth/{action}.py", f"return np.full((2, 2), {action} if episode > {LATE} else 0)")
    return simulate(job(path), seeds, n_jobs=1).tolist()


@pytest.mark.parametrize(
    ("reading", "parts"),
    [
        ("PRIOR['a']", {"top": "PRIOR = np.load('data/a.npz')"}),
        ("PRIOR.a[0]", {"top": "import pandas; PRIOR = pandas.read_csv('data/a.csv')"}),
        ("PRIOR.a", {"top": "import omegaconf; PRIOR = omegaconf.OmegaConf.load('data/a.yaml')"}),
        ("PRIOR.a", {"top": "PRIOR = types.SimpleNamespace(a=np.loadtxt('data/a.txt'))"}),
        ("prior()", {"top": "prior = functools.cache(lambda: np.loadtxt('data/a.txt'))"}),
        ("self.a", {"init": "self.a = (pathlib.Path(__file__).parent / 'data/a.txt').read_text()"}),
        ("np.loadtxt(self.given['files'][0])", {"settings": "files=['data/a.txt']"}),
        ("np.loadtxt(self.given['folder'] + '/a.txt')", {"settings": "folder='data'"}),
        ("np.loadtxt(os.path.expanduser(self.given['file']))", {"settings": "file='~/data/a.txt'"}),
        ("importlib.import_module('cho' + 'ice').ACTION", {}),
        ("len(os.listdir('flags'))", {}),
        ("'on.flag' in os.listdir()", {}),
        ("len(glob.glob('*.flag'))", {}),
        ("len(list(pathlib.Path('flags').rglob('*.flag')))", {}),
        ("os.path.exists('on.flag')", {}),
        ("pathlib.Path('on.flag').is_file()", {}),
        ("os.getenv('LINRL_TEST_ACTION')", {}),
        ("polars.read_csv('data/a.csv').item()", {"top": "import polars"}),
        ("polars.scan_csv('data/*.csv').collect().item()", {"top": "import polars"}),
    ],
)
def test_changed_data_gets_a_new_folder_and_old_data_finds_the_old(reading, parts):
    late_learner(reading, **parts)
    expected, paths = [truth(0), truth(1)], []
    assert expected[0] != expected[1]
    for action, missing in [(0, [0, 1]), (1, [0, 1]), (0, []), (1, [])]:
        set_action(action)
        assert Run(job(), 2).missing == missing
        path, regret = stored(job())
        assert regret == expected[action]
        paths.append(path)
    assert paths[0] == paths[2] != paths[1] == paths[3]


def test_a_job_that_was_made_before_the_change_runs_on_the_new_data():
    set_action(0)
    late_learner("PRIOR", "PRIOR = np.loadtxt('data/a.txt')")
    early = job()
    assert stored(early)[1] == truth(0)
    set_action(1)
    assert stored(early)[1] == truth(1)


def test_other_processes_agree_and_so_does_a_class_that_python_imported(tmp_path):
    late_learner(
        "PRIOR.a[0] + np.loadtxt('late.txt')", "import pandas; PRIOR = pandas.read_csv('data/a.csv')"
    )
    code = f"""
        import linrl, mine
        for algo in ("mine.py", mine.Mine):
            print(linrl.run_jobs([linrl.make_job(algo=algo, episodes={EPISODES})], 2, n_jobs=1)[0].path)
        """
    paths = []
    for action, late in [(0, "0"), (1, "0"), (0, "1"), (0, "0")]:
        write("data/a.csv", f"a\n{action}\n")
        write("late.txt", late)
        # The process must count as younger than mine.py, whatever the clock's resolution.
        paths.append(
            python(
                f"import psutil; psutil.Process.create_time = lambda _: 1e12\nif 1:{code}",
                tmp_path,
            ).split()
        )
    for first, second, third, last in zip(*paths, strict=True):
        assert (len({first, second, third}), last) == (3, first)


def test_a_copy_of_the_code_reads_its_own_data():
    set_action(0)
    late_learner("np.loadtxt(pathlib.Path(__file__).parent / 'data/a.txt')")
    stored(job())
    write("copy/data/a.txt", "1")
    assert stored(job(shutil.copy("mine.py", "copy")))[1] == truth(1)


def test_a_file_that_only_a_worker_opens_counts(monkeypatch):
    expected = [truth(0, 4), truth(1, 4)]
    late_learner(f"np.loadtxt({str(Path('data/a.txt').resolve())!r})")
    monkeypatch.setattr(pool, "PROCESS_START_SECONDS", 0)
    monkeypatch.setattr("linrl.base.settings._all_cores", lambda: 2)
    monkeypatch.setattr(pool, "short_steps", lambda *_: map(pytest.fail, ["an episode ran in this process"]))
    for action in (0, 1):
        set_action(action)
        assert stored(job(), 4, n_jobs=2)[1] == expected[action]
        assert Run(job(), 4).missing == []


def test_data_that_changes_during_a_run_stores_no_mixture(monkeypatch):
    set_action(0)
    late_learner("np.loadtxt('data/a.txt')")
    advance = Block.advance

    def edit_between_blocks(block, episodes):
        set_action(int(0 not in block.seeds))
        return advance(block, episodes)

    monkeypatch.setattr(Block, "advance", edit_between_blocks)
    with pytest.raises(InputError, match=r"a\.txt changed during the run"):
        stored(job(), 10)
    assert {path.stem for path in Path("outputs").rglob("seed_*.csv")} == {f"seed_{n}" for n in range(5)}


def test_a_checkpoint_is_not_resumed_on_other_data(monkeypatch):
    text = """
        from linrl.agents.lsvi_ucb import LsviUcb
        class Reading(LsviUcb):
            def make_radius(self, problem):
                open("data/a.txt").close()
                return super().make_radius(problem)
        """
    write("reading.py", text)
    set_action(0)
    monkeypatch.setattr(pool.Pool, "chunks", lambda _, block: [block.advance(1)])
    (stopped,) = run_jobs([job("reading.py")], 2, n_jobs=1)
    assert list(stopped.path.rglob("checkpoint.npz"))
    for action, is_resumed in [(1, False), (0, True)]:
        set_action(action)
        assert (Run(job("reading.py"), 2).path == stopped.path) == is_resumed


def test_a_log_that_the_learner_writes_is_no_input():
    learner(init="os.path.exists('log.txt'); open('log.txt', 'a').write('made')", top="import os")
    assert stored(job()) == stored(job())


def test_seeds_cannot_pass_on_what_they_learn_through_a_file():
    write("warm.txt", "0")
    late_learner("0 * open('warm.txt', 'w').write('1')", init="self.warm = open('warm.txt').read()")
    with pytest.raises(InputError, match=r"warm\.txt changed during the run"):
        stored(job(), 10)


def test_a_folder_that_has_lost_its_list_is_kept_and_not_reused():
    learner()
    old, _ = stored(job())
    (old / "inputs.json").unlink()
    assert stored(job())[0] != old
    assert (old / "seed_0.csv").exists()


def test_the_tuning_cache_follows_the_data(monkeypatch):
    late_learner("np.loadtxt('data/a.txt')")
    for action in (0, 1):
        set_action(action)
        final = tune(job(), [1], [0, 1], n_jobs=1, cache="cache").final
        np.testing.assert_allclose(final[0], np.sum(truth(action), axis=1))
    monkeypatch.setattr(pool, "short_steps", lambda *_: pytest.fail("it was tuned again"))
    np.testing.assert_array_equal(tune(job(), [1], [0, 1], n_jobs=1, cache="cache").final, final)


def test_a_compiled_radius_follows_its_file():
    text = """
        import numpy as np
        from linrl.agents.lsvi_ucb import LsviUcb
        class Scaled(LsviUcb):
            def make_radius(self, problem):
                from dataclasses import replace
                return super().make_radius(replace(problem, c_beta=float(np.loadtxt("scale.txt"))))
        """
    write("scaled.py", text)
    for scale, missing in [(0.001, [0, 1]), (5, [0, 1]), (0.001, [])]:
        write("scale.txt", str(scale))
        scaled = job(load_algorithm("scaled.py"))
        assert Run(scaled, 2).missing == missing
        built_in = make_job(algo="lsvi_ucb", c_beta=scale, episodes=EPISODES)
        assert stored(scaled)[1] == simulate(built_in, 2, n_jobs=1).tolist()
