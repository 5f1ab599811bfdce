"""Value iteration whose weights take noisy gradient steps on the regression's loss, compiled."""

import math
from typing import NamedTuple

from linrl import parts
from linrl.lanes import Table, kernel


class Agent(NamedTuple):
    policy: parts.GreedyPolicy
    ridge: parts.Regression
    sampler: parts.Sampler
    weights: Table
    gradients: Table
    steps: int
    noise: float

    @kernel
    def plan(self, episode, start):
        self.policy.back_up(self, episode)

    @kernel
    def fill_q(self, episode, h, next_values, q):
        self.ridge.fit(h, next_values)
        w, best, gradient, rate = self.weights[h], self.ridge.weights(h), self.gradients[h], 1 / episode
        for _ in range(self.steps):
            for i in range(len(w)):
                gradient[i] = w[i] - best[i]
            self.ridge.multiply(h, gradient)
            for i in range(len(w)):
                w[i] += math.sqrt(2 * rate) * self.noise * self.sampler.normal(True) - rate * gradient[i]
        self.ridge.evaluate(h, w, q)

    @kernel
    def learn(self, trajectory):
        self.ridge.learn(trajectory)


class Langevin(parts.Algorithm):
    signed_rewards = True
    default_c_beta = 0.5
    steps: int = 4

    def agent(self, problem, arena, stream):
        policy, ridge = parts.greedy_policy(problem, arena, stream), parts.new_regression(problem, arena)
        weights, gradients = parts.new_vectors(problem, arena), parts.new_vectors(problem, arena)
        return Agent(policy, ridge, parts.new_sampler(stream), weights, gradients, self.steps, problem.c_beta)
