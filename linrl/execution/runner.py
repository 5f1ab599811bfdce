"""Runs jobs over their seeds into result folders, sharing one pool."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from linrl.base.errors import InputError
from linrl.base.limits import require_disk, require_memory
from linrl.base.settings import core_count, is_integer, seed_list
from linrl.engine.block import Block
from linrl.engine.job import Job
from linrl.execution.identity import describe, folder_path, store_inputs, with_data
from linrl.execution.pool import Pool, interruptibly
from linrl.execution.scheduling import block_size, connected, new_pool, split
from linrl.execution.trial import inputs_of_job, tried
from linrl.results.curves import episode_grid
from linrl.results.draft import Draft, resumable_blocks
from linrl.results.folder import RunFolder
from linrl.results.rows import Rows
from linrl.results.seed_file import DamagedFile

CHECKPOINT_SECONDS = 10.0
QUICK_CHECKPOINT_BYTES = 2**27
"""State up to this size is saved on Ctrl-C too."""


class Run:
    """A job with the seeds asked of it. Making one checks that it fits, and writes nothing."""

    folder: RunFolder

    def __init__(
        self, job: Job, seeds: Any = 100, out: Path | str = "outputs", n_jobs: int = -1, record_every: int = 1
    ) -> None:
        self.seeds, self.cores = seed_list(seeds), core_count(n_jobs)
        if not is_integer(record_every) or record_every < 1:
            raise InputError(f"record_every={record_every!r}: should be a number of episodes, 1 or more")
        rows = Rows(job.episodes, min(int(record_every), job.episodes))
        require_memory(24 * len(self.seeds) * len(episode_grid(rows.total)), "the summary across seeds")
        job, start = tried(job)
        self.job, self.inputs = job, inputs_of_job(job)
        folder_of = partial(folder_path, Path(out).expanduser())
        self.record = describe(job, rows.every)
        if start and self.inputs:
            self.record = with_data(self.record, start, self.inputs, folder_of)
        self.record["config"] |= {"seeds": self.seeds, "n_jobs": int(n_jobs), "out": str(out)}
        self.record |= {"simulation_seconds": 0.0, "simulated_episodes": 0}
        self.path = folder_of(self.record)
        stored: list[int] = []
        if (self.path / "run.json").exists():
            self.folder = RunFolder(self.path)
            stored = self.folder.finished()
        self.missing = sorted(set(self.seeds) - set(stored))
        # A row takes about the episode's digits and at least ",0.0\n".
        self.disk_bytes = len(self.missing) * rows.total * (len(str(job.episodes)) + 4)
        require_disk(self.disk_bytes, self.path)
        self.width, self.block_bytes = (
            block_size(job, len(self.missing), self.cores) if self.missing else (1, 0)
        )
        self.error: Exception | None = None
        """Why it failed, if it did."""
        self._tally = threading.Lock()
        self._blocks_left, self._seconds, self._played = 0, 0.0, 0

    def compile(self, done: set[Any]) -> None:
        """So that a wait or a failure comes before any folder. `done` is shared by the runs of a sweep."""
        if (
            self.missing
            and (key := (type(self.job.algorithm), repr(self.job.algorithm), self.width)) not in done
        ):
            first = split(self.missing, self.width)[0]
            interruptibly(lambda: Block(self.job, first, dry=True).loop)
            done.add(key)

    def start(self) -> list[list[int]]:
        """Open the folder, and return the blocks of seeds to run."""
        if self.missing:
            self._store_inputs()
        if hasattr(self, "folder"):
            self.folder.request(self.record)
        else:
            self.folder = RunFolder.create(self.path, self.record)
        blocks, left, asked = [], set(self.missing), set(self.seeds)
        for seeds in resumable_blocks(self.folder):
            if not left.isdisjoint(seeds) and asked.issuperset(seeds):
                blocks.append(seeds)
                left -= set(seeds)
        blocks += split(sorted(left), self.width)
        self._blocks_left = len(blocks)
        if not blocks:
            self.folder.summarize()
        return blocks

    def run_block(self, seeds: list[int], pool: Pool) -> None:
        try:
            if self.error is None and not pool.stopping.is_set():
                self._run_block(seeds, pool)
            with self._tally:
                self._blocks_left -= 1
                is_last = self._blocks_left == 0
            if is_last:
                self.close()
        except Exception as error:
            self.error = self.error or error

    def close(self) -> None:
        with self._tally:
            seconds, played, self._seconds, self._played = self._seconds, self._played, 0.0, 0
        if played:
            self.folder.add_time(seconds, played)
            self.folder.summarize()
            resumable_blocks(self.folder)

    def _store_inputs(self) -> None:
        if self.inputs:
            store_inputs(self.path, self.inputs)

    def _run_block(self, seeds: list[int], pool: Pool) -> None:
        draft = Draft(self.folder, seeds)
        with draft.lock.acquire(cancel_check=pool.stopping.is_set):
            if all(map(self.folder.is_finished, seeds)):  # By another run, while this one waited.
                pool.advance(len(seeds) * self.job.episodes)
                return
            block = self._open(draft)
            resumed_at = block.done
            pool.advance(len(seeds) * resumed_at)
            try:
                self._play(block, draft, pool)
            finally:
                if not draft.checkpoint.exists():
                    draft.discard()
                with self._tally:
                    self._seconds += block.seconds
                    self._played += len(seeds) * (block.done - resumed_at)

    def _open(self, draft: Draft) -> Block:
        if draft.checkpoint.exists():
            with suppress(DamagedFile):
                resumed = Block(self.job, draft.seeds)
                resumed.done = draft.resume(resumed.state())
                return resumed
        draft.begin()
        return Block(self.job, draft.seeds)

    def _play(self, block: Block, draft: Draft, pool: Pool) -> None:
        due = time.monotonic() + CHECKPOINT_SECONDS
        for columns in pool.chunks(block):
            draft.append(columns)
            now = time.monotonic()
            if now > due and block.is_compiled and block.done < self.job.episodes:
                self._store_inputs()
                draft.save(block.state())
                # Saving large state takes at most a twentieth of the time.
                due = now + max(CHECKPOINT_SECONDS, 20 * (time.monotonic() - now))
        self._store_inputs()
        if block.done == self.job.episodes:
            side_tables = partial(self.job.algorithm.side_tables, self.job.problem, block.agent)
            draft.publish([side_tables(lane) for lane in range(len(block.seeds))])
        elif block.is_compiled and block.arena.bytes < QUICK_CHECKPOINT_BYTES:
            draft.save(block.state())


def run_all(runs: Sequence[Run], progress: bool = False, cluster: Any = None) -> None:
    """Run the missing seeds of every run in one pool. A run that fails sets its `error`; the others go on."""
    if not runs:
        return
    require_disk(sum(run.disk_bytes for run in runs), runs[0].path)
    cores, blocks, compiled = min(run.cores for run in runs), [], set[Any]()
    with connected(cluster if any(run.missing for run in runs) else None, cores) as workers:
        for run in runs:
            try:
                if workers is None:
                    run.compile(compiled)
                blocks += [(run, seeds) for seeds in run.start()]
            except Exception as error:
                run.error = error
        episodes = sum(len(seeds) * run.job.episodes for run, seeds in blocks)
        pool = new_pool(len(blocks), max(run.block_bytes for run in runs), episodes, cores, progress, workers)
        try:
            pool.run(partial(run.run_block, seeds, pool) for run, seeds in blocks)
        finally:
            for run in runs:
                with suppress(OSError):  # The failure that left it open is the one to report.
                    run.close()


def run_jobs(
    jobs: Sequence[Job],
    seeds: Any = 100,
    out: Path | str = "outputs",
    n_jobs: int = -1,
    progress: bool = False,
    record_every: int = 1,
    cluster: Any = None,
) -> list[RunFolder]:
    """Store each job's seeds under `out`, reusing those already there, and return the folders."""
    runs = [Run(job, seeds, out, n_jobs, record_every) for job in jobs]
    run_all(runs, progress, cluster)
    for run in runs:
        if run.error:
            raise run.error
    return [run.folder for run in runs]
