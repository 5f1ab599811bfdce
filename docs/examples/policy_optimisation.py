"""Optimistic policy optimisation, compiled: a mirror-ascent step on an optimistic Q after each episode."""

from typing import NamedTuple

from linrl import parts
from linrl.lanes import Table, kernel, maximum, minimum


class Agent(NamedTuple):
    policy: parts.StochasticPolicy
    ridge: parts.Regression
    radius: parts.LogRadius
    step: float
    logits: Table
    values: Table
    q: Table
    norms: Table

    @kernel
    def plan(self, episode, start):
        q, horizon = self.q, len(self.logits)
        for h in range(horizon - 1, -1, -1):
            logits, beta = self.logits[h], self.radius.at(episode, h, 0)
            self.policy.set_softmax(h, logits)
            self.ridge.fit(h, self.values[h + 1])
            self.ridge.predict(h, q, self.norms)
            for pair in range(len(q)):
                q[pair] = minimum(maximum(q[pair] + beta * self.norms[pair], 0.0), horizon - h)
                logits[pair] += self.step * q[pair]
            self.policy.expect(h, q, self.values[h])

    @kernel
    def learn(self, trajectory):
        self.ridge.learn(trajectory)


class PolicyOptimisation(parts.Algorithm):
    step: float = 0.1

    def agent(self, problem, arena, stream):
        return Agent(
            policy=parts.stochastic_policy(problem, arena, stream),
            ridge=parts.new_regression(problem, arena),
            radius=parts.appendix_g_radius(problem),
            step=self.step,
            logits=arena.zeros(problem.horizon, problem.pairs),
            values=arena.zeros(problem.horizon + 1, problem.states),
            q=arena.zeros(problem.pairs),
            norms=arena.zeros(problem.pairs),
        )
