"""LSVI-UCB, LSVI-LEADER and ReLEX in JAX: jitted, scanned, batched over seeds, float64, with exact regret.

It has the engine's savings (sums in place of history, rank-one updates of the norms, factored
transitions) and is spared three of its costs: drawing random numbers, breaking ties at random and
keeping the bonuses from drifting.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from linrl.base.arrays import Floats
from linrl.engine.job import Job
from linrl.mdp import solve

jax.config.update("jax_enable_x64", True)


class Layout(NamedTuple):
    """A way to write the same algorithm. None is always the quickest."""

    seeds_last: bool
    """Whether the seeds are the innermost axis. Otherwise `vmap` puts them outermost."""
    argmax: bool
    """Whether the greedy action comes from `argmax`, or from a loop over actions."""
    gather: bool
    """Whether scoring picks the policy's rows first, or multiplies all rows and then picks."""


def uniforms(job: Job, seeds: int) -> Floats:
    """The draws of the engine's environment streams, [episodes, 2H, seeds], so that curves compare."""
    shape = job.episodes, 2 * job.problem.horizon
    streams = [np.random.SFC64(np.random.SeedSequence(seed, spawn_key=[0])) for seed in range(seeds)]
    return np.stack([np.random.Generator(stream).random(shape) for stream in streams], axis=-1)


def compile_run(job: Job, seeds: int, layout: Layout) -> Callable[[], Floats]:
    """A call that returns the regret, [seeds, episodes]."""
    mdp = job.environment.mdp
    horizon, states, actions = mdp.horizon, mdp.states, mdp.actions
    pairs, radius = states * actions, job.algorithm.make_radius(job.problem)  # type: ignore[attr-defined]
    radii = radius.scale.array * np.sqrt(radius.log_term.array)
    batch = (seeds,) if layout.seeds_last else ()
    knows_rewards = job.algorithm.knows_rewards

    def spread(array: Any) -> Any:
        """Shared data, lined up with arrays that end in the seeds' axis."""
        return array.reshape(array.shape + (1,) * len(batch))

    def rows(table: Any, index: Any) -> Any:
        return jnp.moveaxis(table[index], 0, -1) if batch else table[index]

    def contract(tensor: Any, vector: Any) -> Any:
        """Over the first axis of both."""
        return (tensor * vector[:, None]).sum(axis=0) if batch else vector @ tensor

    def at_state(table: Any, state: Any) -> Any:
        return jnp.take_along_axis(table, state[None], axis=0)[0]

    def plan(model: Any, h: int, statistics: Any, values: Any) -> tuple[Any, Any]:
        q: Any = jnp.inf
        for phi, beta, stats in zip(model["features"][h], radii[h], statistics, strict=True):
            target = (
                stats["rewards"] if values is None else stats["rewards"] + contract(stats["next"], values)
            )
            stats["norms"] = stats["norms"] - (phi @ stats["downdate"]) ** 2
            bonus = beta * jnp.sqrt(jnp.maximum(stats["norms"], 0))
            q = jnp.minimum(q, phi @ contract(stats["inverse"], target) + bonus)
        if knows_rewards:
            q = q + spread(model["rewards"][h])
        q = q.reshape(states, actions, *batch)
        if layout.argmax:
            return jnp.minimum(q.max(axis=1), horizon), q.argmax(axis=1)
        best, policy = q[:, 0], jnp.zeros((states, *batch), jnp.int32)
        for a in range(1, actions):
            best, policy = jnp.maximum(best, q[:, a]), jnp.where(q[:, a] > best, a, policy)
        return jnp.minimum(best, horizon), policy

    def score(model: Any, h: int, policy: Any, later: Any) -> Any:
        to_go, measures = spread(model["gaps"][h]), None if later is None else model["measures"][h]
        later = later if measures is None else measures @ later
        if layout.gather:
            chosen = spread(jnp.arange(states) * actions) + policy
            gaps = model["gaps"][h][chosen]
            return gaps if later is None else gaps + (model["weights"][h][chosen] * later.T).sum(axis=-1)
        if later is not None:
            to_go = to_go + model["weights"][h] @ later
        by_action = jnp.broadcast_to(to_go, (pairs, *batch)).reshape(states, actions, *batch)
        return jnp.take_along_axis(by_action, policy[:, None], axis=1)[:, 0]

    def learn(stats: Any, x: Any, reward: Any, next_state: Any) -> None:
        u = contract(stats["inverse"], x)
        stats["downdate"] = u = u * jax.lax.rsqrt(1 + (x * u).sum(axis=0))
        stats["inverse"] = stats["inverse"] - u[:, None] * u[None]
        if not knows_rewards:
            stats["rewards"] = stats["rewards"] + x * reward
        if next_state is not None:
            place = (next_state, slice(None), jnp.arange(seeds)) if batch else (next_state,)
            stats["next"] = stats["next"].at[place].add(x.T, unique_indices=True)

    def episode(model: Any, statistics: Any, draws: Any) -> tuple[Any, Any]:
        statistics = [[dict(each) for each in stage] for stage in statistics]
        policy, values, loss = [None] * horizon, None, None
        for h in reversed(range(horizon)):
            values, policy[h] = plan(model, h, statistics[h], values)
            loss = score(model, h, policy[h], loss)
        state = (spread(model["start"][:-1]) <= draws[0]).sum(axis=0)
        regret = at_state(loss, state)
        for h in range(horizon):
            pair, state = state * actions + at_state(policy[h], state), None
            reward = draws[2 * h + 1] < model["rewards"][h][pair]
            if h + 1 < horizon:
                table, is_dense = model["cumulative"][h], model["measures"][h] is None
                cumulative = rows(table, pair) if is_dense else table @ rows(model["weights"][h], pair)
                state = (cumulative[:-1] <= draws[2 * h + 2]).sum(axis=0)
            for phi, stats in zip(model["features"][h], statistics[h], strict=True):
                learn(stats, rows(phi, pair), reward, state)
        return statistics, regret

    def initial(phi: Any, ridge: float) -> dict[str, Any]:
        d = phi.shape[1]
        start = {"inverse": jnp.eye(d) / ridge, "norms": (phi**2).sum(axis=1) / ridge}
        start |= {"next": jnp.zeros((states, d)), "rewards": jnp.zeros(d), "downdate": jnp.zeros(d)}
        return {name: jnp.broadcast_to(spread(array), array.shape + batch) for name, array in start.items()}

    def run(model: Any, draws: Any) -> Any:
        statistics = [list(map(initial, stage, job.regularization)) for stage in model["features"]]
        return jax.lax.scan(lambda carry, row: episode(model, carry, row), statistics, draws)[1]

    arguments = jax.device_put((_arrays(job), uniforms(job, seeds)))
    compiled = (
        jax.jit(run if batch else jax.vmap(run, in_axes=(None, 2), out_axes=1)).lower(*arguments).compile()
    )
    return lambda: np.asarray(compiled(*arguments)).T


def _arrays(job: Job) -> dict[str, Any]:
    mdp = job.environment.mdp
    pairs, stages = mdp.states * mdp.actions, mdp.transitions
    return {
        "features": [
            [each.dense(h).reshape(pairs, -1) for each in job.representations] for h in range(mdp.horizon)
        ],
        "weights": [stage.weights for stage in stages],
        "measures": [stage.measures for stage in stages],
        "cumulative": [
            stage.weights.cumsum(axis=1) if stage.measures is None else stage.measures.T.cumsum(axis=0)
            for stage in stages
        ],
        "rewards": list(mdp.rewards.reshape(mdp.horizon, pairs)),
        "gaps": list(solve(mdp).gaps.reshape(mdp.horizon, pairs)),
        "start": np.cumsum(mdp.start),
    }
