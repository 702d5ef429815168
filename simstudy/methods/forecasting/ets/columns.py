"""What the sweeps of `ml` through a series have in common.

The derivatives of the forecasts along each coordinate are the columns of a regression, whose
cross-products are the normal equations of a Gauss-Newton (or scoring) step. In a table of them,
`products[i * size + j]`, for j <= i, belongs to columns i and j.
"""

import math
from typing import NamedTuple

from simstudy.core.arrays import Floats
from simstudy.numerics.lanes import Lanes, broadcast, fma, inlined, where

WIDTH = 8
NUDGE = 1e-30
"""This share of its scale keeps a decaying derivative from the denormal numbers, which are slow."""

# After a column for each coordinate come the response and a column of ones.
RESPONSE, ONES, EXTRA_COLUMNS = range(3)


class Task(NamedTuple):
    """A series, and what the forms in the lanes have in common. `size` counts the coordinates."""

    y: Floats
    relative: bool
    seasonality: int
    period: int
    size: int


@inlined
def weigh(error: Lanes, forecast: Lanes, relative: bool) -> tuple[Lanes, Lanes]:
    """The weight of a step's error and columns, and its response.

    An error relative to a forecast that is not positive makes the whole point invalid.
    """
    weight = where(forecast > 0, 1 / forecast, math.nan) if relative else broadcast(1, WIDTH)
    scaled = error * weight
    return weight, fma(scaled, scaled, scaled) if relative else scaled
