"""The price of more candidates: log N for ReLEX, a power of N for concatenation (Zhang et al., Remark 5.4).

The first candidate is UniSOFT and the others are not. Nothing but final regrets is stored.
"""

from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from linrl.base.settings import Count, NonNegative
from linrl.base.text import as_text, plus_minus, write_csv
from linrl.engine.job import Job
from linrl.envs.loading import load_environment
from linrl.execution.in_memory import simulate
from linrl.execution.jobs import make_job
from linrl.experiments.studies.base import Claim, Study, as_published
from linrl.figures.candidates import plot_by_candidates
from linrl.results.curves import confidence_interval

PROBLEM = {"states": 6, "actions": 2, "horizon": 3, "dim": 2, "min_gap": 0.2}
RELEX, ESTIMATED = "ReLEX (given rewards)", "ReLEX, estimating rewards"
LEADER, CONCATENATED = "LSVI-LEADER", "MatrixRL (given rewards), concatenated"


class RelexCandidates(Study):
    candidates: Annotated[list[Count], Field(min_length=2)]
    c_beta: NonNegative

    def run(self) -> list[Claim]:
        counts = sorted(self.candidates)
        jobs = [self._jobs(count) for count in counts]
        finals = {
            name: np.transpose([simulate(row[name], self.seeds, self.n_jobs).sum(axis=1) for row in jobs])
            for name in jobs[0]
        }
        rows, records = [], []
        for name, final in finals.items():
            means = list(zip(counts, *confidence_interval(final), strict=True))
            rows.append(
                {"Run": name} | {f"N = {n}": plus_minus(mean, high - mean) for n, mean, _, high in means}
            )
            records += [(name, *interval) for interval in means]
        print(as_text(rows))
        write_csv(
            self.stem(".csv"),
            pd.DataFrame(records, columns=["label", "candidates", "mean", "ci_low", "ci_high"]),
        )
        self.save(plot_by_candidates(counts, finals))

        claims = []
        growth = {name: final[:, -1] - final[:, 0] for name, final in finals.items()}
        for name, other in ((RELEX, CONCATENATED), (ESTIMATED, LEADER)):
            mean, low, high = confidence_interval(growth[other] - growth[name])
            statement = f"From {counts[0]} to {counts[-1]} candidates, {name} gains less regret than {other}"
            claims.append(
                Claim(statement, bool(low > 0), f"by {mean:.1f}, 95% interval {low:.1f} to {high:.1f}")
            )
        return claims

    def _jobs(self, count: int) -> dict[str, Job]:
        environment = load_environment("simplex", candidates=count, **PROBLEM)
        learners = {
            RELEX: (as_published("relex"), None),
            ESTIMATED: (as_published("relex", rewards="estimated"), None),
            LEADER: (as_published("lsvi_leader"), None),
            CONCATENATED: (as_published("matrix_rl"), {"concatenate": list(environment.reps)}),
        }
        return {
            name: make_job(environment, algo, reps, self.c_beta, self.episodes)
            for name, (algo, reps) in learners.items()
        }
