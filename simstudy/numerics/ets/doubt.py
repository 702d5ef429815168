"""What gaps leave unknown about the states, and the Kalman gains that allow for it.

With complete data an ETS model's states are known exactly. A gap hides its errors, so the errors
after it have larger variances, and say more about the states. This filter is exact for additive
errors without a season. A season keeps only its own variance, not its covariances with the other
states; and with multiplicative errors, all variances are relative to the forecast.
"""

from typing import NamedTuple

from simstudy.numerics.ets.equations import Smoothing
from simstudy.numerics.lanes import Lanes, fma, inlined


class Doubt(NamedTuple):
    """The covariances of the parts of the next forecast, over the variance of an innovation."""

    trend: Lanes
    cross: Lanes
    growth: Lanes
    season: Lanes


@inlined
def weigh_in(smoothing: Smoothing, doubt: Doubt, seen: float) -> tuple[Smoothing, Lanes, Doubt]:
    """One step, at a point that is `seen` (1) or missing (0).

    Gives the gains, which take the smoothing parameters' places; the error's variance; and the
    doubt about the next forecast's trend and about this season.
    """
    alpha, beta, gamma, phi = smoothing
    variance = doubt.trend + (doubt.season + 1)
    weight = seen / variance
    # Each new state's covariance with the error.
    of_level, of_slope, of_season = doubt.trend + alpha, doubt.cross + beta, doubt.season + gamma
    gains = Smoothing(of_level * weight, of_slope * weight, of_season * weight, phi)
    level = fma(-of_level, gains.alpha, fma(alpha, alpha, doubt.trend))
    with_growth = phi * fma(-of_level, gains.beta, fma(alpha, beta, doubt.cross))
    growth = phi * phi * fma(-of_slope, gains.beta, fma(beta, beta, doubt.growth))
    season = fma(-of_season, gains.gamma, fma(gamma, gamma, doubt.season))
    cross = with_growth + growth
    return gains, variance, Doubt(level + with_growth + cross, cross, growth, season)
