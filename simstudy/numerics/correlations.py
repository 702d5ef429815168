"""Sample autocorrelations, and partial autocorrelations from them."""

import numpy as np

from simstudy.core.arrays import Causes, Floats, Integers
from simstudy.numerics.arma import step_up
from simstudy.numerics.compiling import kernel
from simstudy.numerics.sums import CAUSES, CONSTANT, WORKED, detrend, dot, rescale

_DIRECT_LAGS = 256  # beyond this, a Fourier transform is faster than a sum for each lag


def autocorrelations(rows: Floats, lags: int, demean: bool = True) -> tuple[Floats, Causes]:
    """Lags 1 to `lags` (below the length) for each row, with NaN and a cause where it fails."""
    count, n = rows.shape
    r, fate, x = np.empty((count, lags)), np.empty(count, np.int64), np.empty(n)
    if lags <= _DIRECT_LAGS:
        _correlate_rows(rows, int(demean), x, r, fate)
        return r, CAUSES[fate]
    from scipy import fft

    size = fft.next_fast_len(n + lags, real=True)
    for row in range(count):
        # With no lags to fill, the kernel just leaves the scaled and centred row in x.
        _correlate_rows(rows[row : row + 1], int(demean), x, np.empty((1, 0)), fate[row : row + 1])
        spectrum = fft.rfft(x, size)
        products = fft.irfft(spectrum.real**2 + spectrum.imag**2, size)
        r[row] = products[1 : lags + 1] / products[0] if fate[row] == WORKED else np.nan
    return r, CAUSES[fate]


def partial_autocorrelations(r: Floats) -> Floats:
    """From each row of autocorrelations at lags 1, 2, ..."""
    partial = np.empty(r.shape)
    _durbin_levinson(r, np.empty(r.shape[1]), partial)
    return partial


@kernel
def _correlate_rows(rows: Floats, terms: int, x: Floats, r: Floats, fate: Integers) -> None:
    n = len(x)
    for row in range(len(rows)):
        fate[row] = WORKED if rescale(rows[row], x) else CONSTANT
        detrend(x, terms)
        squares = dot(x, 0, x, 0, n) if fate[row] == WORKED else np.nan
        for lag in range(1, r.shape[1] + 1):
            r[row, lag - 1] = dot(x, lag, x, 0, n - lag) / squares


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
