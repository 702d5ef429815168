"""A fixed seasonal pattern, estimated from steps so that a wandering level does no harm."""

import numpy as np

from simstudy.core.arrays import Floats


def mean_steps(rows: Floats, period: int) -> Floats:
    """The mean step out of each season, for each row."""
    steps = np.diff(rows)
    count, m = steps.shape
    by_cycle = np.pad(steps, ((0, 0), (0, -m % period))).reshape(count, -1, period)
    return by_cycle.sum(axis=1) / np.bincount(np.arange(m) % period)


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

    It is von Neumann's ratio for steps that lie a cycle apart, once the fixed pattern is removed
    from three or more cycles.
    """
    steps = np.diff(adjusted)
    steps -= steps.mean(axis=1, keepdims=True)
    m = steps.shape[1]
    cycles, squares = m / period, np.square(steps).sum(axis=1)
    changes = np.square(steps[:, period:] - steps[:, :-period]).sum(axis=1)
    with np.errstate(invalid="ignore"):  # a series with no noise
        correlation = 1 - changes / (2 * squares)
        neighbours = (steps[:, 1:] * steps[:, :-1]).sum(axis=1) / squares
    variance = (cycles - 2) / (cycles**2 - 1) / period
    return correlation / np.sqrt(variance * (1 + 2 * neighbours**2))  # Bartlett's formula
