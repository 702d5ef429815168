"""Running models whose parameters are known: over data, or forward from shocks."""

from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Booleans, Floats, Integers
from simstudy.numerics.compiling import kernel
from simstudy.numerics.ets.equations import Smoothing, State, predict, update
from simstudy.numerics.lanes import inlined


class Models(NamedTuple):
    """A model for each row, at some time. `seasons` starts with that of the next observation."""

    relative: Booleans
    seasonality: Integers
    alpha: Floats
    beta: Floats
    gamma: Floats
    phi: Floats
    level: Floats
    slope: Floats
    seasons: Floats

    def take(self, rows: Integers) -> "Models":
        return Models._make(values[rows] for values in self)


def filter_rows(models: Models, rows: Floats) -> tuple[Floats, Models]:
    """The one-step forecasts of each row, and the models at its end."""
    forecasts, models = rows.copy(), Models._make(values.copy() for values in models)
    _advance(models, forecasts, True)
    if due := rows.shape[1] % models.seasons.shape[1]:
        models.seasons[:] = np.roll(models.seasons, -due, axis=1)
    return forecasts, models


def generate(models: Models, which: Integers, shocks: Floats) -> Floats:
    """Turn each row of shocks into the series that they give under the model named in `which`."""
    _advance(models.take(which), shocks, False)
    return shocks


@inlined
def smoothing_in(models: Models, row: int) -> Smoothing:
    return Smoothing(models.alpha[row], models.beta[row], models.gamma[row], models.phi[row])


@kernel
def _advance(models: Models, values: Floats, observed: bool) -> None:
    """Update the states, and replace observations by forecasts, or else shocks by observations."""
    period = models.seasons.shape[1]
    for row in range(len(values)):
        smoothing, seasonality = smoothing_in(models, row), models.seasonality[row]
        level, slope, seasons = models.level[row], models.slope[row], models.seasons[row]
        season = 0
        for t in range(values.shape[1]):
            state = State(level, slope, seasons[season])
            prediction = predict(smoothing, state, seasonality)
            if observed:
                error = values[row, t] - prediction.forecast
                values[row, t] = prediction.forecast
            else:
                error = values[row, t] * (prediction.forecast if models.relative[row] else 1.0)
                values[row, t] = prediction.forecast + error
            level, slope, seasons[season] = update(smoothing, state, prediction, error, seasonality)
            season = season + 1 if season + 1 < period else 0
        models.level[row], models.slope[row] = level, slope
