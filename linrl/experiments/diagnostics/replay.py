"""Diagnostics come from playing stored seeds again, so asking for them cannot alter a curve."""

from pathlib import Path
from typing import Any

import numpy as np

from linrl.base.arrays import Integers
from linrl.base.errors import InputError
from linrl.engine.block import Block
from linrl.engine.job import Job
from linrl.execution.play import Sink, play_or_raise
from linrl.execution.pool import Pool
from linrl.execution.runner import Run
from linrl.experiments.diagnostics.core import check_request
from linrl.experiments.diagnostics.recorder import Recorder
from linrl.experiments.diagnostics.reference import Reference
from linrl.results.curves import Curve
from linrl.results.diagnostics import is_diagnosed
from linrl.results.folder import RunFolder
from linrl.results.rows import RowSums

POINTS_IN_A_DECADE = 8


def diagnose(
    job: Job, seeds: Any = 100, out: Path | str = "outputs", n_jobs: int = -1, progress: bool = False
) -> RunFolder:
    """Run and store a job as `run_jobs` does, and record what its optimistic learner believed.

    Args:
        job: What `make_job` returned.
        seeds: A count n, meaning 0 to n − 1, or a list.
        out: The root of the result folders.
        n_jobs: The cores to use; -1 is all.
        progress: Whether to show a progress bar.

    Returns:
        The run's folder, for `diagnostics_table` and the plots of diagnostics.
    """
    check_request(job, True)
    run = Run(job, seeds, out, n_jobs)
    play_or_raise([run], progress)
    replay(run, progress)
    return run.folder


def recorded_episodes(episodes: int) -> Integers:
    powers = 10 ** (np.arange(POINTS_IN_A_DECADE * np.log10(episodes)) / POINTS_IN_A_DECADE)
    return np.unique([*powers.round().astype(np.int64), episodes])


def replay(run: Run, progress: bool = False) -> None:
    """Record the seeds of a finished run that have no diagnostics yet."""
    if missing := [seed for seed in run.seeds if not is_diagnosed(run.folder, seed)]:
        play_or_raise([_Replay(run, missing)], progress)


class _Replay(Sink):
    def __init__(self, run: Run, seeds: list[int]) -> None:
        super().__init__(run.job, seeds, run.cores)
        self.folder, self.stored = run.folder, run.folder.curves()
        self.reference = Reference(run.job.environment.mdp, run.job.representations, run.job.reward_scale)

    def take(self, seeds: list[int], pool: Pool) -> None:
        block, rows = Block(self.job, seeds), RowSums(self.folder.rows)
        recorder, curves = Recorder(block, self.reference), [Curve(self.folder.rows) for _ in seeds]

        def play_until(episode: int) -> None:
            for columns in pool.chunks(block, episode):
                for curve, regret in zip(curves, rows.add(columns)["regret"], strict=True):
                    curve.extend(regret)

        for episode in recorded_episodes(self.job.episodes).tolist():
            play_until(episode - 1)
            recorder.look_ahead()
            play_until(episode)
            if pool.stopping.is_set():
                return
            recorder.record()
        for seed, curve, tables in zip(seeds, curves, recorder.tables(), strict=True):
            stored = self.stored.select([seed]).cumulative[0]
            if not np.allclose(curve.cumulative, stored, rtol=1e-9, atol=1e-12):
                raise InputError(
                    f"playing seed {seed} again does not give the regret in {self.folder.seed_path(seed)}, "
                    "so diagnostics would not describe it; delete that file to run the seed afresh"
                )
            self.folder.add_tables(seed, "diagnostics", tables)
