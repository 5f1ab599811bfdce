"""LSVI-UCB from the borrowed parts: a starting point for a variant of your own."""

import numpy as np

from linrl import RidgeRegression, appendix_g_radius, greedy_actions


class NumpyUcb:
    signed_rewards = True

    def __init__(self, problem, rng, regularization=None):
        self.problem, self.rng = problem, rng
        self.ridge = RidgeRegression(problem, regularization=regularization)
        self.radius = appendix_g_radius(problem)

    def plan(self, episode, start):
        problem, values = self.problem, 0
        q = np.empty((problem.horizon, problem.states, problem.actions))
        for h in reversed(range(problem.horizon)):
            fit = self.ridge.fit(h, values)
            q[h] = fit.estimates + self.radius.at(episode, h, 0) * fit.norms
            values = np.minimum(q[h].max(axis=1), problem.value_cap)
        return greedy_actions(q, self.rng)

    def learn(self, states, actions, rewards):
        self.ridge.learn(states, actions, rewards)
