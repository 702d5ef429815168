"""The arguments of an optimiser, read alike in Python and in compiled code."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError

_BAD_START = "x0 must hold one finite number for each parameter."
_BAD_BOUNDS = "bounds must have a pair (low, high) for each parameter, with low at most high."
_MATH_ERRORS = ("math domain error", "expected a ")  # the second is from Python 3.14


def as_tuple(args: Any) -> Any:
    """Like SciPy, take `args=(y)` to mean `args=(y,)`."""
    return args if isinstance(args, tuple) else (args,)


def value_of(f: Any, x: Any, args: Any) -> float:
    """`f(x, *args)`, with NaN where Python's arithmetic raises and NumPy's would not."""
    try:
        with np.errstate(all="ignore"):
            value = f(x, *args)
    except (OverflowError, ZeroDivisionError):
        return math.nan
    except ValueError as error:
        if not str(error).startswith(_MATH_ERRORS):
            raise
        return math.nan
    if isinstance(value, float):
        return float(value)
    number = np.asarray(value)
    if number.size != 1 or number.dtype.kind not in "iuf":
        raise OptionError(f"The function must return one real number, and gave {value!r:.60}.")
    return float(number.item())


def as_start(x0: Any) -> Floats:
    try:
        return np.array(x0, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise OptionError(_BAD_START) from None


def as_limits(bounds: Any, k: int) -> Floats:
    """A row of lower bounds and a row of upper ones."""
    try:
        pairs = [(None, None)] * k if bounds is None else bounds
        rows = [(_or(low, -math.inf), _or(high, math.inf)) for low, high in pairs]
    except (TypeError, ValueError):
        raise OptionError(_BAD_BOUNDS) from None
    return np.array(rows).reshape(-1, 2).T.copy()


def check(start: Floats, limits: Floats) -> None:
    if start.ndim != 1 or len(start) == 0:
        raise OptionError(_BAD_START)
    if limits.shape[1] != len(start):
        raise OptionError(_BAD_BOUNDS)
    for i in range(len(start)):
        if not math.isfinite(start[i]):
            raise OptionError(_BAD_START)
        if not limits[0, i] <= limits[1, i]:
            raise OptionError(_BAD_BOUNDS)


def _or(bound: Any, default: float) -> float:
    return default if bound is None else float(bound)


def _put_pairs(bounds: Any, limits: Floats, first: int) -> None:
    raise NotImplementedError("for compiled code only")


@overload(as_tuple, strict=False)
def _(args: Any) -> Any:
    return (lambda args: args) if isinstance(args, types.BaseTuple) else (lambda args: (args,))


@overload(value_of, strict=False, jit_options={"forceinline": True})
def _(f: Any, x: Any, args: Any) -> Any:
    return lambda f, x, args: np.float64(f(x, *args))


@overload(as_start, strict=False)
def _(x0: Any) -> Any:
    if isinstance(x0, types.Number):
        return lambda x0: np.full(1, float(x0))
    if isinstance(x0, types.BaseTuple):  # whose numbers may differ in type
        return lambda x0: np.array(x0, np.float64)

    def copied(x0: Any) -> Floats:
        start = np.empty(len(x0))
        for i in range(len(x0)):
            start[i] = x0[i]
        return start

    return copied


@overload(as_limits, strict=False)
def _(bounds: Any, k: Any) -> Any:
    def unbounded(bounds: Any, k: int) -> Floats:
        limits = np.empty((2, k))
        for i in range(k):
            limits[0, i], limits[1, i] = -math.inf, math.inf
        return limits

    def bounded(bounds: Any, k: int) -> Floats:
        limits = np.empty((2, len(bounds)))
        _put_pairs(bounds, limits, 0)
        return limits

    return unbounded if bounds is None or isinstance(bounds, types.NoneType) else bounded


@overload(_put_pairs, strict=False)
def _(bounds: Any, limits: Any, first: Any) -> Any:
    def alike(bounds: Any, limits: Floats, first: int) -> None:
        for i in range(len(bounds)):
            if len(bounds[i]) != 2:
                raise OptionError(_BAD_BOUNDS)
            limits[0, first + i] = _or(bounds[i][0], -math.inf)
            limits[1, first + i] = _or(bounds[i][1], math.inf)

    def unlike(bounds: Any, limits: Floats, first: int) -> None:
        _put_pairs((bounds[0],), limits, first)
        _put_pairs(bounds[1:], limits, first + 1)

    is_mixed = isinstance(bounds, types.BaseTuple) and len(set(bounds)) > 1
    return unlike if is_mixed else alike


@overload(_or, strict=False)
def _(bound: Any, default: Any) -> Any:
    if isinstance(bound, types.NoneType):
        return lambda bound, default: default
    return lambda bound, default: default if bound is None else bound + 0.0


overload(check, strict=False)(lambda start, limits: check)
