"""ARMA theory that the processes, ARIMA and identification share.

The model is y(t) = phi[0] y(t-1) + ... + e(t) + theta[0] e(t-1) + ..., with e(t) of variance 1.
The subroutines are for kernels, and write into their last argument. The functions after them are
for Python.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError
from simstudy.numerics.lanes import Lanes, Table, borrowing, fma, where


@borrowing
def multiply_seasonal(
    ordinary: Floats, seasonal: Floats, period: int, sign: float, product: Floats
) -> None:
    """The p + period * P coefficients of a seasonal model. `sign` is -1.0 for AR, 1.0 for MA."""
    for i in range(len(product)):
        product[i] = ordinary[i] if i < len(ordinary) else 0.0
    for j in range(len(seasonal)):
        lag = (j + 1) * period
        product[lag - 1] += seasonal[j]
        for i in range(len(ordinary)):
            product[lag + i] += sign * ordinary[i] * seasonal[j]


@borrowing
def fill_psi(phi: Floats, theta: Floats, psi: Floats) -> None:
    """The weights of y(t) = psi[0] e(t) + psi[1] e(t-1) + ..., stationary or not."""
    for j in range(len(psi)):
        weight = 1.0 if j == 0 else theta[j - 1] if j <= len(theta) else 0.0
        for i in range(min(j, len(phi))):
            weight += phi[i] * psi[j - 1 - i]
        psi[j] = weight


@borrowing
def step_down(phi: Floats) -> bool:
    """Turn AR coefficients into partial autocorrelations in place; False if not stationary."""
    for k in range(len(phi) - 1, -1, -1):
        partial = phi[k]
        if not abs(partial) < 1.0:
            return False
        if partial != 0.0:
            remaining = (1.0 - partial) * (1.0 + partial)
            for i in range((k + 1) // 2):
                front, back = phi[i], phi[k - 1 - i]
                phi[i] = (front + partial * back) / remaining
                phi[k - 1 - i] = (back + partial * front) / remaining
    return True


@borrowing
def step_up(phi: Floats, k: int) -> None:
    """Levinson's step: AR(k) coefficients, then the next partial, become AR(k + 1) coefficients."""
    partial = phi[k]
    for i in range((k + 1) // 2):
        front, back = phi[i], phi[k - 1 - i]
        phi[i] = front - partial * back
        phi[k - 1 - i] = back - partial * front


@borrowing
def roots_beyond(coefficients: Floats, sign: float, radius: float, work: Floats) -> bool:
    """Whether each root of 1 + sign * (c[0] z + c[1] z^2 + ...) has modulus above `radius`.

    `sign` is -1.0 for AR and 1.0 for MA. `work` is at least as long as the coefficients.
    """
    scale = -sign
    for i in range(len(coefficients)):
        scale *= radius
        work[i] = scale * coefficients[i]
    return step_down(work[: len(coefficients)])


@borrowing
def levinson_step(a: Table, first: int, k: int, partial: Lanes, scale: Lanes) -> None:
    """Set a(j) to (a(j) - partial a(k - 1 - j)) scale, for k coefficients from `first`."""
    for j in range((k + 1) // 2):
        front, back = a[first + j], a[first + k - 1 - j]
        a[first + j] = fma(-partial, back, front) * scale
        a[first + k - 1 - j] = fma(-partial, front, back) * scale


@borrowing
def fill_autocovariances(
    phi: Table, p: int, theta: Table, q: int, lags: int, of_ar: Table, gamma: Table
) -> None:
    """The autocovariances up to `lags`, at least p, in lanes or floats; NaN if not stationary.

    `of_ar` gets those of the AR part alone, up to `lags` + q, in O(p) steps each.
    """
    predictor = gamma  # free until the end
    for j in range(p):
        predictor[j] = phi[j]
    of_ar[0] = 1.0
    zero = 0.0 * of_ar[0]
    for k in range(p - 1, -1, -1):
        remaining = (1.0 - predictor[k]) * (1.0 + predictor[k])
        scale = where(remaining > 0.0, 1.0 / remaining, math.nan)
        of_ar[0] *= scale
        levinson_step(predictor, 0, k, -predictor[k], scale)
    for k in range(lags + q):
        if k < p:
            levinson_step(predictor, 0, k, predictor[k], 1.0)
        total = zero
        for j in range(min(k + 1, p) - 1, -1, -1):
            total = fma(predictor[j], of_ar[k - j], total)
        of_ar[k + 1] = total
    for lag in range(lags + 1):
        gamma[lag] = 0.0
    for j in range(q + 1):
        of_ma = theta[j - 1] if j else zero + 1.0
        for i in range(q - j):
            of_ma = fma(theta[i], theta[i + j], of_ma)
        if j == 0:
            of_ma *= 0.5
        for lag in range(lags + 1):
            gamma[lag] = fma(of_ma, of_ar[lag + j] + of_ar[abs(lag - j)], gamma[lag])


def expand_ar(phi: ArrayLike, seasonal_phi: ArrayLike, period: int) -> Floats:
    """The AR coefficients of (1 - phi(B)) (1 - seasonal_phi(B^period))."""
    return _expand(_vector(phi), _vector(seasonal_phi), int(period), -1.0)


def expand_ma(theta: ArrayLike, seasonal_theta: ArrayLike, period: int) -> Floats:
    """The MA coefficients of (1 + theta(B)) (1 + seasonal_theta(B^period))."""
    return _expand(_vector(theta), _vector(seasonal_theta), int(period), 1.0)


def with_differences(phi: ArrayLike, d: int, D: int = 0, period: int = 1) -> Floats:
    """The AR coefficients of (1 - phi(B)) (1 - B)^d (1 - B^period)^D."""
    coefficients = _vector(phi)
    for lag in [1] * d + [period] * D:
        coefficients = expand_ar(coefficients, 1.0, lag)
    return coefficients


def psi_weights(phi: ArrayLike, theta: ArrayLike, count: int) -> Floats:
    """The first `count` weights of the model as an infinite moving average, starting with 1."""
    psi = np.empty(int(count))
    fill_psi(_vector(phi), _vector(theta), psi)
    return psi


def autocovariances(phi: ArrayLike, theta: ArrayLike, lags: int) -> Floats:
    """The autocovariances at lags 0 to `lags`, for innovations of variance 1."""
    ar, ma = _vector(phi), _vector(theta)
    most = max(int(lags), len(ar))
    gamma = np.empty(most + 1)
    fill_autocovariances(ar, len(ar), ma, len(ma), most, np.empty(most + len(ma) + 1), gamma)
    if math.isnan(gamma[0]):
        raise OptionError(f"phi={phi!s} is not stationary, so it has no autocovariances.")
    return gamma[: int(lags) + 1]


def is_stationary(phi: ArrayLike, radius: float = 1 + 1e-12) -> bool:
    """Whether each AR root has modulus above `radius`.

    The default counts (0.7, 0.3) as the unit root that it is, whichever way it rounds.
    """
    return roots_beyond(_vector(phi), -1.0, float(radius), _vector(phi))


def is_invertible(theta: ArrayLike, radius: float = 1 + 1e-12) -> bool:
    """Whether each MA root has modulus above `radius`."""
    return roots_beyond(_vector(theta), 1.0, float(radius), _vector(theta))


def _vector(coefficients: ArrayLike) -> Floats:
    return np.array(coefficients, dtype=np.float64, ndmin=1)


def _expand(ordinary: Floats, seasonal: Floats, period: int, sign: float) -> Floats:
    product = np.empty(len(ordinary) + period * len(seasonal))
    multiply_seasonal(ordinary, seasonal, period, sign, product)
    return product
