"""The compiled loops of the processes. Each works in place, on a series in each row."""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics.arma import step_down, step_up
from simstudy.numerics.compiling import kernel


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
