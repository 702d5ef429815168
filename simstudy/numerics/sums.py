"""Scaling, detrending and sums of products: the steps that every test's kernel shares.

Each sum runs in eight or sixteen lanes that are added up at the end, whatever the width of the
processor's registers. So its order, and with it every bit of the result, depends on the length.
"""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics.conventions import ROUNDING as ROUNDING
from simstudy.numerics.conventions import TREND_TERMS as TREND_TERMS
from simstudy.numerics.lanes import borrowing, broadcast, fma, where
from simstudy.numerics.raw_memory import (
    LINE,
    lane_numbers,
    line_at,
    line_sum,
    never_inline,
    running_sums,
    store_line,
)

# A kernel reports each row's status as a position in CAUSES.
WORKED, CONSTANT, PERFECT_FIT, COLLINEAR, NOT_FINITE = range(5)
CAUSES = np.array(
    [
        None,
        "the series is constant",
        "the regression is a perfect fit: the series has no noise beyond rounding error",
        "the regressors are collinear: the series varies too little for these lags and trend",
        "the data have a missing or infinite value",
    ]
)


@borrowing
def dot(a: Floats, a_start: int, b: Floats, b_start: int, count: int) -> float:
    never_inline()
    if count < LINE:
        total = 0.0
        for t in range(count):
            total += a[np.uint64(a_start + t)] * b[np.uint64(b_start + t)]  # unsigned skips a check
        return total
    i, j, a_stop, b_stop = np.int64(a_start), np.int64(b_start), a_start + count, b_start + count
    even = odd = broadcast(0.0, LINE)
    while i + 2 * LINE < a_stop:
        even += line_at(a, i) * line_at(b, j)
        odd += line_at(a, i + LINE) * line_at(b, j + LINE)
        i, j = i + 2 * LINE, j + 2 * LINE
    even += line_at(a, i, a_stop) * line_at(b, j, b_stop)
    odd += line_at(a, i + LINE, a_stop) * line_at(b, j + LINE, b_stop)
    return line_sum(even + odd)


@borrowing
def scale_of(y: Floats) -> float:
    """The power of two that brings `y` within ±1: 0 if it is constant, and NaN if not finite."""
    # The largest of whole numbers is found in vector registers, and that of floats is not.
    bits = np.int64(0)
    for t in range(len(y)):
        size = np.float64(abs(y[t])).view(np.int64)
        bits = size if size > bits else bits
    largest = np.int64(bits).view(np.float64)
    if not largest < math.inf:
        return math.nan
    exponent = (bits >> 52) - 1022
    # From its bits, as `ldexp` is slow; and in two halves, as it may be too small for one exponent.
    power = -exponent if exponent > -1000 else 1000
    factor = np.int64((1023 + (power >> 1)) << 52).view(np.float64)
    factor *= np.int64((1023 + power - (power >> 1)) << 52).view(np.float64)
    for t in range(1, len(y)):
        if abs(y[t] * factor - y[0] * factor) > ROUNDING:
            return factor
    return 0.0


@borrowing
def rescale(y: Floats, out: Floats) -> float:
    """Put `y` times its `scale_of` in `out`, and return that."""
    factor = scale_of(y)
    for t in range(len(y)):
        out[t] = y[t] * factor
    return factor


@borrowing
def detrend(x: Floats, terms: int) -> float:
    """Remove nothing, the mean or the least-squares line in place. Returns the mean removed."""
    return detrend_into(x, 1.0, terms, x) if terms else 0.0


@borrowing
def detrend_into(y: Floats, factor: float, terms: int, out: Floats) -> float:
    """The same for `y` times a factor, with the result in `out`."""
    never_inline()
    n, whole = len(y), len(y) - len(y) % LINE
    middle, first, chord, mean, slope = (n - 1) / 2, 0.0, 0.0, 0.0, 0.0
    if terms:
        # Taking out the chord first keeps a large level or slope from swamping the sums.
        first = y[0] * factor
        chord = (y[n - 1] * factor - first) / (n - 1) if terms == 2 else 0.0
        total, moment = _sum_and_moment(y, factor, first, chord, middle)
        mean, slope = total / n, 12 * moment / (n * (n * n - 1.0)) if terms == 2 else 0.0
    time = lane_numbers()
    for t in range(0, whole, LINE):
        line = fma(-chord, time, line_at(y, t) * factor - first)
        store_line(out, t, line - fma(slope, time - middle, mean))
        time += LINE
    for t in range(whole, n):
        out[t] = fma(-chord, t, y[t] * factor - first) - fma(slope, t - middle, mean)
    return first + chord * middle + mean


@borrowing
def _sum_and_moment(
    y: Floats, factor: float, first: float, chord: float, origin: float
) -> tuple[float, float]:
    """The sums of x(t) = factor y(t) - first - chord t, and of x(t) (t - origin)."""
    total = moment = broadcast(0.0, LINE)
    time, t = lane_numbers(), 0
    while t + LINE < len(y):
        x = fma(-chord, time, line_at(y, t) * factor - first)
        total, moment, time, t = total + x, moment + x * (time - origin), time + LINE, t + LINE
    x = where(time < len(y), fma(-chord, time, line_at(y, t, len(y)) * factor - first), 0.0)
    return line_sum(total + x), line_sum(moment + x * (time - origin))


@borrowing
def gls_detrend(y: Floats, terms: int, cbar: float) -> None:
    """Remove the level or line that fits best after quasi-differencing by 1 + cbar / n."""
    n, m = len(y), len(y) - 1.0
    s, last = -cbar / n, y[n - 1]
    # After their first points, the constant becomes s and time 1 + s u, for u from 0 to m - 1, and
    # the series y(u + 1) - y(u) + s y(u). The sums of their products telescope.
    total, moment = _sum_and_moment(y[: n - 1], 1.0, 0.0, 0.0, 0.0)
    of_y = last - y[0] + s * total
    of_uy = (m - 1) * last - (total - y[0]) + s * moment
    of_u, of_uu = m * (m - 1) / 2, m * (m - 1) * (2 * m - 1) / 6
    cc, ct, tt = 1 + m * s * s, s * (m + s * of_u), m + s * (2 * of_u + s * of_uu)
    cy, ty = y[0] + s * of_y, of_y + s * of_uy
    slope = (cc * ty - ct * cy) / (cc * tt - ct * ct) if terms == 2 else 0.0
    level = (cy - ct * slope) / cc
    for t in range(n):
        y[t] -= level + slope * t


@borrowing
def accumulate(x: Floats, out: Floats) -> None:
    never_inline()
    total, whole = 0.0, len(x) - len(x) % LINE
    for t in range(0, whole, LINE):
        sums, last = running_sums(line_at(x, t))
        store_line(out, t, total + sums)
        total += last
    for t in range(whole, len(x)):
        total += x[t]
        out[t] = total


@borrowing
def bartlett_products(a: Floats, b: Floats, width: int) -> float:
    """Two series' products at each lag, weighted by width - |lag|, from their partial sums.

    That is the sum of the products of their moving sums of `width` points, so the cost does not
    grow with the lags.
    """
    never_inline()
    n = len(a)
    inside = width if width < n else n
    total = dot(a, 0, b, 0, inside) + (width - inside) * a[n - 1] * b[n - 1]
    products, t = broadcast(0.0, LINE), 0
    while t + inside + LINE <= n:
        moving = line_at(a, t + inside) - line_at(a, t)
        products += moving * (line_at(b, t + inside) - line_at(b, t))
        t += LINE
    for start in range(t, n - 1):
        i, end = np.uint64(start), np.uint64(start + inside if start + inside < n else n - 1)
        total += (a[end] - a[i]) * (b[end] - b[i])
    return total + line_sum(products)
