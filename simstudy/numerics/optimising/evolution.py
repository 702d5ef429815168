"""The search for a function with kinks, jumps or walls, which uses only the order of its values.

It is the matrix adaptation evolution strategy of Beyer and Sendhoff (2017), IEEE Transactions on
Evolutionary Computation 21, with the usual learning rates of CMA-ES. A cloud of points takes the
shape of the valley that it is in, and so follows a sharp ridge on which a simplex would collapse.
Its draws are a fixed sequence, and no stream of the study's is touched.
"""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.lanes import borrowing
from simstudy.numerics.optimising.problem import (
    AT_START,
    FUN,
    LEAST_SIZE,
    NEGLIGIBLE,
    Problem,
    accept,
    assign,
    at_trial,
    rise,
    size_of,
)

_FIRST_RISE = 0.01  # of the function's size, across the first cloud


@subroutine
def evolve(problem: Problem, spread: float, seed: int) -> float:
    """Search from x. Gives the lowest value in the cloud once it has settled, or else infinity."""
    k = len(problem.x)
    count = 12 + 2 * k  # about twice the usual population, which sharp ridges need
    parents = count // 2
    centre, path, shape = np.empty(k), np.zeros(k), np.zeros((k, k))
    draws, moves, values = np.empty((count, k)), np.empty((count, k)), np.empty(count)
    weights = np.empty(count)
    assign(centre, problem.x)
    _set_least_size(problem)
    for i in range(k):
        shape[i, i] = spread * _first_width(problem, i)
    state, lowest, idle = np.uint64(seed), math.inf, 0
    for _ in range(1000 + 400 * k):  # a sum of absolute values needs about 100 k
        for member in range(count):
            state = _draw(state, draws[member])
            values[member] = _try(problem, centre, shape, draws[member], moves[member])
        best, middle = _weigh(values, parents, weights)
        tolerance = NEGLIGIBLE * size_of(problem) / 10
        idle = 0 if best < lowest - tolerance else idle + 1
        lowest = min(lowest, best)
        if (middle - best <= tolerance and idle >= 5) or idle > 100 + 20 * k:
            return lowest
        if math.isinf(best):  # all are infeasible, so draw nearer to the one point that is not
            assign(centre, problem.x)
            _scale(shape, 0.5)
        else:
            _adapt(centre, shape, path, draws, moves, weights)
    return math.inf


@borrowing
def _widest(problem: Problem, i: int) -> float:
    return min(0.1 * max(abs(problem.x[i]), 1.0), (problem.high[i] - problem.low[i]) / 4)


@borrowing
def _set_least_size(problem: Problem) -> None:
    """At a kink, rounding a parameter has a first-order effect, so a size near 0 is of no use."""
    cost = 0.0
    for i in range(len(problem.x)):
        change = abs(rise(problem, i, _widest(problem, i)))
        cost += change if math.isfinite(change) else 0.0
    problem.levels[LEAST_SIZE] = 1e-5 * min(abs(problem.levels[AT_START]), cost)


@borrowing
def _first_width(problem: Problem, i: int) -> float:
    width = _widest(problem, i)
    for _ in range(20):  # down to a trillionth
        if rise(problem, i, width) <= _FIRST_RISE * size_of(problem):
            break
        width /= 4
    return width


@borrowing
def _draw(state: np.uint64, normals: Floats) -> np.uint64:
    """Sums of three uniforms, which are normal enough, from Knuth's congruential generator."""
    for i in range(len(normals)):
        normals[i] = -3.0
        for _ in range(3):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            normals[i] += (state >> np.uint64(11)) / 2.0**52
    return state


@borrowing
def _try(problem: Problem, centre: Floats, shape: Floats, draw: Floats, move: Floats) -> float:
    for i in range(len(centre)):
        move[i] = 0.0
        for j in range(len(centre)):
            move[i] += shape[i, j] * draw[j]
        place, low, high = centre[i] + move[i], problem.low[i], problem.high[i]
        # Bounds are mirrors. Clipping would leave a plateau beyond them, for the cloud to stray on.
        if place < low:
            place = 2 * low - place
        elif place > high:
            place = 2 * high - place
        problem.trial[i] = place
    value = at_trial(problem)
    if value < problem.levels[FUN]:
        accept(problem, problem.trial, value)
    return value


@borrowing
def _weigh(values: Floats, parents: int, weights: Floats) -> tuple[float, float]:
    """Weights that fall with rank and sum to 1. Gives the best value, and the last parent's."""
    best, middle, total = math.inf, math.inf, 0.0
    for member in range(len(values)):
        rank = 0
        for other in range(len(values)):
            is_tied = values[other] == values[member] and other < member
            rank += values[other] < values[member] or is_tied
        weights[member] = max(parents - rank, 0) if math.isfinite(values[member]) else 0
        total += weights[member]
        best = min(best, values[member])
        middle = values[member] if rank == parents - 1 else middle
    for member in range(len(values)):
        weights[member] /= total
    return best, middle


@borrowing
def _adapt(
    centre: Floats, shape: Floats, path: Floats, draws: Floats, moves: Floats, weights: Floats
) -> None:
    k, count, squares = len(centre), len(weights), 0.0
    for member in range(count):
        squares += weights[member] * weights[member]
    effective = 1 / squares
    path_rate = (effective + 2) / (effective + k + 5)
    rank_one = 2 / ((k + 1.3) * (k + 1.3) + effective)
    rank_many = min(1 - rank_one, 2 * (effective - 2 + squares) / ((k + 2) * (k + 2) + effective))
    gain, length = math.sqrt(effective * path_rate * (2 - path_rate)), 0.0
    for i in range(k):
        path[i] *= 1 - path_rate
        for member in range(count):
            centre[i] += weights[member] * moves[member, i]
            path[i] += gain * weights[member] * draws[member, i]
        length += path[i] * path[i]
    for i in range(k):
        along_path = 0.0
        for j in range(k):
            along_path += shape[i, j] * path[j]
        for j in range(k):
            shape[i, j] += (
                rank_one * along_path * path[j] - (rank_one + rank_many) * shape[i, j]
            ) / 2
        for member in range(count):
            pull = rank_many * weights[member] * moves[member, i] / 2
            for j in range(k):
                shape[i, j] += pull * draws[member, j]
    # The cloud grows if its path is longer than a random one. This stands in for an exponential.
    _scale(shape, min(1 + path_rate * (length / k - 1) / 4, 2.0))


@borrowing
def _scale(shape: Floats, factor: float) -> None:
    for i in range(len(shape)):
        for j in range(len(shape)):
            shape[i, j] *= factor
