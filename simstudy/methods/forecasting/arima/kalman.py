"""The Kalman filter of a stationary ARMA model, with a model in each lane.

The model does not change with time, so the state's covariance changes by a matrix of rank one at
each step, and a step costs O(r) instead of O(r^2) (Morf, Sidhu and Kailath 1974; Melard 1984).
Variances are in units of the innovation variance.
"""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics.arma import fill_autocovariances
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.lanes import (
    Lanes,
    Mask,
    Table,
    any_lane,
    broadcast,
    fma,
    has_wide_registers,
    inlined,
    new_table,
    where,
)

WIDTH = 16 if has_wide_registers() else 8
"""Two registers on x86, so that a filter of two states fits in them. No result depends on it."""
OBJECTIVE, VARIANCE = range(2)
REGISTER_STATES = 5  # the search's largest p and q; smaller states are padded with zeros
REGISTER_ROWS = REGISTER_STATES + 1
STEPS_BETWEEN_CHECKS = 8  # on whether it has settled; a product of so many variances is finite
_LARGEST_VARIANCE = 1e13  # beyond this, rounding error swamps the later variances, which are near 1
_SETTLED = 1e-14  # a change in the covariance below this is lost in the rounding of a variance of 1


class Order(NamedTuple):
    """How many coefficients of each kind a model has, in the order in which they are stored."""

    p: int
    q: int
    P: int
    Q: int
    constant: int
    regressors: int


class Disturbances(NamedTuple):
    """The ARMA part of a series: w less a mean and its regressors' effect, in each lane."""

    w: Floats
    mean: Lanes
    regressors: Floats  # a row for each point
    coefficients: Table
    first_slope: int  # where in those the regressors' begin


class Filter(NamedTuple):
    parameters: Table  # as the optimiser sees them
    coefficients: Table
    phi: Table  # the AR polynomial times the seasonal one
    theta: Table
    state: Table  # state[0] is the next forecast
    gain: Table  # Kalman's gain less phi, times the error's variance
    change: Table  # the covariance next falls by change change' over the error's variance
    of_ar: Table  # the autocovariances of the AR part alone
    gamma: Table
    results: Table  # of the last run, in the rows OBJECTIVE and VARIANCE


@inlined
def size_of(order: Order) -> int:
    return order.p + order.q + order.P + order.Q + order.constant + order.regressors


@inlined
def disturbance(u: Disturbances, t: int) -> Lanes:
    x = u.w[np.uint64(t)] - u.mean
    for j in range(u.regressors.shape[1]):
        x = fma(-u.regressors[np.uint64(t), j], u.coefficients[u.first_slope + j], x)
    return x


@subroutine
def new_filter(largest: Order, period: int, lost: int) -> Filter:
    """A filter with room for any model up to this order, whose differences use `lost` points."""
    rows = (
        2 * (largest.p + largest.q + period * (largest.P + largest.Q)) + lost + STEPS_BETWEEN_CHECKS
    )
    return Filter(
        parameters=new_table(size_of(largest) + 1, WIDTH),
        coefficients=new_table(size_of(largest) + 1, WIDTH),
        phi=new_table(rows, WIDTH),
        theta=new_table(rows, WIDTH),
        state=new_table(rows, WIDTH),
        gain=new_table(rows, WIDTH),
        change=new_table(rows, WIDTH),
        of_ar=new_table(rows, WIDTH),
        gamma=new_table(rows, WIDTH),
        results=new_table(2, WIDTH),
    )


@inlined
def expand(kalman: Filter, order: Order, period: int) -> tuple[int, int]:
    """Multiply the coefficients out into phi and theta, clear the state, and give their degrees."""
    p, q = order.p + period * order.P, order.q + period * order.Q
    c, phi, theta = kalman.coefficients, kalman.phi, kalman.theta
    for j in range(max(p, q, REGISTER_STATES) + 1):
        phi[j] = theta[j] = kalman.state[j] = kalman.gain[j] = kalman.change[j] = 0.0
        if j < order.p:
            phi[j] = c[j]
        if j < order.q:
            theta[j] = c[order.p + j]
    for season in range(order.P):
        lag, seasonal = (season + 1) * period, c[order.p + order.q + season]
        phi[lag - 1] += seasonal
        for j in range(order.p):
            phi[lag + j] -= seasonal * c[j]
    for season in range(order.Q):
        lag, seasonal = (season + 1) * period, c[order.p + order.q + order.P + season]
        theta[lag - 1] += seasonal
        for j in range(order.q):
            theta[lag + j] += seasonal * c[order.p + j]
    return p, q


@inlined
def start(kalman: Filter, p: int, q: int) -> Lanes:
    """Start from the stationary distribution. Returns the first error's variance."""
    r, phi, of_ar, gamma = max(p, q), kalman.phi, kalman.of_ar, kalman.gamma
    fill_autocovariances(phi, p, kalman.theta, q, r, of_ar, gamma)
    for j in range(r):
        covariance = gamma[j + 1]
        for i in range(min(j, p)):
            covariance = fma(-phi[i], gamma[j - i], covariance)
        kalman.change[j] = covariance
        kalman.gain[j] = fma(-phi[j], gamma[0], covariance)
    # Where MA roots cancel AR ones the variance is modest, but is a difference of far larger terms.
    trusted = (gamma[0] < _LARGEST_VARIANCE) & (of_ar[0] < _LARGEST_VARIANCE)
    return where(trusted, gamma[0], math.nan)


@inlined
def advance(
    kalman: Filter,
    r: int,
    x: Lanes,
    weighted_error: Lanes,
    variance: Lanes,
    gains: Table,
    next_gains: Table,
) -> Lanes:
    """Take in x, given its error over that error's variance. Returns the next variance.

    The next gains may overwrite these.
    """
    leading = kalman.change[0]
    partial = leading * (1.0 / variance)
    for j in range(r):
        gain, change = gains[j], kalman.change[j + 1]
        kalman.state[j] = fma(gain, weighted_error, fma(kalman.phi[j], x, kalman.state[j + 1]))
        next_gains[j] = fma(-partial, change, gain)
        kalman.change[j] = fma(-partial, gain, change)
    return fma(-leading * leading, 1.0 / variance, variance)


@inlined
def settle(change: Table, r: int) -> Mask:
    """The lanes whose covariance still changes. In the others it is then held fixed."""
    size = broadcast(0.0, WIDTH)
    for j in range(r):
        size = fma(change[j], change[j], size)
    if any_lane(size < _SETTLED):
        for j in range(r):  # a settled lane would go on to slow, denormal numbers
            change[j] = where(size < _SETTLED, 0.0, change[j])
    return size >= _SETTLED
