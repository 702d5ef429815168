"""A run as it is stored: the manifest, and exactly the replicates that it asks for."""

import json
import warnings
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from simstudy.core.arrays import Floats
from simstudy.core.errors import StoreError
from simstudy.core.grid import TABLE_COLUMNS, cell_frame, process_of
from simstudy.store import derived
from simstudy.store.block import Block, Layout
from simstudy.store.folder import require_manifest
from simstudy.store.gathering import MethodReader
from simstudy.store.manifest import Manifest
from simstudy.store.parts import Column
from simstudy.store.set_aside import SetAside
from simstudy.store.store import Store
from simstudy.store.tallies import tally

_VALUES_IN_A_BLOCK = 8_000_000
_VALUES_READ_AT_ONCE = 30_000_000
"""A cell is never split, so a larger one is read an output at a time."""


class StoredRun:
    """Reads a results folder, or a run kept in memory. It runs none of the study's code."""

    def __init__(self, manifest: Manifest, folder: Path | None, store: Store | None = None) -> None:
        self.manifest = manifest
        self.folder = folder
        self._store = store
        self._derived = derived.Derived(folder)

    @classmethod
    def open(cls, folder: str | Path) -> "StoredRun":
        folder = Path(folder).expanduser()
        return cls(require_manifest(folder), folder)

    @cached_property
    def readers(self) -> dict[str, MethodReader]:
        store = self._store or self._open_store()
        return {
            name: MethodReader(store, keys, self._counts[name])
            for name, keys in self.manifest.keys.items()
        }

    @cached_property
    def layout(self) -> Layout:
        manifest = self.manifest
        cells = dict(enumerate(manifest.cells))
        defaults = {
            n: manifest.defaults[process_of(cell, manifest.processes)] for n, cell in cells.items()
        }
        return Layout(cells, defaults, manifest.process_parameters, manifest.tails, self.block)

    @cached_property
    def unfinished(self) -> str:
        """A sentence that says so, if replicates that the run asked for are missing."""
        if self.manifest.complete:
            return ""
        stored = sum(reader.stored for reader in self.readers.values())
        asked = sum(sum(counts) for counts in self._counts.values())
        return f"The run is unfinished: these results use {stored:,} of its {asked:,} fits."

    def blocks(
        self, cells: Sequence[int] | None = None, expected: Collection[str] | None = None
    ) -> Iterator[Block]:
        """The replicates of these cells, or of all, a bounded number at a time.

        Naming the outputs and truths that are `expected` to be used saves reading the others.
        """
        numbers: list[int] = []
        values = 0
        for cell in range(len(self.manifest.cells)) if cells is None else cells:
            if numbers and values + self._values[cell] > _VALUES_IN_A_BLOCK:
                yield self.block(numbers, expected=expected)
                numbers, values = [], 0
            numbers.append(cell)
            values += self._values[cell]
        if numbers:
            yield self.block(numbers, expected=expected)

    def block(
        self,
        numbers: Sequence[int],
        most: int | None = None,
        expected: Collection[str] | None = None,
    ) -> Block:
        """These cells' replicates, or the first `most` of each."""
        layout = self.layout
        huge = most is None and sum(self._values[n] for n in numbers) > _VALUES_READ_AT_ONCE
        return Block(
            {number: layout.cells[number] for number in numbers},
            {number: layout.defaults[number] for number in numbers},
            {
                name: reader.rows(numbers, most, expected, huge)
                for name, reader in self.readers.items()
            },
            layout,
        )

    def replicates(self) -> pd.DataFrame:
        """A row for each cell, replicate and method, in that order."""
        frames, cell_of_row = [], []
        for method, reader in self.readers.items():
            selection = reader.select(range(len(self.manifest.cells)))
            read = reader.read(selection, ["failure", "warning", *reader.types])
            values = {self._column_name(column): _plain(own) for column, own in read.items()}
            replicate = selection.replicates().astype(np.int64)
            frames.append(pd.DataFrame({"replicate": replicate, "method": method, **values}))
            cell_of_row.append(selection.cell)
        cell, frame = np.concatenate(cell_of_row), pd.concat(frames, ignore_index=True)
        order = np.lexsort((frame["replicate"], cell))
        notes = ["failure", "warning"] if frame["warning"].notna().any() else ["failure"]
        frame = frame[[*frame.columns.drop(["failure", "warning"]), *notes]].take(order)
        parameters = cell_frame(self.manifest.cells, self.manifest.parameters).take(cell[order])
        halves = [half.reset_index(drop=True) for half in (parameters, frame)]
        return pd.concat(halves, axis=1)

    def failures(self) -> pd.DataFrame:
        return tally(self.manifest, self.readers)

    def summary(self) -> pd.DataFrame | None:
        """The stored summary, unless it belongs to another run than the manifest's."""
        data = self._derived.read("summary.parquet")
        return derived.decode_summary(data, self.manifest.stamp) if data else None

    def save_summary(self, summary: pd.DataFrame) -> None:
        self._derived.write("summary.parquet", derived.encode_summary(summary, self.manifest.stamp))

    def examples(self) -> dict[int, Floats]:
        """The first few series of the cells that a plot of sample paths asked for."""
        stored = json.loads(self._derived.read("examples.json") or "{}")
        series = stored["series"] if stored.get("stamp") == self.manifest.stamp else {}
        return {int(cell): np.array(rows, dtype=float) for cell, rows in series.items()}

    def save_examples(self, examples: dict[int, Floats]) -> None:
        series = {cell: rows.tolist() for cell, rows in examples.items()}
        text = json.dumps({"stamp": self.manifest.stamp, "series": series})
        self._derived.write("examples.json", text.encode())

    @cached_property
    def _counts(self) -> dict[str, list[int]]:
        return {method: self.manifest.replicates_of(method) for method in self.manifest.keys}

    @cached_property
    def _values(self) -> list[int]:
        """About how many numbers are held for each cell when it is read."""
        widths = [len(reader.types) + 7 for reader in self.readers.values()]
        return np.dot(widths, list(self._counts.values())).tolist()

    def _column_name(self, column: Column | str) -> str:
        if isinstance(column, str):
            return column
        taken = column.name in (*self.manifest.parameters, *TABLE_COLUMNS[:4])
        return f"{column.role}.{column}" if taken or column.role == "truth" else str(column)

    def _open_store(self) -> Store:
        manifest, store = self.manifest, Store(self.folder)
        for name in manifest.parts if manifest.complete else self._usable(store):
            try:
                store.include(name, store.footer(name))
            except StoreError as error:
                if manifest.complete:
                    raise
                warnings.warn(str(error), stacklevel=2)
        return store

    def _usable(self, store: Store) -> list[str]:
        names = set(store.names(self.manifest.fingerprints.values())) - {*self.manifest.outdated}
        for method, fingerprint in self.manifest.fingerprints.items():
            aside = SetAside.read(store, fingerprint)
            names -= aside.parts - (
                aside.refused if method in self.manifest.unrepeatable else set()
            )
        return sorted(names)


def _plain(values: pd.Series) -> pd.Series:
    """Nullable integers only where one is missing, so that most columns are plain NumPy."""
    if values.dtype == "category":
        return values.astype(values.cat.categories.dtype)
    return values.astype(np.int64) if values.dtype == "Int64" and not values.hasnans else values
