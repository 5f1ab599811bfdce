"""From what a user names to an environment and its representations."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from linrl.base.configs import is_code, read_option
from linrl.base.errors import InputError, unknown
from linrl.base.registry import load_builtin
from linrl.envs.base import Environment, Family
from linrl.envs.formats.function import own_environment
from linrl.envs.registry import FAMILIES
from linrl.features import Representation, one_hot
from linrl.features.files import is_own_representation, own_representation
from linrl.features.recipes import follow_recipe, refuse_cycles
from linrl.features.transforms import minimal_unisoft
from linrl.mdp import MDP
from linrl.usercode.sources import code_digest


@dataclass(eq=False)
class _BuiltOnce:
    """Unlike `functools.cache`, it can be sent to a worker process with its job."""

    build: Callable[[], Representation]

    @cached_property
    def built(self) -> Representation:
        return self.build()

    def __call__(self) -> Representation:
        return self.built


def load_environment(env: Any = "two_stage", **overrides: Any) -> Environment:
    """`env` is a shipped name, a YAML file's path, a whole `env` config, an `MDP` or an `Environment`,
    or the user's own: an .npz file's path, a function, or the file or module that holds one.
    """
    if isinstance(env, Environment | MDP):
        if overrides:
            raise InputError(f"settings ({', '.join(overrides)}) apply only to an environment given by name")
        return env if isinstance(env, Environment) else Environment(env)
    if callable(env):
        env = {"code": env}
    values = {**(env if isinstance(env, Mapping) else read_option("env", str(env))), **overrides}
    if "code" in values:
        return own_environment(values.pop("code"), values)
    family = values.pop("family", "table")
    name = str(values.pop("name", family))
    settings = load_builtin(FAMILIES, family, "env.family").parse(values, "env.")
    try:
        environment = settings.build()
    except InputError as error:
        raise InputError(str(error) if name == "file" else f"env {name}: {error}") from None
    if settings.is_generated:
        _mark_origin(environment, settings)
    offered = {
        key: _BuiltOnce(each) if callable(each) else each for key, each in environment.representations.items()
    }
    record = {"family": family, **settings.model_dump(mode="json"), **environment.settings}
    name = environment.name if name == "file" else name
    environment = replace(environment, representations=offered, name=name, settings=record)
    recipes = {key: each for key, each in settings.representations.items() if isinstance(each, Mapping)}
    refuse_cycles(recipes)
    for key, recipe in recipes.items():
        offered[key] = _BuiltOnce(
            partial(load_representation, environment, {**recipe, "name": key}, runs_code=False)
        )
    for each in environment.reps:
        if each not in offered and is_code(each):
            raise _code_refusal(each)
    return environment


def _mark_origin(environment: Environment, family: Family) -> None:
    """Generated arrays are recognised by what made them, as their last bits differ between machines."""
    settings = family.model_dump(mode="json", exclude={"representations", "candidates", "unisoft", "mixing"})
    origin = type(family).__name__, code_digest(type(family)), sorted(settings.items())
    environment.mdp.origin = origin
    for name, representation in environment.representations.items():
        if isinstance(representation, Representation):
            representation.origin = origin, name


def offered_by(environment: Environment) -> dict[str, Any]:
    """Its own representations and those that every environment has."""
    offered = {**environment.representations}
    offered.setdefault("one_hot", one_hot(environment.mdp))
    minimal = partial(minimal_unisoft, one_hot(environment.mdp), environment.mdp, name="minimal_unisoft")
    offered.setdefault("minimal_unisoft", minimal)
    return offered


def load_representation(environment: Environment, rep: Any, runs_code: bool = True) -> Representation:
    """`rep` is a `Representation`, the name of one that the environment offers, a recipe,
    or the user's own: an array file's path, a function of (h, s, a), or the file or module that holds one.
    """
    if isinstance(rep, Mapping):
        rep = follow_recipe(
            rep, environment.mdp, partial(load_representation, environment, runs_code=runs_code)
        )
    if not isinstance(rep, Representation):
        offered = offered_by(environment)
        if isinstance(rep, str) and rep in offered:
            rep = offered[rep]() if callable(offered[rep]) else offered[rep]
        elif not is_own_representation(rep):
            raise unknown("representation", rep, [*offered, "an .npz, .npy or .py file"])
        elif not runs_code and is_code(str(rep)):
            raise _code_refusal(rep)
        else:
            rep = own_representation(rep, environment.mdp)
    rep.check_fits(environment.mdp)
    return rep


def load_representations(environment: Environment, reps: Any) -> tuple[Representation, ...]:
    """`reps` is one representation or a list, as `load_representation` takes them."""
    listed = reps if isinstance(reps, list | tuple) else [reps]
    if not listed:
        choices = dict.fromkeys([*environment.representations, "one_hot"])
        raise InputError(f"reps is empty; choose from {', '.join(choices)}")
    loaded = tuple(load_representation(environment, rep) for rep in listed)
    names = [each.name for each in loaded]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"reps lists {repeated[0]} more than once; each must have a name of its own")
    return loaded


def _code_refusal(rep: object) -> InputError:
    return InputError(f"an environment's settings cannot name code; give reps={rep} on the command line")
