"""Plays a few episodes of an algorithm in several ways that must agree."""

from typing import Any

import cloudpickle
import numpy as np

from linrl.agents.lsvi_ucb import Optimistic
from linrl.base.errors import InputError
from linrl.engine.block import Block
from linrl.engine.job import Job
from linrl.execution.jobs import make_job
from linrl.execution.trial import independent_play, play, require_same, tried

CHECKED_EPISODES = 100


def check_algorithm(algo: Any, env: Any = "two_stage", reps: Any = None, **options: Any) -> list[str]:
    """Raise `InputError` for the first fault found, or return a line for each check that passed.

    The arguments are those of `make_job`.
    """
    return check_job(make_job(env, algo, reps, **options))


def check_job(job: Job) -> list[str]:
    episodes = min(job.episodes, CHECKED_EPISODES)
    _refuse_nan(Block(job, [0, 1]), episodes)
    job, _ = tried(job)
    expected = independent_play(job, episodes)
    passed = [
        f"its policies are valid for {episodes} episodes on {job.environment.name}",
        "a seed plays the same when run again",
        "a seed plays the same beside other seeds",
    ]
    block = Block(job, [0, 1])
    if not block.is_compiled:
        played = play(block, episodes // 2)
        require_same(
            expected,
            played + play(_moved(block), episodes - episodes // 2),
            f"{job.algorithm.name} plays differently once it has been pickled for a worker process",
            "pickling parts a NumPy view from its array, so keep only one of the two on self",
        )
        passed.append("it can move to a worker process")
    return passed


def _refuse_nan(block: Block, episodes: int) -> None:
    agent = block.agent
    if not isinstance(agent, Optimistic):
        return
    for _ in range(episodes):
        block.advance(1)
        for what, tables in (("radius", [agent.radii]), ("rule", [agent.q, agent.values])):
            if any(np.isnan(table.array).any() for table in tables):
                raise InputError(f"the {what} of {block.job.algorithm.name} is NaN in episode {block.done}")


def _moved(block: Block) -> Block:
    try:
        return cloudpickle.loads(cloudpickle.dumps(block))
    except Exception as error:
        raise InputError(
            f"{block.job.algorithm.name} cannot be pickled for a worker process ({error}); "
            "keep open files, locks and generators off self"
        ) from error
