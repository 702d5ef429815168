"""What both optimisers minimise.

The deviance is n log(sum of squared errors), plus 2 sum log|forecast| when the errors are
relative: minus twice the log-likelihood, without its constant. After a gap, `ml` divides each error
by its larger standard deviation, whose logarithm is counted as a forecast's is.
"""

import math
from typing import NamedTuple

from simstudy.core.arrays import Booleans, Floats, Integers
from simstudy.numerics.elementary import LOG_2, log
from simstudy.numerics.ets.equations import MULTIPLICATIVE, Smoothing
from simstudy.numerics.lanes import Lanes, Mask, Table, fma, inlined, split_exponent, where

# The coordinates of a point in the search. From SEASON on come the seasonal states of the second
# to the last season; that of the first follows from their sum.
GAMMA, ALPHA, BETA, PHI, LEVEL, SLOPE, SEASON = range(7)

NO_TREND, UNDAMPED, DAMPED = range(3)
TREND_CODES = {"N": NO_TREND, "A": UNDAMPED, "Ad": DAMPED}
INVALID = 1e35
"""The deviance of a point outside the region, and of a form that was not fitted."""
_LEAST_SQUARES = 1e-300  # gives a perfect fit a deviance, since a search cannot go on with NaN


class Problem(NamedTuple):
    """Forms with one kind of season, each to be fitted to some rows of a batch."""

    rows: Floats
    perfect: Floats  # for each row, the deviance at which only rounding error is left
    to_win: Floats  # for each row, the lowest deviance plus penalty among earlier forms
    wanted: Booleans  # for each row and form
    relative: Booleans  # for each form, whether its errors are multiplicative
    trends: Integers  # for each form
    penalties: Floats  # for each row and form, what the criterion adds to the deviance
    seasonality: int
    period: int
    # These are True or None. The compiler knows which, and makes no code that None rules out.
    seasonal: bool | None  # whether any candidate has a season, in this problem or another
    gappy: bool | None  # whether the rows have missing values

    def select(self, rows: slice) -> "Problem":
        return self._replace(
            rows=self.rows[rows],
            perfect=self.perfect[rows],
            to_win=self.to_win[rows],
            wanted=self.wanted[rows],
            penalties=self.penalties[rows],
        )


class Sums(NamedTuple):
    """The running parts of the deviance. The divisors' product is `fraction * 2**exponent`."""

    squares: Lanes
    fraction: Lanes
    exponent: Lanes


@inlined
def add_error(sums: Sums, error: Lanes, divisor: Lanes, relative: bool) -> Sums:
    """Count an error, which is already divided. A product saves a logarithm at each step."""
    squares = fma(error, error, sums.squares)
    if not relative:
        return Sums(squares, sums.fraction, sums.exponent)
    fraction, exponent = split_exponent(sums.fraction * divisor)
    return Sums(squares, fraction, sums.exponent + exponent)


@inlined
def add_divisor(sums: Sums, divisor: Lanes) -> Sums:
    """Count a divisor without its error."""
    return Sums(sums.squares, *add_error(sums, divisor, divisor, True)[1:])


@inlined
def deviance(sums: Sums, n: int, relative: bool) -> Lanes:
    value = n * log(sums.squares + _LEAST_SQUARES)
    if relative:
        value += 2 * fma(sums.exponent, LOG_2, log(sums.fraction))
    return where(sums.squares < math.inf, value, INVALID)


@inlined
def smoothing_of(point: Table) -> Smoothing:
    return Smoothing(point[ALPHA], point[BETA], point[GAMMA], point[PHI])


@inlined
def unpack_seasons(point: Table, seasonality: int, period: int, seasons: Table) -> None:
    seasons[0] = period if seasonality == MULTIPLICATIVE else 0
    for season in range(1, period):
        seasons[season] = point[SEASON + season - 1]
        seasons[0] -= seasons[season]


@inlined
def has_negative_factor(point: Table, period: int, scratch: Table) -> Mask:
    unpack_seasons(point, MULTIPLICATIVE, period, scratch)
    negative = scratch[0] < 0
    for season in range(1, period):
        negative = negative | (scratch[season] < 0)
    return negative
