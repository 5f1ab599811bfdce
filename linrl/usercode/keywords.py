"""The keyword parameters of a user's function or class, as settings that can be checked and swept."""

import inspect
import json
import math
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import (
    AllowInfNan,
    BeforeValidator,
    PlainSerializer,
    PydanticUserError,
    TypeAdapter,
    create_model,
)

from linrl.base.errors import InputError
from linrl.base.settings import Settings

Base = TypeVar("Base", bound=Settings)

_Float = Annotated[float, AllowInfNan()]
_RESERVED = ("name", "code", "takes", "definition")
# The command line reads mode=1 as a number.
_Text = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]


def keyword_settings(function: Callable[..., Any], skip: int, base: type[Base], owner: str) -> type[Base]:
    """A subclass of `base` with a field for each parameter after the first `skip`."""
    fields: dict[str, Any] = {}
    for parameter in list(inspect.signature(function).parameters.values())[skip:]:
        name, default = parameter.name, parameter.default
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if hasattr(base, name) or name in base.__class_vars__ or name in _RESERVED or name.startswith("_"):
            raise InputError(f"{owner} has a setting called {name}, a name that linrl uses; rename it")
        kind: Any = Annotated[_type_of(parameter, function), PlainSerializer(_plain, when_used="json")]
        fields[name] = (kind, ... if default is parameter.empty else default)
    return create_model(owner, __base__=base, **fields)


def recorded(settings: Settings, prefix: str) -> dict[str, Any]:
    """The settings as JSON values, for `run.json`."""
    record: dict[str, Any] = {}
    for key, value in settings:
        try:
            record |= settings.model_dump(mode="json", include={key})
            json.dumps(record[key], allow_nan=False)
        except ValueError:
            raise InputError(
                f"{prefix}{key}={value!r:.60}: a setting is recorded with the results, "
                "so it should be a number, string, flag, None, or a list or dict of those"
            ) from None
    return record


def _plain(value: Any) -> Any:
    """JSON has no infinity, which is a common default for a cap, and no NumPy types."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _type_of(parameter: inspect.Parameter, function: Callable[..., Any]) -> Any:
    """Its annotation if pydantic can check that, else what its default suggests."""
    kind = parameter.annotation
    try:
        if isinstance(kind, str):
            kind = inspect.signature(function, eval_str=True).parameters[parameter.name].annotation
        TypeAdapter(kind)
    except (NameError, PydanticUserError):
        kind = parameter.empty
    if kind is parameter.empty:
        # A default written as 1 does not say that 0.5 is wrong.
        return {bool: bool, int: int | _Float, float: _Float, str: _Text}.get(type(parameter.default), Any)
    kind = {float: _Float, str: _Text}.get(kind, kind) if isinstance(kind, type) else kind
    return kind | None if parameter.default is None else kind
