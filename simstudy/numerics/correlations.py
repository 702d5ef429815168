"""Sample autocorrelations, and partial autocorrelations from them."""

import numpy as np

from simstudy.core.arrays import Causes, Floats, Integers
from simstudy.numerics.arma import step_up
from simstudy.numerics.compiling import kernel
from simstudy.numerics.lanes import borrowing
from simstudy.numerics.sums import CAUSES, CONSTANT, WORKED, detrend_into, dot, scale_of

_DIRECT_LAGS = 256  # beyond this, a Fourier transform is faster than a sum for each lag


def autocorrelations(rows: Floats, lags: int, demean: bool = True) -> tuple[Floats, Causes]:
    """Lags 1 to `lags` (below the length) for each row, with NaN and a cause where it fails."""
    count, n = rows.shape
    r, status, x = np.empty((count, lags)), np.empty(count, np.int64), np.empty(n)
    if lags <= _DIRECT_LAGS:
        _correlate_rows(rows, int(demean), x, r, status)
        return r, CAUSES[status]
    from scipy import fft

    size = fft.next_fast_len(n + lags, real=True)
    for row in range(count):
        # With no lags to fill, the kernel just leaves the scaled and centred row in x.
        _correlate_rows(
            rows[row : row + 1], int(demean), x, np.empty((1, 0)), status[row : row + 1]
        )
        spectrum = fft.rfft(x, size)
        products = fft.irfft(spectrum.real**2 + spectrum.imag**2, size)
        r[row] = products[1 : lags + 1] / products[0] if status[row] == WORKED else np.nan
    return r, CAUSES[status]


def partial_autocorrelations(r: Floats) -> Floats:
    """From each row of autocorrelations at lags 1, 2, ..."""
    partial = np.empty(r.shape)
    _durbin_levinson(r, np.empty(r.shape[1]), partial)
    return partial


@borrowing
def correlate(y: Floats, terms: int, x: Floats, r: Floats) -> bool:
    """Fill `r` from lag 1 on, and `x` with the scaled and centred series. False if constant."""
    n, scale = len(x), scale_of(y)
    varies = scale > 0
    detrend_into(y, scale, terms, x)
    squares = dot(x, 0, x, 0, n) if varies else np.nan
    for lag in range(1, len(r) + 1):
        r[lag - 1] = dot(x, lag, x, 0, n - lag) / squares
    return varies


@kernel
def _correlate_rows(rows: Floats, terms: int, x: Floats, r: Floats, status: Integers) -> None:
    for row in range(len(rows)):
        status[row] = WORKED if correlate(rows[row], terms, x, r[row]) else CONSTANT


@kernel
def _durbin_levinson(r: Floats, phi: Floats, partial: Floats) -> None:
    for row in range(len(r)):
        variance = 1.0
        for k in range(r.shape[1]):
            unexplained = r[row, k]
            for j in range(k):
                unexplained -= phi[j] * r[row, k - 1 - j]
            partial[row, k] = phi[k] = unexplained / variance
            step_up(phi, k)
            variance *= 1 - phi[k] * phi[k]
