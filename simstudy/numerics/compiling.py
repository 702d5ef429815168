"""The decorators through which all of simstudy's code reaches Numba, and their cache on disk.

Numba's own cache is no use to us: it notices edits to one file alone, is defeated by a moved line,
and fails on a damaged entry.
"""

import functools
import gc
import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, overload

import numba
import numpy as np
from numba import types
from numba.extending import models, register_model

from simstudy.core import code_cache, sources
from simstudy.core.adapters.for_numba import (
    caching,
    compiler,
    errors,
    global_compiler_lock,
    lower_constant,
    registry,
    rtsys,
    serialize,
    sigutils,
)
from simstudy.core.code_cache import CompilerFault
from simstudy.numerics import linking, special

F = TypeVar("F", bound=Callable[..., Any])

# No fastmath: it deletes NaN checks, and lets a result depend on its vector lane.
_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Numba would take these from whichever function happened to call it first.
_NOT_INHERITED = {"fastmath": False, "forceinline": False, "_nrt": True}

_announced: set[str] = set()


@overload
def subroutine(function: F, /) -> F: ...
@overload
def subroutine(**options: Any) -> Callable[[F], F]: ...
def subroutine(function: Any = None, /, **options: Any) -> Any:
    """Compile a function as part of each kernel that calls it. Options are those of `numba.njit`.

    It has no wrapper for Python, which saves much of the compile time. Should Python call it all
    the same, as a test may, a kernel is made of it.
    """
    return (
        _Subroutine(function, **options) if function else functools.partial(subroutine, **options)
    )


def kernel(function: F) -> F:
    """Compile a function that Python calls, on first use, and keep its machine code on disk.

    The code is kept under a digest of every simstudy module that the function's file imports.
    """
    return _Kernel(function)


class _FunctionType(types.Dispatcher):
    """The type says which function it is, so the value need not hold an address of this process.

    Code that held one could not be kept on disk.
    """


register_model(_FunctionType)(models.OpaqueModel)


@lower_constant(_FunctionType)
def _as_none(context: Any, builder: Any, kind: Any, function: Any) -> Any:
    return context.get_python_api(builder).borrow_none()


class Function(registry.CPUDispatcher):
    """What `numba.njit` would make of a function, with our options. `passes` is a pipeline."""

    def __init__(
        self, function: Callable[..., Any], passes: type = compiler.Compiler, **options: Any
    ) -> None:
        super().__init__(function, {}, _OPTIONS | options, passes)

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock, linking.only_when_needed():
            return super().compile(signature)

    @property
    def _numba_type_(self) -> Any:
        return _FunctionType(self)

    def __reduce__(self) -> str:
        return self.__qualname__  # by name, it keeps its machine code


class _Subroutine(Function):
    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        super().__init__(function, no_cpython_wrapper=True, **options)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._for_python(*arguments, **named)

    def get_call_template(self, arguments: Any, named: Any) -> Any:
        """Numba would compile a copy for each constant argument. Inlining folds those anyway."""
        plain = {name: types.unliteral(kind) for name, kind in named.items()}
        return super().get_call_template([*map(types.unliteral, arguments)], plain)

    @functools.cached_property
    def _for_python(self) -> Any:
        return _Kernel(self.py_func)


class Cached(Function):
    """A function that is compiled once for all processes. `key` must change when its code does."""

    def __init__(self, function: Callable[..., Any], key: str, title: str, **options: Any) -> None:
        super().__init__(function, **_NOT_INHERITED | options)  # type: ignore[arg-type]
        self._cache = _Cache(function, key, title, options)

    def compile(self, signature: Any) -> Any:
        if numba.config.DISABLE_JIT:
            raise CompilerFault(
                "simstudy's own methods and processes exist only as machine code, which "
                "NUMBA_DISABLE_JIT forbids. Unset that environment variable and run again."
            )
        arguments, _ = sigutils.normalize_signature(signature)
        if done := self.overloads.get(tuple(arguments)):
            return done.entry_point
        entry = self._cache.entry(signature, self.targetctx)
        # Numba's lock comes first, or two threads could each hold the one that the other needs.
        with global_compiler_lock, code_cache.making(entry), _collecting_rarely():
            try:
                return _with_a_large_stack(super().compile, signature)
            except (errors.TypingError, errors.ForceLiteralArg):
                raise  # about the arguments, so for the caller to judge
            except Exception as error:
                raise CompilerFault(
                    f"Numba could not compile {self._cache.title}: {type(error).__name__}: {error}"
                ) from error


class _Kernel(Cached):
    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        family = function.__module__.split(".")[:4][-1]
        title = f"{family}: {function.__name__.strip('_')}"
        super().__init__(
            function, sources.digest(function.__module__), title, nogil=True, **options
        )

    @functools.cached_property
    def _numba_type_(self) -> Any:
        """Compiled code calls a twin, which is kept on disk as it is before being optimised."""
        self._twin = _Kernel(self.py_func, no_cpython_wrapper=True)  # a type holds it only weakly
        return _FunctionType(self._twin)


def _with_a_large_stack(function: Callable[[Any], Any], argument: Any) -> Any:
    """CPython maps and unmaps memory whenever calls cross the edge of a 16 kB block of frames.

    That takes a tenth of the compiler's time. This frame claims a block that holds all deeper ones.
    """
    return function(argument)


_with_a_large_stack.__code__ = _with_a_large_stack.__code__.replace(co_stacksize=2**16)


@contextmanager
def _collecting_rarely() -> Iterator[None]:
    """The compiler makes so many objects that the usual searches for garbage take a fifth of it."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000, 1000)  # and what outlives one search is hardly searched again
    try:
        yield
    finally:
        gc.set_threshold(*usual)


class _Cache(caching.NullCache):
    """A file for each signature of one function. A damaged file is compiled again and replaced."""

    def __init__(self, function: Callable[..., Any], key: str, title: str, options: Any) -> None:
        self.function, self.key, self.title = function, key, title
        self.for_python = not options.get("no_cpython_wrapper")

    def entry(self, signature: Any, context: Any) -> Path:
        function = self.function
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        versions = (sys.version, numba.__version__, np.__version__)
        target = (context.codegen().magic_tuple(), numba.config.BOUNDSCHECK, int(numba.config.OPT))
        parts = (
            function.__module__,
            function.__qualname__,
            enclosed,
            self.for_python,
            str(signature),
            versions,
            target,
        )
        variant = hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
        return code_cache.folder() / self.key / f"{function.__name__.strip('<>')}-{variant}.code"

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # all that our code needs; Numba's library is slow to load
        if stored := code_cache.read(self.entry(signature, context)):
            if special.SYMBOL_PREFIX.encode() in stored:
                special.link()
            with suppress(Exception):  # whatever is wrong with it, compiling mends it
                return compiler.CompileResult._rebuild(context, *pickle.loads(stored))
        if (family := self.title.partition(":")[0]) not in _announced:
            _announced.add(family)
            print(f"Compiling {self.title} (first use only)...", file=sys.stderr, flush=True)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # it holds addresses of this process
            return
        entry = self.entry(signature, result.target_context)
        if code_cache.write(entry, serialize.dumps(result._reduce())):
            code_cache.compiled_here.add(entry)
