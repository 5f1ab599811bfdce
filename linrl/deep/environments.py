"""Gymnasium environments from a name, a factory or an instance."""

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path

import gymnasium

from linrl.base.errors import InputError

EnvSource = str | gymnasium.Env | Callable[[], gymnasium.Env]


def make_env(name: str) -> gymnasium.Env:
    try:
        if _is_bullet(name):
            import_module("pybullet_envs_gymnasium")  # Registers them.
        return gymnasium.make(name)
    except (gymnasium.error.Error, ModuleNotFoundError) as error:
        raise InputError(f"cannot make the environment '{name}': {error}") from error


@contextmanager
def open_envs(source: EnvSource, copies: int) -> Iterator[list[gymnasium.Env]]:
    """Copies that are closed afterwards. The caller's own instance is used alone, and left open."""
    if isinstance(source, gymnasium.Env):
        yield [source]
        return
    make = partial(make_env, source) if isinstance(source, str) else source
    with ExitStack() as stack:
        envs = []
        for _ in range(copies):
            env = make() if callable(make) else make
            if not isinstance(env, gymnasium.Env):
                raise InputError(
                    "env must be a Gymnasium environment, its name or a function that makes one, "
                    f"not {type(env).__name__}"
                )
            envs.append(stack.enter_context(env))
        yield envs


@contextmanager
def without_bullet_chatter(name: str) -> Iterator[None]:
    """Bullet's C code prints two lines for every copy of an environment, among a command's results."""
    if not _is_bullet(name) or os.name != "posix":
        yield
        return
    original = os.dup(1)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    finally:
        ctypes.CDLL(None).fflush(None)
        os.dup2(original, 1)
        os.close(original)


def _is_bullet(name: str) -> bool:
    return "BulletEnv" in name
