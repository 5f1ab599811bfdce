"""The verdicts of the analysis beside measured late regret, on small random MDPs.

The reward noise is N(0,1), as Thm 5 of Papini et al. needs. Cases are chosen before any is run.
"""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.stats import spearmanr

from linrl.analysis.analysis import run_analysis
from linrl.analysis.ensemble import least
from linrl.base.errors import InputError
from linrl.base.settings import Count, NonNegative
from linrl.base.text import write_csv
from linrl.engine.job import Job
from linrl.envs.base import Environment
from linrl.envs.loading import load_environment, load_representation
from linrl.execution.in_memory import CurveSink
from linrl.execution.jobs import make_job
from linrl.execution.play import play_or_raise
from linrl.experiments.studies.base import Claim, Study, as_published
from linrl.experiments.studies.claims import FLAT_SHARE, GROWING_SHARE, late_regret
from linrl.features.transforms import derank, misspecify, split
from linrl.figures.theory import plot_late_regret, plot_settling
from linrl.mdp import solve
from linrl.results.curves import Curves, before_last_third

AGREEING_SHARE = 0.9
MAX_DRAWS = 5000
SIZES = {"states": (3, 4, 5, 6), "actions": (2, 3), "horizon": (2, 3), "dim": (2, 3)}
EXPECTED = {"constant": "flat", "not constant": "growing"}


class Measured(NamedTuple):
    curves: Curves
    pessimists: int
    """Seeds with late regret whose last plan put some reachable state below V*."""

    @property
    def outcome(self) -> str:
        flat = self.curves.flat.mean()
        return "flat" if flat >= FLAT_SHARE else "growing" if 1 - flat >= GROWING_SHARE else "mixed"


class Theory(Study):
    mdps: Annotated[Count, Field(ge=3)]
    c_beta: NonNegative
    min_gap: Annotated[NonNegative, Field(ge=0.001, le=0.5)]
    min_lambda_plus: NonNegative
    follow_up: Annotated[Count, Field(ge=2)]

    def run(self) -> list[Claim]:
        cases = [case for environment in self._environments() for case in _cases(environment)]
        found = self._measure([self._job(*case, self.episodes) for case in cases])
        rows = [_describe(*case) | _summary(measured) for case, measured in zip(cases, found, strict=True)]
        odd = [
            n for n, row in enumerate(rows) if EXPECTED.get(row["verdict"], row["outcome"]) != row["outcome"]
        ]
        longer = self._measure([self._job(*cases[n], self.episodes * self.follow_up) for n in odd])
        for n, later in zip(odd, longer, strict=True):
            rows[n]["disagreement"] = explain(rows[n]["verdict"], found[n], later)

        table = pd.DataFrame(rows).reindex(columns=[*dict.fromkeys([*rows[0], "disagreement"])])
        print(pd.crosstab(table["verdict"], table["outcome"]).to_string())
        for row in (rows[n] for n in odd):
            print(f"MDP {row['env_seed']}, {row['case']}: {row['outcome']}; {row['disagreement']}")
        write_csv(self.stem(".csv"), table)
        print(self.stem(".csv"))
        self.save(plot_late_regret(table))
        self.save(plot_settling(table, self.episodes), "_settling")
        return _claims(table)

    def _environments(self) -> list[Environment]:
        accepted = []
        for seed in range(MAX_DRAWS):
            rng = np.random.default_rng([seed, 1])
            sizes = {key: int(rng.choice(options)) for key, options in SIZES.items()}
            gap = round(self.min_gap * (0.5 / self.min_gap) ** rng.random(), 3)
            environment = load_environment(
                "simplex", seed=seed, min_gap=gap, concentration=0.3, noise="gaussian", **sizes
            )
            analysis = run_analysis(environment, "phi")
            is_easy = least(analysis.ensemble.least_lambda_plus) >= self.min_lambda_plus
            if is_easy and analysis.verdict("lsvi_ucb").guarantee == "constant":
                accepted.append(environment)
            if len(accepted) == self.mdps:
                return accepted
        raise InputError(
            f"only {len(accepted)} of {MAX_DRAWS} MDPs reach min_lambda_plus={self.min_lambda_plus}"
        )

    def _job(self, case: str, environment: Environment, reps: list[Any], episodes: int) -> Job:
        return make_job(environment, as_published(_algo(reps), radius="anytime"), reps, self.c_beta, episodes)

    def _measure(self, jobs: list[Job]) -> list[Measured]:
        """In memory, as the seed files of so many long runs would take gigabytes."""
        sinks = [_PessimismSink(job, self.seeds, self.n_jobs) for job in jobs]
        play_or_raise(sinks, progress=True)
        return [sink.measured() for sink in sinks]


class _PessimismSink(CurveSink):
    def start(self, width: int) -> list[list[int]]:
        self._is_below: dict[int, bool] = {}
        return super().start(width)

    def look_at(self, block: Any) -> None:
        mdp = self.job.environment.mdp
        below = block.agent.policy.values.array[:-1] < solve(mdp).values[..., None]
        self._is_below.update(zip(block.seeds, below[mdp.reachable].any(axis=0), strict=False))

    def measured(self) -> Measured:
        curves = self.curves()
        return Measured(curves, int(np.sum(~curves.flat & [self._is_below[seed] for seed in self.seeds])))


def explain(verdict: str, first: Measured, longer: Measured) -> str:
    """The cause of a disagreement, as far as a longer run of the same seeds shows it."""
    curves, within = longer.curves, f"in {longer.curves.episodes[-1]:,} episodes"
    if verdict == "not constant":
        again = curves.last_regret > before_last_third(first.curves.episodes[-1])
        cause = "exploration is too rare for the window" if again.mean() >= GROWING_SHARE else "unexplained"
        return f"{cause} ({within}, {again.sum()} of {len(again)} seeds have regret in it or later)"
    if longer.outcome == "flat":
        return f"the run was too short ({within}, regret ends by {curves.last_regret.max():,})"
    cause = "the radius is too small to keep optimism" if longer.pessimists else "still exploring"
    return (
        f"{cause} ({within}, {np.sum(~curves.flat)} seeds have late regret, {longer.pessimists} with V < V*)"
    )


def _cases(environment: Environment) -> Iterator[tuple[str, Environment, list[Any]]]:
    mdp, phi = environment.mdp, load_representation(environment, "phi")
    first, second = (split(phi, mdp, stage) for stage in (1, 2))
    yield "phi", environment, [phi]
    yield "split at 1, split at 2", environment, [first, second]
    yield "split at 1", environment, [first]
    if environment.settings["seed"] % 2:
        yield "deranked", environment, [derank(phi, mdp)]
    else:
        yield "misspecified", environment, [misspecify(phi, mdp, 0.2)]


def _algo(reps: list[Any]) -> str:
    return "lsvi_ucb" if len(reps) == 1 else "lsvi_leader"


def _describe(case: str, environment: Environment, reps: list[Any]) -> dict[str, Any]:
    analysis = run_analysis(environment, reps)
    verdict, settings = analysis.verdict(_algo(reps)), environment.settings
    return {
        "env_seed": settings["seed"],
        **{key: settings[key] for key in (*SIZES, "min_gap")},
        "case": case,
        "algo": _algo(reps),
        "verdict": "not constant" if verdict.impossible else verdict.guarantee,
        "gap_min": analysis.facts.gap_min,
        "lambda_plus": least(analysis.ensemble.least_lambda_plus),
        "critical_episode": verdict.critical_episode,
    }


def _summary(measured: Measured) -> dict[str, Any]:
    curves = measured.curves
    return {
        "regret": curves.final.mean(),
        "late_regret": late_regret(curves).mean(),
        "flat_share": curves.flat.mean(),
        "settling_episode": np.median(curves.last_regret),
        "outcome": measured.outcome,
    }


def _claims(table: pd.DataFrame) -> list[Claim]:
    claims = []
    for verdict, outcome in EXPECTED.items():
        agrees = table.loc[table["verdict"] == verdict, "outcome"] == outcome
        statement = f"regret is {outcome} in at least {AGREEING_SHARE:.0%} of the cases judged {verdict}"
        claims.append(
            Claim(statement, bool(agrees.mean() >= AGREEING_SHARE), f"{agrees.sum()} of {len(agrees)}")
        )
    # One case for each MDP, so that the points are independent.
    alone = table[table["case"] == "phi"]
    ease = alone["gap_min"] ** 2 * alone["lambda_plus"]
    correlation, chance = spearmanr(ease, alone["settling_episode"], alternative="less")
    evidence = f"rank correlation {correlation:.2f} over {len(alone)} MDPs, p = {chance:.1g}"
    return [
        *claims,
        Claim("LSVI-UCB becomes flat sooner where Δ_min²·λ₊ is larger", bool(chance < 0.05), evidence),
    ]
