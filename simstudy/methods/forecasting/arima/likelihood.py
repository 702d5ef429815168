"""The conditional and the exact likelihood of a differenced series, at sixteen trial points."""

import math
from typing import NamedTuple

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.arima.kalman import (
    OBJECTIVE,
    VARIANCE,
    WIDTH,
    Disturbances,
    Filter,
    Order,
    advance,
    disturbance,
    expand,
    size_of,
    start,
    steady_squares,
    still_changing,
)
from simstudy.numerics.arma import levinson_step
from simstudy.numerics.elementary import log
from simstudy.numerics.lanes import (
    Lanes,
    borrowing,
    broadcast,
    fma,
    inlined,
    local_table,
    split_exponent,
    where,
)

_STEPS_BETWEEN_CHECKS = 8
_LARGEST_PARTIAL = 1 - 1e-11  # tanh itself rounds to 1
_LEAST_VARIANCE = 1e-30  # keeps the likelihood of a perfect fit finite


class Series(NamedTuple):
    """A differenced series, as standardised residuals from any constant and regressors."""

    w: Floats
    regressors: Floats  # orthogonal, with a row for each point
    mean_unit: float  # the mean is this times its parameter
    period: int
    scale: float  # by what the residuals were divided


class Problem(NamedTuple):
    series: Series
    kalman: Filter
    order: Order
    exact: bool


@inlined
def set_coefficients(problem: Problem) -> None:
    """Turn parameters into coefficients.

    The exact likelihood needs stationarity, so its AR parameters are the inverse hyperbolic
    tangents of partial autocorrelations (Jones 1980).
    """
    order, c = problem.order, problem.kalman.coefficients
    for i in range(size_of(order)):
        c[i] = problem.kalman.parameters[i]
    if not problem.exact:
        return
    for first, count in ((0, order.p), (order.p + order.q, order.P)):
        for k in range(count):
            c[first + k] = _LARGEST_PARTIAL * _tanh(c[first + k])
            levinson_step(c, first, k, c[first + k], 1.0)


@inlined
def _tanh(x: Lanes) -> Lanes:
    """From the series for sinh and cosh at x / 64, and six doublings of that argument."""
    z = where(x > 20.0, 20.0, where(x < -20.0, -20.0, x)) * (1 / 64)  # beyond 20 it rounds to 1
    sinh = cosh = broadcast(1.0, WIDTH)
    for power in range(12, 0, -2):
        sinh = fma(sinh, z * z * (1 / (power * (power + 1))), 1.0)
        cosh = fma(cosh, z * z * (1 / (power * (power - 1))), 1.0)
    sinh *= z
    for _ in range(6):
        sinh, cosh = (sinh + sinh) * cosh, fma(sinh, sinh, cosh * cosh)
    return sinh / cosh


@borrowing
def evaluate(problem: Problem) -> None:
    """Fill in the filter's results at its parameters.

    The objective is minus the log-likelihood over n, without its constant (1 + log 2 pi) / 2.
    What takes the filter is inlined here, as handing it on costs more than a short series does.
    """
    series, kalman, order, exact = problem
    set_coefficients(problem)
    p, q = expand(kalman, order, series.period)
    first_slope, mean = size_of(order) - order.regressors, broadcast(0.0, WIDTH)
    if order.constant:
        mean = series.mean_unit * kalman.coefficients[first_slope - 1]
    u = Disturbances(series.w, mean, series.regressors, kalman.coefficients, first_slope)
    if exact:
        variance, log_scale = _exact_variance(kalman, p, q, u)
    else:
        variance = _conditional_variance(kalman, p, q, u)
        log_scale = broadcast(0.0, WIDTH)
    variance += _LEAST_VARIANCE
    kalman.results[VARIANCE] = variance
    kalman.results[OBJECTIVE] = 0.5 * (_log(variance) + log_scale)


@borrowing
def _log(x: Lanes) -> Lanes:
    return where((x > 0.0) & (x < math.inf), log(x), math.nan)


@inlined
def _conditional_variance(kalman: Filter, p: int, q: int, u: Disturbances) -> Lanes:
    """The mean squared error, given the first p points and no errors before them."""
    for t in range(min(p, len(u.w))):
        x = disturbance(u, t)
        for j in range(t + 1):
            kalman.state[j] = fma(kalman.phi[p - 1 - t + j], x, kalman.state[j])
    return steady_squares(kalman, max(p, q), u, p) / max(len(u.w) - p, 0)


@inlined
def _exact_variance(kalman: Filter, p: int, q: int, u: Disturbances) -> tuple[Lanes, Lanes]:
    """The variance's estimate, and the mean log of the errors' variances relative to it."""
    n, r, variance = len(u.w), max(p, q), start(kalman, p, q)
    if r <= 2:  # a small copy of the filter stays in registers
        state, gain, change = local_table(3, WIDTH), local_table(3, WIDTH), local_table(3, WIDTH)
        for j in range(2):
            gain[j], change[j] = kalman.gain[j], kalman.change[j]
        small = Filter(*kalman[:4], state, gain, change, *kalman[7:])
        t, variance, squares, logs = _until_steady(small, 2, u, variance)
        for j in range(2):
            kalman.state[j], kalman.gain[j] = state[j], gain[j]
    else:
        t, variance, squares, logs = _until_steady(kalman, r, u, variance)
    if t < n:
        for j in range(r):
            kalman.theta[j] = kalman.gain[j] / variance
        squares += steady_squares(kalman, r, u, t) / variance
        logs += (n - t) * _log(variance)
    return squares / n, logs / n


@inlined
def _until_steady(
    kalman: Filter, r: int, u: Disturbances, variance: Lanes
) -> tuple[int, Lanes, Lanes, Lanes]:
    """The steps taken, the next variance, and the sums of weighted squares and log variances."""
    n, t, lowest = len(u.w), 0, variance
    squares = doublings = broadcast(0.0, WIDTH)
    product = broadcast(1.0, WIDTH)
    while t < n and still_changing(kalman.change, r):
        for _ in range(min(_STEPS_BETWEEN_CHECKS, n - t)):
            x = disturbance(u, t)
            error = x - kalman.state[0]
            weighted_error = error * (1.0 / variance)
            squares = fma(error, weighted_error, squares)
            product *= variance
            variance = advance(kalman, r, x, weighted_error, variance)
            lowest = where(variance >= lowest, lowest, variance)
            t += 1
        product, power = split_exponent(product)
        doublings += power
    # No true variance is below 1: where one has been, rounding error has taken over.
    squares = where(lowest > 0.99, squares, math.nan)
    return t, variance, squares, _log(product) + math.log(2) * doublings
