"""Changes of coordinates, which need no knowledge of the MDP and keep a representation realizable."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from linrl.base.arrays import Flags, Floats, as_floats
from linrl.base.errors import InputError
from linrl.base.limits import require_memory
from linrl.base.settings import Count, Index, Number, Settings
from linrl.features.representation import OneHot, Representation
from linrl.features.spans import row_norms
from linrl.features.transforms.base import Changes, Inapplicable, Stages, chosen_stages, each_array, transform

MAX_CONDITION = 1e6
"""Beyond this, rounding blurs the rank of the mapped features."""


class _Numbers(Settings):
    extra: Count = 1
    seed: Index = 0
    condition: Annotated[Number, Field(ge=1, le=MAX_CONDITION)] = 1.0


@transform(keeps_span=True)
def linear_map(
    rep: Representation,
    matrix: Any = None,
    seed: int | None = None,
    condition: float | None = None,
    stages: Stages = None,
) -> Changes:
    """φ → Mφ, for an invertible `matrix`, or a random one with singular values from 1 to 1/`condition`."""
    drawn = {key: value for key, value in (("seed", seed), ("condition", condition)) if value is not None}
    numbers = _Numbers.parse(drawn)
    if matrix is not None:
        if drawn:
            raise InputError("give either matrix, or seed and condition for a random one")
        matrix = _invertible(matrix)

    def mapped(features: Floats) -> Floats:
        dim = features.shape[2]
        used = _random_map(dim, numbers.seed, numbers.condition) if matrix is None else matrix
        if len(used) != dim:
            raise Inapplicable(f"the features have {dim} dimensions and the matrix {len(used)}")
        require_memory(features.nbytes, "the mapped features")
        return (features.reshape(-1, dim) @ used.T).reshape(features.shape)

    return each_array(rep, stages, mapped)


@transform(keeps_span=True)
def normalise(rep: Representation, stages: Stages = None) -> Changes:
    """Divide each stage by its largest norm. Scaling pairs one by one would break realizability."""

    def scaled(features: Floats) -> Floats:
        largest = row_norms(features.reshape(-1, features.shape[2])).max()
        if largest == 0:
            raise Inapplicable("every feature is zero")
        return features / largest

    arrays = [h + 1 for h in chosen_stages(stages, rep) if not isinstance(rep.stages[h], OneHot)]
    return each_array(rep, arrays, scaled) if arrays else {}


@transform(keeps_span=True)
def pad(rep: Representation, extra: int, stages: Stages = None) -> Changes:
    """Append `extra` coordinates that are always zero. A `linear_map` after it hides which they are."""
    count = _Numbers.parse({"extra": extra}).extra
    return each_array(rep, stages, lambda features: _padded(features, count))


@transform()
def lift(rep: Representation, pairs: Any, stages: Stages = None) -> Changes:
    """Double the dimension: [0, φ] for `pairs` and [φ, 0] for the rest.

    `pairs` is a list of [state, action], or a boolean array [S, A].
    """
    moved = _as_flags(pairs, rep.stages[0].shape[:2])
    return each_array(rep, stages, lambda features: lifted(features, moved))


def lifted(features: Floats, moved: Flags) -> Floats:
    dim = features.shape[2]
    doubled = _padded(features, dim)
    doubled[moved, dim:], doubled[moved, :dim] = features[moved], 0
    return doubled


def _padded(features: Floats, extra: int) -> Floats:
    require_memory(features.nbytes / features.shape[2] * (features.shape[2] + extra), "the longer features")
    return np.pad(features, [(0, 0), (0, 0), (0, extra)])


def _as_flags(pairs: Any, shape: tuple[int, ...]) -> Flags:
    if isinstance(pairs, np.ndarray) and pairs.dtype == bool:
        if pairs.shape != shape:
            raise InputError(f"pairs has shape {list(pairs.shape)}; expected {list(shape)}")
        return pairs
    listed = np.atleast_2d(as_floats(pairs, "pairs", "pairs,2", "2"))
    if listed.shape[1] != 2 or ((listed < 0) | (listed >= shape) | (listed % 1 != 0)).any():
        raise InputError(
            f"pairs={pairs!r:.60}: should list [state, action], with states from 0 to {shape[0] - 1} "
            f"and actions from 0 to {shape[1] - 1}"
        )
    flags = np.zeros(shape, bool)
    flags[*listed.astype(int).T] = True
    return flags


def _invertible(given: Any) -> Floats:
    matrix = as_floats(given, "matrix", "d,d")
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"matrix has shape {list(matrix.shape)}; an invertible one is square")
    if not (condition := np.linalg.cond(matrix)) <= MAX_CONDITION:
        raise InputError(
            f"the matrix is singular or nearly so: its condition number is {condition:.3g}, "
            f"and the limit is {MAX_CONDITION:g}"
        )
    return matrix


def _random_map(dim: int, seed: int, condition: float) -> Floats:
    rng = np.random.default_rng(seed)
    left, right = (orthonormalized(rng.normal(size=(dim, dim))) for _ in range(2))
    return left * np.geomspace(1, 1 / condition, dim) @ right


def orthonormalized(columns: Floats) -> Floats:
    """Gram-Schmidt's result, whichever signs the LAPACK at hand chooses."""
    basis, triangle = np.linalg.qr(columns)
    return basis * np.sign(np.diag(triangle))
