"""Running fitted models over series with gaps, and what those leave unknown at the end."""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Booleans, Floats, Integers
from simstudy.numerics.compiling import kernel
from simstudy.numerics.ets.doubt import Doubt, weigh_in
from simstudy.numerics.ets.equations import State, predict, update
from simstudy.numerics.ets.paths import Models, filter_rows, smoothing_in

_ROUNDING = 1e-13  # a doubt that has died away is left with rounding errors of either sign


class Unseen(NamedTuple):
    """What gaps add to each row's filter. Variances are over that of an innovation."""

    variances: Floats  # of each error
    late: Integers  # the missing points after the last observation
    doubts: Floats  # after that observation: the trend's three, then each season's from the next

    def deviations(self, phi: Floats, h: int) -> Floats:
        """Each of h forecasts' response to three independent sources of doubt: (3, rows, h).

        The third is the forecast's own season.
        """
        trend, cross, growth = self.doubts.T[:3]
        level = np.sqrt(np.where(trend > _ROUNDING, trend, 0))
        shared = np.divide(cross, level, out=np.zeros_like(cross), where=level > 0)
        own = np.sqrt(np.maximum(growth - shared * shared, 0))
        steps = np.zeros((len(phi), h))
        steps[:, 1:] = np.repeat(phi[:, None], h - 1, axis=1).cumprod(axis=1).cumsum(axis=1)
        seasons = np.sqrt(np.maximum(self.doubts[:, 3 + np.arange(h) % self.period], 0))
        return np.array([level[:, None] + shared[:, None] * steps, own[:, None] * steps, seasons])

    @property
    def period(self) -> int:
        return self.doubts.shape[1] - 3


def run_over(models: Models, rows: Floats, as_in_r: bool) -> tuple[Floats, Models, Unseen | None]:
    """The one-step forecasts, the models after the last observation, and what gaps add.

    R's rule has no doubt, and starts at the first point rather than the first observation.
    """
    absent = np.isnan(rows)
    if not absent.any():
        return *filter_rows(models, rows), None
    final, period = Models._make(values.copy() for values in models), models.seasons.shape[1]
    late, fitted = absent[:, ::-1].argmin(axis=1), np.full(rows.shape, np.nan)
    unseen = Unseen(np.ones(rows.shape), late, np.zeros((len(rows), 3 + period)))
    first = absent.argmin(axis=1) * (not as_in_r)
    uncertain = (absent.sum(axis=1) > first + late) & (not as_in_r)
    _advance(final, np.ascontiguousarray(rows), first, uncertain, fitted, unseen)
    due = (np.arange(period) + (rows.shape[1] - first - late)[:, None]) % period
    for seasons in (final.seasons, unseen.doubts[:, 3:]):
        seasons[:] = np.take_along_axis(seasons, due, axis=1)
    return fitted, final, unseen


@kernel
def _advance(
    models: Models, rows: Floats, first: Integers, uncertain: Booleans, fitted: Floats, out: Unseen
) -> None:
    period = models.seasons.shape[1]
    for row in range(len(rows)):
        smoothing, seasonality = smoothing_in(models, row), models.seasonality[row]
        level, slope, seasons = models.level[row], models.slope[row], models.seasons[row]
        gains, doubts = smoothing, out.doubts[row]
        for t in range(first[row], rows.shape[1] - out.late[row]):
            season, seen = (t - first[row]) % period, not math.isnan(rows[row, t])
            if uncertain[row]:
                doubt = Doubt(doubts[0], doubts[1], doubts[2], doubts[3 + season])
                gains, out.variances[row, t], doubt = weigh_in(smoothing, doubt, 1.0 * seen)
                doubts[0], doubts[1], doubts[2], doubts[3 + season] = doubt
            state = State(level, slope, seasons[season])
            prediction = predict(gains, state, seasonality)
            fitted[row, t] = prediction.forecast
            error = rows[row, t] - prediction.forecast if seen else 0.0
            level, slope, seasons[season] = update(gains, state, prediction, error, seasonality)
        models.level[row], models.slope[row] = level, slope
