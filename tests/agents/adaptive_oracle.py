"""The adaptive radius, solved anew from the whole history. It shares no code with the engine."""

from typing import NamedTuple

import numpy as np

from linrl.features import OneHot


class Fit(NamedTuple):
    estimates: np.ndarray
    norms: np.ndarray
    error: float
    rank: int
    variance: float


def fit(rep, h, history, next_values, regularization, observes_rewards=True):
    """The ridge regression of stage `h`, for rewards in [0, 1]. `next_values` is None at the last stage."""
    phi = rep.dense(h)
    d = phi.shape[2]
    pairs = [(past.states[h], past.actions[h]) for past in history]
    rows = np.array([phi[pair] for pair in pairs]).reshape(-1, d)
    targets = np.array([past.rewards[h] * observes_rewards for past in history])
    if next_values is not None:
        targets = targets + next_values[[past.states[h + 1] for past in history]]
    # The normal equations would lose too many digits to the tiny default λ.
    inverse = np.linalg.pinv(np.vstack([rows, np.sqrt(regularization) * np.eye(d)]))
    weights = inverse[:, : len(rows)] @ targets
    error = np.sum((rows @ weights - targets) ** 2)
    if isinstance(rep.stages[h], OneHot):
        rank = len(set(pairs))
    else:  # A step brings a new direction if it multiplies det Λ by more than 10.
        terms = np.concatenate([[regularization * np.eye(d)], np.einsum("ki,kj->kij", rows, rows)])
        rank = np.sum(np.diff(np.linalg.slogdet(terms.cumsum(axis=0))[1]) > np.log(10))
    norms = np.linalg.norm(phi @ inverse, axis=2)
    return Fit(phi @ weights, norms, error, rank, (error + 1) / (len(rows) - rank + 1))


def upper_bound(fitted, c_beta, variance):
    return fitted.estimates + c_beta * (1.5 * np.sqrt(variance) + 0.001) * fitted.norms


def adaptive_q(reps, history, c_beta, regularizations, known_rewards=None):
    """The least of the bounds, each with its own radius: the uncapped Q, [H, S, A]."""
    horizon, q, next_values = len(reps[0].stages), [], None
    for h in reversed(range(horizon)):
        fits = [
            fit(rep, h, history, next_values, regularization, known_rewards is None)
            for rep, regularization in zip(reps, regularizations, strict=True)
        ]
        bound = np.min([upper_bound(fitted, c_beta, fitted.variance) for fitted in fits], axis=0)
        q.insert(0, bound if known_rewards is None else bound + known_rewards[h])
        next_values = np.minimum(horizon, q[0].max(axis=1))
    return np.array(q)
