"""Small MDPs in exact rational arithmetic, and the ways in which people write the same one down."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st
from scipy import sparse

from linrl import MDP, Transitions

PENALTY = -(10**9)
as_fractions = np.vectorize(Fraction, otypes=[object])

SEEDS = st.integers(0, 10**6)
UNITS = st.sampled_from([1.0, 1e-6, 0.37, 100.0, 1e9])
OFFSETS = st.sampled_from([0.0, -3.0, 0.25, 1e5])
ROUNDINGS = {
    "float64": lambda array: array,
    "float32": lambda array: array.astype(np.float32),
    "six decimals": lambda array: array.round(6),
    "six figures": np.vectorize(lambda value: float(f"{value:.6g}")),
}


class Exact(NamedTuple):
    """Arrays of Fractions."""

    transitions: np.ndarray
    rewards: np.ndarray
    start: np.ndarray

    def q(self, probabilities=None):
        """Q of the optimal policy, or of the one with these `probabilities`, [H, S, A]."""
        q = self.rewards.copy()
        for h in reversed(range(len(q) - 1)):
            later = q[h + 1].max(axis=1) if probabilities is None else (probabilities * q)[h + 1].sum(axis=1)
            q[h] += self.transitions[h] @ later
        return q

    def gaps(self):
        return (self.q().max(axis=2, keepdims=True) - self.q()).astype(float)

    def regret(self, probabilities):
        """From each start state, [S]."""
        probabilities = as_fractions(probabilities)
        return (self.q()[0].max(axis=1) - (probabilities * self.q(probabilities))[0].sum(axis=1)).astype(
            float
        )

    def reachable(self):
        reachable = [self.start > 0]
        for stage in self.transitions[:-1]:
            reachable.append(stage[reachable[-1]].sum(axis=(0, 1)) > 0)
        return np.array(reachable, bool)

    def floats(self):
        return [array.astype(float) for array in self]


def distributions(rng, *shape):
    """Thirds, sevenths and the like, which no float holds."""
    counts = rng.integers(0, 4, shape)
    counts[..., 0] += counts.sum(axis=-1) == 0
    return as_fractions(counts.astype(object)) / counts.sum(axis=-1, keepdims=True).astype(object)


def awkward_problem(rng, has_penalty):
    """Four live states, a trap that only the last action leads to, and a state that nothing reaches.

    In some states two actions with different outcomes are worth exactly the same.
    """
    horizon, live, actions = int(rng.integers(1, 5)), 4, 3
    transitions = as_fractions(np.zeros((horizon, live + 2, actions, live + 2), object))
    transitions[..., :live] = distributions(rng, horizon, live + 2, actions, live)
    rewards = as_fractions(rng.integers(0, 100, (horizon, live + 2, actions)).astype(object)) / 100
    if has_penalty:
        transitions[:, 0, -1] *= Fraction(2, 3)
        transitions[:, 0, -1, live] = Fraction(1, 3)
        rewards[:, 1, -1] = rewards[:, live] = Fraction(PENALTY)
    start = np.append(distributions(rng, live), as_fractions(np.zeros(2, object)))
    problem = Exact(transitions, rewards, start)
    for h in reversed(range(horizon)):
        q = problem.q()[h, 2]
        rewards[h, 2, :2] += q.max() - q[:2]
    return problem


def low_rank_problem(rng, has_penalty=False):
    """It comes with features [H, S, A, d] that span a constant. Nothing reaches the last state."""
    horizon, states, actions, dim = int(rng.integers(1, 4)), 5, 3, 3
    counts = rng.integers(1, 12, (horizon, states, actions, dim)).astype(object)
    features = as_fractions(counts) / counts.sum(axis=3, keepdims=True)
    measures = as_fractions(np.zeros((horizon, dim, states), object))
    measures[..., :-1] = distributions(rng, horizon, dim, states - 1)
    theta = as_fractions(np.array([rng.permutation(20)[:dim] for _ in range(horizon)], object)) / 20
    transitions = np.array([stage @ measure for stage, measure in zip(features, measures, strict=True)])
    rewards = (features * theta[:, None, None]).sum(axis=3)
    if has_penalty:
        is_penalised = np.zeros((horizon, states, actions, 1), int)
        is_penalised[:, 0, -1] = 1
        features = np.concatenate([features, is_penalised], axis=3)
        rewards = rewards + PENALTY * is_penalised[..., 0].astype(object)
    start = np.append(distributions(rng, states - 1), Fraction(0))
    return Exact(transitions, rewards, start), features.astype(float)


def scrambled(rng, reachable, transitions, *others):
    """Copies with other numbers, of wild sizes, in the rows of unreachable states."""
    transitions, others = transitions.copy(), [array.copy() for array in others]
    transitions[~reachable] = rng.dirichlet(
        np.ones(transitions.shape[-1]), transitions[~reachable].shape[:-1]
    )
    for array in others:
        shape = array[~reachable].shape
        array[~reachable] = rng.choice([0, 1, -1e12, 1e6], shape) * rng.random(shape)
    return transitions, *others


def reordered(rng, transitions, rewards, start, *features):
    """With states and actions in another order, and a function that puts an [H, S, A] array back."""
    states, actions = rng.permutation(rewards.shape[1]), rng.permutation(rewards.shape[2])

    def moved(array):
        return array[:, states][:, :, actions]

    def put_back(array):
        return array[:, np.argsort(states)][:, :, np.argsort(actions)]

    return put_back, moved(transitions)[..., states], moved(rewards), start[states], *map(moved, features)


def in_form(form, transitions, rewards, start, **options):
    horizon, states = rewards.shape[:2]
    if form == "sparse":
        transitions = Transitions.sparse(
            [sparse.csr_array(stage.reshape(-1, states)) for stage in transitions]
        )
    elif form == "factored":
        transitions = Transitions.factored(2 * transitions, np.eye(states) / 2)
    return MDP(transitions, rewards, start, horizon, **options)
