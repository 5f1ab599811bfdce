import json
import os
import shutil
import subprocess
import sys
import tracemalloc

import pytest

from linrl.base.configs import CONF
from linrl.cli.loader import Loader
from linrl.cli.points import Sweep

SHORT = ["episodes=200", "seeds=3"]


def compose_points(lines):
    return Sweep(Loader(), lines).points


def configs(folder):
    return [json.loads(path.read_text("utf-8"))["config"] for path in sorted(folder.rglob("run.json"))]


def test_defaults_come_from_the_environment(cli, tmp_path):
    assert cli("run", *SHORT).code == cli("run", *SHORT, "algo=lsvi_ucb").code == 0
    leader, ucb = configs(tmp_path)
    assert (leader["reps"], leader["c_beta"], leader["seeds"]) == (["phi1", "phi2", "phi4"], 0.2, [0, 1, 2])
    assert (ucb["algo"]["name"], ucb["reps"]) == ("lsvi_ucb", ["phi1"])


def test_the_table_covers_the_seeds_asked_for(cli, tmp_path):
    cli("run", "episodes=200", "seeds=6")
    outcome = cli("run", "episodes=200", "seeds=[4,9]")
    (folder,) = (path.parent for path in tmp_path.rglob("run.json"))
    totals = [
        sum(float(line.split(",")[1]) for line in (folder / f"seed_{seed}.csv").read_text().splitlines()[1:])
        for seed in (4, 9)
    ]
    assert "1 seeds to run, 1 already stored" in outcome.out
    *_, seeds, mean, _, _, _, _ = next(line for line in outcome.out.splitlines() if "±" in line).split()
    assert (int(seeds), float(mean)) == (2, pytest.approx(sum(totals) / 2, abs=0.51))
    assert outcome.out.splitlines()[-1] == str(folder.relative_to(tmp_path))


def test_a_sweep_runs_what_it_can_and_reports_every_failure(cli, tmp_path):
    outcome = cli("run", "-m", "algo=lsvi_ucb,nope", "c_beta=0.1,-1,0.4", *SHORT)
    assert outcome.code == 1
    assert [config["c_beta"] for config in configs(tmp_path)] == [0.1, 0.4]
    assert outcome.err.count("unknown algo 'nope'") == 3
    assert "error: algo=lsvi_ucb c_beta=-1: c_beta=-1" in outcome.err
    assert "4 of 6 jobs failed" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("algo=lsvi", ["unknown algo 'lsvi'", "lsvi_leader", "lsvi_ucb"]),
        ("env=no_stage", ["no_stage", "two_stage"]),
        ("reps=[phi1,phi9]", ["phi9", "phi1, phi2", "mix_b"]),
        ("c_bta=3", ["c_bta", "c_beta"]),
        ("+c_bta=3", ["c_bta", "c_beta"]),
        ("+algo.lambda=3", ["algo.lambda", "algo.regularization"]),
        ("env.nois=none", ["env.nois", "env.noise"]),
        ("env.noise=poisson", ["env.noise", "bernoulli"]),
        ("algo.radius=big", ["algo.radius", "anytime"]),
        ("algo.regularization=0", ["algo.regularization"]),
        ("algo=lsvi_ucb reps=[phi1,phi2]", ["takes one", "lsvi_leader"]),
        ("reps=[]", ["empty", "phi1"]),
        ("reps=[phi1,phi1]", ["phi1 more than once"]),
        ("reps=[phi1, phi2]", ["without spaces"]),
        ("seeds=[]", ["seeds"]),
        ("seeds=[1,1]", ["more than once"]),
        ("seeds=0", ["seeds=0"]),
        ("seeds=[-1]", ["seeds"]),
        ("seeds=2.5", ["seeds"]),
        ("c_beta=-0.1", ["c_beta", "greater than or equal to 0"]),
        ("c_beta=nan", ["c_beta", "finite"]),
        ("c_beta=true", ["c_beta", "number"]),
        ("c_beta=0.1,0.2", ["-m"]),
        ("c_beta=${nothing}", ["nothing"]),
        ("episodes=0", ["episodes"]),
        ("episodes=10.5", ["episodes"]),
        ("n_jobs=0", ["n_jobs"]),
        ("record_every=0", ["record_every"]),
        ("out=null", ["out"]),
        ("out=??? episodes=5", ["Missing", "out"]),
        ("env.start=[0.5,0.4]", ["start sums to 0.9"]),
        ("env.transitions=[[[1,0],[1,0]],[[1,0],[1/2,1/3]]]", ["transitions[1, 1] sums to 0.83"]),
        ("env.start=[1/0,x]", ["start[0]", "fraction"]),
        ("+experiment=fig2", ["fig2", "figure1_ucb", "--config-dir"]),
        ("hydra.sweeper.params.c_beta=1", ["cannot set"]),
        ("hydra.launcher.partition=cpu", ["hydra/launcher"]),
    ],
)
def test_bad_input_gets_one_line_and_no_folder(cli, tmp_path, arguments, words):
    outcome = cli("run", *arguments.split())
    assert outcome.is_refusal(*words), outcome
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        ("episodes=1e11", "episodes"),
        ("seeds=1000000000000", "seeds"),
        ("episodes=1e10 seeds=1000", "disk"),
        ("env=simplex env.states=100000000000", "memory"),
        ("env=simplex env.horizon=100000000000", "memory"),
        ("-m c_beta=range(0,1e9)", "points"),
    ],
)
def test_sizes_past_the_limits_are_refused_before_allocating(cli, tmp_path, arguments, word):
    cli("run", "episodes=0")  # So that imports are not counted.
    tracemalloc.start()
    outcome = cli("run", *arguments.split())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert outcome.is_refusal(word), outcome
    assert peak < 30e6
    assert not list(tmp_path.iterdir())


def test_a_copy_of_the_example_runs_from_a_path_or_a_config_folder(cli, tmp_path):
    (tmp_path / "mes données" / "env").mkdir(parents=True)
    text = (CONF / "env" / "two_stage.yaml").read_text("utf-8")
    (tmp_path / "mes données/env/mine.yaml").write_text(text, "utf-8-sig", newline="\r\n")
    cli("run", *SHORT, "out=a")
    assert cli("run", *SHORT, "env=mes données/env/mine.yaml", "out=résultats b").code == 0
    assert cli("run", *SHORT, "--config-dir", "mes données", "env=mine", "out=c").code == 0
    contents = [
        next((tmp_path / out).glob(f"{env}/*/seed_2.csv")).read_bytes()
        for out, env in [("a", "two_stage"), ("résultats b", "mine"), ("c", "mine")]
    ]
    assert contents[0] == contents[1] == contents[2]

    shutil.copy(CONF / "env" / "two_stage.yaml", tmp_path / "mes données" / "env")
    assert cli("run", "--config-dir", "mes données").is_refusal("two_stage.yaml", "rename")


def test_a_name_cannot_lead_out_of_the_root(cli, tmp_path):
    assert cli("run", *SHORT, "env.name=../../up", "out=root/inner").code == 0
    assert len(list(tmp_path.glob("root/inner/*/*/run.json"))) == 1


def test_a_name_that_looks_like_a_number_stays_text(cli):
    outcome = cli("run", "algo=robust_leader", "reps=[phi1,{derank:phi1,name:'007'}]", *SHORT)
    assert "  007: " in outcome.out


@pytest.mark.parametrize("command", ["run", "analyze", "check", "export"])
@pytest.mark.parametrize(
    "setting",
    [
        "algo.raduis=anytime",
        "algo.regularization=-2",
        "algo.delta=7",
        "c_beta=wide",
        "episodes=-1",
        "seeds=many",
        "n_jobs=0",
        "out=null",
        "out=[a]",
        "record_every=0",
        "diagnostics=maybe",
        "cluster=big",
    ],
)
def test_every_command_checks_every_key(cli, tmp_path, command, setting):
    outcome = cli(command, setting)
    assert outcome.is_refusal(setting.partition("=")[0]), outcome
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["run", "analyze", "check", "export", "compare"])
def test_a_misspelt_key_in_a_config_file_is_refused(cli, tmp_path, command):
    (tmp_path / "mine" / "env").mkdir(parents=True)
    text = "# @package _global_\nepsiodes: 5\nenv: {family: river_swim}\n"
    (tmp_path / "mine" / "env" / "river.yaml").write_text(text)
    assert cli(command, "--config-dir", "mine", "env=river").is_refusal("epsiodes")


@pytest.mark.parametrize("algo", ["algo=lsvi_ucb", "algo=uniform", "algo.radius=anytime"])
def test_analyze_takes_the_keys_of_a_run_and_a_delta_for_its_bounds(cli, tmp_path, algo):
    keys = ["seeds=[2,5]", "n_jobs=1", "record_every=5", "cluster=local", "c_beta=0.3", "episodes=70"]
    assert cli("analyze", algo, "algo.delta=0.125", *keys).code == 0
    record = json.loads((tmp_path / "outputs" / "analysis.json").read_text("utf-8"))
    assert (record["delta"], record["episodes"]) == (0.125, 70)


@pytest.mark.parametrize("name", ["1999.50", "0042", "2e5", "TRUE", "false", "1_000", "-0", "inf", ".5"])
def test_a_path_that_looks_like_a_value_is_used_as_typed(name):
    (point,) = compose_points([f"out={name}", "env=file", f"env.path={name}"])
    assert (point.config["out"], point.config["env"]["path"]) == (name, name)
    assert [point.config["out"] for point in compose_points([f"out=choice({name},b)"])] == [name, "b"]
    for typed, meant in [("été", "été"), ("'1,2,3'", "1,2,3")]:
        assert [point.config["out"] for point in compose_points([f"out={name},{typed}"])] == [name, meant]


@pytest.mark.parametrize(
    "arguments",
    [
        "run episodes=50 seeds=3",
        "analyze",
        "export",
        "compare algos=[lsvi_leader] grid=[0.1,0.2] episodes=50 seeds=3 tuning_seeds=3",
    ],
)
def test_every_command_writes_to_out_as_typed(cli, tmp_path, arguments):
    assert cli(*arguments.split(), "out=3.10").code == 0
    assert [path.name for path in tmp_path.iterdir()] == ["3.10"]


@pytest.mark.parametrize("flags", [[], ["-m"]])
@pytest.mark.parametrize(
    ("command", "setting"),
    [
        ("run", "seeds=1,2"),
        ("run", "seeds=range(1,4)"),
        ("run", "seeds=[1],2"),
        ("compare", "tuning_seeds=4,5"),
        ("deep", "seeds=1,2"),
    ],
)
def test_counts_of_seeds_are_not_swept(cli, tmp_path, flags, command, setting):
    outcome = cli(command, *flags, setting)
    assert outcome.is_refusal(setting, f"{setting.partition('=')[0]}=[3,7]"), outcome
    assert "-m" not in outcome.err
    assert not list(tmp_path.iterdir())


def test_lists_of_seeds_are_swept(cli, tmp_path):
    assert cli("run", "-m", "episodes=50", "seeds=[0,1],[2,5]").code == 0
    assert {path.stem for path in tmp_path.rglob("seed_*.csv")} == {"seed_0", "seed_1", "seed_2", "seed_5"}


def test_output_survives_an_encoding_that_lacks_its_symbols(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "linrl", "export", "out=λé"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    )
    assert done.stdout.decode("cp1252").startswith(r"\u03bbé")
    assert (tmp_path / "λé" / "two_stage" / "mdp.npz").exists()
