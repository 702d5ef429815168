"""Kilian's correction of an autoregression for the bias of least squares.

Kilian, L. (1998). Small-sample confidence intervals for impulse response functions. Review of
Economics and Statistics 80, 218-230.
"""

from typing import Any

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics.compiled.function import compiled
from simstudy.numerics.vector_autoregression import fit_var, largest_root

_STEPS = 100  # the correction shrinks by a hundredth at a time, as in the paper


@compiled
def total_error(model: Any, trend: str) -> Floats:
    """The sum over `draws` of what least squares on each adds to the `coefs` that made them."""
    draws, coefs, settings = model
    p, total = int(settings[0]), np.zeros(coefs.shape)
    for draw in range(len(draws) if p else 0):
        estimate = fit_var(draws[draw], trend, p).coef
        for place in np.ndindex(estimate.shape):
            total[place] += estimate[place] - coefs[place]
    return total


@compiled
def corrected_model(model: Any) -> Floats:
    coefs, bias = model
    return _less_bias(coefs, bias)


@compiled
def corrected_draws(model: Any, trend: str) -> Floats:
    """Each draw run again on its own residuals, with its own coefficients less the `bias`.

    Any method then sees the corrected coefficients, as the paper's responses do.
    """
    draws, bias, settings = model
    (count, size, k), p = draws.shape, int(settings[0])
    corrected, change = draws.copy(), np.zeros((size, k))
    for draw in range(count if p else 0):
        y = draws[draw]
        estimate = fit_var(y, trend, p).coef
        better = _less_bias(estimate, bias[:p])
        for t in range(p, size):
            for i in range(k):
                total = 0.0
                for lag in range(p):
                    for j in range(k):
                        total += (better[lag, i, j] - estimate[lag, i, j]) * y[t - 1 - lag, j]
                        total += better[lag, i, j] * change[t - 1 - lag, j]
                change[t, i] = total
                corrected[draw, t, i] += total
    return corrected


def _less_bias(coefs: Floats, bias: Floats) -> Floats:
    """As much of the bias is removed as leaves a stationary model so, and none from any other."""
    better = coefs.copy()
    if len(coefs) == 0 or not largest_root(coefs) < 1:
        return better
    for step in range(_STEPS, -1, -1):
        for place in np.ndindex(coefs.shape):
            better[place] = coefs[place] - bias[place] * (step / _STEPS)
        if largest_root(better) < 1:
            break
    return better
