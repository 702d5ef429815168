"""The stepwise search of Hyndman and Khandakar (2008)."""

import math
from typing import NamedTuple

from simstudy.methods.forecasting.arima.candidates import (
    Candidate,
    conditional_fit,
    exact_fit,
    fit_without_terms,
    unfitted,
)
from simstudy.methods.forecasting.arima.estimation import (
    clear_of_unit_circle,
    fill_covariance,
)
from simstudy.methods.forecasting.arima.kalman import Filter, Order
from simstudy.methods.forecasting.arima.likelihood import Problem, Series
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.elementary import log
from simstudy.numerics.lanes import borrowing

CRITERIA = ("aicc", "aic", "bic")
AICC, AIC, BIC = range(3)
MAX_MODELS = 94  # as in `auto.arima`
TINY = 10
"""A series with fewer points than this is tiny."""
# The AR and MA orders of the first models. The last of them has no constant.
_OPENINGS = ((2, 2), (0, 0), (1, 0), (0, 1), (0, 0))
# Changes in the AR and MA orders: to the seasonal ones, then the ordinary. The constant is last.
_STEPS = ((-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1))
_NEIGHBOURS = 2 * len(_STEPS) + 1


Both = tuple[Series, Series]
"""A series as models without a constant see it, and as those with one do."""


class Scope(NamedTuple):
    """The models to choose from, and how."""

    largest: Order
    needs_constant: int
    criterion: int
    approximate: bool  # rank by conditional least squares


@borrowing
def penalty(criterion: int, coefficients: int, n: int) -> float:
    k = coefficients + 1
    if criterion == AICC:
        return 2 * k * n / (n - k - 1) if n > k + 1 else math.inf
    return k * (2.0 if criterion == AIC else log(float(n))) if n >= k else math.inf


@subroutine
def search(both: Both, kalman: Filter, scope: Scope) -> Candidate:
    """The best model that the search finds, fitted by exact likelihood."""
    n, plainest = both[0].scored, empty_order(scope.needs_constant, scope)
    # The first entry has no score. It is what remains if every model is rejected.
    tried = [unfitted(plainest)]
    best = 0

    centre = _opening(0, scope, n)
    for opening in range(len(_OPENINGS)):
        order = _opening(opening, scope, n)
        if _is_new(order, scope, tried):
            tried.append(_fit(both, kalman, order, scope, tried[best].score))
            if tried[-1].score < tried[best].score:
                # As in R, an opening without the constant does not take it from the neighbours.
                best = len(tried) - 1
                centre = Order(
                    order.p, order.q, order.P, order.Q, centre.constant, order.regressors
                )

    neighbour = 0
    while neighbour < _NEIGHBOURS:
        order = _neighbour(neighbour, centre)
        neighbour += 1
        if _is_new(order, scope, tried):
            tried.append(_fit(both, kalman, order, scope, tried[best].score))
            if tried[-1].score < tried[best].score:  # move there, and look around afresh
                best, centre, neighbour = len(tried) - 1, order, 0

    fit = _refit(both, kalman, scope, tried) if scope.approximate else tried[best]
    if math.isfinite(fit.score):
        return fit
    return fit_without_terms(both[plainest.constant], kalman, plainest)


@borrowing
def empty_order(constant: int, scope: Scope) -> Order:
    return Order(0, 0, 0, 0, constant, scope.largest.regressors)


@borrowing
def _opening(opening: int, scope: Scope, n: int) -> Order:
    ar, ma = _OPENINGS[opening]
    if n < TINY:
        ar, ma = min(ar, 1), min(ma, 1)
    top = scope.largest
    constant = top.constant if opening < len(_OPENINGS) - 1 else scope.needs_constant
    P, Q = min(ar, 1, top.P), min(ma, 1, top.Q)
    return Order(min(ar, top.p), min(ma, top.q), P, Q, constant, top.regressors)


@borrowing
def _neighbour(neighbour: int, order: Order) -> Order:
    p, q, P, Q, constant, k = order
    ar, ma = _STEPS[neighbour % len(_STEPS)]
    if neighbour < len(_STEPS):
        return Order(p, q, P + ar, Q + ma, constant, k)
    if neighbour < 2 * len(_STEPS):
        return Order(p + ar, q + ma, P, Q, constant, k)
    return Order(p, q, P, Q, 1 - constant, k)


@subroutine
def _is_new(order: Order, scope: Scope, tried: list[Candidate]) -> bool:
    """Whether the model is allowed and untried, with room for one more."""
    for i in range(len(order)):
        if not 0 <= order[i] <= scope.largest[i]:
            return False
    for i in range(1, len(tried)):
        if tried[i].order == order:
            return False
    return order.constant >= scope.needs_constant and len(tried) <= MAX_MODELS


@subroutine
def _fit(both: Both, kalman: Filter, order: Order, scope: Scope, to_beat: float) -> Candidate:
    series = both[order.constant]
    fit = unfitted(order)
    if scope.approximate or series.known == len(series.w):  # with gaps, R too starts from zero
        fit = conditional_fit(series, kalman, order)
    if not scope.approximate:
        fit = exact_fit(series, kalman, fit, fit.converged)
    return _scored(Problem(series, kalman, order, not scope.approximate), fit, scope, to_beat)


@subroutine
def _scored(problem: Problem, fit: Candidate, scope: Scope, to_beat: float) -> Candidate:
    """The fit with its score. Standard errors are slow, so only a winner's are checked."""
    n = problem.series.scored if problem.exact else problem.series.known
    deviance = 2 * n * (fit.objective + log(problem.series.scale))
    score = deviance + penalty(scope.criterion, len(fit.x), n)
    if not (
        math.isfinite(score)
        and clear_of_unit_circle(problem, fit.x)
        and (score >= to_beat or fill_covariance(problem, fit.x, fit.covariance))
    ):
        score = math.inf
    return Candidate(fit.order, score, fit.objective, fit.x, fit.covariance, fit.converged)


@subroutine
def _refit(both: Both, kalman: Filter, scope: Scope, tried: list[Candidate]) -> Candidate:
    """Fit the conditional models exactly, best first, until one is not rejected."""
    while True:
        best = 0
        for i in range(len(tried)):
            if tried[i].score < tried[best].score:
                best = i
        start = tried[best]
        if best == 0:
            return start
        series = both[start.order.constant]
        conditional = Problem(series, kalman, start.order, False)
        if math.isfinite(_scored(conditional, start, scope, math.inf).score):
            exact = Problem(series, kalman, start.order, True)
            fit = _scored(exact, exact_fit(series, kalman, start, start.converged), scope, math.inf)
            if math.isfinite(fit.score):
                return fit
        tried[best] = tried[0]
