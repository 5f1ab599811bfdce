"""A named feature map, whose dimension may differ by stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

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
    """A feature map: a vector φ_h(s, a) of d numbers for each stage, state and action.

    A linear learner estimates values as φ_h(s, a)·w, so what it learns of one pair carries over to pairs
    with similar features.

    Args:
        name: What tables, figures and folders call it.
        features: An array [H, S, A, d]; a list with an array [S, A, d] for each stage, where d may differ;
            or one NumPy array [S, A, d] that all stages share.
        horizon: H. It is needed only for features that all stages share.
        bellman_closed: Declares that Bellman closure (Papini et al., Asm 1) holds by construction on the
            MDP that these features were built for. Transforms keep it only if they keep every stage's span.

    Example:
        >>> import numpy as np
        >>> from linrl import Representation
        >>> Representation("mine", np.ones((5, 2, 3)), horizon=4).dims
        (3, 3, 3, 3)
    """

    def __init__(
        self,
        name: str,
        features: ArrayLike | OneHot | Sequence[ArrayLike | OneHot],
        horizon: int | None = None,
        bellman_closed: bool = False,
    ) -> None:
        self.name, self.bellman_closed = name, bellman_closed
        self.origin: object = None
        """What linrl computed it from, if it did: see `fingerprint`."""
        self.stages = _checked_stages(features, horizon, f"features of {name}")

    @property
    def dims(self) -> tuple[int, ...]:
        """The dimension d of each stage."""
        return tuple(stage.shape[2] for stage in self.stages)

    def dense(self, h: int) -> Floats:
        """The features of stage `h` (from 0) as an array [S, A, d]."""
        stage = self.stages[h]
        return stage.dense() if isinstance(stage, OneHot) else stage

    def check_fits(self, mdp: MDP) -> None:
        """Raise an `InputError` unless it has the stages, states and actions of `mdp`."""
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
        """A hash that tells these features from others."""
        return fingerprint(self.stages, self.origin)


def _checked_stages(features: Any, horizon: int | None, place: str) -> tuple[StageFeatures, ...]:
    """Stages that were given as one object stay one object."""
    if isinstance(features, np.ndarray):
        features = as_floats(features, place, "H,S,A,d", "S,A,d")
    if isinstance(features, OneHot) or getattr(features, "ndim", None) == 3:
        if horizon is None:
            raise InputError(f"{place} have no stage axis, so horizon must be given")
        features = [features] * horizon
    given = list(features)
    checked: dict[int, StageFeatures] = {id(stage): stage for stage in given if isinstance(stage, OneHot)}
    for h, stage in enumerate(given):
        if id(stage) not in checked:
            checked[id(stage)] = as_floats(stage, f"{place} at stage {h + 1}", "S,A,d")
    return tuple(checked[id(stage)] for stage in given)


def one_hot(mdp: MDP) -> Representation:
    """Features with a coordinate for each state and action, which make a linear learner a tabular one.

    Args:
        mdp: The MDP that they are for.

    Returns:
        A representation named "one_hot" with d = S·A. It stores no array, so any size is cheap.
    """
    return Representation("one_hot", OneHot(mdp.states, mdp.actions), mdp.horizon)
