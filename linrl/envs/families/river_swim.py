"""RiverSwim: a chain with a small reward downstream and a large one against the current."""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy import sparse

from linrl.base.limits import require_memory
from linrl.base.settings import Count, Index
from linrl.envs.base import Environment, Family
from linrl.mdp import Transitions


class RiverSwimFamily(Family):
    states: Annotated[Count, Field(ge=2)] = 6
    horizon: Count = 20
    seed: Index | None = None

    def build(self) -> Environment:
        states = self.states
        require_memory(400 * states, "the MDP")
        back, stay, forward = np.full(states - 1, 0.05), np.full(states, 0.6), np.full(states - 1, 0.35)
        stay[0], forward[0], back[-1] = 0.4, 0.6, 0.4
        swim = sparse.diags_array([back, stay, forward], offsets=[-1, 0, 1])
        drift = sparse.eye_array(states, format="csr")[np.maximum(np.arange(states) - 1, 0)]
        rewards = np.zeros(2 * states)
        rewards[0], rewards[-1] = 0.005, 1

        moves = np.tile([0, 1], (states, 1))
        if self.seed is not None:
            moves = np.random.default_rng(self.seed).permuted(moves, axis=1)
        rows = moves * states + np.arange(states)[:, None]
        transitions = Transitions.sparse(sparse.vstack([drift, swim], format="csr")[rows.ravel()])
        mdp = self.new_mdp(transitions, rewards[rows], np.arange(states) == 0, self.horizon)
        return Environment(mdp)
