"""The papers' conditions, tested literally on dense arrays, apart from the product's own span tests."""

import numpy as np

from linrl import solve


def dense_transitions(mdp, h):
    return mdp.transitions[h].expect(np.eye(mdp.states))


def model_rows(mdp, h):
    """T_h, [S, A, 1 + S]; at the last stage the reward alone."""
    rewards = mdp.rewards[h][..., None]
    return rewards if h == mdp.horizon - 1 else np.concatenate([rewards, dense_transitions(mdp, h)], axis=2)


def residual(features, values):
    """The relative error of the best linear fit. The last axis of each holds the columns."""
    matrix, values = features.reshape(-1, features.shape[-1]), values.reshape(-1, values.shape[-1])
    left = values - matrix @ np.linalg.lstsq(matrix, values, rcond=1e-10)[0]
    return np.linalg.norm(left) / (np.linalg.norm(values) or 1)


def low_rank_residuals(mdp, rep):
    return np.array([residual(rep.dense(h), model_rows(mdp, h)) for h in range(mdp.horizon)])


def visited(mdp, allowed):
    pairs, states = [], mdp.start > 0
    for h in range(mdp.horizon):
        pairs.append(allowed[h] & states[:, None])
        if h + 1 < mdp.horizon:
            states = dense_transitions(mdp, h)[pairs[-1]].any(axis=0)
    return pairs


def covered(mdp, rep):
    """Whether each pair is unreachable or lies in the span of the optimal features, [H, S, A]."""
    optimal = solve(mdp).gaps == 0
    flags = []
    for h, (best, reachable) in enumerate(
        zip(visited(mdp, optimal), visited(mdp, optimal | True), strict=True)
    ):
        features = rep.dense(h)
        outside = features - features @ np.linalg.pinv(features[best], rcond=1e-10) @ features[best]
        flags.append(~reachable | (np.linalg.norm(outside, axis=2) <= 1e-7 * np.abs(features).max()))
    return np.array(flags)


def unisoft_by_stage(mdp, rep):
    return covered(mdp, rep).all(axis=(1, 2)).tolist()
