"""Removing a polynomial trend."""

from dataclasses import dataclass

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Causes, Floats
from simstudy.methods.failures import require_length
from simstudy.methods.missing import too_few_observed
from simstudy.methods.transforms.base import Subtraction
from simstudy.methods.transforms.operations import Estimates
from simstudy.methods.transforms.seasonal_fit import least_squares
from simstudy.numerics.compiling import kernel
from simstudy.numerics.sums import dot


@dataclass(frozen=True, repr=False)
class Detrend(Subtraction):
    """The residuals from a least-squares polynomial in time.

    In front of a forecaster it extends the trend, which the intervals take as known. A test does
    not know that a trend was removed: for its nominal size, use its own `trend="ct"` instead.

    Parameters
    ----------
    degree : int
        From 0, for the mean, to 6. 1 is a line.

    Examples
    --------
    >>> from simstudy import methods
    >>> methods.Detrend()([1, 5, 3]).round(6).tolist()
    [-1.0, 2.0, -1.0]
    """

    degree: int = 1

    def check_options(self) -> None:
        options.whole_number("degree", self.degree, 0, 6)

    def refusals(self, rows: Floats) -> Causes:
        require_length(rows, int(self.degree) + 2, repr(self))
        return too_few_observed(rows, int(self.degree) + 2, repr(self))

    def estimate(self, rows: Floats) -> Estimates:
        n = rows.shape[1]
        basis = _polynomials(int(self.degree), n, 0, n)
        coefficients = _project(rows, basis)
        if (gappy := np.isnan(coefficients[:, 0])).any():  # where they are no longer orthogonal
            coefficients[gappy] = least_squares(rows[gappy], basis.T.copy())
        return {"coefficients": coefficients, "n": np.full((len(rows), 1), n)}

    def subtracted(self, estimates: Estimates, first: int, count: int) -> Floats:
        n = int(estimates["n"][0, 0]) if len(estimates["n"]) else count
        return _combine(estimates["coefficients"], _polynomials(int(self.degree), n, first, count))


@kernel
def _polynomials(degree: int, n: int, first: int, count: int) -> Floats:
    """Gram's polynomials, orthogonal over n points, at `count` positions from `first`."""
    basis = np.empty((degree + 1, count))
    for t in range(count):
        basis[0, t] = 1.0
    for k in range(degree):
        weight = k * k * (1.0 - (k / n) ** 2) / (4.0 * (4 * k * k - 1))
        older, old, new = basis[max(k - 1, 0)], basis[k], basis[k + 1]
        for t in range(count):
            new[t] = (first + t - (n - 1) / 2) * (1.0 / n) * old[t] - weight * older[t]
    return basis


@kernel
def _project(rows: Floats, basis: Floats) -> Floats:
    n = rows.shape[1]
    coefficients, left = np.zeros((len(rows), len(basis))), np.empty(n)
    for row in range(len(rows)):
        y = rows[row]
        for t in range(n):
            left[t] = y[t]
        for _ in range(2):  # the second pass takes up the rounding error of the first
            for k in range(len(basis)):
                polynomial = basis[k]
                along = dot(polynomial, 0, left, 0, n) / dot(polynomial, 0, polynomial, 0, n)
                coefficients[row, k] += along
                for t in range(n):
                    left[t] -= along * polynomial[t]
    return coefficients


@kernel
def _combine(coefficients: Floats, basis: Floats) -> Floats:
    trends = np.zeros((len(coefficients), basis.shape[1]))
    for row in range(len(trends)):
        for k in range(len(basis)):
            trend, polynomial, weight = trends[row], basis[k], coefficients[row, k]
            for t in range(len(trend)):
                trend[t] += weight * polynomial[t]
    return trends
