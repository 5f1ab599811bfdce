"""ELEANOR on the example (Papini et al., Thms 5 and 8), and its approximate solver against the exact one."""

from dataclasses import replace
from typing import Any

import numpy as np

from linrl.agents.loading import load_algorithm
from linrl.base.arrays import Floats
from linrl.base.files import write_text
from linrl.base.text import Label, as_latex, as_text, plus_minus, share
from linrl.engine.block import Block
from linrl.engine.job import Job
from linrl.execution.in_memory import simulate
from linrl.execution.jobs import make_job
from linrl.experiments.studies.base import Claim, SweepStudy, as_published
from linrl.experiments.studies.claims import is_constant, keeps_growing
from linrl.figures.regret import plot_regret
from linrl.lanes.table import tables_in
from linrl.results.curves import confidence_interval

SIMPLEX = {"name": "simplex", "family": "simplex", "dim": 3}
COMPARED: dict[str, dict[str, Any]] = {
    **{f"two_stage, {rep}": {"reps": rep} for rep in ("phi1", "phi2", "phi3", "phi4")},
    "three_stage, split_2": {"env": "three_stage", "reps": "split_2"},
    "simplex (3,3,3,3)": {"env": SIMPLEX | {"states": 3, "actions": 3, "horizon": 3}, "c_beta": 0.05},
    "simplex (4,2,4,3)": {"env": SIMPLEX | {"states": 4, "actions": 2, "horizon": 4}, "c_beta": 0.05},
}
COMPARED_EPISODES = 5000
ROUNDING = 1e-7


class Eleanor(SweepStudy):
    experiments = ("eleanor",)

    def run(self) -> list[Claim]:
        results = self.results()
        self.save(plot_regret(results))

        rows: list[dict[str, str | Label]] = []
        lowest = np.inf
        for name, problem in COMPARED.items():
            job = make_job(
                algo=as_published("eleanor"), episodes=min(self.episodes, COMPARED_EPISODES), **problem
            )
            gaps = shortfalls(job)
            lowest = min(lowest, gaps.min())
            rows.append(
                {
                    "Problem": name,
                    "Optimum found": share(int(np.sum(gaps < ROUNDING)), gaps.size),
                    "Mean shortfall": f"{gaps.clip(0).mean():.1e}",
                    "Largest": f"{gaps.max():.1e}",
                    "Regret, exact": self._regret(job),
                    "Regret, approximate": self._regret(approximated(job)),
                }
            )
        print(as_text(rows))
        write_text(self.stem("_solvers.tex"), as_latex(rows))
        bounded = Claim(
            "The approximate solver never exceeds the exact one's optimum",
            bool(lowest > -ROUNDING),
            f"the least shortfall is {lowest:.1e}",
        )
        return [is_constant(results[0]), *map(keeps_growing, results[1:]), bounded]

    def _regret(self, job: Job) -> Label:
        mean, _, high = map(float, confidence_interval(simulate(job, self.seeds, self.n_jobs).sum(axis=1)))
        return plus_minus(mean, high - mean)


def approximated(job: Job) -> Job:
    return replace(job, algorithm=load_algorithm(job.algorithm, solver="approximate"))


def shortfalls(job: Job) -> Floats:
    """The exact optimum less the approximate solver's value, [episodes, 8 seeds], on the latter's history."""
    exact, approximate = Block(job, range(8)), Block(approximated(job), range(8))
    gaps = np.empty((job.episodes, 8))
    for episode in range(job.episodes):
        for target, source in zip(_history(exact), _history(approximate), strict=True):
            if not target.access.read_only:
                target.array[...] = source.array
        gaps[episode] = _next_objective(exact) - _next_objective(approximate)
    return gaps


def _history(block: Block) -> list[Any]:
    """The tables that decide the next episode's program."""
    agent: Any = block.agent
    return [block.world.stream.state, *tables_in(agent.program.ridge)]


def _next_objective(block: Block) -> Floats:
    block.advance(1)
    agent: Any = block.agent
    return agent.program.values.array[0, block.world.trajectory.states.array[0], range(8)]
