"""Making machine code once, for a whole kernel, and not for each function that it calls.

Numba links each function with all that it calls, optimises that and makes machine code of it, again
at every level of calls. Only the outermost copy ever runs.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import binding

from simstudy.core.adapters.for_numba import codegen, cpu_target

_FUNCTION, _ENVIRONMENT = "_ZN", "_ZN08NumbaEnv"  # how Numba's symbols start
_ENTRANCES = ("_ZN7cpython", codegen.RuntimeLinker.PREFIX)
"""Those by which Python or a recursive call reaches a function, which then needs an address."""


@contextmanager
def only_when_needed() -> Iterator[None]:
    """Use `Library` for all that is compiled, Numba's own parts too. Hold its compiler's lock."""
    generator = cpu_target.target_context.codegen()
    usual, generator._library_class = generator._library_class, Library
    try:
        yield
    finally:
        generator._library_class = usual


class Library(codegen.JITCodeLibrary):
    """A function's code. If only compiled code can call it, it waits for that to take it in."""

    _linking_libraries: list[Any]
    is_waiting = False

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        # Numba would build the passes anew for every function that is merely declared or unwanted.
        for function in module.functions:
            if not (function.is_declaration or function.name.startswith("cfunc.")):
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def finalize(self) -> None:
        if self._can_wait():
            self._finalize_final_module()
        else:
            super().finalize()

    def _can_wait(self) -> bool:
        defined = [each.name for each in self._final_module.functions if not each.is_declaration]
        names = defined + [each.name for each in self._final_module.global_variables]
        is_function = any(name.startswith(_FUNCTION) for name in defined)
        return is_function and not any(name.startswith(_ENTRANCES) for name in names)

    def _finalize_final_module(self) -> None:
        if not self._can_wait():
            return super()._finalize_final_module()
        for callee in self._linking_libraries:
            self._reload_init.update(callee._reload_init)
        # Numba goes on to store the address of the function's environment in one of these.
        variables = self._final_module.global_variables
        environments = [str(each) for each in variables if each.name.startswith(_ENVIRONMENT)]
        self._codegen._add_module(binding.parse_assembly("\n".join(environments)))
        self.is_waiting = self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """The code with all that it calls, each function once."""
        if self.is_waiting and self._linking_libraries:
            # The linker takes only what is called by then, so callers go first.
            callees = [*_callees(self, {})][::-1]
            self._linking_libraries, self._shared_module = [], None
            for callee in callees:
                own = codegen.JITCodeLibrary._get_module_for_linking(callee)
                self._final_module.link_in(own, preserve=True)
            self._finalize_dynamic_globals()
        return super()._get_module_for_linking()

    def get_pointer_to_function(self, name: str) -> int:
        """Numba gives many functions an entrance for C, which is almost never wanted."""
        self._ensure_finalized()
        if self.is_waiting and any(each.name == name for each in self._final_module.functions):
            self._get_module_for_linking()
            self._optimize_final_module()
            self.is_waiting = False
            super()._finalize_final_module()
        return super().get_pointer_to_function(name)

    def serialize_using_object_code(self) -> Any:
        if not self.is_waiting:
            return super().serialize_using_object_code()
        self._get_module_for_linking()
        return self.serialize_using_bitcode()

    @property
    def has_dynamic_globals(self) -> bool:
        if self.is_waiting:
            self._get_module_for_linking()
        return super().has_dynamic_globals


def _callees(library: Any, found: dict[Any, None]) -> dict[Any, None]:
    """The libraries whose code one still lacks, each after those that it calls."""
    for callee in library._linking_libraries if getattr(library, "is_waiting", False) else ():
        if callee not in found:
            _callees(callee, found)[callee] = None
    return found
