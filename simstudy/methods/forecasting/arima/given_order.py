"""The fit of one given order: the highest of the likelihood's maxima that several starts find."""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.arima.candidates import Candidate, conditional_fit, exact_fit
from simstudy.methods.forecasting.arima.estimation import (
    back_from_the_edge,
    clear_of_unit_circle,
    fill_covariance,
    make_invertible,
    pull_inside,
)
from simstudy.methods.forecasting.arima.kalman import Filter, Order, size_of
from simstudy.methods.forecasting.arima.likelihood import Problem, Series
from simstudy.methods.forecasting.arima.optimizer import STANDARD, THOROUGH, minimize, place
from simstudy.numerics.compiling import subroutine

# The first two AR parameters (as the exact likelihood takes them) and the first MA coefficient.
_NEAR_CANCELLING = ((1.5, 0.0, -0.95), (4.0, -2.0, -0.9))
_HOPELESS = 300.0  # in log-likelihood; a start that ends so far behind a sound fit is not polished
_CLEARLY_HIGHER = 2.0  # in log-likelihood; below it, keep the estimates that other packages give


@subroutine
def _near_cancelling(order: Order, start: int, seasonal: bool) -> Floats:
    """A start at which the ordinary or the seasonal AR and MA parts both have a root near 1."""
    first_ar, second_ar, first_ma = _NEAR_CANCELLING[start]
    first, count = (order.p + order.q, order.P) if seasonal else (0, order.p)
    x = np.zeros(size_of(order))
    x[first], x[first + count] = first_ar, first_ma
    if count > 1:
        x[first + 1] = second_ar
    return x


@subroutine
def _target(order: Order, to_beat: float) -> float:
    """What a further start must look like beating, if it is not to be given up.

    Where complex roots can cancel, a search often crawls for long before it finds a high peak.
    """
    return math.inf if min(order.p, order.q) > 1 or min(order.P, order.Q) > 1 else to_beat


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
            target = _target(order, to_beat)
            rival, converged = minimize(problem, other, STANDARD, target)
            make_invertible(other, order)
            if sound and rival > to_beat + _HOPELESS / len(problem.series.w):
                continue
            finished = converged or target < math.inf
            if rival < to_beat or not (finished and clear_of_unit_circle(problem, other)):
                rival = minimize(problem, other, THOROUGH, target)[0]
            if rival < to_beat or math.isnan(to_beat):
                x, to_beat = other, rival
    return x


@subroutine
def fit_order(series: Series, kalman: Filter, order: Order) -> Candidate:
    """The maximum of the exact likelihood for one model, however near the unit circle."""
    problem = Problem(series, kalman, order, np.bool_(True))
    start = conditional_fit(series, kalman, order)
    if len(start.x) == order.constant + order.regressors:  # least squares is exact
        fill_covariance(problem, start.x, start.covariance)
        return start
    pull_inside(start.x, order)
    fit = exact_fit(series, kalman, start, np.bool_(True))
    x, objective = fit.x, minimize(problem, fit.x, THOROUGH, math.inf)[0]
    if not (start.converged and math.isfinite(objective) and clear_of_unit_circle(problem, x)):
        # Such a maximum is often a false one. Start again from white noise, freeing the parameters
        # all at once, and then one after another.
        for freed_first in (len(x), 1):
            other, target = np.zeros(len(x)), _target(order, objective)
            for free in range(freed_first, len(x) + 1):
                if free == len(x) or free <= len(x) - order.regressors:  # the slopes go together
                    place(kalman.parameters, other)
                    minimize(
                        problem, other[:free], STANDARD, target if free == len(x) else math.inf
                    )
            rival = minimize(problem, other, THOROUGH, target)[0]
            if rival < objective or math.isnan(objective):
                x, objective = other, rival
    x = _try_cancelling(problem, x, objective)
    make_invertible(x, order)
    objective = back_from_the_edge(problem, x)
    fill_covariance(problem, x, fit.covariance)
    return Candidate(order, 0.0, objective, x, fit.covariance, fit.converged)
