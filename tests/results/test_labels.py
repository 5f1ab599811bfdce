import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from linrl import (
    InputError,
    compare_algorithms,
    load_runs,
    make_job,
    plot_panels,
    plot_sweep,
    run_jobs,
    summary_table,
)
from linrl.base.text import escape
from linrl.experiments.comparison.report import report_latex, report_text


def store(root, values, place):
    """A run for each value, in folders whose names are in the opposite order."""
    for number, value in enumerate(reversed(values)):
        folder = shutil.copytree(Path(__file__).parents[1] / "data" / "format_1", root / f"run-{number}")
        record = json.loads((folder / "run.json").read_bytes())
        place(record["config"], value)
        (folder / "run.json").write_text(json.dumps(record))
    return sorted(root.iterdir(), reverse=True)


def legend(drawing):
    return [text.get_text() for text in drawing.figure.legends[0].get_texts()]


@pytest.mark.parametrize(
    "values",
    [[None, -1, 1e-5, 2, 10.0], [[2, 9], [2, 10], [10]], [{"a": {"b": 9}}, {"a": {"b": 10}}], ["v2", "v10"]],
)
@pytest.mark.parametrize("group", ["env", "algo"])
def test_runs_are_ordered_by_their_settings_and_each_is_described(tmp_path, values, group):
    folders = store(tmp_path, values, lambda config, value: config[group].update(mine=value))
    names = [f"name {number}" for number in range(len(values))]
    assert [result.folder.path for result in load_runs(sorted(folders))] == folders
    with pytest.raises(InputError, match="labels could miss their runs"):
        load_runs(sorted(folders), labels=names)
    for sources in (tmp_path, folders):
        table = summary_table(load_runs(sources, labels=names))
        assert (table.folder.tolist(), table.label.tolist()) == (list(map(str, folders)), names)
        assert "10" in table.run.iloc[-1] and "[settings" not in table.run.iloc[-1]


def test_a_default_c_beta_that_follows_a_setting_does_not_reverse_its_order(tmp_path):
    def place(config, states):
        config["env"] |= {"states": states, "c_beta": 1 / states}
        config["c_beta"] = 1 / states

    folders = store(tmp_path, [5, 10, 20], place)
    assert [result.folder.path for result in load_runs(tmp_path)] == folders


def test_folders_named_one_by_one_keep_their_order(tmp_path):
    low, middle, high = store(tmp_path, [1, 2, 3], lambda config, value: config.update(c_beta=value))
    assert [result.folder.path for result in load_runs([middle, high, low])] == [middle, high, low]


def test_labels_reach_every_output(cli, tmp_path):
    store(tmp_path / "runs", [0.5, 2, 10], lambda config, value: config.update(c_beta=value))
    outcome = cli("plot", "runs", "--labels", "small α", "middle", "large", "--out", "f", "--formats", "svg")
    rows = outcome.out.splitlines()[1:4]
    assert [(row.split()[0], row.split("c_beta = ")[1].split()[0]) for row in rows] == [
        ("small", "0.5"),
        ("middle", "2"),
        ("large", "10"),
    ]
    assert pd.read_csv("f.csv")[["label", "c_beta"]].to_numpy().tolist() == [
        ["small α", 0.5],
        ["middle", 2],
        ["large", 10],
    ]
    assert r"small \ensuremath{\alpha} & 2 &" in Path("f.tex").read_text("ascii")
    assert all("middle" in Path(name).read_text("utf-8") for name in ("f.svg", "f_by_c_beta.svg"))
    results = load_runs("runs", labels=["ours"] * 3)
    assert legend(plot_panels(results)) == legend(plot_sweep(results)) == ["ours"]


def test_latex_gets_only_ascii():
    assert escape("é_Δ 漢", "latex").startswith(r"\'e\_\ensuremath{\Delta} ")
    assert escape("ñ ≤ ∞ — 漢 🙂 φ⁽¹⁾", "latex").isascii()


def test_psrl_at_another_scale_is_named_a_variant(tmp_path):
    folders = run_jobs([make_job(algo="psrl", c_beta=scale, episodes=9) for scale in (1, 0.5)], 2, tmp_path)
    names = [load_runs(folder)[0].label.render() for folder in folders]
    assert names == ["PSRL", "PSRL (tuned variant), c_beta = 0.5"]
    assert legend(plot_sweep(load_runs(folders))) == ["PSRL (tuned variant)"]
    algos = ["psrl", {"algo": "psrl", "c_beta": 1}]
    comparison = compare_algorithms(algos, episodes=9, grid=[0.5], tuning_seeds=2, seeds=2, out=tmp_path)
    assert [standing.name.render() for standing in comparison.standings] == ["PSRL (tuned variant)", "PSRL"]
    assert "from PSRL (tuned variant), paired" in report_text(comparison)
    assert report_latex(comparison).isascii()
