"""Bilinear MDPs (Zhang et al., Def 3.2): p_h(s'|s,a) = φ_h(s,a)ᵀ M_h ψ(s').

They are simplex MDPs with μ_h = M_h Ψᵀ, where the rows of M_h and the columns of Ψ are Dirichlet draws.
"""

from dataclasses import replace

import numpy as np

from linrl.base.arrays import Floats
from linrl.base.errors import InputError
from linrl.base.settings import Count
from linrl.envs.base import Environment
from linrl.envs.families.simplex import SimplexFamily


class BilinearFamily(SimplexFamily):
    next_dim: Count = 5
    linear_rewards: bool = True

    def build(self) -> Environment:
        if self.next_dim > self.states:
            raise InputError(f"next_dim={self.next_dim} is above states={self.states}, so K_ψ has no inverse")
        if not self.linear_rewards and (self.min_gap or self.candidates):
            raise InputError("min_gap and candidates need linear_rewards=true")
        return replace(super().build(), extras={"next_state_features": self._psi_columns().T})

    def _psi_columns(self) -> Floats:
        return self._draw(np.random.default_rng([self.seed, 2]), self.next_dim, self.states)

    def _measures(self, rng: np.random.Generator) -> Floats:
        return self._draw(rng, self.horizon, self.dim, self.next_dim) @ self._psi_columns()

    def _rewards(self, rng: np.random.Generator, features: Floats, theta: Floats) -> Floats:
        if self.linear_rewards:
            return super()._rewards(rng, features, theta)
        return rng.random((self.horizon, self.states, self.actions))
