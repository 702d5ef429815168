"""The filter's sums of squared errors over a whole series, where a fit spends most of its time.

The exact filter turns to a quicker loop once its gain has settled in every lane. That loop does the
same arithmetic, so a lane's result does not depend on its neighbours, nor on how many there are.
"""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Booleans
from simstudy.methods.forecasting.arima.kalman import (
    REGISTER_ROWS,
    REGISTER_STATES,
    STEPS_BETWEEN_CHECKS,
    WIDTH,
    Disturbances,
    Filter,
    advance,
    disturbance,
    settle,
    start,
)
from simstudy.numerics.elementary import LOG_2, log
from simstudy.numerics.lanes import (
    Lanes,
    Table,
    any_lane,
    broadcast,
    fma,
    inlined,
    local_table,
    split_exponent,
    where,
)

LOWEST_VARIANCE = 0.99
"""No error's true variance is below 1: where one is below this, rounding error has taken over."""


class Two(NamedTuple):
    """A state of size two, in a form in which each forecast follows the last in one operation.

    Its second entry is `carried` less `fall` times the `previous` forecast.
    """

    forecast: Lanes
    carried: Lanes
    fall: Lanes
    previous: Lanes


@inlined
def conditional_squares(
    kalman: Filter, p: int, q: int, u: Disturbances, known: Booleans | None
) -> Lanes:
    """Given the first p points and no errors before them. A point not `known` has no error."""
    zero = broadcast(0.0, WIDTH)
    for t in range(min(p, len(u.w))):
        x = _known_or(zero, u, known, t)
        for j in range(t + 1):
            kalman.state[j] = fma(kalman.phi[p - 1 - t + j], x, kalman.state[j])
    two = Two(kalman.state[0], kalman.state[1], zero, zero)
    return _steady(kalman, max(p, q), two, kalman.theta, zero + 1.0, u, known, p, zero)


@inlined
def exact_sums(kalman: Filter, p: int, q: int, u: Disturbances) -> tuple[Lanes, Lanes]:
    """The sum of the squared errors over their variances, and that of those variances' logs."""
    n, r, t, zero = len(u.w), max(p, q), 0, broadcast(0.0, WIDTH)
    variance = lowest = start(kalman, p, q)
    two, squares = Two(zero, zero, zero, zero), zero
    # The variances up to a lane's settling multiply to product * 2**doublings.
    product, doublings, unsettled = zero + 1.0, zero, zero
    gains, weights = kalman.of_ar, kalman.gamma  # free once the filter has started
    while t < n:
        changing = settle(kalman.change, r)
        if not any_lane(changing):
            break
        end, longer = min(t + STEPS_BETWEEN_CHECKS, n), product
        if r <= 2:  # `advance` again, in two loops that each fit in the registers
            gain, leading, trailing = kalman.gain[0], kalman.change[0], kalman.change[1]
            weight = _inverse(variance, zero)
            for step in range(end - t):
                gains[step], weights[step], fall = gain, weight, -leading * weight
                longer, weight = longer * variance, _inverse(variance, leading)
                variance = fma(fall, leading, variance)
                gain, leading = fma(fall, trailing, gain), fma(fall, gain, trailing)
                trailing = fall * kalman.gain[1]
                lowest = where(lowest < variance, lowest, variance)
            kalman.gain[0], kalman.change[0], kalman.change[1] = gain, leading, trailing
            for step in range(end - t):
                x, weight, phi = disturbance(u, t + step), weights[step], kalman.phi
                error = x - two.forecast
                squares = fma(error, error * weight, squares)
                two = _take_in(two, x, phi[0], phi[1], gains[step], kalman.gain[1], weight)
        else:
            for now in range(t, end):
                x = disturbance(u, now)
                error = x - kalman.state[0]
                weighted_error = error * (1.0 / variance)
                squares = fma(error, weighted_error, squares)
                longer *= variance
                variance = advance(kalman, r, x, weighted_error, variance, kalman.gain, kalman.gain)
                lowest = where(lowest < variance, lowest, variance)
        product, power = split_exponent(where(changing, longer, product))
        doublings += power
        unsettled, t = where(changing, end, unsettled), end
    weight = _inverse(variance, zero) if r <= 2 else 1.0 / variance
    squares = _steady(kalman, r, two, kalman.gain, weight, u, None, t, squares)
    logs = fma(n - unsettled, log(variance), fma(doublings, LOG_2, log(product)))
    return where(lowest > LOWEST_VARIANCE, squares, math.nan), logs


@inlined
def _inverse(variance: Lanes, leading: Lanes) -> Lanes:
    """One over the next variance, by a division that need not wait for the last one."""
    return variance / ((variance - leading) * (variance + leading))


@inlined
def _steady(
    kalman: Filter,
    r: int,
    two: Two,
    gain: Table,
    weight: Lanes,
    u: Disturbances,
    known: Booleans | None,
    first: int,
    squares: Lanes,
) -> Lanes:
    """Add the weighted squared errors from `first` on, with theta fixed at `gain * weight`."""
    phi = kalman.phi
    if r <= 2:
        phi0, phi1, gain0, gain1 = phi[0], phi[1], gain[0], gain[1]
        for t in range(first, len(u.w)):
            x = _known_or(two.forecast, u, known, t)
            error = x - two.forecast
            squares = fma(error, error * weight, squares)
            two = _take_in(two, x, phi0, phi1, gain0, gain1, weight)
        return squares
    if r > REGISTER_STATES:
        return _squares(kalman.state, r, phi, gain, weight, u, known, first, squares)
    state = local_table(REGISTER_ROWS, WIDTH)
    for j in range(REGISTER_STATES):
        state[j] = kalman.state[j]
    if r == 3:  # by far the commonest size in a search
        return _squares(state, 3, phi, gain, weight, u, known, first, squares)
    return _squares(state, REGISTER_STATES, phi, gain, weight, u, known, first, squares)


@inlined
def _squares(
    state: Table,
    r: int,
    phi: Table,
    gain: Table,
    weight: Lanes,
    u: Disturbances,
    known: Booleans | None,
    first: int,
    squares: Lanes,
) -> Lanes:
    for t in range(first, len(u.w)):
        x = _known_or(state[0], u, known, t)
        error = x - state[0]
        weighted_error = error * weight
        squares = fma(error, weighted_error, squares)
        for j in range(r):
            state[j] = fma(gain[j], weighted_error, fma(phi[j], x, state[j + 1]))
    return squares


@inlined
def _take_in(
    two: Two, x: Lanes, phi0: Lanes, phi1: Lanes, gain0: Lanes, gain1: Lanes, weight: Lanes
) -> Two:
    theta0, theta1 = gain0 * weight, gain1 * weight
    rest = fma(-two.fall, two.previous, fma(phi0 + theta0, x, two.carried))
    return Two(fma(-theta0, two.forecast, rest), (phi1 + theta1) * x, theta1, two.forecast)


@inlined
def _known_or(otherwise: Lanes, u: Disturbances, known: Booleans | None, t: int) -> Lanes:
    if known is None:
        return disturbance(u, t)
    return disturbance(u, t) if known[np.uint64(t)] else otherwise
