"""Sums, means and quantiles, with NumPy's own order of operations, and so with its bits."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from simstudy.core.arrays import Floats
from simstudy.numerics.compiled import objects
from simstudy.numerics.compiled.substitutes.table import (
    is_array,
    is_floats,
    is_none,
    is_real,
    is_whole,
    substitute,
)
from simstudy.numerics.compiled.verdicts import OnlyInPython
from simstudy.numerics.compiling import subroutine

_BLOCK = 128  # NumPy halves a longer sum
_WORTH_A_CALL = 200  # from this length, NumPy's vector code makes up for calling Python

_sorted = objects.in_python(np.sort, types.float64[::1])


@subroutine(_nrt=False)
def _pairwise(a: Floats, start: int, stop: int) -> float:
    if stop - start > _BLOCK:
        middle = start + (stop - start) // 16 * 8
        return _pairwise(a, start, middle) + _pairwise(a, middle, stop)
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = 0.0
    rest = stop - (stop - start) % 8
    for i in range(start, rest, 8):
        eight = a[i : i + 8]
        s0, s1, s2, s3 = s0 + eight[0], s1 + eight[1], s2 + eight[2], s3 + eight[3]
        s4, s5, s6, s7 = s4 + eight[4], s5 + eight[5], s6 + eight[6], s7 + eight[7]
    total = ((s0 + s1) + (s2 + s3)) + ((s4 + s5) + (s6 + s7))
    for i in range(rest, stop):
        total += a[i]
    return total


def _flat(a: Any) -> Floats:
    raise NotImplementedError("for compiled code only")


@overload(_flat, strict=False)
def _(a: Any) -> Any:
    if a.dtype != types.float64:
        return lambda a: a.astype(np.float64).ravel()
    return (lambda a: a) if a.ndim == 1 else (lambda a: a.ravel())


@subroutine
def total(a: Any) -> float:
    values = _flat(a)
    return _pairwise(values, 0, len(values))


@subroutine
def _variance(a: Any, ddof: int) -> float:
    squares, mean = np.empty(a.size), total(a) / a.size
    for i, value in enumerate(_flat(a)):
        squares[i] = (value - mean) * (value - mean)
    return total(squares) / max(a.size - ddof, 0)


@subroutine
def _mean(a: Any, ddof: int) -> float:
    return total(a) / a.size


def _summarised(statistic: Any, a: Any, axis: Any, ddof: int) -> Any:
    raise NotImplementedError("for compiled code only")


@overload(_summarised, strict=False)
def _(statistic: Any, a: Any, axis: Any, ddof: Any) -> Any:
    def by_axis(statistic: Any, a: Any, axis: Any, ddof: int) -> Floats:
        if not -2 <= axis < 2:
            raise OnlyInPython
        found = np.empty(a.shape[1 - axis % 2])
        for i in range(len(found)):
            found[i] = statistic(a[i, :] if axis % 2 else a[:, i], ddof)
        return found

    return (
        by_axis
        if a.ndim == 2 and not is_none(axis)
        else lambda statistic, a, axis, ddof: statistic(a, ddof)
    )


def _can_summarise(a: Any, axis: Any = None, *, ddof: Any = 0) -> bool:
    has_axis = is_array(a, 1, 2) and is_whole(axis)
    return (
        is_array(a) and a.dtype != types.float32 and (is_none(axis) or has_axis) and is_real(ddof)
    )


substitute(np.sum, "sum", when=lambda a: is_floats(a))(lambda a: total(a))


@substitute(np.mean, "mean", when=_can_summarise)
def _(a: Any, axis: Any = None) -> Any:
    return _summarised(_mean, a, axis, 0)


@substitute(np.var, "var", when=_can_summarise)
def _(a: Any, axis: Any = None, ddof: int = 0) -> Any:
    return _summarised(_variance, a, axis, ddof)


@substitute(np.std, "std", when=_can_summarise)
def _(a: Any, axis: Any = None, ddof: int = 0) -> Any:
    return np.sqrt(_summarised(_variance, a, axis, ddof))


@substitute(np.sort, when=lambda a: is_floats(a, 1))
@subroutine
def _sort(a: Any) -> Floats:
    return _sorted((a,))


@subroutine
def _in_order(a: Any) -> Floats:
    """Python deals with NaN, infinities and empty arrays."""
    values = _sort(_flat(a))
    if not (len(values) and math.isfinite(values[0]) and math.isfinite(values[-1])):
        raise OnlyInPython
    return values


@substitute(np.median, when=lambda a: is_array(a))
def _(a: Any) -> float:
    values = _in_order(a)
    return (values[(len(values) - 1) // 2] + values[len(values) // 2]) / 2


def _is_floats_or_list(a: Any) -> bool:
    return is_floats(a, 1) or (isinstance(a, types.List) and a.dtype == types.float64)


@subroutine
def _without_nan(values: Any) -> Any:
    """With one, the order that Python gives depends on every step of its sort."""
    for value in values:
        if math.isnan(value):
            raise OnlyInPython
    return values


substitute(sorted, when=_is_floats_or_list)(lambda a: sorted(_without_nan(a)))
substitute("sort", when=lambda a: _is_floats_or_list(a) and isinstance(a, types.List))(
    lambda a: _without_nan(a).sort()
)


@subroutine
def _quantile(values: Floats, q: float) -> float:
    if not 0 <= q <= 1:
        raise OnlyInPython
    place = (len(values) - 1) * q
    share, low, high = place % 1, values[int(place)], values[min(int(place) + 1, len(values) - 1)]
    return low + (high - low) * share if share < 0.5 else high - (high - low) * (1 - share)


@subroutine
def _quantiles(values: Floats, q: Floats) -> Floats:
    found = np.empty(len(q))
    for i in range(len(q)):
        found[i] = _quantile(values, q[i])
    return found


def _for_quantiles(function: Any, whole: int) -> None:
    one = substitute(function, when=lambda a, q: is_array(a) and is_real(q))
    one(lambda a, q: _quantile(_in_order(a), q / whole))
    several = substitute(function, when=lambda a, q: is_array(a) and is_array(q, 1))
    several(lambda a, q: _quantiles(_in_order(a), q / whole))


def _for_long_vectors(function: Any) -> None:
    in_numpy = objects.in_python(function, types.float64[::1])
    register = substitute(function, when=lambda a: is_floats(a, 1))
    register(lambda a: in_numpy((a,)) if len(a) >= _WORTH_A_CALL else function(a))


_for_quantiles(np.quantile, 1)
_for_quantiles(np.percentile, 100)
_for_long_vectors(np.exp)
_for_long_vectors(np.log)
