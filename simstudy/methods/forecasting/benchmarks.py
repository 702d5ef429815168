"""The naive, seasonal naive, drift and moving-average forecasters.

Each starts from the latest values that were seen, and widens its intervals by their age.
"""

import math
from dataclasses import dataclass

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Floats, Integers, Outputs
from simstudy.methods.failures import require_length
from simstudy.methods.forecasting import through_gaps
from simstudy.methods.forecasting.base import Forecaster
from simstudy.methods.forecasting.error_parts import ErrorParts
from simstudy.methods.forecasting.fits import (
    ClosedForm,
    Fits,
    Forecasts,
    after_blanks,
    describe_estimates,
    normal_intervals,
)
from simstudy.methods.missing import too_few_observed


@dataclass(frozen=True)
class Naive(Forecaster):
    """Forecasts the last value, with the intervals of a random walk, as R's `naive` does.

    Returns
    -------
    sigma : float
        The root mean square of the one-step errors.

    Examples
    --------
    >>> from simstudy import methods
    >>> methods.Naive().forecast([3, 5, 4], 2)["mean"].tolist()
    [4.0, 4.0]
    """

    takes_gaps = True

    def fit_rows(self, rows: Floats) -> Fits:
        return _fit_walk("Naive", rows, lag=1)


@dataclass(frozen=True)
class SeasonalNaive(Forecaster):
    """Forecasts the last value of the same season, as R's `snaive` does.

    Parameters
    ----------
    period : int
        The number of points in a cycle.

    Returns
    -------
    sigma : float
        The root mean square of the seasonal differences.

    Examples
    --------
    >>> from simstudy import methods
    >>> methods.SeasonalNaive(2).forecast([1, 8, 2, 9], 3)["mean"].tolist()
    [2.0, 9.0, 2.0]
    """

    period: int
    takes_gaps = True

    def check_options(self) -> None:
        options.whole_number("period", self.period, 1)

    def fit_rows(self, rows: Floats) -> Fits:
        return _fit_walk(f"Seasonal naive, period {self.period:g}", rows, lag=int(self.period))


@dataclass(frozen=True)
class Drift(Forecaster):
    """Extends the line through the first and last values, as R's `rwf(drift = TRUE)` does.

    The intervals allow for the error in the drift.

    Returns
    -------
    slope, slope_se : float
        The mean step, and its standard error.
    sigma : float
        The steps' standard deviation.

    Examples
    --------
    >>> from simstudy import methods
    >>> methods.Drift()([1, 2, 4, 7])["slope"]
    2.0
    """

    takes_gaps = True

    def fit_rows(self, rows: Floats) -> Fits:
        require_length(rows, 3, "the drift forecast")
        steps = rows.shape[1] - 1
        slope = (rows[:, -1] - rows[:, 0]) / steps
        errors = _change(rows, 1)
        errors -= slope[:, None]
        sigma = np.sqrt(_mean_square(errors) * steps / (steps - 1))
        return _WalkFits(
            rows, "Drift", 1, sigma, slope, np.full(len(rows), 1 / math.sqrt(steps))
        ).mended()


@dataclass(frozen=True)
class MovingAverage(Forecaster):
    """Forecasts the mean of the latest values, at every horizon.

    The intervals start from the one-step errors, and widen as fast as the series' level is seen to
    wander.

    Parameters
    ----------
    window : int
        How many values to average.

    Returns
    -------
    level : float
        The forecast.
    sigma : float
        The root mean square of the one-step errors.

    Examples
    --------
    >>> from simstudy import methods
    >>> methods.MovingAverage(2)([1, 2, 4, 8])["level"]
    6.0
    """

    window: int
    takes_gaps = True

    def check_options(self) -> None:
        options.whole_number("window", self.window, 1)

    def fit_rows(self, rows: Floats) -> Fits:
        window = int(self.window)
        require_length(rows, window + 2, f"a moving average of {window}")
        fits = _AverageFits(rows, window, training=rows)
        fits.failure = too_few_observed(rows, window + 2, f"a moving average of {window}")
        return fits


def _mean_square(errors: Floats) -> Floats:
    """Of each row. The errors are overwritten with their squares."""
    return np.square(errors, out=errors).sum(axis=1) / errors.shape[1]


def _change(rows: Floats, lag: int) -> Floats:
    return rows[:, lag:] - rows[:, :-lag]


def _latest(rows: Floats, lag: int) -> tuple[Floats, Integers | None]:
    """The latest value of each season, and their ages in cycles unless all are 0."""
    values = rows[:, -lag:]
    return through_gaps.latest(rows, lag) if np.count_nonzero(np.isnan(values)) else (values, None)


def _observed_mean_square(errors: Floats) -> Floats:
    """`_mean_square`, where missing errors are skipped."""
    found = _mean_square(errors)
    if np.count_nonzero(gappy := np.isnan(found)):
        found[gappy] = through_gaps.means(errors)[gappy]  # a copy of those rows would cost more
    return found


def _fit_walk(name: str, rows: Floats, lag: int) -> Fits:
    require_length(rows, lag + 1, f"the forecast ({name.lower()})")
    sigma = np.sqrt(_mean_square(_change(rows, lag)))
    return _WalkFits(rows, name, lag, sigma, np.zeros(len(rows)), np.zeros(len(rows))).mended()


@dataclass
class _WalkFits(ClosedForm):
    """y(t) = y(t - lag) + slope + e(t)."""

    name: str
    lag: int
    sigma: Floats
    slope: Floats
    slope_error: Floats  # in units of sigma, and 0 without a drift

    @property
    def drifts(self) -> bool:
        return self.name == "Drift"

    def mended(self) -> "_WalkFits":
        """With estimates for the rows whose missing values spoilt the plain ones."""
        if not np.count_nonzero(gappy := np.isnan(self.sigma)):
            return self
        rows = self.rows[gappy]
        slope, sigma, steps = through_gaps.walk_estimates(rows, self.lag, self.drifts)
        self.slope[gappy], self.sigma[gappy] = slope, sigma
        self.slope_error[gappy] = self.drifts / np.sqrt(np.maximum(steps, 1))
        lost = np.isnan(sigma) | np.isnan(through_gaps.latest(rows, self.lag)[0]).any(axis=1)
        cause = f"too many values are missing for the forecast ({self.name.lower()})"
        self.failure[np.flatnonzero(gappy)[lost]] = cause
        return self

    def outputs(self) -> Outputs:
        drift = {"slope": self.slope, "slope_se": self.sigma * self.slope_error}
        return (drift if self.drifts else {}) | {"sigma": self.sigma}

    def residuals(self) -> Floats:
        return after_blanks(_change(self.rows, self.lag) - self.slope[:, None], self.lag)

    def forecast(self, h: int, levels: tuple[float, ...]) -> Forecasts:
        cycle, season = np.divmod(np.arange(h), self.lag)
        values, ages = _latest(self.rows, self.lag)
        steps = cycle + 1 if ages is None else cycle + 1 + ages[:, season]
        mean = values[:, season] + self.slope[:, None] * steps
        variance = steps + (self.slope_error[:, None] * steps) ** 2 if self.drifts else steps
        return normal_intervals(mean, self.sigma[:, None] * np.sqrt(variance), levels)

    def error_parts(self, rows: Floats, h: int) -> ErrorParts:
        """A shock stays in every later point of its season, and an error in the drift builds up."""
        steps = np.arange(h)[None, None]
        shared = self.slope_error[:, None, None] * (steps + 1.0)
        return ErrorParts(1.0 * (steps % self.lag == 0), shared)

    def simulate(self, row: int, h: int, paths: int, rng: np.random.Generator) -> Floats:
        sigma, (values, ages) = self.sigma[row], _latest(self.rows[row : row + 1], self.lag)
        slope = rng.normal(self.slope[row], sigma * self.slope_error[row], (paths, 1, 1))
        steps = rng.normal(slope, sigma, (paths, -(-h // self.lag), self.lag))
        if ages is not None:
            steps[:, :1] += rng.normal(slope * ages, sigma * np.sqrt(ages))
        return (values[0] + steps.cumsum(axis=1)).reshape(paths, -1)[:, :h]

    def describe(self, row: int) -> str:
        return describe_estimates(self.name, self.outputs(), row)


@dataclass
class _AverageFits(ClosedForm):
    """The error is that of a walk plus noise, whose variances come from the training rows."""

    window: int
    training: Floats

    def outputs(self) -> Outputs:
        sigma = np.sqrt(_observed_mean_square(self._errors(self.training)))
        return {"level": self._level(), "sigma": sigma}

    def residuals(self) -> Floats:
        return after_blanks(self._errors(self.rows), self.window)

    def forecast(self, h: int, levels: tuple[float, ...]) -> Forecasts:
        mean = self._level()[:, None].repeat(h, axis=1)
        if not levels:  # which spares a pass over the whole series
            return Forecasts(mean, *np.empty((2, len(mean), 0, h)))
        first, walk, _ = self._variances()
        return normal_intervals(mean, np.sqrt(first[:, None] + np.outer(walk, range(h))), levels)

    def simulate(self, row: int, h: int, paths: int, rng: np.random.Generator) -> Floats:
        first, walk, noise = (variance[row] for variance in self._variances())
        steps = rng.normal(0, np.sqrt([first - noise] + [walk] * (h - 1)), (paths, h))
        return rng.normal(self._level()[row] + steps.cumsum(axis=1), np.sqrt(noise))

    def describe(self, row: int) -> str:
        return describe_estimates(f"Moving average of {self.window}", self.outputs(), row)

    def error_parts(self, rows: Floats, h: int) -> ErrorParts:
        """The weights of the noise and of the walk's steps, and the error in the level."""
        first, walk, noise = (variance[:, None, None] for variance in self._variances())
        later = np.arange(h) > 0
        moving = np.hstack([np.sqrt(noise) * ~later, np.sqrt(walk) * later])
        return ErrorParts(moving, np.sqrt(first - noise) * np.ones(h))

    def _level(self) -> Floats:
        level = self.rows[:, -self.window :].sum(axis=1) / self.window
        if np.count_nonzero(gappy := np.isnan(level)):
            level[gappy] = through_gaps.average_errors(self.rows[gappy], self.window)[1]
        return level

    def _errors(self, rows: Floats) -> Floats:
        centred = rows - rows[:, :1]  # so that the running totals keep their digits
        totals_before = centred.cumsum(axis=1) - centred
        errors = centred[:, self.window :] - _change(totals_before, self.window) / self.window
        if np.count_nonzero(gappy := np.isnan(errors[:, -1])):
            mended, _ = through_gaps.average_errors(np.ascontiguousarray(rows), self.window)
            np.copyto(errors, mended[:, self.window :], where=gappy[:, None])
        return errors

    def _variances(self) -> tuple[Floats, Floats, Floats]:
        """Of the one-step error, the walk's steps and the noise.

        A change over k points has variance k * walk + 2 * noise, so two values of k give both.
        """
        k = max(self.window, 2)
        first = _observed_mean_square(self._errors(self.training))
        near, far = (_observed_mean_square(_change(self.training, lag)) for lag in (1, k))
        walk = np.clip((far - near) / (k - 1), 0, near)
        noise, ages = np.minimum((near - walk) / 2, first), _latest(self.rows, 1)[1]
        return (first if ages is None else first + walk * ages[:, 0]), walk, noise
