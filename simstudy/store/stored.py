"""A run as it is stored: the manifest, and exactly the replicates that it asks for."""

import json
import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from simstudy.core.arrays import Floats
from simstudy.core.errors import StoreError
from simstudy.core.grid import TABLE_COLUMNS, cell_frame, process_of
from simstudy.store import derived
from simstudy.store.block import Block
from simstudy.store.folder import require_manifest
from simstudy.store.gathering import MethodReader, to_series
from simstudy.store.manifest import Manifest
from simstudy.store.parts import Column
from simstudy.store.store import Store
from simstudy.store.tallies import tally

_VALUES_IN_A_BLOCK = 8_000_000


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
        counts = self.manifest.replicates
        return {
            name: MethodReader(store, keys, counts) for name, keys in self.manifest.keys.items()
        }

    def blocks(self, cells: Sequence[int] | None = None) -> Iterator[Block]:
        """The replicates of these cells, or of all, a bounded number at a time."""
        width = sum(len(reader.types) + 7 for reader in self.readers.values())
        numbers, rows = [], 0
        for cell in range(len(self.manifest.cells)) if cells is None else cells:
            numbers.append(cell)
            rows += self.manifest.replicates[cell]
            if rows * width >= _VALUES_IN_A_BLOCK:
                yield self.block(numbers)
                numbers, rows = [], 0
        if numbers:
            yield self.block(numbers)

    def block(self, numbers: Sequence[int]) -> Block:
        manifest = self.manifest
        cells = {number: manifest.cells[number] for number in numbers}
        defaults = {
            n: manifest.defaults[process_of(cell, manifest.processes)] for n, cell in cells.items()
        }
        return Block(cells, defaults, {name: r.rows(numbers) for name, r in self.readers.items()})

    def replicates(self) -> pd.DataFrame:
        """A row for each cell, replicate and method, in that order."""
        frames, cell_of_row = [], []
        for method, reader in self.readers.items():
            columns = list(reader.types)
            cells = range(len(self.manifest.cells))
            cell, replicate, table = reader.gather(cells, ["failure", "warning"], columns)
            names = [*table.column_names[:2], *map(self._column_name, columns)]
            values = {name: _plain(array) for name, array in zip(names, table.columns, strict=True)}
            frames.append(pd.DataFrame({"replicate": replicate, "method": method, **values}))
            cell_of_row.append(cell)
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

    def _column_name(self, column: Column) -> str:
        taken = column.name in (*self.manifest.parameters, *TABLE_COLUMNS[:4])
        return f"{column.role}.{column}" if taken or column.role == "truth" else str(column)

    def _open_store(self) -> Store:
        manifest, store = self.manifest, Store(self.folder)
        on_disk = sorted({*store.names(manifest.fingerprints.values())} - {*manifest.outdated})
        for name in manifest.parts if manifest.complete else on_disk:
            try:
                store.include(name, store.footer(name))
            except StoreError as error:
                if manifest.complete:
                    raise
                warnings.warn(str(error), stacklevel=2)
        return store


def _plain(values: pa.ChunkedArray) -> pd.Series:
    """Nullable types only where a value is missing, so that most columns are plain NumPy."""
    nullable = values.null_count and values.type != pa.string()
    return to_series(values) if nullable or pa.types.is_boolean(values.type) else values.to_pandas()
