import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import linrl
from linrl import MDP, Environment, compare_algorithms, comparison_table, make_job, simulate, tuning_table
from linrl.experiments.comparison import search
from linrl.experiments.comparison.report import report_latex, report_text

TINY = {"episodes": 3, "seeds": 2, "tuning_seeds": 2, "n_jobs": 1}
TINY_WORDS = [f"{key}={value}" for key, value in TINY.items()]
BANDIT = Environment(MDP(np.ones((1, 2, 1)), [[1.0, 0.0]], [1], 1))

# On BANDIT its regret in each episode is `miss`, which is least at step 0.3, 8 samples and λ = 0.01.
DIAL = """
import numpy as np

class Dial:
    uses_c_beta = False

    def __init__(self, problem, rng, step=0.3, samples=8, layers=(4, 4), regularization=1.0):
        miss = (step - 0.3) ** 2 + abs(samples - 8) / 100 + abs(np.log10(regularization) + 2) / 100
        self.policy = np.zeros((problem.horizon, problem.states, problem.actions))
        self.policy[..., :2] = 1 - miss, miss

    def plan(self, episode, start):
        return self.policy

    def learn(self, states, actions, rewards):
        pass
"""

# The second arm falls short by a gap that the instance picks.
GAPS = """
import numpy as np

def problem(instance=0):
    gap = np.random.default_rng(instance).uniform(0.2, 0.8)
    return {"transitions": np.ones((1, 2, 1)), "rewards": [[1, 1 - gap]], "start": [1], "horizon": 1}
"""


@pytest.fixture(autouse=True)
def own_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("dial.py").write_text(DIAL)
    Path("gaps.py").write_text(GAPS)


def test_lists_are_a_grid_and_lambda_gets_the_rest_of_the_budget(monkeypatch):
    plays, play = [], search.play
    monkeypatch.setattr(
        search, "play", lambda trials, *rest: plays.append(len(trials)) or play(trials, *rest)
    )
    entry = {"algo": "dial.py", "step": [0.1, 0.3, 0.6], "samples": [2, 8], "layers": [3, 5]}
    comparison = compare_algorithms([entry, "lsvi_ucb"], BANDIT, **TINY)
    assert plays == [24 + 24]
    rows = tuning_table(comparison).query("label.str.startswith('dial') and seed == 1000000")
    tried = rows[["algo.step", "algo.samples", "algo.regularization"]].to_numpy()
    assert sorted(map(tuple, tried)) == list(itertools.product([0.1, 0.3, 0.6], [2, 8], [1e-4, 0.01, 1, 100]))
    step, samples, regularization = tried.T
    miss = (step - 0.3) ** 2 + abs(samples - 8) / 100 + abs(np.log10(regularization) + 2) / 100
    assert rows.final.to_numpy() == pytest.approx(3 * miss)
    row = comparison_table(comparison).iloc[0]
    assert row[["algo.step", "algo.samples", "algo.regularization"]].tolist() == [0.3, 8, 0.01]
    assert (row.at_edge, row.points, row["mean"]) == ("samples", 24, 0)
    assert row.tuning_seconds > 0
    assert list(comparison.standings[0].job.algorithm.layers) == [3, 5]
    text = report_text(comparison)
    assert all(
        words in text for words in ("budget of 24 points", "0.1, 0.3, 0.6", "samples is the grid's highest")
    )


def test_given_values_are_obeyed_and_a_large_grid_raises_everyones_budget():
    algos = [
        {"algo": "lsvi_ucb", "regularization": 1},
        {"algo": "lsvi_ucb", "c_beta": 0.3, "regularization": np.geomspace(0.01, 1, 30).tolist()},
        {"algo": "lsvi_ucb", "c_beta": 0.4, "regularization": 2},
        {"algo": "dial.py", "regularization": 1.0, "layers": [[1], [2, 2]]},
    ]
    comparison = compare_algorithms(algos, BANDIT, **TINY)
    assert comparison_table(comparison).points.tolist() == [30, 30, 0, 2]
    jobs = [standing.job for standing in comparison.standings]
    assert [jobs[0].algorithm.regularization, jobs[1].c_beta, jobs[3].algorithm.regularization] == [1, 0.3, 1]


def test_a_list_of_lists_of_reps_is_a_grid():
    entry = {"algo": "lsvi_ucb", "c_beta": 0.2, "regularization": 1, "reps": [["phi1"], ["phi2"]]}
    comparison = compare_algorithms([entry], **TINY | {"episodes": 300})
    finals = [
        simulate(
            make_job("two_stage", linrl.load_algorithm("lsvi_ucb", regularization=1), reps, 0.2, 300),
            [10**6, 10**6 + 1],
        ).sum()
        for reps in ("phi1", "phi2")
    ]
    assert tuning_table(comparison).groupby("reps").final.sum().tolist() == pytest.approx(finals)
    assert comparison_table(comparison).reps.tolist() == [["phi1", "phi2"][np.argmin(finals)]]


def test_optuna_searches_ranges_within_the_budget_and_repeats_itself():
    entry = {"algo": "dial.py", "step": {"low": 0.0, "high": 0.9}, "samples": {"low": 1, "high": 9}}
    comparison = compare_algorithms([entry], BANDIT, search="optuna", budget=22, **TINY)
    rows = tuning_table(comparison).query("seed == 1000000")
    stored = sorted(Path("outputs").rglob("outcome.json"))
    assert len(rows) == 22
    assert rows["algo.step"].between(0, 0.9).all()
    assert set(rows["algo.samples"]) <= set(range(1, 10))
    assert rows.final[rows.is_chosen].item() == rows.final.min()
    assert comparison.standings[0].job.algorithm.step == pytest.approx(0.3, abs=0.15)
    again = compare_algorithms([entry], BANDIT, search="optuna", budget=22, **TINY)
    assert (again.folder, sorted(Path("outputs").rglob("outcome.json"))) == (comparison.folder, stored)


def test_instances_are_the_unit_of_the_interval(cli):
    words = ["env=gaps.py", "over=env.instance", "instances=5", "tuning_instances=[7,8]", *TINY_WORDS]
    outcome = cli("compare", *words, "algos=[uniform,{algo:dial.py,step:[0.5,0.8],regularization:0.01}]")
    assert outcome.code == 0, outcome.err
    folder = Path(outcome.out.splitlines()[-1])
    gaps = np.array([np.random.default_rng(instance).uniform(0.2, 0.8) for instance in range(5)])
    finals = [3 * 0.5 * gaps, 3 * 0.04 * gaps]
    table = pd.read_csv(folder / "table.csv")
    for row, final in zip(table.itertuples(), finals, strict=True):
        interval = stats.ttest_1samp(final, 0).confidence_interval()
        assert [row.ci_low, row.ci_high, row.worst] == pytest.approx([*interval, final.max()])
    assert table[["instances", "seeds", "is_best"]].to_numpy().tolist() == [[5, 10, False], [5, 10, True]]
    difference = pd.read_csv(folder / "differences.csv").iloc[0]
    interval = stats.ttest_rel(finals[1], finals[0]).confidence_interval()
    assert [difference.ci_low, difference.ci_high] == pytest.approx(list(interval))
    assert pd.read_csv(folder / "instances.csv")["mean"].tolist() == pytest.approx(np.ravel(finals))
    assert set(pd.read_csv(folder / "tuning.csv")["env.instance"]) == {7, 8}
    assert "paired by instance" in outcome.out
    assert (folder / "table.tex").read_text("utf-8").count(r"\textbf") == 1
    assert [path.name for path in Path("outputs").iterdir()] == ["comparisons"]


def test_with_instances_the_multiple_of_each_default_is_tuned():
    comparison = compare_algorithms(
        ["lsvi_ucb"],
        "simplex",
        over="env.horizon",
        instances=[2, 6],
        tuning_instances=[3, 4],
        budget=6,
        **TINY | {"episodes": 60},
    )
    rows, standing = tuning_table(comparison), comparison.standings[0]
    keys = ["c_beta_multiple", "algo.regularization_multiple"]
    means, best = rows.groupby(keys).final.mean(), tuple(comparison_table(comparison).loc[0, keys])
    assert (len(means), means[best]) == (6, means.min())
    for horizon, job in zip([2, 6], standing.jobs, strict=True):
        default = make_job(linrl.load_environment("simplex", horizon=horizon), "lsvi_ucb", episodes=60)
        assert job.c_beta == pytest.approx(best[0] * default.c_beta, rel=0.005)
        expected = np.multiply(best[1], default.algorithm.regularization)
        assert job.algorithm.regularization == pytest.approx(expected, rel=0.005)
    (stored,) = linrl.load_runs("outputs/comparisons/runs", over="env.horizon")
    assert stored.curves.final.tolist() == standing.final.mean(axis=1).tolist()
    assert standing.jobs[0].c_beta != standing.jobs[1].c_beta
    assert (
        "Mean of 2 instances"
        in linrl.plot_regret(comparison.results).figure.legends[0].get_title().get_text()
    )


def test_a_tie_is_not_bold():
    twins = [{"algo": "dial.py", "step": 0.5, "regularization": 1, "samples": samples} for samples in (7, 9)]
    assert r"\textbf" not in report_latex(compare_algorithms([*twins, "uniform"], BANDIT, **TINY))


@pytest.mark.parametrize(
    "place", [["cluster=local"], ["-m", "hydra/launcher=submitit_local"]], ids=["dask", "submitit"]
)
def test_a_cluster_gives_the_same_report(cli, place):
    words = ["env=gaps.py", "over=env.instance", "instances=2", "tuning_instances=1", "budget=2", *TINY_WORDS]
    tables = []
    for extra in (["out=plain"], ["out=away", *place]):
        outcome = cli("compare", *words, "algos=[dial.py]", *extra)
        assert outcome.code == 0, outcome.err
        folder = Path(outcome.out.splitlines()[-1])
        tables.append([(folder / name).read_bytes() for name in ("tuning.csv", "table.tex")])
    assert tables[0] == tables[1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["instances=3"], ["env.seed"]),
        (["env=simplex", "instances=0"], ["instances=0"]),
        (["env=simplex", "instances=[1,1]"], ["more than once"]),
        (["env=simplex", "instances=3", "tuning_instances=[2]"], ["env.seed=2", "both"]),
        (["env=simplex", "instances=3", "over=c_beta"], ["over="]),
        (["algos=[{algo:dial.py,step:[0.1,0.2,0.3]}]", "budget=2"], ["3 points", "budget"]),
        (["algos=[{algo:dial.py,step:[0.1,big]}]"], ["step", "big"]),
        (["algos=[{algo:dial.py,stpe:[0.1,0.2]}]"], ["stpe"]),
        (["algos=[{algo:lsvi_ucb,c_beta:[0.1,-1]}]"], ["c_beta", "-1"]),
        (["algos=[{algo:dial.py,step:{low:0,high:1}}]"], ["search=optuna"]),
        (["algos=[{algo:dial.py,step:{low:0,high:1,log:true}}]", "search=optuna"], ["positive low"]),
        (["search=random"], ["search"]),
    ],
)
def test_bad_input_is_refused_before_anything_runs(cli, arguments, words):
    assert cli("compare", *arguments).is_refusal(*words)
    assert not Path("outputs").exists()
