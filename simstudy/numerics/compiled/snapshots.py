"""All that a function reaches, as it was at one moment.

Machine code holds the values that globals had when it was made. The digest keys it on disk, and
`is_current` tells when one of them has been changed since.
"""

import dis
import functools
import operator
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from simstudy.core import sources
from simstudy.core.adapters.for_numpy import GLOBAL_GENERATOR
from simstudy.core.fingerprints import packages
from simstudy.core.fingerprints.fingerprint import Fingerprint, digest
from simstudy.numerics.compiled import bytecode, swapping

_MAKE_GENERATORS = {"default_rng", "RandomState", "SeedSequence", "PCG64", "Philox", "MT19937"}

Watch = Callable[[], bool]


def is_ours(function: Any) -> bool:
    """simstudy's own functions are tested against their sources, and never run in Python."""
    module = function.__module__ or ""
    return packages.is_simstudy(module) and packages.is_library(function.__globals__)


def is_open(namespace: dict[str, Any], home: str) -> bool:
    """Whether we look inside this module: the user's, ours, or one of the package `home`."""
    package = namespace.get("__name__", "").partition(".")[0]
    return package in (home, "simstudy") or not packages.is_library(namespace)


def home_of(function: Any) -> str:
    """The package that a function belongs to, unless it is one that has its own compiled forms."""
    package = (function.__module__ or "").partition(".")[0]
    return "" if package in ("numpy", "scipy", "statsmodels") else package


class Snapshot:
    """Raises whatever it meets in an object that cannot be read, such as an open file."""

    def __init__(self, function: FunctionType, constants: Iterable[Any] = ()) -> None:
        self.functions: list[FunctionType] = []
        """The user's own."""
        self._code_watches: list[Watch] = []
        self._watches: list[Watch] = []
        self.reached: list[Any] = []
        self.libraries: set[str] = set()
        self.texts: set[str] = set()
        self.assigned: set[str] = set()
        self.draws_globally = self.makes_generators = self.catches = False
        if is_ours(function) and not (constants or function.__closure__):
            self.digest = digest(function.__qualname__, sources.digest(function.__module__))
        else:
            with swapping.undone():
                self._take(function, Fingerprint((function, *constants), as_loaded=True))

    def is_current(self) -> bool:
        return all(map(operator.call, self._watches))

    def has_the_same_code(self) -> bool:
        return all(map(operator.call, self._code_watches))

    def _take(self, root: FunctionType, found: Fingerprint) -> None:
        ours = [sources.digest(name) for name in found.versions if packages.is_simstudy(name)]
        self.digest, self.reached = digest(found.digest, ours), found.reached
        reach, home = found.reach, home_of(root)
        self.libraries, self.texts, self.assigned = reach.libraries, reach.texts, reach.assigned
        for (_, name), namespace in reach.globals.items():
            self._watch(functools.partial(namespace.get, name))
        for value in self.reached:
            if isinstance(value, FunctionType):
                if is_open(value.__globals__, home) and not is_ours(value):
                    self._watch_function(value)
            elif id(value) in reach.changeable:
                self._watch_contents(value)
        codes = [part for each in self.functions for part in bytecode.nested(each.__code__)]
        self.catches = any(map(bytecode.catches, codes))
        names = reach.names | {
            getattr(each, "__name__", "") for each in filter(callable, self.reached)
        }
        self.makes_generators = bool(names & _MAKE_GENERATORS)
        self.draws_globally = (
            self.makes_generators
            or "rvs" in names
            or any(each is GLOBAL_GENERATOR or each is np.random for each in self._owners())
            or any(map(_names_random, codes))
        )

    def _owners(self) -> Iterator[Any]:
        return (getattr(each, "__self__", each) for each in self.reached)

    def _watch(self, read: Callable[[], Any]) -> None:
        value = read()
        self._watches.append(lambda: read() is value)
        if callable(value):
            self._code_watches.append(self._watches[-1])

    def _watch_function(self, function: FunctionType) -> None:
        self.functions.append(function)
        code, defaults = function.__code__, function.__defaults__

        def is_unchanged() -> bool:
            same_code = function.__code__ is code or swapping.original(function) is code
            return same_code and function.__defaults__ is defaults

        self._watches.append(is_unchanged)
        self._code_watches.append(is_unchanged)
        if function.__kwdefaults__:
            self._watch_contents(function.__kwdefaults__)
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # not yet assigned
                self._watch(functools.partial(getattr, cell, "cell_contents"))

    def _watch_contents(self, value: Any) -> None:
        if isinstance(value, np.ndarray):
            before = value.shape, value.tobytes()
            self._watches.append(lambda: (value.shape, value.tobytes()) == before)
        elif isinstance(value, dict | list) or fields(value):
            kept = _contents(value)  # so that their ids are not used again
            self._watches.append(lambda: [*map(id, _contents(value))] == [*map(id, kept)])


def digest_of(function: FunctionType) -> str:
    """Under which a difference is remembered."""
    try:
        return Snapshot(function).digest
    except Exception:  # it is never compiled
        return ""


def fields(value: Any) -> list[str]:
    """The names in an object that only holds settings, such as a dataclass."""
    if callable(value):
        return []
    if type(value).__name__ == "SimpleNamespace":
        return list(vars(value))
    return list(getattr(value, "__dataclass_fields__", ()))


def _contents(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [*value, *value.values()]
    return [*value] if isinstance(value, list) else [getattr(value, n, None) for n in fields(value)]


def _names_random(code: CodeType) -> bool:
    """As in `np.random.normal()`, or an import of it, but not `rng.random()`."""
    for step in dis.get_instructions(code):
        is_method = step.opname == "LOAD_METHOD" or (
            sys.version_info >= (3, 12) and step.opname == "LOAD_ATTR" and (step.arg or 0) & 1
        )
        if step.opcode in dis.hasname and "random" in step.argval.split(".") and not is_method:
            return True
    return False
