"""Logarithms and angles for kernels, with the same bits on every machine.

Each system's maths library rounds these in its own way, and a search can grow a last bit into
another answer. These use only arithmetic and square roots, which round alike everywhere. They take
lanes or floats, and each series stops where its next term is below the rounding error.
"""

import math

from simstudy.numerics.lanes import Lanes, borrowing, fma, inlined, split_exponent, sqrt, where

LOG_2 = 0.6931471805599453
LOG_2_PI = 1.8378770664093453
_ROOT_2 = math.sqrt(2)


@borrowing
def log(x: Lanes) -> Lanes:
    """The logarithm, from the series for artanh; NaN unless x is positive and finite.

    Denormal numbers, those below 2.2e-308, all give about -709.
    """
    fraction, exponent = split_exponent(x)
    large = fraction > _ROOT_2
    fraction = where(large, fraction * 0.5, fraction)
    ratio = (fraction - 1) / (fraction + 1)
    square = ratio * ratio
    # Alternate terms are summed apart, which halves the wait for the result.
    fourth = square * square
    even, odd = fma(fourth, 2 / 21, 2 / 17), fma(fourth, 2 / 19, 2 / 15)
    for power in (13, 9, 5):
        even, odd = fma(even, fourth, 2 / power), fma(odd, fourth, 2 / (power - 2))
    series = fma(even, fourth, fma(odd, square, 2))
    result = fma(where(large, exponent + 1, exponent), LOG_2, series * ratio)
    return where((x > 0) & (x < math.inf), result, math.nan)


@inlined
def tanh(x: Lanes) -> Lanes:
    """From Lambert's continued fraction at x / 32, and five doublings of that argument."""
    z = where(x > 20, 20, where(x < -20, -20, x)) * (1 / 32)  # beyond 20 it rounds to 1
    square = z * z
    above = z * fma(fma(fma(square, 36, 6930), square, 270270), square, 2027025)
    below = fma(fma(fma(square + 630, square, 51975), square, 945945), square, 2027025)
    for _ in range(5):
        above, below = (above + above) * below, fma(above, above, below * below)
    return above / below


@inlined
def artanh(x: Lanes) -> Lanes:
    """To within about 1e-16, however small x is; NaN unless it is between -1 and 1."""
    return 0.5 * log((1 + x) / (1 - x))


@borrowing
def sine_and_cosine(x: Lanes) -> tuple[Lanes, Lanes]:
    """From their series, for x between -pi and pi."""
    fall = x * x * -0.25
    sine = cosine = fma(fall, 0, 1)
    for power in range(20, 0, -2):
        sine = fma(sine, fall * (1 / (power * (power + 1))), 1)
        cosine = fma(cosine, fall * (1 / (power * (power - 1))), 1)
    sine *= x * 0.5  # those are of half the angle
    return (sine + sine) * cosine, (cosine - sine) * (cosine + sine)


@borrowing
def angle_of(x: Lanes, y: Lanes) -> Lanes:
    """The angle of the point (x, y), for a positive y or x: `atan2(y, x)`."""
    for _ in range(3):  # each halves the angle
        x = x + sqrt(fma(x, x, y * y))
    tangent = y / x
    fall = -tangent * tangent
    series = fma(fall, 1 / 23, 1 / 21)  # enough up to a right angle
    for power in range(19, 0, -2):
        series = fma(series, fall, 1 / power)
    return 8 * tangent * series
