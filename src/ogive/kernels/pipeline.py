"""A cheaper way through LLVM, to code of the same speed.

Numba optimises every function that a kernel calls, its own `min` and `np.zeros` among them, and
makes machine code of it. It then inlines them all, and does both again. Here that is done once.

This rests on Numba's private methods. If they change, Numba's own way is taken, and a test in
`tests/kernels/test_pipeline.py` fails.
"""

from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.errors import NumbaError

from ogive.collector import uncollected

_OVERRIDDEN = ("_optimize_functions", "_optimize_final_module", "_get_module_for_linking")


class _Library(JITCodeLibrary):
    def add_ir_module(self, module: Any) -> None:
        if module.name != "cfunc_wrapper":  # only a caller in C would use it
            super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        """Numba calls this on each module as it is added, which is too soon."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions if module.name == "wrapper" else ():
            if not function.is_declaration:  # long, but it only unpacks Python's arguments
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")

    def _prune(self, inline: bool) -> None:
        passes = llvm.create_new_module_pass_manager()
        if inline:
            passes.add_always_inliner_pass()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(self._final_module, self._codegen._pass_builder())


class _Callee(_Library):
    """A function that is linked into kernels as it is, and has no machine code of its own."""

    _linkable = None

    def _optimize_final_module(self) -> None:
        # LLVM drops what has this linkage and is not used.
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "linkonce_odr"
        self._linkable = self._final_module.clone()
        # An environment that stayed would make a cached kernel import the callee's module.
        for variable in self._linkable.global_variables:
            if variable.linkage == llvm.Linkage.common:
                variable.linkage = "linkonce_odr"
        self._prune(inline=False)

    def _get_module_for_linking(self) -> Any:
        self._ensure_finalized()
        return self._linkable or super()._get_module_for_linking()


class Inlined(_Library):
    """A kernel, which is optimised once its callees are inside it."""

    def _optimize_final_module(self) -> None:
        self._prune(inline=True)
        JITCodeLibrary._optimize_functions(self, self._final_module)
        super()._optimize_final_module()


class Pipeline(Compiler):
    """For `numba.njit`'s `pipeline_class`."""

    def __init__(self, *arguments: Any) -> None:
        with uncollected():  # the first one imports most of Numba
            super().__init__(*arguments)
        self._arguments = arguments

    @uncollected()
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        try:
            return self._compile_once(function)
        except NumbaError:  # the kernel's own fault
            raise
        except Exception:
            return Compiler(*self._arguments).compile_extra(function)

    def _compile_once(self, function: Callable[..., Any]) -> Any:
        if not all(hasattr(JITCodeLibrary, name) for name in _OVERRIDDEN):
            raise NotImplementedError
        codegen = self.state.targetctx.codegen()
        self.state.library = Inlined(codegen, function.__qualname__)
        self.state.library.enable_object_caching()
        # Numba's lock is held, so all that is compiled meanwhile is for this kernel.
        usual, codegen._library_class = codegen._library_class, _Callee
        try:
            return super().compile_extra(function)
        finally:
            codegen._library_class = usual
