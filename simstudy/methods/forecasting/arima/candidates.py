"""One model's fit, by conditional least squares and then by exact likelihood."""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.arima.estimation import (
    fill_covariance,
    make_invertible,
    to_exact_parameters,
)
from simstudy.methods.forecasting.arima.kalman import Filter, Order, size_of
from simstudy.methods.forecasting.arima.likelihood import Problem, Series
from simstudy.methods.forecasting.arima.optimizer import STANDARD, minimize
from simstudy.numerics.compiling import subroutine


class Candidate(NamedTuple):
    order: Order
    score: float  # infinite for a model that is rejected
    objective: float
    x: Floats
    covariance: Floats  # filled in only for a model that may be chosen
    converged: bool


@subroutine
def unfitted(order: Order) -> Candidate:
    """White noise about the least-squares fit of any constant and regressors."""
    k = size_of(order)
    x, covariance = np.empty(k), np.empty((k, k))
    for i in range(k):  # quicker to compile than `np.zeros`
        x[i] = 0.0
        for j in range(k):
            covariance[i, j] = 0.0
    return Candidate(order, math.inf, 0.0, x, covariance, False)


@subroutine
def conditional_fit(series: Series, kalman: Filter, order: Order) -> Candidate:
    fit, problem = unfitted(order), Problem(series, kalman, order, False)
    objective, converged = minimize(problem, fit.x, STANDARD, math.inf)
    return Candidate(order, math.inf, objective, fit.x, fit.covariance, converged)


@subroutine
def fit_without_terms(series: Series, kalman: Filter, order: Order) -> Candidate:
    """With no AR or MA terms, least squares is exact."""
    fit = exact_fit(series, kalman, unfitted(order), False)
    fill_covariance(Problem(series, kalman, order, True), fit.x, fit.covariance)
    return fit


@subroutine
def exact_fit(series: Series, kalman: Filter, start: Candidate, warm: bool) -> Candidate:
    """Go on from a conditional fit, or from zero. A start that is not stationary gives NaN."""
    order, x, objective, converged = start.order, unfitted(start.order).x, math.nan, False
    if warm:
        for i in range(len(x)):
            x[i] = start.x[i]
    if to_exact_parameters(x, order):
        objective, converged = minimize(Problem(series, kalman, order, True), x, STANDARD, math.inf)
        make_invertible(x, order)
    return Candidate(order, math.inf, objective, x, start.covariance, converged)
