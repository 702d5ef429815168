"""Estimates of the Box-Cox lambda. Neither depends on the units of the series."""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.exponentials import exp_of, log
from simstudy.numerics.sums import ROUNDING


def guerrero(rows: Floats, block: int, lower: float, upper: float) -> Floats:
    """The lambda for which deviation / mean^(1 - lambda) varies least over the last full blocks."""
    means, deviations = _summarise_blocks(rows, block)
    return _of_observed(log(means), deviations, lower, upper)


def maximum_likelihood(logs: Floats, lower: float, upper: float) -> Floats:
    """The lambda for which the transformed values are the likeliest normal sample."""
    return _of_observed(logs, np.empty((len(logs), 0)), lower, upper)


def _of_observed(logs: Floats, deviations: Floats, lower: float, upper: float) -> Floats:
    """`_minimise`, without the points or blocks that have a missing value."""
    gappy = np.flatnonzero(np.isnan(logs.min(axis=1)))
    seen = [(row, ~np.isnan(logs[row]), logs[row].copy()) for row in gappy]
    estimates = _minimise(logs, deviations, lower, upper)
    for row, kept, own in seen:
        spreads = deviations[row, kept[: deviations.shape[1]]]
        estimates[row] = _minimise(own[kept][None], spreads[None], lower, upper)[0]
    return estimates


@kernel
def _summarise_blocks(rows: Floats, block: int) -> tuple[Floats, Floats]:
    """Each block's mean, and its deviation relative to that mean."""
    shape = len(rows), rows.shape[1] // block
    means, deviations = np.empty(shape), np.empty(shape)
    for row in range(len(rows)):
        y = rows[row, rows.shape[1] % block :]
        for b in range(shape[1]):
            mean = squares = 0.0
            for t in range(block):
                mean += y[b * block + t]
            mean /= block
            for t in range(block):
                squares += (y[b * block + t] / mean - 1.0) ** 2
            means[row, b] = mean
            deviations[row, b] = math.sqrt(squares) if squares > ROUNDING**2 else 0.0
    return means, deviations


@kernel
def _minimise(logs: Floats, deviations: Floats, lower: float, upper: float) -> Floats:
    """Guerrero's criterion if there are `deviations`, and otherwise the likelihood."""
    estimates = np.empty(len(logs))
    for row in range(len(logs)):
        x = logs[row]
        mean = reach = 0.0
        for value in x:
            mean += value
            reach = max(reach, abs(value - x[0]))
        for t in range(len(x)):
            x[t] -= mean / len(x)
        best = _search(x, deviations[row], lower, upper) if reach > ROUNDING else np.nan
        # When the data say nothing, as a constant series does, leave their shape alone.
        estimates[row] = min(max(1.0, lower), upper) if math.isnan(best) else best
    return estimates


@subroutine
def _search(x: Floats, deviations: Floats, a: float, b: float) -> float:
    """Where the criterion's slope is zero, by Anderson and Bjorck's false position."""
    value_a, slope_a = _criterion(x, deviations, a)
    value_b, slope_b = _criterion(x, deviations, b)
    if math.isnan(slope_a + slope_b):
        return np.nan
    if not slope_a < 0.0 < slope_b:
        return a if value_a < value_b else b
    for _ in range(100):
        step = slope_b * (b - a) / (slope_b - slope_a)
        if abs(step) < 1e-10:
            break
        slope = _criterion(x, deviations, b - step)[1]
        if (slope > 0.0) != (slope_b > 0.0):
            a, slope_a = b, slope_b
        else:
            slope_a *= 1.0 - slope / slope_b if abs(slope) < abs(slope_b) else 0.5
        b, slope_b = b - step, slope
    return b


@subroutine
def _criterion(x: Floats, deviations: Floats, lam: float) -> tuple[float, float]:
    """A value to minimise, and a positive multiple of its slope. `x` holds centred logarithms."""
    total = squares = total_slope = squares_slope = 0.0
    guerrero = len(deviations) > 0
    for t in range(len(x)):
        u = lam * x[t]
        if guerrero:
            z = deviations[t] * exp_of(u)
            slope = z * x[t]
        elif abs(u) < 1e-3:  # the series of the next branch, which would lose its digits
            z = x[t] * (1.0 + u * (1 / 2 + u * (1 / 6 + u / 24)))
            slope = x[t] ** 2 * (1 / 2 + u * (1 / 3 + u * (1 / 8 + u / 30)))
        else:
            power = exp_of(u)
            z = (power - 1.0) * (1.0 / lam)
            slope = (x[t] * power - z) * (1.0 / lam)
        total += z
        squares += z * z
        total_slope += slope
        squares_slope += z * slope
    if guerrero:
        return squares / total**2, squares_slope / squares - total_slope / total
    variance = squares - total**2 / len(x)
    return variance, (squares_slope - total * total_slope / len(x)) / variance
