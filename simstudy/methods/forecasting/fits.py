"""What a forecaster's models of a batch must do, and the pieces from which they do it."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Causes, Floats, Outputs
from simstudy.core.errors import UnusableSeriesError
from simstudy.methods.failures import spread, worked
from simstudy.methods.forecasting.error_parts import ErrorParts


class Forecasts(NamedTuple):
    """`mean` has shape (rows, h); `lower` and `upper` have shape (rows, levels, h)."""

    mean: Floats
    lower: Floats
    upper: Floats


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
        """One-step errors in the data's shape; NaN where a value or its forecast is lacking."""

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


@dataclass
class ClosedForm(Fits):
    """Estimates that need no search, and forecasts that follow from them and `rows` alone."""

    rows: Floats
    failure: Causes = field(init=False)

    def __post_init__(self) -> None:
        self.failure = np.full(len(self.rows), None)

    def apply(self, rows: Floats) -> Fits:
        longer = replace(self, rows=rows)
        longer.failure = self.failure
        return longer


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


def after_blanks(errors: Floats, blanks: int) -> Floats:
    """Errors in the data's shape, with NaN for the first points, which have no forecast."""
    return np.hstack([np.full((len(errors), blanks, *errors.shape[2:]), np.nan), errors])


def describe_estimates(name: str, estimates: Outputs, row: int) -> str:
    return "\n".join([name, *(f"  {key} = {values[row]:.6g}" for key, values in estimates.items())])
