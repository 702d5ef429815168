"""Least squares of several series on their lags, for use inside kernels.

Each variable is held in a row, and all comes from the triangular factor R of [regressors, targets].
R's block for the targets is the Cholesky factor of the residuals' cross-products, and the block
above it holds their coordinates on each regressor in turn.
"""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.errors import UnusableSeriesError
from simstudy.numerics.arguments import NOT_FINITE_MESSAGE, as_rows
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.factors import copy, invert_upper, rotate_in, triangular_factor
from simstudy.numerics.lanes import borrowing
from simstudy.numerics.raw_memory import short_loops
from simstudy.numerics.sums import WORKED, detrend, dot, rescale

COLLINEAR = (
    "the columns are collinear: one is an exact combination of the others, the lags and the trend"
)

# Of series that are scaled to within ±1:
_NEGLIGIBLE = 1e-13  # some hundreds of rounding errors, as a sum of many series may have
_CLEARLY_INDEPENDENT = 1e-5  # so far above it that no inverse is needed to tell


class ConstantColumnError(UnusableSeriesError):
    """It is given only the number, as formatting text is slow to compile."""

    def __str__(self) -> str:
        return f"column {self.args[0]} (counting from 0) is constant"


@subroutine
def standardised(y: Floats, terms: int) -> tuple[Floats, Floats, Floats]:
    """(y - means) * scales, with a series in each row, and those means and scales.

    Only a regression with a constant, for which `terms` is not 0, has its means removed.
    """
    series = as_rows(y)
    means, scales = np.empty(len(series)), np.empty(len(series))
    for j in range(len(series)):
        scales[j] = rescale(series[j], series[j])
        if scales[j] == 0:
            raise ConstantColumnError(j)
        if math.isnan(scales[j]):
            raise UnusableSeriesError(NOT_FINITE_MESSAGE)
        means[j] = detrend(series[j], 1 if terms else 0) / scales[j]
    return series, means, scales


@subroutine
def design(series: Floats, terms: int, lags: int, spare: int = 0) -> Floats:
    """Rows for a constant and centred time, lag 1 of each series, lag 2 ..., and then the series.

    `spare` rows are left empty before the series themselves.
    """
    k, n = series.shape
    count = n - lags
    rows = np.empty((terms + k * lags + spare + k, count))
    fill_trend(rows[:terms], 0)
    for lag in range(lags + 1):
        first = terms + k * (lag - 1) if lag else len(rows) - k
        for j in range(k):
            copy(series[j, lags - lag :], rows[first + j])
    return rows


@borrowing
def fill_trend(rows: Floats, first_degree: int) -> None:
    """Fill each row with a power of centred time: 0 for a constant, or 1."""
    count = rows.shape[1]
    for i in range(len(rows)):
        for t in range(count):
            rows[i, t] = t - (count - 1) / 2 if first_degree + i else 1.0


@subroutine
def factor(rows: Floats) -> Floats:
    """R of these rows, which may be overwritten."""
    size, count = rows.shape
    r = np.empty((size, size))
    if triangular_factor(rows, r, np.empty(size)) != WORKED or is_singular(r, count):
        raise UnusableSeriesError(COLLINEAR)
    return r


@subroutine
def is_singular(r: Floats, count: int) -> bool:
    """Whether some combination of `standardised` rows, whose factor is R, is rounding error.

    R's diagonal alone misses it when a series of a large level comes before those that it sums.
    """
    short_loops()
    least = math.inf
    for i in range(len(r)):
        least = min(least, r[i, i])
    if least > _CLEARLY_INDEPENDENT * math.sqrt(count):
        return False
    inverse = np.empty((len(r), len(r)))
    invert_upper(r, inverse)
    total = 0.0
    for i in range(len(r)):
        total += dot(inverse[i], 0, inverse[i], 0, len(r))
    return not math.sqrt(total * count) * _NEGLIGIBLE < 1


@subroutine
def choose_lags(series: Floats, terms: int, fewest: int, most: int, penalty: float) -> int:
    """The lags that minimise T log det(cov) + penalty * coefficients, all on the same T points."""
    short_loops()
    if penalty == 0:
        return most
    k, count = len(series), series.shape[1] - most
    r = factor(design(series, terms, most))
    first_target = len(r) - k
    residual = np.empty((k, k))
    for j in range(k):
        copy(r[first_target + j, first_target:], residual[j])
    best, lowest = most, np.inf
    for lags in range(most, fewest - 1, -1):
        criterion = penalty * lags * k * k
        for j in range(k):
            criterion += 2 * count * math.log(residual[j, j])
        if criterion <= lowest:
            best, lowest = lags, criterion
        for j in range(k if lags else 0):  # what the last lag explained returns to the residuals
            rotate_in(residual, r[terms + (lags - 1) * k + j, first_target:], k)
    return best
