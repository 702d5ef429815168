"""Fitting one model: from conditional least squares to the exact likelihood and standard errors."""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.arima.kalman import OBJECTIVE, VARIANCE, Order
from simstudy.methods.forecasting.arima.likelihood import Problem, evaluate, set_coefficients
from simstudy.methods.forecasting.arima.optimizer import (
    PAIRS,
    STANDARD,
    inverse_hessian,
    place,
    slope_of,
    straddle,
)
from simstudy.numerics.arma import roots_beyond, step_down
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.elementary import artanh
from simstudy.numerics.lanes import borrowing, inlined
from simstudy.numerics.sums import dot

SMALLEST_ROOT = 1.01  # that `auto.arima` accepts
_NEAR_ONE = 2.65  # the parameter of a partial autocorrelation of 0.99
# Steps this small give up little likelihood, and so many shrink any parameter to about a third.
_RETREAT, _MOST_RETREATS = 0.999, 1000
# A start nearer the unit circle than this lies where tanh is too flat for a search to move.
_SAFE_ROOT = 1.0005


@subroutine
def to_exact_parameters(x: Floats, order: Order) -> bool:
    """Make coefficients a start for the exact likelihood; False if they are not stationary."""
    if not _to_partials(x, order):
        return False
    make_invertible(x, order)
    return True


@borrowing
def _to_partials(x: Floats, order: Order) -> bool:
    for first, count in ((0, order.p), (order.p + order.q, order.P)):
        if not step_down(x[first : first + count]):
            return False
        for i in range(first, first + count):
            x[i] = artanh(x[i])
    return True


@subroutine
def pull_inside(x: Floats, order: Order) -> None:
    """Shrink AR coefficients until they are safely stationary."""
    work = np.empty(len(x))
    for first, count in ((0, order.p), (order.p + order.q, order.P)):
        phi, shrinkage = x[first : first + count], 1e-3
        while not roots_beyond(phi, -1.0, _SAFE_ROOT, work) and shrinkage < 1e6:
            factor = 1.0
            for i in range(count):
                factor /= 1 + shrinkage
                phi[i] *= factor
            shrinkage *= 2


@subroutine
def make_invertible(x: Floats, order: Order) -> None:
    """Move the MA roots outside the unit circle, which leaves the exact likelihood as it is."""
    work = np.empty(len(x))
    for first, count in ((order.p, order.q), (order.p + order.q + order.P, order.Q)):
        if count and not roots_beyond(x[first : first + count], 1.0, 1.0, work):
            _reflect_roots(x[first : first + count])


@subroutine
def _reflect_roots(theta: Floats) -> None:
    q = len(theta)
    roots, product = np.empty((q, 2)), np.empty((q + 1, 2))
    _find_inverse_roots(theta, roots)
    product[0, 0], product[0, 1] = 1.0, 0.0
    for i in range(q):
        size = roots[i, 0] * roots[i, 0] + roots[i, 1] * roots[i, 1]
        scale = -1.0 / size if size > 1 else -1.0
        product[i + 1, 0] = product[i + 1, 1] = 0.0
        for j in range(i, -1, -1):
            real, imaginary = _times(roots[i, 0], roots[i, 1], product[j, 0], product[j, 1])
            product[j + 1, 0] += scale * real
            product[j + 1, 1] += scale * imaginary
    for i in range(q):
        theta[i] = product[i + 1, 0]


@borrowing
def _find_inverse_roots(theta: Floats, roots: Floats) -> None:
    """The roots of z^q + theta[0] z^(q-1) + ..., by the method of Durand and Kerner."""
    q, x, y = len(theta), 1.0, 0.0
    for i in range(q):  # their usual start: powers of a number that is not real, nor a root of 1
        x, y = _times(x, y, 0.4, 0.9)
        roots[i, 0], roots[i, 1] = x, y
    for _ in range(500):  # simple roots take some tens of rounds, and repeated ones never rest
        movement = 0.0
        for i in range(q):
            x, y, value, others = roots[i, 0], roots[i, 1], (1.0, 0.0), (1.0, 0.0)
            for j in range(q):
                real, imaginary = _times(value[0], value[1], x, y)
                value = real + theta[j], imaginary
                if j != i:
                    others = _times(others[0], others[1], x - roots[j, 0], y - roots[j, 1])
            size = others[0] * others[0] + others[1] * others[1]
            real, imaginary = _times(value[0], value[1], others[0] / size, -others[1] / size)
            roots[i, 0], roots[i, 1] = x - real, y - imaginary
            movement += abs(real) + abs(imaginary)
        if not movement > 1e-13:
            return


@inlined
def _times(a: float, b: float, c: float, d: float) -> tuple[float, float]:
    """(a + bi)(c + di). Numba's complex numbers take far longer to compile."""
    return a * c - b * d, a * d + b * c


@borrowing
def fill_coefficients(problem: Problem, x: Floats, coefficients: Floats) -> None:
    place(problem.kalman.parameters, x)
    set_coefficients(problem)
    for i in range(len(x)):
        coefficients[i] = problem.kalman.coefficients[i, 0]


@subroutine
def clear_of_unit_circle(problem: Problem, x: Floats) -> bool:
    """Whether every AR and MA root, in the ordinary lag, has a modulus above 1.01."""
    order, seasonal = problem.order, 1.0
    for _ in range(problem.series.period):  # not a power, which each system rounds in its own way
        seasonal *= SMALLEST_ROOT
    coefficients, work, first = np.empty(len(x)), np.empty(len(x)), 0
    fill_coefficients(problem, x, coefficients)
    for count, sign, radius in (
        (order.p, -1.0, SMALLEST_ROOT),
        (order.q, 1.0, SMALLEST_ROOT),
        (order.P, -1.0, seasonal),
        (order.Q, 1.0, seasonal),
    ):
        if not roots_beyond(coefficients[first : first + count], sign, radius, work):
            return False
        first += count
    return True


@subroutine
def fill_covariance(problem: Problem, x: Floats, covariance: Floats) -> bool:
    """The coefficients', from the observed information; False unless each variance is positive."""
    k, kalman = len(x), problem.kalman
    of_parameters, jacobian, row = inverse_hessian(problem, x), np.empty((k, k)), np.empty(k)
    for first in range(0, k, PAIRS):
        pairs = min(PAIRS, k - first)
        place(kalman.parameters, x)
        straddle(kalman.parameters, first, pairs, STANDARD.step)
        set_coefficients(problem)
        for pair in range(pairs):
            for i in range(k):
                jacobian[i, first + pair] = slope_of(kalman.coefficients, i, pair, STANDARD.step)
    valid = True
    for i in range(k):
        for j in range(k):
            row[j] = dot(jacobian[i], 0, of_parameters[j], 0, k)
        for j in range(k):
            covariance[i, j] = dot(row, 0, jacobian[j], 0, k) / problem.series.scored
        valid &= 0 < covariance[i, i] < math.inf
    return valid


@borrowing
def variance_at(problem: Problem, x: Floats) -> float:
    place(problem.kalman.parameters, x)
    evaluate(problem)
    return problem.kalman.results[VARIANCE, 0]


@borrowing
def back_from_the_edge(problem: Problem, x: Floats) -> float:
    """The objective at x, after any retreat from the unit circle that computing it needs.

    With almost no noise a search ends where rounding error is about to take over, and the
    invertible twin of that model may lie just beyond.
    """
    order = problem.order
    for _ in range(_MOST_RETREATS):
        if not math.isnan(variance_at(problem, x)):
            break
        for first, count in ((0, order.p), (order.p + order.q, order.P)):
            for i in range(first, first + count):
                if abs(x[i]) > _NEAR_ONE:
                    x[i] *= _RETREAT
    return problem.kalman.results[OBJECTIVE, 0]
