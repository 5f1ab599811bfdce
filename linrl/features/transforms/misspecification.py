"""Features that are wrong by a given amount."""

from typing import Annotated

import numpy as np
from pydantic import Field

from linrl.base.arrays import Floats
from linrl.base.settings import Index, NonNegative, Settings
from linrl.features.representation import Representation
from linrl.features.spans import singular_pairs
from linrl.features.targets import targets
from linrl.features.transforms.base import Changes, Inapplicable, Stages, at_stages, chosen_stages, transform
from linrl.features.transforms.coordinates import orthonormalized
from linrl.features.transforms.unisoft import realizing_space
from linrl.mdp import MDP
from linrl.mdp.occupancy import optimal_play


class _Options(Settings):
    amount: Annotated[NonNegative, Field(le=1)]
    seed: Index


@transform()
def misspecify(rep: Representation, mdp: MDP, amount: float, seed: int = 0, stages: Stages = None) -> Changes:
    """Tilt the features at random, so that the rewards and transitions are no longer linear in them.

    With T the rewards and transitions of the reachable pairs and Φ their features, the result has
    ‖T − ΦΦ⁺T‖ = amount·‖T‖ in the Frobenius norm.

    Args:
        rep: A low-rank representation.
        mdp: The MDP that `rep` is for.
        amount: The relative error of the best linear fit, from 0 to 1.
        seed: The seed of the random directions.
        stages: The stage or stages to change, counted from 1. By default, all.

    Returns:
        A representation with the same ΦᵀΦ, and so the same dimension, rank and scale.
    """
    options = _Options.parse({"amount": amount, "seed": seed})

    def tilted(h: int) -> Floats:
        features, rows = rep.dense(h), targets(mdp, h)
        reachable = optimal_play(mdp).reachable[h]
        space = realizing_space(features, rows, mdp, h)
        pairs = len(space.basis)
        coordinates = space.basis.T @ rows[reachable.ravel()]
        if not coordinates.any():
            raise Inapplicable("every reward is zero and nothing follows, so any features fit")
        if pairs == space.rank:
            raise Inapplicable(f"{pairs} independent features fit anything on the {pairs} reachable pairs")
        # With few pairs there is room to tilt only some directions: take those that carry most of T.
        leading = singular_pairs(coordinates.T)[1][:, : pairs - space.rank]
        most = min(float(np.linalg.norm(leading.T @ coordinates) / np.linalg.norm(coordinates)), 1.0)
        if options.amount > most + 1e-12:
            raise Inapplicable(f"features of this rank leave room for an amount of at most {most:.3g}")
        inside = space.basis @ leading
        noise = np.random.default_rng([options.seed, h]).normal(size=(pairs, inside.shape[1]))
        # Aligning the noise with the features makes the result independent of the basis that LAPACK picks.
        held = inside.T @ features[reachable]
        frame = orthonormalized(held @ np.random.default_rng(0).normal(size=held.shape[::-1]))
        outside = orthonormalized(space.residuals(noise)) @ frame.T
        sine = min(options.amount / most, 1.0)
        changed = features.copy()
        changed[reachable] += ((np.sqrt(1 - sine**2) - 1) * inside + sine * outside) @ held
        return changed

    chosen = chosen_stages(stages, rep)
    return at_stages(chosen, tilted) if options.amount else {}
