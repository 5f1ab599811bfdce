"""The environment's side of an episode: it draws the trajectory and scores the whole policy.

Regret is the expected sum of gaps (Papini et al., eq. 4), not a difference of values, so it is
never negative and is exactly 0 for an optimal policy.
"""

from typing import Any, NamedTuple, get_args

import numpy as np

from linrl.base.arrays import map_distinct
from linrl.engine.dynamics import Dynamics, new_dynamics, step_past
from linrl.lanes import Arena, Lanes, Stream, Table, any_lane, kernel, nested, shared, where
from linrl.mdp import MDP, solve
from linrl.mdp.rewards import Noise, RewardScale
from linrl.parts.algorithm import Trajectory

BERNOULLI, GAUSSIAN, NOISELESS, OUTCOME = range(len(get_args(Noise)))


class PairRegret(NamedTuple):
    """The regret to go of a pair at stage h, given what the policy loses afterwards."""

    dynamics: Dynamics
    gaps: Table
    h: int
    later: Table

    @kernel
    def at(self, pair: int) -> Lanes:
        if self.h + 1 == len(self.gaps):
            return self.gaps[self.h, pair]
        return self.gaps[self.h, pair] + self.dynamics.expect(self.h, pair, self.later)


class World(NamedTuple):
    dynamics: Dynamics
    start: Table
    rewards: Table
    """Means in the learner's units, or with Bernoulli noise the chances of success, [H, S·A]"""
    outcome_rewards: Table
    gaps: Table
    noise: int
    noise_sd: float
    failure: float
    success: float
    """The two values of a Bernoulli reward"""
    stream: Stream
    trajectory: Trajectory
    scored: Table
    """The policy that `regret_to_go` belongs to"""
    regret_to_go: Table
    """V* − V^π, [H, S]"""
    guarded: bool

    @kernel
    def reset(self) -> None:
        left, chosen = self.stream.uniform(True), self.trajectory.states[0]
        for state in range(len(self.start)):
            left, chosen = step_past(self.start[state], state, left, chosen)
        self.trajectory.states[0] = chosen

    @kernel
    def play(self, policy: Any) -> None:
        """The number of draws does not depend on the actions, which gives common random numbers."""
        states, actions, rewards = self.trajectory
        for h in range(len(states)):
            action = policy._act(h, states[h])
            actions[h] = action
            pair = states[h] * policy.actions + action
            reward = self.rewards[h, pair]
            if self.noise == GAUSSIAN:
                reward += self.noise_sd * self.stream.normal(True)
            elif self.noise == BERNOULLI:
                reward = where(self.stream.uniform(True) < reward, self.success, self.failure)
            if h + 1 < len(states) or self.noise == OUTCOME:
                next_state, entry = self.dynamics.draw(h, pair, self.stream.uniform(True))
                if h + 1 < len(states):
                    states[h + 1] = next_state
                if self.noise == OUTCOME:
                    reward = self.outcome_rewards[h][entry]
            rewards[h] = reward

    @kernel
    def score(self, policy: Any, regret: Table, row: int) -> None:
        """Evaluate the policy from the last stage at which it changed, and write `regret[row]`."""
        horizon, states = self.regret_to_go.shape
        if self.guarded:
            policy._validate()
        changed = False
        for h in range(horizon - 1, -1, -1):
            differs = False
            for n in range(self.scored.shape[1]):
                differs |= self.scored[h, n] != policy.table[h, n]
                self.scored[h, n] = policy.table[h, n]
            changed = changed or any_lane(differs)
            if changed:
                later = self.regret_to_go[h]
                if h + 1 < horizon:
                    later = self.dynamics.prepare(h, self.regret_to_go[h + 1])
                by_pair = PairRegret(self.dynamics, self.gaps, h, later)
                for state in range(states):
                    self.regret_to_go[h, state] = policy._average(h, state, by_pair)
        regret[row] = self.regret_to_go[0, self.trajectory.states[0]]


def new_world(mdp: MDP, scale: RewardScale, arena: Arena, stream: Stream, policy: Any) -> World:
    horizon = mdp.horizon
    outcomes = [stage.outcome_rewards if mdp.noise == "outcome" else np.empty(0) for stage in mdp.transitions]
    table_scale = RewardScale.shifted(*mdp.reward_range) if mdp.noise == "bernoulli" else scale
    failure, success = scale.apply(np.array(mdp.reward_range)).tolist()
    return World(
        dynamics=new_dynamics(mdp, arena),
        start=shared(mdp.start),
        rewards=shared(mdp.scaled_rewards(table_scale).reshape(horizon, -1)),
        outcome_rewards=nested(map_distinct(lambda rewards: shared(scale.apply(rewards)), outcomes)),
        gaps=shared(solve(mdp).gaps.reshape(horizon, -1)),
        noise=get_args(Noise).index(mdp.noise),
        noise_sd=mdp.noise_sd / scale.unit,
        failure=failure,
        success=success,
        stream=stream,
        trajectory=Trajectory(
            arena.zeros(horizon, dtype=np.int64), arena.zeros(horizon, dtype=np.int64), arena.zeros(horizon)
        ),
        scored=arena.filled(np.broadcast_to(policy.table.array.dtype.type(-1), policy.table.shape)),
        regret_to_go=arena.zeros(horizon, mdp.states),
        guarded=arena.guarded,
    )
