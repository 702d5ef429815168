"""Least-squares forecasts from many origins, by updating one set of cross-products."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats, Integers
from simstudy.evaluation.folds import Fold
from simstudy.methods.forecasting.base import Forecaster
from simstudy.methods.forecasting.by_column import Columns
from simstudy.methods.forecasting.lags.model import LagRegression
from simstudy.methods.forecasting.trend_season import Mean, TrendSeason
from simstudy.methods.multivariate.vector_autoregression import VAR
from simstudy.methods.regression.autoregression import AR
from simstudy.numerics.compiled.function import compiled
from simstudy.numerics.lanes import inlined
from simstudy.numerics.sums import ROUNDING, TREND_TERMS

# A pivot that is this share of the squares that went into it keeps about ten digits.
_SMALLEST_PIVOT = 1e-6
_UNDERFLOW = 1e-200  # smaller squares are close to losing digits


class Regression(NamedTuple):
    """A forecaster that is least squares on `terms` of a constant and time, and on `lags`."""

    terms: int
    lags: int


def as_regression(forecaster: Forecaster) -> Regression | None:
    """Types are matched exactly, as a subclass may forecast in another way."""
    if type(forecaster) is Mean:
        return Regression(1, 0)
    if type(forecaster) is TrendSeason and forecaster.period == 1:
        return Regression(1 + forecaster.trend, 0)
    if type(forecaster) is AR and not isinstance(forecaster.order, str):
        return Regression(TREND_TERMS[forecaster.trend], int(forecaster.order))
    if type(forecaster) is VAR and not isinstance(forecaster.lags, str):
        return Regression(TREND_TERMS[forecaster.trend], int(forecaster.lags))
    if type(forecaster) is LagRegression and forecaster.regressor is None:
        return Regression(1, int(forecaster.lags)) if forecaster.horizon == 1 else None
    return None


def updated_forecasts(
    forecaster: Forecaster, rows: Floats, X: Floats | None, folds: Sequence[Fold]
) -> Floats | None:
    """The forecasts of every fold's test points in turn, or None if it cannot be updated.

    A row has NaN where cross-products would lose digits or a fit fails, and must be fitted afresh.
    """
    regression, together = as_regression(forecaster), "several" in forecaster.takes
    if regression is None or (together and rows.ndim == 2):
        return None
    columns = Columns(0) if together else Columns.of(rows)
    y = rows if together else columns.apart(rows)[:, :, None]
    if X is None or "pair" not in forecaster.takes:
        X = np.empty((*y.shape[:2], 0))
    spans = np.array(
        [(train[0], train[-1] + 1, test[0], test[-1] + 1) for train, test in folds], dtype=np.int64
    )
    found = _from_each_origin.on_batch(
        (y, X), *regression, spans, sum(len(fold.test) for fold in folds)
    )
    return found if together else columns.together(found[:, :, 0])


@compiled
def _from_each_origin(
    data: tuple[Floats, Floats], terms: int, lags: int, spans: Integers, points: int
) -> Floats:
    """Each row of `spans` has where a fold's training points start and end, and its test points."""
    y, X = data
    n, k = y.shape
    m = terms + X.shape[1] + k * lags
    size = m + k
    forecasts, path = np.empty((points, k)), np.empty((n, k))
    sums, solved = np.empty((size, size)), np.empty((size, size))
    z, centre, floor = np.empty(size), np.empty(size), np.empty(size)
    first = last = renewal = point = 0
    for fold in range(len(spans)):
        start, end = spans[fold, 0] + lags, spans[fold, 1]
        if start >= end:
            return np.full((points, k), np.nan)
        # Starting again once a window has moved its own length keeps rounding from building up.
        if start >= renewal or start < first or end < last:
            first, last, renewal = start, start, end
            centre[:], sums[:] = 0.0, 0.0
            _observe(y, X, start, terms, lags, centre, z)
            for i in range(size):
                centre[i] = z[i] if terms > 0 and i > 0 else 0.0  # the constant absorbs it
                floor[i] = _UNDERFLOW + n * (ROUNDING * z[i]) ** 2
        while last < end or first < start:
            t, sign = (last, 1.0) if last < end else (first, -1.0)
            _observe(y, X, t, terms, lags, centre, z)
            _add(z, sign, sums, floor)
            last, first = (last + 1, first) if sign > 0 else (last, first + 1)
        if not _solve(sums, floor, m, solved):
            return np.full((points, k), np.nan)

        for t in range(end - lags, end):
            for j in range(k):
                path[t, j] = y[t, j]
        for t in range(end, spans[fold, 3]):
            _observe(path, X, t, terms, lags, centre, z)
            for j in range(k):
                total = centre[m + j]
                for i in range(m):
                    total += solved[i, m + j] * z[i]
                path[t, j] = total
                if t >= spans[fold, 2]:
                    forecasts[point, j] = total
            point += t >= spans[fold, 2]
    return forecasts


@inlined
def _observe(
    y: Floats, X: Floats, t: int, terms: int, lags: int, centre: Floats, z: Floats
) -> None:
    """Fill z with the regressors at t and then the series at t, each less its centre."""
    k, given = y.shape[1], terms + X.shape[1]
    for i in range(terms):
        z[i] = (t if i else 1.0) - centre[i]
    for i in range(terms, given):
        z[i] = X[t, i - terms] - centre[i]
    for lag in range(lags + 1):
        place = given + k * (lag - 1 if lag else lags)
        for j in range(k):
            z[place + j] = y[t - lag, j] - centre[place + j]


@inlined
def _add(z: Floats, sign: float, sums: Floats, floor: Floats) -> None:
    for i in range(len(z)):
        floor[i] += _SMALLEST_PIVOT * z[i] * z[i]
        for j in range(i, len(z)):
            sums[i, j] += sign * z[i] * z[j]


@inlined
def _solve(sums: Floats, floor: Floats, m: int, solved: Floats) -> bool:
    """Put in `solved[:m, m:]` the coefficients of the later variables on the first m.

    False if a pivot of the Gaussian elimination is not above its floor.
    """
    size = len(sums)
    for i in range(size):
        for j in range(i, size):
            left = sums[i, j]
            for above in range(i):
                left -= solved[i, above] * solved[above, j]
            solved[i, j] = left
        if not solved[i, i] > floor[i]:
            return False
        for j in range(i + 1, size):
            solved[j, i] = solved[i, j] / solved[i, i]
    for target in range(m, size):
        for i in range(m - 1, -1, -1):
            coefficient = solved[target, i]
            for j in range(i + 1, m):
                coefficient -= solved[j, i] * solved[j, target]
            solved[i, target] = coefficient
    return True
