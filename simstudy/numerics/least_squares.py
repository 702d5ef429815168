"""Ordinary least squares, with ordinary, robust and HAC standard errors."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.errors import UnusableSeriesError
from simstudy.numerics.arguments import NOT_FINITE_MESSAGE, chooser, per_series, public, stack_rows
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.factors import (
    SAFE_SQUARES,
    SMALL_PIVOT,
    add_multiple,
    cholesky,
    cross_products,
    invert_upper,
    orthogonalise,
)
from simstudy.numerics.lanes import borrowing, inlined
from simstudy.numerics.long_run import Smoothing, long_run_covariance, smoothing
from simstudy.numerics.sums import COLLINEAR, NOT_FINITE, WORKED, dot

ERRORS = ("ordinary", "hc0", "hc1", "hc2", "hc3", "hac")
ORDINARY, HC0, HC1, HC2, HC3, HAC = range(6)
_errors = chooser("errors", ERRORS)


class Fit(NamedTuple):
    """What `ols` returns."""

    coef: Floats
    se: Floats
    t: Floats
    residuals: Floats
    ssr: Any
    cov: Floats
    df: int


@public
def ols(
    y: ArrayLike,
    X: ArrayLike,
    errors: str = "ordinary",
    kernel: str = "bartlett",
    bandwidth: float | str = "newey-west",
    prewhiten: bool = False,
) -> Fit:
    """Least squares of y on the columns of X.

    Parameters
    ----------
    y : array of shape (n,) or (n, m)
        Each column is fitted on its own.
    X : array of shape (n, k) or (n,)
        The regressors, with a column of ones if there is to be a constant.
    errors : {"ordinary", "hc0", "hc1", "hc2", "hc3", "hac"}
        Standard errors that are ordinary, robust to heteroskedasticity, or robust to
        autocorrelation too. `"hc1"` and `"hac"` multiply the covariance by n / (n - k).
    kernel, bandwidth, prewhiten
        For `"hac"`, as in `long_run_variance`. A rule for the bandwidth looks at the products of
        the residuals with each regressor but the constant, as in R's sandwich.

    Returns
    -------
    coef, se, t : arrays of shape (k,) or (k, m)
        A perfect fit has standard errors of 0, and t ratios of NaN.
    residuals : array of the shape of y
    ssr : float, or array of shape (m,)
        The sum of squared residuals.
    cov : array of shape (k, k) or (m, k, k)
        The covariance of the coefficients.
    df : int
        n - k.

    Raises
    ------
    UnusableSeriesError
        If the regressors are collinear to within rounding error, or a value is not finite.

    References
    ----------
    MacKinnon, J. G. and White, H. (1985). Some heteroskedasticity-consistent covariance matrix
    estimators with improved finite sample properties. Journal of Econometrics 29, 305-325.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import numerics
    >>> X = np.column_stack([np.ones(5), np.arange(5)])
    >>> fit = numerics.ols([1, 3, 2, 5, 4], X)
    >>> fit.coef.round(2), fit.t.round(2)
    (array([1.4, 0.8]), array([1.65, 2.31]))
    """
    rows, k = stack_rows(X, y)
    table, cov, ssr = _fit(rows, k, errors, kernel, bandwidth, prewhiten)
    return Fit(
        per_series(y, table[0]).T,
        per_series(y, table[1]).T,
        per_series(y, table[2]).T,
        per_series(y, rows[k:]).T,
        per_series(y, ssr),
        per_series(y, cov),
        rows.shape[1] - k,
    )


def _fit(rows: Any, k: Any, errors: Any, kernel: Any, bandwidth: Any, prewhiten: Any) -> Any:
    kind, how = _errors(errors), smoothing(kernel, bandwidth, prewhiten)
    return _ordinary_fit(rows, k) if kind == ORDINARY else _robust_fit(rows, k, kind, how)


@overload(_fit, prefer_literal=True, strict=False)
def _(rows: Any, k: Any, errors: Any, kernel: Any, bandwidth: Any, prewhiten: Any) -> Any:
    """Spare a caller who wants ordinary errors the wait for the others to compile."""
    if errors == types.literal("ordinary"):
        return lambda rows, k, errors, kernel, bandwidth, prewhiten: _ordinary_fit(rows, k)
    return _fit


@kernel
def _ordinary_fit(rows: Floats, k: int) -> tuple[Floats, Floats, Floats]:
    size, df = len(rows), rows.shape[1] - k
    r, inverse, scales, ssr = workspace(size, k)
    status = factorise(rows, k, r, inverse, scales)
    if status != WORKED:
        refuse(status, df)
    table, cov = np.empty((3, size - k, k)), np.empty((size - k, k, k))
    for y in range(size - k):
        variance = r[k + y, k + y] * r[k + y, k + y] / df
        for i in range(k):
            for j in range(i, k):
                total = 0.0
                for m in range(np.uint64(j), np.uint64(k)):
                    total += inverse[i, m] * inverse[j, m]
                cov[y, i, j] = variance * total
        _report(rows, y, r, inverse, scales, table, cov, ssr)
    return table, cov, ssr


@kernel
def _robust_fit(rows: Floats, k: int, errors: int, how: Smoothing) -> tuple[Floats, Floats, Floats]:
    size = len(rows)
    r, inverse, scales, ssr = workspace(size, k)
    constant = _constant_row(rows[:k])
    status = orthogonalise(rows, k, r, scales)
    if status != WORKED:
        refuse(status, rows.shape[1] - k)
    invert_upper(r, inverse)
    table, cov, middle = np.empty((3, size - k, k)), np.empty((size - k, k, k)), np.empty((k, k))
    for y in range(size - k):
        robust_covariance(rows[:k], rows[k + y], r, scales, constant, errors, how, middle)
        for i in range(k):
            for j in range(k):
                cov[y, i, j] = 0.0
            for m in range(i, k):
                pulled = dot(inverse[i], 0, middle[m], 0, k)
                for j in range(m + 1):
                    cov[y, i, j] += pulled * inverse[j, m]
        _report(rows, y, r, inverse, scales, table, cov, ssr)
    return table, cov, ssr


@subroutine(forceinline=True)
def workspace(size: int, k: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Room for R, the inverse of the regressors' part, the scales, and a number for each y."""
    room = np.empty((size + k + 2, size))
    return room[:size], room[size : size + k], room[size + k], room[size + k + 1, k:]


@borrowing
def refuse(status: int, df: int) -> None:
    if status == NOT_FINITE:
        raise UnusableSeriesError(NOT_FINITE_MESSAGE)
    if status == COLLINEAR and df < 0:
        raise UnusableSeriesError("there are more regressors than observations")
    raise UnusableSeriesError(
        "the regressors are collinear: one is zero, or a combination of the others"
    )


@borrowing
def factorise(rows: Floats, k: int, r: Floats, inverse: Floats, scales: Floats) -> int:
    """As `orthogonalise`, with R's inverse, but by cross-products where they keep their digits.

    The first k rows may then be left as they are.
    """
    if not _by_cross_products(rows, k, r, inverse, scales):
        status = orthogonalise(rows, k, r, scales)
        if status != WORKED:
            return status
        invert_upper(r, inverse)
        return WORKED
    for j in range(k, len(rows)):
        for i in range(k):
            add_multiple(rows[j], -_coefficient(r, inverse, i, j), rows[i])
        r[j, j] = math.sqrt(dot(rows[j], 0, rows[j], 0, rows.shape[1]))
    for j in range(len(rows)):
        scales[j] = 1.0
    return WORKED


@inlined
def _by_cross_products(rows: Floats, k: int, r: Floats, inverse: Floats, squares: Floats) -> bool:
    """R but for the residuals' lengths. False if any variable is nearly a sum of regressors."""
    cross_products(rows, r)
    for j in range(len(rows)):
        squares[j] = r[j, j]
        if not 1 / SAFE_SQUARES < squares[j] * squares[j] < SAFE_SQUARES:
            return False
    if not cholesky(r, k, SMALL_PIVOT):
        return False
    invert_upper(r, inverse)
    for i in range(k):
        inflation = 0.0
        for j in range(np.uint64(i), np.uint64(k)):
            inflation += inverse[i, j] * inverse[i, j]
        if inflation * squares[i] > 1 / SMALL_PIVOT:
            return False
    for j in range(k, len(rows)):
        unexplained = squares[j]
        for i in range(k - 1, -1, -1):
            coordinate = 0.0
            for m in range(i + 1):
                coordinate += inverse[m, i] * r[m, j]
            r[i, j] = coordinate
            unexplained -= coordinate * coordinate
        if not unexplained > SMALL_PIVOT * squares[j]:
            return False
    return True


@borrowing
def _coefficient(r: Floats, inverse: Floats, i: int, j: int) -> float:
    """Of regressor i, in the fit of variable j."""
    total = 0.0
    for m in range(np.uint64(i), np.uint64(len(inverse))):
        total += inverse[i, m] * r[m, j]
    return total


@inlined
def _report(
    rows: Floats,
    y: int,
    r: Floats,
    inverse: Floats,
    scales: Floats,
    table: Floats,
    cov: Floats,
    ssr: Floats,
) -> None:
    """Put one fit back into the data's units, given the upper triangle of its covariance."""
    k = len(inverse)
    unit = 1 / scales[k + y]
    for i in range(k):
        coefficient, error = _coefficient(r, inverse, i, k + y), math.sqrt(cov[y, i, i])
        table[0, y, i] = coefficient * (scales[i] * unit)
        table[1, y, i] = error * (scales[i] * unit)
        table[2, y, i] = coefficient / error if error > 0 else math.nan
        for j in range(i, k):
            cov[y, j, i] = cov[y, i, j] = cov[y, i, j] * (scales[i] * unit) * (scales[j] * unit)
    length = r[k + y, k + y] * unit
    ssr[y] = length * length
    if unit != 1:
        for t in range(rows.shape[1]):
            rows[k + y, t] *= unit


@borrowing
def _constant_row(rows: Floats) -> int:
    """The position of the first row that is constant, or -1."""
    for i in range(len(rows)):
        t = 1
        while t < rows.shape[1] and rows[i, t] == rows[i, 0]:
            t += 1
        if t == rows.shape[1]:
            return i
    return -1


@subroutine
def robust_covariance(
    q: Floats,
    residuals: Floats,
    r: Floats,
    scales: Floats,
    constant: int,
    errors: int,
    how: Smoothing,
    out: Floats,
) -> float:
    """The covariance of y's coordinates on the orthonormal rows q. Returns the bandwidth.

    `r` and `scales` are from `orthogonalise`, and `constant` is the constant's position or -1.
    """
    k, n = q.shape
    scores, bandwidth = np.empty((k, n)), 0.0
    weights = inflated(q, residuals, errors) if errors in (HC2, HC3) else residuals
    for i in range(k):
        for t in range(n):
            scores[i, t] = q[i, t] * weights[t]
    if errors == HAC:
        # A rule for the bandwidth looks at the scores of the regressors as they were given.
        watched = np.zeros((k, k))
        for j in range(k):
            if j != constant or k == 1:
                for i in range(j + 1):
                    watched[j, i] = r[i, j] / scales[j]
        bandwidth = long_run_covariance(scores, watched, how, out)
    else:
        cross_products(scores, out)
    correction = n / (n - k) if errors in (HC1, HAC) else 1.0
    for i in range(k):
        for j in range(i, k):
            out[j, i] = out[i, j] = correction * out[i, j]
    return bandwidth


@subroutine
def inflated(q: Floats, residuals: Floats, errors: int) -> Floats:
    """The residuals, made larger where leverage has shrunk them. NaN where it is total."""
    weights = np.zeros(len(residuals))
    for i in range(len(q)):
        for t in range(len(weights)):
            weights[t] += q[i, t] * q[i, t]
    for t in range(len(weights)):
        left = 1.0 - weights[t] if weights[t] < 1.0 - 1e-12 else math.nan
        weights[t] = residuals[t] / (left if errors == HC3 else math.sqrt(left))
    return weights
