"""The normal equations of a form without a season, from one pass that stays near the registers.

Each sweep is compiled for constant options, and what it does not store is then not computed.
"""

from typing import NamedTuple

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.ets.columns import (
    NUDGE,
    ONES,
    in_each_lane,
    weigh,
    weigh_beside_gaps,
)
from simstudy.methods.forecasting.ets.likelihood import (
    ALPHA,
    BETA,
    LEVEL,
    PHI,
    SEASON,
    SLOPE,
    Sums,
    add_error,
    smoothing_of,
)
from simstudy.numerics.ets.doubt import Doubt, weigh_in
from simstudy.numerics.ets.equations import NO_SEASON, Smoothing, State, predict, update
from simstudy.numerics.lanes import Lanes, Table, fma, inlined

Five = tuple[Lanes, Lanes, Lanes, Lanes, Lanes]
"""One for each of alpha, beta, phi, level and slope."""
Totals = tuple[Five, Five, Five, Five, Five, Five, Five]
"""The products with those five columns of each of them, of the response and of the ones."""


class _Tangent(NamedTuple):
    """The derivatives of the states and of the doubt along one smoothing parameter."""

    state: State
    doubt: Doubt


@inlined
def plain_sweep(
    y: Floats,
    seen: Floats | None,
    point: Table,
    with_smoothing: bool,
    relative: bool,
    products: Table,
) -> Sums:
    """Fill `products`, for the initial states alone or for every coordinate, and sum the errors."""
    zero = in_each_lane(0, point[ALPHA])
    none = zero, zero, zero, zero, zero
    start = State(point[LEVEL], point[SLOPE], zero), Sums(zero, zero + 1, zero)
    totals = none, none, none, none, none, none, none
    if seen is None:
        sums, totals = _complete(y, smoothing_of(point), *start, relative, totals)
    else:
        sums, totals = _through_gaps(y, seen, smoothing_of(point), *start, relative, totals)
    with_ones = relative or seen is not None
    for i, row in enumerate(totals):
        for j, total in enumerate(row):
            if (
                j <= i
                and (with_smoothing or ALPHA + j >= LEVEL)
                and (with_ones or ALPHA + i < SEASON + ONES)
            ):
                products[(ALPHA + i) * SEASON + ALPHA + j] = total
    return sums


@inlined
def _complete(
    y: Floats, smoothing: Smoothing, state: State, sums: Sums, relative: bool, totals: Totals
) -> tuple[Sums, Totals]:
    """Three recursions give the five columns, since the model does not change with time.

    The forecasts respond to a change in the level or the slope just as they do to the initial
    ones. Alpha and beta put each error into those states, and phi puts the slope into the growth.
    """
    phi, zero, nudge = smoothing.phi, state.season, NUDGE * state.level
    d_alpha = d_beta = by_slopes = later_slopes = zero
    d_level, d_slope = zero + 1, phi
    for t in range(len(y)):
        prediction = predict(smoothing, state, NO_SEASON)
        error = y[t] - prediction.forecast
        weight, response, ones, divisor = weigh(error, prediction.forecast, relative)
        sums = add_error(sums, error * weight, divisor, relative)
        by_slopes, d_phi = _respond(smoothing, by_slopes, later_slopes, state.slope)
        row = _times((d_alpha, d_beta, d_phi, d_level, d_slope), weight)
        totals = _add_products(totals, row, response, ones)
        d_alpha, d_beta = _respond(smoothing, d_alpha, d_beta, error + nudge)
        d_level, d_slope = _respond(smoothing, d_level, d_slope, zero + NUDGE)
        d_beta, d_slope, later_slopes = phi * d_beta, phi * d_slope, phi * d_phi
        state = update(smoothing, state, prediction, error, NO_SEASON)
    return sums, totals


@inlined
def _respond(
    smoothing: Smoothing, to_level: Lanes, to_slope: Lanes, push: Lanes
) -> tuple[Lanes, Lanes]:
    """A forecast's response to the pushes so far, were they given to the level or the growth."""
    to_level = fma(-smoothing.beta, to_slope, fma(1 - smoothing.alpha, to_level, push))
    return to_level, to_level + to_slope


@inlined
def _through_gaps(
    y: Floats,
    seen: Floats,
    smoothing: Smoothing,
    state: State,
    sums: Sums,
    relative: bool,
    totals: Totals,
) -> tuple[Sums, Totals]:
    """The gains change with time, so the states' derivatives along each coordinate are carried."""
    zero, nudge = state.season, NUDGE * state.level
    doubt = Doubt(zero, zero, zero, zero)
    alpha = beta = phi = _Tangent(State(zero, zero, zero), doubt)
    by_level, by_slope = State(zero + 1, zero, zero), State(zero, zero + 1, zero)
    for t in range(len(y)):
        gains, variance, doubt = weigh_in(smoothing, doubt, seen[t])
        prediction = predict(gains, state, NO_SEASON)
        error = y[t] - prediction.forecast
        weight, response, ones, divisor = weigh_beside_gaps(
            error, prediction.forecast, relative, variance, seen[t]
        )
        sums = add_error(sums, error * weight, divisor, True)
        precision = seen[t] / variance
        now = smoothing, gains, doubt, error * precision
        wider = alpha.doubt.trend, beta.doubt.trend, phi.doubt.trend, zero, zero
        d_alpha, alpha = _follow(ALPHA, alpha, nudge, *now)
        d_beta, beta = _follow(BETA, beta, nudge, *now)
        d_phi, phi = _follow(PHI, phi, state.slope, *now)
        d_level, by_level = _carry(gains, by_level, zero + NUDGE)
        d_slope, by_slope = _carry(gains, by_slope, zero + NUDGE)
        row = _times((d_alpha, d_beta, d_phi, d_level, d_slope), weight)
        a, b, c, d, e, responses, all_ones = _add_products(totals, row, response, ones)
        # A wider variance raises the log of the error's deviation by half its share.
        scaled, share = error * weight, 0.5 * precision
        responses = _add_row(responses, scaled * scaled * share, wider)
        totals = a, b, c, d, e, responses, _add_row(all_ones, share, wider)
        state = update(gains, state, prediction, error, NO_SEASON)
    return sums, totals


@inlined
def _follow(
    coordinate: int,
    tangent: _Tangent,
    push: Lanes,
    smoothing: Smoothing,
    gains: Smoothing,
    next_doubt: Doubt,
    weighted_error: Lanes,
) -> tuple[Lanes, _Tangent]:
    """The forecast's derivative along a smoothing parameter, and the tangent a step on.

    The gains minimise the next doubt, so their own derivatives drop out of its.
    """
    d_forecast, state = _carry(gains, tangent.state, push)
    (trend, cross, growth, zero), phi = tangent.doubt, smoothing.phi
    # The derivatives of the two gains, times the error's variance.
    of_level, of_slope = (1 - gains.alpha) * trend, fma(-gains.beta, trend, cross)
    level, with_slope = (1 - gains.alpha) * of_level, (1 - gains.alpha) * of_slope
    slope = fma(-gains.beta, cross + of_slope, growth)
    alpha_left, beta_left = smoothing.alpha - gains.alpha, smoothing.beta - gains.beta
    if coordinate == ALPHA:
        of_level, level, with_slope = (
            of_level + 1,
            fma(2, alpha_left, level),
            with_slope + beta_left,
        )
    if coordinate == BETA:
        of_slope, slope, with_slope = (
            of_slope + 1,
            fma(2, beta_left, slope),
            with_slope + alpha_left,
        )
    with_growth, growth = phi * with_slope, fma(phi * phi, slope, NUDGE)
    if coordinate == PHI:
        with_growth = fma(next_doubt.cross - next_doubt.growth, 1 / phi, with_growth)
        growth = fma(next_doubt.growth, 2 / phi, growth)
    cross = with_growth + growth
    state = State(
        fma(of_level, weighted_error, state.level), fma(of_slope, weighted_error, state.slope), zero
    )
    return d_forecast, _Tangent(state, Doubt(level + with_growth + cross, cross, growth, zero))


@inlined
def _carry(smoothing: Smoothing, tangent: State, push: Lanes) -> tuple[Lanes, State]:
    """The derivative of this forecast and of the next states, with `push` added to the growth's."""
    d_growth = fma(smoothing.phi, tangent.slope, push)
    d_forecast = tangent.level + d_growth
    d_level = fma(-smoothing.alpha, d_forecast, d_forecast)
    return d_forecast, State(d_level, fma(-smoothing.beta, d_forecast, d_growth), tangent.season)


@inlined
def _times(row: Five, factor: Lanes) -> Five:
    return row[0] * factor, row[1] * factor, row[2] * factor, row[3] * factor, row[4] * factor


@inlined
def _add_products(totals: Totals, row: Five, response: Lanes, ones: Lanes) -> Totals:
    return (
        _add_row(totals[0], row[0], row),
        _add_row(totals[1], row[1], row),
        _add_row(totals[2], row[2], row),
        _add_row(totals[3], row[3], row),
        _add_row(totals[4], row[4], row),
        _add_row(totals[5], response, row),
        _add_row(totals[6], ones, row),
    )


@inlined
def _add_row(totals: Five, factor: Lanes, row: Five) -> Five:
    return (
        fma(factor, row[0], totals[0]),
        fma(factor, row[1], totals[1]),
        fma(factor, row[2], totals[2]),
        fma(factor, row[3], totals[3]),
        fma(factor, row[4], totals[4]),
    )
