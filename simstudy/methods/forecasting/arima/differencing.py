"""How often to difference: D by the strength of the season, then d by repeated KPSS tests."""

import math

import numpy as np

from simstudy.core.arrays import Floats, Integers
from simstudy.methods.forecasting.interpolation import interpolate
from simstudy.methods.forecasting.stl import decompose
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.lanes import borrowing
from simstudy.numerics.sums import ROUNDING

_STRONG_SEASON = 0.64  # as in `auto.arima`
_KPSS_AT_5_PERCENT = 0.463  # Kwiatkowski, Phillips, Schmidt and Shin (1992), Table 1


def seasonal_differences(rows: Floats, period: int) -> Integers:
    """1 for each row with a strong season, else 0. Each season must have been observed."""
    count, n = rows.shape
    if period == 1 or n <= 2 * period:
        return np.zeros(count, dtype=np.int64)
    seen = np.pad(~np.isnan(rows), ((0, 0), (0, -n % period))).reshape(count, -1, period)
    strong = seasonal_strength(rows, period) > _STRONG_SEASON
    return (strong & (seen.sum(axis=1).min(axis=1) > 0)).astype(np.int64)


def seasonal_strength(rows: Floats, period: int) -> Floats:
    """The season's share of the detrended variance (Wang, Smith and Hyndman 2006)."""
    size = np.nanmax(np.abs(rows), axis=1, keepdims=True)
    rows = rows / np.where(size > 0, size, 1.0)
    rows -= np.nanmean(rows, axis=1, keepdims=True)
    season, trend = decompose(interpolate(rows, period), period)
    detrended, left = np.nanvar(rows - trend, axis=1), np.nanvar(rows - trend - season, axis=1)
    varies = detrended > ROUNDING * ROUNDING
    return np.where(varies, 1 - left / np.where(varies, detrended, 1.0), 0.0)


@subroutine
def difference(y: Floats, d: int, D: int, period: int) -> tuple[Floats, float]:
    """The differences, in a unit that brings y within ±2 without rounding; and that unit."""
    n, size = len(y), 0.0
    for value in y:
        size = abs(value) if abs(value) > size else size
    unit = math.ldexp(1.0, max(math.frexp(size)[1] - 1, -1000))
    w, inverse = np.empty(n), 1.0 / unit
    for t in range(n):
        w[t] = y[t] * inverse
    for done in range(d + D):
        lag = period if done < D else 1
        n -= lag
        for t in range(n):
            w[t] = w[t + lag] - w[t]
    return w[:n], unit


@borrowing
def is_flat(w: Floats, differences: int) -> bool:
    """Whether what `difference` gave is constant, but for the rounding error in the series."""
    for value in w:  # noqa: SIM110
        if abs(value - w[0]) > ROUNDING * (1 << differences):
            return False
    return True


@kernel
def count_differences(rows: Floats, D: Integers, period: int, max_d: int, d: Integers) -> None:
    """Fill in d: difference until a 5% KPSS test accepts that the level is stationary.

    As in R, the tests see the seasonal differences with their gaps closed up.
    """
    for row in range(len(rows)):
        d[row] = n = 0
        w = difference(rows[row], 0, D[row], period)[0]
        for value in w:
            w[n] = value
            n += not math.isnan(value)
        while d[row] < max_d and n > 2 and not is_flat(w[:n], d[row] + D[row]):
            if not _level_kpss(w[:n], int(3 * math.sqrt(n) / 13)) > _KPSS_AT_5_PERCENT:
                break
            d[row], n = d[row] + 1, n - 1
            for t in range(n):
                w[t] = w[t + 1] - w[t]


@borrowing
def _level_kpss(w: Floats, lags: int) -> float:
    """The statistic alone, which compiles in a fraction of the time of the general test.

    Bartlett's long-run variance is the mean square of the moving sums of lags + 1 deviations.
    """
    n, mean = len(w), 0.0
    for value in w:
        mean += value - w[0]  # about the first value, so that a large level takes no digits
    mean /= n
    total = lagged = partial_sums = moving_sums = 0.0
    for t in range(n + lags):
        if t < n:
            total += (w[t] - w[0]) - mean
            partial_sums += total * total
        if t > lags:
            lagged += (w[t - lags - 1] - w[0]) - mean
        moving_sums += (total - lagged) * (total - lagged)
    return partial_sums * (lags + 1) / (n * moving_sums)


@kernel
def spare_regressors(X: Floats, d: Integers, D: Integers, period: int, counts: Integers) -> None:
    """Take one from `counts`, which is d or D, where a regressor's differences are constant."""
    for row in range(len(X)):
        for x in X[row]:
            if counts[row] and is_flat(difference(x, d[row], D[row], period)[0], d[row] + D[row]):
                counts[row] -= 1
                break
