"""Which candidates a selection rule uses: those whose estimate, if nudged, moves the rule's Q.

A rule's state and its residuals change from stage to stage, so it is probed in the midst of a plan.
"""

from typing import Any, NamedTuple

import numpy as np

from linrl.base.arrays import Flags
from linrl.engine.block import Block
from linrl.experiments.diagnostics.core import find_core
from linrl.lanes import Lanes, Table, kernel, where
from linrl.lanes.kernels import compile_for
from linrl.lanes.table import with_members
from linrl.parts.policies import TIE_TOLERANCE, AllPairs


class Probe(NamedTuple):
    rule: Any
    used: Table
    """[H · S·A, N], in the order of the backward pass"""
    row: Table
    """Of the next pair in `used`, [1]"""

    @kernel
    def combine(self, estimate: Table, bonus: Table, residual: Table) -> Lanes:
        q = self.rule.combine(estimate, bonus, residual)
        nudge = TIE_TOLERANCE * (1.0 + abs(q))
        for j in range(len(estimate)):
            kept = estimate[j]
            estimate[j] = kept - nudge
            below = self.rule.combine(estimate, bonus, residual)
            estimate[j] = kept + nudge
            above = self.rule.combine(estimate, bonus, residual)
            estimate[j] = kept
            self.used[self.row[0], j] = where((below != q) | (above != q), 1, 0)
        self.row[0] += 1
        return q


def used_candidates(block: Block) -> Flags:
    """In the plan of the block's next episode, [H, N, S·A, lanes]. The block is left as it was."""
    core, width = find_core(block), block.arena.width
    shape = block.job.problem.horizon, block.job.problem.pairs, len(core.radii), width
    used = np.zeros(shape, np.int64)
    probe = Probe(core.rule, Table(used.reshape(-1, *shape[2:]), width), Table(np.zeros(1, np.int64)))
    # The probe must see every pair, so it goes past a screen.
    policy = core.policy._replace(shortlist=AllPairs(block.job.problem.states, block.job.problem.actions))
    probing = core._replace(policy=policy, ridge=getattr(core.ridge, "ridge", core.ridge), rule=probe)
    agent = _replaced(_replaced(block.agent, core, probing), core.policy, probing.policy)
    before = [array.copy() for array in block.state()]
    arguments = block.world, agent, block.done + 1
    probing.ridge.forget_norms()
    compile_for(plan_episode, *arguments)(*arguments)
    block.restore(block.done, before)
    return used[::-1].swapaxes(1, 2) > 0


def plan_episode(world: Any, agent: Any, episode: int) -> None:
    world.reset()
    agent.plan(episode, world.trajectory.states)


def _replaced(part: Any, old: Any, new: Any) -> Any:
    if part is old:
        return new
    return (
        with_members(part, (_replaced(member, old, new) for member in part))
        if isinstance(part, tuple)
        else part
    )
