"""The verbs that every forecasting method shares: fit, forecast and simulate."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simstudy.core.arrays import Booleans, Causes, Floats, Integers, Outputs
from simstudy.core.calendars import filled_in, labels_of
from simstudy.core.errors import UnusableSeriesError
from simstudy.methods.base import Method, Seed, as_generators
from simstudy.methods.failures import spread, worked
from simstudy.methods.forecasting.fits import (
    Fits,
    Forecasts,
    blank_forecasts,
    guarded_forecast,
    named_columns,
)
from simstudy.methods.forecasting.fitted_model import FittedModel, Levels, as_horizon, as_levels
from simstudy.methods.forecasting.future_values import extended


class RowShape(NamedTuple):
    """A lagged row is `lags` points, followed by the `horizon` targets that they predict."""

    lags: int
    horizon: int


class Context(NamedTuple):
    """What a forecaster may use beside its rows.

    `dates` labels the points, `X` has shape (rows, n, regressors), `rngs` holds a generator for
    each row, and `filled` marks the points whose values were made up to close a gap.
    """

    dates: pd.Index | None = None
    X: Floats | None = None
    rngs: Sequence[np.random.Generator] | None = None
    filled: Booleans | None = None

    def of(self, rows: Integers | Booleans) -> "Context":
        """The context of some of the rows."""
        X = None if self.X is None else self.X[rows]
        filled = None if self.filled is None else self.filled[rows]
        rngs = None if self.rngs is None else list(np.array(self.rngs, dtype=object)[rows])
        return Context(self.dates, X, rngs, filled)


@dataclass(frozen=True)
class Forecaster(Method):
    """The base of every method that can also forecast, with `fit` and `forecast`.

    Called on data, it gives its estimates like any method. One that declares `"pair"` among what
    it `takes` uses regressors: fit it to `(y, X)`, and give their next values as `X_future`.

    Examples
    --------
    >>> from simstudy import methods
    >>> methods.Drift().forecast([1, 3, 4, 7], 2, level=None)["mean"].tolist()
    [9.0, 11.0]
    """

    @abstractmethod
    def fit_rows(self, rows: Floats) -> Fits:
        """Fit each row, under the same contract as `compute`."""

    @property
    def label(self) -> str:
        """What messages and rankings call it."""
        return type(self).__name__

    @property
    def uses_dates(self) -> bool:
        """Whether `fit_with` makes any use of them. If not, folds are fitted many at a time."""
        return False

    def fit_with(self, rows: Floats, context: Context) -> Fits:
        """`fit_rows`, with whatever else the forecaster asks for."""
        return self.fit_rows(rows)

    def row_shape(self) -> RowShape | None:
        """The lagged rows that it learns from, or None if it needs an unbroken series."""
        return None

    def predict_held_out(
        self, rows: Floats, train: Integers, test: Integers
    ) -> tuple[Floats, Causes]:
        """Learn from some lagged rows of each series and predict others, given a `row_shape`.

        A lagged row is named by the position of its first target. The predictions have the shape
        (rows, test, horizon), and come with the failures.
        """
        raise NotImplementedError

    def compute(self, rows: Floats, X: Floats | None = None, **context: Any) -> Outputs:
        fits = self.fit_with(rows, Context(X=X, **context))
        return fits.outputs() | {"failure": fits.failure}

    def fit(self, y: Any, *, rng: Seed = None) -> FittedModel:
        """Fit one series, or the pair `(y, X)`. Data with dates give forecasts with dates."""
        rows, context, single = read_data(self, y, rng)
        if not single:
            raise UnusableSeriesError("fit takes one series: use forecast(rows, h) for a batch")
        return self._fit_one(rows.copy(), context, y)  # the caller may go on to change y

    def _fit_one(self, rows: Floats, context: Context, given: Any) -> FittedModel:
        require_usable(self, rows, context)
        fits = self.fit_with(rows, context)
        if fits.failure[0]:
            raise UnusableSeriesError(fits.failure[0])
        return fitted_model(fits, rows, context, given)

    def forecast(
        self,
        y: Any,
        h: int,
        level: Levels = (80, 95),
        *,
        X_future: ArrayLike | None = None,
        rng: Seed | Sequence[Seed] = None,
    ) -> Any:
        """Fit and forecast.

        One series gives the DataFrame of `FittedModel.forecast`. A batch gives a dict with the
        same names, each an array of shape (rows, h), and `failure`.
        """
        rows, context, single = read_data(self, y, rng)
        if single:
            return self._fit_one(rows, context, y).forecast(h, level, X_future=X_future)
        h, levels = as_horizon(h), as_levels(level)
        X = extended(context.X, X_future, h)
        _, forecasts, failure = forecast_rows(self, self.fit_with, rows, context, X, h, levels)
        return named_columns(forecasts, levels) | {"failure": failure}


@dataclass(frozen=True)
class ForecasterWithContext(Forecaster):
    """A forecaster that uses its context, or hands it on to others."""

    @abstractmethod
    def fit_with(self, rows: Floats, context: Context) -> Fits: ...

    def fit_rows(self, rows: Floats) -> Fits:
        return self.fit_with(rows, Context())


def read_data(
    method: Method, data: Any, rng: Seed | Sequence[Seed]
) -> tuple[Floats, Context, bool]:
    """The rows, their context, and whether the data were one replicate's."""
    batch, single = method.as_batch(data)
    X = batch[1].copy() if len(batch) > 1 else None
    y = data if X is None else data[0]
    index = labels_of(y)
    filled = None if index is None else filled_in(y)
    rngs = as_generators(rng, batch) if method.random else None
    return batch[0], Context(index, X, rngs, None if filled is None else filled[None]), single


def fitted_model(fits: Fits, rows: Floats, context: Context, given: Any) -> FittedModel:
    """From the fits to a batch of one, which was read from the data `given`."""
    names = getattr(given if context.X is None else given[1], "columns", None)
    return FittedModel(fits, rows[0], context.dates, context.X, names)


def require_usable(method: Method, rows: Floats, context: Context) -> None:
    method.require_usable((rows,) if context.X is None else (rows, context.X))


def forecast_rows(
    forecaster: Forecaster,
    fit: Callable[[Floats, Context], Fits],
    rows: Floats,
    context: Context,
    X: Floats | None,
    h: int,
    levels: tuple[float, ...],
) -> tuple[Callable[[], Outputs], Forecasts, Causes]:
    """Fit and forecast any rows. `X` reaches `h` points past them.

    The results are a function that gives the models' outputs, the forecasts and the failures.
    """
    used = (rows, X) if X is not None and "pair" in forecaster.takes else (rows,)
    failure = forecaster.unusable(used)
    if not (usable := worked(failure)).any():
        return dict, blank_forecasts(len(rows), len(levels), h, *rows.shape[2:]), failure
    if not usable.all():
        rows, context, X = rows[usable], context.of(usable), None if X is None else X[usable]
    fits, forecasts, failure[usable] = guarded_forecast(
        lambda: fit(rows, context).with_regressors(X), rows.shape, h, levels
    )

    def outputs() -> Outputs:
        own = {} if fits is None else fits.outputs()
        return {name: spread(values, usable) for name, values in own.items()}

    return outputs, Forecasts(*(spread(part, usable) for part in forecasts)), failure
