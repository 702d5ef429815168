"""R's `auto.arima(y, xreg = X)` (forecast 9.0.2, default settings) on 300 simulated series.

They have 40 to 200 points and one to three regressors, which are noise, walks, autoregressions,
dummies or time. The errors are ARMA up to (2, 1); a third are integrated, and a sixth seasonal.
"""

import functools
import gzip
import json

import numpy as np

from tests.reference import FOLDER


@functools.cache
def r_regressions():
    """One dict for each series. `X_future` holds the regressors of its six forecasts."""
    with gzip.open(FOLDER / "r_regressors.jsonl.gz", "rt") as lines:
        fits = [json.loads(line) for line in lines]
    for fit in fits:
        fit["y"], X = np.array(fit["y"]), np.array(fit["X"]).T
        fit["X"], fit["X_future"] = X[:-6], X[-6:]
    return fits
