"""A VAR's responses on many draws. The method itself spends most of its time on other outputs."""

from typing import Any

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.multivariate.lag_order import lag_order
from simstudy.numerics.compiled.function import compiled
from simstudy.numerics.vector_autoregression import fit_var, var_responses


def responses_alone(var: Any, rows: Floats) -> Floats | None:
    """With a row for each draw, or None if some draw fails."""
    (most, search), axes = lag_order(var, rows), var.response_axes(rows)
    kinds = var.impulse == "unit", var.impulse == "reduced"
    found = _responses.on_batch(rows[None], var.trend, most, search, int(var.horizon), *kinds)
    if isinstance(found, dict):
        return None
    response, shock = (slice(axes[name].start, axes[name].stop) for name in ("response", "shock"))
    return found[0, :, :, response, shock].reshape(len(rows), -1)


@compiled
def _responses(
    draws: Floats, trend: str, most: int, search: str, horizon: int, unit: bool, reduced: bool
) -> Floats:
    k = draws.shape[2]
    responses, impact = np.empty((len(draws), horizon + 1, k, k)), np.eye(k)
    for draw in range(len(draws)):
        fit = fit_var(draws[draw], trend, most, search, 1)
        for i in range(0 if reduced else k):
            for j in range(k):
                impact[i, j] = fit.cholesky[i, j] / (fit.cholesky[j, j] if unit else 1.0)
        paths = var_responses(fit.coef, impact, horizon)
        for h in range(horizon + 1):
            for i in range(k):
                for j in range(k):
                    responses[draw, h, i, j] = paths[h, i, j]
    return responses
