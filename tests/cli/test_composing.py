"""linrl's configs against those that Hydra composes from the same files and words."""

import itertools
from pathlib import Path

import hydra
import pytest
from hydra.errors import HydraException
from omegaconf import OmegaConf

from linrl import InputError
from linrl.base.configs import CONF
from linrl.cli.loader import Loader
from linrl.cli.points import Sweep
from tests.own_files import write

FILES = {
    "experiment/small.yaml": """# @package _global_
defaults: [{override /env: simplex}, {override /algo: lsvi_ucb}]
env: {dim: 3, states: '${env.dim}'}
reps: {derank: phi, stages: 1}
episodes: 70
""",
    "experiment/longer.yaml": "# @package _global_\ndefaults: [small, _self_]\nepisodes: 90",
    "env/wide.yaml": "defaults: [simplex, _self_]\nactions: 9",
    "algo/bold.yaml": "defaults: [lsvi_ucb, _self_]\nradius: anytime",
    "size/big.yaml": "# @package _global_\nepisodes: 11\nseeds: [4, 5]",
    "size/tiny.yaml": "# @package _global_\nepisodes: 2",
}


@pytest.fixture(autouse=True)
def own_configs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        write(f"mine/{name}", text)


def by_linrl(lines, base="config"):
    return [point.config for point in Sweep(Loader(base, config_dir="mine"), lines).points]


def by_hydra(lines, base="config"):
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        search = f"hydra.searchpath=['file://{Path('mine').resolve()}']"
        config = hydra.compose(base, [*lines, search], return_hydra_config=True)
    job = OmegaConf.masked_copy(config, [key for key in config if key != "hydra"])
    values = OmegaConf.to_container(job, resolve=True)
    for group in values.keys() & config.hydra.runtime.choices.keys():
        values[group].setdefault("name", config.hydra.runtime.choices[group])
    return values


@pytest.mark.parametrize(
    "line",
    [
        "",
        "algo=rlsvi env=simplex env.dim=8 c_beta=1e-3",
        "env.dim=8 env=simplex",
        "algo=rlsvi algo=psrl episodes=5 episodes=6",
        "algo={radius:anytime}",
        "algo=lsvi_ucb algo={radius:anytime} algo={delta:0.1}",
        "env.representations={phi2:{stages:1}}",
        "env=gymnasium +env.options={a:1} +env.options={b:2}",
        "+algo.step=0.2 ++algo.delta=0.3 ++episodes=4",
        "~algo.delta ~env.representations.mix_a",
        "~algo.delta=0.05",
        "~algo",
        "env.start.0=0.25 env.reps=[phi2]",
        "reps=[phi1,{split:{derank:phi1},stages:1}]",
        "episodes=int(7.0) c_beta=float(1) out='a,b'",
        "episodes=${seeds} out=runs/${algo.name}/${oc.env:NO_SUCH_VARIABLE,none}",
        "+experiment=small",
        "+experiment=small env=linear_bandit algo=rlsvi episodes=3 env.dim=5",
        "+experiment=small reps={stages:2}",
        "+experiment=longer +size=big",
        "env=wide algo=bold",
        "env=simplex.yaml",
        "+algo@algo.inner=rlsvi",
        "+experiment=mixing_leader",
    ],
)
def test_a_command_line_gives_hydras_config(line):
    expected = by_hydra(line.split())
    if line == "env=simplex.yaml":
        expected["env"]["name"] = "simplex"
    assert by_linrl(line.split()) == [expected]


@pytest.mark.parametrize(
    ("base", "line"),
    [("compare", "env=wide algos=[{algo:ucbvi}] +size=big"), ("deep", "domain=ant domain={n_envs:2}")],
)
def test_so_do_those_of_the_other_commands(base, line):
    assert by_linrl(line.split(), base) == [by_hydra(line.split(), base)]


@pytest.mark.parametrize(
    "line",
    ["+episodes=3", "+algo=rlsvi", "++algo=rlsvi", "experiment=small", "~algo.nope", "~algo.delta=3", "a=1"],
)
def test_what_hydra_refuses_is_refused(line):
    with pytest.raises(HydraException):
        by_hydra([line])
    with pytest.raises(InputError):
        by_linrl([line])


@pytest.mark.parametrize(
    "sweep",
    [
        {"c_beta": ["0.1", "null", "${episodes}"], "algo": ["rlsvi", "bold"]},
        {"reps": ["[phi1,phi2]", "phi1", "{derank:phi1}", "[phi4]", "null", "{split:phi1}"]},
        {"+algo.step": ["1", "2"], "++env.noise": ["none", "gaussian"]},
        {"+experiment": ["small"], "env.dim": ["2", "4"]},
        {"+size": ["big", "tiny"], "n_jobs": ["1", "2"]},
        {"algo.delta": ["0.1", "0.2"], "algo": ["{delta:0.3}"]},
        {"env.start": ["[1,0]", "[0,1]"], "env.start.0": ["0.5"]},
        {"algo": ["{delta:0.3}", "{radius:anytime}"]},
    ],
)
def test_no_point_of_a_sweep_keeps_a_value_of_another(sweep):
    rows = itertools.product(*([f"{key}={value}" for value in values] for key, values in sweep.items()))
    assert by_linrl([f"{key}={','.join(values)}" for key, values in sweep.items()]) == list(
        map(by_hydra, rows)
    )


def test_a_swept_addition_cannot_replace_a_value():
    points = Sweep(Loader(), ["+episodes=1,2"]).points
    assert ["already at" in str(point.outcome) for point in points] == [True, True]


def test_a_sweep_over_values_is_composed_once(monkeypatch):
    calls, compose = [], Loader.load_configuration
    monkeypatch.setattr(Loader, "load_configuration", lambda *given: calls.append(given) or compose(*given))
    configs = by_linrl(["c_beta=range(10)", "algo.step=1,2", "+algo.mode=a,b"])
    assert (len(configs), len(calls)) == (40, 1)


def test_glob_finds_the_users_configs():
    assert [config["episodes"] for config in by_linrl(["+size=glob(*)"])] == [11, 2]
    assert [config["env"]["name"] for config in by_linrl(["env=glob([w*,simplex])"])] == ["simplex", "wide"]


def test_hydras_own_values_are_those_of_each_point():
    out = "out=${hydra:runtime.choices.algo}/${hydra:job.num}/${hydra:job.override_dirname}/é"
    exclude = "hydra.job.config.override_dirname.exclude_keys=[out]"
    configs = by_linrl([out, exclude, "algo.step=1,2"])
    assert [config["out"] for config in configs] == [f"lsvi_leader/{n}/algo.step={n + 1}/é" for n in (0, 1)]
    configs = by_linrl(["out=${hydra:runtime.output_dir}", "hydra.sweep.dir=${now:%f}", "algo=rlsvi,psrl"])
    first, second = (Path(config["out"]) for config in configs)
    assert (first.name, second.name, first.parent, first.parents[1]) == ("0", "1", second.parent, Path.cwd())
