"""The logarithm and the Box-Cox transform."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Causes, Floats, Outputs
from simstudy.core.errors import OptionError
from simstudy.methods.failures import require_length
from simstudy.methods.forecasting.fits import Forecasts
from simstudy.methods.transforms.base import Step
from simstudy.methods.transforms.choice_of_power import guerrero, maximum_likelihood
from simstudy.methods.transforms.operations import Estimates, Source, Transformation
from simstudy.numerics.exponentials import exp, expm1, log, log1p

ONE_DEVIATION = 68.26894921370859  # the percentage of a normal within one standard deviation


@dataclass(frozen=True, kw_only=True, repr=False)
class _Power(Step):
    """A rising function of each point by itself, so that it carries quantiles to quantiles."""

    shift: float = 0
    bias_adjust: bool = False
    noun: ClassVar[str]

    def check_options(self) -> None:
        options.number("shift", self.shift)
        options.one_of("bias_adjust", self.bias_adjust, (True, False))

    @property
    def linear(self) -> bool:
        return False

    @property
    def local(self) -> bool:
        return not self.bias_adjust

    def refusals(self, rows: Floats) -> Causes:
        failure = super().refusals(rows)
        least = np.fmin.reduce(rows, axis=1)
        outside = least < -self.shift if self._takes_zero() else least <= -self.shift
        for row in np.flatnonzero(outside):
            failure[row] = (
                f"{self.noun} needs positive values, and the series has {least[row]:g} at position "
                f"{np.nanargmin(rows[row])} (counting from 0): give a shift above "
                f"{0 - least[row]:g}, or use Difference or Detrend"
            )
        return failure

    def forecast(
        self, fits: Source, done: Transformation, h: int, levels: tuple[float, ...]
    ) -> Forecasts:
        def undo(values: Floats) -> Floats:
            flat = values.reshape(len(values), -1)
            return self.backward(flat, done.before, done.estimates).reshape(values.shape)

        median, lower, upper = map(undo, fits.forecast(h, levels))
        if not self.bias_adjust:
            return Forecasts(median, lower, upper)
        centre, below, above = fits.forecast(h, (ONE_DEVIATION,))
        deviation = (above - below)[:, 0] / 2
        nodes, weights = np.polynomial.hermite_e.hermegauss(40)
        total = sum(w * undo(centre + z * deviation) for z, w in zip(nodes, weights, strict=True))
        return Forecasts(total / weights.sum(), lower, upper)

    def errors(self, residuals: Floats, done: Transformation) -> Floats:
        return done.before - self.backward(done.after - residuals, done.before, done.estimates)

    def _takes_zero(self) -> bool:
        return False


@dataclass(frozen=True, kw_only=True, repr=False)
class Log(_Power):
    """The natural logarithm of y + `shift`.

    Parameters
    ----------
    shift : float
    bias_adjust : bool
        In front of a forecaster, give the mean forecast, taking errors to be normal on the
        transformed scale. By default it is the median, as in R. Intervals are the same either way.

    Examples
    --------
    >>> from simstudy import methods
    >>> methods.Log(shift=1)([0, 1]).round(3).tolist()
    [0.0, 0.693]
    """

    noun = "a logarithm"

    def forward(self, rows: Floats, estimates: Estimates) -> Floats:
        return log(rows + self.shift if self.shift else rows)

    def backward(self, values: Floats, past: Floats, estimates: Estimates) -> Floats:
        with np.errstate(over="ignore"):
            return exp(values) - self.shift


@dataclass(frozen=True, repr=False)
class BoxCox(_Power):
    """((y + shift)^lam - 1) / lam, or the logarithm when `lam` is 0.

    Where every y^lam is below 1e-6, subtracting 1 would round the series away, so it is left out.
    Forecasts beyond the transform's range become 0 if lam > 0, and infinite if lam < 0.

    Parameters
    ----------
    lam : float, "guerrero" or "ml"
        `"guerrero"` evens out the spread of blocks of points, and suits time series. `"ml"` makes
        the values most like a normal sample.
    period : int
        The points in each of those blocks, if above 2.
    lower, upper : float
        The range in which `lam` is estimated.
    shift, bias_adjust
        As in `Log`.

    Returns
    -------
    lambda : float
        The estimate, if there is one.

    References
    ----------
    Box, G. E. P. and Cox, D. R. (1964). An analysis of transformations. Journal of the Royal
    Statistical Society B 26, 211-252.

    Guerrero, V. M. (1993). Time-series analysis supported by power transformations. Journal of
    Forecasting 12, 37-48.

    Examples
    --------
    >>> from simstudy import methods
    >>> methods.BoxCox(0.5)([1, 4, 9]).round(6).tolist()
    [0.0, 2.0, 4.0]
    """

    lam: float | str = "guerrero"
    _: KW_ONLY
    period: int = 1
    lower: float = -1
    upper: float = 2
    noun = "a Box-Cox transform"

    def check_options(self) -> None:
        super().check_options()
        options.whole_number("period", self.period, 1)
        least = options.number("lower", self.lower, -10, 10)
        options.number("upper", self.upper, least, 10)
        if isinstance(self.lam, str):
            options.one_of("lam", self.lam, ("guerrero", "ml"))
        else:
            least = options.number("lam", self.lam, -10, 10)
        if self.bias_adjust and least < 0:
            raise OptionError(
                "with a negative lam the forecast has no mean, so bias_adjust needs lam, or lower "
                "if lam is estimated, to be at least 0."
            )

    @property
    def local(self) -> bool:
        return super().local and not isinstance(self.lam, str)

    def estimate(self, rows: Floats) -> Estimates:
        y, bounds = rows + self.shift, (float(self.lower), float(self.upper))
        if self.lam == "guerrero":
            block = max(2, int(self.period))
            require_length(rows, 2 * block, "Guerrero's choice of lambda")
            lam = guerrero(y, block, *bounds)[:, None]
        elif self.lam == "ml":
            require_length(rows, 3, "the likelihood of lambda")
            lam = maximum_likelihood(log(y), *bounds)[:, None]
        else:
            lam = np.full((len(rows), 1), float(self.lam))
        ends = np.stack([np.fmin.reduce(y, axis=1), np.fmax.reduce(y, axis=1)], axis=1)
        tiny = (lam * log(ends)).max(axis=1, keepdims=True) < math.log(1e-6)
        return {"lambda": lam, "tiny": tiny}

    def outputs(self, estimates: Estimates) -> Outputs:
        return {"lambda": estimates["lambda"][:, 0]} if isinstance(self.lam, str) else {}

    def forward(self, rows: Floats, estimates: Estimates) -> Floats:
        lam, tiny = _off_zero(estimates["lambda"]), estimates["tiny"]
        exponents = log(rows + self.shift if self.shift else rows)
        exponents *= lam
        powers = expm1(exponents)
        if tiny.any():
            powers = np.where(tiny, exp(exponents), powers)
        powers /= lam
        return powers

    def backward(self, values: Floats, past: Floats, estimates: Estimates) -> Floats:
        lam, tiny = _off_zero(estimates["lambda"]), estimates["tiny"]
        with np.errstate(divide="ignore", over="ignore"):
            exponents = log1p(np.maximum(lam * values, -1))
            if tiny.any():
                exponents = np.where(tiny, log(np.maximum(lam * values, 0)), exponents)
            return exp(exponents / lam) - self.shift

    def _takes_zero(self) -> bool:
        return not isinstance(self.lam, str) and self.lam > 0


def _off_zero(lam: Floats) -> Floats:
    return np.where(lam == 0, 2.0**-200, lam)  # for which expm1(lam x) / lam is exactly x
