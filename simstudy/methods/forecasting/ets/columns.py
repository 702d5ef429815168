"""What the sweeps of `ml` through a series have in common.

The derivatives of the forecasts along each coordinate are the columns of a regression, whose
cross-products are the normal equations of a Gauss-Newton (or scoring) step. In a table of them,
`products[i * size + j]`, for j <= i, belongs to columns i and j.
"""

import math
from typing import Any, NamedTuple

from simstudy.core.arrays import Floats
from simstudy.numerics.lanes import Lanes, fma, has_wide_registers, inlined, sqrt, where

WIDTH = 8
"""The lanes of a team, which stop together. So it must be the same on every processor."""
ONE_REGISTER = WIDTH if has_wide_registers() else WIDTH // 2
"""The lanes that a loop takes at once if it holds too many vectors for two registers each."""
NUDGE = 1e-30
"""This share of its scale keeps a decaying derivative from the denormal numbers, which are slow."""

# After a column for each coordinate come the response and a column of ones.
RESPONSE, ONES, EXTRA_COLUMNS = range(3)


class Task(NamedTuple):
    """A series, and what the forms in the lanes have in common. `size` counts the coordinates."""

    y: Floats  # with lines drawn across its gaps
    relative: bool
    seasonality: int
    period: Any  # an int, or None if no candidate has a season
    size: int
    seen: Floats | None  # 1 at an observation and 0 in a gap; None if there are no gaps
    n: int  # the observations


class Weighed(NamedTuple):
    """What one step adds to the normal equations and the deviance."""

    weight: Lanes  # of its error and its columns
    response: Lanes
    ones: Lanes  # a column times this is the derivative of the log of the forecast
    divisor: Lanes


@inlined
def in_each_lane(number: float, like: Lanes) -> Lanes:
    """A number in as many lanes as another vector has."""
    return where(like > 0, number, number)


@inlined
def weigh(error: Lanes, forecast: Lanes, relative: bool) -> Weighed:
    """An error relative to a forecast that is not positive makes the whole point invalid."""
    one = in_each_lane(1, forecast)
    weight = where(forecast > 0, 1 / forecast, math.nan) if relative else one
    scaled = error * weight
    return Weighed(weight, fma(scaled, scaled, scaled) if relative else scaled, one, forecast)


@inlined
def weigh_beside_gaps(
    error: Lanes, forecast: Lanes, relative: bool, variance: Lanes, seen: float
) -> Weighed:
    """The same for an error whose variance is a multiple of the usual, or that is not seen."""
    deviation = divisor = sqrt(variance)
    if relative:
        divisor = where(forecast > 0, forecast * deviation, math.nan)
    weight, ones = seen / divisor, deviation * (1.0 if relative else 0.0)
    scaled = error * weight
    return Weighed(weight, fma(scaled * ones, scaled, scaled), ones, fma(divisor, seen, 1 - seen))
