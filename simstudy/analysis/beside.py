"""Setting each estimate beside another: a baseline method's, or another measure's."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.indexed import Indexed
from simstudy.analysis.measures.null_cells import candidates
from simstudy.analysis.source import Source
from simstudy.core.errors import StudyError


def less(rows: Indexed, baseline: Indexed) -> Indexed:
    """Each estimate less the baseline's in the same place.

    The summary does not tell how the two errors are correlated, so they are added, which bounds
    the error of the difference. `measures.Difference` has the paired error.
    """
    shared = [name for name in rows.levels if name != "method"]
    place = _positions([*map(rows.code, shared)], [*map(baseline.code, shared)])
    if (place < 0).all():
        raise StudyError(f"No other method has an estimate beside {baseline.texts('method')[0]}'s.")
    a, b = rows.take(place >= 0), baseline.take(place[place >= 0])
    return a.with_values(
        estimate=a["estimate"] - b["estimate"],
        mcse=a["mcse"] + b["mcse"],
        lower=a["lower"] - b["upper"],
        upper=a["upper"] - b["lower"],
        failed=np.maximum(a["failed"], b["failed"]),
        replicates=np.minimum(a["replicates"], b["replicates"]),
        rate=False,
    )


def with_measure(
    source: Source, rows: Indexed, measure: str, null: Mapping[str, Any] | None
) -> tuple[Indexed, Indexed]:
    """The rows that have an estimate of this measure in their cell, or else in their `null` cell,
    and the same rows with the values of those estimates."""
    others, cells = source.select(measure), rows["cell"]
    for name in (name for name in others.levels if name not in rows.levels):
        raise StudyError(f"{measure!r} has a value for each {name}, and the other measure has not.")
    if null:
        source.cells.check(null)
        nulls = candidates(null, source.stored.layout)
        # A null cell would only be set against itself.
        cells = np.array([n[0] if len(n := nulls[c]) == 1 and n != [c] else -1 for c in cells])
    shared = [name for name in others.levels if name not in (*source.cells.levels, "measure")]
    place = _positions(
        [cells, *map(rows.code, shared)], [others["cell"], *map(others.code, shared)]
    )
    if (place < 0).all():
        where = "a single null cell" if null else "its cell"
        raise StudyError(f"No estimate has one of {measure!r} in {where}.")
    rows = rows.take(place >= 0)
    return rows, Indexed(rows.codes, rows.levels, others.take(place[place >= 0]).values)


def _positions(ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]) -> np.ndarray:
    """Where each of our rows is among theirs, going by these columns; -1 where it is not."""
    return pd.MultiIndex.from_arrays(theirs).get_indexer(pd.MultiIndex.from_arrays(ours))
