"""Default values of c_beta. They are measured heuristics: see scripts/default_c_beta.py.

The default radius is about 3.5·c_beta·d·H, so each rule divides by a dimension and the horizon.
"""

import numpy as np

from linrl.mdp import MDP, solve
from linrl.mdp.rewards import RewardScale

TABULAR_PAIRS = 1000
TABULAR_BRANCHING = 4
"""Past both of these, one-hot features learn little in a run, so the default aims at short features."""
SHORT_DIM = 8


def generalizing_c_beta(dim: int, horizon: int) -> float:
    """For features that carry what one pair teaches over to the others: a first bonus of about 1.5."""
    return _two_digits(0.4 / (dim * horizon))


def tabular_c_beta(mdp: MDP, dim: int) -> float:
    """For one-hot features of length `dim`: a first bonus just above the largest optimal value.

    An untried pair is estimated at 0, so under a smaller bonus a learner keeps the first action it tried.
    """
    scale = RewardScale.shifted(*mdp.reward_range)
    stages_left = np.arange(mdp.horizon, 0, -1)[:, None]
    largest = (solve(mdp).values - stages_left * scale.shift)[mdp.reachable].max() / scale.unit
    return _two_digits(max(largest, 0.01) / (3 * dim * mdp.horizon))


def c_beta_by_size(mdp: MDP) -> float:
    """For an MDP that gives no default. It must not depend on the representations that a run compares."""
    pairs = mdp.states * mdp.actions
    if pairs > TABULAR_PAIRS and mdp.rounding.branching > TABULAR_BRANCHING:
        return generalizing_c_beta(SHORT_DIM, mdp.horizon)
    return tabular_c_beta(mdp, pairs)


def _two_digits(value: float) -> float:
    return float(f"{value:.2g}")
