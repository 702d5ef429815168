"""How a call's arguments reach machine code, and how they are put back if Python must take over.

Machine code takes a flat list of *leaves*: numbers, arrays and the ids of objects. The *form* says
how to build the arguments from them, and is equal for all calls that can share machine code.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence, Sized
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from simstudy.numerics.compiled import generators, objects, snapshots

LARGEST_INTEGER = 2**62
"""Larger ones are left to Python. Below it, adding a small constant needs no check."""

_LONGEST_TUPLE = 100  # Numba compiles each item apart
_NUMPY_SCALARS = [np.dtype(code).type for code in "?bhilqBHILQfdFD"]
_SCALARS = {bool, float, complex, str, type(None), *_NUMPY_SCALARS}
_LAYOUT = 0x503  # NumPy's flags: contiguous by rows, by columns; aligned; writable
_NUMBERS = {bool, int, float, np.bool_, np.int64, np.float64}
_NAMED = (FunctionType, BuiltinFunctionType, ModuleType, type, np.ufunc, type(np.sum))


class Form(NamedTuple):
    """That of any argument but a number or an array."""

    kind: str
    detail: Any = None
    parts: tuple[Hashable, ...] = ()


class Constant:
    """An argument that is built into the machine code, such as a function."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and other.value is self.value


class Generators(list[np.random.Generator]):
    """Stands for the generator of each row of a batch."""


class Passed:
    """`attributes` are those that the code names. `settled` refuses constants that come and go."""

    __slots__ = ("_attributes", "_held", "_settled", "by_row", "form", "leaves")

    def __init__(self, values: Iterable[Any], attributes: Collection[str], settled: bool) -> None:
        self.leaves: list[Any] = []
        self.by_row = 0
        """A bit for each leaf that is another for each row of a batch."""
        self._held: list[Any] = []
        self._attributes, self._settled = attributes, settled
        self.form = self._forms(values)

    def saved(self, snapshot: snapshots.Snapshot) -> Callable[[], None]:
        """Gives what puts the arrays and generators back as they are now."""
        arrays = [(a, a.copy()) for a in self.leaves if type(a) is np.ndarray and a.flags.writeable]
        states = [generators.saved(each[0]) for each in self._held] if self._held else []
        if snapshot.draws_globally:
            states.append(generators.saved_globals(snapshot.makes_generators))

        def undo() -> None:
            for array, copy in arrays:
                array[...] = copy
            for restore in states:
                restore()

        return undo

    def _forms(self, values: Iterable[Any]) -> tuple[Hashable, ...]:
        forms: list[Any] = []
        for value in values:
            kind = type(value)
            if kind is np.ndarray:
                forms.append((value.dtype, value.ndim, value.flags.num & _LAYOUT))
            elif kind in _SCALARS or (kind is int and abs(value) < LARGEST_INTEGER):
                forms.append(kind)
            else:
                forms.append(self._form(value, kind))
                continue
            self.leaves.append(value)
        return tuple(forms)

    def _form(self, value: Any, kind: type) -> Hashable:
        if kind is Generators:
            self.by_row |= 1 << len(self.leaves)
            self.leaves.append(id(value))
            return Form("generator")
        if kind in (np.random.Generator, np.random.RandomState):
            self._held.append(held := [value])
            self.leaves.append(id(held))
            return Form("generator" if kind is np.random.Generator else "state")
        if kind in (list, tuple):
            return self._sequence(value)
        if kind is range:
            return Form("range", None, self._forms((value.start, value.stop, value.step)))
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return Form("named", Constant(kind), self._forms(value))
        if kind is dict:
            self.leaves.append(id(value))
            return Form("dict", objects.constant_type(value))
        if kind.__module__.startswith("pandas") and hasattr(value, "iloc"):
            return Form("pandas")
        return self._object(value, kind)

    def _sequence(self, items: Sequence[Any]) -> Hashable:
        kinds = set(map(type, items))
        is_numbers = kinds <= _NUMBERS and (
            int not in kinds or max(map(abs, items)) < LARGEST_INTEGER
        )
        if is_numbers and (isinstance(items, list) or is_too_long_for_a_tuple(items)):
            array = np.array(items)
            array.flags.writeable = False
            return Form("list", None, self._forms([array]))
        if is_too_long_for_a_tuple(items):
            return Form("python", f"a {type(items).__name__} of over {_LONGEST_TUPLE} objects")
        return Form("tuple", None, self._forms(items))

    def _object(self, value: Any, kind: type) -> Hashable:
        own = getattr(value, "__dict__", ()) if not callable(value) else ()
        names = snapshots.fields(value) or [name for name in own if name in self._attributes]
        if names and not isinstance(value, ModuleType) and not hasattr(kind, "__array__"):
            return Form("record", tuple(names), self._forms(getattr(value, n) for n in names))
        lasts = isinstance(value, _NAMED) and "<locals>" not in getattr(value, "__qualname__", "")
        if lasts or (callable(value) and not self._settled):
            return Form("constant", Constant(value))
        return Form("python", "a very large integer" if kind is int else f"a {kind.__name__}")


def is_too_long_for_a_tuple(items: Sized) -> bool:
    """Numbers are then held in an array, whether they are an argument or a constant."""
    return len(items) > _LONGEST_TUPLE


def walk(forms: Iterable[Hashable]) -> Iterable[Form]:
    """These forms and their parts, but for numbers and arrays."""
    for form in forms:
        if isinstance(form, Form):
            yield form
            yield from walk(form.parts)
