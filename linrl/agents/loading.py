"""From what a user names to an algorithm."""

from collections.abc import Mapping
from typing import Any

from linrl.agents.python.wrapping import UsersAlgorithm, own_algorithm
from linrl.agents.registry import ALGORITHMS
from linrl.base.configs import read_option
from linrl.base.registry import load_builtin, load_plugin
from linrl.parts.algorithm import Algorithm


def load_algorithm(algo: Any = "lsvi_leader", **overrides: Any) -> Algorithm:
    """An algorithm with its settings.

    Args:
        algo: A name that `linrl list` shows, a YAML file's path, a whole `algo` config, an `Algorithm`, or
            your own: a class, or the file or module that holds one.
        **overrides: Settings, named as in the keys `algo.NAME`.

    Example:
        >>> load_algorithm("lsvi_ucb", radius="anytime").label
        'LSVI-UCB'
    """
    if isinstance(algo, Algorithm) and algo.is_users and not isinstance(algo, UsersAlgorithm):
        algo = {"code": type(algo), **dict(algo)}
    if isinstance(algo, Algorithm):
        return algo.parse({**algo.model_dump(), **overrides}, "algo.") if overrides else algo
    if isinstance(algo, type):
        algo = {"code": algo}
    values = {**(algo if isinstance(algo, Mapping) else read_option("algo", str(algo))), **overrides}
    if "code" in values:
        return own_algorithm(values.pop("code"), values)
    if "plugin" in values:
        values.pop("name", None)
        name = values.pop("plugin")
        return own_algorithm(load_plugin("algo", name), values, name)
    return load_builtin(ALGORITHMS, values.pop("name", None), "algo").parse(values, "algo.")
