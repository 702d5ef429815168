"""One-step errors, forecasts and simulated futures from series with gaps.

The future is one more gap, so the filter that gives the likelihood forecasts too.
"""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.arima.differencing import difference
from simstudy.methods.forecasting.arima.fitting import Estimates
from simstudy.methods.forecasting.arima.gap_filter import one_step_errors, take_in
from simstudy.methods.forecasting.arima.gaps import SCORED, Gaps, carried_forward, find_gaps
from simstudy.methods.forecasting.arima.kalman import VARIANCE, WIDTH, Filter, new_filter
from simstudy.methods.forecasting.arima.prediction import Model, integrate, load, model_in
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.lanes import broadcast


@subroutine
def _filter(
    model: Model, y: Floats, h: int
) -> tuple[Filter, Gaps, tuple[int, int, int], Floats, Floats, float]:
    """Run the filter from the first observation to h points past the end.

    Returns the filter; the gaps; the AR and MA degrees and the number of uncertain states; the
    errors and their standard deviations; and the last observation, with which the future is filled.
    """
    first = 0
    while math.isnan(y[first]):
        first += 1
    extended = np.empty(len(y) - first + h)
    for t in range(len(extended)):
        extended[t] = y[first + t] if first + t < len(y) else math.nan
    order, d, D, period, _ = model
    gaps, filled = find_gaps(extended, d, D, period, order, True), carried_forward(extended)
    kalman = new_filter(order, period, d + D * period)
    p, q, mean = load(kalman, model)
    errors, unit = difference(filled, d, D, period)
    for t in range(len(errors)):
        errors[t] = errors[t] * unit - mean
    deviations = np.empty(len(errors))
    active = one_step_errors(kalman, gaps, p, q, errors, deviations)
    return kalman, gaps, (p, q, active), errors, deviations, filled[-1]  # type: ignore[return-value]


@kernel
def predict_through_gaps(
    rows: Floats,
    estimates: Estimates,
    period: int,
    standardise: bool,
    residuals: Floats,
    mean: Floats,
    deviation: Floats,
) -> None:
    """Fill in the residuals of the points that have one, and the forecasts."""
    h = mean.shape[1]
    for row in range(len(rows)):
        _, gaps, _, errors, deviations, last = _filter(
            model_in(estimates, period, row), rows[row], h
        )
        n = len(errors) - h
        for t in range(n):
            if gaps.shape_at[t] == SCORED:
                scale = deviations[t] if standardise else 1.0
                residuals[row, rows.shape[1] - n + t] = errors[t] / scale
        for t in range(h):
            mean[row, t], deviation[row, t] = last - errors[n + t], deviations[n + t]


@kernel
def propagate_through_gaps(y: Floats, estimates: Estimates, period: int, shocks: Floats) -> None:
    """Turn each row of standard normal shocks into a path of forecast errors, over sigma."""
    model, zero = model_in(estimates, period, 0), broadcast(0.0, WIDTH)
    kalman, gaps, (p, q, active), _, _, _ = _filter(model, y, 0)
    r = max(p, active)
    states = np.zeros((len(shocks), r + 1))
    for t in range(shocks.shape[1]):  # the gains do not depend on the data, so all paths share them
        _, kalman.results[VARIANCE], active = take_in(kalman, gaps, p, q, active, SCORED, zero)
        for path in range(len(shocks)):
            state, error = states[path], shocks[path, t] * math.sqrt(kalman.results[VARIANCE, 0])
            x = shocks[path, t] = state[0] + error
            for j in range(r):
                gain = kalman.gain[j, 0] if j < active else 0.0
                state[j] = state[j + 1] + kalman.phi[j, 0] * x + gain * error
    for path in range(len(shocks)):
        integrate(shocks[path], model)
