import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linrl import deep
from linrl.base.errors import InputError

gymnasium = pytest.importorskip("gymnasium")


class Countdown(gymnasium.Env):
    """Counts down from a random number, in one reused buffer, and pays the action."""

    observation_space = gymnasium.spaces.Box(0, 99, (1,))
    action_space = gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = np.float32([self.np_random.choice([1, 2, 30])])
        return self.left, {}

    def step(self, action):
        self.left -= 1
        return self.left, action, self.left[0] == 0, False, {}


def one_at_a_time(steps, seed):
    """The lengths of the episodes that fit in the budget."""
    seeds, lengths = np.random.default_rng(seed), []
    while sum(lengths) <= steps:
        lengths.append(int(Countdown().reset(seed=int(seeds.integers(2**31)))[0][0]))
    return lengths[:-1]


@given(st.integers(30, 300), st.integers(0, 99), st.none() | st.integers(1, 20))
def test_side_by_side_episodes_are_those_of_one_environment(steps, seed, batch):
    def policy(observations):
        return np.full(observations.shape[:-1], 2)

    check = deep.check_policy(Countdown, policy, lambda s, a: s, steps=steps, seed=seed, batch=batch)
    lengths = one_at_a_time(steps, seed)
    assert check.episode_lengths.tolist() == lengths
    assert check.returns.tolist() == [2 * n for n in lengths]
    assert check.covariance[0, 0] == pytest.approx(np.mean([n * (n + 1) * (2 * n + 1) / 6 for n in lengths]))


def test_features_of_actions_that_the_policy_never_takes_are_missing():
    def one_hot(observation, action):
        return np.eye(2)[action]

    env = gymnasium.make("CartPole-v1")
    assert deep.check_policy(env, lambda s: 0, one_hot, steps=200).rank == 1
    assert deep.check_policy("CartPole-v1", lambda s: int(s[2] > 0), one_hot, steps=200).rank == 2


@pytest.mark.parametrize(
    ("env", "features", "options", "message"),
    [
        ("CartPole-v1", lambda s, a: s, {"steps": 3}, "no episode ended"),
        ("CartPole-v1", lambda s, a: 1.0, {}, "one vector"),
        ("CartPole-v1", lambda s, a: s, {"batch": 0}, "batch"),
        ("CartPole-v1", lambda s, a: s, {"tolerance": 0}, "tolerance"),
        ("CartPol-v1", lambda s, a: s, {}, "CartPol-v1"),
        (3, lambda s, a: s, {}, "not int"),
    ],
)
def test_refuses_bad_input(env, features, options, message):
    with pytest.raises(InputError, match=message):
        deep.check_policy(env, lambda s: 0, features, **options)
