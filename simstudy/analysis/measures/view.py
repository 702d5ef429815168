"""One method's replicates in a block, as the arrays that a measure asks for."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.descriptions import function_name
from simstudy.analysis.groups import Groups
from simstudy.analysis.levels import is_number
from simstudy.core.arrays import Booleans, Floats
from simstudy.core.errors import SimstudyError, StudyError
from simstudy.core.grid import describe
from simstudy.core.protocol import Param
from simstudy.store.block import Block, Rows, Values

Truth = str | float | Param | Callable[..., Any]
"""The name of a parameter or truth, a constant, or a function of these."""


def is_text(values: Values) -> bool:
    return any(isinstance(dtype, pd.CategoricalDtype) for dtype in _dtypes(values))


def is_boolean(values: Values) -> bool:
    return all(map(pd.api.types.is_bool_dtype, _dtypes(values)))


def _dtypes(values: Values) -> Iterable[Any]:
    return values.dtypes if isinstance(values, pd.DataFrame) else [values.dtype]


def label_names(values: Values) -> list[str]:
    return list(values.columns.names) if isinstance(values, pd.DataFrame) else []


def labels_of(values: Values) -> list[dict[str, Any]]:
    """Each entry's labels, such as `{"h": 3}`. A scalar is one entry without any."""
    if not (names := label_names(values)):
        return [{}]
    entries = values.columns.tolist()
    return [dict(zip(names, e if len(names) > 1 else [e], strict=True)) for e in entries]


def not_a_number(rows: Rows, name: str) -> str:
    """Why an output that is text cannot be measured as a number, and what to do."""
    if name not in rows.mixed:
        return (
            f"is text, not a number. Count it with Share({name!r}) or Rate({name!r}, equals=...)."
        )
    texts = pd.Series(pd.unique(rows.outputs[name].to_numpy().ravel())).dropna()
    words = texts[pd.to_numeric(texts, errors="coerce").isna() & ~texts.isin(["true", "false"])]
    example = f", such as {words.iloc[0]!r}," if len(words) else ""
    return (
        f"is text{example} in some replicates and not in others. "
        "For a missing value, return None or NaN."
    )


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
class Remarks:
    """What a measure has to say besides its estimates."""

    without_truth: dict[int, str] = field(default_factory=dict)
    """The cells that lack a truth, as they may with several processes, and its name."""
    withheld: dict[int, str] = field(default_factory=dict)
    """The cells that get no figure, and why."""
    doubts: set[str] = field(default_factory=set)
    """Reasons to give no figure in any cell, unless some cell has them in `cleared`."""
    cleared: set[str] = field(default_factory=set)
    shares_error: bool = False
    """Whether all cells have a part of their errors in common."""

    @property
    def withholds(self) -> bool:
        return bool(self.without_truth or self.withheld or self.doubts)

    def reasons(self, cells: list[int]) -> dict[int, str]:
        """Why there is no figure, for those of these cells that have none."""
        reasons = (
            dict.fromkeys(cells, min(doubts)) if (doubts := self.doubts - self.cleared) else {}
        )
        for cell in cells:
            if cell in self.withheld:
                reasons[cell] = self.withheld[cell]
            elif cell in self.without_truth:
                reasons[cell] = f"there is no truth {self.without_truth[cell]}"
        return reasons


@dataclass
class View:
    """For a labelled output there is a view for each label, such as `{"h": 3}`."""

    block: Block
    method: str
    groups: Groups
    label: dict[str, Any] = field(default_factory=dict)
    remarks: Remarks = field(default_factory=Remarks)
    measured: str = ""
    """The name of the output that is measured."""
    kept: Booleans | None = None
    """The replicates to use, if not all. The others' outputs read as missing."""
    changed: Mapping[str, pd.Series] = field(default_factory=dict)
    """Values that stand in for outputs."""
    needs_errors: bool = True

    @property
    def rows(self) -> Rows:
        return self.block.methods[self.method]

    def parameters(self, cell: int) -> dict[str, Any]:
        return {**self.block.defaults[cell], **self.block.cells[cell], **self.label}

    def only(self, kept: Booleans) -> "View":
        if kept.all():
            return self
        return replace(self, kept=kept if self.kept is None else kept & self.kept)

    def subsample(self, kept: Booleans) -> "View":
        """Some of the replicates, for estimates that serve only to judge an error."""
        return replace(self.only(kept), remarks=Remarks(), needs_errors=False)

    def withhold(self, cells: Iterable[int], reason: str) -> None:
        """Give no figure in these cells, and say why in the results' notes."""
        for cell in cells:
            self.remarks.withheld.setdefault(int(cell), reason)

    def output(self, name: str) -> pd.Series:
        """An output's values, all missing if no replicate here gave it."""
        values = self._at_label(name, self.changed.get(name, self.rows.outputs.get(name)))
        return values if self.kept is None else values.where(self.kept)

    def numbers(self, name: str) -> Floats:
        values = self.output(name)
        if is_text(values):
            raise StudyError(f"{self.method}'s output {name!r} {not_a_number(self.rows, name)}")
        if values.dtype == float:
            return values.to_numpy()
        return values.to_numpy(dtype=float, na_value=np.nan)

    def events(self, name: str, asker: str, advice: str = "") -> Floats:
        """An output that is true or false, as 1, 0 or NaN."""
        values = self.numbers(name)
        odd = values * (1 - values) != 0
        if odd.any() and (others := values[odd & ~np.isnan(values)]).size:
            raise StudyError(
                f"{asker} needs an output that is true or false, and {self.method}'s {name!r} has "
                f"values such as {others[0]:.4g}.{advice}"
            )
        return values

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

    def _at_label(self, name: str, values: Values | None) -> pd.Series:
        if values is not None and (names := label_names(values)):
            if lacking := [label for label in names if label not in self.label]:
                reason = (
                    f"{name!r} has a value for each {' and '.join(lacking)}, "
                    "and the output that it is compared with does not"
                )
                if lacking == names:
                    raise StudyError(f"{reason}.")
                self.withhold(self.groups.cells, f"{reason}. Label it by {', '.join(names)}")
            place = tuple(self.label.get(label) for label in names)
            entry, entries = place if len(names) > 1 else place[0], values.columns
            values = values.iloc[:, entries.get_loc(entry)] if entry in entries else None
        return pd.Series(np.full(len(self.rows.cell), np.nan)) if values is None else values

    def _named(self, name: str) -> np.ndarray:
        """A replicate's own truth where it has one, and otherwise the cell's parameter. A name
        that the study has for neither may be that of another output."""
        others = (self.rows.truths, self.label, self.block.layout.names, [self.measured])
        if name in self.rows.outputs and not any(name in names for names in others):
            own = self.output(name)
            return own.to_numpy(dtype=object if is_text(own) else float, na_value=np.nan)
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
        self._note_missing(values, repr(name))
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
        self._note_missing(values, f"of {' and '.join(map(repr, taken))}")
        return values

    def _note_missing(self, values: np.ndarray, name: str) -> None:
        if not (known := pd.notna(values)).all():
            lacking = (self.groups.sum(~self.rows.failed) > 0) & (self.groups.sum(known) == 0)
            self.remarks.without_truth |= dict.fromkeys(self.groups.cells[lacking].tolist(), name)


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
