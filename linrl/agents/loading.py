"""From what a user names to an algorithm."""

from collections.abc import Mapping
from typing import Any

from linrl.agents.registry import ALGORITHMS
from linrl.base.configs import read_option
from linrl.base.registry import load_builtin
from linrl.parts.algorithm import Algorithm


def load_algorithm(algo: Any = "lsvi_leader", **overrides: Any) -> Algorithm:
    """`algo` is a shipped name, a YAML file's path, a whole `algo` config or an `Algorithm`,
    or the user's own: a class, or the file or module that holds one.
    """
    if isinstance(algo, Algorithm) and not ("name" in vars(type(algo)) and hasattr(algo, "takes")):
        algo = {"code": type(algo), **dict(algo)}
    if isinstance(algo, Algorithm):
        return algo.parse({**algo.model_dump(), **overrides}, "algo.") if overrides else algo
    if isinstance(algo, type):
        algo = {"code": algo}
    values = {**(algo if isinstance(algo, Mapping) else read_option("algo", str(algo))), **overrides}
    if "code" in values:
        from linrl.agents.python.wrapping import own_algorithm

        return own_algorithm(values.pop("code"), values)
    return load_builtin(ALGORITHMS, values.pop("name", None), "algo").parse(values, "algo.")
