"""Whether rewards are linear in features, and the map into a learner's units that keeps them so.

r = φᵀθ stays linear when it is rescaled. It stays linear after a shift only if φ spans a constant.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from linrl.base.arrays import Floats
from linrl.base.rounding import FEWEST_DIGITS, coarse_precision_of, decimals_of, entry_errors, typical_size
from linrl.features.representation import OneHot, Representation
from linrl.features.spans import ColumnSpace, Residual, column_space
from linrl.mdp import MDP
from linrl.mdp.rewards import RewardScale


def reward_scale(mdp: MDP, representations: Sequence[Representation]) -> RewardScale:
    """Onto [0, 1] if every representation spans a constant, and else into [−1, 1] without a shift."""
    least, greatest = mdp.reward_range
    if least == 0 or all(spans_constant(representation, mdp) for representation in representations):
        return RewardScale.shifted(least, greatest)
    return RewardScale.unshifted(least, greatest)


def spans_constant(representation: Representation, mdp: MDP) -> bool:
    """On the reachable pairs of every stage."""
    seen = set()
    for h in reversed(range(mdp.horizon)):
        key = id(representation.stages[h]), mdp.reachable[h].tobytes()
        if key not in seen and not isinstance(representation.stages[h], OneHot):
            seen.add(key)
            if not any(
                space.contains(np.ones(len(space.basis))) for space in _spaces(representation, mdp, h)
            ):
                return False
    return True


def spans_rewards(representation: Representation, mdp: MDP) -> bool:
    return all(
        any(reward_residual(space, mdp, h).vanishes for space in _spaces(representation, mdp, h))
        for h in range(mdp.horizon)
    )


def shift_spoils_fit(representation: Representation, mdp: MDP) -> bool:
    """Whether mapping the rewards onto [0, 1] would more than double their misfit at some stage."""
    for h in range(mdp.horizon):
        if not isinstance(representation.stages[h], OneHot):
            *_, space = _spaces(representation, mdp, h)
            rewards = mdp.rewards[h, mdp.reachable[h]].ravel()
            before, after = (
                np.abs(space.residuals(rewards - shift)).max() for shift in (0, mdp.reward_range[0])
            )
            if after > 2 * before and not space.contains(np.ones(len(rewards))):
                return True
    return False


def reward_residual(space: ColumnSpace, mdp: MDP, h: int) -> Residual:
    """`space` is that of the reachable pairs' features. No offset or huge penalty hides a misfit."""
    by_state = mdp.rewards[h, mdp.reachable[h]]
    rewards, error = by_state.ravel(), float(entry_errors(by_state).max())
    if space.allows_coarse:
        decimals = decimals_of(rewards)
        if decimals.error <= np.ptp(rewards) * 10.0 ** (1 - FEWEST_DIGITS) / 2:
            error += decimals.error
    if space.contains(np.ones(len(rewards))):
        best = by_state.max(axis=1)
        rewards = rewards - np.clip(0, best.min(), best.max())
    largest, left = float(np.abs(rewards).max()), np.abs(space.residuals(rewards))
    size = (
        max(min(largest, max(100 * typical_size(rewards), 1e4 * space.error * largest)), 250 * error) or 1.0
    )
    tolerance = space.tolerance((space.error * largest + error) / size)
    return Residual(float(left.max() / size), int(left.argmax()), tolerance)


def reachable_rows(array: Floats, mdp: MDP, h: int) -> Floats:
    """Of [S, A, m] or [S·A, m], the rows of the pairs that some policy reaches at stage `h`."""
    rows = array.reshape(-1, array.shape[-1])
    return rows if mdp.reachable[h].all() else rows[mdp.pairs_of(mdp.reachable[h])]


def _spaces(representation: Representation, mdp: MDP, h: int) -> Iterator[ColumnSpace]:
    """The reachable features' span if they are exact; then, if they look coarsely rounded, within that."""
    matrix = reachable_rows(representation.dense(h), mdp, h)
    exact = column_space(matrix)
    yield exact
    if coarse_precision_of(matrix) > exact.precision:
        yield column_space(matrix, allows_coarse=True)
