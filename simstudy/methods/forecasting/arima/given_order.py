"""The fit of one given order: the highest of the likelihood's maxima that several starts find."""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.arima.candidates import (
    Candidate,
    conditional_fit,
    exact_fit,
    fit_without_terms,
    unfitted,
)
from simstudy.methods.forecasting.arima.estimation import (
    SMALLEST_ROOT,
    back_from_the_edge,
    clear_of_unit_circle,
    fill_covariance,
    make_invertible,
    pull_inside,
)
from simstudy.methods.forecasting.arima.kalman import Filter, Order, size_of
from simstudy.methods.forecasting.arima.likelihood import Problem, Series
from simstudy.methods.forecasting.arima.optimizer import STANDARD, THOROUGH, minimize, place
from simstudy.methods.forecasting.arima.ridge import (
    FACTORS,
    along_ridge,
    fit_without_pair,
    has_ridge,
    scan_ridge,
    set_start,
)
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.elementary import artanh, tanh

# The first two AR parameters (as the exact likelihood takes them) and the first MA coefficient:
# one root at 1 / 0.9, as a wandering level gives, and two close to 1, as a trend does.
_NEAR_CANCELLING = ((1.5, 0.0, -0.95), (4.0, -2.0, -0.9))
# These two are in log-likelihood.
_HOPELESS = 300.0  # a start that ends so far behind a sound fit is not polished
_CLEARLY_HIGHER = 2.0  # noise alone often puts a slightly higher maximum on the unit circle
# The scan moves one root alone, so a peak may gain this less b^2 times what it promises.
_UNDERSTATED = 2.4
_SAME_PEAK = 0.4  # a start this near a maximum along the ridge would only find it again
_AT_THE_END = 3.0  # a first AR parameter above this puts a root within 0.005 of 1
_FROM_NEARBY = THOROUGH._replace(tolerance=1e-10)  # the ridge's peaks are low and smooth


class Peak(NamedTuple):
    x: Floats
    objective: float
    sound: bool  # its roots are clear of the unit circle


@subroutine
def _near_cancelling(order: Order, start: int, seasonal: bool) -> Floats:
    """A start at which the ordinary or the seasonal AR and MA parts both have a root near 1."""
    first_ar, second_ar, first_ma = _NEAR_CANCELLING[start]
    first, count = (order.p + order.q, order.P) if seasonal else (0, order.p)
    x = unfitted(order).x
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
def _higher(problem: Problem, best: Peak, x: Floats, objective: float, bar: float) -> Peak:
    """The best peak so far, or that at x. To win, one on the unit circle must also pass `bar`."""
    make_invertible(x, problem.order)
    sound = clear_of_unit_circle(problem, x)
    if (objective < best.objective and (sound or objective < bar)) or math.isnan(best.objective):
        return Peak(x, objective, sound)
    return best


@subroutine
def _climb_from_afar(problem: Problem, best: Peak, x: Floats, bar: float) -> Peak:
    order, target = problem.order, _target(problem.order, min(bar, best.objective))
    rival, converged = minimize(problem, x, STANDARD, target)
    make_invertible(x, order)
    if best.sound and rival > best.objective + _HOPELESS / problem.series.scored:
        return best
    if not clear_of_unit_circle(problem, x):
        rival = minimize(problem, x, THOROUGH, target)[0]
    elif rival < best.objective or not (converged or target < math.inf):
        rival = minimize(problem, x, THOROUGH, _target(order, best.objective))[0]
    return _higher(problem, best, x, rival, bar)


@subroutine
def _climb_from_ridge(problem: Problem, best: Peak, smaller: Candidate, bar: float) -> Peak:
    order, n = problem.order, problem.series.scored
    offsets, gains = scan_ridge(problem, smaller)
    found = artanh(-best.x[order.p]) if order.q == 1 else best.x[0]  # artanh of its own b
    for i in range(FACTORS):
        along = along_ridge(i, n)
        b = tanh(along)
        to_beat = min(bar, best.objective) if abs(b) * SMALLEST_ROOT > 1 else best.objective
        if (
            gains[i] >= max(gains[max(i - 1, 0)], gains[min(i + 1, FACTORS - 1)])
            and smaller.objective - (_UNDERSTATED - b * b) * gains[i] < to_beat
            and not abs(along - found) < _SAME_PEAK
        ):
            x = np.empty(len(best.x))
            set_start(order, n, smaller.x, along, offsets[i], x)
            rival = minimize(problem, x, _FROM_NEARBY, to_beat)[0]
            best = _higher(problem, best, x, rival, bar)
    return best


@subroutine
def _try_cancelling(problem: Problem, x: Floats, objective: float) -> Floats:
    """The maximum so far, or a higher one at which AR and MA roots nearly cancel.

    Needless terms put one there. So does a trend, a fixed season or a difference too many, out of
    reach from white noise.
    """
    order, n = problem.order, problem.series.scored
    best = Peak(x, objective, clear_of_unit_circle(problem, x))
    bar = objective - _CLEARLY_HIGHER / n if best.sound else objective
    settled = False
    if min(order.p, order.q) == 1:
        smaller = fit_without_pair(problem)
        if has_ridge(smaller, objective, n):
            best = _climb_from_ridge(problem, best, smaller, bar)
            # With no more terms than the starts below set, they would lead to that end again.
            at_the_end = best.x[0] > _AT_THE_END and order.p <= 2 and order.q == 1
            settled = best.sound or at_the_end
    for seasonal, ar, ma in ((False, order.p, order.q), (True, order.P, order.Q)):
        if ar and ma and (seasonal or not settled):
            for start in range(len(_NEAR_CANCELLING)):
                best = _climb_from_afar(
                    problem, best, _near_cancelling(order, start, seasonal), bar
                )
    return best.x


@subroutine
def fit_order(series: Series, kalman: Filter, order: Order) -> Candidate:
    """The maximum of the exact likelihood for one model, however near the unit circle."""
    if size_of(order) == order.constant + order.regressors:
        return fit_without_terms(series, kalman, order)
    problem, start = Problem(series, kalman, order, True), conditional_fit(series, kalman, order)
    pull_inside(start.x, order)
    fit = exact_fit(series, kalman, start, True)
    x, objective = fit.x, minimize(problem, fit.x, THOROUGH, math.inf)[0]
    if not (start.converged and math.isfinite(objective) and clear_of_unit_circle(problem, x)):
        # Such a maximum is often a false one. Start again from white noise, freeing the parameters
        # all at once, and then one after another.
        for freed_first in (len(x), 1):
            other, target = unfitted(order).x, _target(order, objective)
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
