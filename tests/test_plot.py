import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import linrl
from linrl import MDP, Representation, load_runs, make_job, plot_regret, run_jobs, simulate, summary_table
from linrl.base.text import as_latex, share
from linrl.results.tables import summary_rows

SHORT = ["episodes=300", "seeds=4"]


def legend(axes):
    (box,) = axes.figure.legends
    return box.get_title().get_text(), [text.get_text() for text in box.get_texts()]


def test_a_sweep_gives_panels_final_regret_and_tables_without_type_3_fonts(cli, tmp_path):
    cli("run", "-m", "algo=lsvi_ucb", "reps=phi1,phi2", "c_beta=0,0.2", *SHORT)
    assert cli("plot").code == 0
    figures = tmp_path / "outputs" / "figures"
    names = {f"regret{kind}.{suffix}" for kind in ("", "_by_c_beta") for suffix in ("pdf", "png", "svg")}
    assert {path.name for path in figures.iterdir()} == names | {"regret.csv", "regret.tex"}
    assert all(b"/Type3" not in path.read_bytes() for path in figures.glob("*.pdf"))
    table = pd.read_csv(figures / "regret.csv")
    assert table.label.tolist() == [f"LSVI-UCB φ⁽{n}⁾, c_beta = {c}" for n in "¹²" for c in ("0", "0.2")]
    assert r"LSVI-UCB $\phi^{(2)}$, $c_\beta$ = 0.2 & 4 &" in (figures / "regret.tex").read_text()


@pytest.mark.parametrize("band", ["ci", "sd", "quantiles"])
def test_the_drawn_line_and_band_are_the_statistics_they_claim(tmp_path, band):
    job = make_job(episodes=300)
    axes = plot_regret(load_runs(run_jobs([job], 7, tmp_path)), band)
    totals = simulate(job, 7).cumsum(axis=1)
    final = totals[:, -1]
    expected, words = {
        "ci": (stats.t.interval(0.95, 6, final.mean(), stats.sem(final)), "95% confidence"),
        "sd": (final.mean() + final.std(ddof=1) * np.array([-1, 1]), "standard deviation"),
        "quantiles": (np.percentile(final, [10, 90]), "10% to 90%"),
    }[band]
    np.testing.assert_allclose(axes.lines[-1].get_xydata(), np.c_[1:301, totals.mean(axis=0)])
    outline = axes.collections[0].get_paths()[0].vertices
    np.testing.assert_allclose(np.unique(outline[outline[:, 0] == 300, 1]), expected)
    assert "7 seeds" in legend(axes)[0]
    assert words in legend(axes)[0]


def test_the_flat_share_counts_seeds_without_regret_in_the_last_third(tmp_path):
    job = make_job(algo="lsvi_ucb", episodes=1000)
    flat = ~simulate(job, 20)[:, 666:].any(axis=1)
    assert 0 < flat.mean() < 1
    assert summary_table(load_runs(run_jobs([job], 20, tmp_path))).flat_share[0] == flat.mean()
    assert [share(999, 1000), share(1000, 1000), share(1, 1000)] == ["999/1000", "100%", "1/1000"]


def test_labels_hold_what_differs_and_nothing_else(cli):
    cli("run", "-m", "algo.radius=appendix_g,anytime", "reps=[phi1,mix_a]", *SHORT)
    cli("run", "reps=[phi1,mix_a]", "env.start=[1/4,3/4]", *SHORT)
    labels = summary_table(load_runs("outputs")).label.tolist()
    assert len(set(labels)) == 3
    assert "LSVI-LEADER {φ⁽¹⁾, mix_a}, radius = anytime" in labels
    assert sum("radius = appendix_g [mdp " in label for label in labels) == 2


def test_a_nested_setting_is_labelled_by_its_value(cli):
    wrong = ["env.representations.wrong.misspecify=phi1", "env.representations.wrong.amount=0.1,0.2"]
    cli("run", "-m", "algo=lsvi_ucb", "reps=wrong", *wrong, *SHORT)
    expected = {f"LSVI-UCB wrong, amount = {x}" for x in (0.1, 0.2)}
    assert set(summary_table(load_runs("outputs")).label) == expected


def test_across_algorithms_only_a_changed_setting_is_shown(cli):
    cli("run", "-m", "algo=lsvi_leader,relex", "reps=phi1", *SHORT)
    cli("run", "algo=lsvi_ucb", "algo.radius=anytime", *SHORT)
    expected = ["LSVI-LEADER φ⁽¹⁾", "LSVI-UCB φ⁽¹⁾, radius = anytime", "ReLEX (given rewards) φ⁽¹⁾"]
    assert summary_table(load_runs("outputs")).label.tolist() == expected


def test_unfinished_runs_are_named(cli, tmp_path):
    cli("run", "-m", "algo=lsvi_ucb", "reps=phi1,phi2,phi3", *SHORT)
    _, partial, empty = sorted(path.parent for path in tmp_path.rglob("run.json"))
    for path in [partial / "seed_1.csv", *empty.glob("seed_*")]:
        path.unlink()
    outcome = cli("plot", "outputs", "--formats", "png")
    assert f"3 of 4 seeds, and shown as it stands: {partial.relative_to(tmp_path)}" in outcome.err
    assert f"0 of 4 seeds, and left out: {empty.relative_to(tmp_path)}" in outcome.err
    assert legend(plot_regret(load_runs("outputs")))[1][1].endswith("(unfinished, n = 3)")
    assert summary_table(load_runs("outputs", [0, 2])).seeds.tolist() == [2, 2]


def test_what_run_jobs_returns_shows_the_seeds_that_it_was_asked_for(tmp_path):
    job = make_job(episodes=300)
    (earlier,) = run_jobs([job], 9, tmp_path)
    (folder,) = run_jobs([job], [1, 4], tmp_path)
    table = summary_table([folder, earlier, folder])
    assert table.seeds.tolist() == table.seeds_wanted.tolist() == [2, 9]
    assert table["mean"][0] == pytest.approx(simulate(job, [1, 4]).sum(axis=1).mean())
    assert plot_regret(folder).lines[-1].get_ydata()[-1] == pytest.approx(table["mean"][0])
    assert load_runs(folder)[0].curves.seeds.tolist() == [1, 4]
    assert load_runs(folder, seeds=5)[0].curves.seeds.tolist() == list(range(5))
    assert summary_table(folder.path).seeds.tolist() == [9]


def test_tables_and_plots_take_results_folders_and_paths_in_any_mixture(tmp_path):
    jobs = [make_job(algo="lsvi_ucb", c_beta=c_beta, episodes=50) for c_beta in (4, 3, 10, 2)]
    first, second, third, fourth = run_jobs(jobs, 2, tmp_path)
    runs = [first, load_runs(second, labels=["Mine"]), str(third.path), fourth.path]
    table = summary_table(runs)
    assert table.c_beta.tolist() == [4, 3, 10, 2]
    assert table.label[1] == "Mine"
    assert set(table.label) == {"Mine", *(f"LSVI-UCB φ⁽¹⁾, c_beta = {c_beta}" for c_beta in (4, 10, 2))}
    assert len(legend(plot_regret(runs))[1]) == len(legend(linrl.plot_last_regret(runs))[1]) - 1 == 4
    assert len(linrl.plot_panels(runs).axes) == 4
    assert linrl.plot_sweep(runs).lines[0].get_xdata().tolist() == [2, 3, 4, 10]
    for wrong, message in [([], "no runs"), (jobs, "not Job"), (table["mean"].to_numpy(), "not float64")]:
        with pytest.raises(linrl.InputError, match=message):
            plot_regret(wrong)


def test_users_text_stays_text(tmp_path):
    mdp = MDP(np.ones((1, 2, 1)), [[0, 1]], [1], 1)
    names = ["_a$\\oops{", "$x$ 50% & #1"]
    jobs = [make_job(mdp, "lsvi_ucb", Representation(name, np.eye(2)[None], 1), 0.1, 1) for name in names]
    results = load_runs(run_jobs(jobs, 1, tmp_path))
    linrl.save_figure(plot_regret(results, logx=True), tmp_path / "figure", ["png"])
    assert r"\_a\$\textbackslash{}oops\{" in as_latex(summary_rows(results))
    assert r"\$x\$ 50\% \& \#1" in as_latex(summary_rows(results))


@pytest.mark.parametrize(
    "options", ["--band seeds --logx --logy", "--band none --labels A --seeds [1,2] --width 5"]
)
def test_options_draw(cli, tmp_path, options):
    cli("run", *SHORT)
    assert cli("plot", "outputs", *options.split(), "--out", "paper/one.png").code == 0
    assert sorted(path.name for path in (tmp_path / "paper").iterdir()) == ["one.csv", "one.png", "one.tex"]


def test_bad_input_gets_one_line(cli, tmp_path):
    assert cli("plot", "nowhere").is_refusal("nowhere")
    assert cli("plot", ".").is_refusal("no run")
    cli("run", *SHORT)
    assert cli("plot", "--band", "wide").is_refusal("wide", "quantiles")
    assert cli("plot", "--labels", "A", "B").is_refusal("2 labels for 1")
    (record,) = tmp_path.rglob("run.json")
    record.write_text(json.dumps({"format_version": 99}))
    assert cli("plot").is_refusal("format 99", "upgrade")
    record.write_text("{")
    assert cli("plot").is_refusal("run.json")


@pytest.mark.parametrize(("version", "label"), [(1, "LSVI-UCB φ⁽²⁾"), (2, "Robust LEADER {φ⁽²⁾, φ⁽⁴⁾}")])
def test_a_stored_run_of_each_format_opens_whole(tmp_path, version, label):
    shutil.copytree(Path(__file__).parent / "data" / f"format_{version}", tmp_path / "run")
    (result,) = load_runs(tmp_path)
    stored = pd.read_csv(tmp_path / "run" / "summary.csv", float_precision="round_trip")
    assert result.label.render() == label
    assert result.curves.seeds.tolist() == [0, 1]
    assert stored["mean"].iloc[-1] > 0
    np.testing.assert_array_equal(result.curves.band().mean, stored["mean"])
    if version == 2:
        assert len(result.folder.side_table("candidates")) == 2 * 2 * 2
