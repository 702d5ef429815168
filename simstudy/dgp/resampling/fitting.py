"""What is fitted to one replicate's data, which have a variable in each column."""

import math
from typing import Any

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics.compiled.function import compiled
from simstudy.numerics.series import detrend, dot
from simstudy.numerics.vector_autoregression import fit_var, simulate_var

_NARROWEST_REACH = 10  # fewer neighbours on each side would say too little of a variance
_COLLINEAR = 1e-11  # a regressor of which the others leave this share is rounding error


@compiled
def split(data: Floats, d: int, terms: int) -> dict[str, Any]:
    """What is resampled, with a mean of zero, and the deterministic path that every draw keeps."""
    n, k = data.shape
    u, path = np.empty((n - d, k)), np.empty((n, k))
    for j in range(k):
        if d == 1:
            drift = (data[n - 1, j] - data[0, j]) / (n - 1)
            for t in range(n):
                path[t, j] = data[0, j] + (drift * t if terms == 2 else 0.0)
            for t in range(1, n):
                u[t - 1, j] = data[t, j] - data[t - 1, j] - drift
        else:
            deviations = detrend(data[:, j], "ct" if terms == 2 else "c")
            for t in range(n):
                u[t, j], path[t, j] = deviations[t], data[t, j] - deviations[t] if terms else 0.0
    return {"u": u, "path": path}


@compiled
def regression(data: tuple[Floats, Floats], terms: int) -> dict[str, Any]:
    """The fit of y on X and the deterministic terms, which X may hold already, and its residuals.

    Each residual is scaled up by what its own leverage took from it.
    """
    y, X = data
    n, size = len(y), terms + X.shape[1]
    basis, fitted, leverage = np.zeros((size, n)), np.zeros(n), np.zeros(n)
    for i in range(size):
        q, largest = basis[i], 0.0
        for t in range(n):
            q[t] = t**i if i < terms else X[t, i - terms] - (X[0, i - terms] if terms else 0.0)
            largest = max(largest, abs(q[t]))
        for t in range(n if largest > 0 else 0):
            q[t] /= largest
        for earlier in range(2 * i):  # Gram-Schmidt, twice over to keep the basis orthogonal
            share = dot(q, basis[earlier % i])
            for t in range(n):
                q[t] -= share * basis[earlier % i, t]
        length = math.sqrt(dot(q, q))
        for t in range(n):
            q[t] = q[t] / length if length > _COLLINEAR * math.sqrt(n) else 0.0
        share = dot(q, y)
        for t in range(n):
            fitted[t] += share * q[t]
            leverage[t] += q[t] * q[t]
    residuals = np.empty(n)
    for t in range(n):
        residuals[t] = (y[t] - fitted[t]) / math.sqrt(max(1 - leverage[t], _COLLINEAR))
    return {"fitted": fitted, "residuals": residuals}


@compiled
def autoregression(u: Floats, most: int, search: str, fewest: int, wild: bool) -> dict[str, Any]:
    """Its coefficients, with zeros up to lag `most`, its order and its residuals.

    The residuals are scaled up by what fitting took from them. The first few take earlier values
    as zero. Unless they are for a `wild` scheme, the rest have a mean of zero.
    """
    m, k = u.shape
    coefs, p = np.zeros((most, k, k)), 0
    if most > 0:
        fit = fit_var(_with_steady_variance(u) if wild else u, "n", most, search, fewest)
        p = fit.lags
        for lag in range(p):
            for i in range(k):
                for j in range(k):
                    coefs[lag, i, j] = fit.coef[lag, i, j]
    e, scale = np.empty((m, k)), math.sqrt((m - p) / (m - p - k * p - 1))
    for i in range(k):
        mean = 0.0
        for t in range(m):
            e[t, i] = u[t, i]
            for lag in range(min(p, t)):
                for j in range(k):
                    e[t, i] -= coefs[lag, i, j] * u[t - 1 - lag, j]
            if t >= p and not wild:
                mean += e[t, i] / (m - p)
        for t in range(m):
            e[t, i] = scale * (e[t, i] - mean)
    return {"coefs": coefs, "order": p, "residuals": e}


@compiled
def var_around_its_path(data: tuple[Floats, Floats], trend: str, most: int) -> dict[str, Any]:
    """A VAR's coefficients and Cholesky factor, and its shockless path from y's first points."""
    y, settings = data
    (n, k), p = y.shape, int(settings[0])
    fit, coefs, pushes = fit_var(y, trend, p), np.zeros((most, k, k)), np.empty((n - p, k))
    for i in range(k):
        for t in range(p, n):
            pushes[t - p, i] = fit.intercept[i] + fit.slope[i] * (t + 1)
        for lag in range(p):
            for j in range(k):
                coefs[lag, i, j] = fit.coef[lag, i, j]
    return {"coefs": coefs, "root": fit.cholesky, "path": simulate_var(fit.coef, pushes, y[:p])}


def _with_steady_variance(u: Floats) -> Floats:
    """Each row over the size of those within a tenth of the sample of it.

    Otherwise the fit would rest on the noisiest stretch alone, and choose too many lags.
    """
    m, k = u.shape
    squares = np.zeros(m + 1)
    for j in range(k):
        total = 0.0
        for t in range(m):
            total += u[t, j] ** 2
        for t in range(m if total > 0 else 0):
            squares[t + 1] += u[t, j] ** 2 / total
    for t in range(m):
        squares[t + 1] += squares[t]
    steady, reach = np.empty((m, k)), max(m // 10, _NARROWEST_REACH)
    for t in range(m):
        first, last = max(t - reach, 0), min(t + reach + 1, m)
        variance = (squares[last] - squares[first]) / (last - first)
        for j in range(k):
            steady[t, j] = u[t, j] / math.sqrt(variance) if variance > 0 else 0.0
    return steady


@compiled
def longest_block(u: Floats, stationary: bool, for_interval: bool) -> float:
    """The block length for the column that needs the longest."""
    length = 1.0
    for j in range(u.shape[1]):
        length = max(length, block_length(detrend(u[:, j], "c"), stationary, for_interval))
    return length


def block_length(x: Floats, stationary: bool, for_interval: bool) -> float:
    """Politis and White's (2004) rule, as Patton, Politis and White (2009) corrected it.

    `x` has a mean of zero.
    """
    n, quiet = len(x), max(5, math.ceil(math.sqrt(math.log10(len(x)))))
    furthest = math.ceil(math.sqrt(n)) + quiet
    gamma = np.zeros(furthest + quiet + 1)
    for lag in range(min(len(gamma), n)):
        gamma[lag] = dot(x[lag:], x[: n - lag]) / n
    # The last lag that matters is the first that is followed by `quiet` insignificant ones.
    bound, last = 2 * math.sqrt(math.log10(n) / n) * gamma[0], 1
    for lag in range(2, len(gamma)):
        if lag - last <= quiet and abs(gamma[lag]) >= bound:
            last = lag
    window = min(2 * last, furthest)
    slope, spectrum = 0.0, gamma[0]
    for lag in range(1, window):
        weight = 2 * min(1.0, 2 * (1 - lag / window))
        slope += weight * lag * gamma[lag]
        spectrum += weight * gamma[lag]
    if slope == 0:
        return 1.0
    best = ((1.0 if stationary else 1.5) * n * (slope / spectrum) ** 2) ** (1 / 3)
    best = min(best, 3 * math.sqrt(n))
    if for_interval:
        # That length balances the bias of a variance against its noise. An interval can allow for
        # the noise, but not for a variance that is too small, as under positive autocorrelation.
        # And where the slope's terms cancel, a block must still span the lags that matter.
        best = max(2 * best if slope > 0 else best, float(window))
    return min(best, n / 3)
