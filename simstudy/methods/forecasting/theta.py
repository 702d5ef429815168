"""The Theta method: exponential smoothing with a drift, on the seasonally adjusted series."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Booleans, Causes, Floats, Integers, Outputs
from simstudy.methods.forecasting import through_gaps
from simstudy.methods.forecasting.base import Forecaster
from simstudy.methods.forecasting.ets.model import ETS, MAX_PERIOD
from simstudy.methods.forecasting.fits import Fits, Forecasts, describe_estimates, normal_intervals
from simstudy.methods.forecasting.trend_season import TrendSeason
from simstudy.methods.transforms.filters import convolve, interpolate, interpolated
from simstudy.numerics.compiling import kernel
from simstudy.numerics.correlations import autocorrelations
from simstudy.numerics.exponentials import expm1, log1p

_SEASON_THRESHOLD = 1.6448536269514722  # standard errors: a two-sided test at 10%
_REFILLS = 2  # each shrinks the error of the seasonal indices by the share that is missing


@dataclass(frozen=True)
class Theta(Forecaster):
    """The Theta method: simple exponential smoothing, plus half the least-squares slope.

    As in R's `thetaf`, a series of more than two periods with a significant autocorrelation at the
    seasonal lag is first divided by its classical seasonal indices. Unlike there, the indices scale
    the intervals too, and a series that is not positive has them subtracted.

    Parameters
    ----------
    period : int
        The number of points in a season; 1 means none.

    Returns
    -------
    alpha : float
        The smoothing weight.
    slope : float
        The forecast's rise in a step, before the season is put back.
    sigma : float
        The standard deviation of the smoothing's one-step errors.
    seasonal : bool
        Whether the series was adjusted.

    References
    ----------
    Assimakopoulos, V. and Nikolopoulos, K. (2000). The theta model: a decomposition approach to
    forecasting. International Journal of Forecasting 16, 521-530.

    Hyndman, R. J. and Billah, B. (2003). Unmasking the Theta method. International Journal of
    Forecasting 19, 287-290.

    Examples
    --------
    >>> from simstudy import methods
    >>> methods.Theta().forecast([2, 4, 6, 8, 10, 12, 14, 16], 2)["mean"].round(1).tolist()
    [17.0, 18.0]
    """

    period: int = 1
    takes_gaps = ETS.takes_gaps

    def check_options(self) -> None:
        options.whole_number("period", self.period, 1, MAX_PERIOD)

    def fit_rows(self, rows: Floats) -> Fits:
        season = _season_of(rows, int(self.period))
        adjusted = season.removed(rows)
        smoothing = ETS(model="ANN").fit_rows(adjusted)
        slope = TrendSeason().fit_rows(adjusted).outputs()["slope"] / 2
        return _ThetaFits(smoothing, rows, season, smoothing.initial.alpha, smoothing.sigma, slope)


class _Season(NamedTuple):
    """y = adjusted * factor + shift. Each has shape (rows, period), and starts with the data."""

    factor: Floats
    shift: Floats

    def at(self, t: Integers) -> "_Season":
        return _Season(*(part.take(t % part.shape[1], axis=1) for part in self))

    def removed(self, rows: Floats) -> Floats:
        factor, shift = self.at(np.arange(rows.shape[1]))
        return (rows - shift) / factor


def _season_of(rows: Floats, period: int) -> _Season:
    if period == 1 or rows.shape[1] <= 2 * period:
        return _Season(np.ones((len(rows), period)), np.zeros((len(rows), period)))
    lowest = rows.min(axis=1)
    if not (gappy := np.isnan(lowest)).any():
        return _indices(rows, period, _is_seasonal(rows, period, rows.shape[1]), lowest > 0)
    absent, positive = np.isnan(rows), np.fmin.reduce(rows, axis=1) > 0
    at_mean = np.where(absent, through_gaps.means(rows)[:, None], rows)
    seasonal = _is_seasonal(at_mean, period, rows.shape[1] - absent.sum(axis=1, keepdims=True))
    season = _indices(interpolated(rows), period, seasonal, positive)
    # A straight line across a gap lacks the season, so it is drawn again through adjusted values.
    again = gappy & seasonal
    for _ in range(_REFILLS if again.any() else 0):
        filled = _refilled(rows, np.flatnonzero(again), *season)
        better = _indices(filled, period, seasonal[again], positive[again])
        season.factor[again], season.shift[again] = better
    return season


@kernel
def _refilled(rows: Floats, chosen: Integers, factor: Floats, shift: Floats) -> Floats:
    """The chosen rows, with each gap filled by a line through the adjusted values."""
    n, period = rows.shape[1], factor.shape[1]
    filled = np.empty((len(chosen), n))
    for place, row in enumerate(chosen):
        y = filled[place]
        for first in range(period):
            for t in range(first, n, period):
                y[t] = (rows[row, t] - shift[row, first]) / factor[row, first]
        interpolate(y)
        for first in range(period):
            for t in range(first, n, period):
                y[t] = y[t] * factor[row, first] + shift[row, first]
    return filled


def _is_seasonal(rows: Floats, period: int, observed: int | Integers) -> Booleans:
    """Whether the autocorrelation at the seasonal lag stands out, by Bartlett's standard error.

    Gaps that are set to the mean shrink each autocorrelation by the share that is `observed`.
    """
    share = observed / rows.shape[1]
    r = autocorrelations(rows, period)[0] / share
    pairs = np.ravel(observed * share)
    error = np.sqrt((1 + 2 * np.square(r[:, :-1]).sum(axis=1)) / pairs)
    return np.abs(r[:, -1]) > _SEASON_THRESHOLD * error


def _indices(rows: Floats, period: int, seasonal: Booleans, positive: Booleans) -> _Season:
    """Those of the classical decomposition, for the rows that are `seasonal`."""
    n, shape = rows.shape[1], (len(rows), period)
    season = _Season(np.ones(shape), np.zeros(shape))

    # A centred moving average over one period, whose ends share a weight if the period is even.
    half = period // 2
    weights = np.full(2 * half + 1, 1 / period)
    if period % 2 == 0:
        weights[[0, -1]] /= 2
    middle, trend = rows[:, half : n - half], convolve(rows, weights, 2 * half)

    def by_season(values: Floats) -> Floats:
        firsts = (np.arange(period) - half) % period
        return np.column_stack([values[:, first::period].mean(axis=1) for first in firsts])

    if (chosen := seasonal & positive).any():
        np.divide(middle, trend, out=trend, where=chosen[:, None])  # copies would cost more
        ratios = by_season(trend)[chosen]
        season.factor[chosen] = ratios / ratios.mean(axis=1, keepdims=True)
    if (chosen := seasonal & ~positive).any():
        gaps = by_season(middle[chosen] - trend[chosen])
        season.shift[chosen] = gaps - gaps.mean(axis=1, keepdims=True)
    return season


@dataclass
class _ThetaFits(Fits):
    """`smoothing` has been run over the adjusted `rows`."""

    smoothing: Fits
    rows: Floats
    season: _Season
    alpha: Floats
    sigma: Floats
    slope: Floats
    failure: Causes = field(init=False)

    def __post_init__(self) -> None:
        self.failure = self.smoothing.failure

    @property
    def n(self) -> int:
        return self.rows.shape[1]

    @property
    def _age(self) -> Integers | int:
        """How many of the last points are missing, in a column."""
        stale = np.count_nonzero(np.isnan(self.rows[:, -1]))
        return through_gaps.latest(self.rows, 1)[1] if stale else 0

    def outputs(self) -> Outputs:
        seasonal = ((self.season.factor != 1) | (self.season.shift != 0)).any(axis=1)
        return {"alpha": self.alpha, "slope": self.slope, "sigma": self.sigma, "seasonal": seasonal}

    def innovations(self) -> Floats:
        return self.smoothing.residuals() - self._lag(np.arange(self.n))

    def residuals(self) -> Floats:
        return self.innovations() * self.season.at(np.arange(self.n)).factor

    def forecast(self, h: int, levels: tuple[float, ...]) -> Forecasts:
        factor, shift = self.season.at(self.n + np.arange(h))
        mean = self.smoothing.forecast(h, ()).mean + self._drift(h)
        steps = np.arange(h) + self._age
        deviation = self.sigma[:, None] * np.sqrt(1 + self.alpha[:, None] ** 2 * steps)
        return normal_intervals(mean * factor + shift, deviation * factor, levels)

    def simulate(self, row: int, h: int, paths: int, rng: np.random.Generator) -> Floats:
        factor, shift = self.season.at(self.n + np.arange(h))
        futures = self.smoothing.simulate(row, h, paths, rng) + self._drift(h)[row]
        return futures * factor[row] + shift[row]

    def apply(self, rows: Floats) -> Fits:
        smoothing = self.smoothing.apply(self.season.removed(rows))
        return replace(self, smoothing=smoothing, rows=rows)

    def describe(self, row: int) -> str:
        estimates = self.outputs()
        adjusted = estimates.pop("seasonal")[row]
        name = f"Theta, period {self.season.factor.shape[1]}" if adjusted else "Theta"
        return describe_estimates(name, estimates, row)

    def _lag(self, seen: Integers) -> Floats:
        """How far the smoothed level lags behind the drift, after seeing this many points."""
        alpha = self.alpha[:, None]
        return self.slope[:, None] * -expm1(seen * log1p(-alpha)) / alpha

    def _drift(self, h: int) -> Floats:
        age = self._age
        return self._lag(np.array([self.n]) - age) + self.slope[:, None] * (np.arange(h) + age)
