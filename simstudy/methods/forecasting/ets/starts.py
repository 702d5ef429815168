"""Where the searches start: the heuristics of Hyndman et al. (2008, section 2.6.1)."""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.ets.bounds import HIGHEST, HIGHEST_PHI, LOWEST, LOWEST_PHI
from simstudy.methods.forecasting.ets.likelihood import (
    ALPHA,
    BETA,
    DAMPED,
    GAMMA,
    LEVEL,
    NO_TREND,
    PHI,
    SEASON,
    SLOPE,
    TREND_CODES,
    Problem,
)
from simstudy.methods.forecasting.interpolation import interpolate, regress_on, waves
from simstudy.numerics.ets.equations import MULTIPLICATIVE, NO_SEASON

# These, and the shares of each range at which the smoothing parameters start, are R's.
SMALLEST_FACTOR = 0.01
FIRST_POINTS = 10


def starting_points(problem: Problem, sloped: bool = True) -> Floats:
    """A point for each row and form. The states lie on a line through the first points."""
    period = problem.period
    rows = interpolate(problem.rows, period) if problem.gappy else problem.rows
    points = np.zeros((*problem.wanted.shape, SEASON + period - 1))
    points[..., :LEVEL] = _smoothing_by_trend(period)[problem.trends]
    head = rows[:, : max(FIRST_POINTS, 2 * period)]
    if problem.seasonality != NO_SEASON:
        with np.errstate(all="ignore"):  # factors are computed for unwanted rows too
            head, seasons = _adjust(rows, head.shape[1], period, problem.seasonality)
        points[..., SEASON:] = seasons[:, None]
    length = head.shape[1]
    points[..., LEVEL] = mean = head.sum(axis=1, keepdims=True) / length
    if sloped:
        slope = ((head - mean) * _slope_weights(length)).sum(axis=1, keepdims=True)
        points[..., SLOPE] = slopes = (problem.trends != NO_TREND) * slope
        points[..., LEVEL] -= slopes * ((length + 1) / 2)
        if problem.gappy and period == 1:  # R fills gaps only to find a season
            time = np.arange(1.0, length + 1)
            lines = regress_on(np.array([np.ones(length), time]), problem.rows[:, :length].copy())
            found = np.isfinite(lines[:, :1]) & (problem.trends != NO_TREND)
            points[found, LEVEL:SEASON] = lines[found.nonzero()[0]]
    return points


@functools.cache
def _smoothing_by_trend(period: int) -> Floats:
    table = np.zeros((len(TREND_CODES), LEVEL))
    table[:, ALPHA] = alpha = LOWEST + 0.2 * (HIGHEST - LOWEST) / period
    table[:, BETA], table[NO_TREND, BETA] = LOWEST + 0.1 * (alpha - LOWEST), 0
    table[:, GAMMA] = LOWEST + 0.05 * (1 - alpha - LOWEST) if period > 1 else 0
    table[:, PHI], table[DAMPED, PHI] = 1, LOWEST_PHI + 0.99 * (HIGHEST_PHI - LOWEST_PHI)
    return table


@functools.cache
def _slope_weights(length: int) -> Floats:
    time = np.arange(length) - (length - 1) / 2
    return time / np.square(time).sum()


def _adjust(rows: Floats, length: int, period: int, seasonality: int) -> tuple[Floats, Floats]:
    """The first points with the season taken out, and the free seasonal states."""
    remove = np.divide if seasonality == MULTIPLICATIVE else np.subtract
    if rows.shape[1] < 3 * period:
        pattern = remove(rows, _line_beside_wave(rows, period))[:, :length]
    else:
        pattern = _decompose(rows, period, remove)[:, np.arange(length) % period]
    if seasonality != MULTIPLICATIVE:
        return rows[:, :length] - pattern, pattern[:, 1:period]
    pattern = np.maximum(pattern, SMALLEST_FACTOR)
    free = np.ascontiguousarray(pattern[:, 1:period])
    total = free.sum(axis=1, keepdims=True)
    # The factor of the first season, which is what the others leave, must not be negative.
    free = np.where(total > period, free / (total + SMALLEST_FACTOR * (period - 1)), free)
    return rows[:, :length] / pattern, free


def _decompose(rows: Floats, period: int, remove: np.ufunc) -> Floats:
    """Each season's mean deviation from a centred moving average, normalised."""
    average = sliding_window_view(rows, period, axis=1).sum(axis=2) / period
    if period % 2 == 0:
        average = (average[:, 1:] + average[:, :-1]) / 2
    first = period // 2
    detrended = remove(rows[:, first : first + average.shape[1]], average)
    figure = np.empty((len(rows), period))
    for season in range(period):
        values = np.ascontiguousarray(detrended[:, (season - first) % period :: period])
        figure[:, season] = values.sum(axis=1) / values.shape[1]
    return remove(figure, figure.mean(axis=1, keepdims=True))


def _line_beside_wave(rows: Floats, period: int) -> Floats:
    """The straight line in a regression on time and one Fourier pair."""
    time = np.arange(1.0, rows.shape[1] + 1)
    terms = np.vstack([np.ones(len(time)), time, waves(len(time), period, 1)])
    line = regress_on(terms, np.ascontiguousarray(rows))
    return line[:, :1] + line[:, 1:2] * time
