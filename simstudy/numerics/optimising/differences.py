"""The gradient and Hessian by finite differences, with steps that suit each parameter's scale."""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.lanes import borrowing
from simstudy.numerics.optimising.problem import (
    AT_START,
    FUN,
    LEAST_SIZE,
    NEGLIGIBLE,
    ROUNDING,
    Problem,
    along_axis,
    assign,
    at_trial,
    size_of,
)

STEP = 1e-4
"""The fourth root of the precision, which balances rounding and truncation in a second difference.
A step should change the function by at most this share of its size, and bend it by the square."""

_LONGEST = 0.01  # of a parameter, or of 1: any longer, and an exponential is far from a parabola
_SHORTEST = 1e-12  # of a parameter, so that the step keeps a few digits
_FORWARD = 1e-3  # of a step, which puts a first difference near the square root of the precision
_TRIES = 8  # each changes a step by up to 1,000 times
_MISFIT = 0.01  # of the bend: a kink misses by 20% or more, and a smooth function by far less


class Model(NamedTuple):
    """A quadratic about x. It comes from two `offsets` for each parameter, with their `changes`."""

    gradient: Floats
    hessian: Floats
    offsets: Floats
    changes: Floats


@subroutine
def new_model(k: int) -> Model:
    return Model(np.zeros(k), np.zeros((k, k)), np.zeros((k, 2)), np.zeros((k, 2)))


@borrowing
def measure(problem: Problem, model: Model, size: float, accurately: bool) -> bool:
    """Fill the model, and say whether that could be done. A fixed parameter gets zeros."""
    k = len(problem.x)
    for i in range(k):
        if problem.low[i] == problem.high[i]:
            continue
        # The first look only has to point the way, so a step that is 30 times off will do.
        if not _measure_axis(problem, model, i, size, 3.0 if accurately else 30.0):
            return False
        if accurately:
            _lengthen(problem, model, i, size)
    for i in range(k):
        for j in range(i):
            first = _mixed(problem, model, i, j, 0)
            second = _mixed(problem, model, i, j, 1) if accurately or math.isinf(first) else first
            if math.isinf(first) or math.isinf(second):  # one corner may lie beyond a wall
                first = second = min(first, second)
            if math.isinf(first):
                return False
            model.hessian[i, j] = model.hessian[j, i] = (first + second) / 2
    return True


@borrowing
def _measure_axis(problem: Problem, model: Model, i: int, size: float, slack: float) -> bool:
    x, step = problem.x[i], problem.steps[i]
    longest = min(_LONGEST * max(abs(x), 1.0), (problem.high[i] - problem.low[i]) / 4)
    for _ in range(_TRIES):
        step = min(max(step, _SHORTEST * abs(x)), longest)
        if not _sample_axis(problem, model, i, step):
            longest = step / 100
            continue
        excess = _excess(model, i, step, size)
        problem.steps[i] = min(step / min(max(excess, 1e-3), 1e3), longest)
        is_shortest = step <= _SHORTEST * abs(x)
        if (excess <= slack or is_shortest) and (excess >= 1 / slack or step == longest):
            return True
        step = problem.steps[i]
    return False


@borrowing
def _excess(model: Model, i: int, step: float, size: float) -> float:
    """How many times too long the step is."""
    slope, curvature = abs(model.gradient[i]), abs(model.hessian[i, i])
    return step / STEP * max(math.sqrt(curvature / size), slope / size) if size > 0 else 1.0


@borrowing
def _lengthen(problem: Problem, model: Model, i: int, size: float) -> None:
    """Go beyond the longest step while that changes the derivatives by no more than rounding.

    That is so for a parameter in large units whose value is near 0, and not on an asymptote.
    """
    step = abs(model.offsets[i, 0])
    for _ in range(12):
        if _excess(model, i, step, size) > 0.1 or 40 * step > problem.high[i] - problem.low[i]:
            return
        slope, curvature = model.gradient[i], model.hessian[i, i]
        is_feasible = _sample_axis(problem, model, i, 10 * step)
        change = abs(model.gradient[i] - slope) + abs(model.hessian[i, i] - curvature) * step
        if not (is_feasible and change * step <= ROUNDING * size):
            _sample_axis(problem, model, i, step)
            return
        step = problem.steps[i] = 10 * step


@borrowing
def _sample_axis(problem: Problem, model: Model, i: int, step: float) -> bool:
    """The derivatives from a step to each side, or two to one side if the other is blocked."""
    x, found, last = problem.x[i], 0, 0.0
    for multiple in (1.0, -1.0, 2.0, -2.0):
        place = x + multiple * step
        if found == 2 or (abs(multiple) == 2 and multiple * last <= 0):
            continue
        if problem.low[i] <= place <= problem.high[i]:
            change = along_axis(problem, i, place - x) - problem.levels[FUN]
            if math.isfinite(change):
                model.offsets[i, found], model.changes[i, found] = place - x, change
                found, last = found + 1, multiple
    if found < 2:
        return False
    a, b = model.offsets[i, 0], model.offsets[i, 1]
    slope_a, slope_b = model.changes[i, 0] / a, model.changes[i, 1] / b
    model.hessian[i, i] = 2 * (slope_a - slope_b) / (a - b)
    model.gradient[i] = slope_a - model.hessian[i, i] * a / 2
    return math.isfinite(model.gradient[i])


@borrowing
def _mixed(problem: Problem, model: Model, i: int, j: int, side: int) -> float:
    a, b = model.offsets[i, side], model.offsets[j, side]
    if a == 0 or b == 0:
        return 0.0
    assign(problem.trial, problem.x)
    problem.trial[i] += a
    problem.trial[j] += b
    change = at_trial(problem) - problem.levels[FUN]
    mixed = (change - model.changes[i, side] - model.changes[j, side]) / a / b
    return mixed if math.isfinite(mixed) else math.inf


@borrowing
def update_gradient(problem: Problem, model: Model) -> bool:
    """By forward differences, less the bias that the model's curvature implies."""
    for i in range(len(problem.x)):
        if problem.low[i] == problem.high[i]:
            continue
        x = problem.x[i]
        step = max(_FORWARD * problem.steps[i], _SHORTEST * abs(x))
        step = (x + step if x + step <= problem.high[i] else x - step) - x
        change = along_axis(problem, i, step) - problem.levels[FUN]
        model.gradient[i] = change / step - model.hessian[i, i] * step / 2
        if not math.isfinite(model.gradient[i]):
            return False
    return True


@borrowing
def update_least_size(problem: Problem, model: Model) -> None:
    """A function whose minimum is 0 needs a size all the same.

    It is a negligible part of the first value, or of the cost of doubling each parameter if that
    is less. Either alone can be far too large after a poor start.
    """
    cost = 0.0
    for i in range(len(problem.x)):
        scale = max(abs(problem.x[i]), abs(problem.start[i]))
        cost += (abs(model.gradient[i]) + abs(model.hessian[i, i]) * scale) * scale
    if cost > 0:
        problem.levels[LEAST_SIZE] = NEGLIGIBLE * min(abs(problem.levels[AT_START]), cost)


@borrowing
def is_flat(problem: Problem, model: Model, i: int) -> bool:
    """Whether even the longest step bent the function by a hundredth of what was sought."""
    bend = abs(model.hessian[i, i]) * model.offsets[i, 0] * model.offsets[i, 0]
    return problem.low[i] < problem.high[i] and bend <= STEP * STEP * size_of(problem) / 100


@borrowing
def fits(problem: Problem, model: Model, size: float) -> bool:
    """Whether the model predicts a new point among its own. At a kink, or in noise, it does not."""
    k, x, trial = len(problem.x), problem.x, problem.trial
    for i in range(k):
        share = 0.3 + 0.4 * (0.618 * (i + 1) % 1)  # uneven, so that errors do not cancel
        trial[i] = x[i] + share * model.offsets[i, 0]
    error, allowed = at_trial(problem) - problem.levels[FUN], NEGLIGIBLE * size / 10
    for i in range(k):
        move = trial[i] - x[i]
        error -= model.gradient[i] * move
        allowed += _MISFIT * abs(model.hessian[i, i]) * move * move
        for j in range(k):
            error -= model.hessian[i, j] * move * (trial[j] - x[j]) / 2
    return abs(error) <= allowed
