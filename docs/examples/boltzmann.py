"""Least-squares value iteration that explores with a softmax in place of a bonus."""

import numpy as np

from linrl import RidgeRegression


class Boltzmann:
    label = "Boltzmann LSVI"
    uses_c_beta = False

    def __init__(self, problem, rng, temperature=1.0):
        self.problem, self.temperature = problem, temperature
        self.ridge = RidgeRegression(problem, regularization=1.0)

    def plan(self, episode, start):
        problem, values = self.problem, 0
        policy = np.empty((problem.horizon, problem.states, problem.actions))
        for h in reversed(range(problem.horizon)):
            q = self.ridge.fit(h, values).estimates
            best = q.max(axis=1, keepdims=True)
            weights = np.exp((q - best) * np.sqrt(episode) / self.temperature)
            policy[h] = weights / weights.sum(axis=1, keepdims=True)
            values = np.clip(best[:, 0], 0, problem.horizon)
        self.start_value = values[start]
        return policy

    def learn(self, states, actions, rewards):
        self.ridge.learn(states, actions, rewards)

    def record(self):
        return {"start_value": self.start_value}
