"""Exponentials and logarithms of arrays, with the same bits on every machine.

NumPy's depend on the processor, and a model that is fitted to transformed data can grow a last bit
into a seventh digit. These are within a few units in the last place.
"""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics import elementary
from simstudy.numerics.compiling import kernel
from simstudy.numerics.lanes import Lanes, inlined, where

# Two parts of log 2. The first has 32 bits, so that its multiples are exact.
_LOG_2_HIGH, _LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_EXP, _EXPM1, _LOG, _LOG1P = range(4)
_LEAST_NORMAL = 2.0**-1022


def exp(x: Floats) -> Floats:
    return _applied(_EXP, x)


def expm1(x: Floats) -> Floats:
    return _applied(_EXPM1, x)


def log(x: Floats) -> Floats:
    return _applied(_LOG, x)


def log1p(x: Floats) -> Floats:
    return _applied(_LOG1P, x)


def _applied(function: int, x: Floats) -> Floats:
    values = np.array(x, dtype=np.float64, order="C")
    _apply(function, values.reshape(-1))
    return values


@kernel
def _apply(function: int, values: Floats) -> None:
    if function == _EXP:
        for i in range(len(values)):
            values[i] = exp_of(values[i])
    elif function == _EXPM1:
        for i in range(len(values)):
            values[i] = expm1_of(values[i])
    elif function == _LOG:
        for i in range(len(values)):
            values[i] = log_of(values[i])
    else:
        for i in range(len(values)):
            values[i] = log1p_of(values[i])


@inlined
def exp_of(x: float) -> float:
    """This and the three below take one number, for compiled code."""
    excess, half, rest = _reduced(x)
    return (1 + excess) * half * rest


@inlined
def expm1_of(x: float) -> float:
    excess, half, rest = _reduced(x)
    # Past 2^60 the 1 is lost in rounding, and the power of two alone might overflow.
    large, scale = (1 + excess) * half * rest, half * rest
    return where(scale > 2.0**60, large, excess * scale + (scale - 1))


@inlined
def log_of(x: Lanes) -> Lanes:
    """`elementary.log`, extended to 0, denormal numbers and infinity."""
    denormal = x < _LEAST_NORMAL
    usual = elementary.log(where(denormal, x * 2.0**54, x))
    usual -= where(denormal, 54 * elementary.LOG_2, 0)
    return where(x == 0, -math.inf, where(x == math.inf, x, usual))


@inlined
def log1p_of(x: float) -> float:
    rounded = 1 + x
    lost = where((rounded > 0) & (rounded < math.inf), (x - (rounded - 1)) / rounded, 0)
    return log_of(rounded) + lost


@inlined
def _reduced(x: float) -> tuple[float, float, float]:
    """exp(x) as (1 + excess) times two powers of two, since one alone could overflow."""
    x = where(x > 710, 710, where(x < -746, -746, x))  # beyond which it is infinite, or 0
    twos = np.floor(where(x == x, x, 0) * (1 / elementary.LOG_2) + 0.5)
    r = x - twos * _LOG_2_HIGH - twos * _LOG_2_LOW
    # Taylor's series, whose next term is under 5e-18. Alternate terms are summed side by side.
    square = r * r
    even = 1 / 720 + square * (1 / 40320 + square * (1 / 3628800 + square * (1 / 479001600)))
    odd = 1 / 5040 + square * (1 / 362880 + square * (1 / 39916800 + square * (1 / 6227020800)))
    even, odd = 1 / 2 + square * (1 / 24 + square * even), 1 / 6 + square * (1 / 120 + square * odd)
    half = np.int64(twos) >> 1
    return r + square * (even + r * odd), _two_to(half), _two_to(np.int64(twos) - half)


@inlined
def _two_to(power: np.int64) -> float:
    return np.int64((1023 + power) << 52).view(np.float64)
