"""What transforms share: choosing stages, naming the result, and saying what went wrong."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from linrl.base.arrays import Floats, digest
from linrl.base.errors import InputError, prefixed
from linrl.base.settings import is_integer
from linrl.features.representation import Representation, StageFeatures
from linrl.mdp import MDP
from linrl.usercode.sources import code_digest

Stages: TypeAlias = int | Sequence[int] | None
Changes: TypeAlias = Mapping[int, StageFeatures]
"""New features by stage, from 0. Other stages keep those of the (first) source."""

_COMMON_PARAMETERS = [
    inspect.Parameter("h", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Stages),
    inspect.Parameter("name", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=str | None),
]
_COMMON_ARGS = """
    h: In place of `stages`, the same choice counted from 0.
    name: The result's name. By default it is made from the source's name and the options.

Returns:"""


def transform(keeps_span: bool = False) -> Callable[[Callable[..., Changes]], Callable[..., Representation]]:
    """Turn a function that returns `Changes` into a transform, which returns a `Representation`.

    The function's first parameter is its source, `rep`, or its sources, `reps`. The transform also takes
    `h` and `name`, which are added to its signature and its docstring.
    """

    def decorate(function: Callable[..., Changes]) -> Callable[..., Representation]:
        signature = inspect.signature(function)

        @wraps(function)
        def apply(
            *arguments: Any, h: Stages = None, name: str | None = None, **options: Any
        ) -> Representation:
            given = signature.bind(*arguments, **options).arguments
            if h is not None:
                given["stages"] = _as_stages(h, given.get("stages"))
            return _apply(function, given, name, keeps_span)

        parameters = [*signature.parameters.values(), *_COMMON_PARAMETERS]
        vars(apply)["__signature__"] = inspect.Signature(parameters, return_annotation=Representation)
        apply.__doc__ = inspect.cleandoc(function.__doc__ or "").replace("\n\nReturns:", _COMMON_ARGS)
        return apply

    return decorate


def _apply(
    function: Callable[..., Changes], arguments: dict[str, Any], name: str | None, keeps_span: bool
) -> Representation:
    kind, mdp = function.__name__, arguments.get("mdp")
    sources = arguments["reps"] if "reps" in arguments else [arguments["rep"]]
    names = _source_names(sources, kind)
    with prefixed(f"{kind} of {', '.join(names)}"):
        _check_fit(sources, mdp)
        changes = function(**arguments)
    options = {
        key: value
        for key, value in sorted(arguments.items())
        if key not in ("rep", "reps", "mdp") and value is not None
    }
    result = Representation(
        name or _default_name(names, kind, options),
        [changes.get(h, stage) for h, stage in enumerate(sources[0].stages)],
        bellman_closed=keeps_span and sources[0].bellman_closed,
    )
    inputs = [source.digest for source in sources], mdp and mdp.digest
    settings = [(key, digest([np.asarray(value)])) for key, value in options.items()]
    result.origin = kind, code_digest(function), inputs, settings
    return result


def _as_stages(h: Any, stages: Stages) -> list[int]:
    if stages is not None:
        raise InputError("give either stages, which count from 1, or h, which counts from 0")
    indices = np.atleast_1d(h).tolist()
    if not all(is_integer(index) and index >= 0 for index in indices):
        raise InputError(f"h={h!r:.60}: should be an index from 0, or a list of them")
    return [index + 1 for index in indices]


def chosen_stages(stages: Stages, rep: Representation) -> list[int]:
    """The stages that the option `stages` names, as indices from 0. None names all of them."""
    horizon = len(rep.stages)
    if stages is None:
        return list(range(horizon))
    listed: Any = stages if isinstance(stages, list | tuple | range | np.ndarray) else [stages]
    if not len(listed) or not all(is_integer(stage) and 1 <= stage <= horizon for stage in listed):
        raise InputError(
            f"stages={stages!r:.60}: should be a stage from 1 to {horizon}, or a list of them; "
            "to count from 0, use h"
        )
    return sorted({int(stage) - 1 for stage in listed})


def map_stages(rep: Representation, stages: Stages, change: Callable[[Floats], Floats]) -> Changes:
    """Apply `change` to each chosen stage's array. Stages that share an array go on sharing one."""
    chosen = chosen_stages(stages, rep)
    first_use = {id(rep.stages[h]): h for h in reversed(chosen)}
    changed = at_stages(sorted(first_use.values()), lambda h: change(rep.dense(h)))
    return {h: changed[first_use[id(rep.stages[h])]] for h in chosen}


def at_stages(chosen: Sequence[int], change: Callable[[int], Floats], any_will_do: bool = False) -> Changes:
    """Apply `change` to each stage. With `any_will_do`, stages that refuse it are left, unless all do."""
    changes, refusal = {}, None
    for h in chosen:
        try:
            changes[h] = change(h)
        except Inapplicable as error:
            refusal = f"at stage {h + 1}, {error}"
            if not any_will_do:
                raise InputError(refusal) from None
    if not changes:
        raise InputError(f"it applies at no stage; {refusal}")
    return changes


class Inapplicable(Exception):
    """Why a transform cannot keep its promise at one stage."""


def _source_names(sources: Any, kind: str) -> list[str]:
    is_list = isinstance(sources, list | tuple) and len(sources) > 0
    if not is_list or not all(isinstance(source, Representation) for source in sources):
        raise InputError(f"{kind} takes Representation objects, and was given {sources!r:.60}")
    return list(dict.fromkeys(source.name for source in sources))


def _check_fit(sources: Sequence[Representation], mdp: MDP | None) -> None:
    if mdp is not None:
        sources[0].check_fits(mdp)
    if len({tuple(stage.shape[:2] for stage in source.stages) for source in sources}) > 1:
        raise InputError("they must have the same stages, states and actions")


def _default_name(sources: list[str], kind: str, options: dict[str, Any]) -> str:
    """A name such as phi.misspecify-amount0.1@2+3, which needs no quotes in an override."""
    stages = options.get("stages")
    words = [
        f"-{key}{value}" if isinstance(value, Real) else f"-{digest([np.asarray(value)])[:6]}"
        for key, value in options.items()
        if key != "stages"
    ]
    where = "" if stages is None else "@" + "+".join(map(str, np.unique(stages)))
    return f"{'+'.join(sources)}.{kind}{''.join(words)}{where}"
