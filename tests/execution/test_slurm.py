"""Against a real SLURM, which `make test-slurm` starts. Most of the time goes in waiting for time limits."""

import ipaddress
import json
import os
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

pytestmark = pytest.mark.skipif("LINRL_TEST_SLURM" not in os.environ, reason="run make test-slurm")

SLURM = ["-m", "hydra/launcher=submitit_slurm", "hydra.launcher.cpus_per_task=1"]
ONE_MINUTE = [*SLURM, "hydra.launcher.timeout_min=1", "hydra.launcher.signal_delay_s=5"]
SEEDS, EPISODES = 2, 200_000
LONG_RUN = ["algo=slow.py", f"seeds={SEEDS}", f"episodes={EPISODES}"]

SLOW = """
import threading
import time

from linrl.agents.lsvi_ucb import LsviUcb


class Slow(LsviUcb):
    def take_columns(self, agent):
        # The check that precedes a run is on the main thread.
        if time.time() < {until} and threading.current_thread() is not threading.main_thread():
            time.sleep(2)
        return dict()
"""


def seed_files(root):
    return {(path.parent.name, path.name): path.read_bytes() for path in Path(root).rglob("seed_*.csv")}


def episodes_played(root):
    (record,) = Path(root).rglob("run.json")
    return json.loads(record.read_bytes())["simulated_episodes"]


def write_slow_algorithm():
    """It outlasts a job of one minute without using the CPU, and is quick from then on."""
    Path("slow.py").write_text(SLOW.format(until=time.time() + 70))


def test_the_daemons_listen_on_loopback_only():
    for name in ("slurmctld", "slurmd"):
        daemon = psutil.Process(int(Path(os.environ["LINRL_TEST_SLURM"], f"{name}.pid").read_text()))
        addresses = [link.laddr.ip for link in daemon.net_connections() if link.status == "LISTEN"]
        assert addresses
        assert all(ipaddress.ip_address(address).is_loopback for address in addresses)


@pytest.mark.parametrize(
    "command",
    [
        ["run", "algo=lsvi_ucb", "c_beta=0.1,0.2,0.4"],
        ["compare", "env=simplex", "env.dim=2,3", "algos=[lsvi_ucb]", "grid=[0.1,1]", "tuning_seeds=2"],
    ],
    ids=["run", "compare"],
)
def test_a_sweep_gives_the_files_of_a_plain_one(cli, command):
    cli(*command, "-m", "episodes=200", "seeds=2", "out=plain")
    outcome = cli(*command, *SLURM, "episodes=200", "seeds=2", "out=launched")
    assert outcome.code == 0, outcome.err
    assert seed_files("launched") == seed_files("plain") != {}


def test_a_job_that_hits_its_time_limit_goes_on_when_submitted_again(cli):
    write_slow_algorithm()
    outcome = cli("run", *LONG_RUN, *ONE_MINUTE)
    assert outcome.code == 1
    # Before it come submitit's warnings that this SLURM keeps no accounts.
    assert outcome.err.splitlines()[-1].startswith("error: the job hit its time limit")
    assert "UncompletedJobError" not in outcome.err
    (checkpoint,) = Path("outputs").rglob("checkpoint.npz")
    with np.load(checkpoint) as saved:
        done, played = int(saved["done"]), episodes_played("outputs")
    assert 0 < done < EPISODES
    assert cli("run", *LONG_RUN, *SLURM).code == 0
    assert episodes_played("outputs") - played == SEEDS * (EPISODES - done)
    cli("run", *LONG_RUN, "out=plain")
    assert seed_files("outputs") == seed_files("plain") != {}


def test_a_job_that_hits_its_time_limit_is_requeued_if_asked(cli):
    write_slow_algorithm()
    outcome = cli("run", *LONG_RUN, *ONE_MINUTE, "hydra.launcher.max_num_timeout=3")
    assert outcome.code == 0, outcome.err
    (log,) = Path("outputs/.launcher").rglob("*_log.out")
    assert "Requeued job" in log.read_text()
    cli("run", *LONG_RUN, "out=plain")
    assert seed_files("outputs") == seed_files("plain") != {}
