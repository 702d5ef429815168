"""The vector autoregression, as a method and a forecaster."""

from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core import options
from simstudy.core.arrays import Causes, Floats, Outputs
from simstudy.methods.failures import worked
from simstudy.methods.forecasting.base import Forecaster
from simstudy.methods.forecasting.error_parts import ErrorParts
from simstudy.methods.forecasting.fits import Fits, Forecasts, normal_intervals
from simstudy.methods.multivariate.base import labelled, require_series
from simstudy.methods.multivariate.lag_order import check_lag_order, lag_order
from simstudy.methods.multivariate.responses import ResponseOptions, with_intervals
from simstudy.methods.multivariate.var_estimation import carried_on, estimate_var, responses
from simstudy.numerics.conventions import IMPULSES, TREND_TERMS


@dataclass(frozen=True, kw_only=True)
class VAR(ResponseOptions, Forecaster):
    """A vector autoregression by least squares, with its impulse responses and forecasts.

    It takes up to 100 series, of shape (n, k). Outputs name each series by its column, from 0.
    Forecast intervals are normal, and take the estimates as known.

    Parameters
    ----------
    lags : int or str
        A number, or the best from 1 to `max_lags` by `"aic"`, `"bic"` or `"hqic"`.
    max_lags : int, optional
        By default 12 (n / 100)^(1/4) rounded up, but at most n / (5 k).
    trend : str
        `"n"` for no deterministic term, `"c"` for a constant, or `"ct"` for a line.
    horizon : int
        The last step of the responses, up to 200. Step 0 is the impact.
    impulse : str
        `"sd"`: a shock of one standard deviation, by the Cholesky factor of `cov`, so a series
        moves only later columns on impact. `"unit"`: the same shock, scaled to move its own series
        by 1, as in `LocalProjection`. `"reduced"`: 1 is added to one equation's error alone.
    response, shock : int, optional
        Keep only the responses of this column, or to this column's shock.
    intervals : bool
        Whether to give standard errors and intervals.
    level : float
        The chance that an interval misses: 0.05 gives 95% intervals.

    Returns
    -------
    irf, unit_irf or reduced_irf
        The responses to that `impulse`, by `h`, `response` and `shock`. The same name with `_se`,
        `_lower` and `_upper` gives their delta-method errors and normal intervals.
    coef, coef_se
        By `lag`, `equation` and `variable`; 0 past the chosen lags.
    intercept, slope
        By `equation`, where `trend` has them. Time is 1 at the first point.
    cov
        The residuals' covariance over their degrees of freedom, by `equation` and `variable`.
    lags
        The number of lags.

    References
    ----------
    Lütkepohl, H. (1990). Asymptotic distributions of impulse response functions and forecast error
    variance decompositions of vector autoregressive models. Review of Economics and Statistics 72,
    116-125.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, methods
    >>> y = dgp.var(np.random.default_rng(1), n=5000, coefs=[[0.5, 0], [0.4, 0.2]])
    >>> found = methods.VAR(lags="bic", horizon=2)(y)
    >>> found["lags"], found["irf"].loc[:, 1, 0].round(2).tolist()
    (1, [-0.02, 0.4, 0.28])
    >>> methods.VAR(lags=1).forecast(y, h=4)["mean"].shape
    (4, 2)
    """

    takes = ("several",)

    lags: int | str = "aic"
    max_lags: int | None = None
    trend: str = "c"
    impulse: str = "sd"
    intervals: bool = True

    def check_options(self) -> None:
        check_lag_order(self)
        self.check_response_options()
        options.one_of("impulse", self.impulse, IMPULSES)
        options.one_of("intervals", self.intervals, (True, False))

    def fit_rows(self, rows: Floats) -> "_Fits":
        require_series(rows, "VAR", least=1)
        axes, (most, search) = self.response_axes(rows), lag_order(self, rows)
        impulse, errors = list(IMPULSES).index(self.impulse), bool(self.intervals)
        found = estimate_var.on_batch(
            rows, self.trend, most, search, impulse, int(self.horizon), errors
        )
        if "coef" not in found:  # each replicate has its own cause
            count, _, k = rows.shape
            found |= {"coef": np.zeros((count, most, k, k)), "cholesky": np.zeros((count, k, k))}
            found |= dict.fromkeys(("intercept", "slope"), np.zeros((count, k)))
            found["lags"] = np.zeros(count, np.int64)
        return _Fits(self, rows, found, axes, found["failure"])


@dataclass
class _Fits(Fits):
    method: VAR
    rows: Floats
    found: dict[str, Any]
    axes: dict[str, range]
    failure: Causes

    def outputs(self) -> Outputs:
        method, found = self.method, self.found
        if not worked(self.failure).any():
            return {}
        series, lags = range(self.rows.shape[2]), range(1, found["coef"].shape[1] + 1)
        pairs = {"equation": series, "variable": series}
        name, irf = IMPULSES[method.impulse], self._kept(found["irf"])
        outputs = {"lags": found["lags"], "coef": labelled(found["coef"], lag=lags, **pairs)}
        for term in self._terms():
            outputs[term] = labelled(found[term], equation=series)
        outputs["cov"] = labelled(found["cov"], **pairs)
        if not method.intervals:
            return outputs | {name: labelled(irf, **self.axes)}
        outputs["coef_se"] = labelled(found["coef_se"], lag=lags, **pairs)
        quantile = NormalDist().inv_cdf(1 - method.level / 2)
        se = self._kept(found["irf_se"])
        return outputs | with_intervals(name, irf, se, quantile, **self.axes)

    def residuals(self) -> Floats:
        coefs, n = self.found["coef"], self.rows.shape[1]
        errors = self.rows - self._trend(0, n)
        for lag in range(1, coefs.shape[1] + 1):
            for j in range(coefs.shape[2]):
                errors[:, lag:] -= coefs[:, None, lag - 1, :, j] * self.rows[:, :-lag, j, None]
        errors[np.arange(n) < self.found["lags"][:, None]] = np.nan
        return errors

    def forecast(self, h: int, levels: tuple[float, ...]) -> Forecasts:
        n = self.rows.shape[1]
        mean = self._carry_on(slice(None), self._trend(n, n + h)[:, None])[:, 0]
        moving = self.error_parts(self.rows, h if levels else 1).moving
        variances = sum(moving[:, shock] ** 2 for shock in range(moving.shape[1]))
        return normal_intervals(mean, np.sqrt(np.cumsum(variances, axis=1)), levels)

    def simulate(self, row: int, h: int, paths: int, rng: np.random.Generator) -> Floats:
        _, n, k = self.rows.shape
        z, P = rng.standard_normal((paths, h, k)), self.found["cholesky"][row]
        shocks = sum(z[:, :, j, None] * P[:, j] for j in range(k)) + self._trend(n, n + h)[row]
        return self._carry_on(slice(row, row + 1), shocks[None])[0]

    def error_parts(self, rows: Floats, h: int) -> ErrorParts:
        paths = responses.on_batch((self.found["coef"], self.found["cholesky"]), h - 1)
        return ErrorParts(np.moveaxis(paths, 3, 1), np.zeros((len(rows), 1, h, rows.shape[2])))

    def apply(self, rows: Floats) -> Fits:
        return replace(self, rows=rows)

    def describe(self, row: int) -> str:
        lags, k = self.found["lags"][row], self.rows.shape[2]
        terms = self._terms()
        names = [*terms, *(f"y{j}(t-{lag + 1})" for lag in range(lags) for j in range(k))]
        slopes = self.found["coef"][row, :lags].transpose(0, 2, 1).reshape(-1, k)
        values = np.vstack([*(self.found[term][row] for term in terms), slopes])
        table = pd.DataFrame(values, names, [f"y{j}(t)" for j in range(k)])
        return f"VAR({lags})\n{table.to_string(float_format='{:.4g}'.format)}"

    def _kept(self, values: Floats) -> Floats:
        response, shock = self.axes["response"], self.axes["shock"]
        return values[:, :, response.start : response.stop, shock.start : shock.stop]

    def _terms(self) -> list[str]:
        return ["intercept", "slope"][: TREND_TERMS[self.method.trend]]

    def _trend(self, first: int, stop: int) -> Floats:
        times = np.arange(first + 1, stop + 1)[:, None]
        return self.found["intercept"][:, None] + self.found["slope"][:, None] * times

    def _carry_on(self, rows: slice, shocks: Floats) -> Floats:
        coefs = self.found["coef"][rows]
        return carried_on.on_batch((coefs, self.rows[rows, -coefs.shape[1] :], shocks))
