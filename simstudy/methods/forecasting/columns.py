"""Several series as a batch of single ones, and back again."""

from typing import Any, NamedTuple

import numpy as np

from simstudy.core.arrays import Causes, Floats
from simstudy.methods.base import worked


class Columns(NamedTuple):
    """How many series each replicate has on its last axis. 0 is one series, with no such axis."""

    variables: int

    @classmethod
    def of(cls, rows: Floats) -> "Columns":
        return cls(rows.shape[2] if rows.ndim == 3 else 0)

    def apart(self, values: Any) -> Any:
        """From shape (replicates, ..., k) to (replicates * k, ...)."""
        if not self.variables:
            return values
        moved = np.ascontiguousarray(np.moveaxis(values, -1, 1))
        return moved.reshape(len(values) * self.variables, *moved.shape[2:])

    def together(self, values: Any) -> Any:
        """The inverse of `apart`."""
        if not self.variables:
            return values
        grouped = values.reshape(len(values) // self.variables, self.variables, *values.shape[1:])
        return np.ascontiguousarray(np.moveaxis(grouped, 1, -1))

    def first_failure(self, causes: Causes) -> Causes:
        """Each replicate's failure, from those of its columns."""
        if not self.variables:
            return causes
        failure = np.full(len(causes) // self.variables, None)
        for position in np.flatnonzero(~worked(causes))[::-1]:
            row, column = divmod(position, self.variables)
            failure[row] = f"in column {column}, {causes[position]}"
        return failure
