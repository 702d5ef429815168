"""What every transform shares: call it, fit and invert it, or put it in front of a method."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simstudy.core.arrays import Causes, Floats, Outputs
from simstudy.core.calendars import future_index, unbroken_index
from simstudy.core.errors import UnusableSeriesError
from simstudy.methods.failures import only_row
from simstudy.methods.forecasting.base import Forecaster
from simstudy.methods.forecasting.fits import Forecasts
from simstudy.methods.missing import unusable
from simstudy.methods.shapes import as_numbers, as_rows, is_pair
from simstudy.methods.transforms.composed import compose
from simstudy.methods.transforms.filters import flatten_rounding
from simstudy.methods.transforms.operations import Estimates, Operation, Source, Transformation


@dataclass(frozen=True)
class Transform(ABC):
    """The base of every transform: a change of scale that can be undone.

    Calling one transforms a series, or each row of a 2-D array. In a study it works along time on
    each replicate: on a series, on each column of several, or on both y and X.

    Examples
    --------
    >>> from simstudy import methods
    >>> growth = methods.Log().then(methods.Difference())
    >>> growth.then(methods.Mean()).forecast([1, 2, 4, 8], 1)["mean"].round().tolist()
    [16.0]
    """

    @property
    @abstractmethod
    def steps(self) -> tuple["Step", ...]:
        """The single transforms that make this one, in the order in which they act."""

    def __call__(self, y: ArrayLike) -> Any:
        return self.fit(y).values

    def fit(self, y: ArrayLike) -> "FittedTransform":
        """Transform a series, or each row, and keep what the inverse needs."""
        rows, single = as_rows(y)
        done = self._run(rows, single)
        return FittedTransform(done, single, unbroken_index(y), getattr(y, "name", None))

    def on_replicate(self, data: Any) -> Any:
        """Transform one replicate along time: a series, each column of several, or y and X."""
        if is_pair(data):
            return tuple(map(self.on_replicate, data))
        if np.ndim(data) != 2:
            return self(data)
        values = self._run(as_numbers(data)[None], single=True)[-1].values[0]
        if isinstance(data, pd.DataFrame):
            unbroken_index(data)
            return pd.DataFrame(values, data.index[-len(values) :], data.columns)
        return values

    def on_batch(self, data: Any) -> Any:
        """`on_replicate`, for data with a replicate on the first axis."""
        if is_pair(data):
            return tuple(map(self.on_batch, data))
        return self._run(as_numbers(data), single=False)[-1].values

    def _run(self, rows: Floats, single: bool) -> tuple[Transformation, ...]:
        done = []
        for step in self.steps:
            _refuse(unusable((rows,), step.keeps_gaps), single)
            done.append(step.run(rows))
            _refuse(done[-1].failure, single)
            rows = done[-1].values
        return tuple(done)

    @overload
    def then(self, following: "Transform") -> "Transform": ...
    @overload
    def then(self, following: Forecaster) -> Forecaster: ...
    @overload
    def then(self, following: Callable[..., Any]) -> Any: ...
    def then(self, following: Any) -> Any:
        """This transform, followed by another, by a test or other method, or by a forecaster.

        With a forecaster the result is a forecaster, whose forecasts, intervals and paths are on
        the original scale. The transform is estimated from just the data that it is fitted to.
        A function of your own is a method where the result is called, and a forecaster where it
        is fitted, backtested or raced.
        """
        if isinstance(following, Transform):
            return Chain(self.steps + following.steps)
        for step in reversed(self.steps):
            following = compose(step, following)
        return following


@dataclass(frozen=True, repr=False)
class Chain(Transform):
    """Transforms that act one after another."""

    parts: tuple["Step", ...]

    @property
    def steps(self) -> tuple["Step", ...]:
        return self.parts

    def __repr__(self) -> str:
        return _chained(self.parts)


@dataclass(frozen=True, repr=False)
class Step(Operation, Transform):
    """A single transform."""

    @property
    def steps(self) -> tuple["Step", ...]:
        return (self,)


@dataclass(frozen=True, repr=False)
class Subtraction(Step):
    """A transform that takes away a function of time, which it estimates and can extend."""

    @abstractmethod
    def subtracted(self, estimates: Estimates, first: int, count: int) -> Floats:
        """That function at `count` points from `first`, as a new array."""

    def forward(self, rows: Floats, estimates: Estimates) -> Floats:
        values = self.subtracted(estimates, 0, rows.shape[1])
        np.subtract(rows, values, out=values)
        flatten_rounding(values, rows)
        return values

    def backward(self, values: Floats, past: Floats, estimates: Estimates) -> Floats:
        return values + self.subtracted(estimates, past.shape[1], values.shape[1])

    def forecast(
        self, fits: Source, done: Transformation, h: int, levels: tuple[float, ...]
    ) -> Forecasts:
        mean, lower, upper = fits.forecast(h, levels)
        ahead = self.subtracted(done.estimates, done.before.shape[1], h)
        return Forecasts(mean + ahead, lower + ahead[:, None], upper + ahead[:, None])


@dataclass(frozen=True, repr=False, eq=False)
class FittedTransform:
    """A transform with what it learnt from the data, as `fit` returns it. A Series keeps its dates.

    Examples
    --------
    >>> from simstudy import methods
    >>> fitted = methods.Difference().fit([1, 4, 9])
    >>> fitted.values.tolist(), fitted.inverse_future([7]).tolist()
    ([3.0, 5.0], [16.0])
    """

    done: tuple[Transformation, ...]
    single: bool
    index: pd.Index | None
    name: Any

    @property
    def values(self) -> Any:
        """The transformed data. Differences are shorter than the original."""
        after = self.done[-1].after
        return self._dressed(after, None if self.index is None else self.index[-after.shape[1] :])

    @property
    def outputs(self) -> Outputs:
        """The estimates, such as `lambda`."""
        outputs = {k: v for one in self.done for k, v in one.outputs().items()}
        return only_row(outputs) if self.single else outputs

    def inverse(self, values: ArrayLike) -> Any:
        """The series on the original scale, from transformed values with the same start.

        So `inverse(values)` is the data again, with the points that a difference drops. For
        forecasts, use `inverse_future`.
        """
        rows, single = self._matching(values)
        for one in reversed(self.done):
            head = one.before[:, : one.step.dropped]
            rest = one.step.backward(rows, head, one.estimates)
            rows = np.hstack([np.broadcast_to(head, (len(rest), head.shape[1])), rest])
        fits_index = single and self.index is not None and len(self.index) == rows.shape[1]
        return self._dressed(rows, self.index if fits_index else None) if single else rows

    def inverse_future(self, values: ArrayLike) -> Any:
        """The points that follow the data, from transformed values such as forecasts or paths."""
        rows, single = self._matching(values)
        for one in reversed(self.done):
            rows = one.step.backward(rows, one.before, one.estimates)
        dates = None if self.index is None else future_index(self.index, rows.shape[1])
        return self._dressed(rows, dates) if single else rows

    def __repr__(self) -> str:
        return f"{_chained([one.step for one in self.done])}, fitted"

    def _matching(self, values: ArrayLike) -> tuple[Floats, bool]:
        rows, single = as_rows(values)
        _refuse(unusable((rows,), all(not one.step.dropped for one in self.done)), single)
        if not self.single and len(rows) != len(self.done[0].before):
            raise UnusableSeriesError(
                f"the transform was fitted to {len(self.done[0].before)} rows, not {len(rows)}"
            )
        return rows, single and self.single

    def _dressed(self, rows: Floats, index: pd.Index | None) -> Any:
        if not self.single:
            return rows
        return rows[0] if index is None else pd.Series(rows[0], index=index, name=self.name)


def _chained(steps: Sequence[Operation]) -> str:
    return repr(steps[0]) + "".join(f".then({step!r})" for step in steps[1:])


def _refuse(failure: Causes, single: bool) -> None:
    if failure.astype(bool).any():
        row = failure.astype(bool).argmax()
        raise UnusableSeriesError(failure[row] if single else f"in row {row}, {failure[row]}")
