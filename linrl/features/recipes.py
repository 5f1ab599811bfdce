"""Transforms written as config: {transform: source, option: value, ...}, where a source may be a recipe."""

import inspect
from collections.abc import Callable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from linrl.base.errors import InputError, unknown
from linrl.features import transforms
from linrl.features.representation import Representation
from linrl.mdp import MDP


def follow_recipe(
    recipe: Mapping[str, Any], mdp: MDP, load: Callable[[Any], Representation]
) -> Representation:
    """Apply the recipe's transform. `load` turns each of its sources into a representation."""
    kinds = [key for key in recipe if key in transforms.__all__]
    if not kinds:
        raise unknown("transform", next((key for key in recipe if key != "name"), ""), transforms.__all__)
    if len(kinds) > 1:
        first, second = kinds[:2]
        raise InputError(f"a recipe has one transform; nest them, as in {{{second}:{{{first}:phi}}}}")
    kind, options = kinds[0], dict(recipe)
    source = options.pop(kind)
    if options.get("name") is not None:
        options["name"] = str(options["name"])
    function = getattr(transforms, kind)
    parameters = inspect.signature(function).parameters
    allowed = [key for key in parameters if key not in ("rep", "reps", "mdp")]
    for key in options:
        if key not in allowed:
            raise unknown(f"option of {kind}", key, allowed)
    for key in allowed:
        if parameters[key].default is inspect.Parameter.empty and key not in options:
            raise InputError(f"{kind} needs the option {key}")
    takes_list = "reps" in parameters
    if isinstance(source, list | tuple) != takes_list:
        wanted = "a list of representations" if takes_list else "one representation"
        raise InputError(f"{kind} takes {wanted}, and was given {source!r:.60}")
    if "mdp" in parameters:
        options["mdp"] = mdp
    return function(list(map(load, source)) if takes_list else load(source), **options)


def refuse_cycles(recipes: Mapping[str, Mapping[str, Any]]) -> None:
    try:
        TopologicalSorter({name: _names_used(recipe) for name, recipe in recipes.items()}).prepare()
    except CycleError as error:
        raise InputError(f"a representation is derived from itself: {' → '.join(error.args[1])}") from None


def _names_used(source: Any) -> list[str]:
    if isinstance(source, Mapping):
        source = [value for key, value in source.items() if key in transforms.__all__]
    if isinstance(source, list | tuple):
        return [name for part in source for name in _names_used(part)]
    return [str(source)]
