"""Measures every table of docs/robust.md: python -m scripts.robust_targets [SECTION ...]

c_beta is tuned on instances and seeds apart from the reported ones. It all takes about seven minutes of CPU.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from linrl.agents.loading import load_algorithm
from linrl.engine.block import Block
from linrl.engine.job import Job
from linrl.envs.base import Environment
from linrl.envs.loading import load_environment, load_representation
from linrl.execution.in_memory import simulate
from linrl.execution.jobs import make_job
from linrl.experiments.comparison.tuning import tune
from linrl.experiments.studies.wrong_candidates import (
    beside_wrong_ones,
    example_faults,
    random_fault,
    random_like,
    scaled,
    with_stage,
)
from linrl.features import Representation, one_hot
from linrl.features.transforms import split
from linrl.parts.algorithm import Algorithm
from linrl.results.curves import confidence_interval

Case = tuple[Environment, Sequence[Any]]

ROBUST = load_algorithm("robust_leader")
RIVALS = {
    "first alone": load_algorithm("lsvi_ucb"),
    "lsvi_leader": load_algorithm("lsvi_leader"),
    "regret_balancing": load_algorithm("regret_balancing"),
    "robust_leader": ROBUST,
}
PARTS = ("evidence", "floor", "trials")
ABLATIONS = {f"no {part}": load_algorithm(ROBUST, **{part: None}) for part in PARTS}
ABLATIONS["radius only"] = load_algorithm(ROBUST, **dict.fromkeys(PARTS))

EXAMPLE, FAULTS = load_environment("two_stage"), example_faults()
RIGHT_SETS = ["phi1 phi2 phi4", "phi2 phi3 phi4", "mix_a mix_b"]
MIXED_FAULTS = ["under1 under2", "over1 alias2", "drop2 noise1", "under2 over2 noise1", "alias1 drop1 noise2"]
WRONG_SETS = [f"phi1 {names}" for names in [*FAULTS, *MIXED_FAULTS]]
FRESH = range(1000, 1025)
"""Instances that took no part in the design or the tuning. With 8 seeds each, they give 200 runs."""
SMALL, LARGE = (8, 3, 3, 3), (20, 4, 10, 8)


def example(names: str) -> Case:
    return EXAMPLE, [FAULTS.get(name, name) for name in names.split()]


def simplex(size: Sequence[int], seed: int) -> Environment:
    sizes = dict(zip(("states", "actions", "horizon", "dim"), size, strict=True))
    return load_environment("simplex", seed=seed, **sizes)


def with_wrong(environment: Environment) -> Case:
    phi = load_representation(environment, "phi")
    return environment, beside_wrong_ones(phi, environment.settings["seed"])


def with_right(environment: Environment) -> Case:
    phi = load_representation(environment, "phi")
    return environment, [phi, split(phi, environment.mdp), one_hot(environment.mdp)]


def job_for(algorithm: Algorithm, case: Case, c_beta: float | None = None) -> Job:
    environment, reps = case
    return make_job(environment, algorithm, list(reps[:1] if algorithm.takes == "one" else reps), c_beta)


def outcome(jobs: Sequence[Job], seeds: int) -> str:
    """The mean regret with its 95% interval (over instances, if there are several), and the flat runs."""
    finals, flat = [], []
    for n, job in enumerate(jobs):
        regret = simulate(job, range(n * seeds, (n + 1) * seeds), n_jobs=1)
        finals.append(regret.sum(axis=1))
        flat.append(~regret[:, 2 * job.episodes // 3 :].any(axis=1))
    mean, _, high = confidence_interval(np.mean(finals, axis=1) if len(jobs) > 1 else finals[0])
    return f"{mean:.1f} ± {high - mean:.1f} ({np.sum(flat)}/{np.size(flat)} flat)"


def tuned(
    algorithm: Algorithm, tuning: Sequence[Case], cases: Sequence[Case], grid: list[float], seeds: int = 8
) -> str:
    """At the c_beta with the least mean regret on the `tuning` cases."""
    trials = [tune(job_for(algorithm, case), grid, min(seeds, 32), n_jobs=1) for case in tuning]
    pooled = replace(trials[0], final=np.hstack([each.final for each in trials]))
    jobs = [job_for(algorithm, case, pooled.c_beta) for case in cases]
    return f"{outcome(jobs, seeds)} at {pooled.c_beta:g}{' (edge)' * bool(pooled.edge)}"


def row(*cells: object) -> None:
    print(*cells, sep=" | ", flush=True)


def family(
    make: Callable[[int], Case], instances: int, grid: list[float], algorithms: dict[str, Algorithm]
) -> None:
    tuning, cases = [make(seed) for seed in range(instances)], [make(seed) for seed in FRESH]
    for name, algorithm in algorithms.items():
        row(name, tuned(algorithm, tuning, cases, grid))


def on_example() -> None:
    names = list(RIVALS)[1:]
    row("phi1 alone", outcome([job_for(RIVALS["first alone"], example("phi1"))], 200))
    row("c_beta = 0.2", *names)
    for reps in [*RIGHT_SETS, *WRONG_SETS]:
        row(reps, *(outcome([job_for(RIVALS[name], example(reps))], 200) for name in names))


def on_example_tuned() -> None:
    row("tuned", *RIVALS)
    for reps in [RIGHT_SETS[0], RIGHT_SETS[2], WRONG_SETS[-2]]:
        cases, grid = [example(reps)], [0.01, 0.02, 0.05, 0.1, 0.2, 0.5]
        row(reps, *(tuned(each, cases, cases, grid, 200) for each in RIVALS.values()))
    for name, algorithm in ABLATIONS.items():
        sets = (RIGHT_SETS[0], WRONG_SETS[-2])
        row(f"{name}, at 0.2", *(outcome([job_for(algorithm, example(reps))], 200) for reps in sets))


def on_small_simplex() -> None:
    grid = [0.002, 0.005, 0.01, 0.02, 0.05, 0.1]
    family(lambda seed: with_wrong(simplex(SMALL, seed)), 8, grid, RIVALS | ABLATIONS)


def on_large_simplex() -> None:
    family(lambda seed: with_wrong(simplex(LARGE, seed)), 2, [0.0005, 0.001, 0.002, 0.005, 0.01], RIVALS)


def on_lock() -> None:
    grid = [0.002, 0.005, 0.01, 0.02, 0.05]
    family(
        lambda seed: with_wrong(load_environment("combination_lock", seed=seed)), 3, grid, RIVALS | ABLATIONS
    )


def on_right_simplex() -> None:
    family(lambda seed: with_right(simplex(SMALL, seed)), 6, [0.002, 0.005, 0.01, 0.02, 0.05, 0.1], RIVALS)


def on_random_faults() -> None:
    phi1, rng = load_representation(EXAMPLE, "phi1"), np.random.default_rng(1000)
    late = []
    for n in range(90):
        reps = [phi1, *(random_fault(phi1, rng, f"wrong{j}") for j in range(1 + n % 3))]
        regret = simulate(job_for(ROBUST, (EXAMPLE, reps)), range(48 * n, 48 * (n + 1)), n_jobs=1)
        late.append(regret[:, 20_000:].sum(axis=1))
    counts = np.count_nonzero(late, axis=1)
    row("late seeds of 48, in those of 90 sets that have any", counts[counts > 0])
    row("most regret in the last third", np.max(late))


def on_hard_cases() -> None:
    phi1 = load_representation(EXAMPLE, "phi1")
    for factor in (0.85, 0.84, 0.83, 0.82, 0.8):
        near_tie = with_stage(phi1, 1, scaled(phi1.dense(1), (0, 0), factor), "near_tie")
        row(f"near tie, {factor}", outcome([job_for(ROBUST, (EXAMPLE, [phi1, near_tie]))], 200))
    row("none right", outcome([job_for(ROBUST, example("under2 drop2"))], 200))
    row("default c_beta", *RIVALS)
    for name in ("river_swim", "deep_sea"):
        environment = load_environment(name)
        case = environment, beside_wrong_ones(load_representation(environment, environment.reps[0]), 0)
        row(name, *(outcome([job_for(each, case)], 8) for each in RIVALS.values()))


def by_count() -> None:
    def crowded(
        environment: Environment, true: str, make: Callable[..., Representation], n: int, seed: int
    ) -> Job:
        phi, rng = load_representation(environment, true), np.random.default_rng([seed, 1])
        return job_for(ROBUST, (environment, [phi, *(make(phi, rng, f"wrong{j}") for j in range(1, n))]))

    row("N", "example", "simplex")
    for n in (2, 4, 8, 16, 32, 64):
        faulty = [crowded(EXAMPLE, "phi1", random_fault, n, seed) for seed in FRESH[:12]]
        random = [crowded(simplex(SMALL, seed), "phi", random_like, n, seed) for seed in FRESH[:6]]
        row(n, outcome(faulty, 8), outcome(random, 8))


def cost() -> None:
    def microseconds(job: Job, seeds: int, episodes: int) -> float:
        block = Block(job, range(seeds))
        block.advance(episodes)
        return 1e6 * block.seconds / (seeds * episodes)

    row("µs for an episode of a seed", "lsvi_leader", "robust_leader", "ratio")
    cases = {
        "example": (example(RIGHT_SETS[0]), 30_000),
        "small simplex": (with_wrong(simplex(SMALL, 0)), 30_000),
        "large simplex": (with_wrong(simplex(LARGE, 0)), 5_000),
    }
    for name, (case, episodes) in cases.items():
        for seeds in (8, 1):
            jobs = [job_for(algorithm, case) for algorithm in (RIVALS["lsvi_leader"], ROBUST)]
            plain, robust = np.min(
                [[microseconds(job, seeds, episodes) for job in jobs] for _ in range(5)], 0
            )
            row(f"{name}, {seeds} seeds", f"{plain:.3f}", f"{robust:.3f}", f"{robust / plain:.2f}")


SECTIONS = {
    "example": on_example,
    "small": on_small_simplex,
    "lock": on_lock,
    "count": by_count,
    "large": on_large_simplex,
    "tuned": on_example_tuned,
    "faults": on_random_faults,
    "right": on_right_simplex,
    "hard": on_hard_cases,
    "cost": cost,
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(SECTIONS):
        sys.exit(f"error: the sections are {', '.join(SECTIONS)}")
    for section in sys.argv[1:] or SECTIONS:
        print(f"\n== {section}", flush=True)
        SECTIONS[section]()
