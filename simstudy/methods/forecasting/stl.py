"""Seasonal-trend decomposition by loess (Cleveland, Cleveland, McRae and Terpenning 1990).

It has the windows of R's `mstl`. Searches start from its results, so it is written here, where it
has the same bits on every machine.
"""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics.compiling import kernel
from simstudy.numerics.lanes import borrowing

_SEASONAL_WINDOW = 11  # in periods; a local mean, not a line, is fitted there
_PASSES, _ROBUST_PASSES = 2, 16  # as in R's `stl`
_SPARSENESS = 10  # loess is evaluated about this many times in a window, and joined by lines
_NEARLY = 0.001  # as in R, a distance this near either end of its range counts as that end


def decompose(rows: Floats, period: int, robust: bool = False) -> tuple[Floats, Floats]:
    """The season and the trend of each row, which must be longer than two periods."""
    season, trend = np.zeros((2, *rows.shape))
    weights = np.ones(rows.shape)
    for done in range(_ROBUST_PASSES if robust else _PASSES):
        if robust and done:
            weights = _bisquare(np.abs(rows - (season + trend)))
        _refine(rows, weights, period, season, trend)
    return season, trend


def _bisquare(sizes: Floats) -> Floats:
    """Weights that reach zero at six times the median residual."""
    reach = 6 * np.median(sizes, axis=1, keepdims=True)
    shares = np.divide(sizes, reach, out=np.sign(sizes), where=reach > 0)
    shares = np.where(shares <= _NEARLY, 0, np.where(shares > 1 - _NEARLY, 1, shares))
    return np.square(1 - np.square(shares))


@kernel
def _refine(rows: Floats, weights: Floats, period: int, season: Floats, trend: Floats) -> None:
    """One pass of the paper's inner loop."""
    n, longest = rows.shape[1], rows.shape[1] + 2 * period
    trend_window = math.ceil(1.5 * period / (1 - 1.5 / _SEASONAL_WINDOW)) | 1
    cycles, work, smooth, even = np.empty(longest), np.empty(longest), np.empty(n), np.ones(n)
    for row in range(len(rows)):
        y, weight = rows[row], weights[row]
        for first in range(period):  # each season's values, smoothed and carried a step each way
            k = (n - 1 - first) // period + 1
            values, shares = work[:k], work[k : 2 * k]
            for i in range(k):
                t = first + i * period
                values[i], shares[i] = y[t] - trend[row, t], weight[t]
            _loess(values, shares, _SEASONAL_WINDOW, False, smooth)
            for i in range(k):
                cycles[first + (i + 1) * period] = smooth[i]
            for beyond, nearest in ((-1, 0), (k, k - 1)):
                cycles[first + (beyond + 1) * period] = _local_fit(
                    values, shares, _SEASONAL_WINDOW, False, beyond, smooth[nearest]
                )
        _moving_average(cycles, period, work)
        _moving_average(work[: n + period + 1], period, work)
        _moving_average(work[: n + 2], 3, work)
        _loess(work[:n], even, period | 1, True, smooth)
        for t in range(n):
            season[row, t] = cycles[period + t] - smooth[t]
            work[t] = y[t] - season[row, t]
        _loess(work[:n], weight, trend_window, True, trend[row])


@borrowing
def _moving_average(x: Floats, width: int, out: Floats) -> None:
    """`out` may be x itself."""
    total = 0.0
    for t in range(len(x)):
        total += x[t]
        if t >= width - 1:
            out[t - width + 1], total = total / width, total - x[t - width + 1]


@borrowing
def _loess(y: Floats, weights: Floats, window: int, sloped: bool, out: Floats) -> None:
    jump, last = -(-window // _SPARSENESS), 0
    out[0] = _local_fit(y, weights, window, sloped, 0, y[0])
    while last < len(y) - 1:
        at = min(last + jump, len(y) - 1)
        out[at] = _local_fit(y, weights, window, sloped, at, y[at])
        for t in range(last + 1, at):
            out[t] = out[last] + (out[at] - out[last]) * (t - last) / (at - last)
        last = at


@borrowing
def _local_fit(
    y: Floats, weights: Floats, window: int, sloped: bool, at: int, otherwise: float
) -> float:
    """A mean or line under tricube weights, at one point; `otherwise` if those are all zero."""
    n = len(y)
    left = max(min(at - window // 2, n - window), 0)
    right = min(left + window, n) - 1
    per_step = 1 / (max(at - left, right - at) + max(window - n, 0) // 2)
    total = time = squares = level = cross = 0.0
    for t in range(left, right + 1):
        share = abs(t - at) * per_step
        share = 0.0 if share <= _NEARLY else 1.0 if share > 1 - _NEARLY else share
        rest = 1 - share * share * share
        weight = rest * rest * rest * weights[np.uint64(t)]
        moment = weight * (t - at)
        total, time, squares = total + weight, time + moment, squares + moment * (t - at)
        level, cross = level + weight * y[np.uint64(t)], cross + moment * y[np.uint64(t)]
    if not total > 0:
        return otherwise
    time, level = time / total, level / total
    spread = squares / total - time * time
    if sloped and math.sqrt(spread) > _NEARLY * (n - 1):  # else the times cannot support a line
        return level - time * (cross / total - time * level) / spread
    return level
