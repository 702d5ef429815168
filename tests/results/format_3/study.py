"""The study whose results are kept here. They must never be written again."""

from simstudy import Grid, Study, measures, methods, unrepeatable


def noise(rng, mu):
    return rng.normal(mu, size=5)


def mean(y):
    return y.mean()


def hurried(y):
    return {"failure": "out of time"} if y[0] > 1 else {"reject": y[1] > 0, "seconds": 0.5}


study = Study(
    dgp=noise,
    grid=Grid(mu=[0, 1]),
    methods={
        "calibrated": methods.Calibrated(
            mean, null=lambda rng: noise(rng, 0), draws=19, tail="upper"
        ),
        "hurried": unrepeatable(hurried),
    },
    replicates=6,
    measures={"rejected": measures.Rate("reject")},
    plots=[],
)
