"""Starts on the ridge along which an AR root cancels an MA root.

Multiplying both sides of a model by 1 - bB leaves it as it is. So if one AR and one MA term fewer
would do, the likelihood has a level ridge for b from -1 to 1, with a few low peaks just beside it.
For each of several b, a scan finds what moving the AR side's root away from b would gain.
"""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.arima.candidates import Candidate, conditional_fit, exact_fit
from simstudy.methods.forecasting.arima.estimation import (
    fill_coefficients,
    pull_inside,
    to_exact_parameters,
)
from simstudy.methods.forecasting.arima.kalman import OBJECTIVE, WIDTH, Order
from simstudy.methods.forecasting.arima.likelihood import Problem, evaluate
from simstudy.methods.forecasting.arima.optimizer import PAIRS
from simstudy.numerics.arma import roots_beyond
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.elementary import log, tanh
from simstudy.numerics.lanes import inlined

FACTORS = 16  # so that with 200 points they are 0.4 apart in artanh, the width of a peak
_NEEDLESS = 5.0  # in log-likelihood; an AR and an MA term that add less leave a ridge
_WELL_CLEAR = 1.5  # roots of a smaller modulus would join in, and make peaks that no scan finds
_FURTHEST = 3.0  # in standard errors; the parabola through three points is not believed beyond
_FLAT = 1e-6  # in log-likelihood; spares a level stretch a division by zero


@subroutine
def fit_without_pair(problem: Problem) -> Candidate:
    """The model with one AR and one MA term fewer. Its `x` holds coefficients."""
    series, kalman, (p, q, P, Q, constant, regressors), exact = problem
    order = Order(p - 1, q - 1, P, Q, constant, regressors)
    start = conditional_fit(series, kalman, order)
    pull_inside(start.x, order)
    fit = exact_fit(series, kalman, start, exact)
    fill_coefficients(Problem(series, kalman, order, exact), fit.x, fit.x)
    return fit


@subroutine
def has_ridge(smaller: Candidate, objective: float, n: int) -> bool:
    """Whether the maxima of a model that has reached this objective lie beside the smaller one."""
    x, p, q, work = smaller.x, smaller.order.p, smaller.order.q, np.empty(len(smaller.x))
    return (
        smaller.objective < objective + _NEEDLESS / n
        and roots_beyond(x[:p], -1.0, _WELL_CLEAR, work)
        and roots_beyond(x[p : p + q], 1.0, _WELL_CLEAR, work)
    )


@inlined
def along_ridge(place: int, n: int) -> float:
    """artanh of one b. Peaks narrow towards the ends, so that is evenly spaced, to 1 - 1 / n."""
    return (place / (FACTORS - 1) - 0.5) * log(2.0 * n)


@subroutine
def scan_ridge(problem: Problem, smaller: Candidate) -> tuple[Floats, Floats]:
    """For each b, the best offset, and the fall in the objective that it promises."""
    n, kalman, order = problem.series.scored, problem.kalman, problem.order
    x, offsets, gains = np.empty(len(smaller.x) + 2), np.empty(FACTORS), np.empty(FACTORS)
    for first in range(0, FACTORS, PAIRS):
        for lane in range(WIDTH):
            set_start(
                order, n, smaller.x, along_ridge(first + lane // 2, n), 2.0 * (lane % 2) - 1, x
            )
            for i in range(len(x)):
                kalman.parameters[i, lane] = x[i]
        evaluate(problem)
        for pair in range(min(PAIRS, FACTORS - first)):
            below = kalman.results[OBJECTIVE, 2 * pair] - smaller.objective
            above = kalman.results[OBJECTIVE, 2 * pair + 1] - smaller.objective
            slope = (above - below) / 2
            curvature = max(below + above, abs(slope) / _FURTHEST, _FLAT / n)
            offsets[first + pair] = -slope / curvature
            gains[first + pair] = slope * slope / (2 * curvature)
    return offsets, gains


@subroutine
def set_start(
    order: Order, n: int, smaller: Floats, along: float, offset: float, x: Floats
) -> None:
    """The smaller model times one factor, whose AR side is off by so many standard errors."""
    p, q, b = order.p, order.q, tanh(along)
    moved = tanh(along + offset / math.sqrt(n * (1 - b * b)))
    for i in range(p):
        x[i] = (smaller[i] if i < p - 1 else 0.0) - moved * (smaller[i - 1] if i else -1.0)
    for i in range(q):
        own = smaller[p - 1 + i] if i < q - 1 else 0.0
        x[p + i] = own - b * (smaller[p - 2 + i] if i else 1.0)
    for i in range(p + q, len(x)):
        x[i] = smaller[i - 2]
    to_exact_parameters(x, order)
