"""Counts and the median of the slopes between pairs of points, in n log n time and linear memory.

A pair's slope is below b just when the pair is out of order in y - b t, and a merge sort counts
such pairs. Only points of the same season make a pair.
"""

import math

import numpy as np

from simstudy.core.arrays import Floats, Integers

_SAME_SLOPE = 1e-14  # slopes that are closer than this, relatively, differ by rounding alone
_RUN = 128  # in so few points, comparing all pairs with vector instructions beats merging

Points = tuple[Floats, Floats, Integers]
"""The values y, season after season; the cycle t of each; and where each season starts and ends."""


def by_season(series: Floats, period: int) -> Points:
    """The points that are not missing."""
    y, t, edges = np.empty(len(series)), np.empty(len(series)), np.zeros(period + 1, np.int64)
    count = 0
    for season in range(period):
        for cycle, value in enumerate(series[season::period]):
            if not math.isnan(value):
                y[count], t[count], count = value, cycle, count + 1
        edges[season + 1] = count
    return y[:count], t[:count], edges


def count_pairs(points: Points) -> tuple[int, int, int, float]:
    """How many pairs fall, tie and rise, and the variance of rises less falls under no trend."""
    y, _, edges = points
    falling, order = _sort_by_residual(points, 0.0)
    pairs, tied, variance = 0, 0, 0.0
    for season in range(len(edges) - 1):
        n, run = edges[season + 1] - edges[season], 1
        pairs += n * (n - 1) // 2
        variance += n * (n - 1.0) * (2 * n + 5) / 18
        for i in range(edges[season], edges[season + 1]):
            if i + 1 < edges[season + 1] and y[order[i + 1]] == y[order[i]]:
                run += 1
            elif run > 1:
                tied += run * (run - 1) // 2
                variance -= run * (run - 1.0) * (2 * run + 5) / 18
                run = 1
    return falling, tied, pairs - falling - tied, variance


def median_slope(points: Points, falling: int, tied: int, rising: int) -> float:
    pairs = falling + tied + rising
    middle, following = _slopes_at(points, (pairs - 1) // 2, falling, tied, pairs)
    if pairs % 2:
        return middle
    if math.isnan(following):
        following = _slopes_at(points, pairs // 2, falling, tied, pairs)[0]
    return (middle + following) / 2


def _slopes_at(
    points: Points, rank: int, falling: int, tied: int, pairs: int
) -> tuple[float, float]:
    """The slope of this rank, counting from 0, and the next or NaN.

    A range of slopes that holds it is narrowed until it has few enough pairs to list.
    """
    if falling <= rank < falling + tied:
        return 0.0, math.nan
    n, (least, most, steepest) = len(points[0]), _guesses(points)
    low, high, below_low, below_high = -steepest, 0.0, 0, falling
    if rank >= falling:
        low, high, below_low, below_high = 0.0, steepest, falling, pairs
    at_low, tries = np.empty(0, np.int64), 0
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
        (below, order), tries = _sort_by_residual(points, b), tries + 1
        if below <= rank:
            low, below_low, at_low = b, below, order
        else:
            high, below_high = b, below
    if not len(at_low):
        at_low = _sort_by_residual(points, low)[1]
    slopes = _slopes_below(points, high, at_low)
    order, place = _merge_sort(slopes)[1], min(rank - below_low, len(slopes) - 1)
    has_next = place + 1 < min(below_high - below_low, len(slopes))
    return slopes[order[place]], slopes[order[place + 1]] if has_next else math.nan


def _guesses(points: Points) -> tuple[float, float, float]:
    """The range of the slopes over half a season's points, and a bound on the size of any slope."""
    y, t, edges = points
    least, most, spread = math.inf, -math.inf, 0.0
    for season in range(len(edges) - 1):
        apart = max((edges[season + 1] - edges[season]) // 2, 1)
        for i in range(edges[season], edges[season + 1]):
            spread = max(spread, abs(y[i] - y[0]))
            if i - apart >= edges[season]:
                slope = (y[i] - y[i - apart]) / (t[i] - t[i - apart])
                least, most = min(least, slope), max(most, slope)
    return least, most, 4 * spread


def _residuals(points: Points, b: float) -> Floats:
    """At b = 0 they are y itself, so that ties are exact. Elsewhere the level is taken out."""
    y, t, edges = points
    residuals = np.empty(len(y))
    for season in range(len(edges) - 1):
        for i in range(edges[season], edges[season + 1]):
            residuals[i] = y[i] - (y[edges[season]] if b else 0.0) - b * t[i]
    return residuals


def _sort_by_residual(points: Points, b: float) -> tuple[int, Integers]:
    """How many pairs have a slope below b, and the order of each season's points."""
    residuals, edges, below = _residuals(points, b), points[2], 0
    order = np.empty(len(residuals), np.int64)
    for season in range(len(edges) - 1):
        start, end = edges[season], edges[season + 1]
        disorder, own = _merge_sort(residuals[start:end])
        below += disorder
        for i in range(end - start):
            order[start + i] = start + own[i]
    return below, order


def _slopes_below(points: Points, b: float, order: Integers) -> Floats:
    """The slopes of the pairs that change places when `order` is sorted again, for this b."""
    y, t, edges = points
    residuals, slopes, count = _residuals(points, b), np.empty(len(y)), 0
    for season in range(len(edges) - 1):
        start = edges[season]
        for place in range(start, edges[season + 1]):  # an insertion sort meets each such pair once
            i, j = order[place], place
            while j > start and residuals[i] < residuals[order[j - 1]] and count < len(slopes):
                other = order[j - 1]
                slopes[count] = (y[i] - y[other]) / (t[i] - t[other])
                order[j], count, j = other, count + 1, j - 1
            order[j] = i
    return slopes[:count]


def _merge_sort(keys: Floats) -> tuple[int, Integers]:
    """How many pairs are out of order, and the positions of the keys from the least."""
    n, disorder = len(keys), 0
    order, merged = np.empty(n, np.int64), np.empty(n, np.int64)
    for start in range(0, n, _RUN):
        run = keys[start : start + _RUN]
        for i in range(len(run)):
            earlier = later = 0
            for j in range(len(run)):
                earlier += (j < i) & (run[j] <= run[i])
                later += (j > i) & (run[j] < run[i])
            order[start + earlier + later], disorder = start + i, disorder + later
    width = _RUN
    while width < n:
        for start in range(0, n, 2 * width):
            middle, end = min(start + width, n), min(start + 2 * width, n)
            left, right = start, middle
            for place in range(start, end):
                if left == middle or (right < end and keys[order[right]] < keys[order[left]]):
                    merged[place], right = order[right], right + 1
                    disorder += middle - left
                else:
                    merged[place], left = order[left], left + 1
        order, merged, width = merged, order, 2 * width
    return disorder, order
