from pathlib import Path

import pytest

from linrl.experiments.studies.base import Claim
from linrl.experiments.studies.robust import Robust


def test_its_claims_follow_the_runs(tmp_path):
    study = Robust(name="robust", episodes=1500, seeds=4, n_jobs=1, out=tmp_path)
    claims = study.run()
    lower = [claim.holds for claim in claims if "less regret than LSVI-LEADER" in claim.statement]
    about_robust = [claim for claim in claims if ": Robust LEADER" in claim.statement]
    constant = [claim.holds for claim in about_robust if "constant regret" in claim.statement]
    assert len(constant) == sum("than Regret balancing" in claim.statement for claim in about_robust) == 4
    known = [claim.statement.split(",")[0] for claim in claims if claim.is_known_failure]
    assert known == ["Simplex"]
    assert lower == [True] * 4
    assert not all(constant), "1,500 episodes are too few for every seed to settle"
    assert study.stem(".png").exists()


@pytest.mark.parametrize(
    ("holds", "is_known", "status", "code"),
    [(False, True, "known failure", 0), (False, False, "FAILS", 1), (True, True, "holds", 0)],
)
def test_a_known_failure_is_printed_and_is_no_error(cli, monkeypatch, holds, is_known, status, code):
    monkeypatch.setattr(Robust, "run", lambda _: [Claim("It wins", holds, "by 3", is_known)])
    outcome = cli("reproduce", "robust", "out=1.50")
    assert outcome.code == code
    assert f"{status}  It wins: by 3" in outcome.out
    assert Path("1.50/figures/robust_claims.txt").read_text("utf-8") == f"{status}  It wins: by 3\n"
