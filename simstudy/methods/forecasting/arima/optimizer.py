"""A variable-metric search, and the curvature at its end, by differences taken side by side.

ARMA likelihoods often have several maxima and long ridges, so where a search ends depends on its
path. This is the BFGS method of Nash (Compact Numerical Methods, algorithm 21), which R uses too.
"""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.arima.kalman import OBJECTIVE, WIDTH, size_of
from simstudy.methods.forecasting.arima.likelihood import Problem, evaluate
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.factors import invert_symmetric
from simstudy.numerics.lanes import Table, borrowing, inlined

PAIRS = WIDTH // 2
_SHRINK, _SUFFICIENT_DECREASE = 0.2, 1e-4  # Nash's, so that a search takes the path that R's does
_SHORTEST_MOVE = 1e-15  # parameters are of the order of 1, so a shorter one is lost in rounding
# A search gives up if this many more stretches of iterations like the last would not be enough.
_HOPE, _STRETCH = 20, 5


class Effort(NamedTuple):
    step: float  # of the finite differences
    tolerance: float  # on the objective, which does not depend on the data's units
    iterations: int
    memory: int  # the updates for each parameter before it starts afresh


STANDARD = Effort(1e-3, 1.49e-8, 100, 2)
"""The defaults of R's `optim`, on which the models that `auto.arima` chooses depend."""
THOROUGH = Effort(1e-6, 1e-12, 500, 10)
"""For narrow ridges. Rounding puts 1e-10 in such a gradient, far less than that tolerance needs."""


@borrowing
def place(parameters: Table, x: Floats) -> None:
    for i in range(len(x)):
        parameters[i] = x[i]


@borrowing
def straddle(parameters: Table, first: int, pairs: int, step: float) -> None:
    """Move each of some parameters up and down, in a pair of lanes of its own."""
    for pair in range(pairs):
        parameters[first + pair, 2 * pair] += step
        parameters[first + pair, 2 * pair + 1] -= step


@borrowing
def slope_of(table: Table, row: int, pair: int, step: float) -> float:
    return (table[row, 2 * pair] - table[row, 2 * pair + 1]) / (2 * step)


@inlined
def _fill_gradient(problem: Problem, x: Floats, step: float, known: int, gradient: Floats) -> None:
    for first in range(known, len(x), PAIRS):
        pairs = min(PAIRS, len(x) - first)
        place(problem.kalman.parameters, x)
        straddle(problem.kalman.parameters, first, pairs, step)
        evaluate(problem)
        for pair in range(pairs):
            gradient[first + pair] = slope_of(problem.kalman.results, OBJECTIVE, pair, step)


@inlined
def _backtrack(
    problem: Problem,
    x: Floats,
    move: Floats,
    value: float,
    slope: float,
    step: float,
    gradient: Floats,
) -> tuple[float, float, int]:
    """The longest of 1, 0.2, 0.04, ... times the move that descends enough, and the value there.

    The whole move usually does, so spare lanes find the gradient at its end. The last result is
    how much of the gradient that has filled in.
    """
    parameters, results = problem.kalman.parameters, problem.kalman.results
    size, length, pairs = 0.0, 1.0, min(len(x), PAIRS - 1)
    for i in range(len(x)):
        size += abs(move[i])
    whole = 2 * pairs  # the lane of the whole move
    while _SHORTEST_MOVE < length * size < math.inf:
        results[OBJECTIVE] = length
        for lane in range(whole + 1, WIDTH):
            results[OBJECTIVE, lane] = _SHRINK * results[OBJECTIVE, lane - 1]
        for i in range(len(x)):
            parameters[i] = x[i] + results[OBJECTIVE] * move[i]
        straddle(parameters, 0, pairs, step)
        evaluate(problem)
        for pair in range(pairs):
            gradient[pair] = slope_of(results, OBJECTIVE, pair, step)
        for lane in range(whole, WIDTH):
            enough = value + _SUFFICIENT_DECREASE * slope * length
            if results[OBJECTIVE, lane] <= enough and length * size > _SHORTEST_MOVE:
                return length, results[OBJECTIVE, lane], pairs if lane == whole else 0
            length *= _SHRINK
        whole = pairs = 0  # a move that is so poor is likely to need several more cuts
    return 0.0, value, 0


@inlined
def _descend(inverse: Floats, gradient: Floats, restart: bool, direction: Floats) -> float:
    """Fill in the direction of search, and return the slope along it."""
    slope = 0.0
    for i in range(len(gradient)):
        direction[i] = 0.0
        for j in range(len(gradient)):
            if restart:
                inverse[i, j] = i == j
            direction[i] -= inverse[i, j] * gradient[j]
        slope += direction[i] * gradient[i]
    return slope


@inlined
def _update(inverse: Floats, move: Floats, turn: Floats, image: Floats) -> bool:
    """The BFGS update of the inverse Hessian; False if the move found no upward curvature."""
    curvature = weight = 0.0
    for i in range(len(move)):
        image[i] = 0.0
        for j in range(len(move)):
            image[i] += inverse[i, j] * turn[j]
        curvature += move[i] * turn[i]
        weight += image[i] * turn[i]
    scale = 1.0 / curvature
    weight = 1.0 + weight * scale
    for i in range(len(move)):
        for j in range(len(move)):
            cross = image[i] * move[j] + move[i] * image[j]
            inverse[i, j] += (weight * move[i] * move[j] - cross) * scale
    return curvature > 0


@subroutine
def minimize(problem: Problem, x: Floats, effort: Effort, to_beat: float) -> tuple[float, bool]:
    """Move x to a minimum. Returns the objective there, and whether the search converged.

    It gives up once its pace shows that it will not get below `to_beat`.
    """
    return _bfgs(problem, x, effort, to_beat, np.empty((len(x) + 4, len(x))))


@borrowing
def _bfgs(
    problem: Problem, x: Floats, effort: Effort, to_beat: float, inverse: Floats
) -> tuple[float, bool]:
    """`inverse` is room for the inverse Hessian, and for four vectors after it."""
    k, order = len(x), problem.order
    gradient, move, turn, image = inverse[k], inverse[k + 1], inverse[k + 2], inverse[k + 3]
    known = min(k, PAIRS - 1)  # spare lanes find that much of the first gradient
    place(problem.kalman.parameters, x)
    straddle(problem.kalman.parameters, 0, known, effort.step)
    evaluate(problem)
    value = problem.kalman.results[OBJECTIVE, WIDTH - 1]
    for pair in range(known):
        turn[pair] = slope_of(problem.kalman.results, OBJECTIVE, pair, effort.step)
    if size_of(order) == order.constant + order.regressors or not math.isfinite(value):
        return value, math.isfinite(value)  # without ARMA terms, least squares is the estimate
    updates, iteration, moved = 0, 0, True
    earlier = value
    while True:
        if moved:
            iteration += 1
            if iteration == effort.iterations:
                return value, False
            if iteration % _STRETCH == 0:
                if value - _HOPE * (earlier - value) > to_beat:
                    return value, False
                earlier = value
            _fill_gradient(problem, x, effort.step, known, turn)
            for i in range(k):
                gradient[i], turn[i] = turn[i], turn[i] - gradient[i]
            learned = iteration > 1 and _update(inverse, move, turn, image)
            updates = updates + 1 if learned and updates < effort.memory * k else 0
        slope = _descend(inverse, gradient, updates == 0, move)
        moved = False
        if slope < 0:
            length, lower, known = _backtrack(problem, x, move, value, slope, effort.step, turn)
            for i in range(k):
                move[i] = move[i] * length if length else 0.0
                x[i] += move[i]
            moved, value = value - lower > effort.tolerance, lower
        if not moved:
            if updates == 0:
                return value, True
            updates = 0  # steepest descent has the last word


@subroutine
def inverse_hessian(problem: Problem, x: Floats) -> Floats:
    k, step, parameters = len(x), STANDARD.step, problem.kalman.parameters
    matrix = np.empty((k, k))
    for i in range(k):
        for first in range(0, i + 1, WIDTH // 4):  # each entry comes from four corners
            entries = min(WIDTH // 4, i + 1 - first)
            place(parameters, x)
            for corner in range(4 * entries):
                parameters[i, corner] += -step if corner & 1 else step
                parameters[first + corner // 4, corner] += -step if corner & 2 else step
            evaluate(problem)
            for j in range(entries):
                rise = slope_of(problem.kalman.results, OBJECTIVE, 2 * j, step)
                rise -= slope_of(problem.kalman.results, OBJECTIVE, 2 * j + 1, step)
                matrix[i, first + j] = matrix[first + j, i] = rise / (2 * step)
    invert_symmetric(matrix, 0)
    return matrix
