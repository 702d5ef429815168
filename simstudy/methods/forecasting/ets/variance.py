"""Exact forecast variances for every form, in time proportional to the horizon.

They equal those of Hyndman et al. (2008, ch. 6), and come from carrying the covariances of the
states forward. Only one seasonal state enters a forecast, so those between seasons are not needed.
"""

from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.ets.equations import MULTIPLICATIVE
from simstudy.numerics.ets.paths import Models, smoothing_in


class Moments(NamedTuple):
    """Second moments of a level and a slope."""

    level: float
    cross: float
    slope: float


@kernel
def forecast_variances(models: Models, noise: Floats, mean: Floats) -> Floats:
    """The variance about each point forecast in `mean`, given each row's innovation variance."""
    variances = np.empty(mean.shape)
    for row in range(len(mean)):
        if models.seasonality[row] == MULTIPLICATIVE:
            for season in range(min(models.seasons.shape[1], mean.shape[1])):
                _multiplicative_season(models, row, season, noise[row], variances[row])
        else:
            _linear(models, row, noise[row], mean[row], variances[row])
    return variances


@subroutine
def _transform(moments: Moments, a: float, b: float, c: float, d: float) -> Moments:
    """The moments of (a level + b slope, c level + d slope)."""
    level, cross, slope = moments
    return Moments(
        a * a * level + 2 * a * b * cross + b * b * slope,
        a * c * level + (a * d + b * c) * cross + b * d * slope,
        c * c * level + 2 * c * d * cross + d * d * slope,
    )


@subroutine
def _add_square(moments: Moments, weight: float, level: float, slope: float) -> Moments:
    return Moments(
        moments.level + weight * level * level,
        moments.cross + weight * level * slope,
        moments.slope + weight * slope * slope,
    )


@subroutine
def _linear(models: Models, row: int, noise: float, mean: Floats, variances: Floats) -> None:
    """Each error is uncorrelated with the states before it, and adds to them linearly."""
    alpha, beta, gamma, phi = smoothing_in(models, row)
    period = models.seasons.shape[1]
    with_level, with_slope, of_season = np.zeros(period), np.zeros(period), np.zeros(period)
    covariance = Moments(0.0, 0.0, 0.0)
    for t in range(len(mean)):
        covariance = _transform(covariance, 1.0, phi, 0.0, phi)
        for season in range(period):
            with_slope[season] *= phi
            with_level[season] += with_slope[season]
        season = t % period
        of_forecast = covariance.level + 2 * with_level[season] + of_season[season]
        of_error = noise * (mean[t] * mean[t] + of_forecast) if models.relative[row] else noise
        variances[t] = of_forecast + of_error
        covariance = _add_square(covariance, of_error, alpha, beta)
        with_level[season] += alpha * gamma * of_error
        with_slope[season] += beta * gamma * of_error
        of_season[season] += gamma * gamma * of_error


@subroutine
def _multiplicative_season(
    models: Models, row: int, season: int, noise: float, variances: Floats
) -> None:
    """The horizons of one season, from the moments of level and slope times its factor.

    With a normal error e, a step multiplies that pair by a quadratic in e. Its parts in 1, e and
    e^2 - noise are uncorrelated.
    """
    alpha, beta, gamma, phi = smoothing_in(models, row)
    factor, period = models.seasons[row, season], models.seasons.shape[1]
    level, slope = models.level[row] * factor, models.slope[row] * factor
    covariance = Moments(0.0, 0.0, 0.0)
    for t in range(len(variances)):
        level, slope = level + phi * slope, phi * slope
        covariance = _transform(covariance, 1.0, phi, 0.0, phi)
        raw = _add_square(covariance, 1.0, level, slope)
        due = 0.0
        if t % period == season:
            variances[t] = covariance.level + noise * raw.level
            due = gamma
        drift = due * noise
        steady = _transform(covariance, 1 + drift * alpha, 0.0, drift * beta, 1.0)
        linear = _transform(raw, alpha + due, 0.0, beta, due)
        covariance = Moments(
            steady.level + noise * linear.level,
            steady.cross + noise * linear.cross,
            steady.slope + noise * linear.slope,
        )
        covariance = _add_square(covariance, 2 * drift * drift * raw.level, alpha, beta)
        level, slope = level + drift * alpha * level, slope + drift * beta * level
