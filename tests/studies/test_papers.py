"""The studies of ReLEX and ELEANOR, at reduced size."""

from pathlib import Path

import numpy as np
import pandas as pd

from linrl import load_environment, load_representation, make_job, simulate, solve
from linrl.experiments.studies.eleanor import approximated, shortfalls
from linrl.features.transforms.unisoft import optimal_pairs_span
from tests.agents.test_eleanor import solutions


def test_each_candidate_of_three_stage_fails_at_one_stage_before_the_last():
    environment = load_environment("three_stage")
    mdp = environment.mdp
    for name, expected in {"phi": [1, 1, 1], "split_1": [0, 1, 1], "split_2": [1, 0, 1]}.items():
        rep = load_representation(environment, name)
        assert [optimal_pairs_span(rep.dense(h), mdp, h) for h in range(3)] == expected
    assert (solve(mdp).gaps.argmin(axis=2) == mdp.rewards.argmin(axis=2))[:2].all()


def test_relex_is_flat_and_its_candidates_are_not(cli):
    outcome = cli("reproduce", "relex", "seeds=8", "episodes=20000")
    assert (outcome.code, outcome.out.count("holds ")) == (0, 5)
    assert Path("outputs/figures/relex.pdf").exists()


def test_candidates_cost_relex_least(cli):
    outcome = cli("reproduce", "relex_candidates", "seeds=8", "episodes=3000", "candidates=[1,4]")
    assert (outcome.code, outcome.out.count("holds ")) == (0, 2)
    means = pd.read_csv("outputs/figures/relex_candidates.csv").set_index(["label", "candidates"])["mean"]
    assert means["ReLEX (given rewards)", 1] == means["MatrixRL (given rewards), concatenated", 1]


def test_eleanor_is_flat_on_phi1_alone():
    for name in ("phi1", "phi2", "phi3", "phi4"):
        late = simulate(make_job(algo="eleanor", reps=name), 16)[:, 20_000:].any(axis=1)
        assert late.mean() == (name != "phi1")


def test_the_eleanor_study_compares_its_solvers(cli):
    outcome = cli("reproduce", "eleanor", "seeds=2", "episodes=60")
    assert "holds  The approximate solver never exceeds" in outcome.out
    assert "three\\_stage" in Path("outputs/figures/eleanor_solvers.tex").read_text()


def test_shortfalls_are_against_the_optimum_on_the_same_history():
    job = make_job(algo="eleanor", reps="phi2", episodes=25)
    solved = list(solutions(approximated(job), range(4)))
    expected = np.reshape([step.program.optimum() - step.checked_value() for step in solved], (25, 4))
    assert expected.max() > 1e-3
    np.testing.assert_allclose(shortfalls(job)[:, :4], expected, atol=1e-6)
