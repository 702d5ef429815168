"""A method or a forecaster that sees the series through a transform."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.arrays import Causes, Floats, Integers, Outputs
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.core.protocol import is_batched
from simstudy.methods.base import Method, spread, worked
from simstudy.methods.forecasting.base import Fits, Forecaster, Forecasts, RowShape
from simstudy.methods.forecasting.custom import Custom
from simstudy.methods.forecasting.error_parts import ErrorParts
from simstudy.methods.transforms.base import Step, Transformation


def compose(transform: Step, method: Any) -> Callable[..., Any]:
    if isinstance(method, Forecaster):
        return TransformedForecaster(transform, method)
    if isinstance(method, Method):
        return TransformedMethod(transform, method)
    if isinstance(method, type):
        raise OptionError(f"{method.__name__} is a class: pass {method.__name__}(...).")
    if _is_users_forecaster(method):
        return TransformedForecaster(transform, Custom(method))
    if not callable(method):
        raise OptionError(f"then takes a transform, a method or a forecaster, not {method!r}.")
    return TransformedFunction(transform, method)


def _is_users_forecaster(given: Any) -> bool:
    if hasattr(given, "fit"):
        return True
    return callable(given) and list(inspect.signature(given).parameters)[1:2] == ["h"]


@dataclass(frozen=True, repr=False)
class TransformedMethod(Method):
    """`method`, applied to the transformed series."""

    transform: Step
    method: Any

    def compute(self, rows: Floats) -> Outputs:
        done = self.transform.run(rows)
        usable = worked(done.failure)
        if not usable.any():
            return {"failure": done.failure}
        with _naming(self.transform):
            outputs = self.method.compute(done.after if usable.all() else done.after[usable])
        later = np.full(len(rows), None, dtype=object)
        later[usable] = outputs.pop("failure", None)
        return {
            **self.transform.outputs(done.estimates),
            **{name: spread(values, usable) for name, values in outputs.items()},
            "failure": _first_failure(done, later),
        }

    def __repr__(self) -> str:
        return f"{self.transform!r}.then({self.method!r})"


@dataclass(frozen=True, repr=False)
class TransformedForecaster(TransformedMethod, Forecaster):
    """`method`, fitted to the transformed series, with forecasts on the original scale.

    Its outputs, such as `aicc`, are those of the model on the transformed scale.
    """

    @property
    def uses_dates(self) -> bool:
        return bool(self.method.uses_dates)

    def fit_rows(self, rows: Floats) -> Fits:
        return self.fit_dated(rows, None)

    def fit_dated(self, rows: Floats, dates: pd.Index | None) -> Fits:
        done = self.transform.run(rows)
        if len(rows) == 1 and done.failure[0]:
            raise UnusableSeriesError(done.failure[0])
        labels = pd.RangeIndex(rows.shape[1]) if dates is None else dates
        kept = labels[self.transform.dropped :] if self.uses_dates else None
        with _naming(self.transform):
            return TransformedFits(done, self.method.fit_dated(done.after, kept))

    def row_shape(self) -> RowShape | None:
        inner = self.method.row_shape()
        if inner is None or not self.transform.local:
            return None
        return RowShape(inner.lags + self.transform.dropped, inner.horizon)

    def predict_held_out(
        self, rows: Floats, train: Integers, test: Integers
    ) -> tuple[Floats, Causes]:
        done, dropped = self.transform.run(rows), self.transform.dropped
        with _naming(self.transform):
            inner, later = self.method.predict_held_out(done.after, train - dropped, test - dropped)
        count = len(rows) * len(test)
        pasts = rows.take(test[:, None] + np.arange(-dropped, 0), axis=1).reshape(count, dropped)
        estimates = {name: each.repeat(len(test), axis=0) for name, each in done.estimates.items()}
        with np.errstate(invalid="ignore", over="ignore"):  # in rows that failed
            mean = self.transform.backward(inner.reshape(count, -1), pasts, estimates)
        return mean.reshape(inner.shape), _first_failure(done, later)

    @property
    def label(self) -> str:
        return f"{self.transform!r}.then({self.method.label})"


@dataclass(frozen=True)
class TransformedFunction:
    """A function of your own, applied to the transformed series."""

    transform: Step
    method: Callable[..., Any]

    def __call__(self, y: Any, /, **named: Any) -> Any:
        return self.method(self.transform(y), **named)

    @property
    def batched(self) -> bool:
        return is_batched(self.method)

    @property
    def __signature__(self) -> inspect.Signature:
        # By name alone, so that it cannot pass for a forecaster that nothing transforms back.
        data, *rest = inspect.signature(self.method).parameters.values()
        named = [
            p.replace(kind=max(p.kind, p.KEYWORD_ONLY)) for p in rest if p.kind != p.VAR_POSITIONAL
        ]
        return inspect.Signature([data, *named])


class TransformedFits(Fits):
    def __init__(self, done: Transformation, inner: Fits) -> None:
        self.done, self.inner = done, inner
        self.failure = _first_failure(done, inner.failure)

    def outputs(self) -> Outputs:
        return self.done.step.outputs(self.done.estimates) | self.inner.outputs()

    def residuals(self) -> Floats:
        errors = np.full(self.done.before.shape, np.nan)
        errors[:, self.done.step.dropped :] = self.done.step.errors(
            self.inner.residuals(), self.done
        )
        return errors

    def innovations(self) -> Floats:
        dropped = ((0, 0), (self.done.step.dropped, 0))
        return np.pad(self.inner.innovations(), dropped, constant_values=np.nan)

    def forecast(self, h: int, levels: tuple[float, ...]) -> Forecasts:
        with np.errstate(invalid="ignore", over="ignore"):  # in rows that failed
            forecasts = self.done.step.forecast(self.inner, self.done, h, levels)
        self.failure = _first_failure(self.done, self.inner.failure)  # some fail only when asked
        lost = worked(self.failure) & np.isnan(forecasts.mean).any(axis=1)
        if lost.any():
            cause = "the model's forecast, or the interval that it needs, is NaN"
            self.failure[lost] = f"{self.done.step!r} cannot be undone: {cause}"
        return forecasts

    def error_parts(self, rows: Floats, h: int) -> ErrorParts:
        return self.inner.error_parts(self.done.after, h).summed(self.done.step.integrate)

    def simulate(self, row: int, h: int, paths: int, rng: np.random.Generator) -> Floats:
        estimates = {name: values[[row]] for name, values in self.done.estimates.items()}
        futures = self.inner.simulate(row, h, paths, rng)
        return self.done.step.backward(futures, self.done.before[[row]], estimates)

    def apply(self, rows: Floats) -> Fits:
        done = self.done.step.run(rows, self.done.estimates)
        failed = ~worked(self.done.failure)
        done.failure[failed] = self.done.failure[failed]
        return TransformedFits(done, self.inner.apply(done.after))

    def describe(self, row: int) -> str:
        name, *rest = self.inner.describe(row).splitlines()
        outputs = self.done.step.outputs(self.done.estimates).items()
        estimates = [f"  {key} = {values[row]:.4g}" for key, values in outputs]
        return "\n".join([f"{name}, after {self.done.step!r}", *estimates, *rest])

    def arma_terms(self, row: int) -> int:
        return self.inner.arma_terms(row)


def _first_failure(done: Transformation, later: Causes) -> Causes:
    failure = done.failure.copy()
    for row in np.flatnonzero(worked(failure) & ~worked(later)):
        failure[row] = f"after {done.step!r}, {later[row]}"
    return failure


@contextmanager
def _naming(transform: Step) -> Iterator[None]:
    try:
        yield
    except UnusableSeriesError as error:
        raise UnusableSeriesError(f"after {transform!r}, {error}") from None
