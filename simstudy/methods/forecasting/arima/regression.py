"""Taking the constant and the regressors out of a series, and putting their estimates back.

Least squares on the differences gives a start. The search then sees only standardised residuals
and orthogonal regressors, so it does not depend on the data's units.
"""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.arima.differencing import difference
from simstudy.methods.forecasting.arima.gap_filter import one_step_errors
from simstudy.methods.forecasting.arima.gaps import SCORED, Gaps, carried_forward, clear_unscored
from simstudy.methods.forecasting.arima.kalman import Order, new_filter
from simstudy.methods.forecasting.arima.likelihood import Series
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.factors import invert_upper, multiply, orthogonalise
from simstudy.numerics.sums import ROUNDING, WORKED

_EPSILON = 2.0**-52
_STEP = 10.0  # as in R, a parameter of 1 moves a coefficient by this many standard errors


class Regression(NamedTuple):
    """Least squares of the differences of y on any constant and the differences of X."""

    series: Series
    collinear: bool
    perfect: bool  # nothing is left but rounding error
    r: Floats  # the factor of those variables, with y last
    scales: Floats  # by what each was multiplied, beside its unit
    units: Floats
    shift: float  # what was taken from y's differences, if there is a constant


@subroutine
def regress(
    y: Floats, X: Floats, d: int, D: int, period: int, constant: int, gaps: Gaps | None
) -> Regression:
    """X has a regressor in each row."""
    n, k = len(y) - d - D * period, constant + len(X)
    rows, units = np.empty((k + 1, n)), np.empty(k + 1)
    r, scales, shift = np.empty((k + 1, k + 1)), np.empty(k + 1), 0.0
    scored = known = n
    if gaps is not None:
        y = carried_forward(y)
    for t in range(n):
        rows[0, t] = units[0] = 1.0
    for j in range(constant, k + 1):
        w, units[j] = difference(X[j - constant] if j < k else y, d, D, period)
        if constant and j == k:
            shift = w[0]  # so that a constant series has its mean exactly
        for t in range(n):
            rows[j, t] = w[t] - shift
    if gaps is None:
        collinear = orthogonalise(rows, k, r, scales) != WORKED
    else:
        collinear = _orthogonalise_through_gaps(rows, constant, r, scales, gaps)
        for t in range(n):
            scored, known = scored - (gaps.shape_at[t] != SCORED), known - (not gaps.known[t])
    # Differences keep the rounding error of the levels, which may dwarf them.
    rounding = ROUNDING * (1 << (d + D)) * math.sqrt(n)
    for j in range(k):
        collinear = collinear or r[j, j] <= rounding * scales[j]
    perfect = not collinear and r[k, k] <= rounding * scales[k]
    if collinear or perfect:
        r[k, k] = _EPSILON * scales[k] * math.sqrt(scored - k)  # which keeps the likelihood finite
    deviation = r[k, k] / math.sqrt(scored - k)
    multiply(rows[k], 1 / deviation)
    regressors = np.empty((n, len(X)))
    for j in range(len(X)):
        for t in range(n):
            regressors[t, j] = _STEP * rows[constant + j, t]
    mean_unit, scale = _STEP * rows[0, 0], deviation / scales[k]
    series = Series(rows[k], regressors, mean_unit, period, scale, gaps, scored, known)
    return Regression(series, collinear, perfect, r, scales, units, shift)


@subroutine
def _orthogonalise_through_gaps(
    rows: Floats, constant: int, r: Floats, scales: Floats, gaps: Gaps
) -> bool:
    """Make the rows' one-step errors under white noise orthogonal. True if they are collinear."""
    k, n = len(rows) - 1, rows.shape[1]
    errors, deviations = rows.copy(), np.empty(n)
    white_noise = new_filter(Order(0, 0, 0, 0, 0, 0), 1, gaps.shapes.shape[1])
    for row in errors:
        one_step_errors(white_noise, gaps, 0, 0, row, deviations)
        for t in range(n):
            row[t] = row[t] / deviations[t] if gaps.shape_at[t] == SCORED else 0.0
    if orthogonalise(errors, k, r, scales) != WORKED:
        return True
    for j in range(k + 1):
        for t in range(n):
            left = rows[j, t] * scales[j]
            for i in range(j):
                left -= r[i, j] * rows[i, t]
            rows[j, t] = left / r[j, j] if j < k else left
    for j in range(constant, k + 1):  # the filling could dwarf the noise, and take its digits
        clear_unscored(rows[j], gaps.shape_at, gaps.shapes, False)
    return False


@subroutine
def restore(regression: Regression, covariance: Floats, values: Floats, errors: Floats) -> None:
    """Turn the last of a model's parameters into coefficients, with their standard errors."""
    r, scales, units, shift = regression.r, regression.scales, regression.units, regression.shift
    k = len(r) - 1
    first, step = len(values) - k, _STEP * regression.series.scale * scales[k]
    inverse = np.empty((k, k))
    invert_upper(r, inverse)
    for i in range(k):
        estimate = variance = 0.0
        for j in range(i, k):
            estimate += inverse[i, j] * (r[j, k] + step * values[first + j])
            for m in range(i, k):
                variance += inverse[i, j] * covariance[first + j, first + m] * inverse[i, m]
        scale, unit = scales[i] / scales[k], units[k] / units[i]
        values[first + i] = (estimate * scale + (shift if i == 0 else 0.0)) * unit
        errors[first + i] = step * math.sqrt(variance) * scale * unit if variance > 0 else math.nan


def unexplained(rows: Floats, X: Floats) -> Floats:
    """Multiples of the least-squares residuals, or zeros where those are rounding error."""
    if not np.isnan(rows).any():
        return _residuals(rows, X)
    residuals = rows.copy()
    for y, regressors in zip(residuals, X, strict=True):
        seen = ~np.isnan(y)
        y[seen] = _residuals(y[None, seen].copy(), regressors[None, :, seen].copy())[0]
    return residuals


@kernel
def _residuals(rows: Floats, X: Floats) -> Floats:
    residuals = np.zeros(rows.shape)
    for row in range(len(rows)):
        fit = regress(rows[row], X[row], 0, 0, 1, 1, None)
        if fit.collinear:  # X may hold a constant of its own
            fit = regress(rows[row], X[row], 0, 0, 1, 0, None)
        if not (fit.collinear or fit.perfect):
            for t in range(rows.shape[1]):
                residuals[row, t] = fit.series.w[t]
    return residuals
