"""A single transform at work on a batch: what it estimates, gives and undoes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
import pandas as pd

from simstudy.core.arrays import Booleans, Causes, Floats, Outputs
from simstudy.core.protocol import Checked
from simstudy.methods.failures import or_later, require_length, worked
from simstudy.methods.forecasting.by_column import Columns
from simstudy.methods.forecasting.error_parts import ErrorParts
from simstudy.methods.forecasting.fits import Forecasts

Estimates = dict[str, Floats]
"""What a transform learnt from each row, by name. Each is 2-D, with a row for each."""


class Source(Protocol):
    """What a step needs of the models whose forecasts it undoes."""

    def forecast(self, h: int, levels: tuple[float, ...]) -> Forecasts: ...

    def error_parts(self, rows: Floats, h: int) -> ErrorParts: ...


class Transformation(NamedTuple):
    """A batch before and after one step, with a series in each row; one that failed is then zero.

    `failure` is for each replicate, which may have several `columns`, and so several rows here.
    """

    step: "Operation"
    estimates: Estimates
    before: Floats
    after: Floats
    failure: Causes
    columns: Columns

    @property
    def values(self) -> Floats:
        """The transformed data, in the shape that they came in."""
        return self.columns.together(self.after)

    def made_up(self, filled: Booleans | None) -> Booleans | None:
        """Which transformed values are not real, given the points that were filled in before."""
        if self.step.fills and (absent := np.isnan(self.columns.together(self.before))).any():
            absent = absent.reshape(*absent.shape[:2], -1).any(axis=2)
            filled = absent if filled is None else filled | absent
        return None if filled is None else self.step.made_up(filled)

    def failure_or(self, later: Causes) -> Causes:
        return or_later(self.failure, later, f"after {self.step!r}, ")

    def outputs(self) -> Outputs:
        outputs = self.step.outputs(self.estimates)
        if not self.columns.variables:
            return outputs
        variables = pd.RangeIndex(self.columns.variables, name="variable")
        return {
            name: pd.DataFrame(self.columns.together(values), columns=variables)
            for name, values in outputs.items()
        }


@dataclass(frozen=True, repr=False)
class Operation(Checked, ABC):
    """What a single transform does to a batch, with each row independent of the others."""

    fills: ClassVar[bool] = False
    """Whether it leaves no value missing. Any other passes missing values on."""

    def __repr__(self) -> str:
        chosen = (f.name for f in fields(self) if getattr(self, f.name) != f.default)
        shown = ", ".join(f"{name}={getattr(self, name)!r}" for name in chosen)
        return f"{type(self).__name__}({shown})"

    @property
    def dropped(self) -> int:
        """How many of the first points have no transformed value."""
        return 0

    @property
    def differences(self) -> int:
        """How many ordinary differences it takes."""
        return 0

    @property
    def linear(self) -> bool:
        """Whether a regression of y on X still holds when both are transformed."""
        return True

    @property
    def local(self) -> bool:
        """Whether a point and the `dropped` before it settle its value, and the way back.

        Only such a transform can be given lagged rows, some of which are held out.
        """
        return False

    @property
    def keeps_gaps(self) -> bool:
        """Whether a missing value costs only the few transformed values that rest on it."""
        return True

    def refusals(self, rows: Floats) -> Causes:
        """A failure for each row that this transform cannot take."""
        return np.full(len(rows), None, dtype=object)

    def estimate(self, rows: Floats) -> Estimates:
        return {}

    def outputs(self, estimates: Estimates) -> Outputs:
        """The estimates that are worth reporting."""
        return {}

    @abstractmethod
    def forward(self, rows: Floats, estimates: Estimates) -> Floats:
        """The transformed rows, as a new array."""

    @abstractmethod
    def backward(self, values: Floats, past: Floats, estimates: Estimates) -> Floats:
        """The points that follow `past`, from their transformed values.

        `past` and `estimates` may be those of one row, shared by many rows of `values`.
        """

    @abstractmethod
    def forecast(
        self, fits: Source, done: Transformation, h: int, levels: tuple[float, ...]
    ) -> Forecasts:
        """Forecasts on the original scale, from models fitted to `done.after`."""

    def integrate(self, rows: Floats) -> Floats:
        """How the inverse sums changes over time; for most transforms, not at all."""
        return rows

    def errors(self, residuals: Floats, done: Transformation) -> Floats:
        """One-step errors on the original scale, from those on the transformed one."""
        return residuals

    def run(self, rows: Floats, estimates: Estimates | None = None) -> Transformation:
        """Transform rows, with these estimates or their own."""
        if self.dropped:
            require_length(rows, self.dropped + 1, repr(self))
        columns = Columns.of(rows)
        rows = columns.apart(rows)
        failure = self.refusals(rows)
        with np.errstate(all="ignore"):
            estimates = self.estimate(rows) if estimates is None else estimates
            after = self.forward(rows, estimates)
        if not np.isfinite(after).all():
            stray = np.isnan(after).any(axis=1) & ~np.isnan(rows).any(axis=1)
            lost = (stray | np.isinf(after).any(axis=1)) & worked(failure)
            failure[lost] = f"{self!r} overflows on this series: divide it by a constant"
        after[~worked(failure)] = 0.0
        return Transformation(self, estimates, rows, after, columns.first_failure(failure), columns)

    def takes_gaps_before(self, method: Any) -> bool:
        """Whether a series with missing values can go through it and then to this method."""
        return self.fills or (self.keeps_gaps and method.takes_gaps)

    def made_up(self, filled: Booleans) -> Booleans:
        """Which transformed values are not real, given the points that were filled in."""
        return filled[:, self.dropped :]

    def on_regressors(self, X: Floats | None, trained: int) -> Floats | None:
        """A forecaster's regressors, with any estimates taken from the first `trained` points."""
        if X is None or not self.linear:
            return X
        return self.run(X, self.estimate(Columns.of(X).apart(X[:, :trained]))).values
