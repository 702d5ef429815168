"""The compiled loops of the processes. Each works in place, on a series in each row."""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics.arma import step_down, step_up
from simstudy.numerics.compiling import kernel


@kernel
def autoregress(rows: Floats, phi: Floats) -> None:
    """Turn shocks into an autoregression, whose first len(phi) values are given."""
    p = len(phi)
    if p == 0:
        return
    # A seasonal model is mostly zeros. Lag 1 stays in a register, as each step waits for it.
    lags, terms = np.empty(p, np.uint64), 0
    for lag in range(p, 1, -1):
        lags[terms] = lag
        terms += phi[lag - 1] != 0.0
    for y in rows:
        last = y[p - 1]
        for t in range(p, len(y)):
            total = y[np.uint64(t)]
            for i in range(terms):
                total += phi[lags[i] - np.uint64(1)] * y[np.uint64(t) - lags[i]]
            last = y[np.uint64(t)] = total + phi[0] * last


@kernel
def moving_average(rows: Floats, theta: Floats) -> None:
    """Add theta[0] x(t-1) + theta[1] x(t-2) + ... to each x(t), with zeros before the start."""
    x = np.empty(rows.shape[1])
    for y in rows:
        for t in range(len(y)):
            x[t] = y[t]
        for lag in range(1, min(len(theta) + 1, len(y))):
            weight, later = theta[lag - 1], y[lag:]
            if weight != 0.0:
                for t in range(len(later)):
                    later[t] += weight * x[t]


@kernel
def make_stationary(rows: Floats, phi: Floats) -> None:
    """Give the first len(phi) shocks of each row the covariance of the stationary autoregression.

    Each is its best prediction from those before it, plus an error of the variance that the
    Durbin-Levinson recursion gives.
    """
    p = len(phi)
    predictor = np.empty(p)
    for i in range(p):
        predictor[i] = phi[i]
    step_down(predictor)
    variance = 1.0
    for i in range(p):
        variance /= (1.0 - predictor[i]) * (1.0 + predictor[i])
    for k in range(p):
        for y in rows:
            y[k] *= math.sqrt(variance)
            for i in range(k):
                y[k] += predictor[i] * y[k - 1 - i]
        variance *= (1.0 - predictor[k]) * (1.0 + predictor[k])
        step_up(predictor, k)


@kernel
def garch(rows: Floats, alpha: float, beta: float) -> None:
    """Turn independent shocks into GARCH(1,1) shocks, from a variance of 1."""
    for z in rows:
        variance = 1.0
        for t in range(len(z)):
            growth = alpha * z[t] * z[t] + beta
            z[t] *= math.sqrt(variance)
            variance = 1.0 - alpha - beta + growth * variance
