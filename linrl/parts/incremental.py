"""Upper bounds on one-hot features for only those states whose Q has changed.

An episode changes the statistics of H pairs. Any other pair's Q changes only if V has changed in a state
that it has led to. A state keeps its action until its Q changes or it is visited. A tie there was broken at
random and the outcome never seen, so trajectories have the same law as if every tie were broken anew in
every episode.
"""

from typing import Any, NamedTuple

import numpy as np

from linrl.base.arrays import Floats
from linrl.lanes import Arena, Table, any_lane, in_lane, kernel
from linrl.lanes.index_set import drain, include, new_index_set
from linrl.lanes.reference import Reference
from linrl.parts.algorithm import Problem, Trajectory
from linrl.parts.policies import Shortlist
from linrl.parts.regression import Regression

FREE_LINKS = 2**16
"""Up to this many, the room for links does not depend on K, so that a run can be extended."""


class _Changes(NamedTuple):
    played: Table
    """Each seed's pair in the last episode, [H]"""
    values: Table
    """The V(s') that each stage's weights are for, [H, S]"""
    radii: Table
    """The β that each stage's Q is for, [H]"""
    last_link: Table
    """The pairs that have led to a state form a chain of links, which starts here, [H, S]; 0 ends it"""
    links: Table
    """Each link's pair and the link before it, [H, links + 1, 2]"""
    link_counts: Table
    """[H]"""
    stale_pairs: Table
    drained: Table


class IncrementalRegression(NamedTuple):
    """A `Regression` on one-hot features whose `upper_bounds` fills in only the states of `shortlist`.

    It must be fitted to its policy's own values, once at each stage of each episode.
    """

    ridge: Regression
    shortlist: Shortlist
    changes: Any

    @kernel
    def of(self, j: int) -> "IncrementalRegression":
        return self

    def weights(self, h: int) -> Table:
        return self.ridge.weights(h)

    def design_root(self, h: int) -> Floats:
        return self.ridge.design_root(h)

    @kernel
    def learn(self, trajectory: Trajectory) -> None:
        states, played = trajectory.states, self.changes.played
        for h in range(len(states)):
            played[h] = states[h] * self.ridge.storage.counts.actions + trajectory.actions[h]
            for lane in range(states.width if h + 1 < len(states) else 0):
                self._link(h, played[h, lane], states[h + 1, lane])
        self.ridge.learn(trajectory)

    @kernel
    def fit(self, h: int, next_values: Table) -> None:
        """Refit the pairs that may have changed, and list the states in which one has."""
        changes, shortlist, storage = self.changes, self.shortlist, self.ridge.storage
        self._mark_stale(h, next_values)
        weights, counts, listed = storage.weights[h], storage.counts, 0
        for n in range(drain(changes.stale_pairs, changes.drained)):
            pair = changes.drained[n]
            total = counts.reward_sums[h][pair] + counts.next_value_sum(h, pair, next_values)
            weight = total * storage.squared_norms[h][pair]
            has_changed = (weight != weights[pair]) | (changes.played[h] == pair)
            weights[pair] = weight
            if any_lane(has_changed):
                state = pair // counts.actions
                if listed == 0 or shortlist.states[h, listed - 1] != state:
                    shortlist.states[h, listed], shortlist.choosing[listed] = state, 0
                    listed += 1
                shortlist.choosing[listed - 1] |= has_changed
        shortlist.counts[h] = listed

    @kernel
    def upper_bounds(self, h: int, radii: Table, rule: Any, q: Table) -> None:
        shortlist, actions = self.shortlist, self.ridge.storage.counts.actions
        states, pairs = shortlist.states[h], shortlist.pairs[h]
        # The first radius is new to every seed, and so is each later one if it is not constant.
        if any_lane(radii[0] != self.changes.radii[h]):
            shortlist.counts[h], self.changes.radii[h] = len(states), radii[0]
            for state in range(len(states)):
                states[state], shortlist.choosing[state] = state, 1
        for index in range(shortlist.counts[h]):
            for action in range(actions):
                pairs[index * actions + action] = states[index] * actions + action
        self.ridge._combine(h, pairs, shortlist.counts[h] * actions, radii, rule, q)

    @kernel
    def _mark_stale(self, h: int, next_values: Table) -> None:
        changes, shortlist = self.changes, self.shortlist
        for lane in range(changes.played.width):
            include(changes.stale_pairs, in_lane(changes.played[h], lane))
        for index in range(shortlist.counts[h + 1] if h + 1 < len(shortlist.counts) else 0):
            state = shortlist.states[h + 1, index]
            if any_lane(next_values[state] != changes.values[h, state]):
                changes.values[h, state] = next_values[state]
                link = changes.last_link[h, state]
                while link:
                    include(changes.stale_pairs, changes.links[h, link, 0])
                    link = changes.links[h, link, 1]

    @kernel
    def _link(self, h: int, pair: int, next_state: int) -> None:
        changes, counts = self.changes, self.ridge.storage.counts
        used = counts.slots_used[h][pair]
        counts._slot_of(h, pair, next_state)
        if counts.slots_used[h][pair] > used:
            link = changes.link_counts[h] = changes.link_counts[h] + 1
            changes.links[h, link, 0], changes.links[h, link, 1] = pair, changes.last_link[h, next_state]
            changes.last_link[h, next_state] = link


def incremental(
    problem: Problem, arena: Arena, ridge: Regression, shortlist: Shortlist
) -> IncrementalRegression:
    horizon, states = problem.horizon, problem.states
    links = min(problem.pairs * problem.branching, max(problem.episodes * arena.width, FREE_LINKS))
    changes = _Changes(
        played=arena.zeros(horizon, dtype=np.int64),
        values=arena.zeros(horizon, states),
        radii=arena.filled(np.full(horizon, np.inf)),
        last_link=arena.common(horizon, states),
        links=arena.common(horizon, links + 1, 2),
        link_counts=arena.common(horizon),
        stale_pairs=new_index_set(arena, problem.pairs),
        drained=arena.common(problem.pairs),
    )
    return IncrementalRegression(ridge, shortlist, Reference(changes))
