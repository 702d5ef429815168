"""Copying a function, and all that it names, into a form that Numba takes."""

import collections
import functools
from collections.abc import Sequence
from numbers import Real
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from simstudy.core.adapters.for_numpy import GLOBAL_GENERATOR
from simstudy.core.fingerprints import packages, recipes
from simstudy.numerics.compiled import bytecode, passes, passing, snapshots, verdicts
from simstudy.numerics.compiled.calls import Stored
from simstudy.numerics.compiled.closures import Captured
from simstudy.numerics.compiled.refusals import Obstacle

_SCALARS = (type(None), bool, int, float, complex, str, bytes, np.generic)
_LARGEST_EMBEDDED_BYTES = 1_000_000  # Numba's limit
_LRU_CACHE = type(functools.cache(len))
_REFUSED = object()
"""Stands for what must not be built into machine code, such as an object that could change."""


class Translation:
    """`suffix` goes on every name: the linker takes equal names for equal code."""

    def __init__(self, function: FunctionType, suffix: str, cuts: Sequence[Obstacle]) -> None:
        self.files: set[str] = set()
        """Where the functions were written."""
        self._function, self._suffix, self._cuts = function, suffix, cuts
        self._home, self._is_ours = snapshots.home_of(function), snapshots.is_ours(function)
        self._codes: list[CodeType] = []
        self._seen: dict[int, tuple[Any, Any]] = {}

    def outermost(self, free: int) -> Any:
        """A copy that takes all its arguments by position, and gives a Python object.

        With `free` variables to pass, the first argument is a pair: a tuple of those, and itself.
        """
        function = self._function
        copy = self._blank_copy(function, bytecode.positional(function.__code__))
        self._fill(copy, function, [*map(Captured, range(free))])
        return passes.checked(copy, exact=not self._is_ours, outermost=True)

    def can_cut(self, obstacle: Obstacle) -> bool:
        codes = (code for code in self._codes if code.co_filename == obstacle.file)
        return not self._is_ours and any(bytecode.can_cut(code, obstacle.line) for code in codes)

    def value(self, value: Any, names: frozenset[str] = frozenset()) -> Any:
        """`names` are all that the code which reads the value names."""
        if isinstance(value, _SCALARS):
            return value
        if isinstance(value, ModuleType):
            is_open = snapshots.is_open(vars(value), self._home)
            return self._attributes(value, names) if is_open else value
        if id(value) not in self._seen:
            self._seen[id(value)] = value, _REFUSED
            self._seen[id(value)] = value, self._translated(value, names)
        return self._seen[id(value)][1]

    def _translated(self, value: Any, names: frozenset[str]) -> Any:
        if isinstance(value, np.ndarray):
            return _array(value) if type(value) is np.ndarray else _REFUSED
        if type(value) in (list, tuple, dict):
            return self._container(value)
        if hasattr(value, "on_batch") and hasattr(value, "__wrapped__"):  # under @compiled
            return _REFUSED if value.runs_as_plain() else self.value(value.__wrapped__)
        if passes.is_foreign(value) or isinstance(value, _LRU_CACHE):
            return self.value(value.__wrapped__)
        if hasattr(value, "_numba_type_") or value is GLOBAL_GENERATOR:
            return value
        if isinstance(value, FunctionType):
            is_open = snapshots.is_open(value.__globals__, self._home)
            has_own_form = snapshots.is_ours(value) and recipes.overloads(value)
            return self._helper(value) if is_open and not has_own_form else value
        if isinstance(value, type):
            return self._class(value) if _is_users_class(value) else value
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return self.value(type(value))(*map(self.value, value))
        if fields := snapshots.fields(value):
            return self._attributes(value, frozenset(fields))
        owner = getattr(value, "__self__", value)
        is_generator = isinstance(owner, np.random.Generator | np.random.RandomState)
        if _is_users_class(type(owner)) or (is_generator and owner is not GLOBAL_GENERATOR):
            return _REFUSED
        return (
            Stored(value) if hasattr(value, "is_unique") and not hasattr(value, "iloc") else value
        )

    def _helper(self, function: FunctionType) -> Any:
        copy = self._blank_copy(function, function.__code__)
        copy.__defaults__ = tuple(map(self.value, function.__defaults__ or ()))
        keywords = function.__kwdefaults__ or {}
        copy.__kwdefaults__ = {name: self.value(each) for name, each in keywords.items()}
        dispatcher = passes.checked(copy, exact=not snapshots.is_ours(function))
        self._seen[id(function)] = function, dispatcher  # it may call itself
        self._fill(copy, function, [])
        return dispatcher

    def _container(self, container: Any) -> Any:
        if type(container) is dict:
            items = [self.value(item) for item in container.values()]
            values = [item.value if isinstance(item, Stored) else item for item in items]
            return Stored(dict(zip(container, values, strict=True)))
        items = [*map(self.value, container)]
        is_numbers = all(isinstance(item, Real) for item in items)
        is_empty_list = type(container) is list and not items
        if is_numbers and (is_empty_list or passing.is_too_long_for_a_tuple(items)):
            return _array(np.array(items))
        return tuple(items)

    def _attributes(self, owner: Any, names: frozenset[str]) -> ModuleType:
        """A module that holds those of its attributes that may be wanted."""
        stand_in = ModuleType(f"constants{id(owner)}")
        for name in sorted(names.intersection(dir(owner))):
            # Without its own name, so that modules that import each other come to an end.
            setattr(stand_in, name, self.value(getattr(owner, name, None), names - {name}))
        return stand_in

    def _class(self, cls: type) -> Any:
        """Machine code on disk refers to classes, and a later process may not have the user's."""
        if issubclass(cls, Exception):
            return type(cls.__name__, (verdicts.StandIn,), {"__module__": __name__})
        if fields := getattr(cls, "_fields", None):
            defaults = [*getattr(cls, "_field_defaults", {}).values()]
            return collections.namedtuple(cls.__name__, fields, defaults=defaults, module=__name__)
        return _REFUSED

    def _blank_copy(self, function: FunctionType, code: CodeType) -> FunctionType:
        self._codes.append(function.__code__)
        self.files.add(code.co_filename)
        cells = tuple(CellType() for _ in code.co_freevars)
        copy = FunctionType(code, {"__name__": __name__}, function.__name__, None, cells)
        copy.__qualname__ = f"{function.__name__}{self._suffix}_{len(self._codes)}"
        return copy

    def _fill(self, copy: FunctionType, function: FunctionType, free: Sequence[Captured]) -> None:
        code, namespace = copy.__code__, function.__globals__
        names = frozenset(name for part in bytecode.nested(code) for name in part.co_names)

        def imported(name: str, members: Any, level: int) -> Any:
            try:
                return self.value(__import__(name, namespace, None, members, level), names)
            except Exception:
                return None

        cuts = {cut.line: cut.exception() for cut in self._cuts if cut.file == code.co_filename}
        copy.__code__ = bytecode.renamed(bytecode.simplified(code, imported, cuts), self._suffix)
        for step in bytecode.steps(code):
            if step.opname == "LOAD_GLOBAL" and step.argval in namespace:
                copy.__globals__[step.argval] = self.value(namespace[step.argval], names)
        values = free or [self.value(c.cell_contents, names) for c in function.__closure__ or ()]
        for cell, value in zip(copy.__closure__ or (), values, strict=True):
            cell.cell_contents = value


def _array(array: Any) -> Any:
    if array.dtype.hasobject:
        return _REFUSED
    return Stored(array.copy()) if array.nbytes > _LARGEST_EMBEDDED_BYTES else array.copy()


def _is_users_class(cls: type) -> bool:
    return not packages.is_library_name(cls) and cls.__module__.partition(".")[0] not in (
        "builtins",
        "numpy",
        "simstudy",
    )
