"""Whole families of least-squares fits for about the cost of one: over lags, samples and breaks."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.numerics.arguments import public, stack_rows
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.factors import (
    SMALL_PIVOT,
    cross_products,
    fill,
    invert_upper,
    normalise,
    orthogonalise,
    rotate_in,
)
from simstudy.numerics.lanes import (
    Mask,
    Table,
    as_set,
    borrowing,
    broadcast,
    inlined,
    new_table,
    sqrt,
    where,
)
from simstudy.numerics.least_squares import refuse, subtract_fit, workspace
from simstudy.numerics.raw_memory import (
    LINE,
    aligned_rows,
    flat,
    line_at,
    running_sums,
    short_loops,
)
from simstudy.numerics.sums import COLLINEAR, NOT_FINITE, ROUNDING, WORKED
from simstudy.numerics.sweeping import room_to_sweep, sweep


class Fits(NamedTuple):
    """A fit in each row, and NaN where there is none."""

    coef: Floats
    se: Floats
    t: Floats
    ssr: Floats


class RecursiveFits(NamedTuple):
    """A fit in each row, and the recursive residuals."""

    coef: Floats
    se: Floats
    t: Floats
    ssr: Floats
    residuals: Floats


@public
def nested_ols(y: ArrayLike, X: ArrayLike) -> Fits:
    """Least squares on each leading set of columns, as a search over lags needs.

    Parameters
    ----------
    y : array of shape (n,)
    X : array of shape (n, k)

    Returns
    -------
    coef, se, t : arrays of shape (k + 1, k)
        Row j starts with those of `ols(y, X[:, :j])`, and the rest of it is NaN.
    ssr : array of shape (k + 1,)

    Examples
    --------
    The order of an autoregression, by BIC:

    >>> import numpy as np
    >>> from simstudy import numerics
    >>> y = numerics.arma_filter(np.random.default_rng(1).normal(size=500), phi=[0.5, 0.3])
    >>> ssr = numerics.nested_ols(y[8:], numerics.lagged(y, 8)).ssr
    >>> print(np.argmin(492 * np.log(ssr) + np.log(492) * np.arange(9)))
    2
    """
    rows, k, n = stack_rows(X, y)
    return _nested(rows, k, n)


@public
def recursive_ols(y: ArrayLike, X: ArrayLike) -> RecursiveFits:
    """Least squares on each leading set of observations.

    Parameters
    ----------
    y : array of shape (n,)
    X : array of shape (n, k)
        Reverse both for the fits on each trailing set.

    Returns
    -------
    coef, se, t : arrays of shape (n + 1, k)
        Row t holds those of `ols(y[:t], X[:t])`, or NaN while those regressors are collinear.
    ssr : array of shape (n + 1,)
    residuals : array of shape (n,)
        The error in predicting `y[t]` from row t's fit, scaled to have the variance of the
        model's errors. NaN where that row is.

    References
    ----------
    Brown, R. L., Durbin, J. and Evans, J. M. (1975). Techniques for testing the constancy of
    regression relationships over time. Journal of the Royal Statistical Society B 37, 149-192.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import numerics
    >>> numerics.recursive_ols([1, 3, 8], np.ones(3)).coef[:, 0].round(2)
    array([nan,  1.,  2.,  4.])
    """
    rows, k, n = stack_rows(X, y)
    return _recursive(rows, k, n)


@public
def break_ols(y: ArrayLike, X: ArrayLike, Z: ArrayLike, trim: float = 0.0) -> Fits:
    """Least squares with a break at each date, in the coefficients of Z.

    Parameters
    ----------
    y : array of shape (n,)
    X : array of shape (n, k)
        The regressors without a break.
    Z : array of shape (n, p) or (n,)
        Regressors that are added from the date on, and are zero before it. Ones give a shift in
        level, and X gives a break in every coefficient.
    trim : float
        Leave out the first and the last `int(trim * n)` dates.

    Returns
    -------
    coef, se, t : arrays of shape (n + 1, p)
        Row t holds those of the added regressors when `y[t]` is the first value after the break.
        It is NaN if it was left out, or if its regressors are collinear.
    ssr : array of shape (n + 1,)

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import numerics
    >>> fits = numerics.break_ols([1, 2, 1, 2, 7, 8, 7], np.ones(7), np.ones(7))
    >>> print(np.nanargmin(fits.ssr), fits.coef[4].round(2))
    4 [5.83]
    """
    if not 0 <= trim <= 0.5:
        raise OptionError("trim must be from 0 to 0.5.")
    rows, k, n = stack_rows(X, y)
    added, p, _ = stack_rows(Z, y)
    return _breaks(rows, k, n, added[:p], int(trim * n))


@subroutine
def _blank(count: int, coefficients: int, ys: int) -> Fits:
    if ys != 1:
        raise UnusableSeriesError("y must be one series")
    table, ssr = aligned_rows(3 * count, coefficients), aligned_rows(1, count)[0]
    fill(flat(table), math.nan)
    fill(ssr, math.nan)
    return Fits(table[:count], table[count : 2 * count], table[2 * count :], ssr)


@inlined
def _record(fits: Fits, row: int, i: int, estimate: float, variance: float, unit: float) -> None:
    error = math.sqrt(variance)
    fits.coef[row, i], fits.se[row, i] = estimate * unit, error * unit
    fits.t[row, i] = estimate / error if error > 0 else math.nan


@inlined
def _record_last(
    fits: Fits, row: int, r: Floats, inverse: Floats, scales: Floats, length: float, df: int
) -> None:
    """Record the last regressors' coefficients, from R and the length of the residuals."""
    k = len(inverse)
    first, variance, unit = k - fits.coef.shape[1], length * length / df, 1 / scales[k]
    for i in range(first, k):
        estimate = squares = 0.0
        for j in range(np.uint64(i), np.uint64(k)):
            estimate += inverse[i, j] * r[j, k]
            squares += inverse[i, j] * inverse[i, j]
        _record(fits, row, i - first, estimate, variance * squares, scales[i] * unit)
    fits.ssr[row] = (length * unit) * (length * unit)


@kernel
def _nested(rows: Floats, k: int, n: int) -> Fits:
    fits, room = _blank(k + 1, k, len(rows) - k), np.empty((2 * k + 4, k + 1))
    r, steps, scales, coefficients = room[: k + 1], room[k + 1 : -2], room[-2], room[-1, :k]
    inverse, coordinates, ssr = steps[:k], steps[k], fits.ssr
    cross_products(rows, r)
    is_scaled = not sweep(r, k, new_table(room_to_sweep(k + 1), LINE), steps)
    if not is_scaled:
        for i in range(k):
            coefficients[i] = r[i, k]
        ssr[k] = subtract_fit(rows, coefficients, rows[k])
    else:
        status = orthogonalise(rows, k, r, scales)
        if status != WORKED:
            refuse(status, n - k)
        invert_upper(r, inverse)
        for i in range(k):
            coordinates[i] = r[i, k]
        ssr[k] = r[k, k] * r[k, k]
    for j in range(k - 1, -1, -1):
        still_perfect = ssr[j + 1] == 0 and abs(coordinates[j]) <= ROUNDING
        ssr[j] = 0.0 if still_perfect else ssr[j + 1] + coordinates[j] * coordinates[j]
    _accumulate_fits(inverse, coordinates, n, fits)
    # In one long loop, the square roots and the divisions are made in vector registers.
    coef, se, t = flat(fits.coef), flat(fits.se), flat(fits.t)
    for i in range(len(se)):
        error = se[i] = math.sqrt(se[i])
        t[i] = where(error > 0, coef[i] / error, math.nan)
    if is_scaled:
        _restore_units(scales, fits)
    return fits


@borrowing
def _accumulate_fits(inverse: Floats, coordinates: Floats, n: int, fits: Fits) -> None:
    """Put in each fit's coefficients, and their variances in place of the errors."""
    short_loops()
    coef, variances, unexplained = fits.coef, fits.se, fits.t[0]
    k = len(inverse)
    for j in range(k):
        unexplained[j] = fits.ssr[j + 1] / (n - j - 1)
    for i in range(k):
        estimate = squares = 0.0
        for j in range(np.uint64(i), np.uint64(k)):
            estimate += inverse[i, j] * coordinates[j]
            squares += inverse[i, j] * inverse[i, j]
            row = j + np.uint64(1)
            coef[row, i], variances[row, i] = estimate, squares * unexplained[j]


@borrowing
def _restore_units(scales: Floats, fits: Fits) -> None:
    short_loops()
    k = len(scales) - 1
    for j in range(k + 1):
        fits.ssr[j] = fits.ssr[j] / scales[k] / scales[k]
        for i in range(j):
            fits.coef[j, i] *= scales[i] / scales[k]
            fits.se[j, i] *= scales[i] / scales[k]


@kernel
def _recursive(rows: Floats, k: int, n: int) -> RecursiveFits:
    fits, residuals = _blank(n + 1, k, len(rows) - k), np.full(n, np.nan)
    r, inverse, scales = workspace(k + 1, k)
    row, squares = np.empty(k + 1), np.zeros(k + 1)
    for i in range(k + 1):
        scales[i] = normalise(rows[i])
        if math.isnan(scales[i]):
            refuse(NOT_FINITE, n - k)
        for j in range(k + 1):
            r[i, j] = 0.0
    identified = k == 0
    for t in range(n):
        for i in range(k + 1):
            row[i] = rows[i, t]
            squares[i] += row[i] * row[i]
        rotate_in(r, row, k + 1)
        if identified:
            residuals[t] = row[k] / scales[k]
        invert_upper(r, inverse)
        # The rounding errors of the data and of the rotations, as a share of a sum of squares.
        noise = ROUNDING * ROUNDING * (1 + t / 1000)
        identified = _inflation(inverse, squares) * noise < 1
        if identified:
            length = r[k, k] if r[k, k] * r[k, k] > noise * squares[k] else 0.0
            _record_last(fits, t + 1, r, inverse, scales, length, t + 1 - k)
    if math.isnan(fits.ssr[n]):
        refuse(COLLINEAR, n - k)
    return RecursiveFits(fits.coef, fits.se, fits.t, fits.ssr, residuals)


@inlined
def _inflation(inverse: Floats, squares: Floats) -> float:
    """The sum of the regressors' variance inflation factors."""
    total = 0.0
    for i in range(len(inverse)):
        for j in range(np.uint64(i), np.uint64(len(inverse))):
            total += squares[i] * inverse[i, j] * inverse[i, j]
    return total


@kernel
def _breaks(rows: Floats, k: int, n: int, added: Floats, margin: int) -> Fits:
    """By Frisch and Waugh's theorem, from sums since each date, with a date in each lane."""
    p = len(added)
    fits, size = _blank(n + 1, p, len(rows) - k), k + 1 + p
    backwards, room = aligned_rows(size, rows.shape[1]), np.empty((k + 2 + p, size))
    r, scales, totals = room[: k + 1], room[k + 1], room[k + 2 :]
    for j in range(size):
        _reverse(rows[j] if j <= k else added[j - k - 1], n, backwards[j])
    status = orthogonalise(backwards[: k + 1], k, r, scales)
    if status != WORKED:
        refuse(status, n - k)
    for i in range(p):
        scales[k + 1 + i] = normalise(backwards[k + 1 + i])
        if math.isnan(scales[k + 1 + i]):
            refuse(NOT_FINITE, n - k)
        for j in range(size):
            totals[i, j] = 0.0
    sums, swept = new_table(p * size, LINE), new_table((p + 1) * (p + 1), LINE)
    found, fewest = new_table(2, LINE), max(margin, p, 1)  # `fewest` points follow a date
    for after in range(0, n - margin, LINE):
        for i in range(p):
            for j in range(k + 2 + i):
                products = line_at(backwards[k + 1 + i], after) * line_at(backwards[j], after)
                partial, last = running_sums(products)
                sums[i * size + j], totals[i, j] = totals[i, j] + partial, totals[i, j] + last
        first, stop = max(fewest - 1 - after, 0), min(n - margin - after, LINE)
        if first >= stop:
            continue
        sound = as_set(_sweep_added(sums, swept, k, p, r[k, k] * r[k, k]))
        ssr = swept[p * (p + 2)]
        for i in range(p):
            found[0] = sqrt(swept[i * (p + 2)] * ssr * (1 / (n - k - p)))
            found[1], unit = swept[i * (p + 1) + p] / found[0], scales[k + 1 + i] / scales[k]
            for lane in range(first, stop):
                date = np.uint64(n - 1 - after - lane)
                fits.coef[date, i] = swept[i * (p + 1) + p, lane] * unit
                fits.se[date, i], fits.t[date, i] = found[0, lane] * unit, found[1, lane]
        found[0] = ssr * (1 / scales[k]) * (1 / scales[k])
        for lane in range(first, stop):
            fits.ssr[n - 1 - after - lane] = found[0, lane]
            if not sound >> lane & 1:
                _fit_one_break(rows, added, n - 1 - after - lane, fits)
    return fits


@borrowing
def _reverse(source: Floats, n: int, target: Floats) -> None:
    for t in range(n):
        target[t] = source[np.uint64(n - 1 - t)]
    for t in range(n, len(target)):
        target[t] = 0.0


@inlined
def _sweep_added(sums: Table, swept: Table, k: int, p: int, unexplained: float) -> Mask:
    """Sweep the added regressors out of their products with each other and y, all net of X.

    That leaves their inverse, the coefficients and the ssr. True where enough digits are left.
    """
    size, side = k + 1 + p, p + 1
    for i in range(p):
        for j in range(i + 1):
            total = sums[i * size + k + 1 + j]
            for m in range(k):
                total -= sums[i * size + m] * sums[j * size + m]
            swept[i * side + j] = swept[j * side + i] = total
        swept[i * side + p] = swept[p * side + i] = sums[i * size + k]
    swept[p * side + p] = unexplained
    inflation = broadcast(0.0, LINE)
    for c in range(p):
        pivot, swept[c * side + c] = swept[c * side + c], 1.0
        inflation, reciprocal = where(pivot > 0, inflation, math.inf), 1 / pivot
        for j in range(side):
            swept[c * side + j] *= reciprocal
        for i in range(side):
            if i != c:
                multiple, swept[i * side + c] = swept[i * side + c], 0.0
                for j in range(side):
                    swept[i * side + j] -= multiple * swept[c * side + j]
    for i in range(p):
        inflation += sums[i * size + k + 1 + i] * swept[i * side + i]
    return (inflation < 1 / SMALL_PIVOT) & (swept[p * side + p] > SMALL_PIVOT * unexplained)


@subroutine
def _fit_one_break(rows: Floats, added: Floats, date: int, fits: Fits) -> None:
    """The slow way, for a date at which the running sums keep too few digits."""
    p, k, n = len(added), len(rows) - 1, len(fits.ssr) - 1
    whole, fits.ssr[date] = np.zeros((k + p + 1, n)), math.nan
    for i in range(k + 1):
        for t in range(n):
            whole[i if i < k else k + p, t] = rows[i, t]
    for i in range(p):
        _record(fits, date, i, math.nan, math.nan, 1.0)
        for t in range(date, n):
            whole[k + i, t] = added[i, t]
    r, inverse, scales = workspace(k + p + 1, k + p)
    if orthogonalise(whole, k + p, r, scales) == WORKED:
        invert_upper(r, inverse)
        _record_last(fits, date, r, inverse, scales, r[k + p, k + p], n - k - p)
