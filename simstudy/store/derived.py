"""Small files that are made from a run and stored with it, such as the summary."""

import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from simstudy.store.store import REPLICATES
from simstudy.store.writing import write_atomically


class Derived:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder and folder / REPLICATES
        self._memory: dict[str, bytes] = {}

    def read(self, name: str) -> bytes | None:
        if self._folder is None:
            return self._memory.get(name)
        return (self._folder / name).read_bytes() if (self._folder / name).is_file() else None

    def write(self, name: str, data: bytes) -> None:
        if self._folder is None:
            self._memory[name] = data
        else:
            write_atomically(self._folder / name, data)


def encode_summary(summary: pd.DataFrame, stamp: str) -> bytes:
    stamped = summary.copy(deep=False)
    stamped.attrs = summary.attrs | {"stamp": stamp}
    return stamped.to_parquet(index=False, write_page_checksum=True)


def decode_summary(data: bytes, stamp: str) -> pd.DataFrame | None:
    """The summary, or None if it is damaged or has another stamp, and so must be made again."""
    try:
        file = pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True)
        summary = file.read().to_pandas()
        summary.attrs = json.loads(file.schema_arrow.metadata[b"PANDAS_ATTRS"])
    except (OSError, ValueError, KeyError):
        return None
    return summary if summary.attrs.pop("stamp", None) == stamp else None
