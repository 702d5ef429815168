"""Impulse responses by local projections."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from simstudy import compiled, numerics
from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import UnusableSeriesError
from simstudy.methods.base import Method
from simstudy.methods.multivariate.base import require_room, require_series
from simstudy.methods.multivariate.responses import ResponseOptions, with_intervals
from simstudy.numerics.conventions import (
    TREND_TERMS,
)


@compiled
def project(
    y: Floats, trend: str, lags: int, horizon: int, responses: Any, shocks: Any, hac: bool
) -> Outputs:
    """Each response is the slope of v on u, by Frisch and Waugh's theorem.

    Those are what the controls leave of the series at t + h, and of the shock's series at t.
    """
    y, scales = numerics.standardize(y, "n")
    now, past = y[lags:], numerics.lagged(y, lags)
    terms = numerics.trend_terms(len(now), trend)
    shape = horizon + 1, len(responses), len(shocks)
    irf, se = np.zeros(shape), np.zeros(shape)
    for column, shock in enumerate(shocks):
        for h in range(horizon + 1):
            T = len(now) - h
            targets = now[h:, responses[0] : responses[-1] + 1], now[:T, shock]
            fit = numerics.ols(targets, (terms[:T], past[:T], now[:T, :shock]))
            u, uu = fit.residuals[:, -1], fit.ssr[-1]
            if uu == 0:
                raise UnusableSeriesError("the columns are collinear: the controls fit the shock")
            for row, response in enumerate(responses):
                if h == 0 and response <= shock:  # it is among the regressors
                    irf[h, row, column] = response == shock
                    continue
                v = fit.residuals[:, row]
                beta = numerics.dot(u, v) / uu
                scores, bandwidth = u * (v - beta * u), min(h + 1, T) if hac else 0
                omega = numerics.long_run_variance(scores, bandwidth=bandwidth, demean=False)
                unit = scales[shock] / scales[response]
                irf[h, row, column] = unit * beta
                se[h, row, column] = unit * T * math.sqrt(omega / (fit.df - 1)) / uu
    return {"irf": irf, "se": se}


@dataclass(frozen=True, kw_only=True)
class LocalProjection(ResponseOptions, Method):
    """Impulse responses from one regression for each step ahead.

    Each series at t + h is regressed on the `shock` column at t, the columns before it at t, and
    the lags of all. This estimates what `VAR(impulse="unit")` does. It takes up to 100 series, of
    shape (n, k). An observed shock belongs in the first column.

    Parameters
    ----------
    lags : int
        The lags of each series before t. For a VAR(p), p is enough, and is the lag augmentation:
        one more than forecasting from t needs.
    errors : str
        `"lag-augmented"` is robust to heteroskedasticity alone (HC1), which suffices given those
        lags. `"hac"` is Newey and West's estimate with h + 1 lags.
    trend : str
        `"n"` for no deterministic term, `"c"` for a constant, or `"ct"` for a line.
    horizon : int
        The last step, up to 200. Step 0 is the impact.
    shock : int or None
        The column whose shock is followed, counting from 0; None for each.
    response : int, optional
        Keep only the responses of this column.
    level : float
        The chance that an interval misses: 0.05 gives 95% intervals.

    Returns
    -------
    unit_irf
        The responses to a shock that moves its own series by 1, by `h`, `response` and `shock`.
    unit_irf_se, unit_irf_lower, unit_irf_upper
        Their standard errors, and intervals from Student's t.

    References
    ----------
    Jordà, Ò. (2005). Estimation and inference of impulse responses by local projections. American
    Economic Review 95, 161-182.

    Montiel Olea, J. L. and Plagborg-Møller, M. (2021). Local projection inference is simpler and
    more robust than you think. Econometrica 89, 1789-1823.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, methods
    >>> y = dgp.var(np.random.default_rng(1), n=5000, coefs=[[0.5, 0], [0.4, 0.2]])
    >>> methods.LocalProjection(horizon=2, response=1)(y)["unit_irf"].round(2).tolist()
    [-0.02, 0.4, 0.27]
    """

    takes = ("several",)

    lags: int = 4
    errors: str = "lag-augmented"
    trend: str = "c"
    shock: int | None = 0

    def check_options(self) -> None:
        self.check_response_options()
        options.one_of("errors", self.errors, ("lag-augmented", "hac"))
        options.one_of("trend", self.trend, TREND_TERMS)
        options.whole_number("lags", self.lags, 0 if self.errors == "hac" else 1)

    def compute(self, rows: Floats) -> Outputs:
        require_series(rows, "LocalProjection", least=1)
        _, n, k = rows.shape
        axes, terms, lags = self.response_axes(rows), TREND_TERMS[self.trend], int(self.lags)
        horizon, wanted, shocks = int(self.horizon), axes["response"], axes["shock"]
        name = f"LocalProjection to step {horizon}"
        require_room(rows, name, lags, terms, horizon + shocks.stop + 1)
        found = project.on_batch(
            rows,
            self.trend,
            lags,
            horizon,
            np.array(wanted),
            np.array(shocks),
            self.errors == "hac",
        )
        if "irf" not in found:
            return found
        df = n - lags - terms - k * lags - 1 - np.add.outer(axes["h"], shocks)[:, None]
        quantile = scipy.special.stdtrit(df, 1 - self.level / 2)
        outputs = with_intervals("unit_irf", found["irf"], found["se"], quantile, **axes)
        return outputs | {"failure": found["failure"]}
