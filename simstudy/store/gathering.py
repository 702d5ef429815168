"""Gathering one method's rows from the part files that hold them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from simstudy.core.arrays import Integers
from simstudy.core.errors import StudyError
from simstudy.store import parts
from simstudy.store.block import Rows
from simstudy.store.parts import Column
from simstudy.store.store import Store

# An output of mixed types takes the last of these that it has.
_WIDENING = {"bool": pa.bool_(), "int64": pa.int64(), "double": pa.float64(), "string": pa.string()}
_PANDAS = {pa.bool_(): pd.BooleanDtype(), pa.int64(): pd.Int64Dtype()}


class MethodReader:
    """Reads the replicates that a run asked of one method, for any of its cells."""

    def __init__(self, store: Store, keys: Sequence[str], counts: Sequence[int]) -> None:
        self.store = store
        self.located = [store.locate(key, count) for key, count in zip(keys, counts, strict=True)]
        self.parts = list(dict.fromkeys(name for found in self.located for name, _ in found))
        kinds: dict[Column, set[str]] = defaultdict(set)
        for name in self.parts:
            for _, column, kind in store.footers[name].columns:
                kinds[column].add(kind)
        self.types = {
            column: next((_WIDENING[k] for k in reversed(_WIDENING) if k in seen), pa.float64())
            for column, seen in _one_shape_each(kinds).items()
        }

    def rows(self, cells: Iterable[int]) -> Rows:
        cell, replicate, table = self.gather(cells, ["failure"], list(self.types))
        grouped: dict[str, dict[str, dict[Column, pd.Series]]] = {"out": {}, "truth": {}}
        for column, values in zip(self.types, table.columns[1:], strict=True):
            grouped[column.role].setdefault(column.name, {})[column] = to_series(values)
        outputs, truths = ({n: _joined(c) for n, c in role.items()} for role in grouped.values())
        return Rows(cell, replicate, table["failure"].is_valid().to_numpy(), outputs, truths)

    def gather(
        self, cells: Iterable[int], notes: list[str], columns: list[Column]
    ) -> tuple[Integers, Integers, pa.Table]:
        """Each row's cell and replicate, and a table of `notes` followed by `columns`."""
        found = [(cell, name, segment) for cell in cells for name, segment in self.located[cell]]
        tables, first_row, total = [], {}, 0
        for name in dict.fromkeys(name for _, name, _ in found):
            tables.append(self._read(name, notes, columns))
            first_row[name], total = total, total + len(tables[-1])
        spans = [(c, s.start, s.stop - s.start, first_row[name] + s.offset) for c, name, s in found]
        cell, start, count, row = np.array(spans, dtype=np.int64).reshape(-1, 4).T
        within = np.arange(count.sum()) - np.repeat(np.cumsum(count) - count, count)
        table = pa.concat_tables(tables or [self._schema(notes, columns).empty_table()])
        return (
            np.repeat(cell, count),
            np.repeat(start, count) + within,
            table.take(np.repeat(row, count) + within),
        )

    def _schema(self, notes: list[str], columns: list[Column]) -> pa.Schema:
        values = [(str(position), self.types[column]) for position, column in enumerate(columns)]
        return pa.schema([*((note, pa.string()) for note in notes), *values])

    def _read(self, name: str, notes: list[str], columns: list[Column]) -> pa.Table:
        stored = [s for s in self.store.footers[name].columns if columns and s[1] in self.types]
        table = parts.read_rows(self.store.read(name), [*notes, *(field for field, _, _ in stored)])
        arrays: dict[Column, pa.ChunkedArray] = {}
        for field, column, _ in stored:
            values = table[field]
            if values.type != self.types[column]:
                values = values.cast(self.types[column], safe=False)
            arrays[column] = arrays[column].fill_null(values) if column in arrays else values
        filled = [arrays.get(c) or pa.nulls(len(table), self.types[c]) for c in columns]
        return pa.table(
            [*(table[note] for note in notes), *filled], self._schema(notes, columns).names
        )


def _one_shape_each(kinds: dict[Column, set[str]]) -> dict[Column, set[str]]:
    """A NaN in place of a vector is a missing vector. Any other mix of shapes is refused."""
    labels = {(column.role, column.name): column.label for column in kinds if column.label}
    others = {c for c in kinds if c.label != labels.get((c.role, c.name))}
    for column in others:
        if kinds[column] != {"null"}:
            raise StudyError(
                f"{column.name!r} is a vector labelled by {labels[column.role, column.name]!r} in "
                "some replicates and not in others. Give it one shape, or use two names."
            )
    return {column: seen for column, seen in kinds.items() if column not in others}


def to_series(values: pa.ChunkedArray) -> pd.Series:
    if values.type == pa.string():
        values = values.dictionary_encode()
    return values.to_pandas(types_mapper=_PANDAS.get).rename(None)


def _joined(entries: dict[Column, pd.Series]) -> pd.Series | pd.DataFrame:
    label = next(iter(entries)).label
    if label is None:
        return next(iter(entries.values()))
    frame = pd.DataFrame({c.entry: values for c, values in entries.items()})
    return frame.rename_axis(columns=label)
