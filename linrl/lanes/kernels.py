"""Declares kernels, and compiles them with a disk cache that no edit can leave stale."""

import hashlib
import logging
import pickle
import threading
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from types import FunctionType
from typing import Any, TypeVar

import numba
from numba import types
from numba.core import event
from numba.core.compiler import Compiler
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, register_jitable

from linrl.lanes.complaints import explained
from linrl.lanes.inlining import InliningCompiler, QuickCompiler
from linrl.lanes.reference import ReferenceType
from linrl.usercode.sources import code_digest

Function = TypeVar("Function", bound=Callable[..., Any])

_log = logging.getLogger("linrl")
_INLINED = {
    "forceinline": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "pipeline_class": InliningCompiler,
}
_kernels: set[Any] = set()
_compiling = threading.Lock()


def kernel(function: Function) -> Function:
    """A decorator that lets compiled code call a function.

    Args:
        function: A function, or a method of a NamedTuple of tables and numbers. Calls to it give every
            argument, by position.
    """
    _kernels.add(function)
    # These packages allocate no arrays, and without reference counts they compile sooner.
    allocates = not function.__module__.startswith(("linrl.lanes", "linrl.parts", "linrl.engine"))
    return register_jitable(**_INLINED, _nrt=allocates)(function)


@infer_getattr
class _Methods(AttributeTemplate):
    key = types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        method = getattr(owner.instance_class, name, None)
        return types.BoundFunction(_method_template(method), owner) if method in _kernels else None


@cache
def _method_template(method: Any) -> type:
    def callee(typing_context: Any, args: Any) -> tuple[Any, Any]:
        function = typing_context.resolve_value_type(method)
        return function, typing_context.resolve_function_type(function, tuple(map(types.unliteral, args)), {})

    class Template(AbstractTemplate):
        key = ("method", method)

        def generic(self, args: Any, keywords: Any) -> Any:
            return None if keywords else callee(self.context, (self.this, *args))[1].as_method()

    @lower_builtin(Template.key, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        implementation = context.get_function(*callee(context.typing_context, signature.args))
        context.add_linking_libs(getattr(implementation, "libs", ()))
        if not signature.args[0]:  # numba leaves out a receiver without fields.
            args = [context.get_constant_null(signature.args[0]), *args]
        return implementation(builder, args)

    return Template


def compile_for(function: Any, *args: Any) -> Callable[..., Any]:
    """Machine code for `function`, for arguments of exactly the types of `args`. It releases the GIL."""
    with _compiling:
        return _compile(function, tuple(numba.typeof(argument) for argument in args))


class Compiled:
    """Lets Python call the kernel methods of a NamedTuple: `Compiled(ridge).learn(trajectory)`."""

    def __init__(self, owner: Any) -> None:
        self._owner = owner

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self._owner,)

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._owner, name)
        method = getattr(type(self._owner), name)
        if method not in _kernels:
            return member

        def first_call(*args: Any) -> Any:
            setattr(self, name, partial(compile_for(method, self._owner, *args), self._owner))
            return getattr(self, name)(*args)

        return first_call


@cache
def _compile(function: Any, signature: tuple[Any, ...]) -> Callable[..., Any]:
    code = code_digest(function, compile_for, *_classes(signature))
    copy = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    # numba notices edits to the function's own file only, but names its cache files after this.
    # They hold the classes by module, and `signature` prints only their bare names.
    key = f"{code}{signature}{[kind.__module__ for kind in _classes(signature)]}"
    # numba does not lock an index, so machines that shared one could load each other's machine code.
    key += f"{numba.__version__}{cpu_target.target_context.codegen().magic_tuple()}"
    copy.__qualname__ = f"{function.__name__}_{hashlib.sha256(key.encode()).hexdigest()[:20]}"
    pipeline = QuickCompiler if ", checked)" in str(signature) else Compiler
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, pipeline_class=pipeline)(
        copy
    )
    # Code without a file, or with bounds checks, must not be found by a later run.
    if code is not None and not numba.config.BOUNDSCHECK:
        try:
            dispatcher.enable_caching()
        except RuntimeError:
            _log.info("No folder for compiled code is writable; set NUMBA_CACHE_DIR to compile only once.")
    announcer = _Announcer(function.__qualname__)
    with event.install_listener("numba:compile", announcer), explained(_classes(signature)):
        try:
            dispatcher.compile(signature)
        except (EOFError, pickle.UnpicklingError):  # A crash or a full disk cut a cache file short.
            dispatcher.recompile()  # Empties the index.
            dispatcher.compile(signature)
    if announcer.started:
        _log.info("Compiled in %.0f s.", time.perf_counter() - announcer.started)
    _dispatchers.append(dispatcher)
    return dispatcher.overloads[signature].entry_point


_dispatchers: list[Any] = []  # An entry point does not keep its machine code alive.


class _Announcer(event.Listener):
    """numba starts compiling only if its cache misses."""

    def __init__(self, name: str) -> None:
        self.name, self.started = name, 0.0

    def on_start(self, happening: Any) -> None:
        if not self.started:
            self.started = time.perf_counter()
            _log.info("Compiling %s for this processor; later runs reuse it.", self.name)

    def on_end(self, happening: Any) -> None:
        pass


def _classes(numba_types: Any) -> Iterator[type]:
    for numba_type in numba_types:
        if isinstance(numba_type, types.BaseNamedTuple):
            yield numba_type.instance_class
        if isinstance(numba_type, ReferenceType):
            yield from _classes([numba_type.target])
        if isinstance(numba_type, types.BaseTuple):
            yield from _classes(numba_type)
