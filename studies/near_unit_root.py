"""How often is an AR(1) with rho near 1 told from a random walk?

Each method gives a verdict of stationary or not, with its default options: ADF, Phillips-Perron and
DF-GLS by rejecting a unit root, KPSS by not rejecting stationarity, the joint verdict when ADF and
KPSS both say so, and automatic ARIMA by choosing d = 0. That is right wherever rho < 1, and wrong
at rho = 1. Stationary series start from their stationary distribution.
"""

from simstudy import Grid, Study, batched, dgp, measures, methods, plots


@batched
def kpss(y):
    found = methods.KPSS()(y)
    return {"stationary": ~found["reject"], "failure": found["failure"]}


@batched
def arima(y):
    found = methods.ARIMA(max_p=0, max_q=0)(y)  # d is chosen before the orders are
    return {"stationary": found["d"] == 0, "failure": found["failure"]}


study = Study(
    dgp=dgp.near_unit_root,
    grid=Grid(rho=[0.5, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99, 1], n=[25, 50, 100, 250, 500, 1000]),
    methods={
        "adf": methods.ADF(),
        "phillips_perron": methods.PhillipsPerron(),
        "dfgls": methods.DFGLS(),
        "kpss": kpss,
        "joint": methods.JointVerdict(),
        "arima": arima,
    },
    replicates=2000,
    seed=1,
    measures={
        "called_stationary": measures.Rate(["stationary", "reject"]),
        "verdicts": measures.Share("verdict", methods="joint"),
    },
    plots=[
        plots.Heatmap(
            "called_stationary", x="rho", y="n", annotate=True,
            title="How often an AR(1) is called stationary",
        ),
        plots.Shares("verdicts", x="rho", col="n", title="The joint verdict of ADF and KPSS"),
    ],
)  # fmt: skip
