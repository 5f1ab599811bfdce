"""Representations put together from others."""

from collections.abc import Sequence

import numpy as np

from linrl.base.errors import InputError
from linrl.base.limits import require_memory
from linrl.features.representation import OneHot, Representation
from linrl.features.transforms.base import Changes, Stages, chosen_stages, transform


@transform()
def concatenate(reps: Sequence[Representation], stages: Stages = None) -> Changes:
    """All the coordinates side by side (Zhang et al., Remark 5.4), without rescaling."""
    sources = {h: tuple(id(each.stages[h]) for each in reps) for h in chosen_stages(stages, reps[0])}
    joined = {}
    for key, h in {key: h for h, key in sources.items()}.items():
        require_memory(8 * sum(np.prod(each.stages[h].shape, dtype=float) for each in reps), "the features")
        joined[key] = np.concatenate([each.dense(h) for each in reps], axis=2)
    return {h: joined[key] for h, key in sources.items()}


@transform()
def combine(reps: Sequence[Representation], stages: Stages = None) -> Changes:
    """Stage h of the h-th of `reps` (Papini et al., Thm 10); or of two, the second at `stages`."""
    chosen = chosen_stages(stages, reps[0])
    if len(reps) != (len(chosen) if stages is None else 2):
        raise InputError(
            f"{len(reps)} are listed; list one for each of the {len(reps[0].stages)} stages, "
            "or two and the stages at which to take the second"
        )
    return {h: reps[h if stages is None else 1].stages[h] for h in chosen}


@transform()
def one_hot(rep: Representation, stages: Stages = None) -> Changes:
    """One coordinate for each pair, which is realizable on every MDP."""
    return dict.fromkeys(chosen_stages(stages, rep), OneHot(*rep.stages[0].shape[:2]))
