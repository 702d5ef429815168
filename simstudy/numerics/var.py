"""The theory of vector autoregressions that the processes and the estimators share.

The model is y(t) = coefs[0] y(t-1) + coefs[1] y(t-2) + ... + e(t), with an equation in each row.
"""

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.conventions import IMPULSES as IMPULSES
from simstudy.numerics.conventions import labels as labels

SD, UNIT, REDUCED = range(3)


def companion(coefs: Floats) -> Floats:
    """The matrix that moves (y(t), ..., y(t - lags + 1)) on by one step."""
    lags, k, _ = coefs.shape
    matrix = np.eye(lags * k, k=-k)
    matrix[:k] = np.hstack(list(coefs))
    return matrix


def root_moduli(coefs: Floats) -> Floats:
    """Of the companion matrix's eigenvalues, from the largest down."""
    return np.sort(np.abs(np.linalg.eigvals(companion(coefs))))[::-1]


@kernel
def responses(coefs: Floats, factor: Floats, impulse: int, horizon: int) -> Floats:
    """Impulse responses by step, variable and shock. `factor` is cov(e)'s lower Cholesky factor."""
    k = len(factor)
    impact = np.empty((k, k))
    for i in range(k):
        for shock in range(k):
            size = factor[shock, shock] if impulse == UNIT else 1.0
            impact[i, shock] = 1.0 * (i == shock) if impulse == REDUCED else factor[i, shock] / size
    return propagate(coefs, impact, horizon)


@subroutine
def propagate(coefs: Floats, impact: Floats, horizon: int) -> Floats:
    """The paths, by step, variable and shock, that start from the columns of `impact`."""
    lags, (k, shocks) = len(coefs), impact.shape
    paths = np.empty((horizon + 1, k, shocks))
    for h in range(horizon + 1):
        for i in range(k):
            for shock in range(shocks):
                total = 0.0 if h else impact[i, shock]
                for lag in range(h if h < lags else lags):
                    earlier = np.uint64(h - 1 - lag)
                    for j in range(k):
                        total += coefs[lag, i, j] * paths[earlier, j, shock]
                paths[h, i, shock] = total
    return paths


@kernel
def correlate(rows: Floats, factor: Floats) -> None:
    """Multiply each vector rows[row, t] by a lower triangular factor, in place."""
    for row in range(len(rows)):
        for t in range(rows.shape[1]):
            for i in range(len(factor) - 1, -1, -1):
                total = 0.0
                for j in range(i + 1):
                    total += factor[i, j] * rows[row, t, j]
                rows[row, t, i] = total


@kernel
def autoregress(rows: Floats, coefs: Floats) -> None:
    """Turn each row's shocks into a VAR in place. Its first `lags` points are given.

    `coefs` holds a model for each row, or one for all.
    """
    models, lags, k, _ = coefs.shape
    for row in range(len(rows)):
        y, model = rows[row], coefs[row if models > 1 else 0]
        for t in range(lags, len(y)):
            for i in range(k):
                total = y[t, i]
                for lag in range(lags - 1, -1, -1):
                    earlier = np.uint64(t - 1 - lag)
                    for j in range(k):
                        total += model[lag, i, j] * y[earlier, j]
                y[t, i] = total
