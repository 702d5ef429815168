"""The step that a quadratic model asks for. No LAPACK, so that every processor takes the same."""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.lanes import borrowing
from simstudy.numerics.optimising.differences import STEP, Model
from simstudy.numerics.optimising.problem import Problem, assign, clipped, size_of

# Eigenvalues are in units of the bend that a step of the differences aims at.
_LEAST_EIGENVALUE = 1e-7  # about their rounding error
_SADDLE = -1e-3  # well beyond the error of one-sided differences
_SWEEPS = 30  # Jacobi's method needs about 8


@borrowing
def _is_held(problem: Problem, model: Model, i: int) -> bool:
    """Whether the parameter is on a bound, and the function does not fall on leaving it."""
    x, slope = problem.x[i], model.gradient[i]
    return (x == problem.low[i] and slope >= 0) or (x == problem.high[i] and slope <= 0)


@subroutine
def make_convex(problem: Problem, model: Model, convex: Floats) -> bool:
    """Copy the Hessian with its eigenvalues made positive; say whether none was clearly negative.

    A parameter that is held on a bound is set apart, so that its curvature does not affect others.
    """
    k, steps = len(problem.x), problem.steps
    unit = max(STEP * STEP * size_of(problem), 1e-300)
    scaled, vectors = np.zeros((k, k)), np.zeros((k, k))
    apart = np.empty(k)
    for i in range(k):  # with no slope to hold it, a parameter may be at a saddle on its bound
        apart[i] = _is_held(problem, model, i) and abs(model.gradient[i]) * steps[i] > unit / 100
    for i in range(k):
        vectors[i, i] = 1.0
        for j in range(k):
            if not (apart[i] or apart[j]):
                scaled[i, j] = model.hessian[i, j] * steps[i] * steps[j] / unit
        if apart[i]:
            scaled[i, i] = max(abs(model.hessian[i, i]) * steps[i] * steps[i] / unit, 1e-3)
    _diagonalise(scaled, vectors)
    is_minimum = True
    for i in range(k):
        is_minimum &= scaled[i, i] > _SADDLE
        for j in range(k):
            total = 0.0
            for m in range(k):
                total += max(abs(scaled[m, m]), _LEAST_EIGENVALUE) * vectors[m, i] * vectors[m, j]
            convex[i, j] = total * unit / steps[i] / steps[j]
    return is_minimum


@borrowing
def _diagonalise(matrix: Floats, vectors: Floats) -> None:
    """Jacobi's rotations, which leave the eigenvalues on the diagonal and the vectors in rows."""
    k = len(matrix)
    for _ in range(_SWEEPS):
        rotated = False
        for p in range(k):
            for q in range(p):
                if not abs(matrix[p, q]) > 1e-13 * (abs(matrix[p, p]) + abs(matrix[q, q])):
                    continue
                ratio = (matrix[q, q] - matrix[p, p]) / (2 * matrix[p, q])
                tangent = math.copysign(1.0, ratio) / (abs(ratio) + math.sqrt(ratio * ratio + 1))
                c = 1 / math.sqrt(tangent * tangent + 1)
                s, rotated = tangent * c, True
                for m in range(k):
                    a, b = matrix[p, m], matrix[q, m]
                    matrix[p, m], matrix[q, m] = c * a - s * b, s * a + c * b
                    a, b = vectors[p, m], vectors[q, m]
                    vectors[p, m], vectors[q, m] = c * a - s * b, s * a + c * b
                for m in range(k):
                    a, b = matrix[m, p], matrix[m, q]
                    matrix[m, p], matrix[m, q] = c * a - s * b, s * a + c * b
        if not rotated:
            return


@subroutine
def aim(problem: Problem, model: Model, convex: Floats, target: Floats) -> float:
    """Put the model's minimum in `target`, and give the fall that its slope promises, or NaN.

    It heads for the minimum over the free parameters, and fixes each at the bound that it meets.
    """
    k, x = len(problem.x), problem.x
    free, step, factor = np.empty(k), np.empty(k), np.empty((k, k))
    assign(target, x)
    for i in range(k):
        free[i] = not _is_held(problem, model, i)
    for _ in range(k):
        for i in range(k):
            step[i] = -model.gradient[i]
            for j in range(k):
                step[i] -= convex[i, j] * (target[j] - x[j])
        if not _solve(convex, free, factor, step):
            return math.nan
        share, blocked, bound = 1.0, -1, 0.0
        for i in range(k):
            end = clipped(problem, i, target[i] + step[i])
            if end != target[i] + step[i] and (end - target[i]) / step[i] <= share:
                share, blocked, bound = (end - target[i]) / step[i], i, end
        for i in range(k):
            target[i] = clipped(problem, i, target[i] + share * step[i])
        if blocked < 0:
            break
        target[blocked], free[blocked] = bound, 0.0
    fall = 0.0
    for i in range(k):
        fall -= model.gradient[i] * (target[i] - x[i])
    return fall


@borrowing
def _solve(matrix: Floats, free: Floats, factor: Floats, right: Floats) -> bool:
    """Cholesky's method on the free rows and columns, in place of `right`. The rest become 0."""
    k = len(right)
    for i in range(k):
        for j in range(i + 1):
            total = matrix[i, j] if free[i] and free[j] else (1.0 if i == j else 0.0)
            for m in range(j):
                total -= factor[i, m] * factor[j, m]
            if i == j and not total > 0:
                return False
            factor[i, j] = math.sqrt(total) if i == j else total / factor[j, j]
        total = right[i] if free[i] else 0.0
        for m in range(i):
            total -= factor[i, m] * right[m]
        right[i] = total / factor[i, i]
    for i in range(k - 1, -1, -1):
        for m in range(i + 1, k):
            right[i] -= factor[m, i] * right[m]
        right[i] /= factor[i, i]
    return True


@subroutine
def learn(convex: Floats, moved: Floats, turned: Floats) -> None:
    """The BFGS update for a move and the change in the gradient, with Powell's damping."""
    k = len(moved)
    expected, modelled, seen = np.zeros(k), 0.0, 0.0
    for i in range(k):
        for j in range(k):
            expected[i] += convex[i, j] * moved[j]
        modelled += expected[i] * moved[i]
        seen += turned[i] * moved[i]
    if not modelled > 0:
        return
    if seen < 0.2 * modelled:  # Powell's constant: one update cuts a curvature to a fifth at most
        weight = 0.8 * modelled / (modelled - seen)
        for i in range(k):
            turned[i] = weight * turned[i] + (1 - weight) * expected[i]
        seen = 0.2 * modelled
    for i in range(k):
        for j in range(k):
            convex[i, j] += turned[i] / seen * turned[j] - expected[i] / modelled * expected[j]
