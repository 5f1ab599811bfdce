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
    """The outcome of `compare_algorithms`."""

    standings: list[Standing]
    """In the order given. The first is the reference for differences."""
    folder: Path
    """Where its report belongs."""

    @property
    def results(self) -> list[Result]:
        return [standing.result for standing in self.standings]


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
    cluster: Any = None,
) -> Comparison:
    """Compare algorithms fairly: tune each one's c_beta on some seeds, then run them all on other seeds.

    c_beta scales how much an algorithm explores. Every algorithm gets the same values to choose from.

    Args:
        algos: A list of algorithms. An entry is a name, a Python file, an algorithm from `load_algorithm`, or
            a dict with settings, such as {"algo": "lsvi_ucb", "reps": "phi2"}. An entry that gives its own
            "c_beta" is not tuned. Differences are measured from the first.
        env: An environment's name or file, an `Environment` or an `MDP`.
        reps: The representations; by default, the environment's own. If they are given, an algorithm that
            takes only one enters once for each.
        episodes: The number of episodes in each run.
        grid: The values of c_beta to try. By default, …, 0.1, 0.2, 0.5, 1, … around the environment's own.
        tuning_seeds: A count, meaning seeds from 1,000,000 on, or a list.
        criterion: Choose the c_beta with the least "mean" final regret, or with the least on its "worst"
            seed.
        seeds: The seeds to report: a count n, meaning 0 to n − 1, or a list. None may be a tuning seed.
        n_jobs: The number of cores to use, or -1 for all.
        out: The folder under which runs are stored. Those already there are reused.
        progress: Whether to show a progress bar.
        cluster: "local", the address of a Dask scheduler, or a Dask client.

    Returns:
        The comparison, for `comparison_table`, `paired_differences` and `write_report`. Its `results` can go
        to `plot_regret`.

    Example:
        >>> import linrl
        >>> comparison = linrl.compare_algorithms(
        ...     ["lsvi_ucb", "uniform"], episodes=200, grid=[0.1, 1], tuning_seeds=4, seeds=4
        ... )
        >>> linrl.comparison_table(comparison)["tuned"].tolist()
        [True, False]
    """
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
        return tuning.tune(
            entrant.job, grid, trial_seeds, criterion, n_jobs, root / ".tuning", progress, cluster
        )

    tunings = [tune(entrant) if entrant.is_tuned else None for entrant in entrants]
    jobs = [
        replace(entrant.job, c_beta=tuned.c_beta) if tuned else entrant.job
        for entrant, tuned in zip(entrants, tunings, strict=True)
    ]
    _log.info("Running all on %d other seeds.", len(seeds))
    folders = run_jobs(jobs, seeds, out, n_jobs, progress, cluster=cluster)
    standings = []
    for entrant, job, tuned, folder in zip(entrants, jobs, tunings, folders, strict=True):
        scale = (", ", C_BETA, f" = {job.c_beta:g}") if job.algorithm.uses_c_beta else ()
        result = replace(load_runs(folder, seeds)[0], label=Label((*entrant.name.parts, *scale)))
        standings.append(Standing(entrant.name, job, tuned, result))
    runs = [
        (folder.record["hash"], entrant.is_tuned) for folder, entrant in zip(folders, entrants, strict=True)
    ]
    identity = digest([runs, sorted(seeds), grid, trial_seeds, criterion])
    return Comparison(standings, root / f"{safe_name(environment.name)}-{identity[:10]}")
