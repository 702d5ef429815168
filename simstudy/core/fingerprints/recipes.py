"""How to rebuild objects that pickle refuses, or would rebuild as something else.

Fingerprints and shipments read the same recipe, so what is sent is what was counted.
"""

import contextvars
import ctypes
import functools
import io
import sqlite3
import sys
import threading
import typing
import urllib.parse
import uuid
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from simstudy.core.adapters import for_numpy
from simstudy.core.fingerprints import global_random
from simstudy.core.protocol import batched, is_batched

Recipe = tuple[Any, ...]
"""As from `__reduce__`: a function, its arguments, and perhaps a state."""

_LRU_CACHE = type(functools.cache(len))
_LOCKS = {type(threading.Lock()): threading.Lock, type(threading.RLock()): threading.RLock}
_NUMBA_EXTRAS = ("uuid", "cache")


def recipe(value: Any) -> Recipe | None:
    kind = type(value)
    if library := global_random.library_of(value):
        # A copy, as inside a frozen SciPy distribution, would repeat itself in every worker.
        return global_random.global_generator, (library,)
    if kind in _LOCKS:
        return _LOCKS[kind], ()
    if kind is threading.local:
        return threading.local, (), dict(vars(value))
    if kind in (weakref.WeakKeyDictionary, weakref.WeakValueDictionary):
        return kind, (dict(value),)
    if kind is _LRU_CACHE:
        return _cached, (value.__wrapped__, value.cache_parameters())
    if kind is functools.cached_property:
        return functools.cached_property, (value.func,), {"attrname": value.attrname}
    if kind is sqlite3.Connection and (file := value.execute("PRAGMA database_list").fetchone()[2]):
        return _connection, (file, value.row_factory)
    if isinstance(value, io.TextIOBase) and value in (sys.stdout, sys.stderr):
        return getattr, (sys, "stdout" if value is sys.stdout else "stderr")
    if kind is contextvars.ContextVar:
        default, now = contextvars.Context().run(_value_of, value), _value_of(value)
        return _context_variable, (value.name, default, now)
    return _typing_recipe(value) or _ctypes_recipe(value) or _numba_recipe(value)


def is_numba(value: Any) -> bool:
    return type(value).__module__.startswith("numba.")


def has_side_effects(value: Any) -> bool:
    """Whether rebuilding it opens a file or may start the compiler."""
    return is_numba(value) or isinstance(value, ctypes.CDLL | sqlite3.Connection | io.IOBase)


def native_file(value: Any) -> str | None:
    """The library's name or path, if this is one that ctypes loaded."""
    return value._name if isinstance(value, ctypes.CDLL) else None


def overloads(function: Callable[..., Any]) -> list[tuple[Any, dict[str, Any]]]:
    """What `overload` or `register_jitable` told Numba of a function, which shows no sign."""
    if (templates := sys.modules.get("numba.core.typing.templates")) is None:
        return []
    registered = [kind for key, kind in templates.builtin_registry.globals if key is function]
    return [
        (t._overload_func, {"jit_options": t._jit_options, "strict": t._strict})
        for kind in registered
        for t in kind.templates
        if hasattr(t, "_overload_func")
    ]


def register_overloads(function: Any, found: list[tuple[Any, dict[str, Any]]]) -> None:
    for implementation, options in found:
        from numba.extending import overload

        overload(function, **options)(implementation)


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> Callable[..., Any]:
    return functools.lru_cache(**options)(function)


def _connection(file: str, row_factory: Any) -> sqlite3.Connection:
    connection = sqlite3.connect(f"file:{urllib.parse.quote(file)}?mode=rw", uri=True)
    connection.row_factory = row_factory
    return connection


def _value_of(variable: Any) -> list[Any]:
    try:
        return [variable.get()]
    except LookupError:
        return []


def _context_variable(name: str, default: list[Any], now: list[Any]) -> Any:
    variable: Any = contextvars.ContextVar(name, **{"default": default[0]} if default else {})
    for value in now:
        variable.set(value)
    return variable


def _typing_recipe(value: Any) -> Recipe | None:
    """These pickle as a name in their module, which may still be empty when they are needed."""
    kind: Any = type(value)
    if kind is typing.TypeVar:
        variance = {"covariant": value.__covariant__, "contravariant": value.__contravariant__}
        options = {"bound": value.__bound__, **variance}
        return _made, (kind, (value.__name__, *value.__constraints__), options)
    if kind in (typing.ParamSpec, typing.TypeVarTuple):
        return kind, (value.__name__,)
    if kind is typing.NewType:
        return kind, (value.__name__, value.__supertype__)
    if kind is getattr(typing, "TypeAliasType", None):  # one that names itself cannot be rebuilt
        meaning = typing.Any if value.__name__ in repr(value.__value__) else value.__value__
        return _made, (kind, (value.__name__, meaning), {"type_params": value.__type_params__})
    return None


def _made(kind: type, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return kind(*arguments, **options)


def _ctypes_recipe(value: Any) -> Recipe | None:
    if isinstance(value, ctypes.CDLL):
        taken = vars(value).items()
        return _library, (value._name, {n: _types(f) for n, f in taken if n[0] != "_"})
    if isinstance(value, ctypes._CFuncPtr) and value._objects:  # type: ignore[attr-defined]
        for library in value._objects.values():
            if isinstance(library, ctypes.CDLL):
                return _library_function, (library, vars(value)["__name__"], _types(value))
    if isinstance(value, type) and issubclass(value, ctypes._Pointer):
        return ctypes.POINTER, (value._type_,)
    if arguments := for_numpy.pointer_arguments(value):
        return np.ctypeslib.ndpointer, arguments
    return None


def _types(function: Any) -> tuple[Any, Any]:
    return function.argtypes, function.restype


def _library(name: str, functions: dict[str, tuple[Any, Any]]) -> ctypes.CDLL:
    library = ctypes.CDLL(name)
    for function, types in functions.items():
        _library_function(library, function, types)
    return library


def _library_function(library: ctypes.CDLL, name: str, types: tuple[Any, Any]) -> Any:
    function = getattr(library, name)
    function.argtypes, function.restype = types
    return function


def _numba_recipe(value: Any) -> Recipe | None:
    """Numba's own pickling would send the Python function by name, or freeze its globals."""
    if not is_numba(value):
        return None
    if isinstance(value, type) and hasattr(value, "class_type"):
        return _jitclass, (value.__base__, dict(value.class_type.struct))
    if hasattr(type(value), "_reduce_states"):
        states = value._reduce_states()
        fixed = {name: state for name, state in states.items() if name not in _NUMBA_EXTRAS}
        extras = [name for name in _NUMBA_EXTRAS if name in states]
        return _kernel, (type(value), fixed, extras, is_batched(value))
    return None


def _jitclass(plain: type, fields: dict[str, Any]) -> Any:
    from numba.experimental import jitclass

    return jitclass(plain, fields)


def _kernel(kind: Any, states: dict[str, Any], extras: list[str], takes_batches: bool) -> Any:
    fresh = {"uuid": uuid.uuid4().hex, "cache": False}
    kernel = kind._rebuild(**states, **{name: fresh[name] for name in extras})
    return batched(kernel) if takes_batches else kernel
