"""How biased is the slope on a persistent predictor, whose shocks are correlated with the errors?

The true slope is 0. Stambaugh (1999) gives the bias to first order in 1 / n: the correlation times
-(1 + 3 rho) / n, for shocks of equal variance. The bias also makes the t test reject too often.
"""

from simstudy import Finding, Grid, Scored, Study, batched, dgp, measures, methods, plots


@batched
def by_formula(fit, truth):
    return {"slope": truth["slope"] + truth["stambaugh_bias"]}


study = Study(
    dgp=dgp.predictive_regression,
    grid=Grid(rho=[0, 0.5, 0.8, 0.9, 0.95, 0.99], correlation=[-0.95, -0.5, 0], n=[50, 100, 400]),
    methods={"OLS": methods.OLS(), "Stambaugh's formula": Scored(methods.OLS(), by_formula)},
    replicates=10_000,
    seed=1,
    measures={
        "bias": measures.Bias("slope", truth="slope"),
        "rejected": measures.Rate("reject", methods=["OLS"]),
    },
    plots=[
        plots.Curves(
            "bias", x="rho", col="n", row="correlation", where={"correlation": [-0.95, -0.5]},
            title="Stambaugh's formula holds until the root nears 1",
        ),
        plots.Curves(
            "rejected", x="rho", col="n", colour="correlation", reference=0.05,
            title="A useless predictor looks significant",
        ),
    ],
    published=[
        Finding(
            "The bias grows with persistence", "bias",
            where={"method": "OLS", "correlation": -0.95}, rises_with="rho",
        ),
        Finding(
            "Without correlation there is none", "bias",
            where={"method": "OLS", "correlation": 0}, about=0, within=0.002,
        ),
    ],
)  # fmt: skip
