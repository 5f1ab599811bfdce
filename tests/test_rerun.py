import shutil
from pathlib import Path

import numpy as np
import pytest

from linrl import (
    MDP,
    InputError,
    Representation,
    load_runs,
    make_job,
    one_hot,
    rerun,
    run_jobs,
    summary_table,
)
from tests.own_files import learner, write

PROBLEM = """
    import numpy as np
    def problem(costs="", horizon=2):
        moves = [[[0.9, 0.1], [0.2, 0.8]], [[0.5, 0.5], [0.3, 0.7]]]
        return dict(transitions=moves, axes="sas", rewards=-np.load(costs), start=[1, 0], horizon=horizon)
"""


def test_a_folder_runs_again_without_the_originals(cli, tmp_path, monkeypatch):
    project = tmp_path / "private"
    write(project / "work" / "problem.py", PROBLEM)
    write(project / "work" / "features.py", "def phi(h, s, a):\n    return [1.0, s, a]")
    write(project / "lib" / "helper.py", "open('ran', 'w').close()\nSHIFT = 0")
    plan = "return (np.load(Path(__file__).with_name('plan.npy')) + helper.SHIFT + self.rng.poisson(1)) % 2"
    learner(project / "lib" / "mine.py", plan, top="import helper; from pathlib import Path")
    np.save(project / "lib" / "plan.npy", np.zeros((2, 2), int))
    np.save(project / "costs.npy", [[300.0, 100], [50, 700]])
    monkeypatch.chdir(project / "work")
    words = ["env=problem.py", f"env.costs={project}/costs.npy", "reps=features.py", "algo=../lib/mine.py"]
    assert cli("run", *words, "episodes=30", "seeds=2", "n_jobs=1").code == 0
    monkeypatch.chdir(tmp_path)
    shutil.move(next(project.rglob("run.json")).parent, "handed")
    shutil.rmtree(project)

    def content():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = content()
    assert not any(b"private" in text for text in before.values())
    assert len(summary_table(load_runs("handed"))) == 1
    assert not Path("ran").exists()
    outcome = cli("rerun", "handed", "--n-jobs", 1)
    assert outcome.code == 0, outcome.err
    assert "runs any code" in outcome.out and "match to the bit" in outcome.out
    assert content() == before

    write("handed/inputs/_up/lib/helper.py", "SHIFT = 1")
    outcome = cli("rerun", "handed", "--seeds", 1)
    assert outcome.code == 1
    assert "differ in 1 of 1 seeds: seed 1 from episode 1" in outcome.out
    assert "helper.py has changed" in outcome.err


def test_python_objects_are_stored_as_arrays(tmp_path):
    rng = np.random.default_rng(0)
    mdp = MDP(rng.dirichlet(np.ones(3), (3, 2)), rng.normal(size=(3, 2)), [1, 0, 0], 3, "gaussian", 0.3)
    reps = [Representation("rough/1", rng.random((3, 2, 4)), 3), one_hot(mdp)]
    (folder,) = run_jobs(make_job(mdp, "lsvi_leader", reps, episodes=50), 2, tmp_path, record_every=7)
    verdict = rerun(folder)
    assert verdict.matches and verdict.is_exact and verdict.seeds == [0, 1]

    (folder.path / "arrays" / "mdp.npz").unlink()
    with pytest.raises(InputError, match=r"has no arrays/mdp\.npz"):
        rerun(folder)
    folder.seed_path(1).write_text("episode,regret\n")
    with pytest.raises(InputError, match="seed 1 is not finished"):
        rerun(folder)


def test_a_class_without_a_file_is_refused(tmp_path):
    scope = {"__name__": "__main__"}
    exec(learner(tmp_path / "cell.py").read_text(), scope)
    (folder,) = run_jobs(make_job(algo=scope["Mine"], episodes=20), 2, tmp_path, n_jobs=1)
    with pytest.raises(InputError, match="put the class in a file of its own"):
        rerun(folder)
