"""Can a GARCH(1,1) model that is fitted as if its shocks were normal be trusted when they are not?

The model has a constant mean, and is fitted by Gaussian quasi-likelihood to n returns. Standard
errors come from the Hessian, or from the sandwich of Bollerslev and Wooldridge (1992). The fit then
gives the 1% value at risk, one day ahead, for 500 more days: from the normal quantile, or from that
of the standardised residuals. Kupiec's (1995) test asks whether 1% of those days break the limit.
"""

import numpy as np
import pandas as pd

from simstudy import Finding, Grid, Sample, Study, compiled, dgp, measures, numerics, plots

ALPHA, BETA = 0.1, 0.85
DAYS, RISK, NORMAL_QUANTILE = 500, 0.01, -2.3263478740408408
PARAMETERS = pd.Index(["mu", "omega", "alpha", "beta"], name="parameter")
QUANTILES = pd.Index(["normal", "residuals"], name="limit")
TRUTH = pd.Series([0, 1 - ALPHA - BETA, ALPHA, BETA], PARAMETERS)


def returns(rng, n, shocks):
    y = dgp.white_noise(rng, n=n + DAYS, innovations=dgp.GARCH(ALPHA, BETA, shocks))
    return Sample(y, truth={"parameters": TRUTH})


def variances(x, y, n):
    """The recursion starts from the mean square of the first n errors, as in the benchmark of
    Fiorentini, Calzolari and Panattoni (1996)."""
    mu, omega, alpha, beta = x
    variance = square = np.mean((y[:n] - mu) ** 2)
    path = np.empty(len(y))
    for t in range(len(y)):
        path[t] = variance = omega + alpha * square + beta * variance
        square = (y[t] - mu) ** 2
    return path


def losses(x, y):
    """Each day's negative log-likelihood, without its constant."""
    h = variances(x, y, len(y))
    return 0.5 * (np.log(h) + (y - x[0]) ** 2 / h)


def total_loss(x, y):
    return losses(x, y).sum()


def fit_garch(y):
    """The estimates, and their standard errors from the Hessian and from the sandwich."""
    start = [y.mean(), 0.1 * y.var(), 0.1, 0.8]
    bounds = [(None, None), (1e-8 * y.var(), None), (0, 1), (0, 1)]
    fit = numerics.minimize(total_loss, start, args=(y,), bounds=bounds)
    if not fit.converged:
        raise ValueError("the search did not converge")
    if np.isnan(fit.hessian).any() or np.linalg.eigvalsh(fit.hessian)[0] <= 0:
        return fit.x, np.full(4, np.nan), np.full(4, np.nan)  # as can happen on a bound
    inverse, scores = np.linalg.inv(fit.hessian), np.empty((4, len(y)))
    for i in range(4):
        step = np.zeros(4)
        step[i] = 1e-4 / np.sqrt(fit.hessian[i, i])
        scores[i] = (losses(fit.x + step, y) - losses(fit.x - step, y)) / (2 * step[i])
    sandwich = inverse @ scores @ scores.T @ inverse
    return fit.x, np.sqrt(np.diag(inverse)), np.sqrt(np.diag(sandwich))


def kupiec_rejects(breaks):
    rate = breaks / DAYS
    ratio = (DAYS - breaks) * np.log((1 - rate) / (1 - RISK))
    if breaks > 0:
        ratio += breaks * np.log(rate / RISK)
    return numerics.chi2_tail(2 * ratio, 1) < 0.05


@compiled
def quasi_likelihood(y):
    n = len(y) - DAYS
    x, hessian_se, sandwich_se = fit_garch(y[:n])
    z = (y - x[0]) / np.sqrt(variances(x, y, n))
    # Of n residuals, the one of rank RISK (n + 1) is undercut by a new one with chance RISK.
    limits = NORMAL_QUANTILE, np.quantile(z[:n], (RISK * (n + 1) - 1) / (n - 1))
    breaks = np.array([np.sum(z[n:] < limit) for limit in limits])
    return {
        "estimate": pd.Series(x, PARAMETERS),
        "hessian_se": pd.Series(hessian_se, PARAMETERS),
        "sandwich_se": pd.Series(sandwich_se, PARAMETERS),
        "breaks": pd.Series(breaks / DAYS, QUANTILES),
        "rejected": pd.Series(np.array([kupiec_rejects(each) for each in breaks]), QUANTILES),
    }


study = Study(
    dgp=returns,
    grid=Grid(n=[500, 1000, 2000, 4000], shocks=["normal", "t5"]),
    methods=[quasi_likelihood],
    replicates=2000,
    seed=1,
    measures={
        "bias": measures.Bias("estimate", truth="parameters"),
        "hessian": measures.Coverage("estimate", se="hessian_se", truth="parameters"),
        "sandwich": measures.Coverage("estimate", se="sandwich_se", truth="parameters"),
        "breaks": measures.Mean("breaks"),
        "rejected": measures.Rate("rejected"),
    },
    plots=[
        plots.Curves(
            ["hessian", "sandwich"], x="n", col="parameter", row="shocks", colour="measure",
            reference=0.95, log_x=True,
            title="With heavy tails, only the sandwich nears 95% coverage",
        ),
        plots.Curves(
            "bias", x="n", col="parameter", colour="shocks", reference=0, log_x=True,
            where={"parameter": ["omega", "alpha", "beta"]}, title="Persistence is underestimated",
        ),
        plots.Curves(
            "breaks", x="n", col="shocks", colour="limit", reference=RISK, log_x=True,
            title="The share of days that break the 1% value at risk",
        ),
        plots.Curves(
            "rejected", x="n", col="shocks", colour="limit", reference=0.05, log_x=True,
            title="How often Kupiec's test rejects the value at risk",
        ),
    ],
    published=[
        Finding(
            "With normal shocks and a long series, the Hessian's intervals cover", "hessian",
            where={"shocks": "normal", "n": 4000}, about=0.95, within=0.02,
        ),
        Finding(
            "The normal limit is broken as often as a t(5) shock falls below it", "breaks",
            where={"shocks": "t5", "limit": "normal", "n": 4000}, about=0.015, within=0.001,
        ),
        Finding(
            "The residuals' limit is broken on 1% of days", "breaks",
            where={"limit": "residuals", "n": 4000}, about=RISK, within=0.001, whatever="shocks",
        ),
    ],
)  # fmt: skip
