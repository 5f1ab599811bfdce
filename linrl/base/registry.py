"""The classes behind names: linrl's own, and those that other packages register as entry points."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from typing import Any

from linrl.base.errors import own_code_error, unknown

ENTRY_POINT_GROUPS = {"algo": "linrl.algorithms", "env": "linrl.environments"}


@cache
def plugins(group: str) -> dict[str, EntryPoint]:
    """What installed packages add to the config group `algo` or `env`, by name."""
    found = entry_points(group=ENTRY_POINT_GROUPS[group]) if group in ENTRY_POINT_GROUPS else []
    return {entry.name: entry for entry in found}


def load_plugin(group: str, name: str) -> Any:
    entry = plugins(group)[name]
    try:
        return entry.load()
    except Exception as error:
        raise own_code_error(error, f"loading {group}={name} from {entry.value}") from error


def load_builtin(classes: Mapping[str, str], name: object, kind: str) -> Any:
    """`classes` gives each name's "module:Class", so that only the one in use is imported."""
    if not isinstance(name, str) or name not in classes:
        raise unknown(kind, name, classes)
    return resolve_name(classes[name])
