"""Reads the optimistic core of a block between episodes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from linrl.agents.lsvi_ucb import Optimistic
from linrl.base.arrays import Floats
from linrl.base.errors import InputError
from linrl.engine.block import Block
from linrl.engine.job import Job


class Bound(NamedTuple):
    """One candidate's part in the last plan, at one stage."""

    estimate: Floats
    """φᵀw, [S·A, lanes]"""
    radius: Floats
    bonus: Floats


def check_request(job: Job, setting: Any) -> None:
    """Check the key `diagnostics`, so that a refusal comes before the run."""
    if not isinstance(setting, bool):
        raise InputError(f"diagnostics={setting!r:.60}: should be true or false")
    if setting:
        find_core(Block(job, [0], dry=True))


def find_core(block: Block) -> Optimistic:
    cores, name = list(_cores_in(block.agent)), block.job.algorithm.name
    if len(cores) != 1 or len(cores[0].radii) != len(block.job.representations):
        raise InputError(
            f"diagnostics need an algorithm on one optimistic core, as lsvi_ucb, lsvi_leader, matrix_rl "
            f"and relex are, and {name} is not; leave diagnostics out"
        )
    if cores[0].policy is not block.agent.policy:
        raise InputError(
            f"diagnostics describe each episode's optimistic plan, and {name} does not follow it; "
            "leave diagnostics out"
        )
    return cores[0]


def read_bound(core: Optimistic, episode: int, h: int, j: int) -> Bound:
    """Learning leaves the weights and norms alone, so after an episode they are still those of its plan."""
    ridge = core.ridge
    features, weights = ridge.features[h, j].array, ridge.weights[h, j].array
    radius = np.broadcast_to(core.radius.at(episode, h, j), weights.shape[1])
    bonus = radius * np.sqrt(ridge.squared_norms[h, j].array.clip(0))
    return Bound(features @ weights if features.size else weights, radius, bonus)


def read_design(core: Optimistic, h: int, j: int) -> Floats:
    """Λ after the last episode, as R with RᵀR = Λ, [lanes, d, d], or if one-hot its diagonal, [lanes, d]."""
    ridge = core.ridge
    if ridge.features[h, j].array.size == 0:
        return ridge.counts.visits[h].array.T + ridge.regularization
    factor = np.moveaxis(ridge.factors[h, j].array, -1, 0)
    unit = np.triu(factor, 1) + np.eye(factor.shape[1])
    return unit / np.sqrt(np.diagonal(factor, axis1=1, axis2=2))[..., None]


def _cores_in(part: Any) -> Iterator[Optimistic]:
    if isinstance(part, Optimistic):
        yield part
    elif isinstance(part, tuple):
        for inner in part:
            yield from _cores_in(inner)
