"""A combination lock: one secret action at each stage keeps the learner on the way to a reward of 1.

Any other action pays `decoy` once and leads to a dead end. Dithering opens the lock once in A^H episodes.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from linrl.base.limits import require_memory
from linrl.base.settings import Count, Index, NonNegative
from linrl.envs.base import BernoulliFamily, Environment
from linrl.features import Representation
from linrl.mdp import Transitions

ON_TRACK, DEAD_END = 0, 1


class CombinationLockFamily(BernoulliFamily):
    actions: Count = 4
    horizon: Count = 8
    decoy: Annotated[NonNegative, Field(lt=1)] = 0.1
    seed: Index = 0

    def build(self) -> Environment:
        require_memory(16 * self.actions * (self.actions + 3 * self.horizon), "the MDP")
        secret = np.random.default_rng(self.seed).integers(self.actions, size=self.horizon)
        stays = np.zeros((self.horizon, 2, self.actions))
        stays[np.arange(self.horizon), ON_TRACK, secret] = 1
        rewards = np.zeros_like(stays)
        rewards[:, ON_TRACK] = self.decoy * (1 - stays[:, ON_TRACK])
        rewards[-1] += stays[-1]
        mdp = self.new_mdp(Transitions.dense(np.stack([stays, 1 - stays], axis=-1), "sas"), rewards, [1, 0])
        # A coordinate for each action on the track and one for the dead end: it gives no secret away.
        coordinates = [np.arange(self.actions), np.full(self.actions, self.actions)]
        phi = Representation("phi", np.eye(self.actions + 1)[coordinates], self.horizon)
        return Environment(mdp, {"phi": phi}, ("phi",))
