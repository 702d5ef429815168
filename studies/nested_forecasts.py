"""Does a forecast comparison have its size when one model nests the other?

This is the first design of Clark and West (2007). The mean is compared with a regression on a
persistent predictor, one step ahead, from windows that start with 120 points. With beta = 0 the
predictor is useless, and estimating its slope only adds noise. Both tests are one-sided, at 10%.
"""

from simstudy import Grid, Published, Study, dgp, evaluation, measures, methods, plots, shipped

TESTS = {
    "Clark-West": methods.ClarkWest(level=0.1),
    "Diebold-Mariano": methods.DieboldMariano(alternative="greater", level=0.1),
}
WINDOWS = {
    "recursive": evaluation.ExpandingWindow(train=120),
    "rolling": evaluation.SlidingWindow(train=120),
}

study = Study(
    dgp=dgp.predictive_regression.using(
        rho=0.95, correlation=-0.75, intercept=0.5, sigma=18**0.5, sigma_x=0.025**0.5
    ),
    grid=Grid(beta=[0, 2], n=[240, 360, 480, 840]),
    methods={
        f"{test}, {window}": evaluation.Compare(methods.Mean(), methods.AR(0), split, TESTS[test])
        for test in TESTS
        for window, split in WINDOWS.items()
    },
    replicates=5000,
    seed=1,
    measures={"rejections": measures.Rate("statistic", above=1.282)},
    plots=[
        plots.Curves(
            "rejections", x="n", where={"beta": 0}, reference=0.1,
            title="With a useless predictor, Diebold-Mariano hardly ever rejects",
        ),
        plots.Curves(
            "rejections", x="n", where={"beta": 2}, limits=(0, 1),
            title="So Clark-West finds a useful one far more often",
        ),
    ],
    published=[
        Published(
            shipped.table("clark_west_2007"), "rejections", source="Clark and West (2007)",
            replicates=5000, rounding=0.001, where={"beta": 0},
        )
    ],
)  # fmt: skip
