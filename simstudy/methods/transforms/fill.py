"""Filling in missing values."""

from dataclasses import dataclass

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Causes, Floats
from simstudy.methods.forecasting.fits import Forecasts
from simstudy.methods.missing import too_few_observed
from simstudy.methods.transforms.base import Step
from simstudy.methods.transforms.deseasonalize import Deseasonalize
from simstudy.methods.transforms.filters import interpolated
from simstudy.methods.transforms.operations import Estimates, Source, Transformation


@dataclass(frozen=True, repr=False)
class Fill(Step):
    """Fills each gap with a straight line, for a method that needs a complete series.

    A gap at either end gets the nearest value. The method takes the filled values for data, though
    they have no noise, so a test's size and an interval's coverage drift as their share grows. No
    backtest scores them.

    Parameters
    ----------
    period : float
        Above 1, the line is drawn through the series less its season, as `Deseasonalize` gives it,
        and the season is put back.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import methods
    >>> methods.Fill()([1, np.nan, np.nan, 7]).tolist()
    [1.0, 3.0, 5.0, 7.0]
    >>> methods.Fill(period=2)([1, 9, 1, np.nan, 1, 9]).round(6).tolist()
    [1.0, 9.0, 1.0, 9.0, 1.0, 9.0]
    """

    period: float = 1
    fills = True

    def check_options(self) -> None:
        if options.number("period", self.period, 1) > 1:
            options.number("period", self.period, 2)

    def refusals(self, rows: Floats) -> Causes:
        failure = too_few_observed(rows, 1, repr(self))
        if self.period > 1 and (gappy := np.isnan(rows).any(axis=1)).any():
            needed = Deseasonalize(self.period).fewest_points
            failure[gappy] = too_few_observed(rows[gappy], -(-3 * needed // 4), repr(self))
        return failure

    def forward(self, rows: Floats, estimates: Estimates) -> Floats:
        values, absent = interpolated(rows), np.isnan(rows)
        if self.period > 1 and (gappy := absent.any(axis=1)).any():
            seasons = Deseasonalize(self.period)
            pattern = seasons.subtracted(seasons.estimate(rows[gappy]), 0, rows.shape[1])
            filled = interpolated(rows[gappy] - pattern) + pattern
            values[absent] = filled[absent[gappy]]
        return values

    def backward(self, values: Floats, past: Floats, estimates: Estimates) -> Floats:
        return values

    def forecast(
        self, fits: Source, done: Transformation, h: int, levels: tuple[float, ...]
    ) -> Forecasts:
        return fits.forecast(h, levels)

    def errors(self, residuals: Floats, done: Transformation) -> Floats:
        return np.where(np.isnan(done.before), np.nan, residuals)
