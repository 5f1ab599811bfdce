"""The conditions read straight off their definitions, for tiny MDPs with well-separated numbers."""

import numpy as np


def rank(rows):
    return np.linalg.matrix_rank(rows, tol=1e-9) if len(rows) else 0


def conditions(transitions, rewards, start, stages):
    """For each stage: low rank, the pairs in the optimal span, reachable pairs, λ₊, and existence."""
    horizon, states, actions = rewards.shape
    q = rewards.copy()
    for h in reversed(range(horizon - 1)):
        q[h] += transitions[h] @ q[h + 1].max(axis=1)
    found, rho, reachable = [], start, start > 0
    for h, phi in enumerate(stages):
        table = np.dstack([rewards[h], transitions[h] * (h + 1 < horizon)])
        optimal = [(s, q[h, s].argmax()) for s in range(states) if rho[s] > 0]
        best = [phi[pair] for pair in optimal]
        flat = phi.reshape(states * actions, -1)
        eigenvalues = np.linalg.eigvalsh(sum(rho[s] * np.outer(phi[s, a], phi[s, a]) for s, a in optimal))
        found.append(
            {
                "low_rank": rank(np.vstack(np.dstack([phi, table])[reachable]))
                == rank(np.vstack(phi[reachable])),
                "covered": np.reshape([rank([*best, row]) == rank(best) for row in flat], (states, actions)),
                "reachable": reachable,
                "lambda_plus": min(eigenvalues[eigenvalues > 1e-12], default=None),
                "exists": rank([table[pair] for pair in optimal]) == rank(np.vstack(table[reachable])),
            }
        )
        rho = sum(rho[s] * transitions[h, s, a] for s, a in optimal)
        reachable = transitions[h, reachable].sum(axis=(0, 1)) > 0
    return found
