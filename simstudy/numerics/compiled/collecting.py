"""From what a function returned for each replicate to what a batched function returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from types import NoneType
from typing import Any

import numpy as np

from simstudy.core.arrays import Outputs
from simstudy.core.errors import STOP_A_RUN, SimstudyError
from simstudy.core.protocol import Sample
from simstudy.numerics.compiled import records

NOT_FAILURES = (*STOP_A_RUN, ImportError, MemoryError, OSError)
"""Errors that say nothing of one replicate's data, and so are left to the caller."""

_BLANKS: dict[type, Any] = {
    kind: kind(blank)
    for blank, kinds in ((np.nan, (float, np.float64)), (0, (int, np.int64, bool, np.bool_)))
    for kind in kinds
} | {str: ""}
_SHAPE_AND_TYPE = attrgetter("shape", "dtype")


@dataclass(frozen=True)
class WithKeywords:
    """Calls a function with the last of its arguments under these names."""

    function: Callable[..., Any]
    names: tuple[str, ...]

    def __call__(self, *values: Any) -> Any:
        count = len(values) - len(self.names)
        return self.function(*values[:count], **dict(zip(self.names, values[count:], strict=True)))


class Deferred:
    """A pandas object that is not made yet: a Series for each replicate would take most time."""

    def __init__(self, kind: type, /, *arguments: Any, **named: Any) -> None:
        self.kind = kind
        self.arguments = tuple(map(_snapshot, arguments))
        self.named = {name: _snapshot(value) for name, value in named.items()}

    def made(self) -> Any:
        return self.kind(*finished(self.arguments), **finished(self.named))

    def parts(self) -> tuple[Any, Any]:
        """Its values, and something that is equal for those with equal labels."""
        given = dict(zip(("data", "index", "dtype"), self.arguments, strict=False)) | self.named
        return given.pop("data", None), _comparable(given)


def _snapshot(value: Any) -> Any:
    return np.array(value) if type(value) in (np.ndarray, list) else value


def _comparable(value: Any) -> Any:
    if isinstance(value, Deferred):
        return [value.kind, *map(_comparable, value.arguments), _comparable(value.named)]
    if isinstance(value, dict):
        return {name: _comparable(each) for name, each in value.items()}
    if isinstance(value, np.ndarray):
        return value.tolist()
    return id(value) if hasattr(value, "is_unique") else value  # an Index that is a constant


def finished(result: Any) -> Any:
    """One replicate's result, as the plain function gives it."""
    kind = type(result)
    if kind is dict:
        return {name: finished(value) for name, value in result.items()}
    if kind is tuple:
        return tuple(map(finished, result))
    if kind is Sample:
        return Sample(finished(result.data), finished(result.truth))
    return result.made() if kind is Deferred else result


def of_each(call: Callable[[int], Any], count: int) -> tuple[list[Any], dict[int, Exception]]:
    """The result for each row from a plain loop, or None and the error that it raised."""
    results: list[Any] = [None] * count
    errors = {}
    for row in range(count):
        try:
            results[row] = call(row)
        except NOT_FAILURES:
            raise
        except Exception as error:
            errors[row] = error
    return results, errors


def of_process(results: Sequence[Any]) -> Any:
    """Stacked if the replicates are alike, and otherwise a list."""
    results = records.as_dicts(results)
    first = results[0]
    if all(type(each) is Sample and each.truth.keys() == first.truth.keys() for each in results):
        truth = {name: _column([each.truth[name] for each in results]) for name in first.truth}
        return Sample(of_process([each.data for each in results]), truth)
    if all(type(each) is tuple and len(each) == len(first) for each in results):
        return tuple(of_process(part) for part in zip(*results, strict=True))
    return np.array(results) if _are_like_arrays(results) else [*map(finished, results)]


def of_method(results: Sequence[Any], errors: dict[int, Exception]) -> Any:
    """Outputs with a value a row. The result in a row that has an error is None."""
    failure = np.empty(len(results), dtype=object)  # all None
    for row, error in errors.items():
        failure[row] = cause(error)
    if columns := records.as_columns(results, [*errors]):
        columns["failure"] = failure
        return columns
    results = records.as_dicts(results)
    kinds = set(map(type, results))
    if kinds != {dict}:
        if not any(kind in (dict, NoneType) or hasattr(kind, "_fields") for kind in kinds):
            # As a scorer expects.
            return of_process(results) if kinds == {tuple} else _column(results)
        results = [{} if row in errors else _named(each) for row, each in enumerate(results)]
    names = dict.fromkeys(results[0])
    if len(set().union(*results)) > len(names):
        names = {name: None for each in results for name in each}
    if "failure" in names:
        for row, each in enumerate(results):
            failure[row] = failure[row] or each.get("failure") or None
        del names["failure"]
    failed = failure.nonzero()[0].tolist()
    outputs: Outputs = {
        name: _column([each.get(name) for each in results], failed) for name in names
    }
    outputs["failure"] = failure
    return outputs


def cause(error: Exception) -> str:
    ours = isinstance(error, SimstudyError)
    return str(error) if ours else f"{type(error).__name__}: {error}".removesuffix(": ")


def _named(result: Any) -> dict[str, Any]:
    if result is None:
        return {"failure": "the method returned nothing: is a return statement missing?"}
    if hasattr(result, "_fields"):
        return result._asdict()
    return result if type(result) is dict else {"value": result}


def _column(values: Sequence[Any], failed: Sequence[int] = ()) -> Any:
    """One output for all rows. Rows that failed get a blank of the others' type."""
    if failed:
        values, skipped = list(values), set(failed)
        model = next((v for row, v in enumerate(values) if row not in skipped), None)
        blank: Any = _BLANKS.get(type(model), model)
        if type(model) is np.ndarray:
            blank = np.full_like(model, np.nan if model.dtype.kind == "f" else 0)
        for row in failed:
            values[row] = blank
    kinds = set(map(type, values))
    if (len(kinds) == 1 and kinds <= _BLANKS.keys()) or _are_like_arrays(values):
        return np.array(values)
    if (given := {k.__name__ for k in kinds - {NoneType}}) and given <= {
        "Deferred",
        "Series",
        "DataFrame",
    }:
        table = _table(values)
        if failed and table.to_numpy().dtype.kind == "f":
            table.iloc[list(failed)] = np.nan
        return table
    return np.fromiter(map(finished, values), dtype=object, count=len(values))


def _are_like_arrays(values: Sequence[Any]) -> bool:
    return set(map(type, values)) == {np.ndarray} and len(set(map(_SHAPE_AND_TYPE, values))) == 1


def _table(vectors: Sequence[Any]) -> Any:
    import pandas as pd

    if all(type(each) is Deferred for each in vectors):
        rows, labels = zip(*(each.parts() for each in vectors), strict=True)
        if _are_like_arrays(rows) and labels.count(labels[0]) == len(labels):
            columns = _as_vector(finished(vectors[0])).index
            return pd.DataFrame(np.array(rows).reshape(len(rows), -1), columns=columns)
    made = {row: _as_vector(finished(each)) for row, each in enumerate(vectors) if each is not None}
    return pd.DataFrame(made).T.reindex(range(len(vectors)))


def _as_vector(output: Any) -> Any:
    """A table row by row, with the names that a study gives to labels that have none."""
    if output.ndim == 1:
        return output
    if output.index.nlevels == output.columns.nlevels == 1:
        rows, columns = output.index.name or "row", output.columns.name or "column"
        output = output.rename_axis(index=rows, columns=columns)
    return output.stack([*range(output.columns.nlevels)], future_stack=True)
