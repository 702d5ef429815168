"""The stretch of each series from its first observation to its last."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Booleans, Floats, Integers


class Span(NamedTuple):
    """Rows that start and end together, and that all have gaps in between, or all have none."""

    rows: Integers
    points: slice
    gappy: bool


def spans(rows: Floats, wanted: Booleans) -> Iterator[Span]:
    """Sort the wanted rows, each of which must have an observation, by their spans."""
    seen, n = ~np.isnan(rows), rows.shape[1]
    first, end = seen.argmax(axis=1), n - seen[:, ::-1].argmax(axis=1)
    gappy = seen.sum(axis=1) < end - first
    kind = 2 * (first * (n + 1) + end) + gappy
    for each in np.unique(kind[wanted]):
        chosen = np.flatnonzero(wanted & (kind == each))
        one = chosen[0]
        yield Span(chosen, slice(first[one], end[one]), bool(gappy[one]))


def points_in(y: Floats, unit: str = "") -> str:
    """A series' length for a summary, as "120" or "114 (and 6 missing)"."""
    missing = np.isnan(y).sum()
    return f"{len(y) - missing:,}{unit}" + (f" (and {missing:,} missing)" if missing else "")
