"""The normal law, with the same bits on every machine.

It enters the statistics of the trend tests, and each system's maths library rounds it in its own
way. The version here uses arithmetic alone, in Python and in compiled code.
"""

import math

import numpy as np

from simstudy.numerics.exponentials import exp_of, log_of

_ROOT_2_PI = 2.5066282746310002
_RECIPROCALS = tuple(1 / k for k in range(2, 8))  # the next term is below the rounding error
_PER_UNIT, _FURTHEST = 32, 40  # the table of Mills' ratio; beyond 40 the normal tail underflows


def normal_tail_and_density(z: float) -> tuple[float, float]:
    """The standard normal's area above z, and its density there."""
    size = abs(z) if abs(z) < _FURTHEST else float(_FURTHEST)
    place = int(size * _PER_UNIT + 0.5)
    density = exp_of(-size * size / 2) * (1 / _ROOT_2_PI)
    tail = density * _mills_near(place / _PER_UNIT, _MILLS[place], size - place / _PER_UNIT)
    return tail if z > 0 else 1 - tail, density


def normal_score(tail: float) -> float:
    """The z above which lies this area, of at most a half. It is Newton's method on the log."""
    z = math.sqrt(max(-2 * log_of(2 * tail), 0.0))  # never too small, so the steps all go one way
    for _ in range(7):
        area, density = normal_tail_and_density(z)
        z += log_of(area / tail) * area / density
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
