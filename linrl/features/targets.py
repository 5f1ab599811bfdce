"""What low-rank features must span: T_h, with the row [r_h(s,a), p_h(·|s,a)] for each pair."""

from functools import lru_cache

import numpy as np

from linrl.base.arrays import Floats
from linrl.base.limits import require_memory
from linrl.base.rounding import entry_errors
from linrl.mdp import MDP, StageTransitions
from linrl.mdp.rewards import RewardScale

WIDTH = 128
"""Dense or sparse rows with more next states than this are projected on this many random directions."""


@lru_cache(maxsize=2)
def probes(states: int, width: int) -> Floats:
    """Functions of the next state, [S, ≤ width], that keep lengths exactly, or if S > width on average."""
    if states <= width:
        return np.eye(states)
    return np.random.default_rng(0).normal(scale=width**-0.5, size=(states, width))


def is_projected(stage: StageTransitions, width: int = WIDTH) -> bool:
    return stage.measures is None and stage.states > width


def transition_rows(stage: StageTransitions, width: int = WIDTH) -> Floats:
    """p(·|s,a) in few columns, [S·A, m], with the same linear relations between its rows."""
    if is_projected(stage, width):
        return stage.weights @ probes(stage.states, width)
    if stage.measures is None:
        require_memory(40 * stage.weights.shape[0] * stage.states, "writing out the transitions")
        return stage.matrix()
    # (μμᵀ)^½ in μ's place keeps every inner product.
    _, values, vectors = np.linalg.svd(np.linalg.qr(stage.measures.T, mode="r"), full_matrices=False)
    return stage.weights @ (vectors.T * values @ vectors)


def targets(mdp: MDP, h: int, width: int | None = None) -> Floats:
    """T_h, [S·A, m], with rewards scaled to at most 1. It is projected only if a `width` is given.

    The last stage has the rewards alone. Before it, the transitions span a constant, so a shift is harmless.
    """
    if h == mdp.horizon - 1:
        return RewardScale.unshifted(*mdp.reward_range).apply(mdp.rewards[h]).reshape(-1, 1)
    rewards = RewardScale.shifted(*mdp.reward_range).apply(mdp.rewards[h]).reshape(-1, 1)
    return np.hstack([rewards, transition_rows(mdp.transitions[h], width or mdp.states)])


def target_precision(mdp: MDP, h: int) -> float:
    """The relative error of `targets`."""
    rewards = mdp.rewards[h, mdp.reachable[h]]
    least, greatest = mdp.reward_range
    unit = max(-least, greatest) if h == mdp.horizon - 1 else greatest - least
    return mdp.rounding.precision + float(entry_errors(rewards).max()) / (unit or 1.0)
