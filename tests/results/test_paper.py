"""Pooling, scaling, filters and tables, on folders whose curves are known."""

import copy
import json
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import linrl
from linrl import InputError, latex_table, list_runs, load_runs, plot_regret, scaling_table, summary_table
from linrl.base.text import plus_minus

RECORD = json.loads((Path(__file__).parents[1] / "data" / "format_1" / "run.json").read_bytes())


@pytest.fixture
def store(tmp_path):
    """Writes a run under outputs, from regret [seeds, episodes] or from each seed's final regret."""

    def write(regret, algo="a", c_beta=1.0, own=None, provenance=None, extra=None, code="0", **env):
        regret = np.array(regret, float).reshape(len(regret), -1)
        record = copy.deepcopy(RECORD) | {"provenance": provenance or {}, "uniform_regret": 50}
        record["algorithm"]["label"] = algo.upper()
        record["hashes"] |= {"mdp": json.dumps(env), "code": code}
        record["config"] |= {
            "env": {"name": "mine", **env},
            "algo": {"name": algo, **(own or {})},
            "reps": ["x"],
            "c_beta": c_beta,
            "episodes": regret.shape[1],
            "seeds": list(range(len(regret))),
        }
        folder = tmp_path / "outputs" / f"run{len(list(tmp_path.glob('outputs/*')))}"
        folder.mkdir(parents=True)
        (folder / "run.json").write_text(json.dumps(record))
        for seed, row in enumerate(regret):
            columns = {"episode": np.arange(len(row)) + 1, "regret": row, **(extra or {})}
            pd.DataFrame(columns).to_csv(folder / f"seed_{seed}.csv", index=False, na_rep="NaN")
        return folder

    write.root = tmp_path / "outputs"
    return write


CHOSEN = {"chosen": ["c_beta", "algo.regularization"]}


def legend(drawing):
    (box,) = drawing.figure.legends
    return " ".join(box.get_title().get_text().split()), [text.get_text() for text in box.get_texts()]


def test_instances_are_the_unit_of_a_pooled_interval(store, cli):
    finals = [[1, 3], [10, 11, 15], [4, 6]]
    for seed, own in enumerate(finals):
        for algo in "ab":
            store(own, algo, 1 + seed, {"regularization": [seed, 0.5]}, CHOSEN, seed=seed)
    assert len(load_runs("outputs")) == 6
    assert cli("plot", "--over", "env.seed", "algo=a", "--formats", "svg").code == 0
    (row,) = pd.read_csv("outputs/figures/regret.csv").itertuples()
    means = [2, 12, 5]
    assert (row.label, row.instances, row.seeds) == ("A x", 3, 7)
    assert [row.ci_low, row.ci_high] == pytest.approx(stats.t.interval(0.95, 2, 19 / 3, stats.sem(means)))
    assert row.uniform_share == pytest.approx(19 / 3 / 50)
    title, names = legend(plot_regret(load_runs("outputs", over="env.seed")))
    assert names == ["A x", "B x"]
    assert "3 instances (env.seed) of 2–3 seeds each" in title and "interval over instances" in title
    assert r"linrl chose: $c_\beta$ = 1 to 3, $\lambda$ = 0 to 2" in title


def test_only_runs_that_differ_in_the_key_alone_are_pooled(store):
    for seed in (0, 1):
        store([1, 2], c_beta=0.1, seed=seed)
        store([1, 2], c_beta=0.1, seed=seed, code="edited")
        # The sweep found the first of these stored by a run with the default.
        store([1, 2], c_beta=0.2, provenance=None if seed else CHOSEN, seed=seed)
    table = summary_table(load_runs(store.root, over="env.seed"))
    assert (table.instances.tolist(), table.label.nunique()) == ([2, 2, 2], 3)
    store([1, 2], c_beta=0.1, seed=1)
    with pytest.raises(InputError, match="have the same given settings"):
        load_runs(store.root, over="env.seed")


def test_chosen_values_are_noted_and_are_no_sweep(store, cli):
    for dim, c_beta in [(2, 0.5), (4, 0.25)]:
        store([1, 2], c_beta=c_beta, own={"regularization": c_beta}, provenance=CHOSEN, dim=dim)
    assert "runs differ in values that linrl chose: c_beta = 0.25 to 0.5" in cli("plot", "-o", "f.svg").out
    table = pd.read_csv("f.csv")
    assert table.label.tolist() == ["A x, dim = 2", "A x, dim = 4"]
    assert table["algo.regularization"].tolist() == table.c_beta.tolist() == [0.5, 0.25]
    assert "linrl chose" in Path("f.tex").read_text()
    store([1, 2], c_beta=0.75, own={"regularization": 0.25}, provenance=CHOSEN, dim=4)
    cli("plot", "-o", "f.svg")
    assert pd.read_csv("f.csv").label.tolist()[1:] == [f"A x, dim = 4, c_beta = {c}" for c in (0.25, 0.75)]
    assert not Path("f_by_c_beta.svg").exists()


def test_a_slope_and_its_interval(store, cli):
    """A seed has the same luck at every point, which an interval must not count as noise in the slope."""
    generator, dims = np.random.default_rng(0), np.array([2, 4, 16])
    finals = generator.uniform(1, 5, 40) * dims[:, None] ** generator.normal(1.5, 0.03, 40)
    for dim, own in zip(dims.tolist(), finals, strict=True):
        store(own, c_beta=1 / dim, provenance=CHOSEN, dim=dim)
    assert "change with dim: c_beta = 0.0625 to 0.5" in cli("plot", "--x", "env.dim", "-o", "f.svg").out
    assert "linrl chose change with" in Path("f.svg").read_text("utf-8")
    table = pd.read_csv("f.csv")
    assert table["env.dim"].tolist() == [2, 4, 16]
    assert table["mean"].tolist() == pytest.approx(finals.mean(axis=1))

    def slope(seeds):
        return np.polyfit(np.log(dims), np.log(finals[:, seeds].mean(axis=1)), 1)[0]

    jackknife = np.sqrt(39 * np.var([slope(np.arange(40) != seed) for seed in range(40)]))
    assert table.slope[0] == pytest.approx(slope(slice(None)))
    assert table.slope_high[0] - table.slope[0] == pytest.approx(stats.t.ppf(0.975, 39) * jackknife, rel=0.03)


def test_a_line_that_is_no_power_law_says_so(store):
    for dim, final in [(1, 1), (2, 9), (4, 2)]:
        store([final, final + 0.01], dim=dim)
        store([final - 1, final - 1], "b", dim=dim)
    title, names = legend(linrl.plot_scaling(store.root, "env.dim"))
    assert "stray from a power law" in title and "all above 0" in title
    assert ["slope" in name for name in names] == [True, False]


def test_two_keys_give_a_map_with_its_best_cell_and_by_gives_panels(store):
    for dim in (2, 10, 30):
        for step in (0.1, 0.3):
            store(np.array([1, 2]) + abs(dim - 10) + 1 / step, own={"step": step}, dim=dim)
    axes = linrl.plot_scaling(store.root, ["env.dim", "algo.step"]).axes[0]
    np.testing.assert_allclose(axes.images[0].get_array(), 1.5 + np.add.outer([10, 10 / 3], [8, 0, 20]))
    assert [patch.get_center().tolist() for patch in axes.patches] == [[1, 1]]
    assert len(scaling_table(store.root, ["env.dim", "algo.step"])) == 6
    figures = (
        linrl.plot_scaling(store.root, "env.dim", "algo.step"),
        linrl.plot_panels(store.root, by="algo.step"),
    )
    for figure in figures:
        assert [axes.get_title() for axes in figure.axes] == ["step = 0.1", "step = 0.3"]


def test_bold_needs_the_paired_test(store):
    luck = np.array([10, 50, 90, 30])
    for dim, gaps in [(1, [1, 1.1, 0.9, 1]), (2, [4, -2, 3, -1])]:
        store(luck, dim=dim)
        store(luck + gaps, "b", dim=dim)
        assert (stats.ttest_rel(luck + gaps, luck).pvalue < 0.05) == (dim == 1)
    lines = latex_table(store.root, ["env.dim", "mean"], digits=1).splitlines()
    assert [line for line in lines if "textbf" in line and "&" in line] == [
        r"A x, dim = 1 & 1 & \textbf{\boldmath 45 $\pm$ 54} \\"
    ]
    assert plus_minus(1.2345e-7, 4.1e-9).render() == "(1.235 ± 0.041)e-7"


def test_the_uniform_policy_has_all_of_its_own_regret(cli):
    assert "100%" in cli("run", "algo=uniform", "env=river_swim", "episodes=20", "seeds=2").out
    assert summary_table("outputs").uniform_share[0] == pytest.approx(1)
    (path,) = Path("outputs").rglob("run.json")
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"uniform_regret": 0}))
    assert "uniform's" not in latex_table("outputs")


def test_any_column_is_drawn_and_read_tidily(store):
    regret, value = np.random.default_rng(0).random((2, 3000)), np.arange(3000.0)
    value[-1] = np.nan
    store(regret, extra={"value": value, "seed": value})
    store(regret[:1], "b")
    line = plot_regret(load_runs(store.root, y="regret")).lines[1]
    assert line.get_ydata()[[0, -1]] == pytest.approx([regret[:, 0].mean(), regret[:, -3:].mean()])
    assert load_runs(store.root, y="value")[0].curves.final.tolist() == [2997.5] * 2
    assert load_runs(store.root, y="value", cumulative=True)[0].curves.final[0] == np.nansum(value)
    table = linrl.episode_table(store.root)
    assert table.groupby(["algo", "seed"]).size().to_dict() == dict.fromkeys(
        [("a", 0), ("a", 1), ("b", 0)], 3000
    )
    np.testing.assert_array_equal(table.cumulative_regret[3000:6000], regret[1].cumsum())
    np.testing.assert_array_equal(table.recorded_seed[:3000], value)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("env.gap=0.5", [1]),
        ("env.gap<1e0 algo!=b", [1]),
        ("algo=a,b reps=[x]", [1, 2, 3]),
        ({"env.gap": [2, 0.25], "reps": ["x"]}, [2, 3]),
        (["date<=2030-01-02"], [1, 2]),
    ],
)
def test_filters_select_the_same_runs_to_list_and_to_plot(store, where, expected):
    for day, (algo, gap) in enumerate([("a", "1/2"), ("a", 2), ("b", 0.25)], 1):
        store([day, day], algo, provenance={"date": f"2030-01-0{day}T10:00:00+00:00"}, gap=gap)
    table = summary_table(load_runs(store.root, where=where))
    assert table["mean"].tolist() == expected
    assert list_runs(store.root, where).folder.tolist() == table.folder.tolist()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "mine.py",
            "def mine(): return dict(transitions=[[[1], [1]]], rewards=[[0, %s]], start=[1], horizon=1)",
        ),
        ("mine.yaml", "{transitions: [[[1], [1]]], rewards: [[0, %s]], start: [1], horizon: 1}"),
    ],
)
def test_a_run_is_superseded_once_its_input_is_edited(cli, name, text):
    for reward in ("1", "0.5"):
        Path(name).write_text(text % reward)
        assert cli("run", f"env={name}", "algo=uniform", "reps=one_hot", "episodes=8", "seeds=2").code == 0
    assert "1 superseded" in cli("runs", "--episodes", "tidy.csv").out
    assert pd.read_csv("tidy.csv").regret.tolist() == [0.25] * 16
    assert list_runs().sort_values("date").state.tolist() == ["superseded", "finished"]
    assert "1 run superseded" in cli("plot", "-o", "f.svg").err
    assert pd.read_csv("f.csv")["mean"].tolist() == [2]
    assert f"different versions of {name}" in cli("plot", "--superseded", "-o", "f.svg").out


def test_styles_follow_settings_and_maths_is_asked_for(store):
    store([1, 2], "b", dim=2)
    for dim in (2, 4):
        store([1, 2], dim=dim)
    styles = {"algo=a": {"label": r"$\eta$ 5%", "color": "red"}, "algo=a env.dim=4": {"linestyle": ":"}}
    axes = plot_regret(load_runs(store.root, styles=styles, maths=True))
    assert legend(axes)[1] == [r"$\eta$ 5%, dim = 2", r"$\eta$ 5%, dim = 4", "B x, dim = 2"]
    assert [(line.get_color(), line.get_linestyle()) for line in axes.lines[1:4:2]] == [
        ("red", "-"),
        ("red", ":"),
    ]
    assert r"$\eta$ 5\%, dim" in latex_table(load_runs(store.root, styles=styles, maths=True))
    figure = linrl.plot_scaling(load_runs(store.root, styles=styles), "env.dim")
    assert legend(figure)[1][0].startswith(r"\$\eta\$ 5%: slope")


def test_a_users_style_and_axes_are_respected(store):
    store([[1, 2], [2, 3]])
    with mpl.rc_context({"font.size": 14, "axes.prop_cycle": mpl.cycler(color=["green"])}):
        axes = plot_regret(store.root)
    assert (axes.xaxis.label.get_size(), axes.lines[-1].get_color()) == (14, "green")
    axes = Figure().add_subplot(ylabel="Cost", yscale="log")
    axes.plot([1, 2], [1, 2], label="Bound")
    texts = plot_regret(store.root, ax=axes).get_legend().get_texts()
    assert [text.get_text() for text in texts] == ["Bound", "A x"]
    assert (axes.get_ylabel(), axes.get_yscale(), texts[1].get_family()) == ("Cost", "log", ["sans-serif"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--x dim", "did you mean env.dim"),
        ("--x c_beta", "does not vary"),
        ("--over c_beta", "nothing to pool"),
        ("--over env.dim --x env.dim", "only one of"),
        ("env.dim=3", "env.dim is 2, 4"),
        ("env.dim>two", "one number"),
        ("--y loss", "choose from regret"),
        ("--cumulative", "needs y"),
        ("--columns best", "median"),
        ("--style algo=a color=reed", "no color 'reed'"),
        (r"--style label=$\oops$ --maths", "oops"),
        ("--style label=$5 --maths", "partner"),
        ("--mplstyle missing", "neither a file"),
    ],
)
def test_bad_options_get_one_line_and_write_nothing(store, cli, options, words):
    for dim in (2, 4):
        store([1, 2], dim=dim)
    assert cli("plot", *options.split()).is_refusal(words)
    assert not Path("outputs/figures").exists()
