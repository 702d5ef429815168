"""What the methods for several series share: checks on the data, and labelled outputs."""

from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.arrays import Floats
from simstudy.core.errors import UnusableSeriesError
from simstudy.numerics.conventions import labels

# A fit's time grows with the square of its regressors, and its responses with that of the series.
MAX_SERIES = 100
MAX_REGRESSORS = 1000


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
