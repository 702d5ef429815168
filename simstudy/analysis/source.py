"""What plots, tables and comparisons read: a run's estimates, indexed for selection."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.indexed import ABSENT, Indexed, Where
from simstudy.analysis.levels import listed, names, text
from simstudy.analysis.measures.base import Measure
from simstudy.analysis.measures.rates import Share
from simstudy.analysis.summary import VALUES, read_labels
from simstudy.core.errors import StudyError, suggest
from simstudy.store.stored import StoredRun


@dataclass(frozen=True)
class Source:
    stored: StoredRun
    measures: Mapping[str, Measure]
    compact: pd.DataFrame
    skipped: Sequence[str] = ()
    """The measures that need a function from a study file which is not at hand."""
    omissions: Sequence[str] = ()
    """Which methods and cells have no figure and why, and which figures a few replicates make."""

    @property
    def unfinished(self) -> str:
        """A sentence that says so, if the run lacks replicates that it asked for."""
        return self.stored.unfinished

    @property
    def unrepeatable(self) -> list[str]:
        """A sentence on each method that is declared so."""
        return [
            f"The method {method} is declared unrepeatable: it may give other results on the same "
            "data, so it was not audited, and `verify` does not compare it."
            for method in self.stored.manifest.unrepeatable
        ]

    @cached_property
    def cells(self) -> Indexed:
        return Indexed.of(self.stored.manifest.cells, self.stored.manifest.parameters)

    @cached_property
    def estimates(self) -> Indexed:
        """The summary. `rate` marks proportions, and `stream` is equal where the data are, and
        `row` is the position in `compact`."""
        compact = self.compact
        rates = [name for name, measure in self.measures.items() if measure.is_rate]
        drawn_on = compact["cell"].to_numpy(copy=True)
        for name, measure in self.measures.items():
            if nulls := measure.null_cells(self.stored.layout):  # cells err with their null
                own = (compact["measure"] == name).to_numpy()
                drawn_on[own] = [nulls.get(cell, cell) for cell in drawn_on[own].tolist()]
        streams = self._streams()[drawn_on]
        if "shared" in compact:  # format 1 lacks it
            streams[compact["shared"].to_numpy()] = 0
        values = compact[["cell", *VALUES]].assign(
            rate=compact["measure"].isin(rates), stream=streams, row=compact.index
        )
        return self.index(compact, values)

    def index(self, rows: pd.DataFrame, values: pd.DataFrame) -> Indexed:
        """These values, indexed by the columns cell, method, measure and labels of `rows`."""
        parts = [self.cells.take(rows["cell"].to_numpy())]
        for column in ("method", "measure", "labels"):
            if column in rows:
                known = rows[column].astype("category").cat
                codes, levels = known.codes.to_numpy(), known.categories
                records = [{column: level} for level in levels]
                if column == "labels":
                    records = read_labels(levels, self.cells.levels)
                parts.append(Indexed.of(records, [column] * (column != "labels")).take(codes))
        dimensions = {name: own for part in parts for name, own in part.levels.items()}
        return Indexed(pd.concat([part.codes for part in parts], axis=1), dimensions, values)

    @cached_property
    def made(self) -> list[str]:
        """The measures that have estimates."""
        return [self.estimates.levels["measure"][code] for code in self.estimates.used("measure")]

    def notes(self) -> list[str]:
        """Why measures are missing, and whether replicates are."""
        notes = [
            f"Skipped the measure {name!r}. "
            + (
                "It needs a function from the study file: give that file to `simstudy report`."
                if name in self.skipped
                else f"No method that was run gave a value for it: {measure}."
            )
            for name, measure in self.measures.items()
            if name not in self.made
        ]
        return list(filter(None, [self.unfinished, *notes, *self.omissions, *self.unrepeatable]))

    def defaults(self, cell: int) -> dict[str, Any]:
        """The default arguments of a cell's process."""
        return self.stored.layout.defaults[cell]

    def measure(self, name: str) -> Measure:
        if name not in self.measures:
            raise StudyError(f"There is no measure {name!r}. {suggest(name, self.measures)}")
        return self.measures[name]

    def is_share(self, name: str) -> bool:
        return isinstance(self.measure(name), Share)

    def select(self, measures: str | Sequence[str], where: Where | None = None) -> Indexed:
        """These measures' estimates, with only the dimensions that they have."""
        for name in names(measures):
            self.measure(name)
            if name not in self.made:
                raise StudyError(f"No method that was run gave the measure {name!r}.")
        found = self.estimates.where({"measure": names(measures)})
        labels = [name for name in found.levels if name not in self.cells.levels]
        found = found.without(*(name for name in labels if found.used(name) == [ABSENT]))
        return self.narrow(found.relevelled("measure", names(measures)), where)

    def narrow(self, rows: Indexed, where: Where | None) -> Indexed:
        if len(found := rows.where(where)):
            return found
        asked = listed((where or {}).get("method", []))
        if asked and not set(asked) & set(self.stored.manifest.methods):
            raise StudyError(f"It needs {' or '.join(asked)}, which this run left out.")
        raise StudyError(f"Nothing matches {describe_where(where)}." if where else "It is empty.")

    def _streams(self) -> np.ndarray:
        """A number for each cell, the same for cells whose replicates share random numbers."""
        manifest, cells = self.stored.manifest, self.cells
        streams = np.zeros(len(cells), dtype=np.int64)
        if not manifest.common_random_numbers:
            for process, taken in manifest.process_parameters.items():
                own = cells.where({"dgp": process} if "dgp" in cells.levels else {})
                numbers = own.group_numbers([name for name in taken if name in cells.levels])
                streams[own["cell"]] = streams.max() + 1 + numbers
        return streams


def describe_where(where: Where | None) -> str:
    parts = (f"{name} = {' or '.join(map(text, listed(v)))}" for name, v in (where or {}).items())
    return ", ".join(parts)


@contextmanager
def skipping(subject: object, notes: list[str]) -> Iterator[None]:
    """A figure or comparison that cannot be made becomes a note, and costs a run nothing else."""
    try:
        yield
    except StudyError as error:
        if (note := f"Skipped {subject}. {error}") not in notes:
            notes.append(note)
