"""The largest t ratio of a regression's last coefficient, over all windows of the sample."""

import math

from simstudy.core.arrays import Floats
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.lanes import Lanes, Table, broadcast, inlined, new_table, where
from simstudy.numerics.sums import ROUNDING

_WIDTH = 16  # starts that are followed side by side


@subroutine
def largest_t(data: Floats, starts: int, shortest: int) -> tuple[float, int, int]:
    """With that window's first and last row, or -inf if no window has any noise.

    A row of `data` holds the regressors and then y, all within about 1. Windows begin at any of
    the first `starts` rows, and hold at least `shortest`.
    """
    m, k = len(data), data.shape[1] - 1
    row, factor = new_table(k + 1, _WIDTH), new_table((k + 1) * (k + 1), _WIDTH)
    lanes = new_table(3, _WIDTH)
    largest, first, last = -math.inf, 0, 0
    for earliest in range(0, starts, _WIDTH):
        for lane in range(_WIDTH):
            lanes[0, lane] = earliest + lane if earliest + lane < starts else m
        for place in range((k + 1) * (k + 1)):
            factor[place] = 0.0
        start, best, end = lanes[0], broadcast(-math.inf, _WIDTH), broadcast(0.0, _WIDTH)
        for t in range(earliest, m):
            for j in range(k + 1):
                row[j] = data[t, j]
            count = (t + 1) - start
            slope, precision, ssr = _add_row(factor, row, k, where(count > 0, 1.0, 0.0))
            signed_square = where(slope < 0, -slope, slope) * slope * precision * (count - k) / ssr
            wins = (count >= shortest) & (ssr > count * ROUNDING**2) & (signed_square > best)
            best, end = where(wins, signed_square, best), where(wins, t, end)
        lanes[1], lanes[2] = best, end
        for lane in range(_WIDTH):
            if lanes[1, lane] > largest:
                largest, first, last = lanes[1, lane], earliest + lane, int(lanes[2, lane])
    return math.copysign(math.sqrt(abs(largest)), largest), first, last


@inlined
def _add_row(factor: Table, row: Table, k: int, weight: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Gentleman's (1973) Givens rotations without square roots, for a fit in each lane.

    Entry (i, i) of `factor` is what the earlier variables leave of variable i's sum of squares, and
    (i, j) is the slope of j on that part of i. Returns the last regressor's of each, and the ssr.
    """
    for i in range(k):
        diagonal, x = i * (k + 2), row[i]
        squares = factor[diagonal] + weight * x * x
        inverse = 1 / squares
        kept = where(squares > 0, factor[diagonal] * inverse, 1.0)
        gain = where(squares > 0, weight * x * inverse, 0.0)
        factor[diagonal], weight = squares, weight * kept
        for j in range(i + 1, k + 1):
            slope, value = factor[diagonal + j - i], row[j]
            factor[diagonal + j - i], row[j] = kept * slope + gain * value, value - x * slope
    last = k * (k + 2)
    factor[last] += weight * row[k] * row[k]
    return factor[last - k - 1], factor[last - k - 2], factor[last]
