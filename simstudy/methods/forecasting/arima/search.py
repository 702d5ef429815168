"""The stepwise search of Hyndman and Khandakar (2008), and the fit of one given order."""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.arima.estimation import (
    back_from_the_edge,
    clear_of_unit_circle,
    fill_standard_errors,
    make_invertible,
    pull_inside,
    to_exact_parameters,
)
from simstudy.methods.forecasting.arima.kalman import Filter, Order, size_of
from simstudy.methods.forecasting.arima.likelihood import Problem, Series
from simstudy.methods.forecasting.arima.optimizer import STANDARD, THOROUGH, minimize, place
from simstudy.numerics.compiling import subroutine

CRITERIA = ("aicc", "aic", "bic")
AICC, AIC, BIC = range(3)
MAX_MODELS = 94
_STEPS = ((-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1))
_NEIGHBOURS = 2 * len(_STEPS) + 1
# The first two AR parameters (as the exact likelihood takes them) and the first MA coefficient.
_NEAR_CANCELLING = ((1.5, 0.0, -0.95), (4.0, -2.0, -0.9))
_HOPELESS = 300.0  # in log-likelihood; a start that ends so far behind a sound fit is not polished
_CLEARLY_HIGHER = 2.0  # in log-likelihood; below it, keep the estimates that other packages give


class Scope(NamedTuple):
    """The models to choose from, and how."""

    largest: Order
    needs_constant: int
    criterion: int
    approximate: bool  # rank by conditional least squares


class Candidate(NamedTuple):
    order: Order
    score: float  # infinite for a model that is rejected
    objective: float
    x: Floats
    errors: Floats
    converged: bool


@subroutine
def penalty(criterion: int, coefficients: int, n: int) -> float:
    k = coefficients + 1
    if criterion == AICC:
        return 2 * k * n / (n - k - 1) if n > k + 1 else math.inf
    return k * (2.0 if criterion == AIC else math.log(n)) if n >= k else math.inf


@subroutine
def _zeros(k: int) -> Floats:
    x = np.empty(k)
    for i in range(k):
        x[i] = 0.0
    return x


@subroutine
def _conditional(series: Series, kalman: Filter, order: Order) -> Candidate:
    x = _zeros(size_of(order))
    objective, converged = minimize(Problem(series, kalman, order, np.bool_(False)), x, STANDARD)
    return Candidate(order, math.inf, objective, x, np.empty(len(x)), converged)


@subroutine
def _exact(series: Series, kalman: Filter, start: Candidate, warm: bool | np.bool_) -> Candidate:
    """Go on from a conditional fit, or from zero. A start that is not stationary gives NaN."""
    order, x, objective, converged = start.order, _zeros(len(start.x)), math.nan, False
    if warm:
        for i in range(len(x)):
            x[i] = start.x[i]
    if to_exact_parameters(x, order):
        objective, converged = minimize(Problem(series, kalman, order, np.bool_(True)), x, STANDARD)
        make_invertible(x, order)
    return Candidate(order, math.inf, objective, x, start.errors, converged)


@subroutine
def _judged(problem: Problem, fit: Candidate, criterion: int, rival: float) -> Candidate:
    """The fit with its score. Standard errors are dear, so only a winner's are checked."""
    n = len(problem.series.w)
    score = 2 * n * fit.objective + penalty(criterion, len(fit.x), n)
    if not (
        math.isfinite(score)
        and clear_of_unit_circle(problem, fit.x)
        and (score >= rival or fill_standard_errors(problem, fit.x, fit.errors))
    ):
        score = math.inf
    return Candidate(fit.order, score, fit.objective, fit.x, fit.errors, fit.converged)


@subroutine
def _opening(move: int, scope: Scope, n: int) -> Order:
    """The five models that the search tries first."""
    ar, ma = ((2, 2), (0, 0), (1, 0), (0, 1), (0, 0))[move]
    if n < 10:
        ar, ma = min(ar, 1), min(ma, 1)
    top = scope.largest
    return Order(
        min(ar, top.p),
        min(ma, top.q),
        min(ar, 1, top.P),
        min(ma, 1, top.Q),
        top.constant if move < 4 else scope.needs_constant,
    )


@subroutine
def _neighbour(move: int, order: Order) -> Order:
    p, q, P, Q, constant = order
    ar, ma = _STEPS[move % len(_STEPS)]
    if move < len(_STEPS):
        return Order(p, q, P + ar, Q + ma, constant)
    if move < 2 * len(_STEPS):
        return Order(p + ar, q + ma, P, Q, constant)
    return Order(p, q, P, Q, 1 - constant)


@subroutine
def _key(order: Order, scope: Scope) -> int:
    """A number for each model within the scope, and -1 for the rest."""
    key = 0
    for i in range(len(order)):
        if not 0 <= order[i] <= scope.largest[i]:
            return -1
        key = key * (scope.largest[i] + 1) + order[i]
    return key if order.constant >= scope.needs_constant else -1


@subroutine
def search(series: Series, kalman: Filter, scope: Scope) -> Candidate:
    """The best model that the search finds, fitted by exact likelihood."""
    centre = _opening(0, scope, len(series.w))
    tried = [_conditional(series, kalman, Order(0, 0, 0, 0, scope.needs_constant))]
    keys = np.empty(MAX_MODELS + 1, np.int64)
    keys[0], best, move = -1, 0, -5
    while move < _NEIGHBOURS and len(tried) <= MAX_MODELS:
        order = _opening(move + 5, scope, len(series.w)) if move < 0 else _neighbour(move, centre)
        move += 1
        key, is_new = _key(order, scope), True
        for i in range(len(tried)):
            is_new &= keys[i] != key
        if not is_new:
            continue
        fit = _conditional(series, kalman, order)
        if not scope.approximate:
            fit = _exact(series, kalman, fit, fit.converged)
        problem = Problem(series, kalman, order, not scope.approximate)
        fit = _judged(problem, fit, scope.criterion, tried[best].score)
        if fit.score < tried[best].score:
            best = len(tried)
            # An opening without the constant does not take it from the neighbours.
            constant = order.constant if move > 0 else centre.constant
            centre, move = Order(order.p, order.q, order.P, order.Q, constant), min(move, 0)
        keys[len(tried)] = key
        tried.append(fit)
    while scope.approximate and math.isfinite(tried[best].score):
        start = tried[best]
        problem = Problem(series, kalman, start.order, not scope.approximate)
        if math.isfinite(_judged(problem, start, scope.criterion, math.inf).score):
            problem = Problem(series, kalman, start.order, scope.approximate)
            fit = _exact(series, kalman, start, start.converged)
            fit = _judged(problem, fit, scope.criterion, math.inf)
            if math.isfinite(fit.score):
                return fit
        tried[best] = tried[0]
        for i in range(len(tried)):
            if tried[i].score < tried[best].score:
                best = i
    return tried[best]


@subroutine
def _near_cancelling(order: Order, start: int, seasonal: bool) -> Floats:
    """A start at which the ordinary or the seasonal AR and MA parts both have a root near 1."""
    first_ar, second_ar, first_ma = _NEAR_CANCELLING[start]
    first, count = (order.p + order.q, order.P) if seasonal else (0, order.p)
    x = _zeros(size_of(order))
    x[first], x[first + count] = first_ar, first_ma
    if count > 1:
        x[first + 1] = second_ar
    return x


@subroutine
def _try_cancelling(problem: Problem, x: Floats, objective: float) -> Floats:
    """The maximum so far, or a clearly higher one at which AR and MA roots nearly cancel.

    A trend, a fixed season or a difference too many puts one there, out of reach from white noise.
    """
    order, margin = problem.order, _CLEARLY_HIGHER / len(problem.series.w)
    sound = clear_of_unit_circle(problem, x)
    to_beat = objective - margin if sound else objective
    for seasonal, ar, ma in ((False, order.p, order.q), (True, order.P, order.Q)):
        for start in range(len(_NEAR_CANCELLING) if ar and ma else 0):
            other = _near_cancelling(order, start, seasonal)
            rival, converged = minimize(problem, other, STANDARD)
            make_invertible(other, order)
            if sound and rival > to_beat + _HOPELESS / len(problem.series.w):
                continue
            if rival < to_beat or not (converged and clear_of_unit_circle(problem, other)):
                rival = minimize(problem, other, THOROUGH)[0]
            if rival < to_beat or math.isnan(to_beat):
                x, to_beat = other, rival
    return x


@subroutine
def fit_order(series: Series, kalman: Filter, order: Order) -> Candidate:
    """The maximum of the exact likelihood for one model, however near the unit circle."""
    problem = Problem(series, kalman, order, np.bool_(True))
    start = _conditional(series, kalman, order)
    pull_inside(start.x, order)
    fit = _exact(series, kalman, start, np.bool_(True))
    x, objective = fit.x, minimize(problem, fit.x, THOROUGH)[0]
    if not (start.converged and math.isfinite(objective) and clear_of_unit_circle(problem, x)):
        # Such a maximum is often a false one. Start again from white noise, freeing the parameters
        # all at once, and then one after another.
        for freed_first in (len(x), 1):
            other = _zeros(len(x))
            for free in range(freed_first, len(x) + 1):
                place(kalman.parameters, other)
                minimize(problem, other[:free], STANDARD)
            rival = minimize(problem, other, THOROUGH)[0]
            if rival < objective or math.isnan(objective):
                x, objective = other, rival
    x = _try_cancelling(problem, x, objective)
    make_invertible(x, order)
    objective = back_from_the_edge(problem, x)
    fill_standard_errors(problem, x, fit.errors)
    return Candidate(order, 0.0, objective, x, fit.errors, fit.converged)
