"""ARMA theory that the processes, ARIMA and identification share.

The model is y(t) = phi[0] y(t-1) + ... + e(t) + theta[0] e(t-1) + ..., with e(t) of variance 1.
The subroutines are for kernels, and write into their last argument. The functions after them are
for Python.
"""

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError
from simstudy.numerics.compiling import kernel, subroutine


@subroutine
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


@subroutine
def fill_psi(phi: Floats, theta: Floats, psi: Floats) -> None:
    """The weights of y(t) = psi[0] e(t) + psi[1] e(t-1) + ..., stationary or not."""
    for j in range(len(psi)):
        weight = 1.0 if j == 0 else theta[j - 1] if j <= len(theta) else 0.0
        for i in range(min(j, len(phi))):
            weight += phi[i] * psi[j - 1 - i]
        psi[j] = weight


@subroutine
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


@subroutine
def step_up(phi: Floats, k: int) -> None:
    """Levinson's step: AR(k) coefficients, then the next partial, become AR(k + 1) coefficients."""
    partial = phi[k]
    for i in range((k + 1) // 2):
        front, back = phi[i], phi[k - 1 - i]
        phi[i] = front - partial * back
        phi[k - 1 - i] = back - partial * front


@subroutine
def roots_beyond(coefficients: Floats, sign: float, radius: float, work: Floats) -> bool:
    """Whether each root of 1 + sign * (c[0] z + c[1] z^2 + ...) has modulus above `radius`.

    `sign` is -1.0 for AR and 1.0 for MA. `work` is at least as long as the coefficients.
    """
    scale = -sign
    for i in range(len(coefficients)):
        scale *= radius
        work[i] = scale * coefficients[i]
    return step_down(work[: len(coefficients)])


@subroutine
def fill_ar_autocovariances(phi: Floats, gamma: Floats) -> bool:
    """A pure AR's autocovariances from lag 0, in O(p^2) steps; False if it is not stationary."""
    p = len(phi)
    predictor = np.empty(p)
    for i in range(p):
        predictor[i] = phi[i]
    if not step_down(predictor):
        return False
    gamma[0] = 1.0
    for i in range(p):
        gamma[0] /= (1.0 - predictor[i]) * (1.0 + predictor[i])
    for lag in range(1, len(gamma)):
        if lag <= p:
            step_up(predictor, lag - 1)
        total = 0.0
        for i in range(min(lag, p)):
            total += predictor[i] * gamma[lag - 1 - i]
        gamma[lag] = total
    return True


@subroutine
def fill_autocovariances(phi: Floats, theta: Floats, gamma: Floats) -> bool:
    """An ARMA's autocovariances from lag 0; False if it is not stationary."""
    q = len(theta)
    of_ar = np.empty(len(gamma) + q)
    if not fill_ar_autocovariances(phi, of_ar):
        return False
    for lag in range(len(gamma)):
        gamma[lag] = 0.0
    for j in range(q + 1):
        of_ma = 1.0 if j == 0 else theta[j - 1]
        for i in range(q - j):
            of_ma += theta[i] * theta[i + j]
        if of_ma != 0.0:
            for lag in range(len(gamma)):
                pair = of_ar[lag] if j == 0 else of_ar[lag + j] + of_ar[abs(lag - j)]
                gamma[lag] += of_ma * pair
    return True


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
    return _psi_weights(_vector(phi), _vector(theta), int(count))


def autocovariances(phi: ArrayLike, theta: ArrayLike, lags: int) -> Floats:
    """The autocovariances at lags 0 to `lags`, for innovations of variance 1."""
    gamma = np.empty(int(lags) + 1)
    if not _autocovariances(_vector(phi), _vector(theta), gamma):
        raise OptionError(f"phi={phi!s} is not stationary, so it has no autocovariances.")
    return gamma


def is_stationary(phi: ArrayLike, radius: float = 1 + 1e-12) -> bool:
    """Whether each AR root has modulus above `radius`.

    The default counts (0.7, 0.3) as the unit root that it is, whichever way it rounds.
    """
    return _roots_beyond(_vector(phi), -1.0, float(radius))


def is_invertible(theta: ArrayLike, radius: float = 1 + 1e-12) -> bool:
    """Whether each MA root has modulus above `radius`."""
    return _roots_beyond(_vector(theta), 1.0, float(radius))


def _vector(coefficients: ArrayLike) -> Floats:
    return np.array(coefficients, dtype=np.float64, ndmin=1)


@kernel
def _expand(ordinary: Floats, seasonal: Floats, period: int, sign: float) -> Floats:
    product = np.empty(len(ordinary) + period * len(seasonal))
    multiply_seasonal(ordinary, seasonal, period, sign, product)
    return product


@kernel
def _psi_weights(phi: Floats, theta: Floats, count: int) -> Floats:
    psi = np.empty(count)
    fill_psi(phi, theta, psi)
    return psi


@kernel
def _autocovariances(phi: Floats, theta: Floats, gamma: Floats) -> bool:
    return fill_autocovariances(phi, theta, gamma)


@kernel
def _roots_beyond(coefficients: Floats, sign: float, radius: float) -> bool:
    return roots_beyond(coefficients, sign, radius, np.empty(len(coefficients)))
