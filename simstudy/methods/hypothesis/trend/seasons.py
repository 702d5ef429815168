"""A fixed seasonal pattern, estimated from steps so that a wandering level does no harm."""

import numpy as np

from simstudy import compiled
from simstudy.core.arrays import Floats
from simstudy.numerics import ols

_UNSEEN = 1e-5  # a weight that settles the steps of a season that is never seen, and moves no other


def mean_steps(rows: Floats, period: int) -> Floats:
    """The mean step out of each season, for each row."""
    steps = np.diff(rows)
    count, m = steps.shape
    by_cycle = np.pad(steps, ((0, 0), (0, -m % period))).reshape(count, -1, period)
    means = by_cycle.sum(axis=1) / np.bincount(np.arange(m) % period)
    for row in np.flatnonzero(np.isnan(means).any(axis=1)):
        means[row] = _mean_steps_across_gaps(rows[row], period)
    return means


@compiled
def _mean_steps_across_gaps(y: Floats, period: int) -> Floats:
    """By weighted least squares: a change over k steps is the sum of their means, with variance k.

    The single steps of each season make one equation, and each gap another.
    """
    seen = np.flatnonzero(~np.isnan(y))
    equations = period + np.sum(np.diff(seen) > 1) + 1
    X, change, row = np.zeros((equations, period)), np.zeros(equations), period
    singles = np.zeros(period)
    for i in range(1, len(seen)):
        start, end = seen[i - 1], seen[i]
        if end == start + 1:
            singles[start % period] += 1
            change[start % period] += y[end] - y[start]
            continue
        for t in range(start, end):
            X[row, t % period] += 1 / np.sqrt(end - start)
        change[row], row = (y[end] - y[start]) / np.sqrt(end - start), row + 1
    for season in range(period):
        X[season, season] = max(np.sqrt(singles[season]), _UNSEEN)
        change[season] /= X[season, season]
    return ols(change, X).coef


def fixed_pattern(rows: Floats, period: int) -> Floats:
    """Each season's level above the mean of them all, from the first point's season on."""
    steps = mean_steps(rows, period)
    levels = np.roll(np.cumsum(steps - steps.mean(axis=1, keepdims=True), axis=1), 1, axis=1)
    return levels - levels.mean(axis=1, keepdims=True)


def without_pattern(rows: Floats, period: int) -> Floats:
    pattern = fixed_pattern(rows, period)
    return rows - np.take(pattern, np.arange(rows.shape[1]) % period, axis=1)


def pattern_movement(adjusted: Floats, period: int) -> Floats:
    """Evidence that the pattern moves: about standard normal if it is fixed, and large if not.

    It is von Neumann's ratio for steps that lie a cycle apart, once the fixed pattern is removed.
    In under three cycles no movement can be seen, and it is 0.
    """
    steps = np.diff(adjusted)
    apart = steps[:, period:] - steps[:, :-period]
    m, pairs = np.isfinite(steps).sum(axis=1), np.isfinite(apart).sum(axis=1)
    enough = np.isfinite(adjusted).sum(axis=1) >= 3 * period
    with np.errstate(all="ignore"):  # a series with no noise, or with too few pairs
        steps = np.nan_to_num(steps - (np.nansum(steps, axis=1) / m)[:, None])
        cycles, squares = pairs / period + 1, np.square(steps).sum(axis=1)
        changes = np.nansum(np.square(apart), axis=1) / pairs
        correlation = 1 - changes / (2 * squares / (m - period))
        neighbours = (steps[:, 1:] * steps[:, :-1]).sum(axis=1) / squares
        variance = (cycles - 2) / (cycles**2 - 1) / period
        movement = correlation / np.sqrt(variance * (1 + 2 * neighbours**2))  # Bartlett's formula
    return np.where(enough & np.isfinite(movement), movement, 0)
