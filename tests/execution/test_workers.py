"""Worker processes, Dask and submitit give the files of a plain run."""

import ipaddress
import os
import subprocess
import sys
import threading
import time

import dask
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

from linrl import InputError, make_job, run_jobs, simulate
from linrl.agents.lsvi_ucb import LsviUcb
from linrl.engine.block import Block
from linrl.execution import pool, remote
from linrl.execution.cluster import dask_workers
from linrl.lanes.kernels import Compiled

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}


def seed_files(root):
    return {(path.parent.name, path.name): path.read_bytes() for path in root.rglob("s[eu]*.csv")}


def python_driven():
    """LSVI-UCB's compiled steps under the Python driver. It is local so that workers get it by value."""

    class Driven(LsviUcb):
        is_compiled = False

        def agent(self, problem, arena, stream):
            return Compiled(super().agent(problem, arena, stream))

    return Driven()


def test_the_python_driver_gives_the_compiled_curve_here_and_in_processes(monkeypatch):
    expected = simulate(make_job(algo="lsvi_ucb", episodes=600), 6)
    job = make_job(algo=python_driven(), episodes=600)
    assert not job.algorithm.is_compiled
    np.testing.assert_array_equal(simulate(job, 6, n_jobs=1), expected)

    monkeypatch.setattr(pool, "PROCESS_START_SECONDS", 0)
    monkeypatch.setattr("linrl.base.settings._all_cores", lambda: 2)
    monkeypatch.setattr(pool, "short_steps", lambda *_: map(pytest.fail, ["an episode ran in this process"]))
    np.testing.assert_array_equal(simulate(job, 6, n_jobs=2), expected)


def test_a_worker_with_other_code_is_refused(monkeypatch):
    job = make_job(episodes=10)
    request = remote._Request(
        "key", remote._pack(job), Block, [0, 1], 10, remote._snapshot(Block(job, [0, 1])), 1.0
    )
    monkeypatch.setattr(remote, "_engine_digest", lambda job: "another")
    with pytest.raises(InputError, match="another version"):
        remote._advance(request)


def test_dask_gives_the_same_files_although_a_worker_is_killed(tmp_path, monkeypatch):
    job = make_job(episodes=1_000_000)
    options = {"seeds": 16, "record_every": 1000}
    run_jobs([job], out=tmp_path / "plain", **options)
    monkeypatch.setattr(Block, "advance", lambda *_: pytest.fail("an episode ran in this process"))
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster, Client(cluster) as client:
        pids, killed = {each.worker_address: each.pid for each in cluster.workers.values()}, []

        def kill_a_busy_worker():
            deadline = time.monotonic() + 60
            while not killed and time.monotonic() < deadline:
                busy = [address for address, tasks in client.processing().items() if tasks]
                if busy and list((tmp_path / "dask").rglob("*.rows")):
                    psutil.Process(pids[busy[0]]).kill()
                    killed.append(busy[0])
                time.sleep(0.01)

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        run_jobs([job], out=tmp_path / "dask", cluster=cluster.scheduler_address, **options)
        killer.join()
    assert killed
    assert len(seed_files(tmp_path / "plain")) == 17
    assert seed_files(tmp_path / "dask") == seed_files(tmp_path / "plain")


def test_a_local_cluster_listens_on_loopback_only_and_does_the_work(monkeypatch):
    job = make_job(episodes=300)
    expected = Block(job, [0, 1]).advance(300)["regret"]
    monkeypatch.setattr(Block, "advance", lambda *_: pytest.fail("an episode ran in this process"))
    with dask_workers("local", 1) as workers:
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [
            each for process in processes for each in process.net_connections() if each.status == "LISTEN"
        ]
        regret = np.hstack([chunk["regret"] for chunk in workers.chunks(Block(job, [0, 1]), 300)])
    assert sockets
    assert all(ipaddress.ip_address(each.laddr.ip).is_loopback for each in sockets)
    np.testing.assert_array_equal(regret, expected)


def test_a_worker_that_lacks_linrl_or_keeps_dying_ends_the_run(cli):
    with dask.config.set({"distributed.scheduler.allowed-failures": 1}), dask_workers("local", 1) as workers:
        workers.client.run(lambda: sys.modules.update({"linrl": None}))
        outcome = cli("run", f"cluster={workers.client.scheduler.address}", "episodes=10", "seeds=2")
        assert outcome.code == 1
        assert "worker lacks a package" in outcome.err.splitlines()[-1]
        assert "linrl" in outcome.err.splitlines()[-1]
        with pytest.raises(ZeroDivisionError):
            workers.call(lambda: 1 / 0)
        with pytest.raises(InputError, match="keep dying"):
            workers.call(lambda: os._exit(1))
    with pytest.raises(InputError, match="scheduler was lost"):
        workers.call(lambda: 1)


def test_an_adaptive_cluster_starts_from_no_workers():
    job = make_job(episodes=200)
    with LocalCluster(n_workers=0, threads_per_worker=1, **LOOPBACK) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="50ms", wait_count=200)
        with Client(cluster) as client:
            np.testing.assert_array_equal(simulate(job, 2, cluster=client), simulate(job, 2))


SCHEDULER_WITHOUT_LINRL = f"""
import sys
from distributed import LocalCluster

sys.modules["linrl"] = None
with LocalCluster(n_workers=1, threads_per_worker=1, **{LOOPBACK}) as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
"""


def test_the_scheduler_needs_no_linrl():
    job, command = make_job(episodes=200), [sys.executable, "-c", SCHEDULER_WITHOUT_LINRL]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as scheduler:
        regret = simulate(job, 2, cluster=scheduler.stdout.readline().strip())
    np.testing.assert_array_equal(regret, simulate(job, 2))


def test_a_bad_cluster_address_is_one_line(cli, tmp_path):
    assert cli("run", "cluster=nonsense://", "episodes=10", "seeds=2").is_refusal(
        "cluster=nonsense://", "local"
    )
    assert not (tmp_path / "outputs").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="submitit needs POSIX signals")
def test_submitit_gives_the_same_files_and_reports_each_failure(cli, tmp_path):
    cli("export", "out=problems")
    problem = ["env=problems/two_stage/mdp.npz", "reps=problems/two_stage/phi1.npz"]
    sweep = ["-m", *problem, "c_beta=0.1,-1,0.4", "episodes=200", "seeds=3"]
    cli("run", *sweep, "out=plain")
    launcher = ["hydra/launcher=submitit_local", "hydra.launcher.timeout_min=5", "hydra.job.chdir=true"]
    outcome = cli("run", *sweep, "out=launched", *launcher)
    assert outcome.code == 1
    assert "c_beta=-1" in outcome.err
    assert outcome.out.count("Final regret") == 2
    assert len(list(tmp_path.glob("launched/.launcher/*/.submitit/*/*_result.pkl"))) == 2
    assert len(seed_files(tmp_path / "plain")) == 8
    assert seed_files(tmp_path / "launched") == seed_files(tmp_path / "plain")
    assert cli("run", *sweep, "out=launched").out.count("0 seeds to run") == 2
