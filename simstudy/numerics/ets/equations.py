"""The ETS state equations (Hyndman, Koehler, Ord and Snyder 2008), for floats or lanes.

Written in terms of the error y - forecast, they are the same for additive and multiplicative
errors. A form without a trend has beta = 0, phi = 1 and slope 0; one without a season has
gamma = 0 and one seasonal state, which is 0.
"""

from typing import NamedTuple

from simstudy.numerics.lanes import Lanes, fma, inlined


class Smoothing(NamedTuple):
    alpha: Lanes
    beta: Lanes
    gamma: Lanes
    phi: Lanes


class State(NamedTuple):
    """`season` is the seasonal state that belongs to the next observation."""

    level: Lanes
    slope: Lanes
    season: Lanes


class Prediction(NamedTuple):
    """The slope after damping, the level that it leads to, and the one-step forecast."""

    growth: Lanes
    trend: Lanes
    forecast: Lanes


NO_SEASON, ADDITIVE, MULTIPLICATIVE = range(3)
SEASON_CODES = {"N": NO_SEASON, "A": ADDITIVE, "M": MULTIPLICATIVE}


@inlined
def predict(smoothing: Smoothing, state: State, seasonality: int) -> Prediction:
    trend = forecast = fma(smoothing.phi, state.slope, state.level)
    if seasonality == ADDITIVE:
        forecast = trend + state.season
    elif seasonality == MULTIPLICATIVE:
        forecast = trend * state.season
    return Prediction(smoothing.phi * state.slope, trend, forecast)


@inlined
def shocks(
    state: State, prediction: Prediction, error: Lanes, seasonality: int
) -> tuple[Lanes, Lanes]:
    """The error in the units of the trend, and in those of the season."""
    if seasonality == MULTIPLICATIVE:
        relative_error = error / prediction.forecast
        return relative_error * prediction.trend, relative_error * state.season
    return error, error


@inlined
def update(
    smoothing: Smoothing, state: State, prediction: Prediction, error: Lanes, seasonality: int
) -> State:
    trend_shock, season_shock = shocks(state, prediction, error, seasonality)
    return State(
        fma(smoothing.alpha, trend_shock, prediction.trend),
        fma(smoothing.beta, trend_shock, prediction.growth),
        fma(smoothing.gamma, season_shock, state.season),
    )
