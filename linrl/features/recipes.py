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
    """`load` turns each source into a representation."""
    kinds = [key for key in recipe if key in transforms.__all__]
    if not kinds:
        raise unknown("transform", next((key for key in recipe if key != "name"), ""), transforms.__all__)
    if len(kinds) > 1:
        first, second = kinds[:2]
        raise InputError(f"a recipe has one transform; nest them, as in {{{second}:{{{first}:phi}}}}")
    options = dict(recipe)
    function, source, name = getattr(transforms, kinds[0]), options.pop(kinds[0]), options.pop("name", None)
    parameters = dict(inspect.signature(function).parameters)
    context = {"mdp": mdp} if "mdp" in parameters else {}
    allowed = {key: each for key, each in parameters.items() if key not in ("rep", "reps", "mdp")}
    for key in options:
        if key not in (*allowed, "h"):
            raise unknown(f"option of {kinds[0]}", key, [*allowed, "h", "name"])
    for key, parameter in allowed.items():
        if parameter.default is parameter.empty and key not in options:
            raise InputError(f"{kinds[0]} needs the option {key}")
    if isinstance(source, list | tuple) != ("reps" in parameters):
        wanted = "a list of representations" if "reps" in parameters else "one representation"
        raise InputError(f"{kinds[0]} takes {wanted}, and was given {source!r:.60}")
    loaded = [load(each) for each in source] if "reps" in parameters else load(source)
    return function(loaded, **context, **options, name=None if name is None else str(name))


def refuse_cycles(recipes: Mapping[str, Mapping[str, Any]]) -> None:
    try:
        TopologicalSorter({name: _names_used(recipe) for name, recipe in recipes.items()}).prepare()
    except CycleError as error:
        raise InputError(f"a representation is derived from itself: {' → '.join(error.args[1])}") from None


def _names_used(source: Any) -> list[str]:
    if isinstance(source, Mapping):
        source = [value for key, value in source.items() if key in transforms.__all__]
    if isinstance(source, list | tuple):
        return [name for each in source for name in _names_used(each)]
    return [str(source)]
