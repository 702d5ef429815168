"""Exponentials, logarithms and the normal law, with the same bits on every machine.

These enter the statistics of the trend tests, and each system's maths library rounds them in its
own way. The versions here use arithmetic alone, in Python and in compiled code.
"""

import math

import numpy as np

# The log of 2 in two parts, of which the first has so few bits that its multiples are exact.
_LOG_2_HIGH, _LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROOT_2_PI = 2.5066282746310002
# Each series stops where its next term is below the rounding error.
# Odd and even terms are summed apart, which halves the wait for the result.
_EXP_SERIES = tuple((1 / math.factorial(k), 1 / math.factorial(k + 1)) for k in range(12, -1, -2))
_ARTANH_SERIES = tuple((2 / k, 2 / (k + 2)) for k in range(17, 0, -4))
_RECIPROCALS = tuple(1 / k for k in range(2, 8))
_POWERS_OF_2 = np.ldexp(1.0, np.arange(-1074, 1024))
_PER_UNIT, _FURTHEST = 32, 40  # the table of Mills' ratio; beyond 40 the normal tail underflows


def exp(x: float) -> float:
    if not -744 < x < 709:
        return 0.0 if x < 0 else x * math.inf
    k = math.floor(x * (1 / _LOG_2_HIGH) + 0.5)
    rest, even, odd = x - k * _LOG_2_HIGH - k * _LOG_2_LOW, 0.0, 0.0
    for first, second in _EXP_SERIES:
        even, odd = even * (rest * rest) + first, odd * (rest * rest) + second
    return (even + odd * rest) * _POWERS_OF_2[k + 1074]


def log(x: float) -> float:
    if not 0 < x < math.inf:
        return -math.inf if x == 0 else x if x > 0 else math.nan
    fraction, k = math.frexp(x)
    small = fraction * fraction < 0.5
    fraction, k = fraction * (1 + small), k - small
    ratio, even, odd = (fraction - 1) / (fraction + 1), 0.0, 0.0
    square = ratio * ratio
    for first, second in _ARTANH_SERIES:
        even, odd = even * (square * square) + first, odd * (square * square) + second
    return k * _LOG_2_HIGH + (k * _LOG_2_LOW + (even + odd * square) * ratio)


def log1p(x: float) -> float:
    """The factor makes up for the rounding of 1 + x, as does the like one in `expm1`."""
    return x if 1 + x == 1 else log(1 + x) * (x / ((1 + x) - 1))


def expm1(x: float) -> float:
    power = exp(x)
    return power - 1 if abs(x) > 1 else x if power == 1 else (power - 1) * (x / log(power))


def normal_tail_and_density(z: float) -> tuple[float, float]:
    """The standard normal's area above z, and its density there."""
    size = abs(z) if abs(z) < _FURTHEST else float(_FURTHEST)
    place = int(size * _PER_UNIT + 0.5)
    density = exp(-size * size / 2) * (1 / _ROOT_2_PI)
    tail = density * _mills_near(place / _PER_UNIT, _MILLS[place], size - place / _PER_UNIT)
    return tail if z > 0 else 1 - tail, density


def normal_score(tail: float) -> float:
    """The z above which lies this area, of at most a half. It is Newton's method on the log."""
    z = math.sqrt(max(-2 * log(2 * tail), 0.0))  # never too small, so the steps all go one way
    for _ in range(7):
        area, density = normal_tail_and_density(z)
        z += log(area / tail) * area / density
    return max(z, 0.0)


def _mills_near(z: float, ratio: float, h: float) -> float:
    """Mills' ratio M, the tail over the density, at z + h: Taylor's series from M' = z M - 1."""
    before, term = ratio, (z * ratio - 1) * h
    total = term
    for reciprocal in _RECIPROCALS:
        before, term = term, (z * h * reciprocal) * term + (h * h * reciprocal) * before
        total += term
    return ratio + total


def _mills_table() -> np.ndarray:
    """Stepping towards zero forgets the error of its first value, 1 / z, long before it matters."""
    ratios, h = [1 / (_FURTHEST + 2)], 0.5 / _PER_UNIT
    for place in range(2 * _PER_UNIT * (_FURTHEST + 2), 0, -1):
        ratios.append(_mills_near(place * h, ratios[-1], -h))
    return np.array(ratios[::-2])


_MILLS = _mills_table()
