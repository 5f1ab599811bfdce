"""The rules of docs/robust.md, solved anew from the whole history. They share no code with the engine."""

import numpy as np

from tests.agents.adaptive_oracle import fit, upper_bound


def robust_q(reps, history, since, c_beta, regularizations):
    """Q [H, S, A] after `history`. It updates `since` [H, N], the episodes at which candidates went aside."""
    horizon, q, next_values = len(since), [], None
    for h in reversed(range(horizon)):
        fits = [
            fit(rep, h, history, next_values, regularization)
            for rep, regularization in zip(reps, regularizations, strict=True)
        ]
        variance = min(fitted.variance for fitted in fits)
        scores = [fitted.error / variance + 3 * fitted.rank for fitted in fits]
        for j, score in enumerate(scores):
            if since[h, j] == 0 and score > min(scores) + 20:
                since[h, j] = len(history) + 1
            elif score == min(scores):
                since[h, j] = 0
        bounds = np.array([upper_bound(fitted, c_beta, variance) for fitted in fits])
        q.insert(0, bounds[since[h] == 0].max(axis=0))
        next_values = np.minimum(horizon - h, q[0].max(axis=1))
    return np.array(q)


def balancing_potentials(choices, returns, learners, confidence, least_coefficient, delta):
    """After the episodes in which learner `choices[k]` earned `returns[k]`."""
    potentials = np.full(learners, least_coefficient)
    for k, i in enumerate(choices):
        own = {j: [returns[t] for t in range(k + 1) if choices[t] == j] for j in set(choices[: k + 1])}
        width = {j: confidence * np.sqrt(np.log((len(own[j]) + 1) / delta) / len(own[j])) for j in own}
        gap = max(np.mean(own[j]) - width[j] for j in own) - np.mean(own[i]) - width[i]
        root = np.sqrt(len(own[i]))
        potentials[i] = np.clip(max(least_coefficient, root * gap) * root, potentials[i], 2 * potentials[i])
    return potentials
