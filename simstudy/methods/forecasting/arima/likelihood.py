"""The conditional and the exact likelihood of a differenced series, at a point in each lane."""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.arima.gap_dummies import dummies_are_quicker, sums_beside_dummies
from simstudy.methods.forecasting.arima.gap_filter import sums_through_gaps
from simstudy.methods.forecasting.arima.gaps import Gaps
from simstudy.methods.forecasting.arima.kalman import (
    OBJECTIVE,
    VARIANCE,
    WIDTH,
    Disturbances,
    Filter,
    Order,
    expand,
    size_of,
)
from simstudy.methods.forecasting.arima.squares import conditional_squares, exact_sums
from simstudy.numerics.addresses import contents
from simstudy.numerics.arma import levinson_step
from simstudy.numerics.elementary import log, tanh
from simstudy.numerics.lanes import Lanes, as_set, borrowing, broadcast, fma, inlined, where

_LARGEST_PARTIAL = 1 - 1e-11  # tanh itself rounds to 1
_LEAST_VARIANCE = 1e-30  # keeps the likelihood of a perfect fit finite
_EVERY_LANE = 2**WIDTH - 1


class Series(NamedTuple):
    """A differenced series, as standardised residuals from any constant and regressors."""

    w: Floats
    regressors: Floats  # orthogonal, with a row for each point
    mean_unit: float  # the mean is this times its parameter
    period: int
    scale: float  # by what the residuals were divided
    gaps: Gaps | None
    scored: int  # how many differences the exact likelihood scores
    known: int  # how many of them no gap reaches, which the conditional one scores


class Problem(NamedTuple):
    """A model to fit. The search passes its series and its filter `by_address`."""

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
            c[first + k] = _LARGEST_PARTIAL * tanh(c[first + k])
            levinson_step(c, first, k, c[first + k], 1.0)


@borrowing
def evaluate(problem: Problem) -> None:
    """Fill in the filter's results at its parameters.

    The objective is minus the log-likelihood over n, without its constant (1 + log 2 pi) / 2.
    What takes the filter is inlined here, as handing it on costs more than a short series does.
    """
    series, kalman, order, exact = (
        problem.series,
        contents(problem.kalman),
        problem.order,
        problem.exact,
    )
    set_coefficients(problem)
    p, q = expand(kalman, order, series.period)
    first_slope, mean = size_of(order) - order.regressors, broadcast(0.0, WIDTH)
    if order.constant:
        mean = series.mean_unit * kalman.coefficients[first_slope - 1]
    u = Disturbances(series.w, mean, series.regressors, kalman.coefficients, first_slope)
    squares, logs, count = _sums(kalman, p, q, u, exact, series.gaps, series.scored)
    variance = kalman.results[VARIANCE] = fma(squares, 1 / count, _LEAST_VARIANCE)
    kalman.results[OBJECTIVE] = 0.5 * fma(logs, 1 / count, log(variance))


@inlined
def _sums(
    kalman: Filter, p: int, q: int, u: Disturbances, exact: bool, gaps: Gaps | None, scored: int
) -> tuple[Lanes, Lanes, int]:
    """The sum of weighted squared errors, that of their log variances, and how many there are."""
    zero = broadcast(0.0, WIDTH)
    if gaps is None:  # known when compiling, so each kind of series waits only for its own code
        if exact:
            return (*exact_sums(kalman, p, q, u), scored)
        return conditional_squares(kalman, p, q, u, None), zero, max(scored - p, 0)
    if exact:
        return (*_exact_with_gaps(kalman, gaps, p, q, u), scored)
    count = 0
    for t in range(p, len(u.w)):
        count += gaps.known[np.uint64(t)]
    return conditional_squares(kalman, p, q, u, gaps.known), zero, count


@inlined
def _exact_with_gaps(
    kalman: Filter, gaps: Gaps, p: int, q: int, u: Disturbances
) -> tuple[Lanes, Lanes]:
    """By dummies if they are quicker, and by the filter in each lane where they are not sound."""
    squares = logs = broadcast(math.nan, WIDTH)
    if dummies_are_quicker(gaps, p, q):
        squares, logs = sums_beside_dummies(kalman, gaps, p, q, u)
        if as_set(squares > 0) == _EVERY_LANE:
            return squares, logs
        for j in range(max(p, q)):
            kalman.state[j] = 0.0
    filtered = sums_through_gaps(kalman, gaps, p, q, u)
    return where(squares > 0, squares, filtered[0]), where(squares > 0, logs, filtered[1])
