"""The linear algebra that the three lines share.

Each line is fitted on orthonormal regressors Q, where X = QR, so that nothing squares the
condition number. Its coordinates and their covariance are turned into coefficients at the end.
"""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats, Integers
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.sums import ROUNDING, dot

WORKED, CONSTANT, COLLINEAR, VERTICAL, STALLED = range(5)
CAUSES = np.array(
    [
        None,
        "y is constant",
        "the regressors are collinear: one is constant, or a combination of the others",
        "no single line is nearest to the points, or the nearest is vertical",
        "the search for the least absolute deviations did not end",
    ]
)


class Lines(NamedTuple):
    """What a kernel fills in for each row. The intercept, if any, is the first coefficient."""

    coefficients: Floats
    standard_errors: Floats
    wald: Floats
    fate: Integers


class Work(NamedTuple):
    """One row's workspace, for k coefficients, of which the first `fixed` (0 or 1) is constant."""

    fixed: int
    q: Floats  # (k + 1, n): the orthonormal regressors, then the least-squares residuals
    r: Floats  # (k + 1, k + 1): the triangular factor of [X y]
    r_inverse: Floats  # (k, k)
    factor: Floats  # the power of two by which each column of [X y] was multiplied
    rounding: Floats  # the length of the rounding error in each column
    coordinates: Floats
    covariance: Floats
    square: Floats  # (k, k) scratch


def workspace(n: int, k: int, intercept: bool) -> Work:
    q, r = np.empty((k + 1, n)), np.zeros((k + 1, k + 1))
    r_inverse, covariance, square = np.zeros((3, k, k))
    factor, rounding, coordinates = np.empty(k + 1), np.empty(k + 1), np.empty(k)
    return Work(int(intercept), q, r, r_inverse, factor, rounding, coordinates, covariance, square)


@subroutine
def factorise(y: Floats, X: Floats, work: Work) -> int:
    """Modified Gram-Schmidt on [1 X y]. Returns the row's fate."""
    q, r, fixed = work.q, work.r, work.fixed
    k, n = len(q) - 1, len(y)
    for j in range(k + 1):
        column = q[j]
        for t in range(n):
            column[t] = 1.0 if j < fixed else y[t] if j == k else X[t, j - fixed]
        work.factor[j] = _normalise(column)
        whole = math.sqrt(dot(column, 0, column, 0, n))
        work.rounding[j] = ROUNDING * whole
        if fixed and j:
            # Centring twice leaves no trace of a level that dwarfs the variation.
            r[0, j] = _remove(q[0], column) + _remove(q[0], column)
        explained = 0.0
        for i in range(fixed, j):
            r[i, j] = _remove(q[i], column)
            explained += r[i, j] ** 2
        r[j, j] = math.sqrt(dot(column, 0, column, 0, n))
        if j == k:
            if math.sqrt(explained + r[k, k] ** 2) <= work.rounding[k]:
                return CONSTANT
        elif r[j, j] <= work.rounding[j] + 1e-10 * math.sqrt(explained):
            return COLLINEAR
        else:
            _multiply(column, 1.0 / r[j, j])
    for j in range(k):
        work.r_inverse[j, j] = 1.0 / r[j, j]
        for i in range(j - 1, -1, -1):
            total = 0.0
            for m in range(i + 1, j + 1):
                total += r[i, m] * work.r_inverse[m, j]
            work.r_inverse[i, j] = -total / r[i, i]
    return WORKED


@subroutine
def is_perfect_fit(work: Work) -> bool:
    """Whether the least-squares residuals are within the rounding error of y and of X b."""
    k = len(work.coordinates)
    rounding = work.rounding[k]
    for i in range(k):
        coefficient = 0.0
        for j in range(i, k):
            coefficient += work.r_inverse[i, j] * work.r[j, k]
        rounding += abs(coefficient) * work.rounding[i] / 32
    return work.r[k, k] <= rounding


@subroutine
def fill_leverage(q: Floats, leverage: Floats) -> None:
    for t in range(len(leverage)):
        leverage[t] = 0.0
    for j in range(len(q) - 1):
        add_product(leverage, q[j], q[j])


@subroutine
def cross_products(rows: Floats, scale: float, out: Floats) -> None:
    for i in range(len(out)):
        for j in range(i + 1):
            out[i, j] = out[j, i] = scale * dot(rows[i], 0, rows[j], 0, rows.shape[1])


@subroutine
def invert(matrix: Floats, first: int) -> bool:
    """Invert the block from row and column `first` on, in place; False unless positive definite."""
    k = len(matrix)
    largest = 0.0
    for p in range(first, k):
        largest = max(largest, matrix[p, p])
    for p in range(first, k):
        pivot = matrix[p, p]
        if not pivot > 1e-13 * largest:
            return False
        matrix[p, p] = 1.0
        for j in range(first, k):
            matrix[p, j] /= pivot
        for i in range(first, k):
            if i != p:
                multiple, matrix[i, p] = matrix[i, p], 0.0
                for j in range(first, k):
                    matrix[i, j] -= multiple * matrix[p, j]
    return True


@subroutine
def report(work: Work, lines: Lines, row: int) -> None:
    """Store the coefficients, their standard errors and the Wald statistic that no slope counts."""
    k, inverse = len(work.coordinates), work.r_inverse
    perfect = is_perfect_fit(work)
    for i in range(k):
        variance = 0.0
        for j in range(k):
            variance += inverse[i, j] * dot(work.covariance[j], 0, inverse[i], 0, k)
            work.square[i, j] = work.covariance[i, j]
        unit = work.factor[i] / work.factor[k]
        lines.coefficients[row, i] = unit * dot(inverse[i], 0, work.coordinates, 0, k)
        lines.standard_errors[row, i] = 0.0 if perfect else unit * math.sqrt(variance)
    wald = np.inf if perfect else np.nan
    if not perfect and invert(work.square, work.fixed):
        wald = 0.0
        for i in range(work.fixed, k):
            pulled = dot(work.square[i], work.fixed, work.coordinates, work.fixed, k - work.fixed)
            wald += work.coordinates[i] * pulled
    lines.wald[row] = wald


@subroutine
def add_multiple(total: Floats, multiple: float, x: Floats) -> None:
    for t in range(len(total)):
        total[t] += multiple * x[t]


@subroutine
def add_product(total: Floats, a: Floats, b: Floats) -> None:
    for t in range(len(total)):
        total[t] += a[t] * b[t]


@subroutine
def _remove(unit: Floats, column: Floats) -> float:
    along = dot(unit, 0, column, 0, len(column))
    add_multiple(column, -along, unit)
    return along


@subroutine
def _multiply(column: Floats, factor: float) -> None:
    for t in range(len(column)):
        column[t] *= factor


@subroutine(fastmath={"reassoc"})
def _normalise(column: Floats) -> float:
    """Scale exactly to within ±1, so that no square overflows. Returns the factor."""
    size = 0.0
    for t in range(len(column)):
        size += abs(column[t])
    factor = math.ldexp(1.0, -max(math.frexp(min(size, 1e308))[1], -1000))
    _multiply(column, factor)
    return factor
