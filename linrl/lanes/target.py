"""The processor that kernels are compiled for."""

from functools import cache

from numba.core.registry import cpu_target


@cache
def has_avx512() -> bool:
    _, _, features = cpu_target.target_context.codegen().magic_tuple()
    return "+avx512f" in features.split(",")
