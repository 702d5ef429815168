"""Ordinary, seasonal and fractional differences."""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Booleans, Floats
from simstudy.methods.forecasting.error_parts import along_steps
from simstudy.methods.forecasting.fits import Forecasts
from simstudy.methods.transforms.base import Step
from simstudy.methods.transforms.filters import DIRECT, convolve, flatten_rounding
from simstudy.methods.transforms.operations import Estimates, Source, Transformation
from simstudy.numerics import arma


@dataclass(frozen=True, repr=False)
class _Filter(Step):
    """A transform whose inverse sums past values, and so sums the errors of a forecast."""

    @abstractmethod
    def integrate(self, rows: Floats) -> Floats:
        """The inverse, after a past of zeros."""

    def forecast(
        self, fits: Source, done: Transformation, h: int, levels: tuple[float, ...]
    ) -> Forecasts:
        """Intervals allow for the correlation of the errors.

        That is exact for a linear model with errors of constant variance. For any other, the
        scale that its own intervals imply at each step is averaged over the steps that are summed.
        """
        inner = fits.forecast(h, levels)
        mean = self.backward(inner.mean, done.before, done.estimates)
        if np.isnan(inner.lower).all():  # no intervals were asked for, or the models have none
            return Forecasts(mean, inner.lower, inner.upper)
        parts = fits.error_parts(done.after, h)
        each = parts.deviation()[:, None]
        summed = parts.summed(self.integrate).deviation() / self.integrate(np.ones((1, h)))

        def carry(bounds: Floats) -> Floats:
            scales = (bounds - inner.mean[:, None]) / np.where(each == 0, 1.0, each)
            return mean[:, None] + along_steps(self.integrate, scales) * summed[:, None]

        return Forecasts(mean, carry(inner.lower), carry(inner.upper))


@dataclass(frozen=True, kw_only=True, repr=False)
class Difference(_Filter):
    """y(t) - y(t - period), taken `order` times. It drops the first order * period points.

    Parameters
    ----------
    order : int
        From 0 to 4.
    period : int
        Above 1, the difference is seasonal.

    Examples
    --------
    >>> from simstudy import methods
    >>> methods.Difference(order=2)([1, 4, 9, 16]).tolist()
    [2.0, 2.0]
    """

    order: int = 1
    period: int = 1

    def check_options(self) -> None:
        options.whole_number("order", self.order, 0, 4)
        options.whole_number("period", self.period, 1)

    @property
    def dropped(self) -> int:
        return int(self.order * self.period)

    @property
    def differences(self) -> int:
        return int(self.order) if self.period == 1 else 0

    @property
    def local(self) -> bool:
        return True

    def forward(self, rows: Floats, estimates: Estimates) -> Floats:
        lag, values = int(self.period), rows if self.order else rows.copy()
        for _ in range(int(self.order)):
            values = values[:, lag:] - values[:, :-lag]
        flatten_rounding(values, rows)
        return values

    def backward(self, values: Floats, past: Floats, estimates: Estimates) -> Floats:
        lag, tail = int(self.period), past[:, past.shape[1] - self.dropped :]
        starts = []
        for _ in range(int(self.order)):
            starts.append(tail[:, -lag:])
            tail = tail[:, lag:] - tail[:, :-lag]
        count, h = values.shape
        for start in reversed(starts):
            cycles = np.zeros((count, (2 + (h - 1) // lag) * lag))
            cycles[:, :lag], cycles[:, lag : lag + h] = start, values
            values = cycles.reshape(count, -1, lag).cumsum(axis=1).reshape(count, -1)
            values = values[:, lag : lag + h]
        return values

    def integrate(self, rows: Floats) -> Floats:
        return self.backward(rows, np.zeros((1, self.dropped)), {})

    def made_up(self, filled: Booleans) -> Booleans:
        lag = int(self.period)
        for _ in range(int(self.order)):
            filled = filled[:, lag:] | filled[:, :-lag]
        return filled


@dataclass(frozen=True, repr=False)
class FractionalDifference(_Filter):
    """(1 - B)^d y, where B is the lag operator.

    Parameters
    ----------
    d : float
        From 0 to 2.
    window : int, optional
        Use this many lags at every point, and drop this many points. By default it uses the whole
        past, taking the series to have stood at its first value before then, and drops that value:
        so d = 1 is the ordinary difference, and the level does not matter.

    References
    ----------
    Hosking, J. R. M. (1981). Fractional differencing. Biometrika 68, 165-176.

    Examples
    --------
    >>> from simstudy import methods
    >>> methods.FractionalDifference(0.5)([0, 8, 8, 8]).tolist()
    [8.0, 4.0, 3.0]
    """

    d: float
    _: KW_ONLY
    window: int | None = None

    def check_options(self) -> None:
        options.number("d", self.d, 0, 2)
        if self.window is not None:
            options.whole_number("window", self.window, 1, 10_000)

    @property
    def dropped(self) -> int:
        return int(self.window or 1)

    @property
    def local(self) -> bool:
        return self.window is not None

    @property
    def keeps_gaps(self) -> bool:
        return self.window is not None and self.window < DIRECT

    def forward(self, rows: Floats, estimates: Estimates) -> Floats:
        weights = self._weights(rows.shape[1])
        values = convolve(rows - self._anchor(rows), weights, self.dropped)
        flatten_rounding(values, rows)
        return values

    def backward(self, values: Floats, past: Floats, estimates: Estimates) -> Floats:
        anchor, n, h = self._anchor(past), past.shape[1], values.shape[1]
        padded = np.hstack([past - anchor, np.zeros((len(past), h))])
        return anchor + self.integrate(values - convolve(padded, self._weights(n + h), n))

    def integrate(self, rows: Floats) -> Floats:
        h = rows.shape[1]
        if self.window is None:
            return convolve(rows, _binomial_weights(-self.d, h), 0)
        return convolve(rows, arma.psi_weights(-self._weights(h)[1:], (), h), 0)

    def _weights(self, n: int) -> Floats:
        return _binomial_weights(self.d, n if self.window is None else self.dropped + 1)

    def _anchor(self, rows: Floats) -> Floats | float:
        return rows[:, :1] if self.window is None else 0.0


def _binomial_weights(d: float, count: int) -> Floats:
    """The first coefficients of (1 - B)^d."""
    lags = np.arange(1.0, count)
    return np.concatenate([[1.0], np.cumprod((lags - 1 - d) / lags)])
