"""The ARIMA method and its options."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Floats, Integers
from simstudy.core.errors import OptionError
from simstudy.methods.base import require_length
from simstudy.methods.forecasting.arima.differencing import count_differences, seasonal_differences
from simstudy.methods.forecasting.arima.fits import ARIMAFits
from simstudy.methods.forecasting.arima.fitting import Request, estimate
from simstudy.methods.forecasting.arima.kalman import Order
from simstudy.methods.forecasting.arima.search import CRITERIA
from simstudy.methods.forecasting.base import Forecaster

MAX_PERIOD = 1_000
_LIMITS = {"p": 50, "d": 4, "q": 50, "P": 5, "D": 2, "Q": 5}
_SEARCH_OPTIONS = ("d", "D", "max_p", "max_d", "max_q", "max_P", "max_Q", "criterion")


@dataclass(frozen=True)
class ARIMA(Forecaster):
    """A seasonal ARIMA model, fitted by exact Gaussian likelihood.

    Give `order=(p, d, q)`, with `seasonal_order=(P, D, Q)` and `period` for a season, to fit one
    model. Without them the model is chosen as R's `auto.arima` chooses it (Hyndman and Khandakar
    2008): `D` by the strength of the season and `d` by KPSS tests, unless you set them, then a
    stepwise search up to `max_p`, `max_q`, `max_P` and `max_Q` for the lowest `criterion`, which is
    `"aicc"`, `"aic"` or `"bic"`.

    The constant is the mean when d + D = 0 and the drift a step when d + D = 1; beyond that there
    is none. `constant=True` or `False` puts it in or leaves it out. By default the search decides,
    and a given order has a mean but no drift.

    Outputs: `model` (as `"ARIMA(0,1,1) with drift"`); the orders `p`, `d`, `q`, `P`, `D`, `Q`;
    `drift`; `trend` (a drift, or d + D >= 2); `loglik`, `aicc`, `aic`, `bic`; `sigma2` (the
    innovation variance, with a degree of freedom given up for each coefficient); and `ar1`...,
    `ma1`..., `sar1`..., `sma1`... up to the largest orders and `constant`, each with its standard
    error as `ar1_se` and so on, NaN where the model has no such term.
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

    def fit_rows(self, rows: Floats) -> ARIMAFits:
        automatic, period = self.order is None, int(self.period)
        d, D, largest, reported = self._search_space(rows) if automatic else self._one_model(rows)
        needs_constant = int(bool(self.constant))
        criterion = CRITERIA.index(self.criterion)
        estimates = estimate(
            rows, d, D, Request(period, largest, needs_constant, criterion, automatic)
        )
        failure = np.full(len(rows), None, dtype=object)
        computed = np.isfinite(estimates.loglik) & ~np.isnan(estimates.sigma)
        failure[~computed] = "the ARIMA likelihood could not be computed"
        return ARIMAFits(rows, period, reported, estimates, failure)

    def _one_model(self, rows: Floats) -> tuple[Integers, Integers, Order, Order]:
        (p, d, q), (P, D, Q) = self._orders()
        period = int(self.period)
        order = Order(p, q, P, Q, int(d + D == 0 if self.constant is None else self.constant))
        # A seasonal coefficient can be estimated only from points that lie that far apart.
        needed = d + D * period + max(sum(order) + 2, period * max(P, Q) + 1)
        require_length(rows, needed, "this ARIMA model")
        differences = np.full(len(rows), d, np.int64), np.full(len(rows), D, np.int64)
        return *differences, order, order._replace(constant=1)

    def _search_space(self, rows: Floats) -> tuple[Integers, Integers, Order, Order]:
        (count, n), period = rows.shape, int(self.period)
        require_length(rows, int((self.d or 0) + (self.D or 0) * period) + 2, "automatic ARIMA")
        if self.D is None:
            D = seasonal_differences(rows, period)
            D[:] *= n >= (self.d or 0) + period + 2
        else:
            D = np.full(count, self.D, np.int64)
        d = np.full(count, self.d or 0, np.int64)
        if self.d is None:
            count_differences(rows, D, period, int(self.max_d), d)
        P, Q = (int(self.max_P), int(self.max_Q)) if period > 1 else (0, 0)
        reported = Order(int(self.max_p), int(self.max_q), P, Q, 1)
        P, Q = min(P, n // (3 * period)), min(Q, n // (3 * period))
        p = min(reported.p, n // 3, period - 1 if P else n)
        q = min(reported.q, n // 3, period - 1 if Q else n)
        return d, D, Order(p, q, P, Q, int(self.constant is None or self.constant)), reported


def _triple(name: str, value: Any, letters: str) -> list[int]:
    if not isinstance(value, Sequence | np.ndarray) or len(value) != 3:
        hint = " The period is an option of its own." if letters.isupper() else ""
        raise OptionError(f"{name} must be ({', '.join(letters)}), not {value!r}.{hint}")
    return [
        options.whole_number(f"{letter} in {name}", number, 0, _LIMITS[letter])
        for letter, number in zip(letters, value, strict=True)
    ]
