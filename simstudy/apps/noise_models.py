"""The linear models of `dgp.like`: a line, fixed seasons and ARIMA noise."""

from typing import Any, NamedTuple, cast

import numpy as np
import scipy
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.errors import UnusableSeriesError
from simstudy.dgp.base import Draw, Generators
from simstudy.dgp.linear import arima
from simstudy.dgp.parameters import numbers
from simstudy.methods.forecasting.arima.fits import ARIMAFits
from simstudy.methods.forecasting.arima.model import ARIMA
from simstudy.methods.hypothesis.trend.seasons import fixed_pattern, mean_steps
from simstudy.methods.hypothesis.unit_root.dickey_fuller import ADF
from simstudy.methods.hypothesis.unit_root.kpss import KPSS
from simstudy.methods.transforms.deseasonalize import Deseasonalize
from simstudy.methods.transforms.fill import Fill
from simstudy.methods.transforms.seasonal_fit import harmonics, waves, weighted_sums

# Taking a walk for noise about a line would make every drift look far easier to find than it is.
_EVIDENCE = 0.01
_LONGEST_SHORT_PERIOD, _NEIGHBOURS = 7, 4


class Fit(NamedTuple):
    """`residuals` has one for each point, or NaN. `adjusted` is the series less its seasons."""

    recipe: Any
    name: str
    estimates: dict[str, Any]
    residuals: Floats
    adjusted: Floats


class Seasons(NamedTuple):
    """A `pattern` that repeats from the first point, and the `weights` of longer `periods`."""

    pattern: ArrayLike = (0.0,)
    periods: tuple[float, ...] = ()
    weights: tuple[float, ...] = ()

    def values(self, n: int) -> Floats:
        values = np.resize(numbers("seasons", self.pattern), n)
        if self.periods:
            values += weighted_sums(np.array([self.weights]), waves(self.periods, 0, n))[0]
        return values

    @property
    def estimates(self) -> dict[str, Any]:
        longer = {"waves": (self.periods, self.weights)} if self.periods else {}
        return {"seasons": self.pattern, **longer}

    @property
    def name(self) -> str:
        count = (np.size(self.pattern) > 1) + len(self.periods)
        return ("", "a fixed seasonal pattern", "fixed seasonal patterns")[min(count, 2)]


def seasons_of(y: Floats, period: int, periods: tuple[float, ...]) -> Seasons:
    """The pattern of `period`, if a test finds one, and the waves of the other `periods`."""
    longer, weights = tuple(each for each in periods if each != period), ()
    if period not in periods and is_seasonal(Fill()(y), period):
        longer = tuple(each for each in longer if each > 2 * period)  # 52 weeks will do for a year
    if longer:
        together = Deseasonalize(periods)
        found = together.estimate(y[None])["weights"][0]
        owners = np.repeat(together.cycles, [2 * harmonics(each) for each in together.cycles])
        longer, weights = tuple(sorted(longer)), tuple(found[np.isin(owners, longer)].tolist())
        y = y - Seasons((0.0,), longer, weights).values(len(y))
    if not is_seasonal(Fill()(y), period):
        return Seasons((0.0,), longer, weights)
    pattern = fixed_pattern(_filled(y, period)[None], period)[0]
    return Seasons(tuple(pattern.tolist()), longer, weights)


def _filled(y: Floats, period: int) -> Floats:
    return Fill(period if np.count_nonzero(~np.isnan(y)) >= 2 * period else 1)(y)


def require_noise(part: Floats, y: Floats) -> None:
    if np.ptp(np.diff(Fill()(part))) <= 1e-12 * np.nanmax(np.abs(y)):
        shape = "constant" if np.nanmin(y) == np.nanmax(y) else "an exact line or pattern"
        raise UnusableSeriesError(f"the series is {shape}, so it has no noise to simulate")


def line_and_noise(y: Floats, period: int, periods: tuple[float, ...]) -> Fit:
    seasons = seasons_of(y, period, periods)
    adjusted, length = y - seasons.values(len(y)), np.size(seasons.pattern)
    require_noise(adjusted, y)
    if not returns_to_a_line(adjusted):
        fit = noise_of(adjusted, length, d=1, constant=True)
    else:
        drift, mean = line_through(adjusted)
        fit = noise_of(adjusted - mean - drift * np.arange(1, len(y) + 1), length, d=0)
        fit.estimates.update(mean=mean, drift=drift)
        fit = fit._replace(name=f"{fit.name} about a straight line")
    fit.estimates.update(seasons.estimates)
    fit.estimates["sigma"] *= ((len(y) - 1) / (len(y) - length)) ** 0.5  # the pattern took some
    name = f"{fit.name}, plus {seasons.name}" if seasons.name else fit.name
    return fit._replace(name=name, adjusted=Fill()(adjusted))


def line_through(y: Floats) -> list[float]:
    """The slope and intercept by least squares, with time from 1."""
    seen = np.flatnonzero(~np.isnan(y))
    return np.polyfit(seen + 1, y[seen], 1).tolist()


def returns_to_a_line(y: Floats) -> bool:
    """One sharp dip and recovery can fool ADF, so KPSS must agree and the return be brisk."""
    y = Fill()(y)
    try:
        adf = ADF(trend="ct", lags="bic", level=_EVIDENCE)(y)
    except UnusableSeriesError:  # it hardly ever moves
        return True
    return adf["reject"] and adf["root"] < 0.9 and KPSS(trend="ct")(y)["pvalue"] >= _EVIDENCE


def noise_of(y: Floats, period: int, d: int, constant: bool = False) -> Fit:
    return given_arima(y, ARIMA(d=d, constant=constant, period=period, D=0, criterion="bic"))


def given_arima(y: Floats, method: ARIMA) -> Fit:
    fitted = method.fit(y)
    found = cast(ARIMAFits, fitted.fits).process()
    differences, y = found.d + found.D, _filled(y, found.period if found.D else 1)
    seasons = fixed_pattern(y[None], found.period)[0] if found.D else np.zeros(1)
    # Beyond one difference the model has no constant, and its series need a slope to start with.
    drift = found.constant if differences == 1 else 0.0
    if differences > 1:
        drift = float(mean_steps(y[None], len(seasons)).mean())
    start, mean = (float(y[0] - seasons[0] - drift), 0.0) if differences else (None, found.constant)
    estimates = {
        **{"drift": drift, "sigma": found.sigma, "start": start, "mean": mean},
        **{"phi": tuple(found.ar.tolist()), "d": found.d, "theta": tuple(found.ma.tolist())},
        **{"seasonal_phi": tuple(found.sar.tolist()), "D": found.D},
        **{"seasonal_theta": tuple(found.sma.tolist()), "period": found.period},
        "seasons": tuple(seasons.tolist()),
    }
    name, residuals = fitted.outputs["model"], fitted.fits.innovations()[0]
    return Fit(arima_with_seasons, name, estimates, residuals, y - np.resize(seasons, len(y)))


def arima_with_seasons(
    seasons: ArrayLike, waves: Any = ((), ()), whole: bool = False, **parameters: Any
) -> Draw:
    """`dgp.arima`, plus seasons that start at the first point, and rounded if `whole`."""
    fixed, noise = Seasons(numbers("seasons", seasons), *waves), arima.recipe(**parameters)

    def draw(rngs: Generators, h: int) -> Floats:
        rows = noise(rngs, h)
        rows += fixed.values(rows.shape[1])
        return np.rint(rows) + 0.0 if whole else rows  # adding 0 turns -0 into 0

    return draw


def is_seasonal(y: Floats, period: int) -> bool:
    """The F test that the mean step is the same in every season, or else a smooth wave."""
    if period == 1 or len(y) < 2 * period:
        return False
    steps = np.diff(y)
    means, df = np.resize(mean_steps(y[None], period), len(steps)), len(steps) - period
    with np.errstate(divide="ignore"):
        f = (np.var(means) / (period - 1)) / (np.var(steps - means) / df)
    return bool(scipy.special.fdtrc(period - 1, df, f) < _EVIDENCE) or _has_wave(steps, period)


def _has_wave(steps: Floats, period: int) -> bool:
    """Whether the periodogram at the period stands above its neighbours.

    A smooth wave with a long period adds too little to each step for the F test to see it.
    """
    cycles = len(steps) // period
    if period <= _LONGEST_SHORT_PERIOD or cycles < 2:
        return False
    power = np.abs(np.fft.rfft(steps[: cycles * period])) ** 2
    near = [k for k in range(max(cycles - _NEIGHBOURS, 1), cycles + _NEIGHBOURS + 1) if k % cycles]
    ratio = power[cycles] / power[near].mean()
    return bool(scipy.special.fdtrc(2, 2 * len(near), ratio) < _EVIDENCE / 5)
