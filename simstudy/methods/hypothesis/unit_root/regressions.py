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
from simstudy.numerics.sums import (
    CONSTANT,
    WORKED,
    accumulate,
    detrend,
    dot,
    gls_detrend,
    long_run_variance,
    rescale,
)


class Statistics(NamedTuple):
    """For each row: the t and coefficient statistics, the estimated root, the lags and a status."""

    tau: Floats
    coefficient: Floats
    root: Floats
    lags: Integers
    status: Integers


def adf(rows: Floats, terms: int, lags: int, search: int) -> Statistics:
    """`lags` is the most to try, unless `search` is FIXED."""
    n, out = rows.shape[1], _blank(len(rows))
    _adf_rows(rows, lags, search, np.empty(n), new_regression(n - 1, terms, 1, lags), out)
    return out


def dfgls(rows: Floats, terms: int, lags: int, search: int) -> Statistics:
    n, out = rows.shape[1], _blank(len(rows))
    _dfgls_rows(rows, terms, lags, search, np.empty(n), new_regression(n - 1, 0, 1, lags), out)
    return out


def phillips_perron(rows: Floats, terms: int, lags: int) -> Statistics:
    n, out = rows.shape[1], _blank(len(rows))
    _phillips_perron_rows(rows, lags, np.empty(n), new_regression(n - 1, terms, 1, 0), out)
    return out


def _blank(count: int) -> Statistics:
    numbers = np.full((3, count), np.nan)
    lags, status = np.zeros(count, np.int64), np.full(count, CONSTANT, np.int64)
    return Statistics(numbers[0], numbers[1], numbers[2], lags, status)


@subroutine
def _load(model: Regression, y: Floats) -> None:
    """Set up the regression of the steps of `y` on its last level."""
    steps, terms = model.x, len(model.given) - 1
    level = model.given[terms]
    for t in range(len(steps)):
        steps[t] = y[t + 1] - y[t]
        level[t] = y[t]
    # The regression's own trend absorbs these shifts, which keep its columns far from collinear.
    detrend(level, terms)
    detrend(steps, terms)


@subroutine
def _record(model: Regression, lags: int, out: Statistics, row: int) -> None:
    deviation, out.status[row] = fit(model, lags)
    if out.status[row] == WORKED:
        m = len(model.given)
        gamma, error = coefficient_sum(model, lags, m - 1, m)
        short_run, _ = coefficient_sum(model, lags, m, m + lags)
        out.tau[row] = gamma / (error * deviation)
        # In short samples the lags can sum to over 1, which must not flip the sign.
        out.coefficient[row] = (len(model.x) + 1 - lags) * gamma / abs(1 - short_run)
        out.root[row] = 1 + gamma
        out.lags[row] = lags


@kernel
def _adf_rows(
    rows: Floats, lags: int, search: int, y: Floats, model: Regression, out: Statistics
) -> None:
    for row in range(len(rows)):
        if rescale(rows[row], y):
            _load(model, y)
            _record(model, lags if search == FIXED else choose_lags(model, lags, search), out, row)


@kernel
def _dfgls_rows(
    rows: Floats, terms: int, lags: int, search: int, y: Floats, model: Regression, out: Statistics
) -> None:
    for row in range(len(rows)):
        if rescale(rows[row], y):
            detrend(y, terms)
            chosen = lags
            if search != FIXED:
                _load(model, y)
                chosen = choose_lags(model, lags, search)
            gls_detrend(y, terms, -7.0 if terms == 1 else -13.5)
            _load(model, y)
            _record(model, chosen, out, row)


@kernel
def _phillips_perron_rows(
    rows: Floats, lags: int, y: Floats, model: Regression, out: Statistics
) -> None:
    for row in range(len(rows)):
        if rescale(rows[row], y):
            _load(model, y)
            deviation, out.status[row] = fit(model, 0)
            if out.status[row] == WORKED:
                _correct_for_autocorrelation(model, deviation, lags, out, row)


@subroutine
def _correct_for_autocorrelation(
    model: Regression, deviation: float, lags: int, out: Statistics, row: int
) -> None:
    e, m = model.x, len(model.given)
    n, level = len(e), model.given[m - 1]
    gamma, error = coefficient_sum(model, 0, m - 1, m)
    for t in range(n):  # both are detrended already, so this leaves the residuals
        e[t] -= gamma * level[t]
    variance = dot(e, 0, e, 0, n) / n
    accumulate(e)
    long_run = long_run_variance(e, lags)
    bias = 0.5 * (long_run - variance) * n * error
    tau = gamma / (error * deviation)
    out.tau[row] = (math.sqrt(variance) * tau - bias) / math.sqrt(long_run)
    out.coefficient[row] = n * (gamma - bias * error)
    out.root[row] = 1 + gamma
    out.lags[row] = lags
