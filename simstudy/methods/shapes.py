"""Data as users give them, made into the arrays that a method computes on."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.errors import UnusableSeriesError

# Far above what a study needs, so that transposed or mistaken data are refused at once.
MAX_LENGTH = 10_000_000
MAX_SERIES = 10_000
MAX_REGRESSORS = 500

Batch = tuple[Floats, ...]
"""The arguments of `compute`: rows alone, or y and X. The first axis of each is the replicate."""

_FLOAT = np.dtype(np.float64)


def is_pair(data: Any) -> bool:
    return isinstance(data, tuple) and len(data) == 2 and np.iterable(data[0])


def as_numbers(data: Any) -> Floats:
    """The data as a writable, contiguous array of floats, with NaN for what is masked."""
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(np.ma.asarray(data, dtype=float), np.nan)
    try:
        values = np.asarray(data)
        if values.dtype != _FLOAT:
            if values.dtype.kind in "cmM":
                raise TypeError("it holds dates or complex numbers")
            if isinstance(data, pd.Series | pd.DataFrame):
                data = data.to_numpy(dtype=_FLOAT, na_value=np.nan)
            values = np.asarray(data, dtype=_FLOAT)
    except (TypeError, ValueError) as error:
        raise UnusableSeriesError(f"the data are not a series of numbers: {error}") from None
    # Numba would compile a second copy of each kernel for any other layout.
    return values if values.flags.carray else values.copy()


def as_rows(y: ArrayLike) -> tuple[Floats, bool]:
    """The data with shape (replicates, n), and whether they were a single series."""
    if isinstance(y, pd.DataFrame):
        if y.shape[1] != 1:
            raise UnusableSeriesError(
                f"a DataFrame of {y.shape[1]} columns is ambiguous: pass one column, or an array "
                "with a series in each row"
            )
        y = y.iloc[:, 0]
    values = as_numbers(y)
    if values.ndim not in (1, 2):
        raise UnusableSeriesError(
            f"expected a series, or a series in each row, but the data have shape {values.shape}"
        )
    _require_points(values.shape[-1])
    return (values[None], True) if values.ndim == 1 else (values, False)


def as_several(data: ArrayLike) -> tuple[Floats, bool]:
    """The data with shape (replicates, n, k), and whether they were one replicate's."""
    values = as_numbers(data)
    if values.ndim not in (2, 3):
        raise UnusableSeriesError(
            "expected several series of shape (n, k), with a variable in each column, but the "
            f"data have shape {values.shape}"
        )
    n, k = values.shape[-2:]
    _require_points(n)
    if not 0 < k <= MAX_SERIES:
        raise UnusableSeriesError(
            f"there must be from 1 to {MAX_SERIES:,} series, one in each column, not {k:,}. Time "
            "runs down the rows: are the data transposed?"
        )
    return (values[None], True) if values.ndim == 2 else (values, False)


def as_pairs(data: Any) -> tuple[Floats, Floats, bool]:
    """y of shape (replicates, n), X of (replicates, n, regressors), and whether it was one pair."""
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise UnusableSeriesError(f"a regression takes the pair (y, X), not {type(data).__name__}")
    if all(isinstance(part, pd.Series | pd.DataFrame) for part in data) and not (
        data[0].index.equals(data[1].index)
    ):
        raise UnusableSeriesError("y and X have different indexes: align them, or pass arrays")
    (y, single), X = as_rows(data[0]), as_numbers(data[1])
    leading = y.shape[single:]
    if X.shape[: len(leading)] != leading or X.ndim > len(leading) + 1:
        sizes = ", ".join(map(str, leading))
        raise UnusableSeriesError(
            f"y has shape {leading}, so X must have that shape or ({sizes}, regressors), "
            f"not {X.shape}"
        )
    slopes = X.shape[-1] if X.ndim > len(leading) else 1
    if not 0 < slopes <= MAX_REGRESSORS:
        raise UnusableSeriesError(f"X must have 1 to {MAX_REGRESSORS} regressors, not {slopes:,}")
    return y, X.reshape(*y.shape, slopes), single


def _require_points(n: int) -> None:
    if not 0 < n <= MAX_LENGTH:
        raise UnusableSeriesError(f"a series must have from 1 to {MAX_LENGTH:,} points, not {n:,}")
