"""A line fitted by generalised least squares, under each of many models of the noise."""

from typing import NamedTuple

import numpy as np
import scipy

from simstudy.core.arrays import Floats
from simstudy.numerics.compiling import kernel, subroutine


class Noises(NamedTuple):
    """Models of the noise, one for each entry of the arrays.

    Each is an ARIMA(1,1,1), whose steps are x(t) = phi x(t-1) + e(t) + theta e(t-1), plus white
    noise with `white` times the variance of e. With theta = -1 the ARIMA is a stationary AR(1).
    """

    phi: Floats
    theta: Floats
    white: Floats


class Fits(NamedTuple):
    """A row for each series and a column for each model."""

    slope: Floats
    error: Floats
    """The slope's standard error."""
    sigma: Floats
    """The standard deviation of e."""
    loglik: Floats
    """The restricted log likelihood, less a constant."""


class LineFitter:
    """Fits a line to series of `n` points. Time and memory grow as n times the models."""

    def __init__(self, noises: Noises, n: int) -> None:
        self.phi = noises.phi
        factors = [_factor(*model, n - 1) for model in zip(*noises, strict=True)]
        self.bands = np.stack(factors, axis=-1)
        self.log_determinant = 2 * np.log(self.bands[0]).sum(axis=0)
        self.bands[0] = 1 / self.bands[0]

    def fit(self, rows: Floats, df: float) -> Fits:
        """`df` is n - 2, less what the rows have already lost to a seasonal pattern."""
        steps = np.diff(rows)
        mean = steps.mean(axis=1, keepdims=True)  # taken out first, to keep the sums accurate
        slope, ssr, precision = _regress(steps - mean, self.phi, self.bands)
        sigma = np.sqrt(ssr / df)
        share = df / (rows.shape[1] - 2)
        loglik = -df * np.log(sigma) - share * (self.log_determinant + np.log(precision)) / 2
        return Fits(mean + slope, sigma / np.sqrt(precision), sigma, loglik)


def _factor(phi: float, theta: float, white: float, m: int) -> Floats:
    """The Cholesky factor for the first step and then each step less phi times the one before.

    Those are uncorrelated beyond two lags (Ansley 1979), so the factor has three bands.
    """
    covariances = np.empty((3, m))
    covariances[0] = 1 + theta**2 + white * (1 + (1 + phi) ** 2 + phi**2)
    covariances[1] = theta - white * (1 + phi) ** 2
    covariances[2] = white * phi
    covariances[0, 0] = 1 + (phi + theta) ** 2 / (1 - phi**2) + 2 * white
    covariances[1, 0] = theta - white * (1 + 2 * phi)
    return scipy.linalg.cholesky_banded(covariances, lower=True, check_finite=False)


@kernel
def _regress(steps: Floats, phi: Floats, bands: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row's mean step and sum of squared residuals, and the precision of that mean."""
    (count, m), models = steps.shape, len(phi)
    x, e = np.empty((m, models)), np.empty((m, models))
    _whiten(np.ones(m), phi, bands, x)
    precision = np.zeros(models)
    for t in range(m):
        for k in range(models):
            precision[k] += x[t, k] * x[t, k]
    slope, ssr = np.zeros((count, models)), np.zeros((count, models))
    for row in range(count):
        _whiten(steps[row], phi, bands, e)
        for t in range(m):
            for k in range(models):
                slope[row, k] += x[t, k] * e[t, k]
                ssr[row, k] += e[t, k] * e[t, k]
        for k in range(models):
            slope[row, k] /= precision[k]
            ssr[row, k] -= slope[row, k] ** 2 * precision[k]
    return slope, ssr, precision


@subroutine
def _whiten(steps: Floats, phi: Floats, bands: Floats, e: Floats) -> None:
    """Forward substitution under every model at once. The first band holds reciprocals."""
    for k in range(len(phi)):
        e[0, k] = steps[0] * bands[0, 0, k]
        e[1, k] = (steps[1] - phi[k] * steps[0] - bands[1, 0, k] * e[0, k]) * bands[0, 1, k]
    for t in range(2, len(steps)):
        step, before = steps[t], steps[t - 1]
        for k in range(len(phi)):
            foreseen = bands[1, t - 1, k] * e[t - 1, k] + bands[2, t - 2, k] * e[t - 2, k]
            e[t, k] = (step - phi[k] * before - foreseen) * bands[0, t, k]
