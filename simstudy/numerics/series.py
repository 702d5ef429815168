"""Sums, lags, trends, autocorrelations and ARMA filters of one series or of several."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.numerics import sums
from simstudy.numerics.arguments import (
    NOT_FINITE_MESSAGE,
    as_rows,
    as_series,
    as_vector,
    chooser,
    per_series,
    public,
    rows_to_read,
)
from simstudy.numerics.arma_filters import autoregress, moving_average
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.correlations import correlate
from simstudy.numerics.factors import copy
from simstudy.numerics.lanes import borrowing
from simstudy.numerics.raw_memory import aligned_rows
from simstudy.numerics.systems import ConstantColumnError

count_terms = chooser("trend", list(sums.TREND_TERMS))
_CONSTANT, _PERFECT_FIT = str(sums.CAUSES[sums.CONSTANT]), str(sums.CAUSES[sums.PERFECT_FIT])


@public
def dot(a: ArrayLike, b: ArrayLike) -> float:
    """The sum of products of two series, with the same bits on every processor.

    `a @ b` adds in an order that depends on the processor, and so rounds differently elsewhere.

    Parameters
    ----------
    a, b : arrays of shape (n,)

    Returns
    -------
    float

    Examples
    --------
    >>> from simstudy import numerics
    >>> numerics.dot([1, 2, 3], [1, 0, 2])
    7.0
    """
    if len(a) != len(b):  # type: ignore[arg-type]
        raise UnusableSeriesError("the two series differ in length")
    return sums.dot(as_series(a), 0, as_series(b), 0, len(a))  # type: ignore[arg-type]


@public
def partial_sums(y: ArrayLike) -> Floats:
    """S(t) = y(1) + ... + y(t), as from `np.cumsum` but in vector registers.

    Parameters
    ----------
    y : array of shape (n,) or (n, m)

    Returns
    -------
    array of the shape of y

    Examples
    --------
    >>> from simstudy import numerics
    >>> numerics.partial_sums([1, 2, 3])
    array([1., 3., 6.])
    """
    return per_series(y, _partial_sums(rows_to_read(y))).T


@public
def differences(y: ArrayLike, lag: int = 1) -> Floats:
    """y(t) - y(t - lag), for a series or for each column of several.

    Parameters
    ----------
    y : array of shape (n,) or (n, m)
    lag : int
        From 0 to n - 1.

    Returns
    -------
    array of shape (n - lag,) or (n - lag, m)

    Examples
    --------
    >>> from simstudy import numerics
    >>> numerics.differences([1, 2, 4, 8], 2)
    array([3., 6.])
    """
    return per_series(y, _differences(rows_to_read(y), float(lag))).T


@public
def standardize(y: ArrayLike, trend: str = "c") -> tuple[Floats, Any]:
    """The first step of a statistic that does not depend on the units: scale, detrend and check.

    The series is multiplied by the power of two that brings it within ±1, which rounds nothing.
    After that no sum of squares overflows, and anything below about 1e-14 is rounding error.

    Parameters
    ----------
    y : array of shape (n,) or (n, m)
    trend : {"c", "ct", "n"}
        Then remove its mean, its least-squares line, or nothing.

    Returns
    -------
    e : array of the shape of y
    scale : float, or array of shape (m,)
        `e / scale` is in the units of y.

    Raises
    ------
    UnusableSeriesError
        If a series is not finite, or is a constant or that line to within rounding error.

    Examples
    --------
    >>> from simstudy import numerics
    >>> numerics.standardize([10, 20, 30])
    (array([-0.3125,  0.    ,  0.3125]), np.float64(0.03125))
    """
    rows, scales = _standardize(rows_to_read(y), count_terms(trend))
    return per_series(y, rows).T, per_series(y, scales)


@public
def trend_terms(n: int, trend: str = "c") -> Floats:
    """The deterministic regressors of a trend.

    Parameters
    ----------
    n : int
    trend : {"c", "ct", "n"}
        A column of ones; that and the times 1 to n; or no column.

    Returns
    -------
    array of shape (n, 1), (n, 2) or (n, 0)

    Examples
    --------
    >>> from simstudy import numerics
    >>> numerics.trend_terms(2, "ct")
    array([[1., 1.],
           [1., 2.]])
    """
    return _trend_terms(n, count_terms(trend)).T


@public
def lagged(y: ArrayLike, lags: int) -> Floats:
    """A series' lags, as regressors for `y[lags:]`.

    Parameters
    ----------
    y : array of shape (n,) or (n, m)
    lags : int
        From 0 to n - 1.

    Returns
    -------
    array of shape (n - lags, lags * m)
        Row i holds the lags 1, 2, ... of `y[lags + i]`. Of several series, it holds the first lag
        of each, then the second of each, and so on.

    Examples
    --------
    >>> from simstudy import numerics
    >>> numerics.lagged([1, 2, 3, 4], 2)
    array([[2., 1.],
           [3., 2.]])
    """
    return _lagged(rows_to_read(y), float(lags)).T


@public
def detrend(y: ArrayLike, trend: str = "c", cbar: float | None = None) -> Floats:
    """A series less its level or its line.

    Parameters
    ----------
    y : array of shape (n,) or (n, m)
    trend : {"c", "ct", "n"}
        Remove a constant, a constant and a linear trend, or nothing.
    cbar : float, optional
        Estimate them by GLS under a root of 1 + cbar / n, and not by least squares. Elliott,
        Rothenberg and Stock use -7 for `"c"` and -13.5 for `"ct"`.

    Returns
    -------
    array of the shape of y

    References
    ----------
    Elliott, G., Rothenberg, T. J. and Stock, J. H. (1996). Efficient tests for an autoregressive
    unit root. Econometrica 64, 813-836.

    Examples
    --------
    >>> from simstudy import numerics
    >>> numerics.detrend([1, 3, 2, 5], "ct").round(1)
    array([-0.1,  0.8, -1.3,  0.6])
    """
    if cbar is None:
        return per_series(y, _detrend(rows_to_read(y), count_terms(trend), False, 0.0)).T
    return per_series(y, _detrend(rows_to_read(y), count_terms(trend), True, float(cbar))).T


@public
def autocorrelations(y: ArrayLike, lags: int, demean: bool = True) -> Floats:
    """Sample autocorrelations, with the same divisor at every lag.

    Parameters
    ----------
    y : array of shape (n,) or (n, m)
    lags : int
        The last lag, from 0 to n - 1.
    demean : bool
        Remove the mean first.

    Returns
    -------
    array of shape (lags + 1,) or (lags + 1, m)
        Entry j is for lag j, so the first is 1.

    Examples
    --------
    >>> from simstudy import numerics
    >>> numerics.autocorrelations([1, 2, 3, 4, 5], 2).round(2)
    array([ 1. ,  0.4, -0.1])
    """
    return per_series(y, _autocorrelations(rows_to_read(y), float(lags), bool(demean))).T


@public
def arma_filter(
    e: ArrayLike, phi: ArrayLike | None = None, theta: ArrayLike | None = None
) -> Floats:
    """y(t) = phi[0] y(t-1) + ... + e(t) + theta[0] e(t-1) + ..., with zeros before the start.

    Parameters
    ----------
    e : array of shape (n,) or (n, m)
        The shocks.
    phi, theta : number or sequence, optional
        The AR and the MA coefficients. They need not be stationary or invertible.
        `arma_filter(y, -theta, -phi)` gives the shocks back.

    Returns
    -------
    array of the shape of e

    Examples
    --------
    >>> from simstudy import numerics
    >>> numerics.arma_filter([1, 0, 0, 0], phi=0.5, theta=0.3).round(2)
    array([1. , 0.8, 0.4, 0.2])
    """
    rows = as_rows(e)
    _filter(rows, as_vector(phi), as_vector(theta))
    return per_series(e, rows).T


@public
def lags_asked(lags: Any, search: Any, usual: int) -> float:
    """`search` is from a `chooser` whose first value is "fixed"."""
    if lags is None:
        if search is not None and search > 0:
            raise OptionError("A search needs `lags`, the most that it may try.")
        return float(usual)
    return float(lags)


@subroutine
def whole_lags(lags: float, n: int) -> int:
    if not 0 <= lags == np.floor(lags):
        raise OptionError("lags must be a whole number, at least 0.")
    if lags >= n:
        raise UnusableSeriesError("the series is too short: it must be longer than its lags")
    return int(lags)


@borrowing
def _require_finite(rows: Floats) -> None:
    finite = True
    for i in range(len(rows)):
        for t in range(rows.shape[1]):
            finite &= abs(rows[i, t]) < math.inf
    if not finite:
        raise UnusableSeriesError(NOT_FINITE_MESSAGE)


@subroutine
def _partial_sums(rows: Floats) -> Floats:
    out = aligned_rows(len(rows), rows.shape[1])
    for j in range(len(rows)):
        sums.accumulate(rows[j], out[j])
    return out


@subroutine
def _differences(rows: Floats, asked: float) -> Floats:
    m, n = rows.shape
    lag = whole_lags(asked, n)
    out = aligned_rows(m, n - lag)
    for j in range(m):
        later = rows[j, lag:]
        for t in range(n - lag):
            out[j, t] = later[t] - rows[j, t]
    return out


@subroutine
def _standardize(rows: Floats, terms: int) -> tuple[Floats, Floats]:
    m, n = rows.shape
    out, scales = aligned_rows(m, n), aligned_rows(1, m)[0]
    for j in range(m):
        x, scales[j] = out[j], sums.scale_of(rows[j])
        if scales[j] == 0:
            if m > 1:
                raise ConstantColumnError(j)
            raise UnusableSeriesError(_CONSTANT)
        if not scales[j] > 0:
            raise UnusableSeriesError(NOT_FINITE_MESSAGE)
        sums.detrend_into(rows[j], scales[j], terms, x)
        if terms == 2 and sums.dot(x, 0, x, 0, n) <= n * sums.ROUNDING * sums.ROUNDING:
            raise UnusableSeriesError(_PERFECT_FIT)
    return out, scales


@subroutine
def _trend_terms(n: int, terms: int) -> Floats:
    rows = np.empty((terms, n))
    for power in range(terms):
        for t in range(n):
            rows[power, t] = t + 1.0 if power else 1.0
    return rows


@subroutine
def _lagged(rows: Floats, asked: float) -> Floats:
    m, n = rows.shape
    lags = whole_lags(asked, n)
    out = aligned_rows(lags * m, n - lags)
    for lag in range(lags):
        for j in range(m):
            copy(rows[j, lags - 1 - lag :], out[lag * m + j])
    return out


@subroutine
def _detrend(rows: Floats, terms: int, by_gls: bool, cbar: float) -> Floats:
    if not -math.inf < cbar <= 0:
        raise OptionError("cbar must be 0 or negative, such as -7: the root is 1 + cbar / n.")
    if rows.shape[1] < terms:
        raise UnusableSeriesError("the series is too short for this trend")
    _require_finite(rows)
    out = aligned_rows(len(rows), rows.shape[1])
    for i in range(len(rows)):
        # Before GLS too, so that a large level costs no digits.
        sums.detrend_into(rows[i], 1.0, terms, out[i])
        if by_gls and terms:
            sums.gls_detrend(out[i], terms, cbar)
    return out


@subroutine
def _autocorrelations(rows: Floats, asked: float, demean: bool) -> Floats:
    m, n = rows.shape
    lags = whole_lags(asked, n)
    r, x = aligned_rows(m, lags + 1), aligned_rows(1, n)[0]
    for i in range(m):
        r[i, 0] = 1.0
        if not correlate(rows[i], int(demean), x, r[i, 1:]):
            _require_finite(rows)
            raise UnusableSeriesError(_CONSTANT)
    return r


@kernel
def _filter(rows: Floats, phi: Floats, theta: Floats) -> None:
    moving_average(rows, theta)
    for y in rows:
        for t in range(min(len(phi), len(y))):
            for i in range(t):
                y[t] += phi[i] * y[t - 1 - i]
    if len(phi) < rows.shape[1]:
        autoregress(rows, phi)
