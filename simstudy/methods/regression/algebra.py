"""The linear algebra of the lines that least squares does not give: LAD and TLS.

Each line is fitted on orthonormal regressors Q, where X = QR, so that nothing squares the
condition number. Its coordinates and their covariance are turned into coefficients at the end.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.arrays import Floats, Integers, Outputs
from simstudy.methods.regression import base
from simstudy.numerics import factors
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.sums import ROUNDING, dot

WORKED, CONSTANT, COLLINEAR, VERTICAL, STALLED, NO_ERRORS = range(6)
CAUSES = np.array(
    [
        None,
        "y is constant",
        "the regressors are collinear: one is constant, or a combination of the others",
        "no single line is nearest to the points, or the nearest is vertical",
        "the search for the least absolute deviations did not end",
        base.NO_ERRORS,
    ]
)
_SINGULAR = 1e-13  # a pivot below this share of the largest diagonal entry is rounding error


class Lines(NamedTuple):
    """What a kernel fills in for each row. The intercept, if any, is the first coefficient."""

    coefficients: Floats
    standard_errors: Floats
    wald: Floats
    status: Integers


class Work(NamedTuple):
    """One row's workspace, for k coefficients, of which the first `fixed` (0 or 1) is constant."""

    fixed: int
    q: Floats  # (k + 1, n): the orthonormal regressors, then the least-squares residuals
    r: Floats  # (k + 1, k + 1): the triangular factor of [X y]; r[k, k] is 0 for a perfect fit
    r_inverse: Floats  # (k, k)
    scales: Floats  # the power of two by which each column of [X y] was multiplied
    coordinates: Floats
    covariance: Floats
    square: Floats  # (k, k) scratch


def fit_lines(kernel: Any, y: Floats, X: Floats, intercept: bool, *more: Any) -> Outputs:
    """What `Line.estimate` gives, from a kernel of y, X, a `Work`, the `Lines` and `more`."""
    (count, n), k = y.shape, X.shape[2] + bool(intercept)
    q, r, scales = np.empty((k + 1, n)), np.empty((k + 1, k + 1)), np.empty(k + 1)
    r_inverse, covariance, square = np.zeros((3, k, k))
    work = Work(int(intercept), q, r, r_inverse, scales, np.empty(k), covariance, square)
    coef, se = np.full((2, count, k), np.nan)
    lines = Lines(coef, se, np.full(count, np.nan), np.zeros(count, np.int64))
    kernel(y, X, work, lines, *more)
    return {"coef": coef, "se": se, "wald": lines.wald, "failure": CAUSES[lines.status]}


@subroutine
def factorise(y: Floats, X: Floats, work: Work) -> int:
    """Orthogonalise [1 X y]. Returns the row's status."""
    k, fixed = len(work.q) - 1, work.fixed
    for j in range(k + 1):
        for t in range(len(y)):
            work.q[j, t] = 1.0 if j < fixed else y[t] if j == k else X[t, j - fixed]
    if factors.orthogonalise(work.q, k, work.r, work.scales) != WORKED:
        return COLLINEAR
    factors.invert_upper(work.r, work.r_inverse)
    variation = 0.0
    for i in range(fixed, k + 1):
        variation += work.r[i, k] * work.r[i, k]
    return WORKED if variation > ROUNDING * ROUNDING else CONSTANT


@subroutine
def cross_products(rows: Floats, scale: float, out: Floats) -> None:
    factors.cross_products(rows, out)
    for i in range(len(out)):
        for j in range(i, len(out)):
            out[j, i] = out[i, j] = scale * out[i, j]


@subroutine
def invert(matrix: Floats, first: int) -> bool:
    """Invert the block from row and column `first` on, in place; False unless positive definite."""
    largest = 0.0
    for i in range(first, len(matrix)):
        largest = max(largest, matrix[i, i])
    return factors.invert_symmetric(matrix, first) > _SINGULAR * largest


@subroutine
def report(work: Work, lines: Lines, row: int) -> None:
    """Store the coefficients, their standard errors and the Wald statistic that no slope counts."""
    k, inverse = len(work.coordinates), work.r_inverse
    perfect = work.r[k, k] == 0
    for i in range(k):
        variance = 0.0
        for j in range(k):
            variance += inverse[i, j] * dot(work.covariance[j], 0, inverse[i], 0, k)
            work.square[i, j] = work.covariance[i, j]
        unit = work.scales[i] / work.scales[k]
        lines.coefficients[row, i] = unit * dot(inverse[i], 0, work.coordinates, 0, k)
        lines.standard_errors[row, i] = 0.0 if perfect else unit * math.sqrt(variance)
    if perfect:
        lines.wald[row] = np.inf
    elif invert(work.square, work.fixed):
        lines.wald[row] = 0.0
        for i in range(work.fixed, k):
            pulled = dot(work.square[i], work.fixed, work.coordinates, work.fixed, k - work.fixed)
            lines.wald[row] += work.coordinates[i] * pulled
    else:
        lines.status[row] = NO_ERRORS
