"""Numba's private parts: its compiler's passes and intermediate form, its cache and its runtime.

What we assume of them is tested by using them: `tests/compiled/` and `tests/machines/` fail if a
new Numba would give another number. A user's function that it cannot compile runs in Python.
"""

from numba.core import (
    analysis,
    caching,
    callconv,
    cgutils,
    codegen,
    compiler,
    errors,
    imputils,
    interpreter,
    ir,
    ir_utils,
    registry,
    serialize,
    sigutils,
    typed_passes,
    typing,
    untyped_passes,
)
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import NumbaError, TypingError
from numba.core.imputils import impl_ret_borrowed, lower_constant
from numba.core.inline_closurecall import inline_closure_call
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AttributeTemplate
from numba.np.numpy_support import as_dtype, from_dtype
from numba.np.random import _constants as ziggurat

__all__ = [
    "AttributeTemplate",
    "Conversion",
    "FunctionPass",
    "NumbaError",
    "TypingError",
    "analysis",
    "as_dtype",
    "caching",
    "callconv",
    "cgutils",
    "codegen",
    "compiler",
    "cpu_target",
    "errors",
    "from_dtype",
    "global_compiler_lock",
    "impl_ret_borrowed",
    "imputils",
    "inline_closure_call",
    "interpreter",
    "ir",
    "ir_utils",
    "lower_constant",
    "register_pass",
    "registry",
    "rtsys",
    "serialize",
    "sigutils",
    "typed_passes",
    "typing",
    "untyped_passes",
    "ziggurat",
]
