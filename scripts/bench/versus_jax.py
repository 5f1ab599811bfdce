"""The engine beside the JAX baseline, on one core, on the same draws."""

import statistics
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from linrl.engine.job import Job
from linrl.execution.in_memory import simulate
from linrl.execution.jobs import make_job
from scripts.bench.common import cpu_seconds, play, print_table, simplex_job, use_one_core
from scripts.bench.floor import floor_microseconds

EPISODES = {(20, 4, 10, 8): 2000, (100, 10, 10, 16): 200, (1000, 10, 10, 32): 20}
"""For 100 seeds; a single seed runs ten times as many. The engine is slowest early, while policies change."""


def compare(name: str, job: Job, seeds: int) -> dict[str, Any]:
    from scripts.bench.jax_baseline import compile_run

    layouts = [compile_run(job, seeds, seeds_last) for seeds_last in (True, False)]
    expected, regret = layouts[0](), play(job, seeds)[1]
    layouts[1]()
    # Taking turns spreads any drift in the machine's speed over both.
    rounds = [[play(job, seeds)[0], *map(cpu_seconds, layouts)] for _ in range(3)]
    engine, *baselines = (1e6 * statistics.median(times) / regret.size for times in zip(*rounds, strict=True))
    same = np.isclose(regret, expected, rtol=0, atol=1e-9).all(axis=1).sum()
    return {
        "Problem": name,
        "Algorithm": job.algorithm.label,
        "Seeds": seeds,
        "linrl, µs": engine,
        "JAX, µs": min(baselines),
        "Speed-up": f"{min(baselines) / engine:.1f}x",
        "Above the floor": f"{engine / floor_microseconds(job):.1f}x",
        "Equal curves": f"{same} of {seeds}",
    }


def comparisons() -> Iterator[dict[str, Any]]:
    for seeds in (100, 1):
        for algo, candidates in (("lsvi_ucb", 0), ("lsvi_leader", 3)):
            yield compare("two_stage", make_job(algo=algo), seeds)
            for sizes, episodes in EPISODES.items():
                job = simplex_job(sizes, algo, candidates, episodes * (10 if seeds == 1 else 1))
                yield compare(str(sizes), job, seeds)


def learning() -> Iterator[dict[str, Any]]:
    for sizes in list(EPISODES)[:2]:
        job = simplex_job(sizes, episodes=30_000)
        uniform = replace(make_job(job.environment, "uniform"), episodes=job.episodes)
        regrets = [float(simulate(each, 8).sum(axis=1).mean()) for each in (job, uniform)]
        yield {
            "Problem": str(sizes),
            "c_beta": job.c_beta,
            "LSVI-UCB": regrets[0],
            "Uniform policy": regrets[1],
        }


if __name__ == "__main__":
    use_one_core()
    print_table("CPU time for one episode of one seed", comparisons())
    print_table("Regret after 30,000 episodes at the c_beta that was timed", learning())
