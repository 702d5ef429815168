"""Each process's means and covariances, at its start and far into it, beside theory."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg, signal, special
from statsmodels.tsa.arima_process import arma_acovf

from benchmarks.harness import Figure
from simstudy import dgp

N, REPLICATES = 60, 100_000
POINTS = [0, 1, 2, 4, 12, 47, 58, 59]
T = np.arange(1.0, N + 1)


def stationary(ar=(1,), ma=(1,)):
    return linalg.toeplitz(arma_acovf(ar, ma, N))


def filtered(ar, covariance):
    weights = signal.lfilter([1], ar, np.eye(N), axis=0)
    return weights @ covariance @ weights.T


def seasonal_lag(coefficient):
    return np.r_[1, np.zeros(11), coefficient]


def cases():
    """Each process, with the mean and covariance matrix that its definition gives."""
    white, noise = np.eye(N), stationary([1, -0.5])
    walk = filtered([1, -1], white)
    yield dgp.white_noise.using(mean=2, sigma=3), 2 + 0 * T, 9 * white
    yield dgp.random_walk.using(mu=0.1, start=5), 5 + 0.1 * T, walk
    yield dgp.walk_plus_noise.using(noise=2), 0 * T, walk + 4 * white
    yield dgp.ar.using(phi=(1.5, -0.7)), 0 * T, stationary([1, -1.5, 0.7])
    yield dgp.ma.using(theta=(0.5, -0.8)), 0 * T, stationary(ma=[1, 0.5, -0.8])
    residuals = dgp.Resampled(np.arange(50.0) ** 3)
    for innovations in ("normal", "t7", "skewed", "garch", residuals):
        process = dgp.arma.using(phi=0.9, theta=0.4, mean=1, innovations=innovations)
        yield process, 1 + 0 * T, stationary([1, -0.9], [1, 0.4])
    yield (
        dgp.arima.using(phi=0.5, seasonal_phi=0.8, seasonal_theta=0.3, period=12),
        0 * T,
        stationary(np.convolve([1, -0.5], seasonal_lag(-0.8)), seasonal_lag(0.3)),
    )
    yield (
        dgp.arima.using(phi=0.5, d=1, D=1, period=12, drift=0.2, start=3),
        3 + 0.2 * T,
        filtered(np.convolve([1, -1], seasonal_lag(-1)), noise),
    )
    yield dgp.near_unit_root.using(c=0.6), 0 * T, stationary([1, -0.99])
    yield dgp.explosive_ar.using(rho=1.05, start=2), 2 * 1.05**T, filtered([1, -1.05], white)
    yield dgp.trend_stationary.using(slope=0.3, phi=0.5), 0.3 * T, noise
    yield dgp.level_break.using(shift=2, phi=0.5), 2 * (T > 30), noise
    yield dgp.trend_break.using(shift=0.5, phi=1), 0.5 * np.maximum(T - 30, 0), walk
    yield dgp.seasonal.using(period=12, phi=0.5), np.cos(np.pi * T / 6), noise
    for d in (-0.3, 0.45):
        ratios = np.r_[special.gamma(1 - 2 * d) / special.gamma(1 - d) ** 2, (T - 1 + d) / (T - d)]
        yield dgp.arfima.using(d=d), 0 * T, linalg.toeplitz(np.cumprod(ratios)[:N])
    scales = np.diag(np.where(T > 30, 9.0, 1))
    yield dgp.random_walk.using(innovations=dgp.VarianceBreak(3)), 0 * T, filtered([1, -1], scales)


def measure() -> Iterator[Figure]:
    rngs, pairs = [np.random.default_rng()] * REPLICATES, np.triu_indices(len(POINTS))
    scores, worst = [], (0.0, "")
    for process, mean, covariance in cases():
        centred = (process(rngs, N) - mean)[:, POINTS]
        products = centred[:, pairs[0]] * centred[:, pairs[1]]
        errors = np.hstack([centred, products - covariance[np.ix_(POINTS, POINTS)][pairs]])
        scores.append(errors.mean(axis=0) / errors.std(axis=0) * REPLICATES**0.5)
        worst = max(worst, (np.abs(scores[-1]).max(), repr(process)))
    detail = f"of {np.size(scores)} moments of {len(scores)} processes; {worst[1]}"
    yield Figure("Process moments: largest |z| from theory", worst[0], at_most=4.7, detail=detail)
