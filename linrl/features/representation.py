"""A named feature map, whose dimension may differ by stage."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from linrl.base.arrays import Floats, as_floats
from linrl.base.errors import InputError
from linrl.base.fingerprints import fingerprint
from linrl.base.limits import require_memory
from linrl.mdp import MDP


@dataclass(frozen=True)
class OneHot:
    """One coordinate for each pair, at index s·A + a, without the array."""

    states: int
    actions: int

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.states, self.actions, self.states * self.actions

    def dense(self) -> Floats:
        require_memory(8 * self.shape[2] ** 2, "writing out one-hot features")
        return np.eye(self.shape[2]).reshape(self.shape)


StageFeatures: TypeAlias = Floats | OneHot


class Representation:
    """`features` is an array [H, S, A, d], a list with one [S, A, d_h] or `OneHot` for each stage,
    or a single one of those that all `horizon` stages share, stored once.

    `bellman_closed` declares that Bellman closure (Papini et al., Asm 1) holds by construction on the
    MDP that these features were built for. Transforms keep it only if they keep every stage's span.
    """

    def __init__(
        self, name: str, features: Any, horizon: int | None = None, bellman_closed: bool = False
    ) -> None:
        self.name, self.bellman_closed = name, bellman_closed
        self.origin: Any = None
        """What linrl computed it from, if it did: see `fingerprint`."""
        place = f"features of {name}"
        if isinstance(features, np.ndarray):
            features = as_floats(features, place, "H,S,A,d", "S,A,d")
        if isinstance(features, OneHot) or getattr(features, "ndim", None) == 3:
            if horizon is None:
                raise InputError(f"{place} have no stage axis, so horizon must be given")
            features = [features] * horizon
        given, checked = list(features), {}
        for h, stage in enumerate(given):
            if id(stage) not in checked:
                is_array = not isinstance(stage, OneHot)
                checked[id(stage)] = (
                    as_floats(stage, f"{place} at stage {h + 1}", "S,A,d") if is_array else stage
                )
        self.stages: tuple[StageFeatures, ...] = tuple(checked[id(stage)] for stage in given)

    @property
    def dims(self) -> tuple[int, ...]:
        return tuple(stage.shape[2] for stage in self.stages)

    def dense(self, h: int) -> Floats:
        """The features of stage `h` (from 0) as an array [S, A, d]."""
        stage = self.stages[h]
        return stage.dense() if isinstance(stage, OneHot) else stage

    def check_fits(self, mdp: MDP) -> None:
        if len(self.stages) != mdp.horizon:
            raise InputError(
                f"features of {self.name} have {len(self.stages)} stages; the MDP has {mdp.horizon}"
            )
        for h, stage in enumerate(self.stages):
            if stage.shape[:2] != (mdp.states, mdp.actions):
                raise InputError(
                    f"features of {self.name} at stage {h + 1} have shape {list(stage.shape)}; "
                    f"the MDP needs [{mdp.states}, {mdp.actions}, d]"
                )

    @cached_property
    def digest(self) -> str:
        return fingerprint(self.stages, self.origin)


def one_hot(mdp: MDP) -> Representation:
    return Representation("one_hot", OneHot(mdp.states, mdp.actions), mdp.horizon)
