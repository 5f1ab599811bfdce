"""An environment as named arrays, the content of an .npz file (docs/own-problem.md), and back."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from scipy import sparse

from linrl.base.arrays import Floats, as_floats, distinct, refuse_where
from linrl.base.errors import InputError
from linrl.base.limits import require_memory
from linrl.base.npz import scalar
from linrl.base.settings import Count, NonNegative, Number, Settings
from linrl.envs.base import Environment
from linrl.envs.exploration import c_beta_by_size, generalizing_c_beta, tabular_c_beta
from linrl.envs.extras import EXTRAS
from linrl.features import Representation
from linrl.features.linearity import reachable_rows, spans_rewards
from linrl.mdp import MDP, StageTransitions, Transitions
from linrl.mdp.rewards import Noise
from linrl.mdp.transitions import Axes, axes_text, in_sas_order

FORMS = (("transitions",), ("phi", "mu"), ("indices", "probabilities"))


RewardAxes = Literal["hsa", "sas", "ass", "ssa"]
"""Rewards with three axes are by stage, or by transition in one of the orders of the transitions."""


class Reading(Settings):
    """How to read the arrays. A file may hold each of these, and the key `env.NAME` overrides it."""

    horizon: Count | None = None
    axes: Axes | None = None
    reward_axes: RewardAxes | None = None
    noise: Noise | None = None
    noise_sd: NonNegative | None = None
    reward_range: list[Number] | None = None


class Scalars(Reading):
    c_beta: NonNegative | None = None


def known_names(names: Sequence[str]) -> list[str]:
    """Those of `names` that describe an environment. Raises unless they describe a whole one."""
    forms = [form for form in FORMS if set(form) <= set(names)]
    held = f"it holds {', '.join(names) or 'nothing'}"
    if len(forms) != 1:
        raise InputError(f"{held}; expected one of: transitions; phi and mu; indices and probabilities")
    if missing := [name for name in ("rewards", "start") if name not in names]:
        raise InputError(f"{held}; expected {' and '.join(missing)} too")
    optional = ["phi", "features", *EXTRAS, *Scalars.model_fields]
    optional += ["outcome_rewards"] * ("indices" in forms[0])
    return [name for name in names if name in (*forms[0], "rewards", "start", *optional)]


def from_arrays(arrays: Mapping[str, Any], **overrides: Any) -> Environment:
    """`overrides` that are not None take the place of the scalars among `arrays`."""
    scalars = _scalars(arrays, {key: value for key, value in overrides.items() if value is not None})
    transitions, rewards = _transitions_and_rewards(arrays, scalars)
    mdp = MDP(
        transitions,
        rewards,
        arrays["start"],
        scalars.horizon,
        scalars.noise,
        scalars.noise_sd,
        scalars.reward_range,
    )
    offered = {
        name: Representation(name, np.asarray(arrays[name]), mdp.horizon)
        for name in ("features", "phi")
        if name in arrays
    }
    if "mu" in arrays and "phi" in offered and len(offered["phi"].stages) == mdp.horizon - 1:
        del offered["phi"]  # A factor may leave out the last stage, but features may not.
    for each in offered.values():
        each.check_fits(mdp)
    # A factor of the transitions is a fair default only if the rewards are linear in it too.
    reps = [name for name in offered if name == "features" or spans_rewards(offered[name], mdp)]
    c_beta = scalars.c_beta
    if c_beta is None and reps:
        c_beta = _c_beta_for(offered[reps[0]], mdp)
    return Environment(
        mdp,
        offered,
        (reps[0] if reps else "one_hot",),
        c_beta,
        {name: arrays[name] for name in EXTRAS if name in arrays},
        settings={"horizon": mdp.horizon, "noise": mdp.noise, "noise_sd": mdp.noise_sd or None},
    )


def to_arrays(environment: Environment) -> dict[str, Any]:
    """Transitions keep their form, and what all stages share is stored once."""
    mdp = environment.mdp
    arrays = {
        **_transition_arrays(mdp),
        "rewards": mdp.given_rewards,
        "reward_axes": "hsa" if mdp.given_rewards.ndim == 3 else None,
        "start": mdp.given_start,
        **environment.extras,
        "c_beta": c_beta_by_size(mdp) if environment.c_beta is None else environment.c_beta,
        "horizon": mdp.horizon,
        "noise": mdp.noise,
        "noise_sd": mdp.noise_sd if mdp.noise == "gaussian" else None,
        "reward_range": mdp.declared_range,
    }
    return {key: value for key, value in arrays.items() if value is not None}


def _scalars(arrays: Mapping[str, Any], overrides: Mapping[str, Any]) -> Scalars:
    given = {
        key: scalar(arrays[key], key)
        for key in Scalars.model_fields.keys() - {"reward_range"}
        if key in arrays
    }
    if "reward_range" in arrays:
        given["reward_range"] = np.ravel(arrays["reward_range"]).tolist()
    # The file's noise_sd goes with the file's noise. Exports of linrl 0.1 hold a 1 whatever the noise.
    is_other_noise = (given | dict(overrides)).get("noise", "gaussian") != "gaussian"
    if is_other_noise and ("noise" in overrides or given.get("noise_sd") == 1):
        given.pop("noise_sd", None)
    return Scalars.parse(given | dict(overrides))


def _transitions_and_rewards(arrays: Mapping[str, Any], scalars: Scalars) -> tuple[Transitions, Floats]:
    rewards, given = as_floats(arrays["rewards"], "rewards", "H,S,A", "S,A"), arrays.get("transitions")
    if given is not None and not isinstance(given, Transitions):
        transitions = Transitions.dense(given, scalars.axes)
    elif scalars.axes:
        raise InputError(f"env.axes={scalars.axes} applies only to transitions given as a dense array")
    elif given is not None:
        transitions = given
    elif "phi" in arrays and "mu" in arrays:
        transitions = Transitions.factored(arrays["phi"], arrays["mu"])
    else:
        transitions = _sparse(arrays, *rewards.shape[-2:])
    order = _reward_axes(rewards, transitions, scalars)
    return (
        (transitions, rewards)
        if order == "hsa"
        else _by_transition(transitions, in_sas_order(rewards, order))
    )


def _reward_axes(rewards: Floats, transitions: Transitions, scalars: Scalars) -> str:
    """With as many states as actions, rewards for each transition have the shape of rewards by stage."""
    if scalars.reward_axes and rewards.ndim != 3:
        raise InputError(f"env.reward_axes={scalars.reward_axes} applies only to rewards with three axes")
    states, order = transitions.stages[0].states, scalars.reward_axes or scalars.axes or "sas"
    shape = (states, transitions.stages[0].weights.shape[0] // states, states)
    if rewards.ndim != 3 or order == "hsa":
        return "hsa"
    fits_transitions = in_sas_order(rewards, order).shape == shape
    if scalars.reward_axes:
        if not fits_transitions:
            raise InputError(f"rewards has shape {list(rewards.shape)}, which is not {axes_text(order)}")
        return order
    if fits_transitions and rewards.shape[1:] != shape[:2]:
        return order
    if fits_transitions and scalars.horizon not in (None, len(rewards)):
        raise InputError(
            f"horizon is {scalars.horizon} but rewards has {len(rewards)} stages; "
            f"if it has a reward for each transition, set env.reward_axes={order}"
        )
    if fits_transitions and states > 1 and (transitions.shared or len(transitions.stages) == len(rewards)):
        logging.getLogger("linrl").warning(
            "The rewards were read as [H,S,A]. They also fit %s, a reward for each transition; "
            "env.reward_axes=hsa or env.reward_axes=%s settles it.",
            axes_text(order),
            order,
        )
    return "hsa"


def _by_transition(transitions: Transitions, rewards: Floats) -> tuple[Transitions, Floats]:
    """Sparse transitions that carry `rewards` [S, A, S] as their outcomes, and the mean rewards."""
    matrices = [sparse.csr_array(_dense(stage)) for stage in transitions.stages]
    outcomes = [rewards.reshape(matrix.shape)[matrix.nonzero()] for matrix in matrices]
    means = np.array(
        [
            np.sum(_dense(stage.normalised()).reshape(rewards.shape) * rewards, axis=2)
            for stage in transitions.stages
        ]
    )
    if transitions.shared:
        return replace(
            Transitions.sparse(matrices[0], outcomes[0]), other_axes=transitions.other_axes
        ), means[0]
    return replace(Transitions.sparse(matrices, outcomes), other_axes=transitions.other_axes), means


def _c_beta_for(features: Representation, mdp: MDP) -> float:
    """From the features that the file itself holds, and so the same whichever a run compares."""
    dim, stages = features.dims[0], (reachable_rows(features.dense(h), mdp, h) for h in range(mdp.horizon))
    is_tabular = dim >= mdp.states * mdp.actions or all(
        np.count_nonzero(rows, axis=1).max() <= 1 for rows in stages
    )
    return tabular_c_beta(mdp, dim) if is_tabular else generalizing_c_beta(dim, mdp.horizon)


def _sparse(arrays: Mapping[str, Any], states: int, actions: int) -> Transitions:
    indices = as_floats(arrays["indices"], "indices", "entries,3 or 4")
    entries, columns = indices.shape
    if columns not in (3, 4):
        raise InputError(f"indices has shape {[entries, columns]}; expected rows (s, a, s') or (h, s, a, s')")
    # Every stage needs an entry for each pair, which bounds the stages.
    sizes = [entries // (states * actions) + 1, states, actions, states][-columns:]
    refuse_where(
        (indices < 0) | (indices >= sizes) | (indices % 1 != 0),
        indices,
        "indices",
        f"is {{}}; rewards has {states} states and {actions} actions, all counted from 0, "
        "and each pair needs an entry at every stage",
    )
    *origins, targets = indices.astype(np.int64).T
    rows = np.ravel_multi_index(origins, sizes[:-1])
    order, pairs = np.argsort(rows, kind="stable"), states * actions
    listed = {}
    for name in {"probabilities", "outcome_rewards"} & arrays.keys():
        values = as_floats(arrays[name], name, "entries")
        if len(values) != entries:
            raise InputError(f"{name} has {len(values)} entries but indices has {entries} rows")
        listed[name] = values[order]
    count = rows.max() // pairs + 1
    starts, targets = np.searchsorted(rows[order], np.arange(count * pairs + 1)), targets[order]
    matrices, outcomes = [], []
    for h in range(count):
        own = starts[h * pairs : (h + 1) * pairs + 1]
        part = slice(own[0], own[-1])
        content = (listed["probabilities"][part], targets[part], own - own[0])
        matrices.append(sparse.csr_array(content, shape=(pairs, states)))
        outcomes.append(listed["outcome_rewards"][part] if "outcome_rewards" in listed else None)
    return (
        Transitions.sparse(matrices, outcomes) if columns == 4 else Transitions.sparse(*matrices, *outcomes)
    )


def _transition_arrays(mdp: MDP) -> dict[str, Any]:
    stages, pair_axes = mdp.given_transitions, (mdp.states, mdp.actions)
    is_shared = len(stages) == mdp.horizon and len(distinct(stages)) == 1
    stages = stages[:1] if is_shared else stages

    def stacked(parts: list[Floats], *shape: int, once: bool = is_shared) -> Floats:
        return parts[0].reshape(shape) if once else np.stack(parts).reshape(len(parts), *shape)

    if all(stage.is_sparse for stage in stages):
        rows = [np.repeat(np.arange(np.prod(pair_axes)), np.diff(each.weights.indptr)) for each in stages]
        columns = [
            np.repeat(np.arange(len(stages)), [len(each) for each in rows]),
            *np.divmod(np.concatenate(rows), mdp.actions),
            np.concatenate([each.weights.indices for each in stages]),
        ]
        outcomes: list[Any] = [each.outcome_rewards for each in stages]
        return {
            "indices": np.column_stack(columns[is_shared:]),
            "probabilities": np.concatenate([each.weights.data for each in stages]),
            "outcome_rewards": None if any(each is None for each in outcomes) else np.concatenate(outcomes),
        }
    measures = [each.measures for each in stages if each.measures is not None]
    if len(measures) == len(stages) and len({each.shape for each in measures}) == 1:
        factors = [each.weights for each in stages]
        return {
            "phi": stacked(factors, *pair_axes, len(measures[0]), once=len(distinct(factors)) == 1),
            "mu": stacked(measures, *measures[0].shape),
        }
    require_memory(16 * len(stages) * mdp.actions * mdp.states**2, "writing out dense transitions")
    return {"transitions": stacked([_dense(each) for each in stages], *pair_axes, mdp.states), "axes": "sas"}


def _dense(stage: StageTransitions) -> Floats:
    if stage.is_sparse:
        return stage.weights.toarray()
    return stage.weights if stage.measures is None else stage.weights @ stage.measures
