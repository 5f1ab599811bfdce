"""Slow, literal transcriptions of the definitions, which share no code with the engine."""

import numpy as np


def appendix_g(c_beta, d, horizon, candidates, episodes):
    return c_beta * d * horizon * np.sqrt(candidates * np.log(candidates * d * episodes))


def anytime(c_beta, d, horizon, candidates, episode, delta=0.05):
    return c_beta * d * horizon * np.sqrt(candidates * np.log(2 * d * candidates * horizon * episode / delta))


def lsvi_leader_q(features, history, radius, regularization, greatest_reward=1):
    """Algorithm 1 of Papini et al., solved anew from the whole history.

    `features[j][h]` is [S, A, d] and `radius(d)` is this episode's β. Returns the uncapped Q, [H, S, A].
    """
    horizon = len(features[0])
    q, next_values = [], None
    for h in reversed(range(horizon)):
        bounds = []
        for phi in (each[h] for each in features):
            d = phi.shape[2]
            design, target = regularization * np.eye(d), np.zeros(d)
            for past in history:
                x = phi[past.states[h], past.actions[h]]
                design += np.outer(x, x)
                target += x * (past.rewards[h] + (next_values[past.states[h + 1]] if h + 1 < horizon else 0))
            inverse = np.linalg.inv(design)
            width = np.sqrt(np.einsum("sai,ij,saj->sa", phi, inverse, phi))
            bounds.append(phi @ inverse @ target + radius(d) * width)
        q.insert(0, np.min(bounds, axis=0))
        next_values = np.minimum(horizon * greatest_reward, q[0].max(axis=1))
    return np.array(q)


def optimal_value(transitions, rewards):
    """V*₁, [S], from dense arrays."""
    values = np.zeros(rewards.shape[1])
    for h in reversed(range(len(rewards))):
        values = (rewards[h] + transitions[h] @ values).max(axis=1)
    return values


def policy_value(transitions, rewards, policy):
    """V^π₁, [S], for actions [H, S] or for probabilities [H, S·A]."""
    probabilities = (
        np.eye(rewards.shape[2])[policy] if policy.dtype.kind == "i" else policy.reshape(rewards.shape)
    )
    values = np.zeros(rewards.shape[1])
    for h in reversed(range(len(rewards))):
        values = (probabilities[h] * (rewards[h] + transitions[h] @ values)).sum(axis=1)
    return values
