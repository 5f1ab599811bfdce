"""Linear contextual bandits: one stage, on which LSVI-UCB is LinUCB and LSVI-LEADER is LEADER.

φ(s,a) = [1, x]/√2 and θ = [1, u]/√2, with x and u uniform on the unit sphere, so rewards lie in [0, 1].
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from linrl.base.limits import require_memory
from linrl.base.settings import Count
from linrl.envs.base import Environment
from linrl.envs.families.candidates import CandidateFamily
from linrl.features import Representation
from linrl.mdp.transitions import Transitions, deterministic_rows


class LinearBanditFamily(CandidateFamily):
    contexts: Count = 20
    actions: Count = 5
    dim: Annotated[Count, Field(ge=2)] = 6

    def build(self) -> Environment:
        contexts, pairs = self.contexts, self.contexts * self.actions
        require_memory(8 * pairs * (2 * self.dim + 4), "the MDP")
        vectors = np.random.default_rng(self.seed).normal(size=(1 + pairs, self.dim))
        vectors[:, 0] = np.linalg.norm(vectors[:, 1:], axis=1)
        vectors /= np.sqrt(2) * vectors[:, :1]
        theta = vectors[0]
        features = vectors[1:].reshape(contexts, self.actions, self.dim)
        unused = Transitions.sparse(deterministic_rows(np.zeros(pairs, np.int64), contexts))
        mdp = self.new_mdp(unused, features @ theta, np.full(contexts, 1 / contexts), 1)
        return self.environment(mdp, Representation("phi", features, 1))
