"""The seasonal normal equations, against columns from numerical derivatives of the forecasts."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose

from simstudy.methods.forecasting.ets.columns import EXTRA_COLUMNS, WIDTH, Task
from simstudy.methods.forecasting.ets.elimination import eliminate_states, solve_states
from simstudy.methods.forecasting.ets.likelihood import LEVEL, SEASON
from simstudy.methods.forecasting.ets.seasonal_sweep import new_workspace, seasonal_sweep
from simstudy.numerics.ets.equations import ADDITIVE, MULTIPLICATIVE
from simstudy.numerics.lanes import new_table


def forecasts(y, point, multiplicative):
    gamma, alpha, beta, phi, level, slope, *seasons = point
    seasons = [multiplicative * (len(seasons) + 1) - sum(seasons), *seasons]
    for value in y:
        trend, season = level + phi * slope, seasons.pop(0)
        forecast = trend * season if multiplicative else trend + season
        error = value - forecast
        shock, season_shock = (error / season, error / trend) if multiplicative else (error, error)
        level, slope = trend + alpha * shock, phi * slope + beta * shock
        seasons.append(season + gamma * season_shock)
        yield forecast


@numba.njit
def sweep(task, at, found, states):
    size = task.size
    point, step = new_table(size, WIDTH), new_table(size, WIDTH)
    products = new_table((size + EXTRA_COLUMNS) * size, WIDTH)
    for i in range(size):
        point[i] = at[i]
    work = new_workspace(len(task.y), task.period, None)
    seasonal_sweep(task, point, np.int64(0), task.relative, products, work)
    for i in range(len(found)):
        found[i] = products[i, 0]
    eliminate_states(products, point, np.int64(0), size)
    solve_states(products, np.int64(0), size, step)
    for i in range(size):
        states[i] = step[i, 0]


@pytest.mark.parametrize("period", [2, 7, 20])
@pytest.mark.parametrize(
    ("seasonality", "relative"), [(ADDITIVE, False), (ADDITIVE, True), (MULTIPLICATIVE, True)]
)
def test_products_and_best_states_are_those_of_the_columns(period, seasonality, relative):
    rng, multiplicative = np.random.default_rng(1), seasonality == MULTIPLICATIVE
    y, size = rng.normal(50, 3, 3 * period + 5), SEASON + period - 1
    point = np.r_[0.2, 0.4, 0.1, 0.9, 48, 0.5, rng.normal(multiplicative, 0.05, period - 1)]
    # A step along the imaginary axis gives the derivative without any cancellation.
    moved = np.array([[*forecasts(y, point + 1e-20j * e, multiplicative)] for e in np.eye(size)])
    weight = 1 / moved[0].real if relative else 1
    columns, errors = 1e20 * moved.imag * weight, (y - moved[0].real) * weight
    response = errors + errors**2 if relative else errors
    expected = np.vstack([columns, response, np.ones(len(y))]) @ columns.T

    found, states = np.empty(expected.shape), np.empty(size)
    sweep(Task(y, relative, seasonality, period, size, None, len(y)), point, found.ravel(), states)
    assert_allclose(np.tril(found), np.tril(expected), rtol=1e-9, atol=1e-11)
    assert_allclose(states[LEVEL:], np.linalg.lstsq(columns[LEVEL:].T, response)[0], atol=1e-5)
