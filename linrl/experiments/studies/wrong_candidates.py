"""Candidates that are not realizable, to put beside true ones. Pairs are (state, action), counted from 0."""

import numpy as np

from linrl.base.arrays import Floats
from linrl.envs.loading import load_environment, load_representation
from linrl.features import Representation

Pair = tuple[int, int]


def with_stage(rep: Representation, h: int, features: Floats, name: str) -> Representation:
    return Representation(name, [*rep.stages[:h], features, *rep.stages[h + 1 :]])


def scaled(features: Floats, pair: Pair, factor: float) -> Floats:
    changed = features.copy()
    changed[pair] *= factor
    return changed


def aliased(features: Floats, pair: Pair, like: Pair) -> Floats:
    changed = features.copy()
    changed[pair] = features[like]
    return changed


def example_faults() -> dict[str, Representation]:
    """phi1 with each of five faults at each stage, under names such as under2."""
    phi1, rng = load_representation(load_environment("two_stage"), "phi1"), np.random.default_rng(0)
    faults = {}
    # At both stages, action 0 is the best in state 0 and the poor one in state 1.
    for h in range(2):
        features = phi1.dense(h)
        changes = {
            "under": scaled(features, (0, 0), 0.1),
            "over": scaled(features, (1, 0), 1.5),
            "alias": aliased(features, (1, 0), (0, 0)),
            "drop": features[..., :1],
            "noise": rng.random(features.shape),
        }
        for kind, changed in changes.items():
            faults[f"{kind}{h + 1}"] = with_stage(phi1, h, changed, f"{kind}{h + 1}")
    return faults


def random_like(rep: Representation, rng: np.random.Generator, name: str = "random") -> Representation:
    """Fresh draws from the simplex. They fit a constant, so they are harder to refute than plain noise."""
    return Representation(
        name, [rng.dirichlet(np.ones(stage.shape[2]), stage.shape[:2]) for stage in rep.stages]
    )


def truncated(rep: Representation) -> Representation:
    """The first half of the coordinates, rounded up."""
    return Representation("truncated", [rep.dense(h)[..., : (d + 1) // 2] for h, d in enumerate(rep.dims)])


def beside_wrong_ones(rep: Representation, seed: int) -> list[Representation]:
    return [rep, random_like(rep, np.random.default_rng([seed, 1])), truncated(rep)]
