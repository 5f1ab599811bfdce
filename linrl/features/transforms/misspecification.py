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


class _Numbers(Settings):
    amount: Annotated[NonNegative, Field(le=1)]
    seed: Index


@transform()
def misspecify(rep: Representation, mdp: MDP, amount: float, seed: int = 0, stages: Stages = None) -> Changes:
    """Tilt the features' column space at random until ‖T − ΦΦ⁺T‖ = amount·‖T‖.

    Norms are Frobenius, over the reachable pairs. ΦᵀΦ stays as it was, and with it the rank and the scale.
    """
    numbers = _Numbers.parse({"amount": amount, "seed": seed})

    def tilted(h: int) -> Floats:
        features, rows, reachable = rep.dense(h), targets(mdp, h), optimal_play(mdp).reachable[h]
        space = realizing_space(features, rows, mdp, h)
        pairs, coordinates = len(space.basis), space.basis.T @ rows[reachable.ravel()]
        if not coordinates.any():
            raise Inapplicable("every reward is zero and nothing follows, so any features fit")
        if pairs == space.rank:
            raise Inapplicable(f"{pairs} independent features fit anything on the {pairs} reachable pairs")
        # With few pairs there is room to tilt only some directions: take those that carry most of T.
        leading = singular_pairs(coordinates.T)[1][:, : pairs - space.rank]
        most = min(float(np.linalg.norm(leading.T @ coordinates) / np.linalg.norm(coordinates)), 1.0)
        if numbers.amount > most + 1e-12:
            raise Inapplicable(f"features of this rank leave room for an amount of at most {most:.3g}")
        inside = space.basis @ leading
        noise = np.random.default_rng([numbers.seed, h]).normal(size=(pairs, inside.shape[1]))
        # Aligning the noise with the features makes the result independent of the basis that LAPACK picks.
        held = inside.T @ features[reachable]
        frame = orthonormalized(held @ np.random.default_rng(0).normal(size=held.shape[::-1]))
        outside = orthonormalized(space.residuals(noise)) @ frame.T
        sine = min(numbers.amount / most, 1.0)
        changed = features.copy()
        changed[reachable] += ((np.sqrt(1 - sine**2) - 1) * inside + sine * outside) @ held
        return changed

    chosen = chosen_stages(stages, rep)
    return at_stages(chosen, tilted) if numbers.amount else {}
