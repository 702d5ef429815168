"""The Dickey-Fuller regression and its statistics, with and without GLS detrending."""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats, Integers
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.lag_regression import (
    FIXED,
    Regression,
    choose_lags,
    coefficient_sum,
    fit,
    new_regression,
)
from simstudy.numerics.lanes import borrowing
from simstudy.numerics.sums import (
    CONSTANT,
    WORKED,
    detrend,
    gls_detrend,
    rescale,
)


class Fit(NamedTuple):
    """Of the steps of a series on its last level (`gamma`) and on `lags` earlier steps.

    `persistence` is the sum of the steps' coefficients, and `deviation` the residuals' s.d.
    """

    gamma: float
    tau: float
    persistence: float
    deviation: float
    lags: int
    status: int


class Statistics(NamedTuple):
    """For each row: the t and coefficient statistics, the estimated root, the lags and a status."""

    tau: Floats
    coefficient: Floats
    root: Floats
    lags: Integers
    status: Integers


def adf(rows: Floats, terms: int, lags: int, search: int, min_lags: int = 0) -> Statistics:
    """`lags` is the most to try, unless `search` is FIXED."""
    return _adf_rows(rows, terms, lags, search, min_lags)


@kernel
def _adf_rows(rows: Floats, terms: int, lags: int, search: int, min_lags: int) -> Statistics:
    count, n = rows.shape
    y, model, out = np.empty(n), dickey_fuller_regression(n, terms, lags), _blank(count)
    for row in range(count):
        if rescale(rows[row], y):
            _record(estimate(model, select(model, y, lags, search, min_lags)), n, out, row)
    return out


@kernel
def dfgls(
    rows: Floats, terms: int, cbar: float, lags: int, search: int, min_lags: int
) -> Statistics:
    count, n = rows.shape
    y, model, out = np.empty(n), dickey_fuller_regression(n, 0, lags), _blank(count)
    for row in range(count):
        if rescale(rows[row], y):
            detrend(y, terms)
            chosen = lags if search == FIXED else select(model, y, lags, search, min_lags)
            gls_detrend(y, terms, cbar)
            _load(model, y)
            _record(estimate(model, chosen), n, out, row)
    return out


@subroutine
def dickey_fuller_regression(n: int, terms: int, max_lags: int) -> Regression:
    return new_regression(n - 1, terms, 1, max_lags)


@borrowing
def select(model: Regression, y: Floats, lags: int, search: int, min_lags: int) -> int:
    """Set up the regression for a series within ±1, and return its number of lags."""
    _load(model, y)
    return lags if search == FIXED else choose_lags(model, lags, search, min_lags)


@borrowing
def estimate(model: Regression, lags: int) -> Fit:
    deviation, status = fit(model, lags)
    if status != WORKED:
        return Fit(math.nan, math.nan, math.nan, math.nan, lags, status)
    m = len(model.given)
    gamma, error = coefficient_sum(model, lags, m - 1, m)
    persistence, _ = coefficient_sum(model, lags, m, m + lags)
    return Fit(gamma, gamma / (error * deviation), persistence, deviation, lags, status)


@borrowing
def _load(model: Regression, y: Floats) -> None:
    terms = len(model.given) - 1
    steps_and_levels(y, terms, model.x, model.given[terms])


@borrowing
def steps_and_levels(y: Floats, terms: int, steps: Floats, level: Floats) -> None:
    """Fill in the steps of `y` and the levels that they start from, each detrended."""
    for t in range(len(steps)):
        steps[t] = y[t + 1] - y[t]
        level[t] = y[t]
    # A regression's own trend absorbs these shifts, which keep its columns far from collinear.
    detrend(level, terms)
    detrend(steps, terms)


@subroutine
def _blank(count: int) -> Statistics:
    out = Statistics(
        np.empty(count),
        np.empty(count),
        np.empty(count),
        np.empty(count, np.int64),
        np.empty(count, np.int64),
    )
    for row in range(count):
        out.tau[row] = out.coefficient[row] = out.root[row] = math.nan
        out.lags[row], out.status[row] = 0, CONSTANT
    return out


@borrowing
def _record(found: Fit, n: int, out: Statistics, row: int) -> None:
    out.tau[row], out.root[row] = found.tau, 1 + found.gamma
    # In short samples the lags can sum to over 1, which must not flip the sign.
    out.coefficient[row] = (n - found.lags) * found.gamma / abs(1 - found.persistence)
    out.lags[row], out.status[row] = found.lags, found.status


@subroutine
def scaled(y: Floats) -> tuple[Floats, int]:
    """A copy within ±1, in which rounding error has a known size, and a status."""
    out = np.empty(len(y))
    return out, WORKED if rescale(y, out) else CONSTANT


@subroutine
def autoregression(y: Floats, terms: int, lags: int, search: int, min_lags: int) -> Fit:
    """The Dickey-Fuller regression of one scaled series."""
    model = dickey_fuller_regression(len(y), terms, lags)
    return estimate(model, select(model, y, lags, search, min_lags))
