"""How often is a trend found in a random walk with gaps, outliers or a season?

The walks are those of trend_detection, as ten years of months. ETS and ARIMA choose their models by
AIC and by BIC, and `TrendTest` is a test at 5%.
"""

import numpy as np

from simstudy import Grid, Param, Study, dgp, measures, methods, plots

MONTHS = np.array([-3, -2.5, -1, 0, 1.5, 3, 4, 3.5, 0.5, -1, -2, -3])


def seasonal_walk(rng, n, mu):
    return dgp.random_walk(rng, n, mu=mu) + np.resize(MONTHS, n)


walks = {
    "clean": dgp.random_walk,
    "10% missing": dgp.with_gaps(dgp.random_walk, 0.1),
    "a year missing": dgp.with_gaps(dgp.random_walk, 0.1, run=12),
    "outliers": dgp.with_outliers(dgp.random_walk, 0.03, size=8),
    "season ignored": seasonal_walk,
}
cells = {"mu": [0, 0.15, 0.3], "n": 120}
period = Param("period")

study = Study(
    dgp=walks | {"season modelled": seasonal_walk},
    grid=Grid(dgp=list(walks), period=1, **cells) + Grid(dgp="season modelled", period=12, **cells),
    methods={
        "ets_aic": methods.ETS(period, criterion="aic"),
        "ets_bic": methods.ETS(period, criterion="bic"),
        "ets_undamped": methods.ETS(period, criterion="aic", damped=False),
        "arima_aic": methods.ARIMA(period=period, criterion="aic"),
        "arima_bic": methods.ARIMA(period=period, criterion="bic"),
        "trend_test": methods.TrendTest(period=period),
    },
    replicates=400,
    seed=1,
    common_random_numbers=True,
    measures={"detected": measures.Rate(["trend", "reject"])},
    plots=[plots.Heatmap("detected", x="mu", y="dgp", title="How often a trend is found")],
)
