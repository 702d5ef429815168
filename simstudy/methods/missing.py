"""Missing values: which rows a method can take, and what it says of the others."""

from typing import Any

import numpy as np

from simstudy.core.arrays import Booleans, Causes, Floats
from simstudy.methods.failures import gaps, or_later
from simstudy.methods.shapes import Batch

_NOTHING_OBSERVED = "every value of the series is missing"


def all_finite(batch: Batch) -> bool:
    # Counting is quicker than `all` on a short series.
    return all(np.count_nonzero(np.isfinite(part)) == part.size for part in batch)


def unusable(batch: Batch, takes_gaps: bool) -> Causes:
    """A failure for each replicate with an infinity, or with missing values that cannot be taken.

    Regressors must always be complete.
    """
    y, *regressors = batch
    if all_finite(batch):
        return np.full(len(y), None, dtype=object)
    if takes_gaps:
        infinite = np.isinf(y)
        failure = gaps(np.where(infinite, y, 0) if infinite.any() else y[:, :0])
        late = np.flatnonzero(_in_any_column(np.isnan(y[:, 0])))
        failure[late[_in_any_column(np.isnan(y[late]).all(axis=1))]] = _NOTHING_OBSERVED
    else:
        failure = gaps(y)
        fillable = _in_any_column(np.isnan(y).any(axis=1) & ~np.isinf(y).any(axis=1))
        failure[fillable] += (
            ", and this method needs a complete series: put methods.Fill() before it, as in "
            "Fill().then(method)"
        )
    for X in regressors:
        failure = or_later(failure, gaps(X, "X"))
    return failure


def _in_any_column(found: Any) -> Booleans:
    return found if found.ndim == 1 else found.any(axis=1)


def too_few_observed(rows: Floats, needed: int, purpose: str) -> Causes:
    """A failure for each row with fewer than `needed` values that are not missing."""
    failure, absent = np.empty(len(rows), dtype=object), np.isnan(rows)  # of None
    if rows.shape[1] - np.count_nonzero(absent) >= needed:  # even if all were in one row
        return failure
    observed = rows.shape[1] - absent.sum(axis=1)
    for row in np.flatnonzero(observed < needed):
        failure[row] = (
            f"too many values are missing: {purpose} needs at least {needed} points, "
            f"and the series has {observed[row]}"
        )
    return failure
