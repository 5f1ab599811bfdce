"""Holds a large NamedTuple in memory, so that kernels pass one pointer in place of all its fields.

That makes them much quicker to compile.
"""

from functools import cached_property
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, lower_getattr_generic, models, register_model, unbox


class ReferenceType(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Reference({target}, {target.instance_class.__module__})")


class Reference:
    """Kernels and Python read the fields of `target` through it. They are tables, numbers or NamedTuples."""

    def __init__(self, target: Any) -> None:
        self.target = target
        vars(self).update(target._asdict())

    def __reduce__(self) -> tuple[Any, ...]:
        return Reference, (self.target,)

    @cached_property
    def _numba_type_(self) -> ReferenceType:
        return ReferenceType(numba.typeof(self.target))

    @cached_property
    def address(self) -> int:
        self._memory = np.array(_words(self.target), np.int64)
        return self._memory.ctypes.data


def _words(value: Any) -> list[int]:
    if isinstance(value, tuple):
        return [word for member in value for word in _words(member)]
    if isinstance(value, int | float):
        return [np.array(value, float if isinstance(value, float) else np.int64).view(np.int64).item()]
    return [value.address] if isinstance(value, Reference) else list(value.words)


def _size(numba_type: Any) -> int:
    """In words. A table has a pointer, a shape and strides."""
    if isinstance(numba_type, types.BaseTuple):
        return sum(map(_size, numba_type))
    return 1 + 2 * getattr(numba_type, "ndim", 0)


def load_constant(builder: Any, pointer: Any, machine_type: Any) -> Any:
    """A load from memory that no kernel writes, which LLVM may therefore move out of loops."""
    value = builder.load(builder.bitcast(pointer, machine_type.as_pointer()), align=8)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _load(context: Any, builder: Any, pointer: Any, numba_type: Any) -> Any:
    if not isinstance(numba_type, types.BaseTuple):
        return load_constant(builder, pointer, context.get_value_type(numba_type))
    members = [_load_field(context, builder, pointer, numba_type, n) for n in range(len(numba_type))]
    return context.make_tuple(builder, numba_type, members)


def _load_field(context: Any, builder: Any, pointer: Any, owner: Any, position: int) -> Any:
    offset = 8 * sum(map(_size, owner.types[:position]))
    return _load(context, builder, builder.gep(pointer, [ir.IntType(64)(offset)]), owner.types[position])


register_model(ReferenceType)(models.OpaqueModel)


@unbox(ReferenceType)
def _unbox(reference: ReferenceType, python_object: Any, c: Any) -> Any:
    return NativeValue(address_of(python_object, c))


def address_of(python_object: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(python_object, "address")
    pointer = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return pointer


@infer_getattr
class _Fields(AttributeTemplate):
    key = ReferenceType

    def generic_resolve(self, reference: ReferenceType, name: str) -> Any:
        return dict(zip(reference.target.fields, reference.target.types, strict=True)).get(name)


@lower_getattr_generic(ReferenceType)
def _field(context: Any, builder: Any, reference: ReferenceType, pointer: Any, name: str) -> Any:
    return _load_field(context, builder, pointer, reference.target, reference.target.fields.index(name))
