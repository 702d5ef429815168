"""The deviance of one series, with its gradient and information, at a point in each lane.

Beside the states runs their derivative along each coordinate, which gives that of the forecasts.
"""

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.ets.columns import NUDGE, ONES, RESPONSE, WIDTH, Task, weigh
from simstudy.methods.forecasting.ets.likelihood import (
    ALPHA,
    INVALID,
    LEVEL,
    SEASON,
    SLOPE,
    Sums,
    add_error,
    deviance,
    has_negative_factor,
    smoothing_of,
)
from simstudy.methods.forecasting.ets.seasonal_sweep import Workspace, seasonal_sweep
from simstudy.numerics.ets.equations import (
    MULTIPLICATIVE,
    NO_SEASON,
    Smoothing,
    State,
    predict,
    update,
)
from simstudy.numerics.lanes import (
    Lanes,
    Table,
    borrowing,
    broadcast,
    fma,
    inlined,
    where,
)

Five = tuple[Lanes, Lanes, Lanes, Lanes, Lanes]
"""One for each of alpha, beta, phi, level and slope."""


@borrowing
def normal_equations(
    task: Task, point: Table, first: int, relative: bool, products: Table, work: Workspace
) -> tuple[Lanes, Lanes]:
    """Fill `products` for the coordinates from `first` on; give the deviance and variance.

    The response row is the gradient times -variance / 2, and the rest is the information.
    """
    y, _, seasonality, period, size = task
    # Each call with constants becomes a loop of its own.
    if seasonality != NO_SEASON:
        sums = seasonal_sweep(task, point, first, relative, products, work)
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
    value = deviance(sums, len(y), relative)
    if seasonality == MULTIPLICATIVE:
        value = where(has_negative_factor(point, period, work.seasons), INVALID, value)
    return value, variance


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
        weight, response = weigh(error, prediction.forecast, relative)
        sums = add_error(sums, error * weight, prediction.forecast, relative)
        d_alpha, by_alpha = _carry(smoothing, by_alpha, NUDGE * point[LEVEL])
        d_beta, by_beta = _carry(smoothing, by_beta, NUDGE * point[LEVEL])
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
