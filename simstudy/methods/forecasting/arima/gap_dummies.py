"""The likelihood through a few gaps, each of which is a dummy regressor with a flat prior.

The filter of a complete series runs over the filled differences and over each unknown's shape, and
least squares then takes the unknowns out. The result is that of `gap_filter`, but a step costs the
longest lag times the number of gaps, instead of that lag squared.
"""

import math
from typing import NamedTuple

import numpy as np

from simstudy.methods.forecasting.arima.gaps import MOST_DUMMIES, Gaps, triangle
from simstudy.methods.forecasting.arima.kalman import (
    STEPS_BETWEEN_CHECKS,
    WIDTH,
    Disturbances,
    Filter,
    advance,
    disturbance,
    settle,
    start,
)
from simstudy.methods.forecasting.arima.squares import LOWEST_VARIANCE
from simstudy.numerics.elementary import LOG_2, log
from simstudy.numerics.lanes import Lanes, Table, broadcast, fma, inlined, split_exponent, where

_NUDGE = 1e-30  # keeps a dummy's decaying errors from the denormal numbers, which are slow
# Least squares loses as many digits as it takes off a sum of squares. Finite differences spare 3.
_LEAST_LEFT = 1e-3


class _Layout(NamedTuple):
    """Where each part starts in `gaps.dummies`, after each dummy's last two errors."""

    products: int  # of the dummies' errors, as a lower triangle
    with_data: int
    states: int
    inputs: int  # for each shape
    state_size: int
    input_size: int


class _Step(NamedTuple):
    error: Lanes  # that of the differences
    weight: Lanes  # one over its variance
    gains: Table


@inlined
def dummies_are_quicker(gaps: Gaps, p: int, q: int) -> bool:
    """By the vectors that each way stores in an average step, with overheads fitted to timings."""
    k, size = len(gaps.starts), max(p + gaps.shapes.shape[1] - 1, q)
    in_registers = max(p, q) <= 2  # where the filter then keeps everything between gaps
    return not in_registers and k <= MOST_DUMMIES and k * (2 * q + k + 14) < 3 * size * size


@inlined
def sums_beside_dummies(
    kalman: Filter, gaps: Gaps, p: int, q: int, u: Disturbances
) -> tuple[Lanes, Lanes]:
    """As `sums_through_gaps`, but the squares are NaN where too few of their digits are left."""
    n, k, r, zero = len(u.w), len(gaps.starts), max(p, q), broadcast(0.0, WIDTH)
    at = _open(kalman, gaps, p, q)
    variance = lowest = start(kalman, p, q)
    squares, product, doublings, begun = zero, zero + 1.0, zero, 0
    gains, earlier = (
        kalman.gain,
        _Step(zero, zero, kalman.of_ar),
    )  # free once the filter has started
    for j in range(r + 1):
        earlier.gains[j] = 0.0
    for t in range(n):
        live = max(q, p - t)  # the later gains are zero, once the AR terms have all their points
        kalman.change[live] = gains[live] = 0.0
        if t % STEPS_BETWEEN_CHECKS == 0:
            settle(kalman.change, live)
            product, power = split_exponent(product)
            doublings += power
        x = disturbance(u, t)
        now = _Step(x - kalman.state[0], 1.0 / variance, gains)
        if begun < k and gaps.starts[np.uint64(begun)] == t:
            begun += 1
        for dummy in range(begun if (n - t) & 1 else 0):
            _take_two_steps(gaps, at, dummy, t, live, earlier, now)
        weighted = now.error * now.weight
        squares, product = fma(now.error, weighted, squares), product * variance
        variance = advance(kalman, live, x, weighted, variance, gains, earlier.gains)
        for j in range(live, r):
            kalman.state[j] = fma(kalman.phi[j], x, kalman.state[j + 1])
        lowest = where(lowest < variance, lowest, variance)
        gains, earlier = earlier.gains, now
    left, logs = _eliminate(gaps.dummies, at, k, squares, product, doublings)
    return where((lowest > LOWEST_VARIANCE) & (left > _LEAST_LEFT * squares), left, math.nan), logs


@inlined
def _open(kalman: Filter, gaps: Gaps, p: int, q: int) -> _Layout:
    """Clear the room. A dummy's inputs are its shape times the AR polynomial, and then zeros."""
    k, room, state_size = len(gaps.starts), gaps.dummies, max(p, q) + 2
    states = 3 * k + triangle(k)
    inputs, input_size = states + k * state_size, p + gaps.shapes.shape[1] + 1
    for entry in range(inputs):
        room[entry] = 0.0
    for shape in range(len(gaps.shapes)):
        at = inputs + shape * input_size
        for j in range(input_size):
            room[at + j] = _NUDGE
        for lag in range(gaps.shapes.shape[1]):
            size = gaps.shapes[shape, lag]
            if size != 0:
                room[at + lag] += size
                for j in range(p):
                    room[at + lag + 1 + j] = fma(-size, kalman.phi[j], room[at + lag + 1 + j])
    return _Layout(2 * k, states - k, states, inputs, state_size, input_size)


@inlined
def _take_two_steps(
    gaps: Gaps, at: _Layout, dummy: int, t: int, live: int, earlier: _Step, now: _Step
) -> None:
    """Filter one dummy through t - 1 and t. Storing is the slow part, and two at once halve it."""
    room, first, last = gaps.dummies, gaps.starts[np.uint64(dummy)], at.input_size - 1
    inputs = at.inputs + gaps.shape_at[np.uint64(first)] * at.input_size
    state, row = at.states + dummy * at.state_size, at.products + triangle(dummy)
    room[2 * dummy] = room[inputs + (min(t - 1 - first, last) if t > first else last)] - room[state]
    before = room[2 * dummy] * earlier.weight
    forecast = fma(earlier.gains[0], before, room[state + 1])
    room[2 * dummy + 1] = room[inputs + min(t - first, last)] - forecast
    after = room[2 * dummy + 1] * now.weight
    for j in range(live):
        later = fma(earlier.gains[j + 1], before, room[state + j + 2])
        room[state + j] = fma(now.gains[j], after, later)
    room[state + live] = room[state + live + 1] = 0.0
    for j in range(dummy + 1):
        room[row + j] = fma(after, room[2 * j + 1], fma(before, room[2 * j], room[row + j]))
    with_data = at.with_data + dummy
    room[with_data] = fma(after, now.error, fma(before, earlier.error, room[with_data]))


@inlined
def _eliminate(
    room: Table, at: _Layout, k: int, squares: Lanes, product: Lanes, doublings: Lanes
) -> tuple[Lanes, Lanes]:
    """The squares that the dummies leave, and the log variances with their log determinant."""
    for i in range(k):
        room[i] = _LEAST_LEFT * room[at.products + triangle(i) + i]
    for i in range(k - 1, -1, -1):
        row, with_data = at.products + triangle(i), room[at.with_data + i]
        weight = where(room[row + i] > room[i], 1.0 / room[row + i], math.nan)
        product, power = split_exponent(product * room[row + i])
        squares, doublings = fma(-with_data * weight, with_data, squares), doublings + power
        for j in range(i):
            fall, other = -room[row + j] * weight, at.products + triangle(j)
            room[at.with_data + j] = fma(fall, with_data, room[at.with_data + j])
            for m in range(j + 1):
                room[other + m] = fma(fall, room[row + m], room[other + m])
    return squares, fma(doublings, LOG_2, log(product))
