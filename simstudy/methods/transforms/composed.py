"""A method, a forecaster or a user's function that sees its data through a transform."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.arrays import Causes, Floats, Integers, Outputs
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.core.protocol import batch_form, is_batched
from simstudy.methods.base import Method
from simstudy.methods.failures import or_later, spread, worked
from simstudy.methods.forecasting.base import Context, Forecaster, ForecasterWithContext, RowShape
from simstudy.methods.forecasting.custom import Custom, as_forecaster, name_of
from simstudy.methods.forecasting.fits import Fits
from simstudy.methods.forecasting.fitted_model import FittedModel
from simstudy.methods.transforms.operations import Operation
from simstudy.methods.transforms.undoing import TransformedFits


def compose(transform: Operation, method: Any) -> Callable[..., Any]:
    if isinstance(method, Forecaster):
        return TransformedForecaster(transform, method)
    if isinstance(method, Method):
        return TransformedMethod(transform, method)
    if isinstance(method, type):
        raise OptionError(f"{method.__name__} is a class: pass {method.__name__}(...).")
    if callable(method):
        return TransformedFunction(transform, method)
    if hasattr(method, "fit"):
        return TransformedForecaster(transform, Custom(method))
    raise OptionError(f"then takes a transform, a method or a forecaster, not {method!r}.")


def _of_method(declaration: str) -> Any:
    return property(lambda self: getattr(self.method, declaration))


@dataclass(frozen=True, repr=False)
class TransformedMethod(Method):
    """`method`, applied to the transformed data: to every column, and to both y and X."""

    transform: Operation
    method: Any
    takes, random, tail = map(_of_method, ("takes", "random", "tail"))
    null_restricts, takes_filled = map(_of_method, ("null_restricts", "takes_filled"))

    @property
    def takes_gaps(self) -> bool:
        return self.transform.takes_gaps_before(self.method)

    @property
    def null_differences(self) -> int | None:
        inner = self.method.null_differences
        return None if inner is None else inner + self.transform.differences

    def parameters(self) -> list[inspect.Parameter]:
        return self.method.parameters()

    def compute(self, *data: Floats, **named: Any) -> Outputs:
        done, *regressors = (self.transform.run(part) for part in data)
        if self.method.takes_gaps:  # a difference may leave no value at all
            done.failure[:] = done.failure_or(self.method.unusable((done.values,)))
        for X in regressors:
            done.failure[:] = or_later(done.failure, X.failure, "in X, ")
        if not (usable := worked(done.failure)).any():
            return {"failure": done.failure}
        if self.random:
            named["rngs"] = Context(rngs=named["rngs"]).of(usable).rngs
        if self.takes_filled and (filled := done.made_up(named.get("filled"))) is not None:
            named["filled"] = filled[usable]
        parts = (one.values if usable.all() else one.values[usable] for one in (done, *regressors))
        with _naming(self.transform):
            outputs = self.method.compute(*parts, **named)
        later = np.full(len(usable), None, dtype=object)
        later[usable] = outputs.pop("failure", None)
        return {
            **done.outputs(),
            **{name: spread(values, usable) for name, values in outputs.items()},
            "failure": done.failure_or(later),
        }

    def __repr__(self) -> str:
        return f"{self.transform!r}.then({self.method!r})"


@dataclass(frozen=True, repr=False)
class TransformedForecaster(ForecasterWithContext):
    """`method`, fitted to the transformed series, with forecasts on the original scale.

    Its outputs, such as `aicc`, are those of the model on the transformed scale.
    """

    transform: Operation
    method: Any
    takes, takes_filled = map(_of_method, ("takes", "takes_filled"))
    random, uses_dates = map(_of_method, ("random", "uses_dates"))

    @property
    def takes_gaps(self) -> bool:
        return self.transform.takes_gaps_before(self.method)

    def fit_with(self, rows: Floats, context: Context) -> Fits:
        done, dropped = self.transform.run(rows), self.transform.dropped
        if len(rows) == 1 and done.failure[0]:
            raise UnusableSeriesError(done.failure[0])
        labels = pd.RangeIndex(rows.shape[1]) if context.dates is None else context.dates
        inner = Context(
            labels[dropped:] if self.uses_dates else None,
            self.transform.on_regressors(context.X, rows.shape[1]),
            context.rngs,
            done.made_up(context.filled),
        )
        with _naming(self.transform):
            return TransformedFits(done, self.method.fit_with(done.values, inner), rows.shape[1])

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
        return mean.reshape(inner.shape), done.failure_or(later)

    @property
    def label(self) -> str:
        return f"{self.transform!r}.then({self.method.label})"

    def __repr__(self) -> str:
        return f"{self.transform!r}.then({self.method!r})"


@dataclass(frozen=True)
class TransformedFunction:
    """A function of your own behind a transform: a method if called, a forecaster if fitted."""

    transform: Any  # a step, with the verbs of a whole transform
    method: Callable[..., Any]

    def __call__(self, y: Any, /, **named: Any) -> Any:
        if _takes_only_batches(self.method) and np.ndim(y[0] if isinstance(y, tuple) else y) > 1:
            return self.method(self.transform.on_batch(y), **named)
        return self.method(self.transform.on_replicate(y), **named)

    def on_batch(self, y: Any, /, **named: Any) -> Any:
        return batch_form(self.method)(self.transform.on_batch(y), **named)

    def as_forecaster(self) -> Forecaster:
        return TransformedForecaster(self.transform, as_forecaster(self.method))

    def fit(self, y: Any, **named: Any) -> FittedModel:
        """As `Forecaster.fit`."""
        return self.as_forecaster().fit(y, **named)

    def forecast(self, y: Any, h: int, *level: Any, **named: Any) -> Any:
        """As `Forecaster.forecast`."""
        return self.as_forecaster().forecast(y, h, *level, **named)

    @property
    def label(self) -> str:
        return f"{self.transform!r}.then({name_of(self.method)})"

    @property
    def batched(self) -> bool:
        return is_batched(self.method)

    @property
    def __signature__(self) -> inspect.Signature:
        # By name alone, so that no wrapper passes for a forecaster that nothing transforms back.
        data, *rest = inspect.signature(self.method).parameters.values()
        named = [
            p.replace(kind=max(p.kind, p.KEYWORD_ONLY)) for p in rest if p.kind != p.VAR_POSITIONAL
        ]
        return inspect.Signature([data, *named])


def _takes_only_batches(function: Any) -> bool:
    while isinstance(function, TransformedFunction):
        function = function.method
    return is_batched(function) and batch_form(function) is function


@contextmanager
def _naming(transform: Operation) -> Iterator[None]:
    try:
        yield
    except UnusableSeriesError as error:
        raise UnusableSeriesError(f"after {transform!r}, {error}") from None
