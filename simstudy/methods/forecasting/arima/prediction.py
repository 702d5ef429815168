"""One-step errors, forecasts and simulated futures of fitted models, exact in finite samples."""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.arima.differencing import difference
from simstudy.methods.forecasting.arima.fitting import Estimates
from simstudy.methods.forecasting.arima.kalman import (
    VARIANCE,
    WIDTH,
    Filter,
    Order,
    advance,
    expand,
    new_filter,
    settle,
    start,
)
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.lanes import broadcast, new_table


class Model(NamedTuple):
    order: Order
    d: int
    D: int
    period: int
    coefficients: Floats


@subroutine
def model_in(estimates: Estimates, period: int, row: int) -> Model:
    p, q, P, Q, constant, k = estimates.orders[row]
    d, D = estimates.d[row], estimates.D[row]
    return Model(Order(p, q, P, Q, constant, k), d, D, period, estimates.coefficients[row])


@subroutine
def load(kalman: Filter, model: Model) -> tuple[int, int, float]:
    """Put a model in every lane. Returns its AR and MA degrees, and the mean of its differences."""
    p, q, P, Q, constant, _ = model.order
    mean = model.coefficients[p + q + P + Q] * (model.period if model.D else 1) if constant else 0.0
    for i in range(p + q + P + Q):
        kalman.coefficients[i] = model.coefficients[i]
    p, q = expand(kalman, model.order, model.period)
    return p, q, mean


@subroutine
def _filter(
    kalman: Filter, model: Model, y: Floats, h: int, standardise: bool
) -> tuple[Floats, int, float]:
    """Run the filter over y.

    Returns the one-step errors, then the centred differences that h more zeros in y would give;
    the size of the state; and the variance of the next error. The first errors have larger
    variances than the innovations, which `standardise` divides out.
    """
    extended = np.empty(len(y) + h)
    for t in range(len(extended)):
        extended[t] = y[t] if t < len(y) else 0.0
    x, unit = difference(extended, model.d, model.D, model.period)
    p, q, mean = load(kalman, model)
    r, variance = max(p, q), start(kalman, p, q)
    for t in range(len(x)):
        x[t] = x[t] * unit - mean
        if t < len(x) - h:
            value, x[t] = broadcast(x[t], WIDTH), x[t] - kalman.state[0, 0]
            kalman.results[VARIANCE] = variance
            variance = advance(
                kalman, r, value, x[t] / variance, variance, kalman.gain, kalman.gain
            )
            if standardise:
                x[t] /= math.sqrt(kalman.results[VARIANCE, 0])
            settle(kalman.change, r)
    kalman.results[VARIANCE] = variance
    return x, r, kalman.results[VARIANCE, 0]


@subroutine
def integrate(x: Floats, model: Model) -> None:
    for done in range(model.d + model.D):
        lag = model.period if done < model.D else 1
        for t in range(lag, len(x)):
            x[t] += x[t - lag]


@subroutine
def _autoregress(x: Floats, kalman: Filter, r: int) -> None:
    for t in range(len(x)):
        for j in range(min(t, r)):
            x[t] += kalman.phi[j, 0] * x[t - 1 - j]


@subroutine
def _fill_deviation(kalman: Filter, model: Model, r: int, variance: float, out: Floats) -> None:
    """The standard deviation of the forecast errors, over sigma.

    The errors' covariance, less itself shifted one step down its diagonal, is (k k' - l l') over
    the next variance, where k and l are the model's responses to the filter's gain and change.
    So the uncertainty about the last state is counted at a cost of O(r) a step.
    """
    h = len(out)
    of_gain, of_change = np.empty(h), np.empty(h)
    of_gain[0], of_change[0] = variance, 0.0
    for t in range(1, h):
        of_gain[t] = kalman.gain[t - 1, 0] if t <= r else 0.0
        of_change[t] = kalman.change[t - 1, 0] if t <= r else 0.0
    for response in (of_gain, of_change):
        _autoregress(response, kalman, r)
        integrate(response, model)
    total = 0.0
    for t in range(h):
        total += (of_gain[t] - of_change[t]) * (of_gain[t] + of_change[t])
        out[t] = math.sqrt(total / variance)


@kernel
def predict(
    rows: Floats,
    estimates: Estimates,
    period: int,
    standardise: bool,
    residuals: Floats,
    mean: Floats,
    deviation: Floats,
) -> None:
    """Fill in the residuals from the first point that has one, and forecasts at least one step."""
    h = mean.shape[1]
    for row in range(len(rows)):
        model, forecast = model_in(estimates, period, row), mean[row]
        kalman = new_filter(model.order, period, 0)
        x, r, variance = _filter(kalman, model, rows[row], h, standardise)
        n = len(x) - h
        for t in range(n):
            residuals[row, rows.shape[1] - n + t] = x[t]
        for t in range(h):
            forecast[t] = kalman.state[t, 0] if t < r else 0.0
        _autoregress(forecast, kalman, r)
        for t in range(h):
            forecast[t] -= x[n + t]
        integrate(forecast, model)
        _fill_deviation(kalman, model, r, variance, deviation[row])


@kernel
def propagate(y: Floats, estimates: Estimates, period: int, shocks: Floats) -> None:
    """Turn each row of standard normal shocks into a path of forecast errors, over sigma."""
    model = model_in(estimates, period, 0)
    last, kalman = new_filter(model.order, period, 0), new_filter(model.order, period, 0)
    _, r, next_variance = _filter(last, model, y, 0, False)
    error, variance = new_table(1, WIDTH), new_table(1, WIDTH)
    for first in range(0, len(shocks), WIDTH):
        paths, variance[0] = shocks[first : first + WIDTH], next_variance
        for j in range(r):
            kalman.phi[j], kalman.state[j] = last.phi[j], 0.0
            kalman.gain[j], kalman.change[j] = last.gain[j], last.change[j]
        for t in range(shocks.shape[1]):
            for path in range(len(paths)):
                error[0, path] = paths[path, t] * math.sqrt(variance[0, 0])
                paths[path, t] = kalman.state[0, path] + error[0, path]
            x = kalman.state[0] + error[0]
            weighted = error[0] / variance[0]
            variance[0] = advance(kalman, r, x, weighted, variance[0], kalman.gain, kalman.gain)
            settle(kalman.change, r)
    for path in range(len(shocks)):
        integrate(shocks[path], model)
