"""The "strong" UniSOFT statistic of Papini et al. (2021, eq. 124). It needs NumPy alone.

Over m episodes, Λ = (1/m) Σ_episodes Σ_t φ_t φ_tᵀ. The features pass if Λ has full rank.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linrl.base.arrays import Flags, Floats, Integers
from linrl.base.errors import InputError

# Rounding in a float32 network leaves eigenvalues near 1e-14·λ_max in directions that are really empty.
DEFAULT_TOLERANCE = 1e-10
PAPER_STEPS = 150_000
PAPER_LAMBDA_MIN = 5e-5
"""The paper's tables tick a row when its λ_min, printed to at most four decimals, is not 0."""
MAX_DIMENSION = 8192
_ROWS_PER_BLOCK = 8192


@dataclass(frozen=True, eq=False)
class FeatureCheck:
    """Whether the features that a policy visits span every direction, which makes them UniSOFT.

    The `check_` functions return one. See its `rank`, `eigenvalues`, `verdict()` and `summary()`.

    Args:
        covariance: Λ, [d, d]: the sum of φφᵀ over an episode's steps, averaged over episodes.
        episode_lengths: The number of steps in each episode.
        tolerance: The fraction of the largest eigenvalue under which an eigenvalue counts as 0.
        returns: The total reward of each episode, if it is known.
    """

    covariance: Floats
    episode_lengths: Integers
    tolerance: float = DEFAULT_TOLERANCE
    returns: Floats | None = None

    def __post_init__(self) -> None:
        require_tolerance(self.tolerance)

    @cached_property
    def eigenvalues(self) -> Floats:
        """Largest first. Λ is positive semidefinite, so a negative value is rounding and becomes 0."""
        return np.maximum(np.linalg.eigvalsh(self.covariance)[::-1], 0.0)

    @property
    def dimension(self) -> int:
        """d, the number of features."""
        return len(self.covariance)

    @property
    def rank(self) -> int:
        """The number of eigenvalues above the tolerance."""
        return self.rank_at(self.tolerance)

    @property
    def float32_tolerance(self) -> float:
        """The tolerance that `numpy.linalg.matrix_rank` would apply to Λ held in float32."""
        return self.dimension * float(np.finfo(np.float32).eps)

    def rank_at(self, tolerance: float) -> int:
        return int(np.count_nonzero(self.eigenvalues > tolerance * self.eigenvalues[0]))

    @property
    def lambda_min(self) -> float:
        """The smallest eigenvalue, or 0 if it is under the tolerance."""
        return float(self.eigenvalues[-1]) if self.full_rank else 0.0

    @property
    def full_rank(self) -> bool:
        return self.rank == self.dimension

    def verdict(self, threshold: float | None = None) -> str:
        """'yes' or 'no'; 'not learned' if the mean return is under `threshold`, whatever the rank."""
        return self._verdict(self.full_rank, threshold)

    def paper_verdict(self, threshold: float | None = None) -> str:
        """As `verdict`, by the rule that the paper's tables follow. It depends on the features' scale."""
        return self._verdict(self.lambda_min >= PAPER_LAMBDA_MIN, threshold)

    def _verdict(self, passes: bool, threshold: float | None) -> str:
        if threshold is not None:
            if self.returns is None:
                raise InputError("a threshold needs the episodes' returns")
            if self.returns.mean() < threshold:
                return "not learned"
        return "yes" if passes else "no"

    def summary(self, threshold: float | None = None) -> dict[str, object]:
        """The columns of the paper's Tables 3-5; those of the return only if it is known."""
        row: dict[str, object] = {}
        if self.returns is not None:
            row = {"mean_reward": float(self.returns.mean()), "std_reward": float(self.returns.std())}
        return row | {
            "eval_steps": int(self.episode_lengths.sum()),
            "eval_episodes": len(self.episode_lengths),
            "rank": self.rank,
            "lambda_min": self.lambda_min,
            "unisoft": self.verdict(threshold),
            "unisoft_paper": self.paper_verdict(threshold),
            "rank_float32": self.rank_at(self.float32_tolerance),
        }


def check_features(
    features: ArrayLike,
    episode_lengths: ArrayLike | None = None,
    *,
    episode_starts: ArrayLike | None = None,
    episode_ends: ArrayLike | None = None,
    returns: ArrayLike | None = None,
    tolerance: float | None = None,
) -> FeatureCheck:
    """Check whether features that you recorded along a policy's episodes are UniSOFT.

    Mark the episodes in one of the three ways.

    Args:
        features: [steps, d]: the feature vector of each step of whole episodes, one after another.
        episode_lengths: The number of steps in each episode.
        episode_starts: A flag for each step, true on the first step of an episode.
        episode_ends: A flag for each step, true on the last step of an episode.
        returns: The total reward of each episode, if you want it judged against a threshold.
        tolerance: The fraction of the largest eigenvalue under which an eigenvalue counts as 0.
            By default 1e-10, or more for float16 features.

    Returns:
        The check, with its `rank` and `verdict()`.

    Example:
        >>> from linrl.deep import check_features
        >>> check = check_features([[1, 0], [2, 0], [1, 0]], episode_lengths=[2, 1])
        >>> check.rank, check.verdict()
        (1, 'no')
    """
    rows = _numbers("features", features)
    if rows.ndim != 2 or rows.size == 0:
        raise InputError(f"features must have shape (steps, d), not {rows.shape}")
    steps, dimension = rows.shape
    if dimension > MAX_DIMENSION:
        raise InputError(f"features have d = {dimension}; the limit is {MAX_DIMENSION}")
    lengths = _lengths(steps, episode_lengths, episode_starts, episode_ends)
    episode_returns = None
    if returns is not None:
        episode_returns = _numbers("returns", returns).astype(np.float64)
        if episode_returns.shape != lengths.shape or not np.isfinite(episode_returns).all():
            raise InputError(f"returns must hold one finite number for each of the {len(lengths)} episodes")

    total = np.zeros((dimension, dimension))
    for first in range(0, steps, _ROWS_PER_BLOCK):
        block = rows[first : first + _ROWS_PER_BLOCK].astype(np.float64)
        finite = np.isfinite(block).all(axis=1)
        if not finite.all():
            raise InputError(f"features hold NaN or infinity at step {first + finite.argmin()}")
        with np.errstate(over="ignore", invalid="ignore"):
            total += block.T @ block
    if not np.isfinite(total).all():
        raise InputError("features are too large to square in float64; scale them down")

    if tolerance is None:
        # Entries rounded by ε move a zero eigenvalue up to d·ε²·λ_max, which matters for float16.
        rounding = float(np.finfo(rows.dtype).eps) if rows.dtype.kind == "f" else 0.0
        tolerance = max(DEFAULT_TOLERANCE, dimension * rounding**2)
    return FeatureCheck(total / len(lengths), lengths, tolerance, episode_returns)


def require_tolerance(tolerance: float | None) -> None:
    if tolerance is not None and not 0 < tolerance < 1:
        raise InputError(f"tolerance is a fraction of λ_max between 0 and 1, not {tolerance}")


def _numbers(name: str, values: ArrayLike) -> NDArray:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must be a rectangular array of numbers") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def _lengths(
    steps: int, lengths: ArrayLike | None, starts: ArrayLike | None, ends: ArrayLike | None
) -> Integers:
    if sum(given is not None for given in (lengths, starts, ends)) != 1:
        raise InputError("give exactly one of episode_lengths, episode_starts and episode_ends")
    if starts is not None:
        flags = _flags("episode_starts", starts, steps)
        if not flags[0]:
            raise InputError("episode_starts is false at step 0: drop the incomplete first episode")
        return np.diff(np.flatnonzero(flags), append=steps)
    if ends is not None:
        flags = _flags("episode_ends", ends, steps)
        if not flags[-1]:
            raise InputError("episode_ends is false at the last step: drop the unfinished last episode")
        return np.diff(np.flatnonzero(flags), prepend=-1)
    assert lengths is not None
    counts = _numbers("episode_lengths", lengths)
    if counts.dtype == bool:
        raise InputError("episode_lengths holds flags; give them as episode_starts or episode_ends")
    if counts.ndim != 1 or not np.all((counts >= 1) & (counts == np.round(counts))):
        raise InputError("episode_lengths must be a list of positive whole numbers")
    if (total := counts.sum(dtype=np.float64)) != steps:
        raise InputError(f"episode_lengths add up to {total:.0f}, but features have {steps} rows")
    return counts.astype(np.int64)


def _flags(name: str, values: ArrayLike, steps: int) -> Flags:
    flags = _numbers(name, values)
    if flags.shape != (steps,) or not np.isin(flags, (0, 1)).all():
        raise InputError(f"{name} must hold one true or false flag for each of the {steps} steps")
    return flags.astype(bool)
