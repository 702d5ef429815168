"""The largest Dickey-Fuller t ratio over all windows of a series, with a start in each lane."""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.breaks.nulls import MOST_LAGS
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.conventions import ROUNDING
from simstudy.numerics.lanes import (
    Lanes,
    Table,
    any_lane,
    broadcast,
    fma,
    inlined,
    local_table,
    where,
)
from simstudy.numerics.raw_memory import LINE, line_at

_VARIABLES = MOST_LAGS + 2
_ENTRIES = _VARIABLES * _VARIABLES


@subroutine
def largest_t(y: Floats, lags: int, starts: int, shortest: int) -> tuple[float, int, int]:
    """With that window's first and last observation, or -inf if no window has any noise.

    `y` lies within ±1. Windows begin at any of the first `starts` observations of the regression,
    and hold at least `shortest`. The lanes grow in step, so their windows are equally long.
    """
    if not 0 <= lags <= MOST_LAGS:
        raise ValueError("too many lags")
    m, k = len(y) - 1 - lags, lags + 1
    data = np.zeros((k + 1, m + LINE))  # the lagged differences, the last level, and the change
    for t in range(m):
        for lag in range(lags + 1):
            data[lag - 1 if lag else k, t] = y[t + k - lag] - y[t + lags - lag]
        data[lags, t] = y[t + lags]
    if lags == 0:  # a copy of the search for a constant k keeps its tables in registers
        return _search(data, 1, starts, shortest)
    return _search(data, k, starts, shortest)


@inlined
def _search(data: Floats, k: int, starts: int, shortest: int) -> tuple[float, int, int]:
    m = data.shape[1] - LINE
    row, means = local_table(_VARIABLES, LINE), local_table(_VARIABLES, LINE)
    factor, lanes = local_table(_ENTRIES, LINE), local_table(2, LINE)
    largest, first, last = -math.inf, 0, 0  # `largest` is t times its own size
    for earliest in range(0, starts, LINE):
        for lane in range(LINE):
            lanes[0, lane] = m - (earliest + lane) if earliest + lane < starts else 0
        for place in range((k + 1) * (k + 1)):
            factor[place] = 0.0
        for j in range(k + 1):
            means[j] = line_at(data[j], earliest)
        longest = lanes[0]
        for count in range(2, m - earliest + 1):
            share = 1 / count
            for j in range(k + 1):  # Welford's update, which stands for the constant
                row[j] = line_at(data[j], earliest + count - 1) - means[j]
                means[j] = fma(row[j], share, means[j])
            slope, precision, ssr = _add_row(factor, row, k, broadcast(1 - share, LINE))
            if count < shortest:
                continue
            # Dividing is slow, so it waits for a window that beats the best.
            top = where(slope < 0, -slope, slope) * slope * precision * (count - k - 1)
            wins = (top > largest * ssr) & (longest >= count) & (ssr > count * ROUNDING**2)
            if any_lane(wins):
                lanes[1] = where(wins, top / ssr, -math.inf)
                for lane in range(LINE):
                    if lanes[1, lane] > largest:
                        largest, first = lanes[1, lane], earliest + lane
                        last = first + count - 1
    return math.copysign(math.sqrt(abs(largest)), largest), first, last


@inlined
def _add_row(factor: Table, row: Table, k: int, weight: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Gentleman's (1973) Givens rotations without square roots, for a fit in each lane.

    Entry (i, i) of `factor` is what the earlier variables leave of variable i's sum of squares, and
    (i, j) is the slope of j on that part of i. Returns the last regressor's of each, and the ssr.
    """
    for i in range(k):
        diagonal, x = i * (k + 2), row[i]
        squares = fma(weight * x, x, factor[diagonal])
        inverse = 1 / squares
        kept = where(squares > 0, factor[diagonal] * inverse, 1.0)
        gain = where(squares > 0, weight * x * inverse, 0.0)
        factor[diagonal], weight = squares, weight * kept
        for j in range(i + 1, k + 1):
            slope, value = factor[diagonal + j - i], row[j]
            factor[diagonal + j - i], row[j] = fma(kept, slope, gain * value), fma(-x, slope, value)
    last = k * (k + 2)
    factor[last] = fma(weight * row[k], row[k], factor[last])
    return factor[last - k - 1], factor[last - k - 2], factor[last]
