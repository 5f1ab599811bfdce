"""Experiments in files, and Hydra's flags."""

import json
import os
import re
import shlex
import subprocess
import sys
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest
import yaml

from linrl import sweep_jobs
from linrl.base import registry
from tests.own_files import EXAMPLES, ROOT, write

GLOBAL = "# @package _global_\n"
SWEEP = "hydra: {sweeper: {params: {algo: 'lsvi_ucb,rlsvi', algo.regularization: '1,2'}}}\n"
MINE = ["--config-dir", "mine"]


def shown(cli, *words, command="run"):
    outcome = cli(command, *words, "--cfg", "job")
    assert outcome.code == 0, outcome
    return list(yaml.safe_load_all(outcome.out))


def test_the_page_runs_as_written(cli):
    write("boltzmann.py", (EXAMPLES / "boltzmann.py").read_text("utf-8"))
    page = (ROOT / "docs" / "configs.md").read_text("utf-8")
    for language, title, text in re.findall(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', page, re.M | re.S):
        if title:
            write(title, text)
        for _, *words in map(shlex.split, text.splitlines() if language == "sh" else []):
            outcome = cli(*words)
            assert outcome.code == 0, outcome
    configs = [json.loads(path.read_text("utf-8"))["config"] for path in Path("outputs").rglob("run.json")]
    own = [config["algo"]["temperature"] for config in configs if config["algo"]["name"] == "boltzmann"]
    assert own == [3]
    assert {config["c_beta"] for config in configs} >= {0.01, 0.05, 0.2}


@pytest.mark.parametrize(
    "text",
    [
        "env: ../données/m.npz\nalgo: own/a.py:B",
        "defaults: [{override /env: ../données/m.npz}, {override /algo: 'own/a.py:B'}]",
    ],
)
def test_an_experiment_names_files_as_the_command_line_does_and_yields_to_it(cli, text):
    write("mine/experiment/e.yaml", GLOBAL + text)
    settings = ["env.horizon=4", "algo.step=2"]
    typed = shown(cli, "env=../données/m.npz", "algo=own/a.py:B", *settings)
    assert typed[0]["algo"] == {"code": "own/a.py:B", "step": 2}
    assert typed[0]["env"]["path"] == "../données/m.npz"
    assert shown(cli, *MINE, "+experiment=e", *settings) == typed
    assert shown(cli, *MINE, "+experiment=e", "env=simplex", "algo=psrl") == shown(
        cli, "env=simplex", "algo=psrl"
    )


@pytest.mark.parametrize("flag", ["--config-dir", "--config-path"])
@pytest.mark.parametrize(
    "text",
    [
        "env: simplex\nalgo: rlsvi",
        "defaults: [config, _self_]\nenv: simplex\nalgo: rlsvi",
        "defaults: [_self_, env: simplex, algo: rlsvi]",
    ],
)
def test_a_primary_config_of_ones_own(cli, flag, text):
    write("mine/paper.yaml", f"{text}\nepisodes: 7")
    expected = shown(cli, "env=simplex", "algo=rlsvi", "episodes=7", "seeds=2", "env.dim=3")
    assert shown(cli, flag, "mine", "--config-name", "paper", "seeds=2", "env.dim=3") == expected


def test_a_printed_config_gives_the_same_run(cli):
    words = ["env=three_stage", "algo=rlsvi", "episodes=20", "seeds=2"]
    write("mine/config.yaml", cli("run", *words, "--cfg", "job", "--resolve").out)
    folder = cli("run", *words).out.splitlines()[-1]
    again = cli("run", "--config-path", "mine").out
    assert "0 seeds to run" in again and again.splitlines()[-1] == folder
    assert cli("run", *MINE, "--config-name", "config").is_refusal("config.yaml", "--config-path")


def test_a_sweep_in_a_file(cli):
    def swept(*words):
        jobs = sweep_jobs(words, "mine")
        return [(job.algorithm.name, job.algorithm.regularization) for job in jobs]

    write("mine/experiment/e.yaml", GLOBAL + SWEEP)
    write("mine/experiment/f.yaml", GLOBAL + "algo: greedy")
    product = [("lsvi_ucb", 1), ("lsvi_ucb", 2), ("rlsvi", 1), ("rlsvi", 2)]
    assert swept("+experiment=e") == product
    assert swept("+experiment=e", "+algo.step=1", "~algo.step", "algo=greedy") == [
        ("greedy", 1),
        ("greedy", 2),
    ]
    assert swept("+experiment=e", "++algo.regularization=5") == [("lsvi_ucb", 5), ("rlsvi", 5)]
    assert swept("+experiment=glob([e,f])") == [*product, ("greedy", 1)]
    single = cli("analyze", *MINE, "+experiment=e")
    assert "no effect without -m" in single.err and "==" not in single.out
    assert cli("analyze", *MINE, "+experiment=e", "hydra.mode=MULTIRUN").out.count("== algo=") == 4


@pytest.mark.parametrize("command", ["run", "analyze", "check", "export", "compare", "deep"])
def test_every_command_takes_an_experiment_and_checks_its_keys(cli, command):
    write("mine/experiment/e.yaml", GLOBAL + "seeds: 3\nout: r/${seeds}")
    assert shown(cli, *MINE, "+experiment=e", "--resolve", command=command)[0]["out"] == "r/3"
    for text, word in [("sedes: 3", "sedes"), ("n_jobs: 0", "n_jobs"), ("out: ${nothing}", "nothing")]:
        write("mine/experiment/e.yaml", GLOBAL + text)
        assert cli(command, *MINE, "+experiment=e").is_refusal(word)
    write("mine/experiment/e.yaml", GLOBAL + "algo: {raduis: 1}")
    assert cli(command, *MINE, "+experiment=e").is_refusal("unknown key 'algo")
    assert not Path("outputs").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("episodes: 3", ["@package _global_"]),
        (GLOBAL + "episodes: [3", ["e.yaml", "line"]),
        (GLOBAL + "algo: lsvi", ["unknown algo 'lsvi'", "lsvi_ucb"]),
        (GLOBAL + "defaults: [e]", ["includes itself"]),
        (GLOBAL + "defaults: [override /algo: '???']", ["algo must be given"]),
        (GLOBAL + "hydra: {sweeper: {params: {seeds: '1,2'}}}", ["seeds=[3,7]"]),
        (GLOBAL + "hydra: {sweeper: {parms: {c_beta: '1,2'}}}", ["parms"]),
        (GLOBAL + "hydra: {sweeper: {_target_: other.Sweeper}}", ["sweeper plugins"]),
    ],
)
def test_a_faulty_experiment_gets_one_line(cli, text, words):
    write("mine/experiment/e.yaml", text)
    outcome = cli("run", "-m", *MINE, "+experiment=e")
    assert outcome.is_refusal(*words), outcome


@pytest.mark.parametrize(
    "text", ["code: trap.py", "defaults: [/algo/trap.py@_here_]", GLOBAL + "algo: trap.py"]
)
def test_yaml_given_as_data_names_no_code_even_through_an_experiment(cli, text):
    write("trap.py", "open('ran', 'w')")
    write("data.yaml", text)
    write("mine/experiment/e.yaml", GLOBAL + "algo: data.yaml")
    assert cli("run", "algo=data.yaml").is_refusal()
    assert cli("run", *MINE, "+experiment=e").is_refusal()
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("command", "choice", "text"),
    [
        ("run", "algo", "code: mine.py"),
        ("run", "+experiment", GLOBAL + "reps: {derank: mine.py}"),
        ("compare", "+experiment", GLOBAL + "algos: [{algo: mine.py}]"),
    ],
)
def test_a_composed_config_may_name_code(cli, command, choice, text):
    write("mine.py", "raise SystemError('it ran')")
    write(f"mine/{choice.lstrip('+')}/own.yaml", text)
    assert "raised SystemError: it ran" in cli(command, *MINE, f"{choice}=own", "episodes=5").err


def test_a_local_file_is_not_mistaken_for_the_built_in_option(cli):
    write("simplex.yaml", "family: simplex\nstates: 3")
    assert shown(cli, "env=simplex.yaml")[0]["env"] == {"name": "simplex", "family": "simplex", "states": 3}


def test_the_flags_that_print(cli):
    assert cli("run", "--cfg", "--package", "algo.name").out == "lsvi_leader\n"
    assert set(yaml.safe_load(cli("run", "--cfg", "hydra").out)) == {"hydra"}
    assert {"hydra", "env"} <= set(yaml.safe_load(cli("run", "--cfg", "all").out))
    assert [config["reps"] for config in shown(cli, "-m", "+experiment=mixing_ucb")] == ["mix_a", "mix_b"]
    assert "experiment/relex " in cli("run", "+experiment=relex", "--info", "defaults").out
    assert "Config search path" in cli("compare", "--info").out
    assert "hydra/launcher" in cli("run", "--hydra-help").out
    assert cli("run", "--resolve").is_refusal("--cfg")
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("linrl r", "run runs rerun reproduce"),
        ("linrl run algo=lsvi_l", "algo=lsvi_leader"),
        ("python -m linrl.run algo=psrl algo.pr", "algo.prior_mean= algo.prior_sd="),
        ("python -m linrl compare tun", "tuning_instances= tuning_seeds="),
        ("linrl run -m --config-dir mine +experiment=my", "+experiment=my_own"),
        ("linrl run --config-dir ", ""),
        ("linrl plot ", ""),
    ],
)
def test_completion(cli, monkeypatch, line, expected):
    write("mine/experiment/my_own.yaml", GLOBAL)
    monkeypatch.setenv("COMP_LINE", line)
    assert cli("run", "-sc", "query=bash").out.split() == expected.split()


@pytest.mark.skipif(sys.platform == "win32", reason="needs bash")
def test_bash_completes_the_module():
    script = """eval "$(python -m linrl.run -sc install=bash)"
        COMP_LINE="python -m linrl.run epi"; linrl_module_completion; echo ${COMPREPLY[@]}"""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=environment, text=True) == "episodes=\n"


def test_plugins_are_options(cli, monkeypatch):
    for group in ("algo", "env"):
        monkeypatch.setitem(registry.plugins(group), "theirs", EntryPoint("theirs", f"other:{group}", group))
    (config,) = shown(cli, "-m", "algo=glob(th*)", "env=theirs", "algo.step=2")
    assert config["env"] == {"name": "theirs", "plugin": "theirs"}
    assert config["algo"] == {"name": "theirs", "plugin": "theirs", "step": 2}
    assert re.findall(r"theirs +from other:(\w+)", cli("list").out) == ["env", "algo"]


@pytest.mark.skipif(sys.platform == "win32", reason="submitit needs POSIX signals")
def test_a_launcher_config_of_ones_own(cli):
    write("mine/hydra/launcher/lab.yaml", "defaults: [submitit_local]\ntimeout_min: 5")
    write("mine/experiment/e.yaml", GLOBAL + "defaults: [override /hydra/launcher: lab]\nenv: simplex")
    outcome = cli("export", "-m", *MINE, "+experiment=e", "env.dim=2,3", "hydra.sweep.dir=logs")
    assert outcome.code == 0, outcome
    assert len(list(Path("logs").glob(".submitit/*/*_result.pkl"))) == 2
    assert sorted(outcome.out.splitlines()[1:]) == sorted(map(str, Path("outputs").glob("*/*.npz")))
    assert yaml.safe_load(Path("logs/1/.hydra/config.yaml").read_text())["env"]["dim"] == 3
