"""The ARIMA method and its options."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Causes, Floats, Integers
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods.failures import require_length, worked
from simstudy.methods.forecasting.arima.differencing import (
    count_differences,
    seasonal_differences,
    spare_regressors,
)
from simstudy.methods.forecasting.arima.fits import ARIMAFits
from simstudy.methods.forecasting.arima.fitting import (
    Estimates,
    Request,
    blank_estimates,
    estimate,
)
from simstudy.methods.forecasting.arima.kalman import Order
from simstudy.methods.forecasting.arima.regression import unexplained
from simstudy.methods.forecasting.arima.search import CRITERIA
from simstudy.methods.forecasting.base import Context, ForecasterWithContext
from simstudy.methods.forecasting.spans import spans
from simstudy.methods.missing import too_few_observed

MAX_PERIOD = 1_000
MAX_REGRESSORS = 100
MAX_LAG_WITH_GAPS = 1_200
"""Enough for the search with a period of 365. Time and memory grow with its square."""
_COLLINEAR = (
    "the regressors are collinear: after any differencing, one is zero, or a combination of the "
    "others and the model's constant"
)
_UNIDENTIFIED = (
    "too many values are missing: some season is observed too seldom for a seasonal difference"
)
_LIMITS = {"p": 50, "d": 4, "q": 50, "P": 5, "D": 2, "Q": 5}
_SEARCH_OPTIONS = ("d", "D", "max_p", "max_d", "max_q", "max_P", "max_Q", "criterion")


@dataclass(frozen=True)
class ARIMA(ForecasterWithContext):
    """A seasonal ARIMA model, or a regression with ARIMA errors, by exact Gaussian likelihood.

    It takes a series or the pair `(y, X)`, with up to 100 regressors. Without `order`, the model
    is chosen as R's `auto.arima` chooses it. The series may have missing values (NaN): the
    likelihood is then that of the observed points.

    Parameters
    ----------
    order, seasonal_order : three ints, optional
        (p, d, q) and (P, D, Q). With `order` alone there is no seasonal part. p and q go up to
        50, P and Q to 5, d to 4 and D to 2.
    period : int
        The points in a season, up to 1,000.
    constant : bool, optional
        A mean when d + D = 0 and a drift a step when d + D = 1; beyond that there is none. By
        default the search decides, and a given order has a mean but no drift.
    d, D : int, optional
        The differences that the search uses. By default KPSS tests choose d, and the strength of
        the season D.
    max_p, max_d, max_q, max_P, max_Q : int
        The largest orders that the search tries.
    criterion : {"aicc", "aic", "bic"}
        What the search minimises.

    Returns
    -------
    model
        As `"ARIMA(0,1,1)(0,1,1)[12]"` or `"ARIMA(1,1,0) with drift"`.
    p, d, q, P, D, Q
        The orders.
    drift, trend
        Whether there is a drift; whether there is a drift or d + D >= 2.
    loglik, aicc, aic, bic
        Of the differences, so they compare only models with the same d and D. The variance counts
        as a parameter.
    sigma2
        The innovation variance, with a degree of freedom given up for each coefficient.
    ar1, ..., ma1, ..., sar1, ..., sma1, ..., constant, slope, slope2, ...
        The coefficients up to the largest orders, NaN where a model has no such term. Each has a
        standard error from the observed information, as `ar1_se`.
    slope_pvalue, slope2_pvalue, ...
        The two-sided Wald test that a slope is zero, against the normal law.

    References
    ----------
    Hyndman, R. J. and Khandakar, Y. (2008). Automatic time series forecasting: the forecast
    package for R. Journal of Statistical Software 27(3).

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, methods
    >>> y = dgp.arima(np.random.default_rng(1), 2000, phi=0.6, d=1, drift=0.5)
    >>> fit = methods.ARIMA((1, 1, 0), constant=True)(y)
    >>> fit["model"], round(fit["ar1"], 1)
    ('ARIMA(1,1,0) with drift', 0.6)
    """

    order: Sequence[int] | None = None
    _: KW_ONLY
    seasonal_order: Sequence[int] | None = None
    period: int = 1
    constant: bool | None = None
    d: int | None = None
    D: int | None = None
    max_p: int = 5
    max_d: int = 2
    max_q: int = 5
    max_P: int = 2
    max_Q: int = 2
    criterion: str = "aicc"
    takes = ("series", "pair")
    takes_gaps = True

    def check_options(self) -> None:
        period = options.whole_number("period", self.period, 1, MAX_PERIOD)
        options.one_of("constant", self.constant, (None, True, False))
        options.one_of("criterion", self.criterion, CRITERIA)
        if self.order is None:
            self._check_search()
            d, D, seasonal = self.d or 0, self.D or 0, bool(self.D)
        else:
            (_, d, _), (P, D, Q) = self._orders()
            seasonal = any((P, D, Q))
            for name in _SEARCH_OPTIONS:
                if getattr(self, name) != getattr(ARIMA, name):
                    raise OptionError(f"{name} guides the search, so it cannot go with order.")
        if seasonal and period == 1:
            raise OptionError("A seasonal model needs a period above 1, such as period=12.")
        if self.constant and d + D > 1:
            raise OptionError(f"A constant needs d + D to be 0 or 1, not {d + D:g}.")

    def _check_search(self) -> None:
        if self.seasonal_order is not None:
            raise OptionError("seasonal_order needs order=(p, d, q) too.")
        for letter in "pdqPQ":
            name = f"max_{letter}"
            options.whole_number(name, getattr(self, name), 0, _LIMITS[letter])
        for name in "dD":
            if getattr(self, name) is not None:
                options.whole_number(name, getattr(self, name), 0, _LIMITS[name])

    def _orders(self) -> tuple[list[int], list[int]]:
        seasonal = (0, 0, 0) if self.seasonal_order is None else self.seasonal_order
        return _triple("order", self.order, "pdq"), _triple("seasonal_order", seasonal, "PDQ")

    def fit_with(self, rows: Floats, context: Context) -> ARIMAFits:
        count, n = rows.shape
        X = np.empty((count, 0, n)) if context.X is None else context.X.mT.copy()
        if X.shape[1] > MAX_REGRESSORS:
            raise UnusableSeriesError(
                f"ARIMA takes up to {MAX_REGRESSORS} regressors, not {X.shape[1]:,}"
            )
        request, needed, name = self._request(X.shape[1])
        require_length(rows, needed, name)
        if np.isnan(rows).any():
            failure = too_few_observed(rows, needed, name)
            estimates = self._estimate_spans(rows, X, request, failure)
        else:
            failure = np.full(count, None, dtype=object)
            estimates = estimate(rows, X, *self._differences(rows, X), request, gappy=False)
        computed = np.isfinite(estimates.loglik) & ~np.isnan(estimates.sigma)
        if not computed.all():
            failure[~computed & worked(failure)] = "the ARIMA likelihood could not be computed"
            failure[estimates.collinear] = _COLLINEAR
            failure[estimates.unidentified] = _UNIDENTIFIED
        reported = request.largest._replace(constant=1)
        return ARIMAFits(rows, request.period, reported, estimates, failure, context.X)

    def _request(self, regressors: int) -> tuple[Request, int, str]:
        """What to fit, the fewest points that will do, and its name in messages."""
        period = int(self.period)
        if self.order is None:
            P, Q = (int(self.max_P), int(self.max_Q)) if period > 1 else (0, 0)
            constant = int(self.constant is None or self.constant)
            order = Order(int(self.max_p), int(self.max_q), P, Q, constant, regressors)
            needed = int(self.d or 0) + int(self.D or 0) * period + regressors + 2
        else:
            (p, d, q), (P, D, Q) = self._orders()
            constant = int(d + D == 0 if self.constant is None else self.constant)
            order = Order(p, q, P, Q, constant, regressors)
            # A seasonal coefficient can be estimated only from points that lie that far apart.
            needed = d + D * period + max(sum(order) + 2, period * max(P, Q) + 1)
        automatic, criterion = self.order is None, CRITERIA.index(self.criterion)
        request = Request(period, order, int(bool(self.constant)), criterion, automatic)
        return request, needed, "automatic ARIMA" if automatic else "this ARIMA model"

    def _estimate_spans(
        self, rows: Floats, X: Floats, request: Request, failure: Causes
    ) -> Estimates:
        """Fit each row that has not failed, from its first observation to its last."""
        d, D = np.zeros((2, len(rows)), np.int64)
        estimates = blank_estimates(d, D, request.largest)
        for chosen, span, gappy in spans(rows, worked(failure)):
            y, regressors = rows[chosen, span].copy(), X[chosen, :, span].copy()
            d, D = self._differences(y, regressors)
            if gappy and _longest_lag(request, y.shape[1]) > MAX_LAG_WITH_GAPS:
                failure[chosen] = (
                    f"with missing values, ARIMA takes lags up to {MAX_LAG_WITH_GAPS:,}: lower the "
                    "seasonal orders, or put methods.Fill() before it"
                )
                continue
            found = estimate(y, regressors, d, D, request, gappy)
            for whole, part in zip(estimates, found, strict=True):
                whole[chosen] = part
        return estimates

    def _differences(self, rows: Floats, X: Floats) -> tuple[Integers, Integers]:
        """As in R, the tests look at least-squares residuals, and never remove a regressor."""
        (count, k, n), period = X.shape, int(self.period)
        if self.order is not None:
            (_, given_d, _), (_, given_D, _) = self._orders()
            return np.full(count, given_d, np.int64), np.full(count, given_D, np.int64)
        given_d, tested = int(self.d or 0), unexplained(rows, X) if k else rows
        d, D = np.zeros(count, np.int64), np.full(count, int(self.D or 0), np.int64)
        spare = n - np.isnan(rows).sum(axis=1) - (k + 2)  # the points that differences may use up
        if self.D is None and period > 1:
            D = seasonal_differences(tested, period) * (spare >= given_d + period)
            if k:
                spare_regressors(X, d, D, period, D)
        if self.d is not None:
            return d + given_d, D
        count_differences(tested, D, period, int(self.max_d), d)
        np.minimum(d, spare - D * period, out=d)
        if k:
            spare_regressors(X, d, D, period, d)
        return d, D


def _longest_lag(request: Request, n: int) -> int:
    """Of the seasonal terms, with one seasonal difference."""
    seasons = max(request.largest.P + 1, request.largest.Q)
    if request.automatic:
        seasons = min(seasons, n // (3 * request.period) + 1)
    return seasons * request.period


def _triple(name: str, value: Any, letters: str) -> list[int]:
    if not isinstance(value, Sequence | np.ndarray) or len(value) != 3:
        hint = " The period is an option of its own." if letters.isupper() else ""
        raise OptionError(f"{name} must be ({', '.join(letters)}), not {value!r}.{hint}")
    return [
        options.whole_number(f"{letter} in {name}", number, 0, _LIMITS[letter])
        for letter, number in zip(letters, value, strict=True)
    ]
