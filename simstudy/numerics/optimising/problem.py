"""What the stages of a search share: the function, its bounds, and the best point so far."""

import math
from typing import NamedTuple

from simstudy.core.arrays import Floats
from simstudy.numerics.lanes import borrowing
from simstudy.numerics.optimising.objective import Objective, evaluate

NEGLIGIBLE = 1e-10
"""A gain below this share of the function's size is not sought. For a log-likelihood of 1,000,
that is within 0.0005 standard errors of the optimum, before Newton's last step."""

ROUNDING = 1e-14
"""The rounding error in a sum of many terms, as a share of its size."""

FUN, AT_START, LEAST_SIZE = range(3)


class Problem(NamedTuple):
    """`x` is the best point so far. `levels` holds `FUN` there, `AT_START` and `LEAST_SIZE`.

    `trial` is room for a point to try, and `steps` are those of the finite differences.
    """

    objective: Objective
    start: Floats
    low: Floats
    high: Floats
    x: Floats
    trial: Floats
    steps: Floats
    levels: Floats


@borrowing
def size_of(problem: Problem) -> float:
    """What the function's rounding errors are proportional to. Every tolerance is a share of it."""
    return abs(problem.levels[FUN]) + problem.levels[LEAST_SIZE]


@borrowing
def clipped(problem: Problem, i: int, value: float) -> float:
    return min(max(value, problem.low[i]), problem.high[i])


@borrowing
def assign(target: Floats, source: Floats) -> None:
    """`target[:] = source`, which takes seconds to compile."""
    for i in range(len(target)):
        target[i] = source[i]


@borrowing
def at_trial(problem: Problem) -> float:
    """The function at `trial`, moved within the bounds. It is infinite at any infeasible point."""
    for i in range(len(problem.trial)):
        problem.trial[i] = clipped(problem, i, problem.trial[i])
        if not math.isfinite(problem.trial[i]):
            return math.inf
    value = evaluate(problem.objective, problem.trial)
    return value if math.isfinite(value) else math.inf


@borrowing
def along_axis(problem: Problem, i: int, offset: float) -> float:
    """The function at x with one parameter moved."""
    assign(problem.trial, problem.x)
    problem.trial[i] += offset
    return at_trial(problem)


@borrowing
def rise(problem: Problem, i: int, distance: float) -> float:
    """The lesser change in the function from moving one parameter this far, to either side."""
    least = math.inf
    for offset in (distance, -distance):
        if problem.low[i] <= problem.x[i] + offset <= problem.high[i]:
            least = min(least, along_axis(problem, i, offset) - problem.levels[FUN])
    return least


@borrowing
def accept(problem: Problem, point: Floats, value: float) -> None:
    assign(problem.x, point)
    problem.levels[FUN] = value
