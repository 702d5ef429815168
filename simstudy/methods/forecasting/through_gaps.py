"""The sums behind the simple forecasters, for series with missing values."""

import math

import numpy as np

from simstudy.core.arrays import Floats, Integers
from simstudy.numerics.compiling import kernel
from simstudy.numerics.lanes import inlined, where


@kernel
def walk_estimates(rows: Floats, lag: int, drift: bool) -> Floats:
    """Each row's slope, sigma, and the steps that it spans, for y(t) = y(t - lag) + slope + e(t).

    A change over k steps has k times the variance of one. Too few changes give NaN.
    """
    found = np.empty((3, len(rows)))
    for row in range(len(rows)):
        y, slope, freedom, steps, squares = rows[row], 0.0, 0, 0, 0.0
        for _ in range(1 + drift):  # the first pass finds the slope
            total, freedom, steps, squares = 0.0, -int(drift), 0, 0.0
            for season in range(lag):
                before, k = np.nan, 0
                for t in range(season, len(y), lag):
                    k += 1
                    if not math.isnan(y[t]):
                        if not math.isnan(before):
                            error = y[t] - before - k * slope
                            squares += error * error if k == 1 else error * error / k
                            total, freedom, steps = total + (y[t] - before), freedom + 1, steps + k
                        before, k = y[t], 0
            if drift:
                slope = total / steps if steps else np.nan
        found[0, row], found[2, row] = slope, steps
        found[1, row] = math.sqrt(squares / freedom) if freedom > 0 else np.nan
    return found


@kernel
def latest(rows: Floats, lag: int) -> tuple[Floats, Integers]:
    """For each of the last `lag` points, the latest value of its season and its age in cycles."""
    values, ages = np.empty((len(rows), lag)), np.zeros((len(rows), lag), np.int64)
    for row in range(len(rows)):
        for season in range(lag):
            t = rows.shape[1] - lag + season
            while t >= lag and math.isnan(rows[row, t]):
                t -= lag
                ages[row, season] += 1
            values[row, season] = rows[row, t]
    return values, ages


@kernel
def average_errors(rows: Floats, window: int) -> tuple[Floats, Floats]:
    """The errors of the mean of the last `window` values that were seen, and its final value."""
    errors, levels = np.full(rows.shape, np.nan), np.full(len(rows), np.nan)
    totals = np.zeros(rows.shape[1] + 1)
    for row in range(len(rows)):
        y, seen, first = rows[row], 0, np.nan
        for t in range(len(y)):
            if not math.isnan(y[t]):
                first = first if seen else y[t]  # so that the running totals keep their digits
                if seen >= window:
                    errors[row, t] = y[t] - first - (totals[seen] - totals[seen - window]) / window
                totals[seen + 1] = totals[seen] + (y[t] - first)
                seen += 1
        if seen >= window:
            levels[row] = first + (totals[seen] - totals[seen - window]) / window
    return errors, levels


@kernel
def means(rows: Floats) -> Floats:
    """Of the values of each row that are not missing."""
    found = np.empty(len(rows))
    for row in range(len(rows)):
        total, count = 0.0, 0
        for value in rows[row]:
            if not math.isnan(value):
                total, count = total + value, count + 1
        found[row] = total / count if count else np.nan
    return found


@inlined
def _if_seen(value: float, term: float) -> float:
    """The term, or 0 in a gap. A branch would be guessed wrong at every gap."""
    return where(math.isnan(value), 0.0, term)


@kernel
def season_regressions(rows: Floats, period: int, trend: bool) -> tuple[Floats, Floats]:
    """Least squares on time and seasons.

    The first result has each season's count, mean time and mean value. The second has the slope,
    its variance in units of the residuals', and their sum of squares.
    """
    seasons, lines = np.empty((3, len(rows), period)), np.zeros((3, len(rows)))
    for row in range(len(rows)):
        y, products, spread, squares = rows[row], 0.0, 0.0, 0.0
        for season in range(period):
            count = times = total = 0.0
            for t in range(season, len(y), period):
                seen = _if_seen(y[t], 1.0)
                count, times, total = count + seen, times + seen * t, total + _if_seen(y[t], y[t])
            centre, mean = times / count, total / count
            seasons[0, row, season], seasons[1, row, season] = count, centre
            seasons[2, row, season] = mean
            for t in range(season, len(y) if trend else 0, period):
                if not math.isnan(y[t]):
                    products += (t - centre) * (y[t] - mean)
                    spread += (t - centre) ** 2
        slope = products / spread if trend else 0.0
        for season in range(period):
            centre, mean = seasons[1, row, season], seasons[2, row, season]
            for t in range(season, len(y), period):
                squares += _if_seen(y[t], (y[t] - mean - slope * (t - centre)) ** 2)
        lines[0, row], lines[1, row], lines[2, row] = slope, 1 / spread if trend else 0.0, squares
    return seasons, lines
