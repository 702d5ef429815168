"""The Kalman filter through gaps, which must carry the state's whole covariance.

That is kept less the covariance that a pure moving average would have with no data, so a step only
shifts it and takes off a matrix of rank one, as in Cholesky's method for a banded matrix. At an
unscored difference the gain is the shape of its unknown, which adds one more matrix of rank one.
The state then also holds the rest of that unknown's effect, so it grows by the differences' span.
"""

import math
from typing import NamedTuple

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.arima.gaps import SCORED, Gaps, triangle
from simstudy.methods.forecasting.arima.kalman import (
    OBJECTIVE,
    VARIANCE,
    WIDTH,
    Disturbances,
    Filter,
    disturbance,
    start,
)
from simstudy.methods.forecasting.arima.squares import LOWEST_VARIANCE
from simstudy.numerics.elementary import LOG_2, log
from simstudy.numerics.lanes import Lanes, borrowing, broadcast, fma, inlined, split_exponent, where


class _Tally(NamedTuple):
    """The errors' variances multiply to `product * 2**doublings`."""

    squares: Lanes
    product: Lanes
    doublings: Lanes
    lowest: Lanes


@borrowing
def open_filter(kalman: Filter, gaps: Gaps, p: int, q: int) -> int:
    """Start from the stationary distribution. Returns how many states are uncertain.

    From here on `kalman.gamma` holds the autocovariances of the MA part.
    """
    phi, theta, gain, covariance = kalman.phi, kalman.theta, kalman.gain, gaps.covariance
    variance, active = start(kalman, p, q), max(p, q)
    r = max(p + gaps.shapes.shape[1] - 1, q, 2)
    for j in range(active, r + 1):
        phi[j] = kalman.state[j] = 0.0
    for entry in range(triangle(active), triangle(r + 1)):
        covariance[entry] = 0.0
    for i in range(active - 1, -1, -1):
        with_x = fma(variance, phi[i], gain[i])
        for j in range(i + 1):
            later = covariance[triangle(i + 1) + j + 1]
            covariance[triangle(i) + j] = fma(with_x, phi[j], fma(phi[i], gain[j], later))
    for lag in range(r + 1):
        kalman.gamma[lag] = theta[lag - 1] if 0 < lag <= q else broadcast(lag == 0, WIDTH)
        for j in range(q - lag):
            kalman.gamma[lag] = fma(theta[j], theta[j + lag], kalman.gamma[lag])
    return active


@inlined
def take_in(
    kalman: Filter, gaps: Gaps, p: int, q: int, active: int, shape: int, x: Lanes
) -> tuple[Lanes, Lanes, int]:
    """One step. Returns x's error, its variance, and how many states are then uncertain.

    After a scored step, that many entries of `kalman.gain` are the states' responses to the error.
    """
    state, gain, with_error, covariance = kalman.state, kalman.gain, kalman.change, gaps.covariance
    error, variance = x - state[0], covariance[0] + kalman.gamma[0]
    weight, after = 1.0 / variance, max(q, active - 1)
    for i in range(after):
        with_error[i] = covariance[triangle(i + 1)] + kalman.gamma[i + 1]
        gain[i] = with_error[i] * weight
    for i in range(max(p, active)):
        state[i] = fma(kalman.phi[i], x, state[i + 1])
    for i in range(after):
        state[i], fall, row = fma(gain[i], error, state[i]), -with_error[i], triangle(i)
        for j in range(i + 1):
            covariance[row + j] = fma(fall, gain[j], covariance[row + i + 2 + j])
    for entry in range(triangle(after), triangle(active)):
        covariance[entry] = 0.0
    if shape == SCORED:
        return error, variance, after

    # What the gain is to be, the unknown's shape times the AR polynomial, less what it was.
    span, excess = gaps.shapes.shape[1] - 1, with_error
    active = max(p + span, q)
    for i in range(active):
        excess[i] = -gain[i] if i < after else broadcast(0.0, WIDTH)
    for lag in range(span + 1):
        size = gaps.shapes[shape, lag]
        if size != 0:
            if lag:
                excess[lag - 1] += size
            for j in range(p):
                excess[lag + j] = fma(-size, kalman.phi[j], excess[lag + j])
    for i in range(active):
        state[i], rise, row = fma(excess[i], error, state[i]), excess[i] * variance, triangle(i)
        for j in range(i + 1):
            covariance[row + j] = fma(rise, excess[j], covariance[row + j])
    return error, variance, active


@inlined
def sums_through_gaps(
    kalman: Filter, gaps: Gaps, p: int, q: int, u: Disturbances
) -> tuple[Lanes, Lanes]:
    """The sum of the scored squared errors over their variances, and that of the log variances."""
    t, active, zero = 0, open_filter(kalman, gaps, p, q), broadcast(0.0, WIDTH)
    tally = _Tally(zero, zero + 1.0, zero, zero + 1.0)
    while t < len(u.w):
        shape = gaps.shape_at[t]
        if shape == SCORED and max(p, active) <= 2:
            t, tally = _until_a_gap(kalman, gaps, u, t, tally)
        else:
            error, variance, active = take_in(kalman, gaps, p, q, active, shape, disturbance(u, t))
            if shape == SCORED:
                tally = _count(tally, error, variance)
            t += 1
    squares = where(tally.lowest > LOWEST_VARIANCE, tally.squares, math.nan)
    return squares, fma(tally.doublings, LOG_2, log(tally.product))


@inlined
def _until_a_gap(
    kalman: Filter, gaps: Gaps, u: Disturbances, t: int, tally: _Tally
) -> tuple[int, _Tally]:
    """`take_in` for two states, in registers."""
    covariance, of_ma, phi = gaps.covariance, kalman.gamma, kalman.phi
    forecast, carried = kalman.state[0], kalman.state[1]
    first, cross, second = covariance[0], covariance[1], covariance[2]
    while t < len(u.w) and gaps.shape_at[t] == SCORED:
        x, variance, with_error = disturbance(u, t), first + of_ma[0], cross + of_ma[1]
        error, weight = x - forecast, 1.0 / variance
        tally = _count(tally, error, variance)
        gain, last_gain = with_error * weight, of_ma[2] * weight
        forecast = fma(gain, error, fma(phi[0], x, carried))
        carried = fma(last_gain, error, phi[1] * x)
        first = fma(-with_error * with_error, weight, second)
        cross, second = -of_ma[2] * gain, -of_ma[2] * last_gain
        t += 1
    kalman.state[0], kalman.state[1] = forecast, carried
    covariance[0], covariance[1], covariance[2] = first, cross, second
    return t, tally


@inlined
def _count(tally: _Tally, error: Lanes, variance: Lanes) -> _Tally:
    product, power = split_exponent(tally.product * variance)
    return _Tally(
        fma(error, error * (1.0 / variance), tally.squares),
        product,
        tally.doublings + power,
        where(tally.lowest < variance, tally.lowest, variance),
    )


@borrowing
def one_step_errors(
    kalman: Filter, gaps: Gaps, p: int, q: int, x: Floats, deviations: Floats
) -> int:
    """Replace the differences by their errors, and fill in their standard deviations.

    Returns how many states are uncertain after them.
    """
    active = open_filter(kalman, gaps, p, q)
    for t in range(len(x)):
        error, variance, active = take_in(
            kalman, gaps, p, q, active, gaps.shape_at[t], broadcast(x[t], WIDTH)
        )
        kalman.results[OBJECTIVE], kalman.results[VARIANCE] = error, variance
        x[t], deviations[t] = kalman.results[OBJECTIVE, 0], math.sqrt(kalman.results[VARIANCE, 0])
    return active
