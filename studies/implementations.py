"""Do implementations of automatic ETS agree on the same random walks?

Each chooses by AICc among no trend, a trend and a damped trend, with additive errors, so they can
differ only in their optimisers and bounds. `classic` follows R's ets(). statsforecast joins in when
it is installed. To wrap another package, write a plain function of the series, as here.
"""

import importlib.util
import warnings
from functools import partial

import numpy as np

from simstudy import Grid, Study, dgp, measures, methods, plots

classic = methods.ETS(model="AZN", optimizer="classic")


def statsmodels_ets(y):
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    forms = [{}, {"trend": "add"}, {"trend": "add", "damped_trend": True}]
    with warnings.catch_warnings(action="ignore"):  # a search that stops early is a result here
        fits = [ETSModel(y, **form).fit(disp=False) for form in forms]
    best = min(fits, key=lambda fit: fit.aicc)
    return {"trend": best.has_trend, "aicc": best.aicc}


def statsforecast_ets(y):
    from statsforecast.models import AutoETS

    best = AutoETS(model="AZN").fit(y).model_
    constant = len(y) * (np.log(2 * np.pi / len(y)) + 1)  # which its AICc leaves out, as R's does
    return {"trend": best["components"][1] != "N", "aicc": best["aicc"] + constant}


def beside_classic(y, ets):
    found = ets(y)
    differs = found["trend"] != classic(y)["trend"]
    return {"trend": found["trend"], "aicc": found["aicc"], "differs": differs}


others = {"ml": methods.ETS(model="AZN"), "statsmodels": statsmodels_ets}
if importlib.util.find_spec("statsforecast"):
    others["statsforecast"] = statsforecast_ets

study = Study(
    dgp=dgp.random_walk,
    grid=Grid(mu=[0, 0.1, 0.2, 0.3], n=120),
    methods={"classic": classic}
    | {name: partial(beside_classic, ets=ets) for name, ets in others.items()},
    replicates=625,
    seed=1,
    measures={
        "trend found": measures.Rate("trend"),
        "verdict unlike classic": measures.Rate("differs", methods=list(others)),
        "AICc above ml": measures.Difference("aicc", baseline="ml"),
    },
    plots=[
        plots.Curves("verdict unlike classic", x="mu", title="How often R's verdict is not shared"),
        plots.Curves("trend found", x="mu"),
        plots.Curves("AICc above ml", x="mu", reference=0),
    ],
)
