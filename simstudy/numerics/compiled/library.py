"""Calls to NumPy and SciPy that have no compiled form go to the library itself, at its own speed.

The type of the result is found by trying the call on made-up arguments, and checked on real ones.
"""

import itertools
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from simstudy.core.adapters.for_numba import TypingError
from simstudy.numerics.compiled import objects

_BUILT_INS = (all, any, format, max, min, sorted, sum)
_ON_FILES = ("numpy.lib._npyio", "numpy.lib.format", "numpy.testing", "scipy.io", "scipy.datasets")
_ON_FILES_BY_NAME = ("tofile", "dump", "fromfile", "memmap")


@dataclass(frozen=True)
class _OfLaw:
    """A method of one of SciPy's laws. Stored whole, it would hold a copy of `np.random`."""

    law: str
    method: str

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        import scipy.stats

        return getattr(getattr(scipy.stats, self.law), self.method)(*arguments, **named)


def storable(callee: Any) -> Any:
    owner, stats = getattr(callee, "__self__", None), sys.modules.get("scipy.stats")
    law = type(owner).__name__.removesuffix("_gen")
    return _OfLaw(law, callee.__name__) if stats and getattr(stats, law, 0) is owner else callee


def home_of(callee: Any) -> str:
    """The module of a function, or of the object whose method it is."""
    owner = getattr(callee, "__self__", callee)
    found = getattr(owner, "__module__", None) or getattr(callee, "__module__", None)
    return found or type(owner).__module__


def can_call(callee: Any) -> bool:
    name = getattr(callee, "__name__", "")
    if name in _ON_FILES_BY_NAME or not callable(callee):
        return False
    if name == "rvs" and storable(callee) is callee:  # a frozen law has its own generator
        return False
    if any(callee is each for each in _BUILT_INS):
        return True
    code = getattr(getattr(callee, "__wrapped__", callee), "__code__", None)
    inner = code.co_filename.replace("\\", "/").replace("/", ".") if code else ""
    home = home_of(callee)
    on_files = any(each in inner or home.startswith(each) for each in _ON_FILES)
    return home.partition(".")[0] in ("numpy", "scipy") and not on_files


def can_call_method(owner: Any, name: str) -> bool:
    has_methods = types.Array | types.NumPyRandomGeneratorType | objects.RandomState
    return isinstance(owner, has_methods) and name not in _ON_FILES_BY_NAME


def calling(function: Callable[..., Any], name: str) -> Any:
    """For compiled code: `f(arguments)` has Python call `function`, and gives a typed result."""

    @intrinsic(prefer_literal=True)
    def call(typing: Any, arguments: Any) -> Any:
        if (kind := result_type(function, arguments)) is None:
            raise TypingError(f">>> {name}({', '.join(map(str, arguments))})")
        return kind(arguments), objects.emit_call(objects.Giving(function, kind), kind)

    return call


def result_type(function: Callable[..., Any], kinds: Any) -> Any:
    """The Numba type of what it gives for arguments of these types, or None if it gives none."""
    sizes = dict.fromkeys([3, 2, *_sizes(kinds), 12])
    for size, whole in itertools.product(sizes, (None, 1, 0)):
        try:
            examples = [_example(kind, size, size if whole is None else whole) for kind in kinds]
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                return _type_of(function(*examples))
        except Exception:  # these sizes do not suit it
            continue
    return None


def _sizes(kinds: Any) -> Iterator[int]:
    for kind in kinds:
        if isinstance(kind, types.IntegerLiteral) and 0 < kind.literal_value <= 1000:
            yield kind.literal_value
        elif isinstance(kind, types.BaseTuple):
            yield from (len(kind), *_sizes(kind))


def _example(kind: Any, size: int, whole: int) -> Any:
    """Vectors are probabilities and matrices are positive definite, which suits most functions."""
    if isinstance(kind, types.Literal):
        return kind.literal_value
    if isinstance(kind, types.Array):
        steps = np.arange(1, size + 1)
        values = steps / steps.sum() if kind.ndim == 1 else np.diag(steps) + 0.5
        if not isinstance(kind.dtype, types.Float | types.Complex):
            values = steps - 1
        return np.resize(values, (size,) * kind.ndim).astype(str(kind.dtype))
    if isinstance(kind, types.List) and isinstance(kind.dtype, types.Number):
        return _example(types.Array(kind.dtype, 1, "C"), size, whole).tolist()
    if isinstance(kind, types.List):
        return [_example(kind.dtype, size, whole) for _ in range(size)]
    if isinstance(kind, types.BaseTuple):
        return tuple(_example(part, size, whole) for part in kind)
    if isinstance(kind, types.DTypeSpec):
        return np.dtype(str(kind.dtype))
    if isinstance(kind, types.NumPyRandomGeneratorType):
        return np.random.default_rng(0)
    if isinstance(kind, objects.RandomState):
        return np.random.RandomState(0)
    if isinstance(kind, types.RangeType):
        return range(size)
    numbers = {types.Integer: whole, types.Float: 0.5, types.Complex: 0.5j, types.Boolean: True}
    return (numbers | {types.NoneType: None})[type(kind)]


def _type_of(value: Any) -> Any:
    if isinstance(value, tuple):
        named = type(value) if hasattr(value, "_fields") else None
        return types.BaseTuple.from_types([*map(_type_of, value)], named)
    if type(value) is np.ndarray:
        return numba.typeof(value.copy() if value.ndim else value[()])
    if isinstance(value, np.random.RandomState):
        return objects.RandomState()
    if isinstance(value, int | float | complex | str | np.generic | np.random.Generator | None):
        return numba.typeof(value)
    raise TypeError("compiled code could do nothing with it")
