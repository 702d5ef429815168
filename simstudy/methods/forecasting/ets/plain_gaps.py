"""One step of the filter of `doubt` for a form without a season, with its derivatives.

A search takes thousands of these for each point, so they are arranged for the fewest products, and
so that none waits for the last one's division.
"""

from typing import NamedTuple

from simstudy.methods.forecasting.ets.columns import NUDGE
from simstudy.methods.forecasting.ets.likelihood import ALPHA, BETA, LEVEL, PHI
from simstudy.numerics.ets.doubt import Doubt, weigh_in
from simstudy.numerics.ets.equations import Smoothing
from simstudy.numerics.lanes import Lanes, fma, inlined


class Ratios(NamedTuple):
    """A doubt as numerators over one denominator. An observation changes them all linearly."""

    trend: Lanes
    cross: Lanes
    growth: Lanes
    determinant: Lanes
    variances: Lanes  # the denominator: the product of the errors' variances since the last gap


class Step(NamedTuple):
    gains: Smoothing
    precision: Lanes  # one over the error's variance, or zero in a gap
    doubt: Ratios  # about the next point
    unit: Lanes  # one over that doubt's denominator


class Tangent(NamedTuple):
    """The derivatives along one coordinate of the next forecast, its growth and their doubt."""

    forecast: Lanes
    growth: Lanes
    doubt: Doubt


@inlined
def observe(smoothing: Smoothing, doubt: Ratios) -> Step:
    alpha, beta, gamma, phi = smoothing
    variances, kept = doubt.variances + doubt.trend, 1 - alpha
    of_level, of_slope = kept * doubt.trend, fma(-beta, doubt.trend, doubt.cross)
    unit = 1 / variances
    gains = Smoothing(fma(of_level, unit, alpha), fma(of_slope, unit, beta), gamma, phi)
    slope = fma(-beta, doubt.cross + of_slope, doubt.growth + doubt.determinant)
    growth, with_growth = fma(phi * phi, slope, NUDGE), phi * kept * of_slope
    cross = with_growth + growth
    trend = fma(kept, of_level, with_growth) + cross
    determinant = fma(phi * kept * (phi * kept), doubt.determinant, NUDGE)
    after = Ratios(trend, cross, growth, determinant, variances)
    return Step(gains, doubt.variances * unit, after, unit)


@inlined
def skip(smoothing: Smoothing, doubt: Ratios) -> Step:
    unit, zero = 1 / doubt.variances, smoothing.gamma
    before = Doubt(doubt.trend * unit, doubt.cross * unit, doubt.growth * unit, zero)
    trend, cross, growth, _ = weigh_in(smoothing, before, 0.0)[2]
    after = Ratios(trend, cross, growth, fma(trend, growth, -cross * cross), zero + 1)
    return Step(Smoothing(zero, zero, zero, smoothing.phi), zero, after, zero + 1)


@inlined
def follow(
    coordinate: int, tangent: Tangent, smoothing: Smoothing, step: Step, error: Lanes, slope: Lanes
) -> Tangent:
    """The tangent a step on. `slope` is the state after that step.

    The gains minimise the next doubt, so their own derivatives drop out of its.
    """
    forecast, growth, (trend, cross, own, zero) = tangent
    phi, kept, weighted = smoothing.phi, 1 - step.gains.alpha, error * step.precision
    fall, onward = -phi * step.gains.beta, phi * kept
    if coordinate < LEVEL:
        forecast, growth = fma(trend, weighted, forecast), fma(cross, weighted, growth)
    if coordinate == BETA:
        growth += weighted
    growth = fma(fall, forecast, fma(phi, growth, slope if coordinate == PHI else zero + NUDGE))
    forecast = fma(kept, forecast, growth + weighted if coordinate == ALPHA else growth)
    if coordinate >= LEVEL:
        return Tangent(forecast, growth, tangent.doubt)

    # What the parameter itself adds to the level's covariance with the growth, and to the growth's.
    beta_left = phi * smoothing.beta + fall
    if coordinate == ALPHA:
        to_both, to_growth = beta_left, zero + NUDGE
    elif coordinate == BETA:
        to_both, to_growth = onward - phi * (1 - smoothing.alpha), fma(2 * phi, beta_left, NUDGE)
    else:
        unit = step.unit * (1 / phi)
        to_both = (step.doubt.cross - step.doubt.growth) * unit
        to_growth = step.doubt.growth * (unit + unit)
    of_slope = fma(-step.gains.beta, trend, cross)
    own = fma(phi * phi, fma(-step.gains.beta, cross + of_slope, own), to_growth)
    with_growth = fma(onward, of_slope, to_both)
    cross = with_growth + own
    trend = fma(kept * kept, trend, with_growth + cross)
    if coordinate == ALPHA:
        trend += 2 * (smoothing.alpha - step.gains.alpha)
    return Tangent(forecast, growth, Doubt(trend, cross, own, zero))
