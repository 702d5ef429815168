"""The arithmetic behind a process's parameters, with the same bits on every machine.

NumPy would leave it to the BLAS or the system's maths library, each of which rounds in its own way.
"""

import functools
import math
from decimal import Context, Decimal

import numpy as np

from simstudy.core.arrays import Floats

_DECIMALS = Context(prec=34)  # twice the digits of a float, so the result rounds correctly


@functools.lru_cache
def power(base: float, exponent: float) -> float:
    return float(_DECIMALS.power(Decimal(float(base)), Decimal(float(exponent))))


@functools.lru_cache
def log(x: float) -> float:
    return float(_DECIMALS.ln(Decimal(float(x))))


def joined_by_lines(values: Floats, n: int) -> Floats:
    """At n evenly spaced points from the first value to the last. `np.interp` differs on ARM."""
    places = np.linspace(0, len(values) - 1, n)
    before = places.astype(np.intp)
    return np.diff(values, append=values[-1])[before] * (places - before) + values[before]


def cosine_wave(period: int) -> Floats:
    """cos(2 pi t / period), for t from 0 to period - 1."""
    t = np.arange(period)
    # In quarter turns, the angle is from -1 to 1 short of a zero, and from 0 to 1 away from a peak.
    from_zero = period - 4 * np.minimum(t, period - t)
    from_peak = period - np.abs(from_zero)
    near_peak = from_peak < np.abs(from_zero)
    angle = math.pi / 2 * (np.where(near_peak, from_peak, from_zero) / period)
    sine = cosine = np.ones(period)
    for order in range(18, 0, -2):  # the next term is under 1e-20, for an angle up to pi / 4
        sine = 1 - sine * angle * angle / (order * (order + 1))
        cosine = 1 - cosine * angle * angle / (order * (order - 1))
    return np.where(near_peak, np.sign(from_zero) * cosine, angle * sine)
