"""Tunes every algorithm alike, then runs them all on seeds that the tuning never saw."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from linrl.base.arrays import Flags, digest
from linrl.base.errors import InputError
from linrl.base.files import safe_name
from linrl.base.settings import seed_list
from linrl.base.text import Label, Maths
from linrl.engine.job import Job
from linrl.envs.loading import load_environment
from linrl.execution.runner import Run, run_jobs
from linrl.experiments.comparison import tuning
from linrl.experiments.comparison.entrants import Entrant, make_entrants
from linrl.experiments.comparison.tuning import Criterion, Tuning
from linrl.results.selection import Result, load_runs

OUTLIER_FACTOR = 5
C_BETA = Maths("c_beta", r"c_\beta")

_log = logging.getLogger("linrl")


@dataclass(frozen=True, eq=False)
class Standing:
    """How one algorithm did."""

    name: Label
    job: Job
    """With the c_beta that was chosen."""
    tuning: Tuning | None
    result: Result
    """On the reported seeds."""

    @property
    def outliers(self) -> Flags:
        """Seeds with regret in the last third, and over `OUTLIER_FACTOR` times the median in all."""
        curves = self.result.curves
        return ~curves.flat & (curves.final > OUTLIER_FACTOR * np.median(curves.final))


@dataclass(frozen=True, eq=False)
class Comparison:
    standings: list[Standing]
    """In the order given. The first is the reference for differences."""
    folder: Path
    """Where its report belongs."""

    @property
    def results(self) -> list[Result]:
        return [each.result for each in self.standings]


def compare_algorithms(
    algos: Any,
    env: Any = "two_stage",
    reps: Any = None,
    episodes: int = 30_000,
    grid: Any = None,
    tuning_seeds: Any = 32,
    criterion: Criterion = "mean",
    seeds: Any = 100,
    n_jobs: int = -1,
    out: Path | str = "outputs",
    progress: bool = False,
) -> Comparison:
    """The arguments are the keys of `linrl compare`, or objects in their place."""
    environment, root = load_environment(env), Path(out).expanduser() / "comparisons"
    entrants = make_entrants(environment, algos, reps, episodes)
    seeds, trial_seeds = seed_list(seeds), tuning.tuning_seeds(tuning_seeds)
    grid = tuning.checked_grid(entrants[0].job, grid, criterion)
    if common := set(seeds) & set(trial_seeds):
        raise InputError(
            f"seed {min(common)} is in both seeds and tuning_seeds, which would flatter the tuned"
        )
    for entrant in entrants:
        Run(entrant.job, seeds, out, n_jobs)  # What does not fit is refused before the tuning.

    def tune(entrant: Entrant) -> Tuning:
        _log.info("Tuning %s: %d values on %d seeds.", entrant.name.render(), len(grid), len(trial_seeds))
        return tuning.tune(entrant.job, grid, trial_seeds, criterion, n_jobs, root / ".tuning", progress)

    tunings = [tune(each) if each.is_tuned else None for each in entrants]
    jobs = [
        replace(each.job, c_beta=tuned.c_beta) if tuned else each.job
        for each, tuned in zip(entrants, tunings, strict=True)
    ]
    _log.info("Running all on %d other seeds.", len(seeds))
    folders = run_jobs(jobs, seeds, out, n_jobs, progress)
    standings = []
    for entrant, job, tuned, folder in zip(entrants, jobs, tunings, folders, strict=True):
        scale = (", ", C_BETA, f" = {job.c_beta:g}") if job.algorithm.uses_c_beta else ()
        result = replace(load_runs(folder, seeds)[0], label=Label((*entrant.name.parts, *scale)))
        standings.append(Standing(entrant.name, job, tuned, result))
    runs = [(folder.record["hash"], each.is_tuned) for folder, each in zip(folders, entrants, strict=True)]
    identity = digest([runs, sorted(seeds), grid, trial_seeds, criterion])
    return Comparison(standings, root / f"{safe_name(environment.name)}-{identity[:10]}")
