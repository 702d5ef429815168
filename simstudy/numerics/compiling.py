"""The two decorators through which all of simstudy's code reaches Numba."""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar, overload

import numba
from numba.core import event

from simstudy.core import code_cache, sources

F = TypeVar("F", bound=Callable[..., Any])

# No fastmath: it deletes NaN checks, and lets a result depend on its vector lane.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


@overload
def subroutine(function: F, /) -> F: ...
@overload
def subroutine(**options: Any) -> Callable[[F], F]: ...
def subroutine(function: Any = None, /, **options: Any) -> Any:
    """Compile a function that only kernels call. Options go to `numba.njit`.

    Calling it from Python would crash, as it has no wrapper for that; leaving it out saves much
    of the compile time.
    """
    compiler = numba.njit(**_OPTIONS | {"no_cpython_wrapper": True} | options)
    return compiler(function) if function else compiler


def kernel(function: F) -> F:
    """Compile a function that Python calls, on first use, and keep its machine code on disk.

    Numba notices edits to the function's own file alone, so the cache is keyed by a digest of
    every simstudy module that the file imports.
    """
    key = sources.digest(function.__module__)
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(code_cache.folder() / key)
    try:
        dispatcher = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = users_folder
    if not numba.config.DISABLE_JIT:
        dispatcher.compile = functools.partial(_compile_once, key, dispatcher.compile)
    return dispatcher


def _compile_once(key: str, load_or_compile: Callable[[Any], Any], signature: Any) -> Any:
    marker = code_cache.marker(os.getpid())
    outermost = not marker.exists()
    marker.touch()
    try:
        # Other workers wait here, and then find the code in the cache.
        with code_cache.lock(key), event.install_listener("numba:compile", _Announcer()):
            return load_or_compile(signature)
    finally:
        if outermost:
            marker.unlink(missing_ok=True)


class _Announcer(event.Listener):
    """Explains the pause, once for each family of kernels."""

    def on_start(self, compilation: event.Event) -> None:
        dispatcher = compilation.data["dispatcher"]
        family = ".".join(dispatcher.py_func.__module__.split(".")[:4])
        if dispatcher.stats.cache_path and family not in code_cache.compiled_here:
            code_cache.compiled_here.add(family)
            name = f"{family.rpartition('.')[2]}: {dispatcher.py_func.__name__.strip('_')}"
            print(f"Compiling {name} (first use only)...", file=sys.stderr, flush=True)

    def on_end(self, compilation: event.Event) -> None:
        pass
