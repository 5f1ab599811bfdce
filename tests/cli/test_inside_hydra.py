"""linrl's Python calls inside a user's own Hydra app."""

import subprocess
import sys

from omegaconf import OmegaConf

import linrl
from linrl.envs.loading import load_representations

APP = """
from dataclasses import dataclass, field

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig

import linrl


@dataclass
class Config:
    scale: float = 0.0
    words: list[str] = field(default_factory=lambda: ["c_beta=${scale},9"])


ConfigStore.instance().store("config", Config)


@hydra.main(config_name="config", version_base="1.2")
def main(config):
    jobs = linrl.sweep_jobs(config.words)
    linrl.sweep_jobs(["out=${hydra:job.name}"])
    print("seen", [job.c_beta for job in jobs], HydraConfig.get().job.name, HydraConfig.get().job.num)
    print("seen", hydra.version.getbase(), hydra.compose("config").scale)


main()
"""


def test_a_users_app_is_not_disturbed(tmp_path):
    (tmp_path / "app.py").write_text(APP)
    printed = subprocess.check_output([sys.executable, "app.py", "-m", "scale=1,2"], cwd=tmp_path, text=True)
    seen = [line.removeprefix("seen ") for line in printed.splitlines() if line.startswith("seen")]
    assert seen == ["[1.0, 9.0] app 0", "1.2 0.0", "[2.0, 9.0] app 1", "1.2 0.0"]


def results_of_calls(values, out):
    environment = linrl.load_environment(values["env"], reward_range=values["range"])
    job = linrl.make_job(values["env"], values["algo"], values["reps"], 0.1, 30)
    folders = linrl.run_jobs([job], values["seeds"], out, 1)
    comparison = linrl.compare_algorithms(
        values["algos"],
        values["env"],
        values["reps"],
        30,
        values["grid"],
        values["trials"],
        seeds=2,
        n_jobs=1,
        out=out,
    )
    paths = [str(folders[0].path)]
    paths = OmegaConf.create(paths) if OmegaConf.is_config(values) else paths
    (result,) = linrl.load_runs(paths, values["seeds"], values["labels"])
    return [
        environment.settings,
        linrl.load_algorithm(values["algo"]),
        linrl.load_representation(environment, values["reps"][1]).dims,
        [rep.name for rep in load_representations(environment, values["reps"])],
        linrl.simulate(job, values["seeds"]).tolist(),
        linrl.tune(job, values["grid"], values["trials"], n_jobs=1).c_beta,
        linrl.run_analysis(values["env"], values["reps"]).to_dict(),
        [path.name for path in linrl.export_environment(environment, out / "files", values["reps"])],
        (folders[0].path.name, comparison.folder.name, result.label.render(), result.curves.final.tolist()),
    ]


def test_omegaconf_values_do_what_plain_ones_do(tmp_path):
    values = {
        "env": {"family": "simplex", "states": 4, "representations": {"low": {"derank": "phi"}}},
        "range": [0, 2],
        "algo": {"name": "lsvi_leader", "radius": "anytime"},
        "algos": ["lsvi_leader", {"algo": "lsvi_ucb", "reps": ["phi"]}],
        "reps": ["low", {"concatenate": ["phi", "low"], "name": "both"}],
        "seeds": [3, 7],
        "trials": [500, 501],
        "grid": [0.1, 1.0],
        "labels": ["mine"],
    }
    expected = results_of_calls(values, tmp_path / "plain")
    assert results_of_calls(OmegaConf.create(values), tmp_path / "omegaconf") == expected
