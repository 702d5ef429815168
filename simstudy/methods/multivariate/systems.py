"""What the methods for several series share: checks, and least squares on a system's lags.

The functions of one replicate hold each variable in a row, and work from the triangular factor R
of [regressors, targets]. R's block for the targets is the Cholesky factor of the residuals'
cross-products, and the block above it holds their coordinates on each regressor in turn.
"""

import math
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.arrays import Floats
from simstudy.core.errors import UnusableSeriesError
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.factors import invert_upper, triangular_factor
from simstudy.numerics.sums import WORKED, dot, rescale
from simstudy.numerics.var import labels

MAX_SERIES = 100
MAX_REGRESSORS = 1000
COLLINEAR = (
    "the columns are collinear: one is an exact combination of the others, the lags and the trend"
)

# Of series that are scaled to within ±1:
_NEGLIGIBLE = 1e-13
_CLEARLY_INDEPENDENT = 1e-5


def require_series(rows: Floats, name: str, least: int = 2, most: int = MAX_SERIES) -> None:
    _, n, k = rows.shape
    if k > n:
        raise UnusableSeriesError(
            f"the data have {k:,} series of only {n} points. Time must run down the rows: are "
            "they transposed?"
        )
    if not least <= k <= most:
        raise UnusableSeriesError(f"{name} takes from {least} to {most} series, not {k:,}")


def require_room(rows: Floats, name: str, lags: int, terms: int, spare: int) -> None:
    """Refuse lags that leave fewer than `spare` degrees of freedom."""
    _, n, k = rows.shape
    if n < (needed := lags + terms + k * lags + spare):
        raise UnusableSeriesError(
            f"the series are too short for so many lags: {name} with {lags} lags of {k} series "
            f"needs at least {needed} points, and there are {n}"
        )
    if k * lags > MAX_REGRESSORS:
        raise UnusableSeriesError(
            f"too many lags: {name} takes at most {MAX_REGRESSORS:,} series times lags"
        )


def require_columns(rows: Floats, option: str, columns: Any) -> None:
    if (last := np.max(columns)) >= rows.shape[2]:
        raise UnusableSeriesError(
            f"{option} names column {last}, and the data have columns 0 to {rows.shape[2] - 1}"
        )


def labelled(values: Floats, **axes: range) -> pd.DataFrame:
    """A row for each replicate, and a column for each combination of the other axes."""
    return pd.DataFrame(values.reshape(len(values), -1), columns=labels(**axes).view(), copy=False)


def standardised(y: Floats, terms: int) -> tuple[Floats, Floats, Floats]:
    """(y - means) * scales, with a series in each row, and those means and scales.

    Only a regression with a constant, for which `terms` is not 0, has its means removed.
    """
    series, means, scales = _standardised(y, terms)
    for column in range(len(scales)):
        if scales[column] == 0:
            raise UnusableSeriesError(f"column {column} (counting from 0) is constant")
    return series, means, scales


@subroutine(fastmath={"reassoc"})
def _standardised(y: Floats, terms: int) -> tuple[Floats, Floats, Floats]:
    n, k = y.shape
    series, means, scales = np.empty((k, n)), np.empty(k), np.empty(k)
    for j in range(k):
        x, total = series[j], 0.0
        for t in range(n):
            x[t] = y[t, j]
        scales[j] = rescale(x, x)
        for t in range(n if terms else 0):
            total += x[t]
        mean = total / n
        for t in range(n):
            x[t] -= mean
        means[j] = mean / scales[j]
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


@subroutine
def fill_trend(rows: Floats, first_degree: int) -> None:
    """Fill each row with a power of centred time: 0 for a constant, or 1."""
    count = rows.shape[1]
    for i in range(len(rows)):
        for t in range(count):
            rows[i, t] = t - (count - 1) / 2 if first_degree + i else 1.0


@subroutine
def copy(source: Floats, target: Floats) -> None:
    for t in range(len(target)):
        target[t] = source[t]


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
    least = math.inf
    for i in range(len(r)):
        least = min(least, r[i, i])
    if least > _CLEARLY_INDEPENDENT * math.sqrt(count):
        return False
    inverse = np.empty_like(r)
    invert_upper(r, inverse)
    total = dot(inverse.ravel(), 0, inverse.ravel(), 0, inverse.size)
    return not math.sqrt(total * count) * _NEGLIGIBLE < 1
