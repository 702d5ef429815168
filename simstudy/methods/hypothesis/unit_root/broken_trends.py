"""Zivot and Andrews' search over dates, at the cost of one regression for them all."""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.errors import UnusableSeriesError
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.factors import orthogonalise
from simstudy.numerics.lag_regression import negligible_length
from simstudy.numerics.sums import CAUSES, COLLINEAR, PERFECT_FIT, WORKED, dot

_UNIDENTIFIED = 1e-11  # the share of a sum of squares that is left, if only rounding error is
_FEW_DIGITS = 1e-7  # a difference this much smaller than its terms keeps nine digits
_COLLINEAR, _PERFECT_FIT = str(CAUSES[COLLINEAR]), str(CAUSES[PERFECT_FIT])


@subroutine
def _regress(
    steps: Floats, levels: Floats, lags: int, shift: bool, kink: bool, start: int
) -> tuple[Floats, float, float]:
    """The Dickey-Fuller regression, with dummies for a break from observation `start`, if any.

    Returns a row for each regressor, made orthonormal and with the level last, and one of
    residuals; the coefficient of the level's row; and the residuals' sum of squares.
    """
    count = len(steps) - lags
    shift, kink = shift and start < count, kink and start < count
    dummies = int(shift) + int(kink)
    k = 3 + dummies + lags
    basis, r, scales = np.empty((k + 1, count)), np.empty((k + 1, k + 1)), np.empty(k + 1)
    for t in range(count):
        basis[0, t], basis[1, t] = 1.0, t
        if shift:
            basis[2, t] = t >= start
        if kink:
            basis[1 + dummies, t] = max(t - start + 1, 0)
        basis[k - 1, t], basis[k, t] = levels[lags + t], steps[lags + t]
    for lag in range(1, lags + 1):
        for t in range(count):
            basis[1 + dummies + lag, t] = steps[lags + t - lag]
    negligible = negligible_length(count)
    if math.sqrt(dot(basis[k], 0, basis[k], 0, count)) <= negligible:  # the series is a line
        raise UnusableSeriesError(_PERFECT_FIT)
    if orthogonalise(basis, k, r, scales) != WORKED:
        raise UnusableSeriesError(_COLLINEAR)
    if r[k, k] / scales[k] <= negligible:
        raise UnusableSeriesError(_PERFECT_FIT)
    for i in range(k):
        if r[i, i] / scales[i] <= negligible:
            raise UnusableSeriesError(_COLLINEAR)
    return basis, r[k - 1, k], r[k, k] ** 2


@subroutine
def lowest_t_ratio(
    steps: Floats, levels: Floats, lags: int, shift: bool, kink: bool, first: int, last: int
) -> tuple[float, int]:
    """The lowest t ratio over breaks that start from `first` to `last`, and its start.

    A dummy changes the fit without a break through its products with the basis, which are running
    sums from the end. So each date costs one step, rather than a regression.
    """
    never = len(steps)
    basis, estimate, unexplained = _regress(steps, levels, lags, shift, kink, never)
    k, count = len(basis) - 1, basis.shape[1]
    level, residuals, df = k - 1, k, count - k - int(shift) - int(kink)
    step, ramp, lowest, best = np.zeros(k + 1), np.zeros(k + 1), math.inf, 0
    for start in range(count - 1, max(first, 1) - 1, -1):
        for j in range(k + 1):
            step[j] += basis[j, start]
            ramp[j] += step[j]
        if start > last:
            continue
        after = float(count - start)
        step_total, ramp_total = after, after * (after + 1) * (2 * after + 1) / 6
        # The dummies' squares and product, net of the regressors.
        step_squares, ramp_squares, product = step_total, ramp_total, after * (after + 1) / 2
        for j in range(k):
            step_squares -= step[j] * step[j]
            ramp_squares -= ramp[j] * ramp[j]
            product -= step[j] * ramp[j]
        coefficient, variance, squares, identified = estimate, 1.0, unexplained, True
        ramp_level, ramp_residuals = ramp[level], ramp[residuals]
        if shift:
            identified &= step_squares > _UNIDENTIFIED * step_total
            weight = 1 / step_squares
            coefficient -= weight * step[level] * step[residuals]
            variance += weight * step[level] ** 2
            squares -= weight * step[residuals] ** 2
            ramp_squares -= weight * product * product
            ramp_level -= weight * product * step[level]
            ramp_residuals -= weight * product * step[residuals]
        if kink:
            identified &= ramp_squares > _UNIDENTIFIED * ramp_total
            weight = 1 / ramp_squares
            coefficient -= weight * ramp_level * ramp_residuals
            variance += weight * ramp_level**2
            squares -= weight * ramp_residuals**2
        if identified and squares < _FEW_DIGITS * unexplained:  # a break that dwarfs the noise
            _, coefficient, squares = _regress(steps, levels, lags, shift, kink, start)
            variance = 1.0
        ratio = coefficient / math.sqrt(variance * squares / df)
        if identified and ratio <= lowest:
            lowest, best = ratio, start
    if lowest == math.inf:
        raise UnusableSeriesError(_COLLINEAR)
    return lowest, best
