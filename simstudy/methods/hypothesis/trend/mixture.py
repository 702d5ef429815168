"""Tail areas and quantiles of a mixture of t distributions with the same degrees of freedom.

Each t is turned into a normal score by the approximation of Wallace (1959), which is several
times as quick as the exact tail and has an explicit inverse.
"""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics.compiling import kernel, subroutine

_MOST_STEPS = 200
_CLOSE = 3e-4  # in the log of the area; one more Newton step then leaves about its square
_NEGLIGIBLE = 1e-7  # a weight, as a share of the area that is sought


@kernel
def area_below_zero(weights: Floats, centres: Floats, scales: Floats, df: float) -> Floats:
    """For a mixture in each row."""
    areas = np.empty(len(weights))
    for row in range(len(weights)):
        areas[row] = _area_and_density(0.0, weights[row], centres[row], scales[row], df, 0.0)[0]
    return areas


@kernel
def quantiles(weights: Floats, centres: Floats, scales: Floats, df: float, score: float) -> Floats:
    """The point in each row below which lies as much as below `score` in the standard normal."""
    t = math.copysign(math.sqrt(df * math.expm1((score / _wallace(df)) ** 2 / df)), score)
    points = np.empty(len(weights))
    for row in range(len(weights)):
        points[row] = _quantile(weights[row], centres[row], scales[row], df, t, _normal(score))
    return points


@subroutine
def _quantile(
    weights: Floats, centres: Floats, scales: Floats, df: float, t: float, wanted: float
) -> float:
    """Newton's method on the log of the area, held between the components' own quantiles."""
    low, high, x = math.inf, -math.inf, 0.0
    for k in range(len(weights)):
        own = centres[k] + t * scales[k]
        low, high, x = min(low, own), max(high, own), x + weights[k] * own
    for _ in range(_MOST_STEPS):
        area, density = _area_and_density(x, weights, centres, scales, df, _NEGLIGIBLE * wanted)
        excess = math.log(area / wanted)
        step = -excess * area / density
        if abs(excess) < _CLOSE:
            return x + step
        if excess > 0:
            high = x
        else:
            low = x
        x = x + step if low < x + step < high else (low + high) / 2
    return x


@subroutine
def _area_and_density(
    x: float, weights: Floats, centres: Floats, scales: Floats, df: float, least_weight: float
) -> tuple[float, float]:
    area, density, factor = 0.0, 0.0, _wallace(df)
    for k in range(len(weights)):
        if weights[k] > least_weight:
            t = (x - centres[k]) / scales[k]
            base = 1 + t * t / df
            root = math.sqrt(df * math.log(base))
            score = math.copysign(factor * root, t)
            score_per_t = factor * (abs(t) / root if root > 0 else 1.0) / base
            area += weights[k] * _normal(score)
            density += weights[k] * math.exp(-score * score / 2) * score_per_t / scales[k]
    return area, density / math.sqrt(2 * math.pi)


@subroutine
def _wallace(df: float) -> float:
    return (8 * df + 1) / (8 * df + 3)


@subroutine
def _normal(score: float) -> float:
    return math.erfc(-score / math.sqrt(2)) / 2
