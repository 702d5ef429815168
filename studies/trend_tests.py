"""Which trend tests can be trusted, when the noise may be stationary, a walk, or in between?

The noise runs from white, through near unit roots and a walk under noise, to a walk. The slope is
in standard errors of a test that knew the noise, which would find a slope of 3 in 85% of series.
Every test is two-sided at 5%. ETS and ARIMA find a trend when they choose a model with one.
"""

import numpy as np

from simstudy import Finding, Grid, Study, batched, dgp, measures, methods, plots

# Each noise has steps x(t) = phi x(t-1) + e(t) + theta e(t-1). With theta = -1 it is stationary.
NOISES = {
    "white": (0, -1),
    "AR 0.5": (0.5, -1),
    "AR 0.9": (0.9, -1),
    "AR 0.97": (0.97, -1),
    "faint walk + noise": (0, -0.9),
    "walk + noise": (0, -0.6),
    "walk": (0, 0),
}


def slope_error(n, phi, theta):
    """The standard error of the slope, by generalised least squares with the noise known."""
    variance = 1 + (phi + theta) ** 2 / (1 - phi**2)
    lags = np.abs(np.subtract.outer(range(n - 1), range(n - 1)))
    covariances = (phi * variance + theta) * phi ** np.maximum(lags - 1, 0)
    return np.linalg.inv(np.where(lags == 0, variance, covariances)).sum() ** -0.5


@batched
def line_in_noise(rng, n, noise, slope):
    phi, theta = NOISES[noise]
    drift = slope * slope_error(n, phi, theta)
    return dgp.arima(rng, n, phi=phi, d=1, theta=theta, drift=drift)


AXES = {"x": "noise", "y": "method", "col": "n", "annotate": True}

study = Study(
    dgp=line_in_noise,
    grid=Grid(noise=list(NOISES), n=[60, 240], slope=[0, 3, 9]),
    methods={
        "ETS": methods.ETS(),
        "ARIMA": methods.ARIMA(),
        "Drift test": methods.DriftTest(),
        "Mann-Kendall": methods.MannKendall(),
        "Hamed-Rao": methods.MannKendall(correction="hamed-rao"),
        "Prewhitened": methods.MannKendall(correction="prewhiten"),
        "Vogelsang": methods.Vogelsang(),
        "HLT": methods.HarveyLeybourneTaylor(),
        "TrendTest": methods.TrendTest(),
    },
    replicates=1000,
    seed=1,
    measures={"detected": measures.Rate(["trend", "reject"])},
    plots=[
        plots.Heatmap("detected", where={"slope": 0}, title="False trends", **AXES),
        plots.Heatmap("detected", row="slope", where={"slope": [3, 9]}, title="Real trends found",
                      **AXES),
    ],
    published=[
        Finding("TrendTest finds few false trends, whatever the noise", "detected",
                where={"method": "TrendTest", "slope": 0}, about=0.04, within=0.04,
                whatever=["noise", "n"]),
    ],
)  # fmt: skip
