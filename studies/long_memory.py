"""Over what range of d can the local Whittle estimator of long memory be trusted?

This is Table 1 of Shimotsu and Phillips (2005). The series is (1 - L)^-d of normal noise, with
zeros before the sample. Both estimators use the lowest n^0.65 frequencies. The exact one applies
(1 - L)^d to the data, where the ordinary one approximates that filter's effect on the periodogram.
"""

import numpy as np

from simstudy import Grid, Published, Study, compiled, measures, numerics, plots, shipped

LOWEST, HIGHEST = -6, 6  # the range of d that is searched


def difference(y, d):
    """(1 - L)^d y, with zeros before the sample."""
    weights = np.ones(len(y))
    for k in range(1, len(y)):
        weights[k] = weights[k - 1] * (k - 1 - d) / k
    return numerics.arma_filter(y, theta=weights[1:])


@compiled
def fractional(rng, n, d):
    return difference(rng.standard_normal(n), -d)


def lowest_frequencies(n):
    return 2 * np.pi * np.arange(1, int(n**0.65) + 1) / n


def periodogram(y, m):
    return np.abs(np.fft.rfft(y)[1 : m + 1]) ** 2 / (2 * np.pi * len(y))


def ordinary_loss(d, ordinates, logs):
    return np.log(np.mean(np.exp(2 * d * logs) * ordinates)) - 2 * d * logs.mean()


def exact_loss(d, y, logs):
    return np.log(periodogram(difference(y, d), len(logs)).mean()) - 2 * d * logs.mean()


def outputs(fit, m):
    if not fit.converged:
        raise ValueError("the search did not converge")
    return {"estimate": fit.x, "se": 0.5 / np.sqrt(m)}


@compiled
def local_whittle(y):
    logs = np.log(lowest_frequencies(len(y)))
    ordinates = periodogram(y, len(logs))
    fit = numerics.minimize_scalar(ordinary_loss, LOWEST, HIGHEST, args=(ordinates, logs))
    return outputs(fit, len(logs))


@compiled
def exact_local_whittle(y):
    logs = np.log(lowest_frequencies(len(y)))
    fit = numerics.minimize_scalar(exact_loss, LOWEST, HIGHEST, args=(y, logs))
    return outputs(fit, len(logs))


study = Study(
    dgp=fractional,
    grid=Grid(n=500, d=[-3.5, -2.3, -1.7, -1.3, -0.7, -0.3, 0.0, 0.3, 0.7, 1.3, 1.7, 2.3, 3.5]),
    methods=[local_whittle, exact_local_whittle],
    replicates=2000,
    seed=1,
    measures={
        "bias": measures.Bias("estimate", truth="d"),
        "sd": measures.EmpiricalSE("estimate"),
        "coverage": measures.Coverage("estimate", se="se", truth="d"),
    },
    plots=[
        plots.Curves(
            "bias", x="d", reference=0, title="Only the exact estimator holds beyond -1 < d < 1"
        ),
        plots.Curves("coverage", x="d", reference=0.95, title="The asymptotic 95% interval"),
    ],
    published=[
        Published(
            shipped.table("shimotsu_phillips_2005"), source="Shimotsu and Phillips (2005)",
            replicates=10_000, rounding=0.0001,
        )
    ],
)  # fmt: skip
