"""Transforms that need no knowledge of the MDP, and keep a low-rank representation low-rank."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from linrl.base.arrays import Flags, Floats, as_floats
from linrl.base.errors import InputError
from linrl.base.limits import require_memory
from linrl.base.settings import Count, Index, Number, Settings
from linrl.features.representation import OneHot, Representation
from linrl.features.spans import row_norms
from linrl.features.transforms.base import Changes, Inapplicable, Stages, chosen_stages, map_stages, transform

MAX_CONDITION = 1e6
"""Beyond this, rounding blurs the rank of the mapped features."""


class _Options(Settings):
    extra: Count = 1
    seed: Index = 0
    condition: Annotated[Number, Field(ge=1, le=MAX_CONDITION)] = 1.0


@transform(keeps_span=True)
def linear_map(
    rep: Representation,
    matrix: ArrayLike | None = None,
    seed: int | None = None,
    condition: float | None = None,
    stages: Stages = None,
) -> Changes:
    """Replace φ by Mφ for an invertible matrix M. The same functions stay linear in the features.

    Args:
        rep: The source representation.
        matrix: M, [d, d]. Without it, M is drawn at random.
        seed: The seed of a random M; 0 by default.
        condition: A random M has singular values from 1 down to 1/`condition`. The default is 1, a rotation.
        stages: The stage or stages to change, counted from 1. By default, all.

    Returns:
        A representation of the same dimension, which is UniSOFT exactly if `rep` is.
    """
    drawn = {key: value for key, value in (("seed", seed), ("condition", condition)) if value is not None}
    options = _Options.parse(drawn)
    if matrix is not None and drawn:
        raise InputError("give either matrix, or seed and condition for a random one")
    given = None if matrix is None else _invertible(matrix)

    def mapped(features: Floats) -> Floats:
        dim = features.shape[2]
        used = _random_map(dim, options.seed, options.condition) if given is None else given
        if len(used) != dim:
            raise Inapplicable(f"the features have {dim} dimensions and the matrix {len(used)}")
        require_memory(features.nbytes, "the mapped features")
        return (features.reshape(-1, dim) @ used.T).reshape(features.shape)

    return map_stages(rep, stages, mapped)


@transform(keeps_span=True)
def normalise(rep: Representation, stages: Stages = None) -> Changes:
    """Divide each stage's features by their largest norm.

    All pairs share the divisor, because scaling them one by one would break linearity.

    Args:
        rep: The source representation.
        stages: The stage or stages to change, counted from 1. By default, all.

    Returns:
        A representation whose longest feature vector has the norm 1 at each changed stage.
    """

    def scaled(features: Floats) -> Floats:
        largest = row_norms(features.reshape(-1, features.shape[2])).max()
        if largest == 0:
            raise Inapplicable("every feature is zero")
        return features / largest

    arrays = [h + 1 for h in chosen_stages(stages, rep) if not isinstance(rep.stages[h], OneHot)]
    return map_stages(rep, arrays, scaled) if arrays else {}


@transform(keeps_span=True)
def pad(rep: Representation, extra: int, stages: Stages = None) -> Changes:
    """Append coordinates that are always zero. A `linear_map` after it hides which they are.

    Args:
        rep: The source representation.
        extra: How many coordinates to append.
        stages: The stage or stages to change, counted from 1. By default, all.

    Returns:
        A representation of dimension d + `extra`.

    Example:
        >>> from linrl import load_environment, load_representation
        >>> from linrl.features.transforms import pad
        >>> pad(load_representation(load_environment("two_stage"), "phi1"), extra=3, stages=2).dims
        (2, 5)
    """
    count = _Options.parse({"extra": extra}).extra
    return map_stages(rep, stages, lambda features: _padded(features, count))


@transform()
def lift(rep: Representation, pairs: ArrayLike, stages: Stages = None) -> Changes:
    """Move some pairs to coordinates of their own: [0, φ] for `pairs` and [φ, 0] for the rest.

    Args:
        rep: The source representation.
        pairs: A list of [state, action], or a boolean array [S, A].
        stages: The stage or stages to change, counted from 1. By default, all.

    Returns:
        A representation of dimension 2d. It is not UniSOFT if the pairs are suboptimal and reachable.
    """
    moved = _as_flags(pairs, rep.stages[0].shape[:2])
    return map_stages(rep, stages, lambda features: lifted(features, moved))


@transform()
def concatenate(reps: Sequence[Representation], stages: Stages = None) -> Changes:
    """Put the coordinates of several representations side by side (Zhang et al., Remark 5.4).

    Args:
        reps: The source representations. Stages that are not changed keep the first one's features.
        stages: The stage or stages to change, counted from 1. By default, all.

    Returns:
        A representation whose dimension is the sum of the sources'. It is not rescaled.
    """
    sources = {h: tuple(id(rep.stages[h]) for rep in reps) for h in chosen_stages(stages, reps[0])}
    # Stages whose sources share their arrays go on sharing one.
    distinct_stages = {key: h for h, key in sources.items()}
    joined = {}
    for key, h in distinct_stages.items():
        require_memory(8 * sum(np.prod(rep.stages[h].shape, dtype=float) for rep in reps), "the features")
        joined[key] = np.concatenate([rep.dense(h) for rep in reps], axis=2)
    return {h: joined[key] for h, key in sources.items()}


@transform()
def combine(reps: Sequence[Representation], stages: Stages = None) -> Changes:
    """Take each stage's features from one of several representations (Papini et al., Thm 10).

    Args:
        reps: One representation for each stage, in order; or two, if `stages` is given.
        stages: The stage or stages, counted from 1, that come from the second of two representations.

    Returns:
        A representation with the chosen source's features at each stage.
    """
    chosen = chosen_stages(stages, reps[0])
    if len(reps) != (len(chosen) if stages is None else 2):
        raise InputError(
            f"{len(reps)} are listed; list one for each of the {len(reps[0].stages)} stages, "
            "or two and the stages at which to take the second"
        )
    return {h: reps[h if stages is None else 1].stages[h] for h in chosen}


@transform()
def one_hot(rep: Representation, stages: Stages = None) -> Changes:
    """Replace the features by a coordinate for each state and action, which fits every MDP.

    Args:
        rep: The source representation.
        stages: The stage or stages to change, counted from 1. By default, all.

    Returns:
        A representation of dimension S·A at the changed stages.
    """
    return dict.fromkeys(chosen_stages(stages, rep), OneHot(*rep.stages[0].shape[:2]))


def lifted(features: Floats, moved: Flags) -> Floats:
    dim = features.shape[2]
    doubled = _padded(features, dim)
    doubled[moved, :dim] = 0
    doubled[moved, dim:] = features[moved]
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


def _invertible(given: ArrayLike) -> Floats:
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
