"""Keeping the forecasts of counts, and of other amounts that cannot be negative, from being so."""

from dataclasses import dataclass

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.fits import Forecasts
from simstudy.methods.transforms.base import Step
from simstudy.methods.transforms.operations import Estimates, Source, Transformation


def stops_at_zero(y: Floats) -> bool:
    """Whether a series is never negative, and is in whole numbers or keeps coming back to 0."""
    y = y[~np.isnan(y)]
    return bool((y >= 0).all() and ((y % 1 == 0).all() or np.count_nonzero(y == 0) > 1))


@dataclass(frozen=True, repr=False)
class FloorAtZero(Step):
    """Leaves the data alone, and raises negative forecasts, bounds and paths to 0."""

    def check_options(self) -> None:
        pass

    def __repr__(self) -> str:
        return "a floor at zero"

    def forward(self, rows: Floats, estimates: Estimates) -> Floats:
        return rows.copy()

    def backward(self, values: Floats, past: Floats, estimates: Estimates) -> Floats:
        return np.maximum(values, 0)

    def forecast(
        self, fits: Source, done: Transformation, h: int, levels: tuple[float, ...]
    ) -> Forecasts:
        return Forecasts(*(np.maximum(part, 0) for part in fits.forecast(h, levels)))
