"""Least squares of a series on given regressors and its own lags, for use inside kernels.

Everything comes from the triangular factor R of the columns [given, lags 1 to k, target]. As the
lags come last, one factor also holds the fit of every smaller number of lags.
"""

import math
from typing import NamedTuple

from simstudy.core.arrays import Floats
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.conventions import MAX_LAGS as MAX_LAGS
from simstudy.numerics.factors import SMALL_PIVOT, cholesky, rotate_in, solve_lower
from simstudy.numerics.lanes import borrowing
from simstudy.numerics.raw_memory import aligned_rows, short_loops
from simstudy.numerics.sums import COLLINEAR, PERFECT_FIT, ROUNDING, WORKED, dot

FIXED, AIC, BIC, T_STATISTIC, MAIC = range(5)
SEARCHES = {"aic": AIC, "bic": BIC, "t-stat": T_STATISTIC}

_SIGNIFICANT = 1.6448536269514722  # two-sided 10%


class Regression(NamedTuple):
    """The target `x`, the `given` regressors (one a row, as long as `x`), and room to work."""

    x: Floats
    given: Floats
    factor: Floats
    vector: Floats
    terms: int


@subroutine
def new_regression(length: int, terms: int, others: int, max_lags: int) -> Regression:
    """A regression whose given rows are `terms` of a constant and centred time, then `others`."""
    m = terms + others
    rows, room = aligned_rows(m + 1, length), aligned_rows(m + max_lags + 2, m + max_lags + 1)
    for power in range(terms):
        for t in range(length):
            rows[power, t] = t - (length - 1) / 2 if power else 1.0
    return Regression(rows[m], rows[:m], room[1:], room[0], terms)


@borrowing
def factorise(model: Regression, lags: int, first: int) -> None:
    """Compute R for the observations from `first` on."""
    short_loops()
    _cross_products(model, lags, first)
    x, r, m = model.x, model.factor, len(model.given)
    trusted = cholesky(r, m + lags + 1, SMALL_PIVOT)
    floor = SMALL_PIVOT * dot(x, 0, x, 0, len(x))  # running sums carry the rounding of all of x
    for i in range(m, m + lags + 1):
        trusted &= r[i, i] * r[i, i] > floor
    if not trusted:
        _givens(model, lags, first)


@borrowing
def _cross_products(model: Regression, lags: int, first: int) -> None:
    short_loops()
    x, given, gram, _, terms = model
    m, n = len(given), len(x)
    count, target = n - first, m + lags
    for i in range(m):
        column = given[i]
        for j in range(i, m):
            gram[i, j] = dot(column, first, given[j], first, count)
        total = gram[i, target] = dot(column, first, x, first, count)
        # A lag further back, a sum gains a term at the start and loses one at the end.
        for lag in range(1, lags + 1):
            if i >= terms:
                total = dot(column, first, x, first - lag, count)
            else:
                total += column[first] * x[first - lag] - (column[n - 1] + i) * x[n - lag]
                if i == 1:  # and each time grows by 1, which adds the sum of the lag before
                    total += gram[0, m + lag - 2 if lag > 1 else target]
            gram[i, m + lag - 1] = total
    for gap in range(lags + 1):
        total = dot(x, first, x, first - gap, count)
        gram[m + gap - 1 if gap else target, target] = total
        for lag in range(1, lags - gap + 1):
            total += x[first - lag] * x[first - lag - gap] - x[n - lag] * x[n - lag - gap]
            gram[m + lag - 1, m + lag - 1 + gap] = total


@borrowing
def _givens(model: Regression, lags: int, first: int) -> None:
    """QR by rotating in one observation at a time, which keeps its digits on explosive series."""
    short_loops()
    x, given, r, row, _ = model
    m = len(given)
    size = m + lags + 1
    for i in range(size):
        for j in range(i, size):
            r[i, j] = 0.0
    for t in range(first, len(x)):
        for i in range(size - 1):
            row[i] = given[i, t] if i < m else x[t - 1 - (i - m)]
        row[size - 1] = x[t]
        rotate_in(r, row, size)


@borrowing
def negligible_length(count: int) -> float:
    """The length of a column of rounding errors: those of the data, and those of the rotations.

    The second kind grows with each rotation, and matches the first at about a thousand.
    """
    return ROUNDING * math.sqrt(count * (1 + count / 1000))


@borrowing
def choose_lags(model: Regression, max_lags: int, search: int, min_lags: int = 0) -> int:
    """The best number of lags, with every candidate fitted to the same observations.

    MAIC is for a Dickey-Fuller regression, whose last given regressor is the lagged level.
    """
    short_loops()
    factorise(model, max_lags, max_lags)
    r, m, count = model.factor, len(model.given), len(model.x) - max_lags
    target, negligible = m + max_lags, negligible_length(count)
    usable = 0
    while usable < max_lags and r[m + usable, m + usable] > negligible:
        usable += 1
    if search == MAIC:
        _level_coefficients(model, usable, target)
    # A criterion is compared as its exponential, which spares a logarithm for each candidate.
    penalty = math.exp((math.log(count) if search == BIC else 2.0) / count)
    best, lowest, squares, discount = min_lags, math.inf, 0.0, 1.0
    for lags in range(max_lags, min_lags - 1, -1):
        squares += r[m + lags, target] * r[m + lags, target]
        discount /= penalty
        if lags > usable:
            continue
        if squares <= negligible * negligible:
            best, lowest = lags, 0.0
        elif search != T_STATISTIC:
            criterion = squares * discount
            if search == MAIC:  # Ng and Perron's equation 12
                pull = model.vector[m - 1 + lags] * r[m - 1, m - 1]
                criterion *= math.exp(2 * pull * pull / squares)
            if criterion <= lowest:
                best, lowest = lags, criterion
        elif lags > min_lags and lowest > 0:
            deviation = math.sqrt(squares / (count - m - lags))
            if abs(r[m + lags - 1, target]) >= _SIGNIFICANT * deviation:
                return lags
    return best


@borrowing
def _level_coefficients(model: Regression, most: int, target: int) -> None:
    """Put in `vector[m - 1 + k]` the last given regressor's coefficient when there are k lags."""
    r, z, m = model.factor, model.vector, len(model.given)
    for i in range(m + most):
        z[i] = 1.0 if i == m - 1 else 0.0
    solve_lower(r, z[: m + most])
    coefficient = 0.0
    for i in range(m - 1, m + most):
        coefficient += z[i] * r[i, target]
        z[i] = coefficient


@borrowing
def fit(model: Regression, lags: int) -> tuple[float, int]:
    """Fit all the observations that these lags allow. Returns the residual s.d. and a status."""
    short_loops()
    factorise(model, lags, lags)
    r, count, target = model.factor, len(model.x) - lags, len(model.given) + lags
    negligible = negligible_length(count)
    if r[target, target] <= negligible:
        return math.nan, PERFECT_FIT
    for i in range(target):
        if r[i, i] <= negligible:
            return math.nan, COLLINEAR
    return r[target, target] / math.sqrt(count - target), WORKED


@borrowing
def coefficient_sum(model: Regression, lags: int, start: int, stop: int) -> tuple[float, float]:
    """After `fit`, the `combination` that adds the coefficients from `start` up to `stop`."""
    for i in range(len(model.given) + lags):
        model.vector[i] = 1.0 if start <= i < stop else 0.0
    return combination(model, lags)


@borrowing
def combination(model: Regression, lags: int) -> tuple[float, float]:
    """After `fit`, the coefficients' sum weighted by `model.vector`, which is overwritten.

    Returns the estimate, and its standard error for a residual s.d. of 1.
    """
    short_loops()
    r, z, target = model.factor, model.vector, len(model.given) + lags
    solve_lower(r, z[:target])
    estimate = variance = 0.0
    for i in range(target):
        estimate += z[i] * r[i, target]
        variance += z[i] * z[i]
    return estimate, math.sqrt(variance)
