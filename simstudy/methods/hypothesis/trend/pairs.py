"""Counts and the median of the slopes between pairs of points, in n log n time and linear memory.

A pair's slope is below b just when the pair is out of order in y(t) - b t, and a merge sort counts
such pairs. Only points that are whole periods apart make a pair, and t counts those periods.
"""

import math

import numpy as np

from simstudy.core.arrays import Floats, Integers
from simstudy.numerics.compiling import subroutine

_SAME_SLOPE = 1e-14


@subroutine
def count_pairs(y: Floats, period: int) -> tuple[int, int, int, float]:
    """How many pairs fall, tie and rise, and the variance of rises less falls under no trend."""
    order, pairs, tied, variance = np.empty(len(y), np.int64), 0, 0, 0.0
    falling, first = _sort_by_residual(y, period, 0.0, order), 0
    for season in range(period):
        n, run = len(y[season::period]), 1
        pairs += n * (n - 1) // 2
        variance += n * (n - 1.0) * (2 * n + 5) / 18
        for i in range(first, first + n):
            if i + 1 < first + n and y[order[i + 1]] == y[order[i]]:
                run += 1
            else:
                tied += run * (run - 1) // 2
                variance -= run * (run - 1.0) * (2 * run + 5) / 18
                run = 1
        first += n
    return falling, tied, pairs - falling - tied, variance


@subroutine
def median_slope(y: Floats, period: int, falling: int, tied: int, rising: int) -> float:
    pairs = falling + tied + rising
    middle, following = _slopes_at(y, period, (pairs - 1) // 2, falling, tied, pairs)
    if pairs % 2:
        return middle
    if math.isnan(following):
        following = _slopes_at(y, period, pairs // 2, falling, tied, pairs)[0]
    return (middle + following) / 2


@subroutine
def _slopes_at(
    y: Floats, period: int, rank: int, falling: int, tied: int, pairs: int
) -> tuple[float, float]:
    """The slope of this rank, counting from 0, and the next or NaN.

    A range of slopes that holds it is narrowed until it has few enough pairs to list.
    """
    n = len(y)
    if falling <= rank < falling + tied:
        return 0.0, math.nan
    least, most, steepest = _guesses(y, period)
    low, high, below_low, below_high = -steepest, 0.0, 0, falling
    if rank >= falling:
        low, high, below_low, below_high = 0.0, steepest, falling, pairs
    at_low, order = np.empty(n, np.int64), np.empty(n, np.int64)
    sorted_at_low, tries = False, 0
    while below_high - below_low > n:
        if high - low <= _SAME_SLOPE * max(-low, high):
            return low, math.nan
        # Aim a little past the rank, so that the end which is further off moves in.
        aim = rank + (n / 4 if below_high - rank > rank - below_low else -n / 4)
        b = low + (high - low) * (aim - below_low) / (below_high - below_low)
        if low < most < high or low < least < high:
            b = most if low < most < high else least
        elif tries % 4 == 3 or not low < b < high:
            b = (low + high) / 2
        below, tries = _sort_by_residual(y, period, b, order), tries + 1
        if below <= rank:
            low, below_low, sorted_at_low = b, below, True
            at_low, order = order, at_low
        else:
            high, below_high = b, below
    if not sorted_at_low:
        _sort_by_residual(y, period, low, at_low)
    slopes = _slopes_below(y, period, high, at_low)
    _merge_sort(slopes, order[: len(slopes)])
    place = min(rank - below_low, len(slopes) - 1)
    return slopes[place], slopes[place + 1] if place + 1 < below_high - below_low else math.nan


@subroutine
def _guesses(y: Floats, period: int) -> tuple[float, float, float]:
    """The range of the slopes over half the series, and a bound on the size of any slope."""
    apart = max(len(y) // period // 2, 1)
    least, most, spread = math.inf, -math.inf, 0.0
    for t in range(len(y)):
        spread = max(spread, abs(y[t] - y[0]))
        if t >= apart * period:
            slope = (y[t] - y[t - apart * period]) / apart
            least, most = min(least, slope), max(most, slope)
    return least, most, 4 * spread


@subroutine
def _residual(y: Floats, period: int, b: float, season: int, cycle: int) -> float:
    """At b = 0 it is y itself, so that ties are exact; elsewhere the level is taken out first."""
    return y[season + cycle * period] - (y[season] if b else 0.0) - b * cycle


@subroutine
def _sort_by_residual(y: Floats, period: int, b: float, order: Integers) -> int:
    """Fill `order` with each season's positions in turn. Returns the pairs with a slope below b."""
    residuals, first, below = np.empty(len(y)), 0, 0
    for season in range(period):
        n = len(y[season::period])
        for cycle in range(n):
            residuals[cycle] = _residual(y, period, b, season, cycle)
            order[first + cycle] = season + cycle * period
        below += _merge_sort(residuals[:n], order[first : first + n])
        first += n
    return below


@subroutine
def _slopes_below(y: Floats, period: int, b: float, order: Integers) -> Floats:
    """The slopes of the pairs that change places when `order` is sorted again, for this b."""
    residuals, slopes, count, first = np.empty(len(y)), np.empty(len(y)), 0, 0
    for season in range(period):
        n = len(y[season::period])
        for i in range(first, first + n):  # an insertion sort, which meets each such pair once
            t, j = order[i], i
            residual = _residual(y, period, b, season, t // period)
            while j > first and residual < residuals[j - 1] and count < len(slopes):
                other = order[j - 1]
                slopes[count] = (y[t] - y[other]) / ((t - other) // period)
                residuals[j], order[j], count, j = residuals[j - 1], other, count + 1, j - 1
            residuals[j], order[j] = residual, t
        first += n
    return slopes[:count]


@subroutine
def _merge_sort(keys: Floats, order: Integers) -> int:
    """Sort the keys in place, and `order` with them. Returns how many pairs were out of order."""
    n, width, disorder = len(keys), 1, 0
    merged_keys, merged_order = np.empty(n), np.empty(n, np.int64)
    while width < n:
        for start in range(0, n, 2 * width):
            middle, end = min(start + width, n), min(start + 2 * width, n)
            left, right, place = start, middle, start
            while left < middle and right < end:
                overtakes = keys[np.uint64(right)] < keys[np.uint64(left)]
                taken = np.uint64(right if overtakes else left)
                merged_keys[np.uint64(place)], merged_order[np.uint64(place)] = (
                    keys[taken],
                    order[taken],
                )
                disorder += (middle - left) * overtakes
                left, right, place = left + 1 - overtakes, right + overtakes, place + 1
            rest = left if left < middle else right
            for i in range(end - place):
                merged_keys[place + i], merged_order[place + i] = keys[rest + i], order[rest + i]
        for i in range(n):
            keys[i], order[i] = merged_keys[i], merged_order[i]
        width *= 2
    return disorder
