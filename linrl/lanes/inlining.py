"""A numba pipeline for functions that exist only to be inlined.

numba optimises every function that it meets, callees included, and makes machine code for it. With kernels
nested six deep that takes most of the time to compile, so here it is done for the outermost function alone.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _InlinedLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage in (Linkage.external, Linkage.linkonce_odr):
                self._shared_module.get_function(function.name).linkage = "linkonce_odr"
                function.linkage = "available_externally"  # For such a function LLVM emits no code.
        super()._finalize_final_module()


class InliningCompiler(Compiler):
    def __init__(self, typing_context: Any, target_context: Any, library: Any, *others: Any) -> None:
        library = _InlinedLibrary(target_context.codegen(), "kernel")
        super().__init__(typing_context, target_context, library, *others)


class _UnoptimisedLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass


class QuickCompiler(Compiler):
    """For code that checks every index. Its many exits would take LLVM minutes to inline and optimise."""

    def __init__(self, typing_context: Any, target_context: Any, library: Any, *others: Any) -> None:
        library = _UnoptimisedLibrary(target_context.codegen(), "checked")
        library.enable_object_caching()
        super().__init__(typing_context, target_context, library, *others)
