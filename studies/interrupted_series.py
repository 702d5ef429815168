"""Which analysis of an interrupted time series gives intervals that can be trusted?

Halfway through the series its level and its slope change, and its errors are autocorrelated. Four
methods estimate both changes, after Turner et al. (2021), BMC Medical Research Methodology 21, 181.
"""

import numpy as np

from simstudy import Grid, Study, compiled, measures, numerics, plots

MOST_RHO = 0.99  # at 1 the transformed constant vanishes
MOST_ITERATIONS = 100
TOLERANCE = 1e-6


@compiled
def segments(n):
    """A constant, the time, a step after the interruption, and the time since it."""
    time = np.arange(1.0, n + 1)
    since = time - (n // 2 + 1)
    after = np.where(since >= 0, 1.0, 0.0)
    return np.column_stack((np.ones(n), time, after, after * since))


@compiled
def interrupted(rng, n, rho, level, slope):
    """A flat line whose level and slope change halfway, with stationary Gaussian AR(1) errors."""
    shocks = rng.normal(0, 1, n)
    shocks[0] /= np.sqrt(1 - rho**2)
    X = segments(n)
    return level * X[:, 2] + slope * X[:, 3] + numerics.arma_filter(shocks, rho)


def outputs(fit, rho):
    return {
        "level_change": fit.coef[2],
        "level_se": fit.se[2],
        "slope_change": fit.coef[3],
        "slope_se": fit.se[3],
        "autocorrelation": rho,
    }


def first_autocorrelation(e):
    """The slope of each residual on the one before it."""
    rho = np.sum(e[1:] * e[:-1]) / np.sum(e[:-1] ** 2)
    return min(max(rho, -MOST_RHO), MOST_RHO)


def whitened(z, rho):
    """Prais and Winsten's transform, which makes AR(1) errors independent and keeps the first."""
    white = z.copy()
    white[1:] -= rho * z[:-1]
    white[0] *= np.sqrt(1 - rho**2)
    return white


@compiled
def ols(y):
    """Least squares, with errors that assume independence."""
    fit = numerics.ols(y, segments(len(y)))
    return outputs(fit, first_autocorrelation(fit.residuals))


@compiled
def newey_west(y):
    """Least squares, with Newey and West's errors at one lag."""
    fit = numerics.ols(y, segments(len(y)), errors="hac", bandwidth=1)
    return outputs(fit, first_autocorrelation(fit.residuals))


@compiled
def prais_winsten(y):
    """Generalised least squares, iterated with the autocorrelation of its residuals."""
    X, rho = segments(len(y)), 0.0
    for _ in range(MOST_ITERATIONS):
        fit = numerics.ols(whitened(y, rho), whitened(X, rho))
        last, rho = rho, first_autocorrelation(y - X @ fit.coef)
        if abs(rho - last) < TOLERANCE:
            return outputs(fit, rho)
    raise ValueError("the autocorrelation did not converge")


def restricted_deviance(rho, y, X):
    """Minus twice the restricted log likelihood, less a constant, at the best variance."""
    white = whitened(X, rho)
    fit = numerics.ols(whitened(y, rho), white)
    return fit.df * np.log(fit.ssr) + np.log(np.linalg.det(white.T @ white)) - np.log(1 - rho**2)


@compiled
def reml(y):
    """Generalised least squares, with the autocorrelation by restricted maximum likelihood."""
    X = segments(len(y))
    rho = numerics.minimize_scalar(restricted_deviance, -MOST_RHO, MOST_RHO, args=(y, X)).x
    return outputs(numerics.ols(whitened(y, rho), whitened(X, rho)), rho)


study = Study(
    dgp=interrupted,
    grid=Grid(n=[12, 24, 48, 96], rho=[0.0, 0.2, 0.4, 0.6, 0.8], level=1, slope=0.1),
    methods={"OLS": ols, "Newey-West": newey_west, "Prais-Winsten": prais_winsten, "REML": reml},
    replicates=2000,
    seed=1,
    measures={
        "level coverage": measures.Coverage("level_change", se="level_se", truth="level",
                                            df=lambda n: n - 4),
        "level bias": measures.Bias("level_change", truth="level"),
        "level empirical SE": measures.EmpiricalSE("level_change"),
        "level model SE": measures.ModelSE("level_se"),
        "slope coverage": measures.Coverage("slope_change", se="slope_se", truth="slope",
                                            df=lambda n: n - 4),
        "slope bias": measures.Bias("slope_change", truth="slope"),
        "slope empirical SE": measures.EmpiricalSE("slope_change"),
        "slope model SE": measures.ModelSE("slope_se"),
        "autocorrelation bias": measures.Bias("autocorrelation", truth="rho"),
        "failures": measures.Failed(),
    },
    plots=[
        plots.Curves(["level coverage", "slope coverage"], x="rho", col="n",
                     title="How often the 95% interval holds the true change"),
        plots.Lollipop(["level bias", "level empirical SE", "level model SE", "level coverage"],
                       col="n", where={"rho": 0.6}, title="The change in level"),
        plots.Curves("autocorrelation bias", x="rho", col="n",
                     where={"method": ["OLS", "Prais-Winsten", "REML"]},
                     title="Bias of the estimated autocorrelation"),
    ],
)  # fmt: skip
