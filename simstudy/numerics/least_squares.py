"""Ordinary least squares, with ordinary, robust and HAC standard errors."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.errors import UnusableSeriesError
from simstudy.numerics.arguments import (
    NOT_FINITE_MESSAGE,
    as_rows,
    as_series,
    chooser,
    count_columns,
    is_series,
    only_read,
    per_series,
    public,
    stack_rows,
    unstack,
)
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.conventions import ERRORS, ROUNDING
from simstudy.numerics.factors import (
    cross_products,
    invert_symmetric,
    invert_upper,
    multiply,
    orthogonalise,
)
from simstudy.numerics.lanes import borrowing, fma, inlined, new_table
from simstudy.numerics.long_run import Smoothing, smoothing
from simstudy.numerics.raw_memory import LINE, borrowed, never_inline, short_loops
from simstudy.numerics.robust import ORDINARY, robust_covariance
from simstudy.numerics.sums import COLLINEAR, NOT_FINITE, WORKED, dot
from simstudy.numerics.sweeping import room_to_sweep, sweep

_errors = chooser("errors", ERRORS, plain="ordinary")
_SINGULAR = 1e-13  # a pivot below this share of the largest variance is rounding error
_COEF, _SE, _T, _COV = range(4)  # the rows of each fit's table; the covariance takes k of them


class Fit(NamedTuple):
    """What `ols` returns."""

    coef: Floats
    se: Floats
    t: Floats
    residuals: Floats
    ssr: Any
    cov: Floats
    df: int


class WaldTest(NamedTuple):
    """What `wald_test` returns."""

    statistic: float
    r2: float
    sigma: float
    bandwidth: float
    fit: Fit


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
        The regressors, with a column of ones if there is to be a constant. Here or for y, a tuple
        of arrays stands for all their columns, which spares joining them.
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
    y, X = only_read(y), only_read(X)
    rows, k, n = stack_rows(X, y)
    table, ssr = _fit(rows, k, n, errors, kernel, bandwidth, prewhiten)
    coef, se, t, cov = _columns(y, table)
    return Fit(coef, se, t, unstack(y, rows[k:], n), per_series(y, ssr), cov, n - k)


@public
def wald_test(
    y: ArrayLike,
    X: ArrayLike,
    Z: ArrayLike,
    errors: str = "ordinary",
    kernel: str = "bartlett",
    bandwidth: float | str = "newey-west",
    prewhiten: bool = False,
) -> WaldTest:
    """Least squares of y on X and Z, and the test that every coefficient of Z is zero.

    It keeps its digits on nearly collinear regressors, where inverting a fit's `cov` would not.

    Parameters
    ----------
    y : array of shape (n,)
    X, Z : arrays of shape (n, k) and (n, q), or tuples of arrays
    errors, kernel, bandwidth, prewhiten
        As in `ols`.

    Returns
    -------
    statistic : float
        Chi-square on q degrees of freedom, or q times F. It is infinite for a perfect fit, and NaN
        if the covariance is singular.
    r2 : float
        The share that Z explains of what X leaves; NaN if X leaves only rounding error.
    sigma : float
        The residual standard error.
    bandwidth : float
        The one that `"hac"` used.
    fit
        What `ols(y, (X, Z))` gives.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import numerics
    >>> test = numerics.wald_test([1, 3, 2, 5, 4], np.ones(5), np.arange(5))
    >>> round(test.statistic, 2), round(test.r2, 2)
    (5.33, 0.64)
    """
    y = as_series(y)
    rows, k, n = stack_rows((X, Z), y)
    how = smoothing(kernel, bandwidth, prewhiten)
    table, ssr, test = _robust_fit(rows, k, n, _errors(errors), how, count_columns(Z, n))
    coef, se, t, cov = _columns(y, table)
    fit = Fit(coef, se, t, rows[k, :n], ssr[0], cov, n - k)
    return WaldTest(test[0], test[1], test[2], test[3], fit)


def _columns(y: Any, table: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    return (_of_one if is_series(y) else _of_several)(y, table)


@overload(_columns, strict=False)
def _(y: Any, table: Any) -> Any:
    return _of_one if getattr(y, "ndim", 2) == 1 else _of_several


def _of_one(y: Any, table: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    return table[0, _COEF], table[0, _SE], table[0, _T], table[0, _COV:]


def _of_several(y: Any, table: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    coef, se, t = as_rows(table[:, _COEF]), as_rows(table[:, _SE]), as_rows(table[:, _T])
    return coef, se, t, table[:, _COV:]


def _fit(
    rows: Any, k: Any, n: Any, errors: Any, kernel: Any, bandwidth: Any, prewhiten: Any
) -> Any:
    kind, how = _errors(errors), smoothing(kernel, bandwidth, prewhiten)
    if kind == ORDINARY:
        return _ordinary_fit(rows, k, n)
    return _robust_fit(rows, k, n, kind, how, np.int64(0))[:2]  # type: ignore[arg-type]


@overload(_fit, prefer_literal=True, strict=False)
def _(rows: Any, k: Any, n: Any, errors: Any, kernel: Any, bandwidth: Any, prewhiten: Any) -> Any:
    """Spare a caller who wants ordinary errors the wait for the others to compile."""
    if errors == types.literal("ordinary"):
        return lambda rows, k, n, errors, kernel, bandwidth, prewhiten: _ordinary_fit(rows, k, n)
    return _fit


@kernel
def _ordinary_fit(rows: Floats, k: int, n: int) -> tuple[Floats, Floats]:
    size = len(rows)
    room, table = np.empty((size + k + 2, size)), np.empty((size - k, _COV + k, k))
    # Counting references to the parts of these would take a tenth of the time.
    rows, work, tables = borrowed(rows), borrowed(room), borrowed(table)
    r, inverse, scales, ssr = work[:size], work[size:-2], work[-2], work[-1, k:]
    cross_products(rows, r)
    if sweep(r, k, new_table(room_to_sweep(size), LINE), None):
        for y in range(k, size):
            ssr[y - k] = _report_swept(rows, y, r, n - k, tables[y - k])
        return table, room[-1, k:]
    status = orthogonalise(rows, k, r, scales)
    if status != WORKED:
        refuse(status, n - k)
    invert_upper(r, inverse)
    for y in range(size - k):
        variance = r[k + y, k + y] * r[k + y, k + y] / (n - k)
        for i in range(k):
            for j in range(np.uint64(i), np.uint64(k)):
                total = 0.0
                for m in range(np.uint64(j), np.uint64(k)):
                    total += inverse[i, m] * inverse[j, m]
                tables[y, _COV + i, j] = variance * total
        ssr[y] = _report(rows, k + y, r, inverse, scales, tables[y])
    return table, room[-1, k:]


@kernel
def _robust_fit(rows: Floats, k: int, n: int, errors: Any, how: Smoothing, tested: int) -> Any:
    """The tables, the ssr, and the test of the last y on the last `tested` regressors."""
    size = len(rows)
    (r, inverse, scales), ssr = workspace(size, k), np.empty(size - k)
    constant = _constant_row(rows[:k], n)
    status = orthogonalise(rows, k, r, scales)
    if status != WORKED:
        refuse(status, n - k)
    invert_upper(r, inverse)
    table, middle = np.zeros((size - k, _COV + k, k)), np.empty((k, k))
    bandwidth = 0.0
    for y in range(size - k):
        if errors is None or errors == ORDINARY or r[k + y, k + y] == 0:
            for i in range(k):
                for j in range(k):
                    middle[i, j] = r[k + y, k + y] * r[k + y, k + y] / (n - k) if i == j else 0.0
        else:
            e = rows[k + y, :n]
            bandwidth = robust_covariance(rows[:k], e, r, scales, constant, errors, how, middle)
        for i in range(k):
            for m in range(i, k):
                pulled = dot(inverse[i], 0, middle[m], 0, k)
                for j in range(m + 1):
                    table[y, _COV + i, j] += pulled * inverse[j, m]
        ssr[y] = _report(rows, k + y, r, inverse, scales, table[y])
    statistic, r2 = _test_last(r, middle, k - tested)
    sigma = r[-1, -1] / math.sqrt(n - k) / scales[-1]
    return table, ssr, (statistic, r2, sigma, bandwidth)


@borrowing
def _test_last(r: Floats, covariance: Floats, first: int) -> tuple[float, float]:
    """Wald's statistic and the partial R², from y's coordinates on the orthonormal regressors."""
    short_loops()
    k, unexplained = len(covariance), r[-1, -1] * r[-1, -1]
    explained = largest = statistic = 0.0
    for i in range(first, k):
        explained += r[i, -1] * r[i, -1]
        largest = covariance[i, i] if covariance[i, i] > largest else largest
    if explained + unexplained <= ROUNDING * ROUNDING:
        return math.nan, math.nan
    if unexplained == 0:
        return math.inf, 1.0
    if not invert_symmetric(covariance, first) > _SINGULAR * largest:
        statistic = math.nan
    for i in range(first, k):
        for j in range(first, k):
            statistic += r[i, -1] * covariance[i, j] * r[j, -1]
    return statistic, explained / (explained + unexplained)


@subroutine
def workspace(size: int, k: int) -> tuple[Floats, Floats, Floats]:
    """Room for R, the inverse of the regressors' part, and the scales."""
    return np.empty((size, size)), np.empty((k, k)), np.empty(size)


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
def subtract_fit(rows: Floats, coefficients: Floats, y: Floats) -> float:
    """Turn y into its residuals, and give their sum of squares."""
    never_inline()
    k = len(coefficients)
    for i in range(0, k, 4):  # four at a time, which spares most of the writing
        i2, i3, i4 = min(i + 1, k - 1), min(i + 2, k - 1), min(i + 3, k - 1)
        a, b = coefficients[i], coefficients[i2] if i2 > i else 0.0
        c, d = coefficients[i3] if i3 > i2 else 0.0, coefficients[i4] if i4 > i3 else 0.0
        for t in range(len(y)):
            left = fma(-b, rows[i2, t], fma(-a, rows[i, t], y[t]))
            y[t] = fma(-d, rows[i4, t], fma(-c, rows[i3, t], left))
    return dot(y, 0, y, 0, len(y))


@borrowing
def _report(
    rows: Floats, y: int, r: Floats, inverse: Floats, scales: Floats, table: Floats
) -> float:
    """Finish row y's table from its covariance's upper triangle, in the data's units; give ssr."""
    short_loops()
    unit, cov = 1 / scales[y], table[_COV:]
    for i in range(len(cov)):
        coefficient, error = 0.0, math.sqrt(cov[i, i])
        for m in range(np.uint64(i), np.uint64(len(cov))):
            coefficient += inverse[i, m] * r[m, y]
        table[_COEF, i] = coefficient * (scales[i] * unit)
        table[_SE, i] = error * (scales[i] * unit)
        table[_T, i] = coefficient / error if error > 0 else math.nan
        for j in range(np.uint64(i), np.uint64(len(cov))):
            cov[j, i] = cov[i, j] = cov[i, j] * (scales[i] * unit) * (scales[j] * unit)
    if unit != 1:
        multiply(rows[y], unit)
    return (r[y, y] * unit) * (r[y, y] * unit)


@inlined
def _report_swept(rows: Floats, y: int, swept: Floats, df: int, table: Floats) -> float:
    """Fill row y's table from what `sweep` left; give ssr."""
    coef, cov = table[_COEF], table[_COV:]
    for i in range(len(coef)):
        coef[i] = swept[i, y]
    ssr = subtract_fit(rows, coef, rows[y])
    variance = ssr / df
    for i in range(len(coef)):
        error = table[_SE, i] = math.sqrt(variance * swept[i, i])
        table[_T, i] = coef[i] / error
    for i in range(len(coef)):
        for j in range(i + 1):
            cov[j, i] = cov[i, j] = variance * swept[j, i]
    return ssr


@borrowing
def _constant_row(rows: Floats, n: int) -> int:
    """The position of the first row that is constant, or -1."""
    short_loops()
    for i in range(len(rows)):
        t = 1
        while t < n and rows[i, t] == rows[i, 0]:
            t += 1
        if t == n:
            return i
    return -1
