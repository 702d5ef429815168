"""What every built-in method shares: one series or many in, outputs and failures out."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simstudy.core.arrays import Booleans, Causes, Floats, Outputs
from simstudy.core.errors import UnusableSeriesError
from simstudy.core.protocol import params_in

MAX_LENGTH = 10_000_000


@dataclass(frozen=True)
class Method(ABC):
    """A frozen set of options that is called on data.

    One series gives a dict of scalars, or raises `UnusableSeriesError`. A 2-D array, with a series
    in each row, gives a dict of arrays whose `failure` entry names the cause for unusable rows.
    """

    batched: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not params_in(self):  # otherwise checked in each cell, once the grid fills them in
            self.check_options()

    def check_options(self) -> None:  # noqa: B027
        """Raise `OptionError` for an impossible option."""

    @abstractmethod
    def compute(self, rows: Floats) -> Outputs:
        """The outputs for one or more finite, contiguous rows, which must be left unchanged.

        Give a `failure` entry for rows that cannot be used, or raise `UnusableSeriesError` when
        none can. A row's outputs must not depend on the other rows, to the last bit.
        """

    def __call__(self, y: ArrayLike) -> Outputs:
        rows, single = as_rows(y)
        if not single:
            return self._compute_usable(rows)
        require_finite(rows)
        return only_row(self.compute(rows))

    def _compute_usable(self, rows: Floats) -> Outputs:
        failure = gaps(rows)
        usable = worked(failure)
        if not usable.any():
            return {"failure": failure}
        try:
            outputs = self.compute(rows if usable.all() else rows[usable])
        except UnusableSeriesError as error:
            outputs = {"failure": str(error)}
        failure[usable] = outputs.pop("failure", None)
        return {name: spread(values, usable) for name, values in outputs.items()} | {
            "failure": failure
        }


def as_rows(y: ArrayLike) -> tuple[Floats, bool]:
    """The data as a writable, contiguous 2-D array, and whether they were a single series."""
    if isinstance(y, pd.DataFrame):
        if y.shape[1] != 1:
            raise UnusableSeriesError(
                f"a DataFrame of {y.shape[1]} columns is ambiguous: pass one column, or an array "
                "with a series in each row"
            )
        y = y.iloc[:, 0]
    if isinstance(y, np.ma.MaskedArray):
        y = np.ma.filled(np.ma.asarray(y, dtype=float), np.nan)
    try:
        values = np.asarray(y)
        if values.dtype.kind in "cmM":
            raise TypeError("it holds dates or complex numbers")
        if values.dtype != np.float64:
            values = np.asarray(y, dtype=np.float64)  # from y, so that pandas' NA becomes NaN
    except (TypeError, ValueError) as error:
        raise UnusableSeriesError(f"the data are not a series of numbers: {error}") from None
    if values.ndim not in (1, 2):
        raise UnusableSeriesError(
            f"expected a series, or a series in each row, but the data have shape {values.shape}"
        )
    if not 0 < values.shape[-1] <= MAX_LENGTH:
        raise UnusableSeriesError(
            f"a series must have from 1 to {MAX_LENGTH:,} points, not {values.shape[-1]:,}"
        )
    if not values.flags.carray:  # Numba would compile a second copy of each kernel for it
        values = values.copy()
    return (values[None], True) if values.ndim == 1 else (values, False)


def gaps(rows: Floats) -> Causes:
    """A failure for each row that holds a NaN or an infinity."""
    failure = np.full(len(rows), None, dtype=object)
    finite = np.isfinite(rows)
    if not finite.all():
        for row in np.flatnonzero(~finite.all(axis=1)):
            position = int(finite[row].argmin())
            kind = "a missing value (NaN)" if np.isnan(rows[row, position]) else "an infinity"
            failure[row] = f"the series has {kind} at position {position} (counting from 0)"
    return failure


def require_finite(rows: Floats) -> None:
    """Raise the failure that `gaps` gives a batch of one."""
    if np.count_nonzero(np.isfinite(rows)) < rows.size:  # quicker than `all` on a short series
        raise UnusableSeriesError(gaps(rows)[0])


def worked(failure: Causes) -> Booleans:
    return ~failure.astype(bool)


def require_length(rows: Floats, needed: int, purpose: str) -> None:
    if rows.shape[1] < needed:
        raise UnusableSeriesError(
            f"the series is too short: {purpose} needs at least {needed} points, "
            f"and it has {rows.shape[1]}"
        )


def spread(values: Any, usable: Booleans) -> Any:
    """Values for the usable rows, laid out over all rows with blanks between."""
    if usable.all():
        return values
    if isinstance(values, pd.DataFrame):
        return pd.DataFrame(spread(values.to_numpy(), usable), columns=values.columns)
    full = np.zeros((len(usable), *values.shape[1:]), dtype=values.dtype)
    if values.dtype.kind in "fO":
        full[:] = np.nan if values.dtype.kind == "f" else None
    full[usable] = values
    return full


def only_row(outputs: Outputs) -> Outputs:
    """The outputs of a batch of one as Python scalars, or its failure as an exception."""
    if (failure := outputs.get("failure")) is not None and failure[0]:
        raise UnusableSeriesError(failure[0])
    return {
        name: values.iloc[0].rename(name) if isinstance(values, pd.DataFrame) else values.item(0)
        for name, values in outputs.items()
        if name != "failure"
    }
