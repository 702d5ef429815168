"""Part files: some replicates of one method, as Parquet, named by a digest of their bytes."""

import hashlib
import itertools
import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from simstudy.core.arrays import Booleans, Integers
from simstudy.core.errors import StudyError

_FOOTER = b"simstudy"
LAW = "law-"
"""How the key of a simulated law begins, whose draws are stored as replicates are."""


class Column(NamedTuple):
    """A scalar, or one entry of a labelled output. `role` is "out" or "truth".

    With several labels, `label` and `entry` are tuples.
    """

    role: str
    name: str
    label: str | tuple[str, ...] | None = None
    entry: Any = None

    @property
    def output(self) -> str:
        """What all the entries of one output or truth share."""
        return f"{self.role}.{self.name}"

    @property
    def is_timing(self) -> bool:
        return self.role == "out" and is_timing(self.name)

    @property
    def place(self) -> dict[str, Any]:
        """The entry's value of each label."""
        if isinstance(self.label, tuple):
            return dict(zip(self.label, self.entry, strict=True))
        return {self.label: self.entry} if self.label else {}

    def __str__(self) -> str:
        place = ", ".join(f"{label}={entry}" for label, entry in self.place.items())
        return f"{self.name}[{place}]" if place else self.name


def is_timing(output: str) -> bool:
    """Such an output need not repeat, and is never compared."""
    return output in ("seconds", "fit_time") or output.endswith("_seconds")


def most_labels(longest: int) -> int:
    """How many labels an output may have in all, if one replicate gives at most `longest` values.

    Each label is a column of every replicate, so ever new labels would take quadratic memory.
    """
    return max(1000, 20 * longest)


def too_many_labels(output: str, count: int) -> StudyError:
    return StudyError(
        f"The labels of {output.partition('.')[2]!r} differ from replicate to replicate: it has "
        f"{count:,} already. Label its values by their position, such as 1, 2, 3, and return "
        "what varies as another output."
    )


class Segment(NamedTuple):
    """Consecutive replicates of one key, from row `offset` of a part.

    `accident` marks failures of the machine, which the next run tries again.
    """

    key: str
    start: int
    stop: int
    offset: int
    accident: bool


@dataclass
class Footer:
    """What can be known of a part without reading its rows."""

    method: str
    segments: list[Segment]
    columns: list[tuple[str, Column, str]] = field(default_factory=list)
    """For each Parquet column of results: its name there, what it holds, and its Arrow type."""
    failed: int = 0
    warned: int = 0
    traceback: str = ""
    inputs: dict[str, str | None] = field(default_factory=dict)
    """The digest of each file that was read; None if it was missing."""
    longest: dict[str, int] = field(default_factory=dict)
    """For each labelled output, the most values that one replicate gave."""
    machine: str = ""
    """The kind of machine that computed it; empty if that is not known."""
    laws: list[str] = field(default_factory=list)
    """The keys of the simulated laws by which its replicates were judged."""

    @property
    def is_law(self) -> bool:
        return self.segments[0].key.startswith(LAW)

    @property
    def rows(self) -> int:
        return sum(segment.stop - segment.start for segment in self.segments)


def segments_of(
    keys: list[str], which: Integers, replicate: Integers, accident: Booleans
) -> list[Segment]:
    """The segments of rows whose keys are `keys[which]`."""
    breaks = (np.diff(which) != 0) | (np.diff(replicate) != 1) | np.diff(accident)
    edges = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(which)]
    return [
        Segment(keys[which[a]], int(replicate[a]), int(replicate[b - 1]) + 1, a, bool(accident[a]))
        for a, b in itertools.pairwise(edges)
    ]


def encode(
    footer: Footer, failure: pa.Array, warning: pa.Array, values: list[tuple[Column, pa.Array]]
) -> bytes:
    counts = [segment.stop - segment.start for segment in footer.segments]
    shifts = [segment.start - segment.offset for segment in footer.segments]
    keys = pa.array([segment.key for segment in footer.segments])
    table = {
        "key": pa.DictionaryArray.from_arrays(np.repeat(np.arange(len(keys)), counts), keys),
        "replicate": np.repeat(shifts, counts) + np.arange(len(failure)),
        "failure": failure,
        "warning": warning,
    }
    lengths: dict[str, Any] = {}
    for column, array in values:
        if column.label:
            given = array.is_valid().to_numpy(zero_copy_only=False)
            lengths[column.output] = lengths.get(column.output, 0) + given
        name = f"{column.role}.{column}"
        while name in table:  # an output of several types has a column for each
            name += "'"
        table[name] = array
        footer.columns.append((name, column, str(array.type)))
    footer.longest = {output: int(length.max()) for output, length in lengths.items()}
    footer.failed = len(failure) - failure.null_count
    footer.warned = len(warning) - warning.null_count
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        (rows := pa.table(table)).schema,
        store_schema=False,
        write_statistics=False,
        use_dictionary=[f.name for f in rows.schema if f.name == "key" or f.type == pa.string()],
        column_encoding={"replicate": "DELTA_BINARY_PACKED"},
    ) as writer:
        writer.write_table(rows)
        writer.add_key_value_metadata({_FOOTER: json.dumps(vars(footer))})
    return sink.getvalue().to_pybytes()


def name_of(data: bytes) -> str:
    return f"{hashlib.sha256(data).hexdigest()[:24]}.parquet"


def read_footer(data: bytes) -> Footer:
    footer = Footer(**json.loads(pq.read_metadata(pa.BufferReader(data)).metadata[_FOOTER]))
    footer.segments = [Segment(*segment) for segment in footer.segments]
    footer.columns = [
        (name, Column._make(tuple(v) if isinstance(v, list) else v for v in column), kind)
        for name, column, kind in footer.columns
    ]
    return footer


def read_rows(data: bytes, columns: list[str]) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(data)).read(columns, use_threads=False)
