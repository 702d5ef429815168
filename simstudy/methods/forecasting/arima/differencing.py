"""How often to difference: D by the strength of the season, then d by repeated KPSS tests."""

import math

import numpy as np

from simstudy.core.arrays import Floats, Integers
from simstudy.methods.hypothesis.unit_root.partial_sums import kpss_statistic
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.sums import ROUNDING

_STRONG_SEASON = 0.64
_SEASONAL_WINDOW = 11
_KPSS_AT_5_PERCENT = 0.463


def seasonal_differences(rows: Floats, period: int) -> Integers:
    """1 for each row with a strong season, else 0."""
    if period == 1 or rows.shape[1] <= 2 * period:
        return np.zeros(len(rows), dtype=np.int64)
    return np.array([seasonal_strength(y, period) > _STRONG_SEASON for y in rows], dtype=np.int64)


def seasonal_strength(y: Floats, period: int) -> float:
    """The season's share of the detrended variance (Wang, Smith and Hyndman 2006)."""
    from statsmodels.tsa.seasonal import STL

    y = y / (np.abs(y).max() or 1.0)
    trend = math.ceil(1.5 * period / (1 - 1.5 / _SEASONAL_WINDOW)) | 1
    low_pass = (period + 1) | 1
    parts = STL(
        y - y.mean(),
        period=period,
        seasonal=_SEASONAL_WINDOW,
        trend=trend,
        low_pass=low_pass,
        seasonal_deg=0,
        seasonal_jump=math.ceil(_SEASONAL_WINDOW / 10),
        trend_jump=math.ceil(trend / 10),
        low_pass_jump=math.ceil(low_pass / 10),
    ).fit(inner_iter=2, outer_iter=0)
    detrended = np.var(parts.resid + parts.seasonal)
    return 1 - np.var(parts.resid) / detrended if detrended > ROUNDING**2 else 0.0


@subroutine
def difference(y: Floats, d: int, D: int, period: int) -> tuple[Floats, float]:
    """The differences, in a unit that brings y within ±2 without rounding; and that unit."""
    n, size = len(y), 0.0
    for value in y:
        size = max(size, abs(value))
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


@subroutine
def is_flat(w: Floats, differences: int) -> bool:
    """Whether what `difference` gave is constant, but for the rounding error in the series."""
    for value in w:  # noqa: SIM110
        if abs(value - w[0]) > ROUNDING * (1 << differences):
            return False
    return True


@kernel
def count_differences(rows: Floats, D: Integers, period: int, max_d: int, d: Integers) -> None:
    """Fill in d: difference until a 5% KPSS test accepts that the level is stationary."""
    for row in range(len(rows)):
        d[row] = 0
        while d[row] < max_d:
            w = difference(rows[row], d[row], D[row], period)[0]
            if len(w) <= 2 or is_flat(w, d[row] + D[row]):
                break
            lags = int(3 * math.sqrt(len(w)) / 13)
            if not kpss_statistic(w, 1, lags, np.empty(len(w)))[0] > _KPSS_AT_5_PERCENT:
                break
            d[row] += 1


@kernel
def spare_regressors(X: Floats, d: Integers, D: Integers, period: int, counts: Integers) -> None:
    """Take one from `counts`, which is d or D, where a regressor's differences are constant."""
    for row in range(len(X)):
        for x in X[row]:
            if counts[row] and is_flat(difference(x, d[row], D[row], period)[0], d[row] + D[row]):
                counts[row] -= 1
                break
