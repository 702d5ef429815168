"""What does a moving average in the errors do to unit-root tests, and does MAIC mend it?

This is Table 2 of Stock (1994): u(t) = phi u(t-1) + e(t) + theta e(t-1) for 100 points, from zero
or from its stationary law, and tests that allow for a trend. His lags are 4, or from 3 to 8 by BIC.
Beside them are Ng and Perron's (2001) modified AIC and their MZa. Size is at the textbook's
asymptotic 5% values, and power is adjusted for size.
"""

import numpy as np

from simstudy import Grid, Published, Study, batched, dgp, measures, methods, plots, shipped

ROOTS = [1, 0.95, 0.9, 0.8, 0.7]
BIC = {"trend": "ct", "lags": "bic", "min_lags": 3, "max_lags": 8}
MAIC = {"trend": "ct", "lags": "maic"}
TESTS = {
    "adf_4": methods.ADF(trend="ct", lags=4),
    "adf_bic": methods.ADF(**BIC),
    "adf_maic": methods.ADF(**MAIC),
    "dfgls_bic": methods.DFGLS(**BIC),
    "dfgls_maic": methods.DFGLS(**MAIC),
    "mza_maic": methods.NgPerron(**MAIC),
}
CRITICAL = {"adf": -3.41, "dfgls": -2.89, "mza": -17.3}


@batched
def series(rng, phi, theta, first):
    if first == "stationary" and phi < 1:
        return dgp.arma(rng, 100, phi, theta)
    # His power of DF-GLS is met only if the zero is itself the first observation.
    return np.pad(dgp.arma(rng, 99, phi, theta, start=0), [(0, 0), (1, 0)])


study = Study(
    dgp=series,
    grid=Grid(first="zero", theta=[-0.8, -0.5, 0, 0.5, 0.8], phi=ROOTS)
    + Grid(first="stationary", theta=[-0.5, 0, 0.5], phi=ROOTS),
    methods=TESTS,
    replicates=5000,
    seed=1,
    measures={
        "rejected": measures.Rate(
            "statistic", below={name: CRITICAL[name.partition("_")[0]] for name in TESTS}
        ),
        "power": measures.SizeAdjustedPower("statistic", null={"phi": 1}),
    },
    plots=[
        plots.Curves(
            "rejected", x="theta", where={"phi": 1, "first": "zero"}, reference=0.05,
            title="A negative moving average ruins the size; MAIC helps",
        ),
        plots.Curves(
            "power", x="phi", col="theta", where={"first": "zero", "theta": [-0.8, 0, 0.8]},
            limits=(0, 1), title="Size-adjusted power",
        ),
    ],
    published=[
        Published(
            shipped.table("stock_1994"), source="Stock (1994)", replicates=None, rounding=0.01,
            tolerance=0.02,
        )
    ],
)  # fmt: skip
