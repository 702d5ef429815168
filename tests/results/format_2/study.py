"""The study whose results are kept here. They must never be written again."""

import numpy as np
import pandas as pd

from simstudy import Finding, Grid, Sample, Study, measures, methods, plots

H, SIDE = pd.Index([1, 2], name="h"), pd.Index(["start", "end"], name="side")


def drifting(rng, step):
    level = step * np.arange(30)
    truth = pd.DataFrame(np.column_stack([level[:2], level[-2:]]), H, SIDE)
    return Sample(level + rng.normal(size=30), truth={"level": truth})


def ends(y):
    if y[0] > 1.5:
        return {"failure": "too high"}
    frame = pd.DataFrame(np.column_stack([y[:2], y[-2:]]), H, SIDE)
    return {"ends": frame, "moments": pd.Series({"mean": y.mean(), "sd": y.std()}), "up": y[1] > 0}


study = Study(
    dgp=drifting,
    grid=Grid(step=[0, 0.05]),
    methods={"ends": ends, "halved": lambda y: ends(y / 2), "kpss": methods.KPSS(lags=1)},
    replicates={"ends": 8, "halved": 6, "kpss": 20},
    measures={
        "bias": measures.Bias("ends", truth="level", where="up", common=True),
        "ratio": measures.Ratio(measures.RMSE("moments", 0), "ends", methods="halved"),
        "rejected": measures.Rate("pvalue", below=[0.05, 0.1], methods="kpss"),
        "power": measures.SizeAdjustedPower("statistic", null={"step": 0}, level=0.2),
    },
    plots=[plots.Curves("rejected", x="step", colour="level")],
    published=[Finding("There is no bias", "bias", about=0)],
)
