"""Turning what a method returns into typed columns."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from simstudy.core.arrays import Integers
from simstudy.core.errors import StudyError
from simstudy.runner.worker.batches import is_pandas
from simstudy.store import parts
from simstudy.store.parts import Column

_ARRAY_KINDS = {"b": bool, "i": int, "u": int, "f": float, "U": str}
_EXACT_KINDS: dict[type, type] = {kind: kind for kind in (float, bool, int, str)}
_EXACT_KINDS |= {np.float64: float, np.bool_: bool, np.int64: int}
_LONGEST_UNNAMED_TRUTH = 100
"""A longer one without a named index is data, such as a hidden state, and is not stored."""

Entry = tuple[Column, type, Any, Any]
"""A column, the type of its values, the rows that have them, and the values: arrays or tuples."""
Axes = tuple[tuple[tuple[Any, ...], tuple[Any, ...]], ...]
"""For each index of a labelled output, the names of its levels and its entries."""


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
            entries += _entries(name, value, row)
    return Returned(entries, {})


def of_many(result: Any, rows: Sequence[int]) -> Returned:
    """The outputs of a batched method."""
    outputs = dict(_named(result))
    causes = _a_row_each("failure", outputs.pop("failure", [None] * len(rows)), len(rows))
    failures = {r: str(c) for r, c in zip(rows, causes.tolist(), strict=True) if c and is_cause(c)}
    worked = ~np.isin(rows, list(failures))
    kept = np.asarray(rows)[worked]
    entries: list[Entry] = []
    for name, batch in outputs.items():
        if is_pandas(batch, "DataFrame"):
            labelled = _labelled("out", name, _axes([batch.columns]))
            columns = zip(labelled, batch.to_numpy().T, strict=True)
        else:
            columns = zip([_scalar("out", name)], [batch], strict=True)
        for column, given in columns:
            values = _a_row_each(name, given, len(rows))
            entries += _of_rows(column, values[worked] if failures else values, kept)
    return Returned(entries, failures)


def of_truths(truths: Mapping[int, Mapping[str, Any]], outputs: Iterable[Entry]) -> list[Entry]:
    """The truths of these rows that a table can hold. The rest are for scorers alone.

    A truth with several labels is kept only at those of the method's `outputs`, since a process
    may know hundreds of values that no measure of this method could use.
    """
    entries: list[Entry] = []
    together: dict[int, list[int]] = defaultdict(list)  # a cell's rows often have one dict
    for row, truth in truths.items():
        together[id(truth)].append(row)
    sharing: dict[tuple[str, int], list[int]] = defaultdict(list)
    for rows in together.values():
        for name, value in truths[rows[0]].items():
            if _is_labelled(value):
                sharing[name, id(value)] += rows
            elif type(value) is not np.ndarray or not value.ndim:
                with suppress(StudyError):
                    column, kind, _, one = _entry(_scalar("truth", name), value, rows[0])
                    entries.append((column, kind, rows, one * len(rows)))
    alike: dict[tuple[str, Axes, Any], list[tuple[list[int], Any]]] = defaultdict(list)
    for (name, _), rows in sharing.items():
        value = truths[rows[0]][name]
        if value.size <= _LONGEST_UNNAMED_TRUTH or all(axis.names[0] for axis in value.axes):
            with suppress(TypeError):  # labels that cannot be hashed
                values = value.to_numpy().ravel()
                alike[name, _axes(value.axes), values.dtype].append((rows, values))
    places = [c.place for c in {entry[0] for entry in outputs} if c.label] if alike else []
    for (name, axes, _), found in alike.items():
        with suppress(StudyError):
            entries += _of_labelled_truth(_labelled("truth", name, axes), found, places)
    return entries


def _of_labelled_truth(
    columns: list[Column], found: list[tuple[list[int], Any]], places: list[dict[str, Any]]
) -> list[Entry]:
    rows = np.concatenate([own for own, _ in found])
    table, counts = np.array([values for _, values in found]), [len(own) for own, _ in found]
    labels = columns[0].place if columns else {}
    used = {tuple(map(place.get, labels)) for place in places}
    if any(place.keys() < labels.keys() for place in places):
        used.add(columns[0].entry)  # so that a measure can say which labels that output lacks
    return [
        entry
        for column, values in zip(columns, table.T, strict=True)
        if len(labels) == 1 or column.entry in used
        for entry in _of_rows(column, values.repeat(counts), rows)
    ]


def columns(entries: Iterable[Entry], rows: Integers) -> list[tuple[Column, pa.Array]]:
    """An array over the sorted `rows` for each column and type, null where there is no value."""
    gathered: dict[tuple[Column, type], list[tuple[Any, Any]]] = {}
    for column, kind, where, values in entries:
        if (runs := gathered.get((column, kind))) is None:
            runs = gathered[column, kind] = [([], [])]  # the first collects single values
        if isinstance(values, np.ndarray):
            runs.append((where, values))
        else:
            runs[0][0].extend(where)
            runs[0][1].extend(values)
    for output, count in Counter(column.output for column, _ in gathered if column.label).items():
        if count > parts.most_labels(1):
            given = [w for (c, _), runs in gathered.items() if c.output == output for w, _ in runs]
            if count > parts.most_labels(np.bincount(np.concatenate(given).astype(int)).max()):
                raise parts.too_many_labels(output, count)
    position = np.zeros(rows[-1] + 1 if len(rows) else 0, dtype=np.int64)
    position[rows] = np.arange(len(rows))
    return [
        (column, _array(kind, [(position[w], v) for w, v in runs if len(w)], len(rows)))
        for (column, kind), runs in gathered.items()
    ]


def _array(kind: type, runs: list[tuple[Integers, Any]], length: int) -> pa.Array:
    if kind is int and max(np.abs(np.asarray(v, dtype=float)).max() for _, v in runs) >= 2**63:
        kind = float
    full: Any = np.zeros(length, dtype=object if kind is str else kind)
    missing = np.ones(length, dtype=bool)
    for positions, values in runs:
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


def _is_labelled(value: Any) -> bool:
    return type(value) not in _EXACT_KINDS and (
        is_pandas(value, "Series") or is_pandas(value, "DataFrame")
    )


def _entries(name: str, value: Any, row: int) -> list[Entry]:
    if not _is_labelled(value):
        return [_entry(_scalar("out", name), value, row)]
    values = value.to_numpy(dtype=object).ravel()
    labelled = zip(_labelled("out", name, _axes(value.axes)), values, strict=True)
    return [_entry(column, part, row) for column, part in labelled]


def _of_rows(column: Column, values: np.ndarray[Any, Any], rows: Integers) -> list[Entry]:
    kind = _ARRAY_KINDS.get(values.dtype.kind)
    if kind and len(rows) > 1:
        return [(column, kind, rows, values)]
    pairs = zip(rows.tolist(), values.tolist() if kind else values, strict=True)
    return [_entry(column, value, row) for row, value in pairs]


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
        "a string, a DataFrame, or a vector labelled as in "
        "pd.Series(values, pd.Index([1, 2, 3], name='h'))"
    )


@functools.cache
def _scalar(role: str, name: str) -> Column:
    if not isinstance(name, str):
        raise StudyError(f"an output's name must be a string, not {name!r}")
    return Column(role, name)


def _axes(indexes: Iterable[Any]) -> Axes:
    return tuple((tuple(index.names), tuple(index.tolist())) for index in indexes)


@functools.lru_cache(maxsize=100)
def _labelled(role: str, name: str, axes: Axes) -> list[Column]:
    """A column for each value of a Series, or of a DataFrame read row by row."""
    given = [label for labels, _ in axes for label in labels]
    usual = [f"label{position}" for position in range(1, len(given) + 1)]
    if len(given) == len(axes):
        usual = ["label"] if len(axes) == 1 else ["row", "column"]
    labels = tuple(default if a is None else a for a, default in zip(given, usual, strict=True))
    if not all(isinstance(label, str) for label in labels) or len(set(labels)) < len(labels):
        raise StudyError(f"the labels of {name!r} need names that differ, not {list(labels)}")
    places = ([(e,) if len(own) == 1 else e for e in entries] for own, entries in axes)
    entries: list[tuple[Any, ...]] = [sum(place, ()) for place in itertools.product(*places)]
    plain = all(isinstance(e, int | float | str) and e == e for entry in entries for e in entry)
    if not plain or len(set(entries)) < len(entries):
        raise StudyError(
            f"the labels of {name!r} must be distinct numbers or strings, as in "
            "pd.Index([1, 2, 3], name='h')"
        )
    scalar = _scalar(role, name)
    if len(labels) == 1:
        return [scalar._replace(label=labels[0], entry=entry[0]) for entry in entries]
    return [scalar._replace(label=labels, entry=entry) for entry in entries]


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
