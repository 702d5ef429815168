"""R's `auto.arima` and `ets` (forecast 9.0.2) on 360 simulated series with missing values.

They are walks, ARMA and ARIMA processes, smooth curves and lines plus noise: 240 of 40 to 150
points, 60 quarterly, 20 monthly, and 40 of 160 to 400 points. From 2 to 20% of each is missing,
alone in half of them and in runs of 2 to 8 in the rest, at the ends too.

`order` is (p, d, q, P, D, Q) with `approximation=FALSE`, and `default_order` is with R's defaults,
which differ only above 150 points. `mean_6` and `upper_95_6` are forecasts six steps ahead.
"""

import functools
import gzip
import json

import numpy as np

from tests.reference import FOLDER


def r_gaps():
    """One dict for each series, with the series itself as the array `y`."""
    return _read("r_gaps.jsonl.gz")


def r_long_gaps():
    """210 more of those without a season, of 160 to 400 points, each with 60 `future` points.

    `default` and `exact` hold the model that `auto.arima` chose with and without its approximation.
    Their `mse` is that of its one-step forecasts of the last 50 future points.
    """
    return _read("r_long_gaps.jsonl.gz")


@functools.cache
def _read(name):
    with gzip.open(FOLDER / name, "rt") as lines:
        fits = [json.loads(line) for line in lines]
    for fit in fits:
        fit["y"] = np.array(fit["y"], dtype=float)
    return fits
