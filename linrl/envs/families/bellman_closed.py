"""An MDP that is Bellman-closed (Papini et al., Asm 1) but not low-rank (Asm 2).

A state is a point t of an even grid on [0, 1]. An action (i, j) sets two dials, and

    φ(t, (i, j)) = [t·e_i, (1 − t)·e_j]        r_h = φᵀθ_h        E[t' | t, a] = φᵀm_h

where t' is φᵀm_h rounded at random to a neighbouring grid point. For any w, max_a φ(t, a)ᵀw is affine in
t, so its mean after a step is linear in φ: that is closure. The rounding makes p(t'|t, a) itself
non-linear in φ, and a value with a bonus is not affine in t, so the backups of LSVI-UCB leave the span.
"""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy import sparse

from linrl.base.arrays import Floats
from linrl.base.limits import require_memory
from linrl.base.settings import Count, Index
from linrl.envs.base import BernoulliFamily, Environment
from linrl.features import Representation
from linrl.mdp.transitions import SparseMatrix, Transitions


class BellmanClosedFamily(BernoulliFamily):
    states: Annotated[Count, Field(ge=3)] = 5
    choices: Annotated[Count, Field(ge=2)] = 2
    """The number of settings of each dial."""
    horizon: Annotated[Count, Field(ge=2)] = 2
    seed: Index = 0

    def build(self) -> Environment:
        states, choices, horizon = self.states, self.choices, self.horizon
        require_memory(8 * states * choices**2 * (4 * choices + 8 * horizon), "the MDP")
        rng = np.random.default_rng(self.seed)
        position = np.linspace(0, 1, states)[:, None, None]
        first = np.repeat(np.eye(choices), choices, axis=0)
        second = np.tile(np.eye(choices), (choices, 1))
        features = np.concatenate([position * first, (1 - position) * second], axis=2)
        theta, targets = rng.random((2, horizon, 2 * choices))
        # Within one cell of the grid rounding is linear, so each dial gets a setting that leads to an end.
        for end in (0, 1):
            targets[np.arange(horizon), end * choices + rng.integers(choices, size=horizon)] = end

        transitions = Transitions.sparse([_rounded_at_random(features @ m, states) for m in targets])
        rewards = np.stack([features @ weights for weights in theta])
        mdp = self.new_mdp(transitions, rewards, np.full(states, 1 / states))
        phi = Representation("phi", features, horizon, bellman_closed=True)
        return Environment(mdp, {"phi": phi}, ("phi",))


def _rounded_at_random(means: Floats, states: int) -> SparseMatrix:
    """Sparse rows on the two grid points around each mean, which keep that mean."""
    places = means.ravel() * (states - 1)
    # Rounding must not make a second grid point just reachable from a mean that lies on one.
    places = np.where(np.abs(places - places.round()) < 4e-16 * states, places.round(), places)
    below = np.minimum(places.astype(np.int64), states - 2)
    shares = np.column_stack([below + 1 - places, places - below]).ravel()
    columns = np.column_stack([below, below + 1]).ravel()
    rows = sparse.csr_array((shares, columns, 2 * np.arange(len(places) + 1)), (len(places), states))
    rows.eliminate_zeros()
    return rows
