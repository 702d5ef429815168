"""Autoregression by least squares."""

import math
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Causes, Floats, Integers, Outputs
from simstudy.core.errors import UnusableSeriesError
from simstudy.methods.failures import require_length
from simstudy.methods.forecasting.base import Context, ForecasterWithContext
from simstudy.methods.forecasting.error_parts import ErrorParts
from simstudy.methods.forecasting.fits import (
    Fits,
    Forecasts,
    describe_estimates,
    normal_intervals,
)
from simstudy.methods.hypothesis.lag_rules import schwert_lags
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.lag_regression import (
    FIXED,
    MAX_LAGS,
    SEARCHES,
    Regression,
    choose_lags,
    coefficient_sum,
    combination,
    fit,
    new_regression,
)
from simstudy.numerics.sums import CAUSES, CONSTANT, TREND_TERMS, WORKED, detrend, rescale


@dataclass(frozen=True)
class AR(ForecasterWithContext):
    """y(t) = constant + slope t + ar1 y(t-1) + ... + e(t) by least squares, with t from 1.

    Nothing keeps the estimate stationary, so it suits unit and explosive roots too. From the pair
    `(y, X)` it adds the columns of X as regressors, so `AR(0)` forecasts from a plain regression.
    Forecast intervals are normal, and take the estimates as known.

    Parameters
    ----------
    order : int, "aic", "bic" or "t-stat"
        The number of lags, or how to search for it.
    trend : {"c", "ct", "n"}
        A constant, a constant and a slope, or neither.
    max_order : int, optional
        Where a search ends. By default int(12 (n / 100)^(1/4)), or n / 4 if that is less.
    regressors : bool
        With False it takes series alone, so a backtest on `(y, X)` leaves X out of it.

    Returns
    -------
    p
        The order.
    ar1, ar2, ..., constant, slope, x1, x2, ...
        Each with `_se`, and NaN for a lag that was not chosen. `x1` is for X's first column.
    sigma
        The residual standard error. Variances divide by the residual degrees of freedom.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, methods
    >>> fit = methods.AR("bic")(dgp.ar(np.random.default_rng(1), 2000, phi=0.6))
    >>> fit["p"], round(fit["ar1"], 1)
    (1, 0.6)
    >>> methods.AR(1).forecast([9, 4, 3, 1, 1, 0], 2)["mean"].round(2).tolist()
    [0.17, 0.24]
    """

    order: int | str = 1
    _: KW_ONLY
    trend: str = "c"
    max_order: int | None = None
    regressors: bool = True

    def check_options(self) -> None:
        options.one_of("trend", self.trend, TREND_TERMS)
        options.one_of("regressors", self.regressors, (True, False))
        if isinstance(self.order, str):
            options.one_of("order", self.order, SEARCHES)
        else:
            options.whole_number("order", self.order, 0, MAX_LAGS)
        if self.max_order is not None:
            options.whole_number("max_order", self.max_order, 0, MAX_LAGS)

    @property
    def takes(self) -> tuple[str, ...]:
        return ("series", "pair") if self.regressors else ("series",)

    def fit_with(self, rows: Floats, context: Context) -> Fits:
        (count, n), terms = rows.shape, TREND_TERMS[self.trend]
        X = context.X if self.regressors and context.X is not None else np.empty((count, n, 0))
        given = terms + X.shape[2]
        search = SEARCHES[self.order] if isinstance(self.order, str) else FIXED
        asked = self.order if search == FIXED else self.max_order
        most = min(schwert_lags("l12", n), max(n - given, 0) // 4) if asked is None else int(asked)
        require_length(rows, 2 * most + given + 1, f"AR({most})")
        value, error = np.full((2, given + most, count), np.nan)
        sigma, order, status = np.empty(count), np.empty(count, np.int64), np.empty(count, np.int64)
        _fit_rows(rows, X, terms, most, search, value, error, sigma, order, status)
        return _ARFits(rows, X, terms, order, value, error, sigma, CAUSES[status])


@dataclass
class _ARFits(Fits):
    """`value` and `error` have a row for each trend term, regressor and lag, and a column a fit."""

    rows: Floats
    X: Floats
    terms: int
    order: Integers
    value: Floats
    error: Floats
    sigma: Floats
    failure: Causes

    def outputs(self) -> Outputs:
        outputs: Outputs = {"p": self.order}
        for name, value, error in zip(self._names, self.value, self.error, strict=True):
            outputs[name], outputs[f"{name}_se"] = value, error
        return outputs | {"sigma": self.sigma}

    def residuals(self) -> Floats:
        n = self.rows.shape[1]
        errors = self.rows - self._given_part(0, n)
        for lag, phi in enumerate(self._phi, 1):
            errors[:, lag:] -= phi[:, None] * self.rows[:, :-lag]
        errors[np.arange(n) < self.order[:, None]] = np.nan
        return errors

    def forecast(self, h: int, levels: tuple[float, ...]) -> Forecasts:
        n = self.rows.shape[1]
        mean = _carry_on(self.rows, self._phi, self._given_part(n, n + h))
        deviation = self.error_parts(self.rows, h if levels else 1).deviation()
        return normal_intervals(mean, self.sigma[:, None] * deviation, levels)

    def simulate(self, row: int, h: int, paths: int, rng: np.random.Generator) -> Floats:
        n = self.rows.shape[1]
        shocks = self._given_part(n, n + h)[row] + rng.normal(0, self.sigma[row], (paths, h))
        return _carry_on(self.rows[[row]], self._phi[:, [row]], shocks)

    def error_parts(self, rows: Floats, h: int) -> ErrorParts:
        impulse = np.eye(1, h).repeat(len(rows), axis=0)
        psi = _carry_on(np.zeros((1, len(self._phi))), self._phi, impulse)
        return ErrorParts(psi[:, None], np.zeros((1, 1, h)))

    def apply(self, rows: Floats) -> Fits:
        return replace(self, rows=rows)

    def with_regressors(self, X: Floats | None) -> Fits:
        return self if X is None or not self.X.shape[2] else replace(self, X=X)

    def arma_terms(self, row: int) -> int:
        return int(self.order[row])

    def describe(self, row: int) -> str:
        pairs = zip(self._names, self.value, strict=True)
        kept = {name: values for name, values in pairs if not math.isnan(values[row])}
        return describe_estimates(f"AR({self.order[row]})", kept | {"sigma": self.sigma}, row)

    @property
    def _names(self) -> list[str]:
        return [
            *["constant", "slope"][: self.terms],
            *(f"x{j}" for j in range(1, self.X.shape[2] + 1)),
            *(f"ar{lag}" for lag in range(1, len(self.value) - self.terms - self.X.shape[2] + 1)),
        ]

    @property
    def _phi(self) -> Floats:
        return np.nan_to_num(self.value[self.terms + self.X.shape[2] :])

    def _given_part(self, first: int, stop: int) -> Floats:
        """What the trend and the regressors add at these positions."""
        if self.X.shape[2] and self.X.shape[1] < stop:
            raise UnusableSeriesError("a forecast from regressors needs their next values")
        total = np.zeros((len(self.rows), stop - first))
        for power in range(self.terms):
            total += self.value[power, :, None] * np.arange(first + 1, stop + 1) ** power
        for j in range(self.X.shape[2]):
            total += self.value[self.terms + j, :, None] * self.X[:, first:stop, j]
        return total


def _carry_on(past: Floats, phi: Floats, shocks: Floats) -> Floats:
    """The points that follow `past`. `phi` has a row for each lag."""
    lags = len(phi)
    paths = np.empty((lags + shocks.shape[1], len(shocks)))
    paths[:lags], paths[lags:] = past[:, past.shape[1] - lags :].T, shocks.T
    with np.errstate(over="ignore", invalid="ignore"):  # an explosive forecast fails later
        for t in range(lags, len(paths)):
            for lag in range(lags):
                paths[t] += phi[lag] * paths[t - 1 - lag]
    return paths[lags:].T.copy()


# On `numerics.ols` and `nested_ols` these fits take three to five times as long.
@kernel
def _fit_rows(
    rows: Floats,
    X: Floats,
    terms: int,
    most: int,
    search: int,
    values: Floats,
    errors: Floats,
    sigma: Floats,
    orders: Integers,
    status: Integers,
) -> None:
    given = terms + X.shape[2]
    model = new_regression(rows.shape[1], terms, X.shape[2], most)
    # Each regressor is fitted as its `scales` times itself, less its `means`.
    scales, means = np.ones(given + most), np.zeros(given + most)
    if terms == 2:
        means[1] = (rows.shape[1] + 1) / 2
    for row in range(len(rows)):
        sigma[row], orders[row], status[row] = np.nan, 0, CONSTANT
        factor = rescale(rows[row], model.x)
        if factor == 0:
            continue
        mean = detrend(model.x, min(terms, 1))
        for i in range(terms, given):
            column = model.given[i]
            for t in range(len(column)):
                column[t] = X[row, t, i - terms]
            size = column[0]
            scales[i] = rescale(column, column) or column[0] / size  # it gives 0 for a constant
            means[i] = detrend(column, min(terms, 1))
        for i in range(given, given + most):
            scales[i], means[i] = factor, mean
        order = most if search == FIXED else choose_lags(model, most, search)
        deviation, status[row] = fit(model, order)
        if status[row] != WORKED:
            continue
        orders[row], sigma[row] = order, deviation / factor
        for i in range(given + order):
            if i == 0 and terms:
                value, error = _intercept(model, order, means)
                value += mean
            else:
                value, error = coefficient_sum(model, order, i, i + 1)
            unit = scales[i] / factor
            values[i, row], errors[i, row] = value * unit, error * deviation * unit


@subroutine
def _intercept(model: Regression, order: int, means: Floats) -> tuple[float, float]:
    """The constant beside the regressors as given, from the fit to the centred ones."""
    for i in range(len(model.given) + order):
        model.vector[i] = -means[i] if i else 1.0
    return combination(model, order)
