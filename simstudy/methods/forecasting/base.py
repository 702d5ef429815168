"""The verbs that every forecasting method shares: fit, forecast and simulate."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simstudy.core import options
from simstudy.core.arrays import Booleans, Causes, Floats, Integers, Outputs
from simstudy.core.calendars import filled_in, future_index, unbroken_index
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods.base import (
    Method,
    Seed,
    as_generators,
    gaps,
    gaps_in,
    only_row,
    spread,
    worked,
)
from simstudy.methods.forecasting.error_parts import ErrorParts
from simstudy.methods.forecasting.future_values import aligned, extended

MAX_HORIZON = 1_000_000
Levels = float | Iterable[float] | None


class Forecasts(NamedTuple):
    """`mean` has shape (rows, h); `lower` and `upper` have shape (rows, levels, h)."""

    mean: Floats
    lower: Floats
    upper: Floats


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


class Fits(ABC):
    """One forecaster's models, fitted to each row of a batch. Forecasters implement this.

    With several series, each array of values has one more axis, the last, for the variable.
    """

    failure: Causes

    @abstractmethod
    def outputs(self) -> Outputs:
        """What the forecaster gives as a method in a study."""

    @abstractmethod
    def residuals(self) -> Floats:
        """One-step errors in the data's shape; NaN for first points that have no forecast."""

    @abstractmethod
    def forecast(self, h: int, levels: tuple[float, ...]) -> Forecasts:
        """Forecasts with central intervals at these percentages. Failed rows may hold anything."""

    @abstractmethod
    def simulate(self, row: int, h: int, paths: int, rng: np.random.Generator) -> Floats:
        """Futures of one row, with shape (paths, h)."""

    @abstractmethod
    def apply(self, rows: Floats) -> "Fits":
        """The same models, not estimated again, run over longer series with the same start."""

    @abstractmethod
    def describe(self, row: int) -> str:
        """A summary for people, whose first line names the model."""

    def with_regressors(self, X: Floats | None) -> "Fits":
        """The same models, given the regressors from the first point to the last one forecast."""
        return self

    def innovations(self) -> Floats:
        """The residuals on the scale where, if the model is right, they all have one variance."""
        return self.residuals()

    def arma_terms(self, row: int) -> int:
        """The degrees of freedom that a portmanteau test of the residuals gives up."""
        return 0

    def error_parts(self, rows: Floats, h: int) -> ErrorParts:
        """The sources of the errors in forecasting `h` steps on from `rows`, the fitted data.

        By default there is one shock a step. Its weights are found by trial: how much of a surprise
        in the next point the models carry into each forecast after it.
        """
        psi = np.ones((len(rows), h, *rows.shape[2:]))
        if rows.ndim == 3:  # one series' surprise moves the others, and such a trial misses that
            psi[:, 1:] = np.nan
        elif h > 1:
            _, low, high = (np.nan_to_num(part).reshape(-1, 1) for part in self.forecast(1, (50,)))
            below, above = (self._means_after(np.hstack([rows, x]), h - 1) for x in (low, high))
            psi[:, 1:] = (above - below) / np.where(high > low, high - low, 1.0)
        return ErrorParts(psi[:, None], np.zeros_like(psi[:, None]))

    def _means_after(self, rows: Floats, h: int) -> Floats:
        try:
            longer = self.apply(rows)
            means = longer.forecast(h, ()).mean
        except UnusableSeriesError:  # as from a user's model without `apply`
            return np.full((len(rows), h), np.nan)
        return np.where(worked(longer.failure)[:, None], means, np.nan)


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

    def compute(self, rows: Floats, X: Floats | None = None, rngs: Any = None) -> Outputs:
        fits = self.fit_with(rows, Context(X=X, rngs=rngs))
        return fits.outputs() | {"failure": fits.failure}

    def fit(self, y: Any, *, rng: Seed = None) -> "FittedModel":
        """Fit one series, or the pair `(y, X)`. Data with dates give forecasts with dates."""
        rows, context, single = read_data(self, y, rng)
        if not single:
            raise UnusableSeriesError("fit takes one series: use forecast(rows, h) for a batch")
        return self._fit_one(rows.copy(), context, y)  # the caller may go on to change y

    def _fit_one(self, rows: Floats, context: Context, given: Any) -> "FittedModel":
        require_usable(self, rows, context)
        fits = self.fit_with(rows, context)
        if fits.failure[0]:
            raise UnusableSeriesError(fits.failure[0])
        return FittedModel.of(fits, rows, context, given)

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


@dataclass(frozen=True, repr=False, eq=False)
class FittedModel:
    """A model fitted to one series, as a forecaster's `fit` returns it. Printing gives a summary.

    Attributes
    ----------
    y : ndarray
        The data.
    index : pandas.Index or None
        Their dates or other labels.

    Examples
    --------
    >>> from simstudy import methods
    >>> model = methods.Naive().fit([3, 5, 3, 5])
    >>> model.outputs
    {'sigma': 2.0}
    >>> model.forecast(1, level=95).round(2).to_dict("records")
    [{'mean': 5.0, 'lower_95': 1.08, 'upper_95': 8.92}]
    """

    fits: Fits
    y: Floats
    index: pd.Index | None
    X: Floats | None = None
    names: pd.Index | None = None  # of the regressors, or of several series

    @classmethod
    def of(cls, fits: Fits, rows: Floats, context: Context, given: Any) -> "FittedModel":
        """From the fits to a batch of one, which was read from the data `given`."""
        names = getattr(given if context.X is None else given[1], "columns", None)
        return cls(fits, rows[0], context.dates, context.X, names)

    @property
    def outputs(self) -> Outputs:
        """The estimates, as calling the method gives them."""
        return only_row(self.fits.outputs())

    @property
    def residuals(self) -> Floats | pd.Series | pd.DataFrame:
        """One-step errors, from the first point that the model can forecast."""
        values = self.fits.residuals()[0]
        first = int(np.isnan(values).reshape(len(values), -1).any(axis=1).argmin())
        if self.index is None:
            return values[first:]
        if values.ndim == 2:
            return pd.DataFrame(values[first:], self.index[first:], self.names)
        return pd.Series(values[first:], index=self.index[first:], name="residual")

    def forecast(
        self, h: int, level: Levels = (80, 95), *, X_future: ArrayLike | None = None
    ) -> pd.DataFrame:
        """The next `h` points: columns `mean`, `lower_80`, `upper_80` and so on.

        With several series, each of those holds a column for each variable.
        """
        h, levels = as_horizon(h), as_levels(level)
        fits, dates = self._ahead(h, X_future), future_index(self.index, h)
        columns = named_columns(fits.forecast(h, levels), levels)
        if fits.failure[0]:  # some models fail only when they are asked
            raise UnusableSeriesError(fits.failure[0])
        if self.y.ndim == 2:
            tables = {k: pd.DataFrame(v[0], dates, self.names) for k, v in columns.items()}
            return pd.concat(tables, axis=1, names=[None, "variable"])
        values, names = np.concatenate(list(columns.values())).T, _names(*columns).view()
        return pd.DataFrame(values, dates, names, copy=False)

    def simulate(
        self, h: int, paths: int = 1, rng: Seed = None, *, X_future: ArrayLike | None = None
    ) -> Floats:
        """Possible futures, as an array of shape (paths, h). `rng` is a generator or a seed."""
        h, paths = as_horizon(h), options.whole_number("paths", paths, 1)
        return self._ahead(h, X_future).simulate(0, h, paths, np.random.default_rng(rng))

    def summary(self) -> str:
        """The model's name and estimates."""
        return self.fits.describe(0)

    def __repr__(self) -> str:
        return self.summary()

    def _ahead(self, h: int, X_future: Any) -> Fits:
        if self.X is None and X_future is None:
            return self.fits
        X = extended(self.X, aligned(X_future, self.names, self.index), h)
        assert X is not None
        only_row({"failure": gaps(X[:, -h:], "X_future")})
        return self.fits.with_regressors(X)


def read_data(
    method: Method, data: Any, rng: Seed | Sequence[Seed]
) -> tuple[Floats, Context, bool]:
    """The rows, their context, and whether the data were one replicate's."""
    batch, single = method.as_batch(data)
    X = batch[1].copy() if len(batch) > 1 else None
    y = data if X is None else data[0]
    index = unbroken_index(y)
    filled = None if index is None else filled_in(y)
    rngs = as_generators(rng, batch) if method.random else None
    return batch[0], Context(index, X, rngs, None if filled is None else filled[None]), single


def unusable(method: Method, rows: Floats, X: Floats | None) -> Causes:
    """A failure for each row with an infinity, or with a gap that the method cannot take."""
    if method.takes_gaps:
        rows = np.where(np.isnan(rows), 0, rows)
    return gaps_in((rows,) if X is None else (rows, X))


def require_usable(method: Method, rows: Floats, context: Context) -> None:
    if context.X is not None or np.count_nonzero(np.isfinite(rows)) < rows.size:
        only_row({"failure": unusable(method, rows, context.X)})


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
    failure = unusable(forecaster, rows, X if "pair" in forecaster.takes else None)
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


def guarded_forecast(
    fit: Callable[[], Fits], shape: tuple[int, ...], h: int, levels: tuple[float, ...]
) -> tuple[Fits | None, Forecasts, Causes]:
    """Fit and forecast rows of this shape. One that fails has a cause and NaN forecasts."""
    try:
        fits = fit()
        forecasts = fits.forecast(h, levels)
    except UnusableSeriesError as error:
        blank = blank_forecasts(shape[0], len(levels), h, *shape[2:])
        return None, blank, np.full(shape[0], str(error), dtype=object)
    failure = noting_overflow(fits.failure, forecasts.mean)
    if not (good := worked(failure)).all():
        forecasts = Forecasts(*(spread(part[good], good) for part in forecasts))
    return fits, forecasts, failure


def or_later(failure: Causes, later: Causes, prefix: str) -> Causes:
    """Each row's failure or, where it has none, the later one after `prefix`."""
    failure = failure.copy()
    if (new := worked(failure) & ~worked(later)).any():
        failure[new] = prefix + later[new]
    return failure


def noting_overflow(failure: Causes, mean: Floats) -> Causes:
    overflowed = worked(failure) & ~np.isfinite(mean).reshape(len(mean), -1).all(axis=1)
    return np.where(overflowed, "the forecast is NaN or infinite", failure)


def blank_forecasts(rows: int, levels: int, *points: int) -> Forecasts:
    return Forecasts(np.full((rows, *points), np.nan), *np.full((2, rows, levels, *points), np.nan))


def normal_intervals(mean: Floats, deviation: Floats, levels: tuple[float, ...]) -> Forecasts:
    centre, half_width = mean[:, None], _normal_quantiles(levels, mean.ndim) * deviation[:, None]
    return Forecasts(mean, centre - half_width, centre + half_width)


@functools.lru_cache
def _normal_quantiles(levels: tuple[float, ...], axes: int) -> Floats:
    quantiles = np.array([NormalDist().inv_cdf(0.5 + level / 200) for level in levels])
    return np.expand_dims(quantiles, tuple(range(1, axes)))


def named_columns(forecasts: Forecasts, levels: tuple[float, ...]) -> dict[str, Floats]:
    columns = {"mean": forecasts.mean}
    for position, level in enumerate(levels):
        columns[f"lower_{level:g}"] = forecasts.lower[:, position]
        columns[f"upper_{level:g}"] = forecasts.upper[:, position]
    return columns


@functools.cache
def _names(*columns: str) -> pd.Index:
    """Making an index takes longer than a simple forecast does."""
    return pd.Index(columns)


def as_horizon(h: int) -> int:
    return options.whole_number("h", h, 1, MAX_HORIZON)


def as_levels(level: Levels) -> tuple[float, ...]:
    given = () if level is None else level if isinstance(level, Iterable) else (level,)
    levels = tuple(options.number("level", value) for value in given)
    if not all(1 <= value < 100 for value in levels):
        raise OptionError(f"level is a percentage from 1 to below 100, such as 95, not {level}.")
    return levels
