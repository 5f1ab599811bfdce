"""The engine beside the JAX baseline, on one core, on the same draws."""

import statistics
from collections.abc import Iterator
from typing import Any

import numpy as np

from linrl.base.arrays import Floats
from linrl.engine.job import Job
from linrl.execution.jobs import make_job
from scripts.bench.common import (
    cpu_seconds,
    play,
    print_table,
    processor,
    simplex_job,
    use_one_core,
    with_dense_transitions,
)
from scripts.bench.jax_baseline import Layout, compile_run

SMALL, MEDIUM, LARGE = (20, 4, 10, 8), (100, 10, 10, 16), (1000, 10, 10, 32)
EPISODES = {SMALL: 1000, MEDIUM: 100, LARGE: 10}
"""For 100 seeds; a single seed runs twenty times as many."""
LAYOUTS = {
    100: [Layout(True, False, False), Layout(False, True, False), Layout(False, True, True)],
    1: [Layout(False, False, True), Layout(False, True, True)],
}


def quickest_jax(job: Job, seeds: int) -> tuple[Any, Floats]:
    layouts = [compile_run(job, seeds, layout) for layout in LAYOUTS[seeds]]
    regrets = [run() for run in layouts]  # A first call is slower.
    return min(layouts, key=cpu_seconds), regrets[0]


def row(name: str, job: Job, seeds: int, engine: float, baseline: float) -> dict[str, Any]:
    return {
        "Problem": name,
        "Algorithm": job.algorithm.label,
        "Seeds": seeds,
        "linrl, µs": engine,
        "JAX, µs": baseline,
        "Speed-up": f"{baseline / engine:.1f}x",
    }


def compare(name: str, job: Job, seeds: int) -> Iterator[dict[str, Any]]:
    baseline, expected = quickest_jax(job, seeds)
    jobs = [job]
    if job.algorithm.name == "lsvi_leader":  # Robust LEADER does all of this work, and more.
        jobs.append(make_job(job.environment, "robust_leader", list(job.representations), None, job.episodes))
    for timed in jobs:
        regret = play(timed, seeds)[1]
        # Taking turns spreads any drift in the machine's speed over both.
        rounds = [[play(timed, seeds)[0], cpu_seconds(baseline)] for _ in range(3)]
        engine, jax = (1e6 * statistics.median(times) / regret.size for times in zip(*rounds, strict=True))
        same = np.isclose(regret, expected, rtol=0, atol=1e-9).all(axis=1).sum()
        yield row(name, timed, seeds, engine, jax) | {"Equal curves": same if timed is job else ""}


def first_episodes() -> Iterator[dict[str, Any]]:
    for seeds, factor in ((100, 1), (1, 20)):
        for algo, candidates in (("lsvi_ucb", 0), ("lsvi_leader", 3), ("relex", 3)):
            yield from compare("two_stage", make_job(algo=algo), seeds)
            for sizes, episodes in EPISODES.items():
                yield from compare(str(sizes), simplex_job(sizes, algo, candidates, episodes * factor), seeds)
        dense = with_dense_transitions(simplex_job(MEDIUM, episodes=EPISODES[MEDIUM] * factor))
        yield from compare(f"{MEDIUM}, dense", dense, seeds)


def whole_runs() -> Iterator[dict[str, Any]]:
    """JAX does the same work in every episode, so a short run times it."""
    for algo, candidates in (("lsvi_ucb", 0), ("lsvi_leader", 3), ("relex", 3)):
        short = simplex_job(MEDIUM, algo, candidates, EPISODES[MEDIUM])
        baseline = 1e6 * cpu_seconds(quickest_jax(short, 100)[0]) / (100 * short.episodes)
        for episodes in (30_000, 1_000_000) if algo == "lsvi_ucb" else (30_000,):
            job = simplex_job(MEDIUM, algo, candidates, episodes)
            play(short, 8)
            yield row(f"{episodes:,} episodes", job, 8, 1e6 * play(job, 8)[0] / (8 * episodes), baseline)


if __name__ == "__main__":
    use_one_core()
    print_table(f"CPU time for one episode of one seed, early in a run ({processor()})", first_episodes())
    print_table(f"Over a whole run of {MEDIUM}", whole_runs())
