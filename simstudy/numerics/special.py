"""SciPy's special functions of real numbers, for compiled code.

Machine code calls them by name, so that it can be kept on disk. SciPy is imported only by a process
that compiles or loads such code.
"""

import functools
from typing import Any

import numba
from llvmlite import binding
from numba import types
from numba.extending import get_cython_function_address, overload

SYMBOL_PREFIX = "simstudy_scipy_special_"

_MODULE = "scipy.special.cython_special"


@functools.cache
def scipy_function(name: str) -> Any:
    """`scipy.special.<name>`, for Python and, on one to four numbers, for compiled code."""

    def function(a: float, b: Any = None, c: Any = None, d: Any = None) -> float:
        import scipy.special

        return getattr(scipy.special, name)(*(x for x in (a, b, c, d) if x is not None))

    @overload(function, strict=False)
    def _(a: Any, b: Any = None, c: Any = None, d: Any = None) -> Any:
        count = sum(isinstance(x, types.Number | types.Boolean) for x in (a, b, c, d))
        if link().get(name) != count:
            raise numba.TypingError(f"SciPy has no compiled {name} of {count} floats")
        signature = types.float64(*[types.float64] * count, types.intc)
        call = types.ExternalFunction(SYMBOL_PREFIX + name, signature)
        # Cython adds a last argument, which is of no use to a plain function.
        return [
            lambda a, b=None, c=None, d=None: call(a, 0),
            lambda a, b=None, c=None, d=None: call(a, b, 0),
            lambda a, b=None, c=None, d=None: call(a, b, c, 0),
            lambda a, b=None, c=None, d=None: call(a, b, c, d, 0),
        ][count - 1]

    return function


@functools.cache
def link() -> dict[str, int]:
    """Tell the linker where the functions are. Gives the number of arguments of each."""
    from scipy.special import cython_special

    found = {}
    for exported, capsule in cython_special.__pyx_capi__.items():
        result, _, arguments = repr(capsule).split('"')[1].partition(" (")
        *kinds, _ = arguments.split(", ")
        if {result, *kinds} == {"double"}:
            # A function of several types is exported once for each, as `__pyx_fuse_1erf`.
            name = exported.removeprefix("__pyx_fuse_").lstrip("0123456789_")
            binding.add_symbol(SYMBOL_PREFIX + name, get_cython_function_address(_MODULE, exported))
            found[name] = len(kinds)
    return found
