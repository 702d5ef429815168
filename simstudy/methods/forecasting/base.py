"""The verbs that every forecasting method shares: fit, forecast and simulate."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simstudy.core import options
from simstudy.core.arrays import Causes, Floats, Integers, Outputs
from simstudy.core.calendars import future_index, unbroken_index
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods.base import Method, as_rows, gaps, only_row, spread, worked
from simstudy.methods.forecasting.error_parts import ErrorParts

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


class Fits(ABC):
    """One forecaster's models, fitted to each row of a batch. Forecasters implement this."""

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
        psi = np.ones((len(rows), h))
        if h > 1:
            _, low, high = (np.nan_to_num(part).reshape(-1, 1) for part in self.forecast(1, (50,)))
            below, above = (self._means_after(np.hstack([rows, x]), h - 1) for x in (low, high))
            psi[:, 1:] = (above - below) / np.where(high > low, high - low, 1.0)
        return ErrorParts(psi[:, None], np.zeros((1, 1, h)))

    def _means_after(self, rows: Floats, h: int) -> Floats:
        try:
            longer = self.apply(rows)
            means = longer.forecast(h, ()).mean
        except UnusableSeriesError:  # as from a user's model without `apply`
            return np.full((len(rows), h), np.nan)
        return np.where(worked(longer.failure)[:, None], means, np.nan)


@dataclass(frozen=True)
class Forecaster(Method):
    """A method that can also forecast."""

    @abstractmethod
    def fit_rows(self, rows: Floats) -> Fits:
        """Fit each row, under the same contract as `compute`."""

    @property
    def label(self) -> str:
        """What messages and rankings call it."""
        return type(self).__name__

    @property
    def uses_dates(self) -> bool:
        """Whether `fit_dated` makes any use of them. If not, folds are fitted many at a time."""
        return False

    def fit_dated(self, rows: Floats, dates: pd.Index | None) -> Fits:
        """`fit_rows`, for rows whose points have these labels."""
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

    def compute(self, rows: Floats) -> Outputs:
        fits = self.fit_rows(rows)
        return fits.outputs() | {"failure": fits.failure}

    def fit(self, y: ArrayLike) -> "FittedModel":
        """Fit one series. A pandas Series with dates gives forecasts with dates."""
        rows, single = as_rows(y)
        if not single:
            raise UnusableSeriesError("fit takes one series: use forecast(rows, h) for a batch")
        return self._fit_one(rows.copy(), unbroken_index(y))  # the caller may go on to change y

    def _fit_one(self, rows: Floats, index: pd.Index | None) -> "FittedModel":
        if not np.isfinite(rows).all():
            raise UnusableSeriesError(gaps(rows)[0])
        fits = self.fit_dated(rows, index)
        if fits.failure[0]:
            raise UnusableSeriesError(fits.failure[0])
        return FittedModel(fits, rows[0], index)

    def forecast(self, y: ArrayLike, h: int, level: Levels = (80, 95)) -> Any:
        """Fit and forecast.

        One series gives the DataFrame of `FittedModel.forecast`. A batch gives a dict with the
        same names, each an array of shape (rows, h), and `failure`.
        """
        rows, single = as_rows(y)
        if single:
            return self._fit_one(rows, unbroken_index(y)).forecast(h, level)
        h, levels = as_horizon(h), as_levels(level)
        failure = gaps(rows)
        usable = worked(failure)
        bounds = np.full((int(usable.sum()), len(levels), h), np.nan)
        forecasts = Forecasts(np.full((len(bounds), h), np.nan), bounds, bounds)
        try:
            if usable.any():
                fits = self.fit_rows(rows[usable])
                forecasts, failure[usable] = fits.forecast(h, levels), fits.failure
        except UnusableSeriesError as error:
            failure[usable] = str(error)
        good = worked(failure)
        columns = named_columns(forecasts, levels).items()
        return {name: spread(part[good[usable]], good) for name, part in columns} | {
            "failure": failure
        }


@dataclass(frozen=True, repr=False, eq=False)
class FittedModel:
    """A model fitted to one series. Printing it gives a summary."""

    fits: Fits
    y: Floats
    index: pd.Index | None

    @property
    def outputs(self) -> Outputs:
        """The estimates, as calling the method gives them."""
        return only_row(self.fits.outputs())

    @property
    def residuals(self) -> Floats | pd.Series:
        """One-step errors, from the first point that the model can forecast."""
        values = self.fits.residuals()[0]
        first = int(np.isnan(values).argmin())
        if self.index is None:
            return values[first:]
        return pd.Series(values[first:], index=self.index[first:], name="residual")

    def forecast(self, h: int, level: Levels = (80, 95)) -> pd.DataFrame:
        """The next `h` points: columns `mean`, `lower_80`, `upper_80` and so on."""
        h, levels = as_horizon(h), as_levels(level)
        columns = named_columns(self.fits.forecast(h, levels), levels)
        if self.fits.failure[0]:  # some models fail only when they are asked
            raise UnusableSeriesError(self.fits.failure[0])
        values, names = np.concatenate(list(columns.values())).T, _names(*columns).view()
        return pd.DataFrame(values, future_index(self.index, h), names, copy=False)

    def simulate(
        self, h: int, paths: int = 1, rng: np.random.Generator | int | None = None
    ) -> Floats:
        """Possible futures, as an array of shape (paths, h). `rng` is a generator or a seed."""
        paths = options.whole_number("paths", paths, 1)
        return self.fits.simulate(0, as_horizon(h), paths, np.random.default_rng(rng))

    def summary(self) -> str:
        return self.fits.describe(0)

    def __repr__(self) -> str:
        return self.summary()


def normal_intervals(mean: Floats, deviation: Floats, levels: tuple[float, ...]) -> Forecasts:
    centre, half_width = mean[:, None], _normal_quantiles(levels) * deviation[:, None]
    return Forecasts(mean, centre - half_width, centre + half_width)


@functools.lru_cache
def _normal_quantiles(levels: tuple[float, ...]) -> Floats:
    return np.array([NormalDist().inv_cdf(0.5 + level / 200) for level in levels])[:, None]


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
