"""Fitted ARIMA models: their outputs, residuals, forecasts and summaries."""

import functools
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Causes, Floats, Outputs
from simstudy.methods.failures import worked
from simstudy.methods.forecasting.arima.fitting import Estimates
from simstudy.methods.forecasting.arima.gap_prediction import (
    predict_through_gaps,
    propagate_through_gaps,
)
from simstudy.methods.forecasting.arima.kalman import Order
from simstudy.methods.forecasting.arima.prediction import predict, propagate
from simstudy.methods.forecasting.arima.search import CRITERIA
from simstudy.methods.forecasting.fits import Fits, Forecasts, normal_intervals
from simstudy.methods.forecasting.spans import points_in

_KINDS = ("ar", "ma", "sar", "sma", "constant", "slope")  # one for each field of Order


class FittedProcess(NamedTuple):
    """One fitted model. `constant` is the mean if d + D = 0, else the drift a step; 0 if absent."""

    ar: Floats
    ma: Floats
    sar: Floats
    sma: Floats
    d: int
    D: int
    period: int
    constant: float
    sigma: float
    slopes: Floats


@dataclass(eq=False)
class ARIMAFits(Fits):
    rows: Floats
    period: int
    reported: Order  # the coefficients that have an output, whether or not a row has them
    estimates: Estimates
    failure: Causes
    X: Floats | None  # (rows, points, regressors), up to the last point that is forecast

    def process(self, row: int = 0) -> FittedProcess:
        """The coefficients of one row's model."""
        e = self.estimates
        parts = np.split(e.coefficients[row].copy(), e.orders[row].cumsum())
        ar, ma, sar, sma, constant, slopes, _ = parts
        d, D, sigma = int(e.d[row]), int(e.D[row]), float(e.sigma[row])
        return FittedProcess(
            ar, ma, sar, sma, d, D, self.period, float(constant.sum()), sigma, slopes
        )

    def outputs(self) -> Outputs:
        e = self.estimates
        p, q, P, Q, constant, _ = e.orders.T
        drift = (constant == 1) & (e.d + e.D == 1)
        with np.errstate(over="ignore"):
            sigma2 = e.sigma**2
        return {
            "model": np.array(self._models(), dtype=object),
            **{"p": p, "d": e.d, "q": q, "P": P, "D": e.D, "Q": Q},
            "drift": drift,
            "trend": drift | (e.d + e.D >= 2),
            "loglik": e.loglik,
            **dict(zip(CRITERIA, e.criteria.T, strict=True)),
            "sigma2": sigma2,
            **self._coefficients(),
        }

    def _coefficients(self) -> Outputs:
        e = self.estimates
        kinds = np.repeat(np.arange(len(_KINDS)), self.reported)
        lags = np.array([lag for count in self.reported for lag in range(count)])
        rows, columns = np.nonzero(lags < e.orders[:, kinds])
        packed = np.arange(e.coefficients.shape[1]) < e.orders.sum(axis=1, keepdims=True)
        values, errors = np.full((2, len(kinds), len(e.orders)), np.nan)
        values[columns, rows], errors[columns, rows] = e.coefficients[packed], e.errors[packed]
        outputs = {}
        for name, value, error in zip(_names(self.reported), values, errors, strict=True):
            outputs[name], outputs[f"{name}_se"] = value, error
            if name.startswith("slope"):
                outputs[f"{name}_pvalue"] = _wald_pvalue(value, error)
        return outputs

    def _models(self) -> list[str]:
        e = self.estimates
        return [_name(self.period, *row) for row in np.column_stack([e.d, e.D, e.orders]).tolist()]

    def _predict(self, ahead: int, standardise: bool = False) -> tuple[Floats, Floats, Floats]:
        residuals = np.full(self.rows.shape, np.nan)
        mean, deviation = np.full((2, len(self.rows), max(ahead, 1)), np.nan)
        n, effects = self.rows.shape[1], self._effects(self.rows.shape[1] + ahead)
        disturbances = self.rows if effects is None else self.rows - effects[:, :n]
        found, good = (residuals, mean, deviation), worked(self.failure)
        missing, lost = (
            np.isnan(self.rows).sum(axis=1),
            self.estimates.d + self.period * self.estimates.D,
        )
        whole, good = missing == 0, good & (n - missing > lost)
        for chosen, run in ((good & whole, predict), (good & ~whole, predict_through_gaps)):
            if chosen.all():
                run(disturbances, self.estimates, self.period, standardise, *found)
            elif chosen.any():
                parts = [part[chosen] for part in found]
                estimates = self.estimates.take(chosen)
                run(disturbances[chosen], estimates, self.period, standardise, *parts)
                residuals[chosen], mean[chosen], deviation[chosen] = parts
        if ahead and effects is not None:
            mean += effects[:, n:]
        return residuals, mean, deviation * self.estimates.sigma[:, None]

    def _effects(self, points: int) -> Floats | None:
        """The regressors times their slopes."""
        if self.X is None:
            return None
        first = self.estimates.orders[:, :-1].sum(axis=1, keepdims=True)
        slopes = np.take_along_axis(self.estimates.coefficients, first + range(self.X.shape[2]), 1)
        return (self.X[:, :points] * slopes[:, None]).sum(axis=2)

    def with_regressors(self, X: Floats | None) -> "ARIMAFits":
        return self if self.X is None or X is None else replace(self, X=X)

    def residuals(self) -> Floats:
        return self._predict(0)[0]

    def innovations(self) -> Floats:
        """The residuals, with the larger variances of the first ones divided out, as in R."""
        return self._predict(0, standardise=True)[0]

    def forecast(self, h: int, levels: tuple[float, ...]) -> Forecasts:
        _, mean, deviation = self._predict(h)
        return normal_intervals(mean, deviation, levels)

    def simulate(self, row: int, h: int, paths: int, rng: np.random.Generator) -> Floats:
        one = slice(row, row + 1)
        estimates, X = self.estimates.take(one), None if self.X is None else self.X[one]
        alone = replace(
            self, rows=self.rows[one], estimates=estimates, failure=self.failure[one], X=X
        )
        # Drawn a step at a time, so that a shorter horizon gives the start of the same paths.
        errors = rng.standard_normal((h, paths)).T.copy()
        run = propagate_through_gaps if np.isnan(self.rows[row]).any() else propagate
        run(self.rows[row], estimates, self.period, errors)
        return alone._predict(h)[1] + estimates.sigma[0] * errors

    def apply(self, rows: Floats) -> "ARIMAFits":
        return replace(self, rows=np.require(rows, np.float64, ["C", "W"]))

    def arma_terms(self, row: int) -> int:
        order = Order(*self.estimates.orders[row].tolist())
        return order.p + order.q + order.P + order.Q

    def describe(self, row: int) -> str:
        e = self.estimates
        lines = [self._models()[row], ""]
        if names := _names(Order(*e.orders[row])):
            lines.append(f"{'':<10}{'estimate':>12}{'std. error':>12}")
            table = zip(names, e.coefficients[row], e.errors[row], strict=False)
            lines += [f"{name:<10}{value:>12.5g}{error:>12.4g}" for name, value, error in table]
            lines.append("")
        aicc, aic, bic = e.criteria[row]
        lines.append(f"n {points_in(self.rows[row])}, sigma {e.sigma[row]:.5g}")
        lines.append(f"loglik {e.loglik[row]:.2f}, AICc {aicc:.2f}, AIC {aic:.2f}, BIC {bic:.2f}")
        return "\n".join(lines)


def _wald_pvalue(estimate: Floats, error: Floats) -> Floats:
    """Two-sided, against the normal law."""
    from scipy.special import ndtr

    return 2 * ndtr(-np.abs(estimate / error))


@functools.cache
def _name(period: int, d: int, D: int, *order: int) -> str:
    p, q, P, Q, constant, regressors = order
    name = f"ARIMA({p},{d},{q})" + (f"({P},{D},{Q})[{period}]" if P or D or Q else "")
    if regressors:
        name = f"Regression with {name} errors"
    if constant:
        name += f" {'and' if regressors else 'with'} {'drift' if d + D else 'mean'}"
    return name


def _names(order: Order) -> list[str]:
    return [
        kind if kind in ("constant", "slope") and lag == 0 else f"{kind}{lag + 1}"
        for kind, count in zip(_KINDS, order, strict=True)
        for lag in range(count)
    ]
