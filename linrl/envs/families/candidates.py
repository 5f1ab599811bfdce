"""Sets of equivalent representations that differ in where they are UniSOFT.

Each is the true features with some suboptimal pairs lifted to coordinates of their own, which no optimal
pair spans, and then mapped by a random matrix of its own.
"""

from functools import partial
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from linrl.base.errors import InputError
from linrl.base.settings import Index
from linrl.envs.base import BernoulliFamily, Environment
from linrl.features import Representation
from linrl.features.transforms import linear_map, normalise
from linrl.features.transforms.coordinates import lifted
from linrl.features.transforms.unisoft import optimal_pairs_span
from linrl.mdp import MDP
from linrl.mdp.occupancy import optimal_play

MAX_CANDIDATES = 1024
CONDITION = 2.0
"""The random maps' condition number. Ridge regression is blind to a rotation, whose number is 1."""


class CandidateFamily(BernoulliFamily):
    """A family with true features `phi`, which also offers c1 to cN."""

    candidates: Annotated[Index, Field(le=MAX_CANDIDATES)] = 0
    unisoft: Index | None = None
    mixing: Literal["none", "stage", "pair"] = "none"
    seed: Index = 0

    def environment(self, mdp: MDP, phi: Representation) -> Environment:
        self._check(mdp, phi)
        offered = {f"c{j + 1}": partial(self._candidate, mdp, phi, j) for j in range(self.candidates)}
        return Environment(mdp, {"phi": phi, **offered}, tuple(offered) or ("phi",))

    @property
    def _unisoft_count(self) -> int:
        if self.unisoft is not None:
            return self.unisoft
        return 1 if self.mixing == "none" else 0

    def _candidate(self, mdp: MDP, phi: Representation, j: int) -> Representation:
        stages = list(phi.stages)
        for h in range(mdp.horizon) if j >= self._unisoft_count else ():
            moved = ~optimal_play(mdp).actions[h]
            if self.mixing == "stage" and (h - j) % min(self.candidates, mdp.horizon) == 0:
                continue
            if self.mixing == "pair":
                owners = np.random.default_rng([self.seed, 1, h]).permutation(moved.sum()) % self.candidates
                moved[moved.nonzero()] = owners != j
            stages[h] = lifted(phi.dense(h), moved)
        seed = self.seed * MAX_CANDIDATES + j
        source = Representation(phi.name, stages)
        source.origin = phi.digest, j, self.candidates, self._unisoft_count, self.mixing
        mapped = linear_map(source, seed=seed, condition=CONDITION)
        return normalise(mapped, name=f"c{j + 1}")

    def _check(self, mdp: MDP, phi: Representation) -> None:
        if self.mixing != "none" and (self.candidates < 2 or self.unisoft):
            raise InputError(
                f"mixing={self.mixing} needs candidates=2 or more, and none that is UniSOFT alone"
            )
        if self.mixing == "stage" and mdp.horizon == 1:
            raise InputError("mixing=stage needs a horizon of 2 or more; use mixing=pair")
        if (self.unisoft or 0) > self.candidates:
            raise InputError(f"unisoft={self.unisoft} is more than candidates={self.candidates}")
        if not self.candidates:
            return
        needs_unisoft = self._unisoft_count or self.mixing != "none"
        pairs_needed = 2 if self.mixing == "pair" else min(self.candidates - self._unisoft_count, 1)
        for h in range(mdp.horizon):
            if needs_unisoft and not optimal_pairs_span(phi.dense(h), mdp, h):
                raise InputError(
                    f"the true features are not UniSOFT at stage {h + 1}, so no candidate can be; "
                    "use more states, a smaller dim or a smaller min_gap"
                )
            if np.sum(~optimal_play(mdp).actions[h]) < pairs_needed:
                raise InputError(
                    f"stage {h + 1} has too few suboptimal pairs for candidates that fail UniSOFT"
                )
