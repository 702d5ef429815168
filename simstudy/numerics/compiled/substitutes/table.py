"""The list of substitutes. Each gives the library's result, or raises `OnlyInPython`."""

import functools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from numba import types

from simstudy.numerics import compiling

_table: dict[Hashable, list[tuple[Callable[..., bool], Any]]] = defaultdict(list)


@dataclass(frozen=True)
class Method:
    """Calls the method of this name on its first argument."""

    __name__: str

    def __call__(self, owner: Any, /, *arguments: Any, **named: Any) -> Any:
        return getattr(owner, self.__name__)(*arguments, **named)


def substitute(*callees: Any, when: Callable[..., bool]) -> Callable[[Any], Any]:
    """Use a function for these callees, of which a string names a method.

    `when` gets the Numba types of a call's arguments. If they do not fit it, it is not used.
    """

    def register(function: Any) -> Any:
        # Stored code finds a function's constants by its name, which must be the same everywhere.
        plain, called = getattr(function, "py_func", function), getattr(callees[0], "__name__", "")
        plain.__qualname__ = f"{called or callees[0]}_{plain.__code__.co_firstlineno}"
        for callee in callees:
            _table[Method(callee) if isinstance(callee, str) else callee].append((when, function))
        return function

    return register


def has_substitutes(callee: Any) -> bool:
    return isinstance(callee, Hashable) and callee in _table


def fitting(callee: Any, kinds: Any, named: dict[str, Any]) -> Iterator[Any]:
    """The substitutes for a call with these types, compiled."""
    plain = {name: types.unliteral(kind) for name, kind in named.items()}
    for when, function in _table[callee] if has_substitutes(callee) else ():
        with suppress(TypeError):  # other arguments than `when` takes
            if when(*map(types.unliteral, kinds), **plain):
                yield as_compiled(function)


@functools.cache
def as_compiled(function: Any) -> Any:
    function = getattr(function, "py_func", function)
    return compiling.Function(function, boundscheck=True, no_cpython_wrapper=True)


def is_real(*kinds: Any) -> bool:
    """Whether they are single real numbers. A default that `when` supplies counts as one."""
    real = types.Integer | types.Float | types.Boolean | int | float
    return all(isinstance(kind, real) for kind in kinds)


def is_whole(*kinds: Any) -> bool:
    return all(isinstance(kind, types.Integer | int) for kind in kinds)


def is_none(kind: Any) -> bool:
    return kind is None or isinstance(kind, types.NoneType | types.Omitted)


def is_array(kind: Any, *dimensions: int) -> bool:
    """Whether it is an array of real numbers, with one of these numbers of dimensions."""
    is_real_array = isinstance(kind, types.Array) and is_real(kind.dtype)
    return is_real_array and kind.ndim in (dimensions or range(1, 33))


def is_floats(kind: Any, *dimensions: int) -> bool:
    return is_array(kind, *dimensions) and kind.dtype == types.float64
