"""Processes that are fitted to a series."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from simstudy.apps import resemblance
from simstudy.apps.noise_models import Fit, given_arima, line_and_noise, require_noise
from simstudy.apps.positive_model import fit_positive, positive
from simstudy.core import options
from simstudy.core.arrays import Floats, Integers
from simstudy.core.calendars import observed, period_of, unbroken_index
from simstudy.core.errors import OptionError, UnusableSeriesError, suggest
from simstudy.dgp.base import Generators, Process
from simstudy.dgp.innovations import Resampled
from simstudy.dgp.smoothing import ets
from simstudy.dgp.walks import random_walk
from simstudy.evaluation.one_forecast import one_series
from simstudy.evaluation.seasons import find_seasons
from simstudy.methods.forecasting.arima.model import ARIMA
from simstudy.methods.forecasting.benchmarks import Drift
from simstudy.methods.forecasting.ets.fits import ETSFits
from simstudy.methods.forecasting.ets.model import ETS
from simstudy.methods.transforms.deseasonalize import Deseasonalize
from simstudy.methods.transforms.fill import Fill

MIN_POINTS = 8


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Like(Process):
    """A process whose parameters default to `estimates`. `model` names it. See `like`.

    It was fitted to `data`, which are `adjusted` once their seasons are removed and gaps filled.
    """

    model: str
    estimates: dict[str, Any]
    data: Floats = field(repr=False)
    adjusted: Floats = field(repr=False)
    residuals: Floats = field(repr=False)
    residual_positions: Integers = field(repr=False)
    period: int
    periods: tuple[float, ...]

    def extended(
        self, rng: np.random.Generator | Generators, h: int, /, *values: Any, **named: Any
    ) -> Floats:
        self._explain(values, named)
        given = self.__signature__.bind(rng, *values, **named).arguments
        parameters = self.estimates | self.fixed | {n: v for n, v in given.items() if n != "rng"}
        if isinstance(shocks := parameters["innovations"], str) and shocks == "resampled":
            varied = np.ptp(self.residuals) > 0  # not so where every value is 0 or 1
            parameters["innovations"] = Resampled(self.residuals) if varied else "normal"
        return Process(self.recipe).extended(rng, h, **parameters)

    @cached_property
    def unlike(self) -> list[str]:
        """The ways in which its series, at the estimates, clearly differ from the data."""
        rows = resemblance.simulated(replace(self, fixed={}), len(self.data))
        return list(resemblance.differences(self.data, rows, self.period, self.periods))

    @property
    def form(self) -> str:
        return "positive" if self.recipe is positive else "linear"

    @property
    def noise(self) -> float:
        """The standard deviation of a one-step error, in the data's units."""
        if self.form == "linear":
            return self.estimates["sigma"]
        return float(np.diff(self.adjusted).std()) / (1 if self.estimates["d"] else 2**0.5)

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
    periods: Sequence[float] | None = None,
    innovations: Any = None,
) -> Like:
    """A process fitted to a series, for a study of series like it.

    Its parameters, `n` too, default to the estimates, and a grid can override any of them.

    The default model keeps the series' seasons, its sign, whole numbers and its share of zeros.
    Where ARIMA noise would lose the zeros, or give 1% of the values a sign that the data never
    have, the series is instead a line times seasons and positive noise. The line is then the mean,
    so `drift` is still in the data's units and `drift=0` keeps the mean constant, but `sigma` and
    the ARIMA coefficients are those of logarithms. A falling mean comes to rest just above zero.

    Parameters
    ----------
    y : array_like
        The series, of at least 8 points. It may have missing values; the process has none.
    model : str, methods.ARIMA or methods.ETS
        `"arima"` is a line, a fixed seasonal pattern if a test finds one, and ARIMA noise chosen
        by BIC. Its parameters are those of `dgp.arima` and the pattern `seasons`, and `drift=0`
        always means no trend. The noise has one difference unless it clearly returns to the line:
        ADF and KPSS must agree at 1%, with a root below 0.9. `"walk"` is `dgp.random_walk`, with
        the mean `mu` and the standard deviation of the steps. `"ets"` is `dgp.ets`, in the form
        that `methods.ETS` chooses. A method, with options of your own, gives its own fit.
    period : int, optional
        The points in a seasonal cycle. By default the one that `read_series` found, or else 1.
    periods : list of float, optional
        All its seasons, as in `(7, 365.25)`. By default those that `evaluation.find_seasons` finds.
    innovations : str, Innovations or callable, optional
        Those of any process, or `"resampled"` to draw from the model's residuals. By default they
        are normal, but resampled for positive noise, whose logarithms are often skewed.

    Returns
    -------
    Process
        It also has `model`, the model's name, `estimates`, a dict of its parameters,
        `residuals`, and `unlike`. That lists the features in which its series clearly differ from
        `y`: sign, zeros, whole numbers, the size of steps, range, seasons and autocorrelation.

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
    values = one_series(observed(y), with_gaps=True)[0].copy()
    if (count := np.count_nonzero(~np.isnan(values))) < MIN_POINTS:
        raise UnusableSeriesError(f"too few points: {MIN_POINTS} are needed, not {count}")
    require_noise(values, values)
    if periods is None:
        periods = find_seasons(y, period)
    elif np.size(periods):
        Deseasonalize(periods).fit(values)  # refuses what is no period, or too long a one
    periods, period = tuple(np.ravel(periods).tolist()), period_of(y, period)

    def process_of(fit: Fit, innovations: Any) -> Like:
        known = np.flatnonzero(~np.isnan(fit.residuals))
        if innovations is None:
            innovations = "resampled" if fit.recipe is positive else "normal"
        process = Like(
            fit.recipe,
            model=fit.name,
            estimates={"n": len(values), **fit.estimates, "innovations": innovations},
            data=values,
            adjusted=fit.adjusted,
            residuals=fit.residuals[known],
            residual_positions=known,
            period=period,
            periods=periods,
        )
        process.check()
        return process

    if isinstance(model, ARIMA):
        return process_of(given_arima(values, model), innovations)
    if isinstance(model, ETS):
        return process_of(_ets(values, model), innovations)
    options.one_of("model", model, ("arima", "walk", "ets"))
    if model != "arima":
        fit = _walk(values) if model == "walk" else _ets(values, ETS(period))
        return process_of(fit, innovations)
    fit, whole = line_and_noise(values, period, periods), resemblance.is_whole(values)
    if whole:
        fit.estimates["whole"] = True
    if np.nanmin(values) >= 0 or np.nanmax(values) <= 0:
        rows = resemblance.simulated(process_of(fit, "normal"), len(values))
        wrong = resemblance.wrong_sign(values, rows) >= resemblance.WRONG_SIGN
        if wrong or resemblance.lacks_zeros(values, rows):
            fit = fit_positive(values, period, periods, whole)
    return process_of(fit, innovations)


def _walk(y: Floats) -> Fit:
    fitted, filled = Drift().fit(y), Fill()(y)
    mu, sigma = fitted.outputs["slope"], fitted.outputs["sigma"]
    estimates = {"mu": mu, "sigma": sigma, "start": float(filled[0] - mu)}
    name, residuals = "random walk with drift", fitted.fits.residuals()[0]
    return Fit(random_walk.recipe, name, estimates, residuals, filled)


def _ets(y: Floats, method: ETS) -> Fit:
    fits = cast(ETSFits, method.fit(y).fits)
    estimates, errors = fits.parameters(), fits.residuals()[0]
    shocks = errors / fits.fitted[0] if fits.initial.relative[0] else errors
    return Fit(ets.recipe, estimates["model"], estimates, shocks, Fill()(y))
