"""The deviance of one series, with its gradient and information, at a point in each lane.

Beside the states runs their derivative along each coordinate. Those give the derivatives of the
forecasts, whose cross-products are the normal equations of a Gauss-Newton (or scoring) step.
"""

import math
from typing import NamedTuple

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.ets.likelihood import (
    ALPHA,
    BETA,
    GAMMA,
    INVALID,
    LEVEL,
    PHI,
    SEASON,
    SLOPE,
    Sums,
    add_error,
    deviance,
    has_negative_factor,
    smoothing_of,
    unpack_seasons,
)
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.ets.equations import (
    MULTIPLICATIVE,
    NO_SEASON,
    Smoothing,
    State,
    predict,
    shocks,
    update,
)
from simstudy.numerics.lanes import (
    Lanes,
    Table,
    borrowing,
    broadcast,
    fma,
    inlined,
    local_table,
    new_table,
    where,
)

WIDTH = 8
BLOCK = 8
"""Seasonal cross-products do not fit in registers, so they are updated once in this many steps."""
NUDGE = 1e-30
"""Keeps a decaying derivative from reaching the denormal numbers, which are very slow."""

# After a column for each coordinate come the response and a column of ones.
RESPONSE, ONES, EXTRA_COLUMNS = range(3)

Five = tuple[Lanes, Lanes, Lanes, Lanes, Lanes]
"""One for each of alpha, beta, phi, level and slope."""


class Task(NamedTuple):
    """A series, and what the forms in the lanes have in common. `size` counts the coordinates."""

    y: Floats
    relative: bool
    seasonality: int
    period: int
    size: int


class Workspace(NamedTuple):
    """`products[i * size + j]`, for j <= i, is the cross-product of columns i and j."""

    products: Table
    columns: Table
    seasons: Table
    level_tangents: Table
    slope_tangents: Table
    season_tangents: Table


@subroutine
def new_workspace(size: int, period: int) -> Workspace:
    columns = size + EXTRA_COLUMNS
    return Workspace(
        new_table(columns * size, WIDTH),
        new_table(columns * BLOCK, WIDTH),
        new_table(period, WIDTH),
        new_table(size, WIDTH),
        new_table(size, WIDTH),
        new_table(size * period, WIDTH),
    )


@borrowing
def normal_equations(
    task: Task, point: Table, first: int, relative: bool, work: Workspace
) -> tuple[Lanes, Lanes]:
    """Fill `work.products` for the coordinates from `first` on; give the deviance and variance.

    The response row is the gradient times -variance / 2, and the rest is the information.
    """
    y, _, seasonality, period, size = task
    products = work.products
    # Each call with constants becomes a loop of its own.
    if seasonality != NO_SEASON:
        sums = _seasonal_sweep(task, point, first, relative, work)
    elif first == LEVEL and relative:
        sums = _plain_sweep(y, point, False, True, products)
    elif first == LEVEL:
        sums = _plain_sweep(y, point, False, False, products)
    elif relative:
        sums = _plain_sweep(y, point, True, True, products)
    else:
        sums = _plain_sweep(y, point, True, False, products)
    variance = sums.squares / len(y)
    if relative:  # a forecast then sets the error's scale too
        response, ones = (size + RESPONSE) * size, (size + ONES) * size
        for i in range(first, size):
            products[response + i] -= variance * products[ones + i]
            mean = products[ones + i] * (1 / len(y))
            for j in range(first, i + 1):
                centred = products[i * size + j] - mean * products[ones + j]
                products[i * size + j] += 2 * variance * centred
    value = deviance(sums, len(y))
    if seasonality == MULTIPLICATIVE:
        value = where(has_negative_factor(point, period, work.seasons), INVALID, value)
    return value, variance


@inlined
def _weigh(sums: Sums, error: Lanes, forecast: Lanes, relative: bool) -> tuple[Sums, Lanes, Lanes]:
    """Count an error; give the weight of this step's columns, and its response.

    An error relative to a forecast that is not positive makes the whole point invalid.
    """
    weight = where(forecast > 0, 1 / forecast, math.nan) if relative else broadcast(1, WIDTH)
    scaled = error * weight
    response = fma(scaled, scaled, scaled) if relative else scaled
    return add_error(sums, scaled, forecast, relative), weight, response


@inlined
def _plain_sweep(
    y: Floats, point: Table, with_smoothing: bool, relative: bool, products: Table
) -> Sums:
    """Without a season everything fits in registers, and what is not stored is not computed."""
    smoothing, zero = smoothing_of(point), broadcast(0, WIDTH)
    state, sums = State(point[LEVEL], point[SLOPE], zero), Sums(zero, zero + 1, zero)
    by_alpha = by_beta = by_phi = State(zero, zero, zero)
    by_level, by_slope = State(zero + 1, zero, zero), State(zero, zero + 1, zero)
    alphas = betas = phis = levels = slopes = responses = ones = (zero, zero, zero, zero, zero)
    for t in range(len(y)):
        prediction = predict(smoothing, state, NO_SEASON)
        error = y[t] - prediction.forecast
        sums, weight, response = _weigh(sums, error, prediction.forecast, relative)
        d_alpha, by_alpha = _carry(smoothing, by_alpha, zero + NUDGE)
        d_beta, by_beta = _carry(smoothing, by_beta, zero + NUDGE)
        d_phi, by_phi = _carry(smoothing, by_phi, state.slope)
        d_level, by_level = _carry(smoothing, by_level, zero + NUDGE)
        d_slope, by_slope = _carry(smoothing, by_slope, zero + NUDGE)
        by_alpha = State(by_alpha.level + error, by_alpha.slope, zero)
        by_beta = State(by_beta.level, by_beta.slope + error, zero)
        state = update(smoothing, state, prediction, error, NO_SEASON)

        row = (
            d_alpha * weight,
            d_beta * weight,
            d_phi * weight,
            d_level * weight,
            d_slope * weight,
        )
        alphas, betas = _add_row(alphas, row[0], row), _add_row(betas, row[1], row)
        phis, levels = _add_row(phis, row[2], row), _add_row(levels, row[3], row)
        slopes, responses = _add_row(slopes, row[4], row), _add_row(responses, response, row)
        ones = _add_row(ones, zero + 1, row)
    for i, totals in enumerate((alphas, betas, phis, levels, slopes, responses, ones)):
        for j, total in enumerate(totals):
            if (
                j <= i
                and (with_smoothing or ALPHA + j >= LEVEL)
                and (relative or ALPHA + i < SEASON + ONES)
            ):
                products[(ALPHA + i) * SEASON + ALPHA + j] = total
    return sums


@inlined
def _carry(smoothing: Smoothing, tangent: State, push: Lanes) -> tuple[Lanes, State]:
    """The derivative of this forecast and of the next states, with `push` added to the growth's."""
    d_growth = fma(smoothing.phi, tangent.slope, push)
    d_forecast = tangent.level + d_growth
    d_level = fma(-smoothing.alpha, d_forecast, d_forecast)
    return d_forecast, State(d_level, fma(-smoothing.beta, d_forecast, d_growth), tangent.season)


@inlined
def _add_row(totals: Five, factor: Lanes, row: Five) -> Five:
    return (
        fma(factor, row[0], totals[0]),
        fma(factor, row[1], totals[1]),
        fma(factor, row[2], totals[2]),
        fma(factor, row[3], totals[3]),
        fma(factor, row[4], totals[4]),
    )


@borrowing
def _seasonal_sweep(task: Task, point: Table, first: int, relative: bool, work: Workspace) -> Sums:
    y, _, seasonality, period, size = task
    columns = work.columns
    smoothing, zero = smoothing_of(point), broadcast(0, WIDTH)
    level, slope, sums = point[LEVEL], point[SLOPE], Sums(zero, zero + 1, zero)
    unpack_seasons(point, seasonality, period, work.seasons)
    _seed(work, size, period)
    for t in range(len(y)):
        season, waiting = t % period, t % BLOCK
        state = State(level, slope, work.seasons[season])
        prediction = predict(smoothing, state, seasonality)
        error = y[t] - prediction.forecast
        level, slope, work.seasons[season] = update(
            smoothing, state, prediction, error, seasonality
        )
        sums, weight, response = _weigh(sums, error, prediction.forecast, relative)
        columns[(size + RESPONSE) * BLOCK + waiting] = response
        columns[(size + ONES) * BLOCK + waiting] = 1

        trend_shock, season_shock = shocks(state, prediction, error, seasonality)
        per_season = (prediction.trend + trend_shock) / state.season
        per_trend = (state.season + season_shock) / prediction.trend
        for coordinate in range(first, size):
            push = state.slope if coordinate == PHI else zero + NUDGE
            d_growth = fma(smoothing.phi, work.slope_tangents[coordinate], push)
            d_trend = work.level_tangents[coordinate] + d_growth
            d_season = work.season_tangents[season * size + coordinate]
            d_forecast = trend_fall = season_fall = d_trend + d_season  # shocks fall as it rises
            if seasonality == MULTIPLICATIVE:
                d_forecast = fma(state.season, d_trend, prediction.trend * d_season)
                trend_fall = fma(per_season, d_season, d_trend)
                season_fall = fma(per_trend, d_trend, d_season)
            columns[coordinate * BLOCK + waiting] = d_forecast * weight
            work.level_tangents[coordinate] = fma(-smoothing.alpha, trend_fall, d_trend)
            work.slope_tangents[coordinate] = fma(-smoothing.beta, trend_fall, d_growth)
            work.season_tangents[season * size + coordinate] = fma(
                -smoothing.gamma, season_fall, d_season
            )
        work.level_tangents[ALPHA] += trend_shock
        work.slope_tangents[BETA] += trend_shock
        work.season_tangents[season * size + GAMMA] += season_shock
        if waiting == BLOCK - 1 or t == len(y) - 1:
            _accumulate(work, first, size, relative, waiting + 1)
    return sums


@inlined
def _seed(work: Workspace, size: int, period: int) -> None:
    """No products yet, and the derivatives of the initial states."""
    for entry in range((size + EXTRA_COLUMNS) * size):
        work.products[entry] = 0
    for entry in range(size * period):
        work.season_tangents[entry] = 0
    for coordinate in range(size):
        work.level_tangents[coordinate] = coordinate == LEVEL
        work.slope_tangents[coordinate] = coordinate == SLOPE
    for season in range(1, period):
        work.season_tangents[season * size + SEASON + season - 1] = 1
        work.season_tangents[SEASON + season - 1] = -1


@inlined
def _accumulate(work: Workspace, first: int, size: int, relative: bool, steps: int) -> None:
    """Add the cross-products of the columns' last few steps."""
    columns, products, factors = work.columns, work.products, local_table(BLOCK, WIDTH)
    for i in range(first, size + 1 + relative):
        for step in range(steps, BLOCK):
            columns[i * BLOCK + step] = 0
        for step in range(BLOCK):
            factors[step] = columns[i * BLOCK + step]
        for j in range(first, min(i + 1, size)):
            total = products[i * size + j]
            for step in range(BLOCK):
                total = fma(factors[step], columns[j * BLOCK + step], total)
            products[i * size + j] = total
