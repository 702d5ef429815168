"""A line fitted by generalised least squares, under each of many models of the noise.

The noise is a level l(t), seen through white noise. With z(t) the expected next step,

    l(t) = l(t-1) + z(t-1) + e(t),    z(t) = phi z(t-1) + (phi + theta) e(t).

The Kalman filter turns both the series and time into independent errors, and the regression of the
one on the other is the fit. At a missing point the filter only predicts, so the error after a gap
has its true, larger variance. The inner loops run over the models, for vector instructions.
"""

from typing import NamedTuple

import numpy as np

from simstudy import compiled
from simstudy.core.arrays import Floats
from simstudy.core.errors import UnusableSeriesError
from simstudy.numerics.exponentials import log_of as log

_ROUNDING = 1e-14  # in a series of size 1, a smaller departure from a line is no noise
_FACTORS = 24  # so many variances can be multiplied without overflow, before a log is taken


class Noises(NamedTuple):
    """Models of the noise, one for each entry of the arrays.

    Each is an ARIMA(1,1,1), whose steps are x(t) = phi x(t-1) + e(t) + theta e(t-1), plus white
    noise with `white` times the variance of e. With theta = -1 the ARIMA is a stationary AR(1).
    """

    phi: Floats
    theta: Floats
    white: Floats


class Fits(NamedTuple):
    """An entry for each model."""

    slope: Floats
    error: Floats
    """The slope's standard error."""
    sigma: Floats
    """The standard deviation of e."""
    loglik: Floats
    """The restricted log likelihood, less a constant."""


def fit_lines(y: Floats, noises: Noises, lost: int = 0) -> Fits:
    """The fits to one series, gaps allowed, that has `lost` degrees of freedom to a season."""
    seen = np.flatnonzero(~np.isnan(y))
    y = y[seen[0] : seen[-1] + 1]
    times = np.where(np.isnan(y), np.nan, np.arange(len(y)))
    df, filtered = float(len(seen) - 2 - lost), kalman_gains(times, *noises)
    return Fits(*_regress(y, times, noises.phi, filtered, df, df / (len(seen) - 2)))


@compiled
def kalman_gains(
    times: Floats, phi: Floats, theta: Floats, white: Floats
) -> tuple[Floats, Floats, Floats]:
    """The part of the filter that depends only on the times, which are NaN at missing points.

    For each point, it gives the gains of l and z, the weight 1 / F of the error, and the weighted
    error of time itself. Then come the slope's precision and the likelihood's log determinant.
    """
    n, models = len(times), len(phi)
    gains = np.empty((n, 4, models))
    level, step, precision = np.zeros(models), np.zeros(models), np.zeros(models)
    p_ll, p_lz, p_zz = np.zeros(models), np.zeros(models), np.zeros(models)
    log_determinant, product = np.zeros(models), np.zeros(models)
    for k in range(models):
        # The first point gives l, and z starts in its stationary law. p holds their covariances.
        level[k], p_ll[k], product[k] = times[0], white[k], 1.0
        p_zz[k] = (phi[k] + theta[k]) ** 2 / (1 - phi[k] ** 2)
    for t in range(1, n):
        seen, time = (0.0, 0.0) if np.isnan(times[t]) else (1.0, times[t])
        of_level, of_step, weight, weighted = gains[t, 0], gains[t, 1], gains[t, 2], gains[t, 3]
        for k in range(models):
            shock = phi[k] + theta[k]
            p_ll[k] += 2 * p_lz[k] + p_zz[k] + 1
            p_lz[k] = phi[k] * (p_lz[k] + p_zz[k]) + shock
            p_zz[k] = phi[k] * phi[k] * p_zz[k] + shock * shock
        for k in range(models):
            weight[k] = seen / (p_ll[k] + white[k])
            product[k] *= seen * (p_ll[k] + white[k]) + (1 - seen)
        for k in range(models):
            of_level[k], of_step[k] = p_ll[k] * weight[k], p_lz[k] * weight[k]
            p_zz[k] -= of_step[k] * p_lz[k]
            p_lz[k] -= of_level[k] * p_lz[k]
            p_ll[k] -= of_level[k] * p_ll[k]
        for k in range(models):
            error = time - level[k] - step[k]
            level[k] += step[k] + of_level[k] * error
            step[k] = phi[k] * step[k] + of_step[k] * error
            weighted[k] = weight[k] * error
            precision[k] += weighted[k] * error
        if t % _FACTORS == 0 or t == n - 1:
            for k in range(models):
                log_determinant[k], product[k] = log_determinant[k] + log(product[k]), 1.0
    for k in range(models):
        log_determinant[k] += log(precision[k])
    return gains, precision, log_determinant


def regress(
    y: Floats,
    times: Floats,
    phi: Floats,
    filtered: tuple[Floats, Floats, Floats],
    df: float,
    share: float,
) -> tuple[Floats, Floats, Floats, Floats]:
    """The `Fits` of a series whose ends are not missing, from the `kalman_gains` of its times.

    It has `df` degrees of freedom, which are a `share` of those that it had with its season.
    """
    gains, precision, log_determinant = filtered
    chord = (y[-1] - y[0]) / (times[-1] - times[0])  # taken out first, to keep the sums accurate
    models, noisy = len(phi), False
    level, step, xy, yy = np.zeros(models), np.zeros(models), np.zeros(models), np.zeros(models)
    for t in range(1, len(y)):
        value = 0.0 if np.isnan(y[t]) else y[t] - y[0] - chord * (times[t] - times[0])
        noisy, gain = noisy or abs(value) > _ROUNDING, gains[t]
        for k in range(models):
            error = value - level[k] - step[k]
            level[k] += step[k] + gain[0, k] * error
            step[k] = phi[k] * step[k] + gain[1, k] * error
            yy[k] += gain[2, k] * error * error
            xy[k] += gain[3, k] * error
    if not noisy:
        raise UnusableSeriesError("the series is constant, or an exact line or pattern")
    slope, se, sigma, loglik = (
        np.zeros(models),
        np.zeros(models),
        np.zeros(models),
        np.zeros(models),
    )
    for k in range(models):
        slope[k] = chord + xy[k] / precision[k]
        sigma[k] = np.sqrt((yy[k] - xy[k] * xy[k] / precision[k]) / df)
        se[k] = sigma[k] / np.sqrt(precision[k])
        loglik[k] = -df * log(sigma[k]) - share * log_determinant[k] / 2
    return slope, se, sigma, loglik


_regress = compiled(regress)
