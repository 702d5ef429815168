"""Forecasts from a regression on time and season, of which the mean is the simplest."""

import functools
from dataclasses import dataclass

import numpy as np
import scipy

from simstudy.core import options
from simstudy.core.arrays import Booleans, Floats, Integers, Outputs
from simstudy.methods.failures import require_length
from simstudy.methods.forecasting import through_gaps
from simstudy.methods.forecasting.base import Forecaster
from simstudy.methods.forecasting.error_parts import ErrorParts
from simstudy.methods.forecasting.fits import ClosedForm, Fits, Forecasts, describe_estimates


@dataclass(frozen=True)
class Mean(Forecaster):
    """Forecasts the mean of the series, with Student t intervals, as R's `meanf` does.

    Returns
    -------
    level, sigma : float
        The mean and the standard deviation.

    Examples
    --------
    >>> from simstudy import methods
    >>> methods.Mean()([1, 2, 3])
    {'level': 2.0, 'sigma': 1.0}
    """

    takes_gaps = True

    def fit_rows(self, rows: Floats) -> Fits:
        return _fit(rows, period=1, trend=False)


@dataclass(frozen=True, kw_only=True)
class TrendSeason(Forecaster):
    """Least squares on time and a dummy for each season, as R's `tslm(y ~ trend + season)`.

    The intervals allow for the error in the coefficients, and assume independent residuals.

    Parameters
    ----------
    period : int
        The number of points in a cycle; 1 means no season.
    trend : bool
        Whether to include time.

    Returns
    -------
    level : float
        The series' mean.
    sigma : float
        The residuals' standard deviation.
    slope, slope_se : float
        With a trend, its rise in a step and the standard error of that.

    Examples
    --------
    >>> from simstudy import methods
    >>> methods.TrendSeason(period=2).forecast([1, 12, 3, 14, 5, 16], 2)["mean"].tolist()
    [7.0, 18.0]
    """

    period: int = 1
    trend: bool = True
    takes_gaps = True

    def check_options(self) -> None:
        options.whole_number("period", self.period, 1)
        options.one_of("trend", self.trend, (True, False))

    def fit_rows(self, rows: Floats) -> Fits:
        return _fit(rows, int(self.period), bool(self.trend))


@dataclass(frozen=True, eq=False)
class _Design:
    """Time is centred within each season, which makes every regressor orthogonal to the rest.

    The arrays have a row for each series, or one row for all if no value is missing. `counts` and
    `centres` are each season's number of points and their mean time.
    """

    n: int
    trend: bool
    counts: Floats
    centres: Floats
    slope_variance: Floats  # in units of the residual variance

    @property
    def period(self) -> int:
        return self.counts.shape[1]

    @functools.cached_property
    def freedom(self) -> Floats:
        return self.counts.sum(axis=1) - self.period - self.trend

    def centred(self, t: Integers) -> Floats:
        return t - self.centres.take(t % self.period, axis=1)

    def of(self, row: int) -> "_Design":
        own = slice(row, row + 1) if len(self.counts) > 1 else slice(None)
        parts = (self.counts, self.centres, self.slope_variance)
        return _Design(self.n, self.trend, *(part[own] for part in parts))


def _name(period: int, trend: bool) -> str:
    terms = ["trend"] if trend else []
    if period > 1:
        terms.append(f"season (period {period})")
    return f"Regression on {' and '.join(terms)}" if terms else "Mean"


@functools.lru_cache(maxsize=4)
def _complete_design(n: int, period: int, trend: bool) -> _Design:
    season = np.arange(period)[None]
    counts = ((n - 1 - season) // period + 1).astype(float)
    variance = 12 / (period**2 * (counts**3 - counts).sum()) if trend else 0.0
    return _Design(n, trend, counts, season + period * (counts - 1) / 2, np.array([variance]))


@functools.lru_cache(maxsize=4)
def _ahead(
    design: _Design, n: int, h: int, levels: tuple[float, ...]
) -> tuple[Integers, Floats, Floats]:
    """The seasons and centred times after `n` points, and the half-widths in units of sigma."""
    t = n + np.arange(h)
    season, time = t % design.period, design.centred(t)
    leverage = 1 / design.counts[:, season] + time**2 * design.slope_variance[:, None]
    freedoms, which = np.unique(design.freedom, return_inverse=True)  # a quantile is slow
    quantiles = scipy.special.stdtrit(freedoms[:, None], 0.5 + np.array(levels) / 200)[which]
    return season, time, quantiles[:, :, None] * np.sqrt(1 + leverage)[:, None]


def _fit(rows: Floats, period: int, trend: bool) -> Fits:
    require_length(rows, period + trend + 1, f"the forecast ({_name(period, trend).lower()})")
    design, t = _complete_design(rows.shape[1], period, trend), np.arange(rows.shape[1])
    means = np.column_stack([rows[:, season::period].mean(axis=1) for season in range(period)])
    errors = rows - (means if period == 1 else means.take(t % period, axis=1))
    slope = np.zeros(len(rows))
    if trend:
        time = design.centred(t)
        slope = (errors * time).sum(axis=1) * design.slope_variance
        errors -= slope[:, None] * time
    sigma = np.sqrt(np.square(errors, out=errors).sum(axis=1) / design.freedom)
    fits = _RegressionFits(rows, design, means, slope, sigma)
    if np.count_nonzero(gappy := np.isnan(sigma)):
        _mend(fits, gappy)
    return fits


def _mend(fits: "_RegressionFits", gappy: Booleans) -> None:
    """Fit again the rows whose missing values spoilt the plain estimates."""
    plain = fits.design
    found = through_gaps.season_regressions(fits.rows, plain.period, plain.trend)
    seasons, lines = (part[:, gappy] for part in found)
    counts, centres, variance = (
        part.repeat(len(gappy), axis=0)
        for part in (plain.counts, plain.centres, plain.slope_variance)
    )
    counts[gappy], centres[gappy], fits.season_means[gappy] = seasons
    fits.slope[gappy], variance[gappy], squares = lines
    lost = (counts == 0).any(axis=1) | (counts.sum(axis=1) <= plain.period + plain.trend)
    counts[lost], centres[lost], variance[lost] = plain.counts, plain.centres, plain.slope_variance
    fits.design = _Design(plain.n, plain.trend, counts, centres, variance)
    fits.sigma[gappy] = np.sqrt(squares / fits.design.freedom[gappy])
    fits.sigma[lost] = fits.slope[lost] = np.nan
    name = _name(plain.period, plain.trend).lower()
    fits.failure[lost] = f"too many values are missing for the forecast ({name})"


@dataclass
class _RegressionFits(ClosedForm):
    design: _Design
    season_means: Floats
    slope: Floats
    sigma: Floats

    def outputs(self) -> Outputs:
        level = (fitted := self.rows[:, : self.design.n]).mean(axis=1)
        if np.count_nonzero(gappy := np.isnan(level)):
            level[gappy] = through_gaps.means(fitted[gappy])
        outputs = {"level": level, "sigma": self.sigma}
        if self.design.trend:
            slope_se = self.sigma * np.sqrt(self.design.slope_variance)
            outputs |= {"slope": self.slope, "slope_se": slope_se}
        return outputs

    def residuals(self) -> Floats:
        t = np.arange(self.rows.shape[1])
        return self.rows - _line(self.design, self.season_means, self.slope, t)

    def forecast(self, h: int, levels: tuple[float, ...]) -> Forecasts:
        season, time, widths = _ahead(self.design, self.rows.shape[1], h, levels)
        mean = self.season_means[:, season] + self.slope[:, None] * time
        half_width = self.sigma[:, None, None] * widths
        return Forecasts(mean, mean[:, None] - half_width, mean[:, None] + half_width)

    def error_parts(self, rows: Floats, h: int) -> ErrorParts:
        """A shock passes at once, but each coefficient's independent error moves every forecast."""
        design, t = self.design, self.rows.shape[1] + np.arange(h)
        season = t % design.period
        means = (season == np.unique(season)[:, None]) / np.sqrt(design.counts[:, None, season])
        line = design.centred(t) * np.sqrt(design.slope_variance)[:, None]
        return ErrorParts(np.eye(1, h)[None], np.hstack([means, line[:, None]]))

    def simulate(self, row: int, h: int, paths: int, rng: np.random.Generator) -> Floats:
        # Each path draws its own coefficients and sigma, so the paths agree with the intervals.
        design = self.design.of(row)
        freedom = design.freedom[0]
        sigma = self.sigma[row] * np.sqrt(freedom / rng.chisquare(freedom, (paths, 1)))
        means = rng.normal(self.season_means[row], sigma / np.sqrt(design.counts))
        slope = rng.normal(self.slope[row], sigma[:, 0] * np.sqrt(design.slope_variance))
        return rng.normal(_line(design, means, slope, self.rows.shape[1] + np.arange(h)), sigma)

    def describe(self, row: int) -> str:
        name = _name(self.design.period, self.design.trend)
        return describe_estimates(name, self.outputs(), row)


def _line(design: _Design, season_means: Floats, slope: Floats, t: Integers) -> Floats:
    return season_means[:, t % design.period] + slope[:, None] * design.centred(t)
