"""The whole search for a minimum: which stage runs when, and what counts as convergence."""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.lanes import borrowing
from simstudy.numerics.optimising.differences import STEP, Model, fits, is_flat, measure, new_model
from simstudy.numerics.optimising.evolution import evolve
from simstudy.numerics.optimising.newton import descend
from simstudy.numerics.optimising.objective import Objective
from simstudy.numerics.optimising.problem import (
    AT_START,
    FUN,
    NEGLIGIBLE,
    Problem,
    accept,
    along_axis,
    assign,
    at_trial,
    clipped,
    rise,
    size_of,
)

_ATTEMPTS = 8  # a smooth function takes 1, and a kinked one 2 or 3
_SAME_LEVEL = 1e-8  # of the function's size: two clouds that settle so close found one minimum
_ABSURD = 1e100  # a parameter or value beyond this, or its reciprocal, has run off


@kernel
def search(
    objective: Objective, start: Floats, low: Floats, high: Floats
) -> tuple[Floats, float, bool, Floats]:
    """The best point, the function there, whether that is a minimum, and the Hessian."""
    k = len(start)
    x, model = np.empty(k), new_model(k)
    problem = Problem(objective, start, low, high, x, np.empty(k), np.empty(k), np.zeros(3))
    for i in range(k):
        problem.trial[i] = start[i] = clipped(problem, i, start[i])
    accept(problem, start, at_trial(problem))
    for i in range(k):
        if math.isinf(problem.levels[FUN]):
            _scan(problem, i)
    problem.levels[AT_START] = problem.levels[FUN]
    converged = is_smooth = False
    if math.isfinite(problem.levels[FUN]):
        converged, is_smooth = _settle(problem, model)
    for i in range(k):
        for j in range(k):
            if not (converged and is_smooth) or low[i] == high[i] or low[j] == high[j]:
                model.hessian[i, j] = math.nan
    return x, problem.levels[FUN], converged, model.hessian


@subroutine
def _settle(problem: Problem, model: Model) -> tuple[bool, bool]:
    """Whether it converged, and whether the model holds the Hessian there."""
    spread = 1.0
    for attempt in range(_ATTEMPTS):
        _reset_steps(problem)
        is_smooth = descend(problem, model)
        before = problem.levels[FUN]
        if _is_absurd(problem):
            break
        if is_smooth:
            for i in range(len(problem.x)):
                if is_flat(problem, model, i):
                    _scan(problem, i)
            if problem.levels[FUN] < before:
                continue
        else:
            # A point counts as a minimum when a fresh cloud comes back to its level.
            level = evolve(problem, spread, attempt)
            tolerance = _SAME_LEVEL * size_of(problem)
            if math.isinf(level):
                break
            if level > before + tolerance:
                spread /= 100  # it strayed to a poorer valley
            if abs(level - before) > tolerance:
                continue
            if _is_pole(problem):
                break
            _snap_to_bounds(problem)
            is_smooth = _measure_through_noise(problem, model)
        further, tolerance = _twice_as_far(problem), NEGLIGIBLE * size_of(problem)
        if further >= problem.levels[FUN] - tolerance:
            return further > problem.levels[FUN] + tolerance, is_smooth
        accept(problem, problem.trial, further)
    return False, False


@borrowing
def _reset_steps(problem: Problem) -> None:
    for i in range(len(problem.x)):
        problem.steps[i] = STEP * (abs(problem.x[i]) if abs(problem.x[i]) > 1e-20 else 1.0)


@borrowing
def _is_absurd(problem: Problem) -> bool:
    """As when a variance runs to 0, and its logarithm has no floor."""
    for i in range(len(problem.x)):
        x, fell = abs(problem.x[i]), problem.levels[AT_START] - problem.levels[FUN]
        if x > _ABSURD or (0 < x < 1 / _ABSURD and problem.levels[FUN] < -fell / 2):
            return True
    return problem.levels[FUN] < -_ABSURD


@borrowing
def _is_pole(problem: Problem) -> bool:
    """Whether a thousandth of the whole fall lies in a parameter's last three digits."""
    fallen = problem.levels[AT_START] - problem.levels[FUN]
    for i in range(len(problem.x)):
        if 1e-3 * (fallen + size_of(problem)) < rise(problem, i, 1e-13 * problem.x[i]) < math.inf:
            return fallen > 0
    return False


@borrowing
def _scan(problem: Problem, i: int) -> None:
    """Look far to each side for a way off a plateau, or out of an infeasible region."""
    x, fun = problem.x[i], problem.levels[FUN]
    tolerance = NEGLIGIBLE * size_of(problem) if math.isfinite(fun) else 0.0
    scale = max(abs(x), abs(problem.start[i]), 1.0)
    for side in (1.0, -1.0):
        level, higher, distance = 0.0, math.inf, scale / 128
        for _ in range(60):
            value = along_axis(problem, i, side * distance)
            if value < fun - tolerance:
                return accept(problem, problem.trial, value)
            if value > fun + tolerance:
                higher = distance
            elif problem.trial[i] != x + side * distance or (distance > scale and value >= fun):
                break  # at a bound, or level for as far as the parameter is large
            else:
                level = distance
            if higher - level <= scale / 64:
                break
            # A dip may lie between the end of the plateau and the first point that is higher.
            distance = 2 * distance if math.isinf(higher) else (level + higher) / 2


@borrowing
def _snap_to_bounds(problem: Problem) -> None:
    """A cloud only comes near a bound."""
    for i in range(len(problem.x)):
        for bound in (problem.low[i], problem.high[i]):
            if abs(bound - problem.x[i]) <= 1e-6 * max(abs(problem.x[i]), abs(problem.start[i]), 1):
                assign(problem.trial, problem.x)
                problem.trial[i] = bound
                value = at_trial(problem)
                if value <= problem.levels[FUN]:
                    accept(problem, problem.trial, value)


@borrowing
def _measure_through_noise(problem: Problem, model: Model) -> bool:
    """Try longer and longer steps, for a function that is noisier than its size suggests."""
    size = size_of(problem)
    _reset_steps(problem)
    for _ in range(5):
        # Two sizes in a row must fit, as rounding can mimic a parabola by chance.
        if _describes(problem, model, size) and _describes(problem, model, 100 * size):
            return True
        size *= 1000
    return False


@borrowing
def _describes(problem: Problem, model: Model, size: float) -> bool:
    return measure(problem, model, size, True) and fits(problem, model, size_of(problem))


@borrowing
def _twice_as_far(problem: Problem) -> float:
    """The function as far beyond x as x is from the start, or infinity if that tells nothing.

    If it is no higher, the search has been following an asymptote, as with a separated logit.
    """
    if problem.levels[AT_START] - problem.levels[FUN] <= 100 * _SAME_LEVEL * size_of(problem):
        return math.inf
    for i in range(len(problem.x)):
        problem.trial[i] = 2 * problem.x[i] - problem.start[i]
        if problem.trial[i] != clipped(problem, i, problem.trial[i]):
            return math.inf
    return at_trial(problem)
