"""A table of replicates that were made elsewhere, as a run kept in memory."""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from simstudy.core.arrays import Integers
from simstudy.core.errors import StudyError, suggest
from simstudy.core.grid import Cell, Grid, cell_identity, describe, plain_value
from simstudy.store import parts
from simstudy.store.manifest import Manifest
from simstudy.store.parts import Column
from simstudy.store.store import Store
from simstudy.store.stored import StoredRun

_NOTES = ("failure", "warning")
_WITHOUT = {
    "method": " Give method=None if there is one, or list their names if each has its own columns.",
    "replicate": " Give replicate=None if the rows are in the order of the replicates.",
}
_ROWS_IN_A_PART = 500_000
_KINDS = {"boolean": bool, "integer": int, "string": str} | dict.fromkeys(
    ["floating", "mixed-integer-float", "decimal"], float
)


def stored_table(
    frame: pd.DataFrame,
    parameters: Sequence[str],
    method: str | None,
    replicate: str | None,
    *,
    name: str,
    common_random_numbers: bool,
) -> StoredRun:
    keys = [*parameters, *(column for column in (method, replicate) if column is not None)]
    _check_columns(frame, keys, parameters)
    cell, cells = _cells(frame, parameters)
    which, methods = pd.factorize(frame[method] if method else np.zeros(len(frame), int))
    names = [_name(own) for own in methods] if method else ["method"]
    place = cell * len(names) + which
    if not replicate:
        _require_as_many_rows(cell, place, cells)
    given = frame[replicate] if replicate else pd.Series(place).groupby(place).cumcount()
    # Within a cell, replicates are numbered in the order of their names, alike for every method.
    code = pd.Series(pd.factorize(given, sort=True)[0])
    number = code.groupby(cell).rank(method="dense").to_numpy(np.int64) - 1
    if common_random_numbers and code.max() < 2 * (number.max() + 1):
        number = code.to_numpy(np.int64)  # so that an absent row shifts no cell against the others
    order = np.lexsort((number, cell, which))
    for row in order[1:][(np.diff(place[order]) == 0) & (np.diff(number[order]) == 0)][:1]:
        at = f" at {describe(cells[cell[row]])}" if cells[cell[row]] else ""
        raise StudyError(
            f"The table has duplicates: {replicate} {given.iloc[row]} of the method "
            f"{names[which[row]]!r} appears more than once{at}. If another column tells them "
            "apart, add it to parameters=."
        )
    counts = np.zeros(len(cells), dtype=np.int64)
    np.maximum.at(counts, cell, number + 1)
    processes = list(dict.fromkeys(own.get("dgp", "table") for own in cells))
    manifest = Manifest(
        name=name,
        question="",
        seed=0,
        common_random_numbers=common_random_numbers,
        processes=dict.fromkeys(processes, "simulated elsewhere"),
        methods=dict.fromkeys(names, "applied elsewhere"),
        parameters=list(parameters),
        cells=cells,
        defaults={process: {} for process in processes},
        replicates=counts.tolist(),
        process_parameters={
            process: list({n: 0 for c in cells if c.get("dgp", "table") == process for n in c})
            for process in processes
        },
        complete=True,
        keys={own: [f"{m}.{c}" for c in range(len(cells))] for m, own in enumerate(names)},
    )
    store, outputs = Store(None), frame.columns.drop([*keys, *_NOTES], errors="ignore")
    for index, own in enumerate(names):
        rows = order[which[order] == index]

        for some in np.split(rows, range(_ROWS_IN_A_PART, len(rows), _ROWS_IN_A_PART)):
            accidents = np.zeros(len(some), dtype=bool)
            segments = parts.segments_of(manifest.keys[own], cell[some], number[some], accidents)
            store.add("table", _encoded(parts.Footer(own, segments), frame.iloc[some], outputs))
    return StoredRun(manifest, None, store)


def _name(method: Any) -> str:
    """Stata stores a method's number as a float."""
    return (
        str(method).removesuffix(".0") if isinstance(method, float | np.floating) else str(method)
    )


def _require_as_many_rows(cell: Integers, place: Integers, cells: list[Cell]) -> None:
    """Otherwise one row that a loop skipped would pair all later ones with the wrong data."""
    uneven = pd.Series(np.bincount(place)[place]).groupby(cell).nunique() > 1
    if uneven.any():
        raise StudyError(
            f"The methods have different numbers of rows at {describe(cells[uneven.idxmax()])}, so "
            "their order cannot say which saw the same data. Name a column that does in replicate=."
        )


def _check_columns(frame: pd.DataFrame, keys: list[str], parameters: Sequence[str]) -> None:
    for column in frame.columns[frame.columns.duplicated()]:
        raise StudyError(f"The table has more than one column {column!r}.")
    for column in keys:
        if column not in frame.columns:
            advice = suggest(column, frame.columns) + _WITHOUT.get(column, "")
            raise StudyError(f"The table has no column {column!r}. {advice}")
        if keys.count(column) > 1:
            raise StudyError(f"The column {column!r} is named twice.")
        if column not in parameters and frame[column].isna().any():
            raise StudyError(f"The column {column!r} has missing values.")
    Grid(**dict.fromkeys(parameters, 0))  # refuses the names that simstudy uses
    if not len(frame):
        raise StudyError("The table has no rows.")
    if len(keys) == len(frame.columns):
        raise StudyError("The table has no column left to be an output.")


def _cells(frame: pd.DataFrame, parameters: Sequence[str]) -> tuple[Integers, list[Cell]]:
    """Each row's cell, and the cells. A missing value is a parameter that the cell lacks."""
    if not parameters:
        return np.zeros(len(frame), dtype=np.int64), [{}]
    group = frame.groupby(list(parameters), dropna=False, sort=False, observed=True).ngroup()
    firsts = np.unique(group, return_index=True)[1]
    columns = {name: frame[name].array[firsts] for name in parameters}
    found = [
        {n: plain_value(n, v[row]) for n, v in columns.items() if pd.isna(v[row]) is not True}
        for row in range(len(firsts))
    ]
    cells = Grid.of(found).cells  # in which 0.1 + 0.2 is 0.3
    numbers = {cell_identity(cell): number for number, cell in enumerate(cells)}
    return np.array([numbers[cell_identity(cell)] for cell in found])[group], cells


def _encoded(footer: parts.Footer, rows: pd.DataFrame, outputs: Sequence[str]) -> bytes:
    failure, warning = (_causes(rows.get(note), len(rows)) for note in _NOTES)
    worked = failure.is_null().to_numpy(zero_copy_only=False)
    values = [(_column(str(n)), array) for n in outputs for array in _arrays(n, rows[n], worked)]
    return parts.encode(footer, failure, warning, values)


def _causes(given: pd.Series | None, count: int) -> pa.Array:
    if given is None:
        return pa.nulls(count, pa.string())
    causes = given.astype(object).where(given.notna(), None)
    return pa.array([str(cause) if cause else None for cause in causes], pa.string())


def _arrays(name: str, values: pd.Series, worked: np.ndarray) -> Iterator[pa.Array]:
    """An array for each type that the column's values have."""
    given = worked & values.notna().to_numpy()
    present = values[given].to_numpy()
    if not len(present):  # an output of other methods
        return
    if kind := _KINDS.get(pd.api.types.infer_dtype(present)):
        full: Any = np.zeros(len(values), dtype=object if kind is str else kind)
        full[given] = present
        yield pa.array(full, mask=~given)
    elif (types := values[given].map(type)).nunique() > 1:
        for own in types.unique():
            yield from _arrays(name, values, given & (values.map(type) == own).to_numpy())
    else:
        raise StudyError(
            f"The column {name!r} holds values such as {values[given].iloc[0]!r}. An output is a "
            "number, a boolean or text, so leave that column out."
        )


def _column(heading: str) -> Column:
    """Headings as `Results.replicates` writes them: `truth.phi`, `error[h=1]`."""
    role, name, place = re.fullmatch(  # type: ignore[union-attr]
        r"(?:(out|truth)\.)?(.*?)(?:\[(\w+=.*)\])?", heading, flags=re.DOTALL
    ).groups()
    if place is None:
        return Column(role or "out", name)
    pairs = [pair.split("=", 1) for pair in re.split(r", (?=\w+=)", place)]
    labels, entries = tuple(label for label, _ in pairs), tuple(_entry(e) for _, e in pairs)
    return Column(role or "out", name, *((labels, entries) if labels[1:] else labels + entries))


def _entry(text: str) -> Any:
    with suppress(ValueError, SyntaxError):
        if isinstance(value := ast.literal_eval(text), int | float):
            return value
    return text
