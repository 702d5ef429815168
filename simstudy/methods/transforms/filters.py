"""The loops of the linear transforms."""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.sums import ROUNDING, dot

DIRECT = 512  # a value's cost is the lesser of this and its position, before the FFT takes over


def convolve(rows: Floats, weights: Floats, first: int) -> Floats:
    """weights[0] x(t) + weights[1] x(t-1) + ..., from t = `first` on, with zeros before the start.

    How a value is worked out depends on its position alone, so that later points cannot change
    it, and reach it by no more than the FFT's rounding error.
    """
    rows, n = np.ascontiguousarray(rows), rows.shape[1]
    weights = weights[: np.flatnonzero(weights)[-1] + 1]
    switch = n if len(weights) <= DIRECT else min(n, first + DIRECT if first > DIRECT else DIRECT)
    values = np.empty((len(rows), n - first))
    _convolve_directly(rows, weights[::-1].copy(), first, switch, values)
    if switch < n:
        from scipy import fft

        size = fft.next_fast_len(n + len(weights), real=True)
        spectrum = fft.rfft(weights, size)
        for row, out in zip(rows, values, strict=True):
            out[switch - first :] = fft.irfft(fft.rfft(row, size) * spectrum, size)[switch:n]
    return values


@kernel
def _convolve_directly(rows: Floats, backwards: Floats, first: int, end: int, out: Floats) -> None:
    for row in range(len(rows)):
        x = rows[row]
        for t in range(first, end):
            count = min(t + 1, len(backwards))
            out[row, t - first] = dot(x, t + 1 - count, backwards, len(backwards) - count, count)


@kernel
def interpolated(rows: Floats) -> Floats:
    """With a straight line across each gap, and the nearest value in a gap at either end."""
    filled = rows.copy()
    for y in filled:
        interpolate(y)
    return filled


@subroutine
def interpolate(y: Floats) -> None:
    """`interpolated`, for one series and in place."""
    last = -1
    for t in range(len(y)):
        if not math.isnan(y[t]):
            start = y[last] if last >= 0 else y[t]
            for s in range(last + 1, t):
                y[s] = start + (y[t] - start) * (s - last) / (t - last)
            last = t
    for s in range(last + 1, len(y)):
        y[s] = y[last]


@kernel
def flatten_rounding(values: Floats, original: Floats) -> None:
    """Make constant each row that varies by no more than the rounding error of its original.

    A test would otherwise take the differences of a straight line for noise.
    """
    for row in range(len(values)):
        z, rounding = values[row], ROUNDING * _largest(original[row])
        first = np.nan
        for value in z:
            first = value if math.isnan(first) else first
            if abs(value - first) > rounding:
                break
        else:
            for t in range(len(z)):
                z[t] = first if math.isfinite(z[t]) else z[t]


@subroutine
def _largest(y: Floats) -> float:
    # The bits of positive floats sort as integers do, and an integer maximum vectorises.
    bits, largest = y.view(np.int64), 0
    for t in range(len(bits)):
        size = bits[t] & 0x7FFFFFFFFFFFFFFF
        largest = max(largest, size if size < 0x7FF0000000000000 else 0)  # not NaN
    return np.int64(largest).view(np.float64)
