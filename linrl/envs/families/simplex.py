"""Random low-rank MDPs whose features lie on the probability simplex.

    p_h(s'|s,a) = φ_h(s,a)ᵀμ_h(s')        r_h(s,a) = φ_h(s,a)ᵀθ_h        (Papini et al., Asm 2)

φ_h(s,a) and each row of μ_h are Dirichlet draws, θ_h is uniform on [0, 1]^d, and the start is uniform.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from linrl.base.arrays import Floats
from linrl.base.errors import InputError
from linrl.base.limits import require_memory
from linrl.base.settings import Count, NonNegative, Number
from linrl.envs.base import Environment
from linrl.envs.families.candidates import CandidateFamily
from linrl.features import Representation
from linrl.mdp import Transitions


class SimplexFamily(CandidateFamily):
    states: Count = 20
    actions: Count = 4
    horizon: Count = 5
    dim: Count = 4
    concentration: Annotated[Number, Field(ge=0.05, le=100)] = 1.0
    min_gap: Annotated[NonNegative, Field(le=1)] = 0.0
    shared_features: bool = False

    def build(self) -> Environment:
        if self.min_gap and self.shared_features:
            raise InputError("min_gap moves each stage's features, so it cannot go with shared_features")
        if self.min_gap and self.dim == 1 and self.actions > 1:
            raise InputError("with dim=1 all actions are equally good, so min_gap must be 0")
        stages = () if self.shared_features else (self.horizon,)
        pairs = self.states * self.actions
        entries = pairs * self.dim * (1 if self.shared_features else self.horizon)
        require_memory(8 * (entries + self.horizon * (self.dim * self.states + pairs)), "the MDP")

        rng = np.random.default_rng(self.seed)
        features = self._draw(rng, *stages, self.states, self.actions, self.dim)
        measures = self._measures(rng)
        theta = rng.random((self.horizon, self.dim))
        if self.min_gap:
            _open_gaps(features, measures, theta, self.min_gap)
        rewards = self._rewards(rng, features, theta)
        start = np.full(self.states, 1 / self.states)
        for array in (features, measures, rewards):
            array.flags.writeable = False  # So that nothing copies them.
        mdp = self.new_mdp(Transitions.factored(features, measures), rewards, start)
        return self.environment(mdp, Representation("phi", features, self.horizon))

    def _draw(self, rng: np.random.Generator, *shape: int) -> Floats:
        """Random distributions along the last axis."""
        return rng.dirichlet(np.full(shape[-1], self.concentration), shape[:-1])

    def _measures(self, rng: np.random.Generator) -> Floats:
        return self._draw(rng, self.horizon, self.dim, self.states)

    def _rewards(self, rng: np.random.Generator, features: Floats, theta: Floats) -> Floats:
        rows = features.reshape(-1, self.states * self.actions, self.dim)
        return (rows @ theta[..., None]).reshape(self.horizon, self.states, self.actions)


def _open_gaps(features: Floats, measures: Floats, theta: Floats, min_gap: float) -> None:
    """Move features towards the best or the worst corner of the simplex until no gap is below `min_gap`."""
    values = np.zeros(features.shape[1])
    for h in reversed(range(len(features))):
        future = measures[h] @ values
        if np.ptp(theta[h] + future) < 2 * min_gap:
            theta[h, np.argsort(future)[[0, -1]]] = 0, 1
        corners = theta[h] + future
        q = features[h] @ corners
        values = np.maximum(q.max(axis=1), min(corners.min() + min_gap, corners.max()))
        wanted = np.minimum(q, np.maximum(values[:, None] - min_gap, corners.min()))
        wanted[np.arange(len(q)), q.argmax(axis=1)] = values
        corner = np.where(wanted > q, corners.argmax(), corners.argmin())
        share = np.divide(wanted - q, corners[corner] - q, out=np.zeros_like(q), where=wanted != q).clip(0, 1)
        features[h] *= 1 - share[..., None]
        features[h][(*np.indices(q.shape), corner)] += share
