"""Tail areas and quantiles of a mixture of t distributions with the same degrees of freedom.

Each t is turned into a normal score by the approximation of Wallace (1959), which is several
times as quick as the exact tail and has an explicit inverse.
"""

import math

import numpy as np

from simstudy.core.arrays import Floats

_MOST_STEPS = 200  # enough for bisection alone to reach the last bit
_CLOSE = 3e-4  # in the log of the area; one more Newton step then leaves about its square
_NEGLIGIBLE = 1e-7  # a weight, as a share of the area that is sought


def posterior(log_prior: Floats, loglik: Floats) -> Floats:
    """The components' weights."""
    weights, best, total = np.empty(len(loglik)), -math.inf, 0.0
    for k in range(len(loglik)):
        best = max(best, log_prior[k] + loglik[k])
    for k in range(len(loglik)):
        weights[k] = math.exp(log_prior[k] + loglik[k] - best)
        total += weights[k]
    return weights / total


def areas_beyond_zero(centres: Floats, scales: Floats, df: float) -> Floats:
    """For each component, the area on the other side of zero from its centre."""
    areas = np.empty(len(centres))
    for k in range(len(centres)):
        areas[k] = _normal(
            -_wallace(df) * math.sqrt(df * math.log(1 + (centres[k] / scales[k]) ** 2 / df))
        )
    return areas


def smaller_side(weights: Floats, centres: Floats, beyond: Floats) -> float:
    """The lesser of the mixture's areas on the two sides of zero, negative if that is above it.

    The two are summed apart, since 1 less the larger would lose a small one to rounding.
    """
    below = above = 0.0
    for k in range(len(weights)):
        below += weights[k] * (beyond[k] if centres[k] > 0 else 1 - beyond[k])
        above += weights[k] * (1 - beyond[k] if centres[k] > 0 else beyond[k])
    return below if below <= above else -above


def quantile(
    weights: Floats, centres: Floats, scales: Floats, df: float, score: float, side: float
) -> float:
    """The point below which lies as much as below `score` in the standard normal.

    With a `side` of -1 that much lies above it. It is found by Newton's method on the log of the
    area, held between the components' own quantiles.
    """
    t = math.copysign(math.sqrt(df * math.expm1((score / _wallace(df)) ** 2 / df)), score)
    wanted, low, high, x = _normal(score), math.inf, -math.inf, 0.0
    for k in range(len(weights)):
        if weights[k] > 0:
            own = side * centres[k] + t * scales[k]
            low, high, x = min(low, own), max(high, own), x + weights[k] * own
    for _ in range(_MOST_STEPS):
        area, density = _area_and_density(
            x, weights, centres, scales, df, side, _NEGLIGIBLE * wanted
        )
        excess = np.log(area / wanted)
        step = -excess * area / density
        if abs(excess) < _CLOSE:
            return side * (x + step)
        low, high = (low, x) if excess > 0 else (x, high)
        x = x + step if low < x + step < high else (low + high) / 2
    return side * x


def _area_and_density(
    x: float,
    weights: Floats,
    centres: Floats,
    scales: Floats,
    df: float,
    side: float,
    least_weight: float,
) -> tuple[float, float]:
    area, density, factor = 0.0, 0.0, _wallace(df)
    for k in range(len(weights)):
        if weights[k] > least_weight:
            t = (x - side * centres[k]) / scales[k]
            base = 1 + t * t / df
            root = math.sqrt(df * math.log(base))
            score = math.copysign(factor * root, t)
            score_per_t = factor * (abs(t) / root if root > 0 else 1.0) / base
            area += weights[k] * _normal(score)
            density += weights[k] * math.exp(-score * score / 2) * score_per_t / scales[k]
    return area, density / math.sqrt(2 * math.pi)


def _wallace(df: float) -> float:
    return (8 * df + 1) / (8 * df + 3)


def _normal(score: float) -> float:
    return math.erfc(-score / math.sqrt(2)) / 2
