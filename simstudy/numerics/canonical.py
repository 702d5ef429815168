"""Reduced-rank regression, which is the analysis of canonical correlations."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.errors import UnusableSeriesError
from simstudy.numerics import elementary
from simstudy.numerics.arguments import count_columns, public, stack_rows
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.factors import solve_lower, solve_upper, triangular_factor
from simstudy.numerics.least_squares import refuse
from simstudy.numerics.raw_memory import short_loops
from simstudy.numerics.sums import WORKED
from simstudy.numerics.svd import singular_values


class ReducedRank(NamedTuple):
    """What `reduced_rank` returns."""

    eigenvalues: Floats
    statistics: Floats
    vectors: Floats


@public
def reduced_rank(Y: ArrayLike, X: ArrayLike, Z: ArrayLike) -> ReducedRank:
    """The canonical correlations of Y and X, after both are regressed on Z.

    Parameters
    ----------
    Y : array of shape (n, k)
    X : array of shape (n, m), with m at least k
    Z : array of shape (n, columns)
        A column of ones, for ordinary correlations. X and Z may be tuples of arrays, as in `ols`.

    Returns
    -------
    eigenvalues : array of shape (k,)
        The squared correlations, from the largest down.
    statistics : array of shape (k,)
        -n log(1 - eigenvalue). Entry r is the likelihood ratio for rank r against r + 1.
    vectors : array of shape (k, m)
        Each row is the combination of X's columns that has that correlation, at any scale.

    References
    ----------
    Anderson, T. W. (1951). Estimating linear restrictions on regression coefficients for
    multivariate normal distributions. Annals of Mathematical Statistics 22, 327-351.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import numerics
    >>> numerics.reduced_rank([1, 3, 2, 5, 4], np.arange(5), np.ones(5)).eigenvalues.round(2)
    array([0.64])
    """
    rows, last, n = stack_rows((Z, X), Y)
    return _reduce(rows, count_columns(Z, n), last, n)


@subroutine
def _reduce(rows: Floats, first: int, last: int, n: int) -> ReducedRank:
    """In R of [Z, X, Y], let A, B and C be the blocks of X by X, X by Y, and Y by Y.

    A singular value s of B C^-1 gives the eigenvalue s^2 / (1 + s^2), and its vector u the
    combination A^-1 u.
    """
    short_loops()
    size, k, m = len(rows), len(rows) - last, last - first
    if m < k:
        raise UnusableSeriesError("X must have at least as many columns as Y")
    r, vectors, values = np.empty((size + 1, size)), np.empty((k, m)), np.empty((2, k))
    status = triangular_factor(rows, r[:size], r[size])
    if status != WORKED:
        refuse(status, n - size)
    for i in range(m):
        solve_lower(r[last:, last:], r[first + i, last:])
        for j in range(k):
            vectors[j, i] = r[first + i, last + j]
    singular_values(vectors, values[0])
    for j in range(k):
        solve_upper(r[first:, first:], vectors[j])
        odds = values[0, j] * values[0, j]
        total = 1 + odds  # the second term below gives back what this sum rounds off
        values[0, j] = odds / total
        values[1, j] = n * (elementary.log(total) + (odds - (total - 1)) / total)
    return ReducedRank(values[0], values[1], vectors)
