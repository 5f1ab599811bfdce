"""Diagnostics come from playing stored seeds again, so asking for them cannot alter a curve."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from linrl.base.arrays import Integers
from linrl.base.errors import InputError
from linrl.engine.block import Block
from linrl.engine.job import Job
from linrl.execution.pool import Pool
from linrl.execution.runner import Run, run_all
from linrl.execution.scheduling import block_size, split, worker_count
from linrl.experiments.diagnostics.core import check_request
from linrl.experiments.diagnostics.recorder import Recorder
from linrl.experiments.diagnostics.reference import Reference
from linrl.results.curves import Curve, Curves
from linrl.results.diagnostics import is_diagnosed
from linrl.results.folder import RunFolder
from linrl.results.rows import RowSums

POINTS_IN_A_DECADE = 8


def diagnose(
    job: Job, seeds: Any = 100, out: Path | str = "outputs", n_jobs: int = -1, progress: bool = False
) -> RunFolder:
    """Like `run_jobs` for one job, and each seed also gets the tables of `diagnostics_table`."""
    check_request(job, True)
    run = Run(job, seeds, out, n_jobs)
    run_all([run], progress)
    if run.error:
        raise run.error
    replay(run, progress)
    return run.folder


def recorded_episodes(episodes: int) -> Integers:
    powers = 10 ** (np.arange(POINTS_IN_A_DECADE * np.log10(episodes)) / POINTS_IN_A_DECADE)
    return np.unique([*powers.round().astype(np.int64), episodes])


def replay(run: Run, progress: bool = False) -> None:
    """Record the seeds of a finished run that have no diagnostics yet."""
    job, missing = run.job, [seed for seed in run.seeds if not is_diagnosed(run.folder, seed)]
    if not missing:
        return
    reference, stored = (
        Reference(job.environment.mdp, job.representations, job.reward_scale),
        run.folder.curves(),
    )
    width, block_bytes = block_size(job, len(missing))
    pool = Pool(worker_count(run.cores, 2 * block_bytes), len(missing) * job.episodes, progress)
    pool.run(partial(_replay_block, run, seeds, reference, stored, pool) for seeds in split(missing, width))


def _replay_block(run: Run, seeds: list[int], reference: Reference, stored: Curves, pool: Pool) -> None:
    block = Block(run.job, seeds)
    recorder, curves = Recorder(block, reference), [Curve(run.folder.rows) for _ in seeds]
    rows = RowSums(run.folder.rows)

    def play(until: int) -> None:
        if block.done < until:
            for columns in block.chunks(until):
                for curve, regret in zip(curves, rows.add(columns)["regret"], strict=True):
                    curve.extend(regret)
                pool.advance(columns["regret"].size)
                if pool.stopping.is_set():
                    return

    for episode in recorded_episodes(run.job.episodes).tolist():
        play(episode - 1)
        recorder.look_ahead()
        play(episode)
        if pool.stopping.is_set():
            return
        recorder.record()
    for seed, curve, tables in zip(seeds, curves, recorder.tables(), strict=True):
        if not np.allclose(curve.cumulative, stored.select([seed]).cumulative[0], rtol=1e-9, atol=1e-12):
            raise InputError(
                f"playing seed {seed} again does not give the regret in {run.folder.seed_path(seed)}, so "
                "diagnostics would not describe it; delete that file to run the seed afresh"
            )
        run.folder.add_tables(seed, "diagnostics", tables)
