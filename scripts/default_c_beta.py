"""Measures each default c_beta against multiples of it, for the tables of docs/environments.md.

Each cell is LSVI-LEADER's regret over 30,000 episodes and 8 seeds, as a percentage of the uniform policy's.
"""

from typing import Any

import numpy as np

from linrl.envs.base import Environment
from linrl.envs.loading import load_environment, load_representation
from linrl.execution.in_memory import simulate
from linrl.execution.jobs import make_job
from linrl.mdp import evaluate, solve

FACTORS = (0, 0.25, 0.5, 1, 2, 4)
SEEDS = 8
INSTANCE = 7
"""The rules were chosen on instances 0 to 2."""

BUILT_IN: list[tuple[str, dict[str, Any]]] = [
    ("two_stage", {}),
    ("simplex", {"seed": INSTANCE}),
    ("simplex", {"seed": INSTANCE, "horizon": 10, "dim": 8}),
    ("simplex", {"seed": INSTANCE, "candidates": 3}),
    ("bilinear", {"seed": INSTANCE}),
    ("linear_bandit", {"seed": INSTANCE}),
    ("block_mdp", {"seed": INSTANCE}),
    ("block_mdp", {"seed": INSTANCE, "horizon": 15}),
    ("bellman_closed", {"seed": INSTANCE}),
    ("river_swim", {}),
    ("deep_sea", {"seed": INSTANCE}),
    ("deep_sea", {"seed": INSTANCE, "size": 20}),
    ("combination_lock", {"seed": INSTANCE}),
    ("combination_lock", {"seed": INSTANCE, "horizon": 20}),
    ("gymnasium", {}),
    ("gymnasium", {"id": "CliffWalking-v1"}),
]
WITHOUT_A_DEFAULT: list[tuple[str, dict[str, Any], str]] = [
    ("two_stage", {}, "one_hot"),
    ("two_stage", {}, "phi1"),
    ("simplex", {"seed": INSTANCE}, "one_hot"),
    ("simplex", {"seed": INSTANCE}, "phi"),
    ("simplex", {"seed": INSTANCE, "states": 50}, "one_hot"),
    ("simplex", {"seed": INSTANCE, "states": 50}, "phi"),
    ("simplex", {"seed": INSTANCE, "states": 300, "dim": 8}, "phi"),
    ("block_mdp", {"seed": INSTANCE}, "one_hot"),
    ("block_mdp", {"seed": INSTANCE}, "phi"),
    ("combination_lock", {"seed": INSTANCE}, "one_hot"),
    ("combination_lock", {"seed": INSTANCE}, "phi"),
]


def print_row(label: str, environment: Environment, reps: Any) -> None:
    mdp, default = environment.mdp, make_job(environment, reps=reps).c_beta
    uniform = evaluate(mdp, np.full(mdp.rewards.shape, 1 / mdp.actions))
    scale = mdp.start @ (solve(mdp).values[0] - uniform[0]) / 100
    jobs = [make_job(environment, reps=reps, c_beta=factor * default) for factor in FACTORS]
    cells = [f"{simulate(job, SEEDS, n_jobs=1).mean() / scale:.1f}" for job in jobs]
    print(f"| `{label}` | {default:g} | {' | '.join(cells)} |", flush=True)


def print_header() -> None:
    print(f"\n| Problem | Default | {' | '.join(f'× {factor}' for factor in FACTORS)} |")
    print("|---" * (2 + len(FACTORS)) + "|")


def describe(name: str, settings: dict[str, Any]) -> str:
    return " ".join([name, *(f"{key}={value}" for key, value in settings.items() if key != "seed")])


def main() -> None:
    print_header()
    for name, settings in BUILT_IN:
        print_row(describe(name, settings), load_environment(name, **settings), None)
    print_header()
    for name, settings, rep in WITHOUT_A_DEFAULT:
        built = load_environment(name, **settings)
        print_row(
            f"{describe(name, settings)} reps={rep}", Environment(built.mdp), load_representation(built, rep)
        )


if __name__ == "__main__":
    main()
