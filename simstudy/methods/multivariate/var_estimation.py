"""The estimates of one VAR, the standard errors of its impulse responses, and its paths."""

import math
from typing import Any

import numpy as np

from simstudy import compiled, numerics
from simstudy.core.arrays import Floats, Outputs

SD, UNIT, REDUCED = range(3)  # in the order of IMPULSES


@compiled
def estimate_var(
    y: Floats, trend: str, most: int, search: str, impulse: int, horizon: int, errors: bool
) -> Outputs:
    """Coefficients are padded with zeros to `most` lags. `errors` asks for standard errors too."""
    fit = numerics.fit_var(y, trend, most, search, 1)
    k, P = len(fit.cov), fit.cholesky
    coef, coef_se, impact = np.zeros((most, k, k)), np.zeros((most, k, k)), np.empty((k, k))
    for i in range(k):
        for j in range(k):
            orthogonal = P[i, j] / (P[j, j] if impulse == UNIT else 1.0)
            impact[i, j] = 1.0 * (i == j) if impulse == REDUCED else orthogonal
            for lag in range(fit.lags):
                coef[lag, i, j] = fit.coef[lag, i, j]
                if errors:
                    F = fit.inverse_factor[lag * k + j]
                    coef_se[lag, i, j] = math.sqrt(fit.cov[i, i] * numerics.dot(F, F))
    irf = numerics.var_responses(fit.coef, impact, horizon)
    irf_se = _response_errors(fit, irf, impulse) if errors else np.empty((0, k, k))
    return {
        "lags": fit.lags,
        "coef": coef,
        "coef_se": coef_se,
        "intercept": fit.intercept,
        "slope": fit.slope,
        "cov": fit.cov,
        "cholesky": P,
        "irf": irf,
        "irf_se": irf_se,
    }


def _response_errors(fit: Any, irf: Floats, impulse: int) -> Floats:
    """The delta method of Lütkepohl (1990), without its Kronecker products.

    Without orthogonal shocks, it is equation 3.7.5 of his book of 2005.

    An error dA in the coefficients moves the response at step h by the sum over a < h of
    Phi(a) dA x(h - 1 - a), where x(t) stacks the responses at steps t, t - 1 and so on. As
    cov(dA) is cov(e) times F F', each pair (a, b) adds a product of two inner products.
    """
    (steps, k, _), F, T = irf.shape, fit.inverse_factor, len(fit.residuals)
    Theta = numerics.var_responses(fit.coef, fit.cholesky, steps - 1)
    of_shocks, of_lags = np.empty((k, steps, steps)), np.empty((k, steps, steps))
    xF = np.zeros((k, steps, len(F)))
    for j in range(k):
        for a in range(steps - 1):
            for lag in range(min(a + 1, fit.lags)):
                for i in range(k):
                    for column in range(lag * k + i, len(F)):
                        xF[j, a, column] += irf[a - lag, i, j] * F[lag * k + i, column]
            for b in range(a + 1):
                of_shocks[j, a, b] = numerics.dot(Theta[a, j], Theta[b, j])
                of_lags[j, b, a] = numerics.dot(xF[j, a], xF[j, b])
    errors = np.empty((steps, k, k))
    for h in range(steps):
        for i in range(k):
            for j in range(k):
                variance = _from_covariance(Theta[h, i], j, fit.cholesky[j, j], impulse) / T
                for a in range(h):
                    for b in range(a + 1):
                        term = of_shocks[i, a, b] * of_lags[j, h - 1 - a, h - 1 - b]
                        variance += term if a == b else 2 * term
                errors[h, i, j] = math.sqrt(max(variance, 0.0))
    return errors


def _from_covariance(orthogonal: Floats, shock: int, size: float, impulse: int) -> float:
    """T times the variance that a response owes to the estimated Cholesky factor P.

    For normal errors dP = P E, where E is lower triangular with independent entries, of variance
    1 / T below the diagonal and 1 / (2 T) on it. The diagonal only scales the impulse.
    """
    if impulse == REDUCED:
        return 0.0
    later = numerics.dot(orthogonal[shock + 1 :], orthogonal[shock + 1 :])
    return later + orthogonal[shock] ** 2 / 2 if impulse == SD else later / size**2


@compiled
def responses(model: tuple[Floats, Floats], horizon: int) -> Floats:
    return numerics.var_responses(model[0], model[1], horizon)


@compiled
def carried_on(model: tuple[Floats, Floats, Floats]) -> Floats:
    """A path for each set of shocks, which hold any trend, from these last points on."""
    coef, last, shocks = model
    for path in range(len(shocks)):
        shocks[path] = numerics.simulate_var(coef, shocks[path], last)[len(last) :]
    return shocks
