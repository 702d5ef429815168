"""One method's replicates in a block, as the arrays that a measure asks for."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.descriptions import function_name
from simstudy.analysis.groups import Groups
from simstudy.analysis.levels import is_number
from simstudy.core.arrays import Floats
from simstudy.core.errors import SimstudyError, StudyError
from simstudy.core.grid import describe
from simstudy.core.protocol import Param
from simstudy.store.block import Block, Rows

Truth = str | float | Param | Callable[..., Any]
"""The name of a parameter or truth, a constant, or a function of these."""


def is_text(values: pd.Series) -> bool:
    return isinstance(values.dtype, pd.CategoricalDtype)


def is_boolean(values: pd.Series | pd.DataFrame) -> bool:
    dtypes = values.dtypes if isinstance(values, pd.DataFrame) else [values.dtype]
    return all(map(pd.api.types.is_bool_dtype, dtypes))


def label_name(vector: pd.DataFrame) -> str:
    return str(vector.columns.name or "label")


def arguments(function: Callable[..., Any], skip: int = 0) -> dict[str, bool]:
    """The names that a function takes after its first `skip`, and whether each is required."""
    try:
        taken = list(inspect.signature(function).parameters.values())[skip:]
    except ValueError:  # a built-in such as max does not tell
        return {}
    named = [p for p in taken if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    return {p.name: p.default is p.empty for p in named}


class UnsuitableValuesError(StudyError):
    """A user's function of a cell's values raised an error that more values might have avoided."""


def call(function: Callable[..., Any], cell: Mapping[str, Any], /, *data: Any, **named: Any) -> Any:
    """Call a user's function, and name the cell if it raises."""
    try:
        return function(*data, **named)
    except SimstudyError:
        raise
    except Exception as error:
        of_values = data and isinstance(error, ValueError | LookupError | ArithmeticError)
        raise (UnsuitableValuesError if of_values else StudyError)(
            f"{function_name(function)} raised {type(error).__name__} at {describe(cell)}: {error}"
        ) from error


@dataclass
class View:
    """For a labelled vector there is a view for each label, such as `{"h": 3}`."""

    block: Block
    method: str
    groups: Groups
    label: dict[str, Any] = field(default_factory=dict)
    without_truth: set[int] = field(default_factory=set)
    """The cells for which a truth that was asked for does not exist, as with several processes."""

    @property
    def rows(self) -> Rows:
        return self.block.methods[self.method]

    def parameters(self, cell: int) -> dict[str, Any]:
        return {**self.block.defaults[cell], **self.block.cells[cell], **self.label}

    def by_label(self, output: str) -> Iterator["View"]:
        values = self.rows.outputs[output]
        if isinstance(values, pd.Series):
            yield self
            return
        for label in values.columns.tolist():
            yield View(self.block, self.method, self.groups, {label_name(values): label})

    def output(self, name: str) -> pd.Series:
        """An output's values, all missing if no replicate here gave it."""
        return self._at_label(name, self.rows.outputs.get(name))

    def numbers(self, name: str) -> Floats:
        values = self.output(name)
        if is_text(values):
            raise StudyError(
                f"{self.method}'s output {name!r} is text, not a number. "
                f"Count it with Share({name!r}) or Rate({name!r}, equals=...)."
            )
        return values.to_numpy(dtype=float, na_value=np.nan)

    def truth(self, truth: Truth) -> Floats:
        """A number for each replicate."""
        values = self.truth_values(truth)
        if values.dtype == object:
            for value in {type(v): v for v in values[pd.notna(values)]}.values():
                if not (is_number(value) or isinstance(value, bool | np.bool_)):
                    raise StudyError(
                        f"The truth must be a number, but one of its values is {value!r}. "
                        "Give a function of the parameters that picks the number."
                    )
            values = np.where(pd.isna(values), np.nan, values)
        return values.astype(float, copy=False)

    def truth_values(self, truth: Truth) -> np.ndarray:
        """A value of any kind for each replicate."""
        if isinstance(truth, str | Param):
            return self._named(truth if isinstance(truth, str) else truth.name)
        if callable(truth):
            return self._computed(truth)
        return np.full(len(self.rows.cell), float(truth))

    def _at_label(self, name: str, values: pd.Series | pd.DataFrame | None) -> pd.Series:
        if isinstance(values, pd.DataFrame):
            if label_name(values) not in self.label:
                raise StudyError(
                    f"{name!r} has a value for each {label_name(values)}, "
                    "and the output that it is compared with does not."
                )
            label = self.label[label_name(values)]
            values = values[label] if label in values.columns else None
        return pd.Series(np.full(len(self.rows.cell), np.nan)) if values is None else values

    def _named(self, name: str) -> np.ndarray:
        """A replicate's own truth where it has one, and otherwise the cell's parameter."""
        cells, defaults = self.block.cells, self.block.defaults
        fixed = [
            self.label.get(name, cells[cell].get(name, defaults[cell].get(name)))
            for cell in self.groups.cells.tolist()
        ]
        values = self.groups.repeat(_array(fixed))
        if name in self.rows.truths:
            drawn = self._at_label(name, self.rows.truths[name])
            kind = object if is_text(drawn) else float
            has_own = self.groups.repeat(self.groups.sum(drawn.notna().to_numpy()) > 0)
            values = np.where(has_own, drawn.to_numpy(dtype=kind, na_value=np.nan), values)
        self._note_missing(values)
        return values

    def _computed(self, function: Callable[..., Any]) -> np.ndarray:
        taken = arguments(function)
        drawn = {
            name: self._at_label(name, self.rows.truths[name]).dropna().to_dict()
            for name in taken
            if name in self.rows.truths
        }
        found = []
        for cell, rows in zip(self.groups.cells.tolist(), self.groups.slices(), strict=True):
            fixed = {name: v for name, v in self.parameters(cell).items() if name in taken}
            for row in range(rows.start, rows.stop) if drawn else [rows.start]:
                given = fixed | {name: own[row] for name, own in drawn.items() if row in own}
                complete = all(name in given for name, required in taken.items() if required)
                found.append(call(function, self.block.cells[cell], **given) if complete else None)
        values = _array(found) if drawn else self.groups.repeat(_array(found))
        self._note_missing(values)
        return values

    def _note_missing(self, values: np.ndarray) -> None:
        if not (known := pd.notna(values)).all():
            lacking = (self.groups.sum(~self.rows.failed) > 0) & (self.groups.sum(known) == 0)
            self.without_truth.update(self.groups.cells[lacking].tolist())


def names_in(truth: Any) -> dict[str, bool]:
    """The names that a truth asks for, and whether each is required."""
    if isinstance(truth, str | Param):
        return {truth if isinstance(truth, str) else truth.name: True}
    return arguments(truth) if callable(truth) else {}


def _array(values: list[Any]) -> np.ndarray:
    """Floats where the values allow it; otherwise objects, with a tuple as one of them."""
    if all(v is None or is_number(v) for v in {type(v): v for v in values}.values()):
        return np.array(values, dtype=float)
    return np.fromiter(values, dtype=object, count=len(values))
