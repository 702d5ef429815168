"""Processes that are fitted to a series."""

import inspect
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import numpy as np
import scipy
from numpy.typing import ArrayLike

from simstudy.core import options
from simstudy.core.arrays import Floats
from simstudy.core.calendars import period_of, unbroken_index
from simstudy.core.errors import OptionError, UnusableSeriesError, suggest
from simstudy.dgp.base import Draw, Generators, Process
from simstudy.dgp.innovations import Resampled
from simstudy.dgp.linear import arima
from simstudy.dgp.parameters import numbers
from simstudy.dgp.smoothing import ets
from simstudy.dgp.walks import random_walk
from simstudy.methods.forecasting.arima.fits import ARIMAFits
from simstudy.methods.forecasting.arima.model import ARIMA
from simstudy.methods.forecasting.ets.fits import ETSFits
from simstudy.methods.forecasting.ets.model import ETS
from simstudy.methods.hypothesis.trend.seasons import fixed_pattern, mean_steps
from simstudy.methods.hypothesis.unit_root.dickey_fuller import ADF
from simstudy.methods.hypothesis.unit_root.kpss import KPSS

MIN_POINTS = 8
# Taking a walk for noise about a line would make every drift look far easier to find than it is.
_EVIDENCE = 0.01
_LONGEST_SHORT_PERIOD, _NEIGHBOURS = 7, 4


class _Fit(NamedTuple):
    recipe: Any
    name: str
    estimates: dict[str, Any]
    residuals: Floats


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Like(Process):
    """A process whose parameters default to `estimates`. `model` names it. See `like`."""

    model: str
    estimates: dict[str, Any]
    residuals: Floats = field(repr=False)

    def extended(
        self, rng: np.random.Generator | Generators, h: int, /, *values: Any, **named: Any
    ) -> Floats:
        self._explain(values, named)
        given = self.__signature__.bind(rng, *values, **named).arguments
        parameters = self.estimates | self.fixed | {n: v for n, v in given.items() if n != "rng"}
        if isinstance(shocks := parameters["innovations"], str) and shocks == "resampled":
            parameters["innovations"] = Resampled(self.residuals)
        return Process(self.recipe).extended(rng, h, **parameters)

    @property
    def terms(self) -> int:
        """How many AR and MA coefficients an ARIMA process has."""
        names = ("phi", "theta", "seasonal_phi", "seasonal_theta")
        return sum(len(self.estimates[name]) for name in names)

    @property
    def __name__(self) -> str:
        return "like"

    @property
    def __signature__(self) -> inspect.Signature:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        free = [(name, value) for name, value in self.estimates.items() if name not in self.fixed]
        parameters = [inspect.Parameter(name, kind, default=value) for name, value in free]
        return inspect.Signature([inspect.Parameter("rng", kind), *parameters])

    def __repr__(self) -> str:
        return super().__repr__().replace("dgp.like", f"dgp.like(<{self.model}>)", 1)

    def _refuse_unknown(self, names: dict[str, Any]) -> None:
        for name in names.keys() - self.estimates.keys():
            raise OptionError(
                f"{self.model} has no parameter {name!r}. {suggest(name, self.estimates)}"
            )


def like(
    y: ArrayLike,
    model: str | ARIMA | ETS = "arima",
    *,
    period: int | None = None,
    innovations: Any = "normal",
) -> Like:
    """A process fitted to a series, for a study of series like it.

    Its parameters, `n` too, default to the estimates, and a grid can override any of them.

    Parameters
    ----------
    y : array_like
        The series, of at least 8 points.
    model : str, methods.ARIMA or methods.ETS
        `"arima"` is a line, a fixed seasonal pattern if a test finds one, and ARIMA noise chosen
        by BIC. Its parameters are those of `dgp.arima` and the pattern `seasons`, and `drift=0`
        always means no trend. The noise has one difference unless it clearly returns to the line:
        ADF and KPSS must agree at 1%, with a root below 0.9. `"walk"` is `dgp.random_walk`, with
        the mean `mu` and the standard deviation of the steps. `"ets"` is `dgp.ets`, in the form
        that `methods.ETS` chooses. A method, with options of your own, gives its own fit.
    period : int, optional
        The points in a seasonal cycle. By default the one that `read_series` found, or else 1.
    innovations : str, Innovations or callable
        Those of any process, or `"resampled"` to draw from the model's residuals.

    Returns
    -------
    Process
        It also has `model`, the model's name, `estimates`, a dict of its parameters, and
        `residuals`.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> rng = np.random.default_rng(1)
    >>> process = dgp.like(dgp.random_walk(rng, 200, mu=0.5), "walk")
    >>> round(process.estimates["mu"], 2)
    0.42
    >>> process(rng, n=50, mu=0).shape
    (50,)
    """
    unbroken_index(y)
    values = numbers("y", y)
    period = period_of(y, period)
    if len(values) < MIN_POINTS:
        raise UnusableSeriesError(f"too few points: {MIN_POINTS} are needed, not {len(values)}")
    _require_noise(values, values)
    if isinstance(model, ARIMA):
        fit = _given_arima(values, model)
    elif isinstance(model, ETS):
        fit = _ets(values, model)
    else:
        options.one_of("model", model, ("arima", "walk", "ets"))
        if model == "ets":
            fit = _ets(values, ETS(period))
        else:
            fit = _walk(values) if model == "walk" else _line_and_noise(values, period)
    estimates = {"n": len(values), **fit.estimates, "innovations": innovations}
    process = Like(fit.recipe, model=fit.name, estimates=estimates, residuals=fit.residuals)
    process.check()
    return process


def _require_noise(part: Floats, y: Floats) -> None:
    if np.ptp(np.diff(part)) <= 1e-12 * np.abs(y).max():
        shape = "constant" if np.ptp(y) == 0 else "an exact line or pattern"
        raise UnusableSeriesError(f"the series is {shape}, so it has no noise to simulate")


def _walk(y: Floats) -> _Fit:
    steps = np.diff(y)
    mu, sigma = float(steps.mean()), float(steps.std(ddof=1))
    estimates = {"mu": mu, "sigma": sigma, "start": float(y[0] - mu)}
    return _Fit(random_walk.recipe, "random walk with drift", estimates, steps - mu)


def _ets(y: Floats, method: ETS) -> _Fit:
    fits = cast(ETSFits, method.fit(y).fits)
    estimates, errors = fits.parameters(), fits.residuals()[0]
    shocks = errors / fits.fitted[0] if fits.initial.relative[0] else errors
    return _Fit(ets.recipe, estimates["model"], estimates, shocks)


def _line_and_noise(y: Floats, period: int) -> _Fit:
    seasons = fixed_pattern(y[None], period)[0] if _is_seasonal(y, period) else np.zeros(1)
    adjusted = y - np.resize(seasons, len(y))
    _require_noise(adjusted, y)
    search: dict[str, Any] = {"period": len(seasons), "D": 0, "criterion": "bic"}
    if not _returns_to_a_line(adjusted):
        fit = _given_arima(adjusted, ARIMA(d=1, constant=True, **search))
    else:
        time = np.arange(1, len(y) + 1)
        drift, mean = np.polyfit(time, adjusted, 1).tolist()
        fit = _given_arima(adjusted - mean - drift * time, ARIMA(d=0, constant=False, **search))
        fit.estimates.update(mean=mean, drift=drift)
        fit = fit._replace(name=f"{fit.name} about a straight line")
    if len(seasons) == 1:
        return fit
    fit.estimates["seasons"] = tuple(seasons.tolist())
    fit.estimates["sigma"] *= ((len(y) - 1) / (len(y) - period)) ** 0.5  # the pattern took some
    return fit._replace(name=f"{fit.name}, plus a fixed seasonal pattern")


def _returns_to_a_line(y: Floats) -> bool:
    """One sharp dip and recovery can fool ADF, so KPSS must agree and the return be brisk."""
    adf = ADF(trend="ct", lags="bic", level=_EVIDENCE)(y)
    return adf["reject"] and adf["root"] < 0.9 and KPSS(trend="ct")(y)["pvalue"] >= _EVIDENCE


def _given_arima(y: Floats, method: ARIMA) -> _Fit:
    fitted = method.fit(y)
    found = cast(ARIMAFits, fitted.fits).process()
    differences = found.d + found.D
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
    return _Fit(arima_with_seasons, fitted.outputs["model"], estimates, fitted.residuals)


def arima_with_seasons(seasons: ArrayLike, **parameters: Any) -> Draw:
    """`dgp.arima`, plus a pattern that repeats from the first point."""
    pattern, noise = numbers("seasons", seasons), arima.recipe(**parameters)

    def draw(rngs: Generators, h: int) -> Floats:
        rows = noise(rngs, h)
        rows += np.resize(pattern, rows.shape[1])
        return rows

    return draw


def _is_seasonal(y: Floats, period: int) -> bool:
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
