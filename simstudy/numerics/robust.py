"""Covariances of least-squares estimates under heteroskedasticity and autocorrelation."""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.factors import cross_products
from simstudy.numerics.long_run import GIVEN, Smoothing, long_run_covariance

ORDINARY, HC0, HC1, HC2, HC3, HAC = range(6)


@subroutine
def robust_covariance(
    q: Floats,
    residuals: Floats,
    r: Floats,
    scales: Floats,
    constant: int,
    errors: int,
    how: Smoothing,
    out: Floats,
) -> float:
    """The covariance of y's coordinates on the orthonormal rows q. Returns the bandwidth.

    `r` and `scales` are from `orthogonalise`, and `constant` is the constant's position or -1.
    """
    k, n = len(q), len(residuals)
    scores, bandwidth = np.empty((k, n)), 0.0
    weights = inflated(q, residuals, errors) if errors in (HC2, HC3) else residuals
    for i in range(k):
        for t in range(n):
            scores[i, t] = q[i, t] * weights[t]
    if errors == HAC:
        watched = out if how.rule == GIVEN else _as_given(r, scales, k, constant)
        bandwidth = long_run_covariance(scores, watched, how, out)
    else:
        cross_products(scores, out)
    correction = n / (n - k) if errors in (HC1, HAC) else 1.0
    for i in range(k):
        for j in range(i, k):
            out[j, i] = out[i, j] = correction * out[i, j]
    return bandwidth


@subroutine
def _as_given(r: Floats, scales: Floats, k: int, constant: int) -> Floats:
    """What turns orthonormal regressors into the given ones, less a constant that is not alone."""
    mixing = np.zeros((k, k))
    for j in range(k):
        if j != constant or k == 1:
            for i in range(j + 1):
                mixing[j, i] = r[i, j] / scales[j]
    return mixing


@subroutine
def inflated(q: Floats, residuals: Floats, errors: int) -> Floats:
    """The residuals, made larger where leverage has shrunk them. NaN where it is total."""
    weights = np.zeros(len(residuals))
    for i in range(len(q)):
        for t in range(len(weights)):
            weights[t] += q[i, t] * q[i, t]
    for t in range(len(weights)):
        # A leverage this near 1 leaves under four digits of the difference.
        left = 1.0 - weights[t] if weights[t] < 1.0 - 1e-12 else math.nan
        weights[t] = residuals[t] / (left if errors == HC3 else math.sqrt(left))
    return weights
