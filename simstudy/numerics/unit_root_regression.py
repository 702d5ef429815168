"""The augmented Dickey-Fuller regression, with its search over lags."""

import math
from typing import NamedTuple

from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.numerics import lag_regression
from simstudy.numerics.arguments import NOT_FINITE_MESSAGE, as_series, chooser, public
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.factors import add_multiple, solve_upper
from simstudy.numerics.lag_regression import FIXED, Regression
from simstudy.numerics.series import count_terms, lags_asked, whole_lags
from simstudy.numerics.sums import (
    CAUSES,
    CONSTANT,
    PERFECT_FIT,
    WORKED,
    detrend,
    detrend_into,
    scale_of,
)

SEARCHES = ("fixed", "aic", "bic", "t-stat", "maic")
_search = chooser("search", SEARCHES, plain="fixed")
_CONSTANT, _PERFECT_FIT, _COLLINEAR = map(str, CAUSES[CONSTANT : CONSTANT + 3])


class DickeyFullerFit(NamedTuple):
    """What `dickey_fuller` returns."""

    gamma: float
    se: float
    t: float
    phi_sum: float
    sigma: float
    lags: int
    df: int
    residuals: Floats


@public
def dickey_fuller(
    y: ArrayLike,
    trend: str = "c",
    lags: int | None = None,
    search: str = "fixed",
    min_lags: int = 0,
) -> DickeyFullerFit:
    """Least squares of dy(t) = trend + gamma y(t-1) + phi(1) dy(t-1) + ... + phi(k) dy(t-k) + e(t).

    Parameters
    ----------
    y : array of shape (n,)
    trend : {"c", "ct", "n"}
        A constant, a constant and a line, or neither.
    lags : int, optional
        k, by default 0; or the most that a search tries, which must be given.
    search : {"fixed", "aic", "bic", "maic", "t-stat"}
        How to choose k, as in `methods.ADF`. Every candidate is fitted to the same observations,
        and the chosen one then to all that it can use.
    min_lags : int
        The fewest that a search tries.

    Returns
    -------
    gamma, se, t : float
        The coefficient on the last level, which is 0 for a unit root; its error; and their ratio.
    phi_sum : float
        The sum of the lagged differences' coefficients.
    sigma : float
        The residual standard error, on `df` degrees of freedom.
    lags, df : int
    residuals : array of shape (n - 1 - lags,)

    Raises
    ------
    UnusableSeriesError
        If the series is constant, too short or not finite, or the fit is perfect or collinear.

    References
    ----------
    Said, S. E. and Dickey, D. A. (1984). Testing for unit roots in autoregressive-moving average
    models of unknown order. Biometrika 71, 599-607.

    Examples
    --------
    >>> from simstudy import numerics
    >>> round(numerics.dickey_fuller([1, 2, 1, 2.1, 2, 2, 1, 2, 1], "c").t, 4)
    -4.8071
    """
    how = _search(search)
    return _fit(as_series(y), count_terms(trend), lags_asked(lags, how, 0), how, float(min_lags))


@public
def dickey_fuller_lags(
    y: ArrayLike,
    trend: str = "c",
    lags: int | None = None,
    search: str = "fixed",
    min_lags: int = 0,
) -> int:
    """The lags that `dickey_fuller` chooses, for a test that goes on to another regression.

    Parameters
    ----------
    y, trend, lags, search, min_lags
        As in `dickey_fuller`.

    Returns
    -------
    int

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import numerics
    >>> steps = numerics.arma_filter(np.random.default_rng(1).normal(size=500), phi=[0.5, 0.3])
    >>> numerics.dickey_fuller_lags(steps.cumsum(), "c", 12, "bic")
    2
    """
    terms, how = count_terms(trend), _search(search)
    return _set_up(as_series(y), terms, lags_asked(lags, how, 0), how, float(min_lags))[1]


@subroutine
def _set_up(
    y: Floats, terms: int, asked: float, search: int | None, fewest: float
) -> tuple[Regression, int, float]:
    """The regression of the series times its scale; the lags; and that scale."""
    n = len(y)
    most, least, scale = whole_lags(asked, n), whole_lags(fewest, n), scale_of(y)
    if least > most:
        raise OptionError("min_lags must be at most lags.")
    if n < 2 * most + terms + 3:
        raise UnusableSeriesError("the series is too short: its lags leave no degree of freedom")
    if scale == 0:
        raise UnusableSeriesError(_CONSTANT)
    if not scale > 0:
        raise UnusableSeriesError(NOT_FINITE_MESSAGE)
    # Without lags the sample is whole, so the detrending below leaves the trend nothing to explain.
    model = lag_regression.new_regression(n - 1, terms if most else 0, 1, most)
    steps, level = model.x, model.given[model.terms]
    for t in range(n - 1):
        steps[t] = y[t + 1] * scale - y[t] * scale
    # The regression's own trend absorbs these shifts, which keep its columns far from collinear.
    detrend_into(y[: n - 1], scale, terms, level)
    detrend(steps, terms)
    if search is None or search == FIXED:
        return model, most, scale
    return model, lag_regression.choose_lags(model, most, search, least), scale


@subroutine
def _fit(y: Floats, terms: int, asked: float, search: int | None, fewest: float) -> DickeyFullerFit:
    model, lags, scale = _set_up(y, terms, asked, search, fewest)
    status = lag_regression.fit(model, lags)[1]
    if status == PERFECT_FIT:
        raise UnusableSeriesError(_PERFECT_FIT)
    if status != WORKED:
        raise UnusableSeriesError(_COLLINEAR)
    level = model.terms  # the place of the last level among the regressors
    k, df = level + 1 + lags, len(y) - 2 - 2 * lags - terms
    sigma = model.factor[k, k] / math.sqrt(df)
    se = sigma * lag_regression.coefficient_sum(model, lags, level, level + 1)[1]
    coef = model.vector[:k]
    for i in range(k):
        coef[i] = model.factor[i, k]
    solve_upper(model.factor, coef)

    gamma, phi_sum, unit = coef[level], 0.0, 1 / scale
    residuals, steps = model.given[level, lags:], model.x[lags:]  # they replace the levels
    for t in range(len(residuals)):
        residuals[t] = (steps[t] - gamma * residuals[t]) * unit
    for i in range(level):
        add_multiple(residuals, -coef[i] * unit, model.given[i, lags:])
    for lag in range(1, lags + 1):
        phi_sum += coef[level + lag]
        add_multiple(residuals, -coef[level + lag] * unit, model.x[lags - lag :])
    return DickeyFullerFit(gamma, se, gamma / se, phi_sum, sigma * unit, lags, df, residuals)
