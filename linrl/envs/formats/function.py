"""A user's MDP from their Python function, whose keyword parameters are its settings."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from linrl.base.errors import InputError, own_code_error, prefixed, unknown
from linrl.base.settings import Settings
from linrl.envs.base import Environment
from linrl.envs.formats.named_arrays import Reading, from_arrays, known_names
from linrl.mdp import MDP
from linrl.usercode.keywords import keyword_settings, recorded
from linrl.usercode.programs import load_definition


def own_environment(code: Any, values: Mapping[str, Any]) -> Environment:
    """`code` is a function, or names one as `load_definition` takes it."""
    if callable(code):
        function, name = code, getattr(code, "__name__", "custom").strip("<>")
    else:
        function, name = load_definition(str(code), "function", inspect.isfunction)
    parameters = keyword_settings(function, 0, Settings, name)
    # Keys such as noise, unless the function takes them itself, override what it returns.
    general = {
        key: values[key]
        for key in values
        if key in Reading.model_fields and key not in parameters.model_fields
    }
    overrides = Reading.parse(general, "env.").model_dump(mode="json", exclude_unset=True)
    settings = parameters.parse({key: values[key] for key in values if key not in general}, "env.")
    record = recorded(settings, "env.") | overrides
    try:
        result = function(**dict(settings))
        if isinstance(result, Environment):  # So that no code of the user's has to travel with a job.
            built = {key: each() if callable(each) else each for key, each in result.representations.items()}
            result = replace(result, representations=built)
    except (Exception, SystemExit) as error:
        raise own_code_error(error, f"env {name}") from error
    with prefixed(f"env {name}"):
        return replace(_as_environment(result, overrides), name=name, settings=record)


def _as_environment(result: Any, overrides: Mapping[str, Any]) -> Environment:
    if isinstance(result, Mapping):
        known = known_names(list(map(str, result)))
        if others := [key for key in result if key not in known]:
            raise unknown("array", others[0], known)
        return from_arrays(result, **overrides)
    if not isinstance(result, Environment | MDP):
        raise InputError(
            f"it returned a {type(result).__name__}; expected a dict of arrays, an MDP or an Environment"
        )
    if overrides:
        raise InputError(
            f"env.{next(iter(overrides))} cannot change an MDP that is built; pass it to MDP(...)"
        )
    return result if isinstance(result, Environment) else Environment(result)
