"""The search for a smooth function: a measured Hessian, then cheap BFGS steps, in turn."""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.lanes import borrowing
from simstudy.numerics.optimising.differences import (
    Model,
    fits,
    measure,
    update_gradient,
    update_least_size,
)
from simstudy.numerics.optimising.problem import (
    AT_START,
    FUN,
    NEGLIGIBLE,
    ROUNDING,
    Problem,
    accept,
    assign,
    at_trial,
    size_of,
)
from simstudy.numerics.optimising.quadratic import aim, learn, make_convex

_ROUNDS = 100  # a likelihood takes 2 to 5, and Rosenbrock's valley in 20 dimensions about 10
_STALLS = 4  # rounds whose first step was cut to a hundredth, as happens at a kink or a wall
_REACH = 2.0  # times a parameter, or 1: a longer first try may land where a transform is flat
_SUFFICIENT = 1e-4  # Armijo's share of the promised fall
_STILL_STEEP = 2 / 3  # of the promised fall: above this, a parabola is lower at twice the length


@subroutine
def descend(problem: Problem, model: Model) -> bool:
    """Say whether it ended at a smooth minimum. The model then has the Hessian."""
    k, stalls = len(problem.x), 0
    convex, target = np.empty((k, k)), np.empty(k)
    accurately = False
    for _ in range(_ROUNDS):
        if not measure(problem, model, size_of(problem), accurately):
            return False
        update_least_size(problem, model)
        is_minimum = make_convex(problem, model, convex)
        fall, size = aim(problem, model, convex, target), size_of(problem)
        length = 0.0
        if not fall <= _tolerance(problem):
            length = _follow(problem, model, convex, target, fall)
        if length == 0 and fall <= NEGLIGIBLE * size and accurately:
            if not (is_minimum and fits(problem, model, size)):
                return False
            assign(problem.trial, target)
            value = at_trial(problem)
            if value <= problem.levels[FUN] + ROUNDING * size:
                accept(problem, target, value)
            return True
        stalls += length < 0.01
        if stalls == _STALLS or (length == 0 and accurately):
            return False
        accurately = True
    return False


@borrowing
def _tolerance(problem: Problem) -> float:
    """It also heeds the fall so far, or a large constant in the function would end the search."""
    size, fallen = size_of(problem), problem.levels[AT_START] - problem.levels[FUN]
    return min(NEGLIGIBLE * size, 1e-6 * fallen + 10 * ROUNDING * size)


@subroutine
def _follow(problem: Problem, model: Model, convex: Floats, target: Floats, fall: float) -> float:
    """BFGS steps, for as long as they go well. Gives the length of the first."""
    k, first = len(problem.x), 0.0
    moved, turned = np.empty(k), np.empty(k)
    for count in range(10 + 3 * k):  # by then, a new Hessian costs little beside them
        assign(moved, problem.x)
        assign(turned, model.gradient)
        length = _search_line(problem, moved, target, fall)
        first = first if count else length
        # A step from so near the minimum lands within the tolerance.
        has_arrived = fall <= 100 * _tolerance(problem)
        if length < 0.01 or has_arrived or not update_gradient(problem, model):
            break
        for i in range(k):
            moved[i], turned[i] = problem.x[i] - moved[i], model.gradient[i] - turned[i]
        learn(convex, moved, turned)
        fall = aim(problem, model, convex, target)
        if fall <= _tolerance(problem) / 10:
            break
    return first


@borrowing
def _search_line(problem: Problem, origin: Floats, target: Floats, fall: float) -> float:
    """Move to a lower point on the line. Gives its distance in first tries, or 0 for none."""
    before, longest = problem.levels[FUN], 1.0
    for i in range(len(origin)):
        reach = _REACH * max(abs(origin[i]), 1.0, 100 * problem.steps[i])
        longest = min(longest, reach / abs(target[i] - origin[i]))
        # A leap onto a bound often overshoots, and can end in a poor minimum in a corner.
        if target[i] != origin[i] and target[i] in (problem.low[i], problem.high[i]):
            longest = min(longest, 0.5 if fall > 100 * _tolerance(problem) else 1.0)
    length = longest
    while True:
        if not (math.isfinite(fall) and length * fall > ROUNDING * size_of(problem)):
            return 0.0
        value = _on_line(problem, origin, target, length)
        if before - value > _SUFFICIENT * length * fall:
            break
        parabola = length * fall / (2 * (value - before + length * fall))
        length *= 0.5 if math.isinf(value) else min(max(parabola, 0.1), 0.5)
        if length < 1e-10 * longest:
            return 0.0
    accept(problem, problem.trial, value)
    if length == longest and before - value > _STILL_STEEP * length * fall:
        for _ in range(20):
            value = _on_line(problem, origin, target, 2 * length)
            if not value < problem.levels[FUN] - NEGLIGIBLE * size_of(problem):
                break
            accept(problem, problem.trial, value)
            length *= 2
    return length / longest


@borrowing
def _on_line(problem: Problem, origin: Floats, target: Floats, length: float) -> float:
    for i in range(len(origin)):
        between = origin[i] + length * (target[i] - origin[i])
        problem.trial[i] = target[i] if length == 1 else between  # exactly on a bound
    return at_trial(problem)
