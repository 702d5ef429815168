"""Tail areas and quantiles of a mixture of t distributions with the same degrees of freedom.

Each t is turned into a normal score by the approximation of Wallace (1959), which is several
times as quick as the exact tail and has an explicit inverse.
"""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.trend.portable import normal_tail_and_density
from simstudy.numerics.exponentials import exp_of as exp
from simstudy.numerics.exponentials import expm1_of as expm1
from simstudy.numerics.exponentials import log_of as log

_MOST_STEPS = 200  # enough for bisection alone to reach the last bit
_CLOSE = 3e-4  # in the log of the area; one more Newton step then leaves about its square
_NEGLIGIBLE = 1e-7  # a weight, as a share of the area that is sought


def posterior(log_prior: Floats, loglik: Floats) -> Floats:
    """The components' weights."""
    weights, best, total = np.empty(len(loglik)), -math.inf, 0.0
    for k in range(len(loglik)):
        best = max(best, log_prior[k] + loglik[k])
    for k in range(len(loglik)):
        weights[k] = exp(log_prior[k] + loglik[k] - best)
        total += weights[k]
    return weights / total


def areas_beyond_zero(centres: Floats, scales: Floats, df: float) -> Floats:
    """For each component, the area on the other side of zero from its centre."""
    return _t_areas_and_densities(-np.abs(centres) / scales, df)[0]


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
    t = math.copysign(math.sqrt(df * expm1((score / _wallace(df)) ** 2 / df)), score)
    wanted, low, high, x = normal_tail_and_density(-score)[0], math.inf, -math.inf, 0.0
    counted = [k for k in range(len(weights)) if weights[k] > _NEGLIGIBLE * wanted]
    ratios = np.empty(len(counted))
    for k in counted:
        own = side * centres[k] + t * scales[k]
        low, high, x = min(low, own), max(high, own), x + weights[k] * own
    for _ in range(_MOST_STEPS):
        for i, k in enumerate(counted):
            ratios[i] = (x - side * centres[k]) / scales[k]
        (areas, heights), area, density = _t_areas_and_densities(ratios, df), 0.0, 0.0
        for i, k in enumerate(counted):
            area += weights[k] * areas[i]
            density += weights[k] * heights[i] / scales[k]
        excess = log(area / wanted)
        step = -excess * area / density
        if abs(excess) < _CLOSE:
            return side * (x + step)
        low, high = (low, x) if excess > 0 else (x, high)
        x = x + step if low < x + step < high else (low + high) / 2
    return side * x


def _t_areas_and_densities(t: Floats, df: float) -> tuple[Floats, Floats]:
    """The area below each t. In short loops, the processor works on several values at once."""
    areas, densities, roots, factor = (
        np.empty(len(t)),
        np.empty(len(t)),
        np.empty(len(t)),
        _wallace(df),
    )
    for k in range(len(t)):
        roots[k] = math.sqrt(df * log(1 + t[k] * t[k] / df))
    for k in range(len(t)):
        areas[k], densities[k] = normal_tail_and_density(-math.copysign(factor * roots[k], t[k]))
    for k in range(len(t)):
        densities[k] *= factor * (
            abs(t[k]) / (roots[k] * (1 + t[k] * t[k] / df)) if roots[k] else 1.0
        )
    return areas, densities


def _wallace(df: float) -> float:
    return (8 * df + 1) / (8 * df + 3)
