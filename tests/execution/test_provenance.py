import getpass
import hashlib
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from linrl import RunFolder, export_environment, load_environment, make_job, run_jobs
from linrl.base.paths import CONF
from linrl.usercode.private_paths import masked, public_name, public_word, unmasked
from tests.own_files import learner, write

QUICK = ("episodes=20", "seeds=2", "n_jobs=1")


def only_run():
    (record,) = Path("outputs").rglob("run.json")
    return RunFolder(record.parent)


def sha256(name):
    return hashlib.sha256(Path(name).read_bytes()).hexdigest()


def test_a_run_records_its_command_date_and_inputs_and_no_path(cli, tmp_path):
    export_environment("two_stage", "data", "phi1")
    write("helper.py", "ZERO = 0")
    np.save("late.npy", np.zeros((2, 2), int))
    np.save("prior.npy", [1.0])
    plan = "return np.load(Path(__file__).with_name('late.npy')) if episode > 25 else np.ones((2, 2), int)"
    learner(top="import helper; from pathlib import Path", settings="prior=''", plan=plan)
    words = [f"env={tmp_path}/data/mdp.npz", "reps=data/phi1.npz", f"algo={tmp_path}/mine.py"]
    words += [f"algo.prior={tmp_path}/prior.npy", f"out={tmp_path}/outputs", "episodes=30", "n_jobs=1"]
    assert cli("run", *words, "seeds=2").code == 0
    folder = only_run()
    provenance = folder.record["provenance"]
    names = ["data/mdp.npz", "data/phi1.npz", "mine.py", "helper.py", "prior.npy", "late.npy"]
    assert provenance["inputs"] == {name: sha256(name) for name in names}
    assert all(sha256(folder.path / "inputs" / name) == sha256(name) for name in names)
    assert provenance["command"].startswith("linrl run env=data/mdp.npz reps=data/phi1.npz algo=mine.py")
    assert timedelta(0) <= datetime.now(UTC) - datetime.fromisoformat(provenance["date"]) < timedelta(hours=1)
    for path in folder.path.rglob("*"):
        assert path.is_dir() or tmp_path.name.encode() not in path.read_bytes(), path

    assert "2 already stored" in cli("run", *words, "seeds=3").out
    assert only_run().record["provenance"] == provenance


def test_a_yaml_problem_is_an_input(cli):
    shutil.copy(CONF / "env" / "two_stage.yaml", "my problem.yaml")
    assert cli("run", "env=my problem.yaml", "algo=lsvi_ucb", *QUICK).code == 0
    assert only_run().record["provenance"]["inputs"] == {"my problem.yaml": sha256("my problem.yaml")}


def test_the_hash_is_of_the_file_as_it_was_loaded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export_environment("two_stage", ".", [])
    environment, loaded = load_environment("mdp.npz"), sha256("mdp.npz")
    Path("mdp.npz").write_bytes(b"edited")
    (folder,) = run_jobs(make_job(environment, "lsvi_ucb", episodes=20), 2)
    assert folder.record["provenance"]["inputs"] == {"mdp.npz": loaded}
    assert sha256(folder.path / "inputs" / "mdp.npz") == loaded


@pytest.mark.parametrize("place", ["{user}", "{user}/data", "lab/{user}_data"])
def test_names_hide_the_user(tmp_path, monkeypatch, place):
    user, home = getpass.getuser(), tmp_path / "project"
    home.mkdir()
    monkeypatch.chdir(home)
    path = tmp_path / place.format(user=user) / "m.npz"
    name = public_name(path)
    assert name.endswith("/m.npz") and user not in name and not Path(name).is_absolute()
    assert public_word(f"reps=[{path},a/b.npy]") == f"reps=[{name},a/b.npy]"
    key = masked(f"file {path}", home)
    assert user not in key and unmasked(key, home) == f"file {path}"
