import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from linrl import InputError, RunFolder, load_runs, make_job, plot_regret, plot_sweep, run_jobs
from linrl.results.draft import Draft
from linrl.results.measure import REGRET

RUN = ["run", "algo=lsvi_ucb", "episodes=300", "seeds=3"]
FORMAT_1 = Path(__file__).parents[1] / "data" / "format_1"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX limits")


@pytest.fixture
def stored(cli, tmp_path):
    cli(*RUN)
    return next(tmp_path.rglob("run.json")).parent


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "old")


def edit_record(folder, change):
    record = json.loads((folder / "run.json").read_bytes())
    change(record)
    (folder / "run.json").write_text(json.dumps(record))


def edit_unseen(path):
    """Add regret to one row, keeping the file's size and time."""
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(b",0.0\n", b",9.0\n", 1))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("has_cache", [True, False])
def test_an_edited_seed_is_not_counted_and_a_rerun_keeps_the_edit(cli, stored, has_cache):
    path, opened = stored / "seed_1.csv", RunFolder(stored)
    whole, finals = path.read_bytes(), opened.curves().final
    if not has_cache:
        (stored / ".curves.npz").unlink()
    edit_unseen(path)
    edited = path.read_bytes()
    assert opened.finished() == [0, 2]
    with pytest.raises(InputError, match="seed 1"):
        opened.regret(1)
    assert "seed_1.csv is not the file that the run wrote" in cli("plot", "--formats", "svg").err
    assert pd.read_csv("outputs/figures/regret.csv")["mean"][0] == pytest.approx(finals[[0, 2]].mean())
    assert "set_aside" in cli(*RUN).err
    assert [kept.read_bytes() for kept in (stored / "set_aside").iterdir()] == [edited]
    assert (path.read_bytes(), RunFolder(stored).finished()) == (whole, [0, 1, 2])


def test_a_seed_fits_no_other_name_or_run(stored, tmp_path):
    (other,) = run_jobs([make_job(algo="lsvi_ucb", c_beta=1, episodes=300)], 1, tmp_path / "other")
    shutil.copy2(stored / "seed_1.csv", stored / "seed_9.csv")
    listing = (stored / "checksums/1.json").read_text()
    (stored / "checksums/9.json").write_text(listing.replace("seed_1", "seed_9"))
    shutil.copy2(stored / "seed_1.csv", stored / "seed_8.csv")
    for name in ("seed_0.csv", "checksums/0.json"):
        shutil.copy2(other.path / name, stored / name)
    assert RunFolder(stored).finished() == [1, 2]


def test_a_copy_with_other_line_endings_opens_whole(stored, old, tmp_path, caplog):
    for folder in (stored, old):
        copy = shutil.copytree(folder, tmp_path / "copies" / folder.name, ignore=shutil.ignore_patterns(".*"))
        for path in [*copy.rglob("*.csv"), *copy.rglob("*.json")]:
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
        np.testing.assert_array_equal(
            RunFolder(copy).curves().cumulative, RunFolder(folder).curves().cumulative
        )
    assert not caplog.records


def test_seeds_run_apart_can_be_copied_together(stored, tmp_path):
    (other,) = run_jobs([make_job(algo="lsvi_ucb", episodes=300)], [3, 4], tmp_path / "other")
    shutil.copytree(other.path, stored, dirs_exist_ok=True)
    assert RunFolder(stored).finished() == [0, 1, 2, 3, 4]


def test_a_kill_between_checksum_and_seed_leaves_it_unfinished_and_nothing_else(cli, stored):
    (stored / "seed_2.csv").unlink()
    outcome = cli(*RUN)
    assert "1 seeds to run" in outcome.out and "seed_2" not in outcome.err
    assert RunFolder(stored).finished() == [0, 1, 2]


def test_a_rerun_mends_an_empty_side_table(cli, tmp_path):
    words = ["run", "algo=rare_switch", "episodes=50", "seeds=2"]
    printed = cli(*words).out.splitlines()
    next(tmp_path.rglob("switches/seed_1.csv")).write_bytes(b"")
    assert cli(*words).out.splitlines()[-5:] == printed[-5:]


@pytest.mark.parametrize("damage", ["hashes", "simulation_seconds", "measure", "config.reps", "{", "[]"])
def test_a_damaged_record_blocks_no_other_run_and_a_rerun_mends_it(cli, stored, old, damage):
    if damage in ("{", "[]"):
        (stored / "run.json").write_text(damage)
    else:
        edit_record(
            stored, lambda record: record["config"].pop("reps") if "." in damage else record.pop(damage)
        )
    assert cli("plot", stored).is_refusal("run.json")
    assert [result.folder.path for result in load_runs(old.parent)] == [old]
    before = (stored / "seed_0.csv").stat().st_mtime_ns
    assert cli(*RUN).code == 0
    assert RunFolder(stored).finished() == [0, 1, 2]
    assert (stored / "seed_0.csv").stat().st_mtime_ns == before


def test_foreign_records_are_reported_and_those_of_deep_passed_over(cli, stored):
    records = {"deep": {"domain": {}, "width": 16, "seed": 0}, "tool": {}, "later": {"format_version": 99}}
    for name, record in records.items():
        Path("outputs", name).mkdir()
        Path("outputs", name, "run.json").write_text(json.dumps(record))
    outcome = cli("plot", "--formats", "svg")
    assert outcome.code == 0 and "LSVI-UCB" in outcome.out
    assert [Path(line.split()[2]).parent.name for line in outcome.err.splitlines()] == ["later", "tool"]


def test_unknown_keys_of_a_record_are_kept(cli, stored):
    edit_record(stored, lambda record: record.update(note="mine", provenance={"command": "x"}))
    cli(*RUN[:-1], "seeds=4")
    record = RunFolder(stored).record
    assert (record["format_version"], record["note"], record["provenance"]) == (2, "mine", {"command": "x"})
    assert record["measure"] == {"column": "regret", "signed": False, "summed": True}


def test_format_1_is_migrated_on_reading_and_left_as_it_is(old):
    folder = RunFolder(old)
    assert (folder.measure, folder.record["provenance"], folder.finished()) == (REGRET, {}, [0, 1])
    assert {path.name: path.read_bytes() for path in old.iterdir()} == {
        path.name: path.read_bytes() for path in FORMAT_1.iterdir()
    }


def test_format_1_is_held_against_its_listed_seeds_and_summary(old, caplog):
    shutil.copy(old / "seed_1.csv", old / "seed_9.csv")
    edit_unseen(old / "seed_0.csv")
    assert RunFolder(old).finished() == [1]
    assert "seed_9.csv" in caplog.text and "seed_0.csv" in caplog.text
    shutil.copy(old / "seed_1.csv", old / "seed_0.csv")
    assert RunFolder(old).finished() == []
    (old / "seed_0.csv").unlink()
    assert RunFolder(old).finished() == [1]


def test_a_run_into_format_1_raises_it(old):
    edit_unseen(old / "seed_0.csv")
    RunFolder(old).request(RunFolder(FORMAT_1).record)
    (old / "summary.csv").unlink()
    assert (RunFolder(old).record["format_version"], RunFolder(old).finished()) == (2, [1])


@pytest.mark.parametrize("summed", [True, False])
@pytest.mark.parametrize("every", [1, 5])
def test_curves_follow_the_declared_measure(old, tmp_path, summed, every):
    record = json.loads((old / "run.json").read_bytes())
    record |= {"format_version": 2, "measure": {"column": "gain", "signed": True, "summed": summed}}
    record["config"]["record_every"] = every
    values = np.arange(24.0).reshape(2, 12) - 15
    draft = Draft(RunFolder.create(tmp_path / "new", record), [0, 1])
    draft.begin()
    for chunk in np.split(values, [3, 10], axis=1):
        draft.append({"gain": chunk})
    draft.publish([{}, {}])
    (result,) = load_runs(tmp_path / "new")
    expected = (values.cumsum(axis=1) if summed else values)[:, result.curves.episodes - 1]
    np.testing.assert_array_equal(result.curves.cumulative, expected)
    axes = plot_regret([result], "none")
    assert axes.get_ylabel() == ("Cumulative gain" if summed else "Gain")
    assert axes.get_ylim()[0] < expected.mean(axis=0).min() < 0
    for plot in (plot_regret, plot_sweep):
        with pytest.raises(InputError, match="different measures"):
            plot(load_runs(tmp_path))


def test_a_stored_run_in_a_read_only_folder_prints_its_table(cli, stored, monkeypatch):
    printed = cli(*RUN).out

    def refuse(*arguments, **options):
        raise OSError(errno.EROFS, "Read-only file system")

    for writer in ("filelock.FileLock.acquire", "pathlib.Path.replace"):
        monkeypatch.setattr(writer, refuse)
    outcome = cli(*RUN)
    assert (outcome.code, outcome.out) == (0, printed)
    assert "±" in printed


@posix_only
def test_a_figure_that_cannot_be_written_gets_one_line(old):
    code = """
import resource, sys, matplotlib.figure, linrl.cli.plot
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
sys.exit(linrl.cli.plot.main(["."]))
"""
    done = subprocess.run([sys.executable, "-B", "-c", code], cwd=old, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and "regret.pdf" in line
    assert not list((old / "figures").iterdir())


@posix_only
def test_a_forked_child_stores_and_reads_runs(tmp_path):
    code = """
import multiprocessing, linrl, polars

def work(out):
    (folder,) = linrl.run_jobs([linrl.make_job(algo="rare_switch", episodes=50)], 2, out, 1)
    return folder.regret(1).tolist(), folder.side_table("switches").to_dict(), folder.curves().final.tolist()

def forked(out):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(work, [out]).get(120)

polars.DataFrame({"a": [1]}).write_csv()
print(forked("first"), work("parent"), forked("second"), work("second"), sep="\\n")
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    lines = done.stdout.splitlines()
    assert lines == lines[:1] * 4 and done.returncode == 0, done.stderr
