import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from linrl.deep import check_features
from linrl.deep.runs import Run, Training


def store(spectrum, mean_return, **settings):
    domain = {"env": "My_env|1-v0", "threshold": 0, "train_steps": 1000} | settings
    training = Training.parse({"domain": domain, "width": len(spectrum), "seed": 0})
    run = Run(training, training.folder(Path("outputs")), 150_000)
    run.write_settings()
    run.write_check(check_features(np.diag(np.sqrt(spectrum)), [len(spectrum)], returns=[mean_return]))


def test_tables_of_stored_runs(cli):
    store([1, 2e-7], 5)
    store([1, 1, 0], 5)
    store([1, 1], -5, gamma=0.5)
    assert cli("deep", "tables").code == 0
    frame = pd.read_csv("outputs/deep/tables.csv")
    assert ",".join(frame.columns[:7]) == "domain,width,train_steps,mean_reward,rank,lambda_min,unisoft"
    assert frame.iloc[:, :7].to_numpy().tolist() == [
        ["My_env|1-v0, gamma=0.5", 2, 1000, -5, 2, 1, "not learned"],
        ["My_env|1-v0, gamma=0.99", 2, 1000, 5, 2, pytest.approx(2e-7), "yes"],
        ["My_env|1-v0, gamma=0.99", 3, 1000, 5, 2, 0, "no"],
    ]
    assert frame.unisoft_paper.tolist() == ["not learned", "no", "no"]
    latex, markdown = (Path(f"outputs/deep/tables.{suffix}").read_text("utf-8") for suffix in ("tex", "md"))
    assert latex.count(r"\begin{tabular}") == markdown.count("## Hidden layers") == 2
    assert "| 2e-07 | yes | no |" in markdown
    assert "& yes & no" in " ".join(latex.split())
    assert r"My\_env\textbar{}1-v0" in latex
    assert r"$2 \times 10^{-7}$" in latex
    assert r"| My\_env\|1-v0, gamma=0.5 | 0 | 1,000 | -5.0 |" in markdown
    assert Path("outputs/deep/spectra.pdf").exists()

    assert cli("deep", "tables", "tolerance=1e-6").code == 0
    assert pd.read_csv("outputs/deep/tables.csv").unisoft.tolist() == ["not learned", "no", "no"]


def test_checks_an_array_file_and_plots_its_spectrum(cli):
    np.savez("own.npz", features=np.diag([4.0, 1.0]), episode_ends=[True, True], actions=[0, 1])
    done = cli("deep", "check", "features=own.npz", "plot=own.png")
    assert done.out.splitlines()[1].split() == ["2", "2", "2", "2", "2", "0.5", "yes", "yes"]
    assert Path("own.png").exists()


def test_the_spectrum_is_relative_to_the_largest_eigenvalue():
    from linrl.deep import plot_spectra

    spectrum, tolerance = plot_spectra({"$": check_features(np.diag([1, 10, 0]), [3])}).lines
    np.testing.assert_allclose(spectrum.get_ydata(), [1, 0.01, 1e-17])
    assert tolerance.get_ydata()[0] == 1e-10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("domain=carpole", "choose from acrobot"),
        ("width=0", "width=0"),
        ("domain.gama=1", "domain.gama"),
        ("-m tolerance=1e-8,2", "tolerance=2"),
        ("seeds=[4294967296]", "seed"),
        ("tables", "holds no run"),
        ("out=null", "out="),
        ("check", "either"),
        ("check features=007", "007: cannot read"),
        ("check features=none.npz", "none.npz"),
        ("check features=bare.npy", "bare.npy: no array is named features"),
        ("check features=objects.npz", "objects.npz: features holds pickled"),
        ("check features=unnamed.npz", "it holds arr_0"),
        ("check features=endless.npz", "endless.npz: give exactly one"),
    ],
)
def test_refuses_bad_input_before_any_work(cli, arguments, message):
    np.save("bare.npy", np.eye(2))
    np.savez("objects.npz", features=np.array([None]))
    np.savez("unnamed.npz", np.eye(2))
    np.savez("endless.npz", features=np.eye(2))
    assert cli("deep", *arguments.split()).is_refusal(message)
    assert not Path("outputs").exists()


@pytest.mark.parametrize(("smallest", "by_paper"), [(4e-5, "no"), (6e-5, "yes")])
def test_the_papers_rule_asks_that_four_decimals_show_lambda_min(cli, smallest, by_paper):
    np.savez("own.npz", features=np.diag(np.sqrt([1, smallest])), episode_lengths=[2])
    assert cli("deep", "check", "features=own.npz").out.splitlines()[1].split()[-2:] == ["yes", by_paper]


def test_the_size_of_an_array_is_checked_before_it_is_read(cli):
    def promise_a_huge_array(name):
        with zipfile.ZipFile("own.npz", "a") as archive, archive.open(f"{name}.npy", "w") as member:
            header = {"descr": "<f8", "fortran_order": False, "shape": (10**11, 64)}
            np.lib.format.write_array_header_1_0(member, header)

    np.savez("own.npz", features=np.eye(2), episode_lengths=[2])
    promise_a_huge_array("observations")
    assert cli("deep", "check", "features=own.npz").code == 0
    promise_a_huge_array("returns")
    assert cli("deep", "check", "features=own.npz").is_refusal("own.npz", "returns", "limit")
