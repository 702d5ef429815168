"""Turning what a method returns into typed columns."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from simstudy.core.arrays import Integers
from simstudy.core.errors import StudyError
from simstudy.runner.worker.batches import is_pandas
from simstudy.store.parts import Column

_ARRAY_KINDS = {"b": bool, "i": int, "u": int, "f": float, "U": str}
_EXACT_KINDS = {
    float: float,
    np.float64: float,
    bool: bool,
    np.bool_: bool,
    str: str,
    int: int,
    np.int64: int,
}

Entry = tuple[Column, type, Sequence[int], Sequence[Any]]
"""A column, the type of its values, and the rows that have them."""


class Returned(NamedTuple):
    """One call's outputs, and the rows that it declared as failed."""

    entries: list[Entry]
    failures: dict[int, str]


class Records:
    """A plain method's outputs. Rows with the same names and simple types are kept together."""

    def __init__(self) -> None:
        self._alike: dict[tuple[Any, ...], list[tuple[Any, ...]]] = defaultdict(list)
        self._returned = Returned([], {})

    @staticmethod
    def read(result: Any, row: int) -> Any:
        """What to `add` for a result, in a form that the method can no longer change."""
        outputs = result if type(result) is dict else _named(result)
        shape = (*outputs, *map(type, outputs.values()))
        return (
            (shape, (row, *outputs.values())) if _is_simple(shape) else (None, of_one(outputs, row))
        )

    def add(self, records: Iterable[Any]) -> None:
        for shape, record in records:
            if shape:
                self._alike[shape].append(record)
            else:
                self._returned.entries.extend(record.entries)
                self._returned.failures.update(record.failures)

    def returned(self) -> Returned:
        entries = []
        for shape, records in self._alike.items():
            rows, *values = zip(*records, strict=True)
            for name, kind, column in zip(shape, shape[len(values) :], values, strict=False):
                entries.append((_scalar("out", name), _EXACT_KINDS[kind], rows, column))
        return Returned([*entries, *self._returned.entries], self._returned.failures)


@functools.lru_cache(maxsize=1000)
def _is_simple(shape: tuple[Any, ...]) -> bool:
    names, kinds = shape[: len(shape) // 2], shape[len(shape) // 2 :]
    plain_names = all(isinstance(name, str) and name != "failure" for name in names)
    return bool(shape) and plain_names and all(kind in _EXACT_KINDS for kind in kinds)


def is_cause(failure: Any) -> bool:
    """Whether a `failure` entry says that its replicate failed. NaN, like None, does not."""
    return bool(failure and failure == failure)


def with_failures(result: Any, causes: Iterable[Any]) -> Mapping[str, Any]:
    """A batched scorer's outputs, with the failures of its method."""
    outputs = _named(result)
    both = itertools.zip_longest(causes, outputs.get("failure", ()))
    return {**outputs, "failure": [first if is_cause(first) else second for first, second in both]}


def of_one(result: Any, row: int) -> Returned:
    """The outputs of a plain method."""
    outputs = _named(result)
    if is_cause(cause := outputs.get("failure")):
        return Returned([], {row: str(cause)})
    entries = []
    for name, value in outputs.items():
        if name != "failure":
            entries += _entries("out", name, value, row)
    return Returned(entries, {})


def of_many(result: Any, rows: Sequence[int]) -> Returned:
    """The outputs of a batched method."""
    outputs = dict(_named(result))
    causes = _a_row_each("failure", outputs.pop("failure", [None] * len(rows)), len(rows))
    failures = {r: str(c) for r, c in zip(rows, causes.tolist(), strict=True) if c and is_cause(c)}
    worked = [position for position, row in enumerate(rows) if row not in failures]
    kept = [rows[position] for position in worked]
    entries: list[Entry] = []
    for name, batch in outputs.items():
        if is_pandas(batch, "DataFrame"):
            columns = zip(_vector("out", name, batch.columns), batch.to_numpy().T, strict=True)
        else:
            columns = zip([_scalar("out", name)], [batch], strict=True)
        for column, given in columns:
            values = _a_row_each(name, given, len(rows))
            values = values[worked] if failures else values
            if kind := _ARRAY_KINDS.get(values.dtype.kind):
                entries += [(column, kind, kept, values.tolist())] if kept else []
            else:
                entries += [_entry(column, v, row) for row, v in zip(kept, values, strict=True)]
    return Returned(entries, failures)


def of_truth(truth: Mapping[str, Any], row: int) -> list[Entry]:
    """The truths that a table can hold. The rest, such as a future, are for scorers alone."""
    entries = []
    for name, value in truth.items():
        if type(value) is not np.ndarray or not value.ndim:
            with suppress(StudyError):
                entries += _entries("truth", name, value, row)
    return entries


def columns(entries: Iterable[Entry], rows: Integers) -> list[tuple[Column, pa.Array]]:
    """An array over the sorted `rows` for each column and type, null where there is no value."""
    gathered: dict[tuple[Column, type], tuple[list[int], list[Any]]] = {}
    for column, kind, where, values in entries:
        if (lists := gathered.get((column, kind))) is None:
            lists = gathered[column, kind] = [], []
        lists[0].extend(where)
        lists[1].extend(values)
    return [
        (column, _array(kind, np.searchsorted(rows, where), values, len(rows)))
        for (column, kind), (where, values) in gathered.items()
    ]


def _array(kind: type, positions: Integers, values: list[Any], length: int) -> pa.Array:
    if kind is int and max(map(abs, values)) >= 2**63:
        kind = float
    full: Any = np.zeros(length, dtype=object if kind is str else kind)
    missing = np.ones(length, dtype=bool)
    full[positions], missing[positions] = values, False
    if kind is float:
        missing |= np.isnan(full)
    # NaN says nothing of the type: a boolean output that is sometimes NaN stays boolean.
    return pa.nulls(length) if missing.all() else pa.array(full, mask=missing)


def _named(result: Any) -> Mapping[str, Any]:
    if result is None:
        raise StudyError("the method returned nothing: is a return statement missing?")
    if isinstance(result, dict | Mapping):
        return result
    if hasattr(result, "_fields"):  # a named tuple; SciPy's carry private extras
        return {name: value for name, value in result._asdict().items() if name[0] != "_"}
    return {"value": result}


def _entries(role: str, name: str, value: Any, row: int) -> list[Entry]:
    if type(value) in _EXACT_KINDS or not is_pandas(value, "Series"):
        return [_entry(_scalar(role, name), value, row)]
    labelled = zip(_vector(role, name, value.index), value.tolist(), strict=True)
    return [_entry(column, part, row) for column, part in labelled]


def _entry(column: Column, value: Any, row: int) -> Entry:
    if kind := _EXACT_KINDS.get(type(value)):
        return column, kind, (row,), (value,)
    if isinstance(value, np.ndarray) and value.ndim == 0 and value is not np.ma.masked:
        return _entry(column, value.item(), row)
    if value is None or type(value).__name__ in ("NAType", "MaskedConstant"):
        return column, float, (row,), (np.nan,)
    if isinstance(value, Integral):
        return column, int, (row,), (int(value),)
    if isinstance(value, Real | str):
        kind = str if isinstance(value, str) else float
        return column, kind, (row,), (kind(value),)
    raise StudyError(
        f"the output {column.name!r} is a {type(value).__name__}, but must be a number, a boolean, "
        "a string, or a vector labelled as in pd.Series(values, pd.Index([1, 2, 3], name='h'))"
    )


@functools.cache
def _scalar(role: str, name: str) -> Column:
    if not isinstance(name, str):
        raise StudyError(f"an output's name must be a string, not {name!r}")
    return Column(role, name)


def _vector(role: str, name: str, index: Any) -> list[Column]:
    entries = index.tolist()
    plain = all(isinstance(entry, int | float | str) and entry == entry for entry in entries)
    if not (isinstance(index.name, str) and index.is_unique and plain):
        raise StudyError(
            f"the vector {name!r} needs a named index of distinct numbers or strings, as in "
            "pd.Index([1, 2, 3], name='h')"
        )
    return [Column(role, _scalar(role, name).name, index.name, entry) for entry in entries]


def _a_row_each(name: str, values: Any, count: int) -> np.ndarray[Any, Any]:
    # A list may mix types, which NumPy would make one.
    mixed = isinstance(values, list) or np.ma.isMaskedArray(values)
    array = np.array(list(values), dtype=object) if mixed else np.asarray(values)
    if array.shape != (count,):
        raise StudyError(
            f"a batched method must give one value of {name!r} for each row, or a DataFrame with "
            f"named columns, not an array of {array.ndim} dimensions or of another length"
        )
    return array
