"""Fitting a batch: each row is differenced, standardised, fitted and put back in its own units."""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats, Integers
from simstudy.methods.forecasting.arima.differencing import difference, is_flat
from simstudy.methods.forecasting.arima.estimation import fill_coefficients, variance_at
from simstudy.methods.forecasting.arima.given_order import fit_order
from simstudy.methods.forecasting.arima.kalman import Filter, Order, new_filter, size_of
from simstudy.methods.forecasting.arima.likelihood import Problem, Series
from simstudy.methods.forecasting.arima.search import (
    AIC,
    AICC,
    BIC,
    Scope,
    penalty,
    search,
)
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.sums import ROUNDING

_EPSILON = 2.0**-52
_LONGEST_EXACT_SEARCH = 150
_LONGEST_EXACT_PERIOD = 12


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


class Request(NamedTuple):
    period: int
    largest: Order
    needs_constant: int
    criterion: int
    automatic: bool


def estimate(rows: Floats, d: Integers, D: Integers, request: Request) -> Estimates:
    count, width = len(rows), sum(request.largest)
    estimates = Estimates(
        d,
        D,
        orders=np.empty((count, len(Order._fields)), dtype=np.int64),
        coefficients=np.zeros((count, width)),
        errors=np.full((count, width), np.nan),
        sigma=np.empty(count),
        loglik=np.empty(count),
        criteria=np.empty((count, 3)),
    )
    _fit_rows(rows, request, estimates)
    return estimates


@kernel
def _fit_rows(rows: Floats, request: Request, out: Estimates) -> None:
    kalman = new_filter(request.largest, request.period)
    for row in range(len(rows)):
        _fit_row(rows[row], request, kalman, out, row)


@subroutine(inline="always")
def _fit_row(y: Floats, request: Request, kalman: Filter, out: Estimates, row: int) -> None:
    differences = out.d[row] + out.D[row]
    w, unit = difference(y, out.d[row], out.D[row], request.period)
    n, scope = len(w), _scope(request, len(y), len(w), differences)
    coefficients, errors = out.coefficients[row], out.errors[row]
    flat, centre = is_flat(w, differences), _mean(w)
    vanishes = abs(centre) <= ROUNDING * (1 << differences)
    if flat and (request.automatic or scope.largest.constant or vanishes):
        order = _flat_order(request, scope, vanishes and differences > 0)
        # Nothing is left but rounding error, which keeps the likelihood finite.
        scale = _EPSILON if order.constant or vanishes else abs(centre)
        objective, variance, mean_unit = 0.0, 1.0, 0.0
    else:
        scale = abs(centre) if flat else _deviation(w, centre)
        for t in range(n):
            w[t] = (w[t] - centre) / scale
        mean_unit = 10 / math.sqrt(n)
        series = Series(w, request.period, -centre / scale, mean_unit)
        if request.automatic:
            fit = search(series, kalman, scope)
        else:
            fit = fit_order(series, kalman, scope.largest)
        order, objective = fit.order, fit.objective
        problem = Problem(series, kalman, order, np.bool_(True))
        variance = variance_at(problem, fit.x)
        fill_coefficients(problem, fit.x, coefficients)
        for i in range(len(fit.x)):
            errors[i] = fit.errors[i]
    k = size_of(order)
    if order.constant:
        per_step = unit / request.period if out.D[row] else unit
        coefficients[k - 1] = (centre + scale * mean_unit * coefficients[k - 1]) * per_step
        errors[k - 1] *= scale * mean_unit * per_step
    for i in range(len(order)):
        out.orders[row, i] = order[i]
    out.sigma[row] = math.sqrt(variance * n / (n - k)) * scale * unit
    log_units = math.log(scale) + math.log(unit)
    out.loglik[row] = -n * (objective + log_units + (1 + math.log(2 * math.pi)) / 2)
    for criterion in (AICC, AIC, BIC):
        out.criteria[row, criterion] = penalty(criterion, k, n) - 2 * out.loglik[row]


@subroutine
def _scope(request: Request, length: int, n: int, differences: int) -> Scope:
    p, q, P, Q, constant = request.largest
    constant = constant if differences <= 1 else 0
    criterion = AIC if request.criterion == AICC and n <= 3 else request.criterion
    approximate = length > _LONGEST_EXACT_SEARCH or request.period > _LONGEST_EXACT_PERIOD
    needed = min(request.needs_constant, constant)
    return Scope(Order(p, q, P, Q, constant), needed, criterion, approximate)


@subroutine
def _flat_order(request: Request, scope: Scope, no_drift: bool) -> Order:
    if request.automatic:
        return Order(0, 0, 0, 0, scope.needs_constant if no_drift else scope.largest.constant)
    return scope.largest


@subroutine
def _mean(w: Floats) -> float:
    total = 0.0
    for value in w:
        total += value - w[0]
    return w[0] + total / len(w)


@subroutine
def _deviation(w: Floats, mean: float) -> float:
    squares = 0.0
    for value in w:
        squares += (value - mean) * (value - mean)
    return math.sqrt(squares / (len(w) - 1))
