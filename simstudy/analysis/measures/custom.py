"""The user's own measure."""

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis import groups
from simstudy.analysis.descriptions import LostFunction, function_name
from simstudy.analysis.levels import is_number
from simstudy.analysis.measures.base import Labelled, Measure
from simstudy.analysis.measures.view import Truth, View, arguments, call, is_boolean, is_text
from simstudy.core import options
from simstudy.core.errors import OptionError, StudyError


@dataclass(frozen=True)
class Custom(Measure):
    """`function` of a cell's values of the output, with an error from `resamples` bootstraps.

    The function gets the values as an array and returns a number. It may ask by name for other
    outputs and truths, and for `truth`, which come as arrays of the same replicates, and for the
    cell's parameters. A name that is both an output and a parameter means the parameter.
    """

    function: Callable[..., float]
    _: KW_ONLY
    truth: Truth | None = None
    resamples: int = 200

    def __post_init__(self) -> None:
        super().__post_init__()
        options.whole_number("resamples", self.resamples, low=2)
        if not callable(self.function):
            raise OptionError(f"Custom needs a function of the values, not {self.function!r}.")
        stored = isinstance(self.function, LostFunction)
        if self.truth is not None and "truth" not in self.asks_for and not stored:
            raise OptionError(
                f"Custom has truth=, so {function_name(self.function)} needs an argument `truth`."
            )

    @property
    def truths(self) -> list[Any]:
        return [] if self.truth is None else [self.truth]

    @property
    def asks_for(self) -> dict[str, bool]:
        """The function's other arguments, and whether each is required. The optional arguments of
        a compiled function, as np.std's `mean`, are not requests."""
        return {
            name: required
            for name, required in arguments(self.function, skip=1).items()
            if required or name == "truth" or inspect.isfunction(self.function)
        }

    def estimate(self, view: View, output: str) -> Labelled:
        taken, values = self.asks_for, view.output(output)
        columns = self._columns(view)
        complete = np.all([pd.notna(column) for column in (values, *columns.values())], axis=0)
        present = view.groups.keep(complete)
        data = _plain(values[complete])
        arrays = {name: _plain(column[complete]) for name, column in columns.items()}
        found = np.full((2, len(present.cells)), np.nan)
        for index, rows in enumerate(present.slices()):
            cell = int(present.cells[index])
            fixed = {name: v for name, v in view.parameters(cell).items() if name in taken}
            own = {name: array[rows] for name, array in arrays.items()}
            if any(required and name not in fixed | own for name, required in taken.items()):
                view.without_truth.add(cell)
            elif rows.stop > rows.start:
                found[:, index] = self._bootstrap(view.block.cells[cell], data[rows], own, fixed)
        yield {}, groups.student(found[0], found[1], present.sizes)

    def _columns(self, view: View) -> dict[str, pd.Series]:
        """The arguments that have a value for each replicate."""
        parameters = set().union(*map(view.parameters, view.groups.cells.tolist()))
        columns = {}
        for name in self.asks_for:
            if name == "truth" and self.truth is not None:
                columns[name] = pd.Series(view.truth_values(self.truth))
            elif name in view.rows.truths:
                columns[name] = pd.Series(view.truth_values(name))
            elif name in view.rows.outputs and name not in parameters:
                columns[name] = view.output(name)
        return columns

    def _bootstrap(
        self,
        cell: dict[str, Any],
        values: np.ndarray,
        arrays: dict[str, np.ndarray],
        fixed: dict[str, Any],
    ) -> tuple[float, float]:
        def on(rows: np.ndarray) -> float:
            named = fixed | {name: array[rows] for name, array in arrays.items()}
            value = call(self.function, cell, values[rows], **named)
            if not is_number(value):
                name = function_name(self.function)
                raise StudyError(f"{name} must return one number, not {type(value).__name__}.")
            return value

        n = len(values)
        if n == 1:
            return on(np.arange(n)), np.nan
        rng = np.random.default_rng(n)  # the same error whatever else the study holds
        resampled = [on(rng.integers(n, size=n)) for _ in range(int(self.resamples))]
        return on(np.arange(n)), float(np.std(resampled, ddof=1))


def _plain(values: pd.Series) -> np.ndarray:
    if is_text(values) or values.dtype == object:
        return values.to_numpy(dtype=object)
    return values.to_numpy(dtype=bool if is_boolean(values) else float)
