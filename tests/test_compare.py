from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from linrl import MDP, Environment, compare_algorithms, make_job, simulate
from linrl.experiments.comparison.frames import comparison_table
from linrl.experiments.comparison.report import report_text, write_report

SMALL = ["episodes=150", "seeds=6", "tuning_seeds=4", "n_jobs=1"]

FIRST_ACTION = """
import numpy as np

class Agent:
    def __init__(self, problem, rng):
        self.policy = np.full((problem.horizon, problem.states), int(problem.c_beta > 0.05))

    def plan(self, episode, start):
        return self.policy

    def learn(self, states, actions, rewards):
        pass
"""


def test_the_report_holds_what_plain_runs_give(cli):
    outcome = cli("compare", "env=simplex", "algos=[lsvi_ucb,ucbvi,uniform]", "grid=[0.001,0.03,1]", *SMALL)
    folder = Path(outcome.out.splitlines()[-1])
    assert outcome.code == 0
    assert (folder / "report.txt").read_text("utf-8") in outcome.out

    def regret(algo, c_beta, seeds):
        return simulate(make_job("simplex", algo, c_beta=c_beta, episodes=150), seeds)

    table, finals = pd.read_csv(folder / "table.csv"), []
    for row in table.itertuples():
        if row.algo != "uniform":
            assert row.c_beta == min(
                (1, 0.03, 0.001), key=lambda c: regret(row.algo, c, range(10**6, 10**6 + 4)).sum()
            )
        reported = regret(row.algo, row.c_beta, 6)
        finals.append(reported.sum(axis=1))
        expected = [
            finals[-1].mean(),
            np.median(finals[-1]),
            finals[-1].max(),
            reported[:, 100:].any(axis=1).mean(),
        ]
        assert [row.mean, row.median, row.worst, row.late_share] == pytest.approx(expected)
    assert table.tuned.tolist() == [True, True, False]
    assert len(pd.read_csv(folder / "tuning.csv")) == 2 * 3 * 4

    differences = pd.read_csv(folder / "differences.csv")
    for row, (reference, other) in zip(differences.itertuples(), [(0, 1), (0, 2), (1, 2)], strict=True):
        interval = stats.ttest_rel(finals[other], finals[reference]).confidence_interval()
        assert [row.ci_low, row.ci_high] == pytest.approx(list(interval))
        assert row.lower_share == pytest.approx((finals[other] < finals[reference]).mean())
    assert r"Algorithm & $c_\beta$ & Mean & Difference" in (folder / "table.tex").read_text("utf-8")
    assert {path.stem for path in folder.glob("*.pdf")} == {"regret", "regret_log", "seeds", "tuning"}


def test_a_small_c_beta_that_wins_on_the_mean_is_shown_to_fail_on_some_seeds(tmp_path):
    # With next to no bonus, a learner keeps the first arm that pays: now and then the poor one.
    bandit = Environment(MDP(np.ones((1, 2, 1)), [[0.9, 0.1]], [1], 1, "bernoulli"))
    settings = {
        "env": bandit,
        "episodes": 300,
        "grid": [1e-6, 30],
        "tuning_seeds": 64,
        "seeds": 64,
        "out": tmp_path,
    }
    comparison = compare_algorithms("lsvi_ucb", **settings)
    stuck = (simulate(make_job(bandit, "lsvi_ucb", None, 1e-6, 300), 64)[:, -1] > 0).sum()
    assert 0 < stuck < 16
    assert comparison_table(comparison).loc[0, ["c_beta", "grid_edge", "outliers"]].tolist() == [
        1e-6,
        "lowest",
        stuck,
    ]
    text = report_text(comparison)
    assert f"outliers, {stuck} of 64 seeds" in text
    assert "criterion=worst would take c_beta = 30" in text
    assert "is the grid's lowest" in text
    cautious = compare_algorithms("lsvi_ucb", criterion="worst", **settings)
    assert (cautious.standings[0].job.c_beta, cautious.standings[0].outliers.sum()) == (30, 0)
    assert cautious.folder != comparison.folder


def test_entries_have_settings_of_their_own_and_names_that_show_them(tmp_path):
    algos = ["lsvi_ucb", "lsvi_leader", {"algo": "lsvi_ucb", "reps": "phi1", "c_beta": 0.3}]
    algos += [{"algo": "ucbvi", "bonus": "bernstein"}, "uniform"]
    comparison = compare_algorithms(
        algos, reps=["phi2", "phi4"], episodes=20, grid=[0.1], seeds=2, out=tmp_path
    )
    assert [result.label.render() for result in comparison.results] == [
        "LSVI-UCB φ⁽²⁾, c_beta = 0.1",
        "LSVI-UCB φ⁽⁴⁾, c_beta = 0.1",
        "LSVI-LEADER {φ⁽²⁾, φ⁽⁴⁾}, c_beta = 0.1",
        "LSVI-UCB φ⁽¹⁾, c_beta = 0.3",
        "UCBVI (given rewards), bonus = bernstein, c_beta = 0.1",
        "Uniform",
    ]


def test_a_users_algorithm_is_tuned_like_the_others(cli):
    Path("mine.py").write_text(FIRST_ACTION)
    outcome = cli("compare", "algos=[mine.py,uniform]", "grid=[0.01,0.1]", *SMALL)
    assert outcome.code == 0, outcome.err
    means = pd.read_csv(Path(outcome.out.splitlines()[-1]) / "tuning.csv").groupby("c_beta").final.mean()
    seeds = range(10**6, 10**6 + 4)
    expected = [
        simulate(make_job(algo="mine.py", c_beta=c, episodes=150), seeds).sum() / 4 for c in (0.01, 0.1)
    ]
    assert means.tolist() == pytest.approx(expected)
    assert expected[0] != expected[1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["algos=[lsvi_ucb,nope]"], ["nope", "choose from"]),
        (["algos=[lsvi_ucb,lsvi_ucb]"], ["LSVI-UCB", "more than once"]),
        (["algos=[]"], ["algos"]),
        (["algos=[{bonus:bernstein}]"], ["name its algorithm"]),
        (["algos=[{algo:ucbvi,bonus:big}]"], ["ucbvi", "bonus", "big"]),
        (["algo=rlsvi"], ["algos=["]),
        (["c_beta=0.1"], ["c_beta", "grid"]),
        (["grid=[0,1]"], ["grid", "greater than 0"]),
        (["criterion=median"], ["criterion"]),
        (["tuning_seeds=0"], ["tuning_seeds"]),
        (["tuning_seeds=[5,200]"], ["seed 5", "both"]),
    ],
)
def test_bad_input_is_refused_before_anything_runs(cli, arguments, words):
    assert cli("compare", *arguments).is_refusal(*words)
    assert not Path("outputs").exists()


@pytest.mark.filterwarnings("error::UserWarning")
def test_one_seed_without_any_regret_gives_a_report(tmp_path):
    forced = Environment(MDP(np.ones((1, 1, 1)), [[0.5]], [1], horizon=1))
    comparison = compare_algorithms("lsvi_ucb", forced, episodes=5, grid=[1, 2], seeds=1, out=tmp_path)
    assert "every c_beta of the grid gave the same" in (write_report(comparison) / "report.txt").read_text(
        "utf-8"
    )
