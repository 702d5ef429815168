"""A Parquet file as columns of text, with what pandas keeps in its metadata."""

from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from simstudy.files import patterns


def text_columns(file: pq.ParquetFile) -> list[pa.ChunkedArray]:
    """Each column, under its name."""
    table = file.read()
    named = list(zip(table.column_names, table.columns, strict=True))
    if table.schema.pandas_metadata:
        frame = table.to_pandas()
        levels = map(frame.index.get_level_values, range(frame.index.nlevels))
        named = [(name, _plain(level)) for level in levels if (name := _heading(level)) is not None]
        named += [(_joined(name), _plain(column)) for name, column in frame.items()]
    return [pa.chunked_array([[name], *values.cast(pa.string()).chunks]) for name, values in named]


def _heading(level: pd.Index) -> str | None:
    """None for an index that only numbers the rows, perhaps those left of a larger frame."""
    if level.name is not None:
        return str(level.name)
    if level.dtype.kind not in "iu":
        return ""
    ends = (level.min(), level.max())
    return "date" if all(patterns.fits(patterns.NUMERIC_DATE, str(end)) for end in ends) else None


def _joined(name: Any) -> str:
    return " ".join(map(str, name)) if isinstance(name, tuple) else str(name)


def _plain(values: pd.Index | pd.Series) -> pa.ChunkedArray:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = pd.PeriodIndex(values).to_timestamp()
    found = pa.array(values, from_pandas=True)
    return found if isinstance(found, pa.ChunkedArray) else pa.chunked_array([found])
