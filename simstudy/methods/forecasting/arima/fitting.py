"""Fitting a batch: each row is differenced, standardised, fitted and put back in its own units."""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Booleans, Floats, Integers
from simstudy.methods.forecasting.arima.candidates import Candidate, fit_without_terms, unfitted
from simstudy.methods.forecasting.arima.estimation import fill_coefficients, variance_at
from simstudy.methods.forecasting.arima.gaps import Gaps, find_gaps
from simstudy.methods.forecasting.arima.given_order import fit_order
from simstudy.methods.forecasting.arima.kalman import Filter, Order, new_filter
from simstudy.methods.forecasting.arima.likelihood import Problem
from simstudy.methods.forecasting.arima.regression import Regression, regress, restore
from simstudy.methods.forecasting.arima.search import (
    AIC,
    AICC,
    BIC,
    TINY,
    Scope,
    empty_order,
    penalty,
    search,
)
from simstudy.numerics.addresses import by_address
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.elementary import LOG_2_PI, log
from simstudy.numerics.lanes import borrowing, inlined

_LONGEST_EXACT_SEARCH, _LONGEST_EXACT_PERIOD = 150, 12  # as in `auto.arima`
# Gaps that leave less than this share of the differences leave too few to rank models by.
_LEAST_KNOWN = 1 / 3


class Estimates(NamedTuple):
    """A model for each row. `coefficients` and `errors` are packed in the order of `Order`."""

    d: Integers
    D: Integers
    orders: Integers
    coefficients: Floats
    errors: Floats
    sigma: Floats
    loglik: Floats
    criteria: Floats
    collinear: Booleans
    unidentified: Booleans  # gaps leave some season's level unknown

    def take(self, rows: Booleans | slice) -> "Estimates":
        return Estimates._make(values[rows] for values in self)


class Request(NamedTuple):
    period: int
    largest: Order
    needs_constant: int
    criterion: int
    automatic: bool


def blank_estimates(d: Integers, D: Integers, largest: Order) -> Estimates:
    count, width = len(d), sum(largest)
    return Estimates(
        d,
        D,
        orders=np.zeros((count, len(Order._fields)), dtype=np.int64),
        coefficients=np.zeros((count, width)),
        errors=np.full((count, width), np.nan),
        sigma=np.full(count, np.nan),
        loglik=np.full(count, np.nan),
        criteria=np.full((count, 3), np.nan),
        collinear=np.zeros(count, dtype=bool),
        unidentified=np.zeros(count, dtype=bool),
    )


def estimate(
    rows: Floats, X: Floats, d: Integers, D: Integers, request: Request, gappy: bool
) -> Estimates:
    """X has shape (rows, regressors, n). No row may start or end with a gap."""
    estimates = blank_estimates(d, D, request.largest)
    fit = _choose_orders if request.automatic else _fit_given_order
    fit(rows, X, request, gappy or None, estimates)
    return estimates


# Two kernels, each made apart for series with and without gaps, so that a study waits for the
# compiler to make only what it uses.
@kernel
def _fit_given_order(
    rows: Floats, X: Floats, request: Request, gappy: bool | None, out: Estimates
) -> None:
    order, period = request.largest, request.period
    kalman = new_filter(order, period, out.d[0] + out.D[0] * period)
    for row in range(len(rows)):
        y, d, D = rows[row], out.d[row], out.D[row]
        gaps = find_gaps(y, d, D, period, order, gappy)
        out.unidentified[row] = _is_unidentified(gaps)
        if not out.unidentified[row]:
            regression = regress(y, X[row], d, D, period, order.constant, gaps)
            _fit_one(regression, kalman, order, by_address(out), row)


@subroutine
def _fit_one(
    regression: Regression, kalman: Filter, order: Order, out: Estimates, row: int
) -> None:
    if regression.collinear or regression.perfect:
        fit = unfitted(order)
    else:
        fit = fit_order(by_address(regression.series), by_address(kalman), order)
    _record(fit, by_address(regression), by_address(kalman), out, row)


@kernel
def _choose_orders(
    rows: Floats, X: Floats, request: Request, gappy: bool | None, out: Estimates
) -> None:
    period = request.period
    for row in range(len(rows)):
        y, d, D = rows[row], out.d[row], out.D[row]
        largest = _largest_for(y, request)
        gaps = find_gaps(y, d, D, period, largest, gappy)
        out.unidentified[row] = _is_unidentified(gaps)
        if not out.unidentified[row]:
            plain = regress(y, X[row], d, D, period, 0, gaps)
            centred = regress(y, X[row], d, D, period, 1, gaps)
            scope = _scope(request, largest, len(y), d + D, by_address(centred))
            kalman = new_filter(largest, period, d + D * period)
            _choose_one(plain, centred, kalman, scope, by_address(out), row)


@subroutine
def _choose_one(
    plain: Regression, centred: Regression, kalman: Filter, scope: Scope, out: Estimates, row: int
) -> None:
    regressions, shared = (by_address(plain), by_address(centred)), by_address(kalman)
    both = by_address(plain.series), by_address(centred.series)
    if regressions[scope.needs_constant].collinear or plain.perfect or centred.perfect:
        # No ARMA terms are needed, nor a drift or an intercept of zero.
        needless = plain.perfect and out.d[row] + out.D[row] + scope.largest.regressors > 0
        order = empty_order(scope.needs_constant if needless else scope.largest.constant, scope)
        if regressions[order.constant].collinear or regressions[order.constant].perfect:
            fit = unfitted(order)
        else:
            fit = fit_without_terms(both[order.constant], shared, order)
    else:
        fit = search(both, shared, scope)
    _record(fit, regressions[fit.order.constant], shared, out, row)


@inlined
def _is_unidentified(gaps: Gaps | None) -> bool:
    if gaps is None:
        return False
    return not gaps.identified


@borrowing
def _largest_for(y: Floats, request: Request) -> Order:
    """As in R, no lag reaches past a third of the points, nor an ordinary one a seasonal one."""
    (p, q, P, Q, constant, regressors), period, n = request.largest, request.period, 0
    for t in range(len(y)):
        n += not math.isnan(y[t])
    P, Q = min(P, n // (3 * period)), min(Q, n // (3 * period))
    p, q = min(p, n // 3, period - 1 if P else n), min(q, n // 3, period - 1 if Q else n)
    return Order(p, q, P, Q, constant, regressors)


@borrowing
def _scope(
    request: Request, largest: Order, length: int, differences: int, centred: Regression
) -> Scope:
    (p, q, P, Q, constant, regressors), series = largest, centred.series
    if differences > 1 or (centred.collinear and not request.needs_constant):
        constant = 0
    free = series.scored - regressors
    # With so few points AICc's correction would outweigh the plainest evidence for a mean.
    needed = constant if request.needs_constant or (differences == 0 and free < TINY) else 0
    criterion = AIC if request.criterion == AICC and free <= 3 else request.criterion
    slow = length > _LONGEST_EXACT_SEARCH or request.period > _LONGEST_EXACT_PERIOD
    approximate = slow and series.known >= _LEAST_KNOWN * len(series.w)
    return Scope(Order(p, q, P, Q, constant, regressors), needed, criterion, approximate)


@subroutine
def _record(
    fit: Candidate, regression: Regression, kalman: Filter, out: Estimates, row: int
) -> None:
    if regression.collinear:
        out.collinear[row] = True
        return
    series, order = by_address(regression.series), fit.order
    k, unit = len(fit.x), regression.units[-1]
    n, problem = series.scored, Problem(series, kalman, order, True)
    coefficients, errors = out.coefficients[row, :k], out.errors[row, :k]
    fill_coefficients(problem, fit.x, coefficients)
    for i in range(k):
        errors[i] = (
            math.sqrt(fit.covariance[i, i]) if 0 < fit.covariance[i, i] < math.inf else math.nan
        )
    restore(regression, fit.covariance, coefficients, errors)
    if order.constant and out.D[row]:  # from the drift in a season to that in a step
        coefficients[k - order.regressors - 1] /= series.period
        errors[k - order.regressors - 1] /= series.period
    for i in range(len(order)):
        out.orders[row, i] = order[i]
    variance = 1.0 if regression.perfect else variance_at(problem, fit.x)
    out.sigma[row] = math.sqrt(variance * n / (n - k)) * series.scale * unit
    log_units = log(series.scale) + log(unit)
    out.loglik[row] = -n * (fit.objective + log_units + (1 + LOG_2_PI) / 2)
    for criterion in (AICC, AIC, BIC):
        out.criteria[row, criterion] = penalty(criterion, k, n) - 2 * out.loglik[row]
