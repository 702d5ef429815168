"""The normal equations of a form without a season, from one pass that stays near the registers.

Each sweep is compiled for constant options, and what it does not store is then not computed.
"""

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.ets.columns import NUDGE, ONES, in_each_lane, weigh
from simstudy.methods.forecasting.ets.likelihood import (
    ALPHA,
    BETA,
    LEVEL,
    PHI,
    SEASON,
    SLOPE,
    Sums,
    add_divisor,
    add_error,
    smoothing_of,
)
from simstudy.methods.forecasting.ets.plain_gaps import Ratios, Tangent, follow, observe, skip
from simstudy.numerics.ets.doubt import Doubt
from simstudy.numerics.ets.equations import NO_SEASON, Smoothing, State, predict, update
from simstudy.numerics.lanes import Lanes, Table, fma, inlined, sqrt

Five = tuple[Lanes, Lanes, Lanes, Lanes, Lanes]
"""One for each of alpha, beta, phi, level and slope."""
Totals = tuple[Five, Five, Five, Five, Five, Five, Five]
"""The products with those five columns of each of them, of the response and of the ones."""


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
        totals = _add_products(totals, row, row, response, ones)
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
    zero = state.season
    doubt, certain = Ratios(zero, zero, zero, zero, zero + 1), Doubt(zero, zero, zero, zero)
    alpha = beta = Tangent(zero, zero, certain)
    phi, level = Tangent(state.slope, state.slope, certain), Tangent(zero + 1, zero, certain)
    slope = Tangent(smoothing.phi, smoothing.phi, certain)
    for t in range(len(y)):
        prediction = predict(smoothing, state, NO_SEASON)
        error = y[t] - prediction.forecast
        weight, response, ones, divisor = weigh(error, prediction.forecast, relative)
        if seen[t]:
            step = observe(smoothing, doubt)
            if relative:
                sums = add_divisor(sums, divisor)
        else:
            sums = add_divisor(sums, sqrt(doubt.variances))
            step, ones = skip(smoothing, doubt), zero
        scaled, doubt = error * weight, step.doubt
        weighted = scaled * step.precision
        sums = Sums(fma(weighted, scaled, sums.squares), sums.fraction, sums.exponent)

        row = alpha.forecast, beta.forecast, phi.forecast, level.forecast, slope.forecast
        row = _times(row, weight)
        precise = _times(row, step.precision)
        a, b, c, d, e, responses, _ = _add_products(totals, row, precise, response, ones)
        all_ones = _add_row(totals[6], ones, row) if relative else totals[6]
        # A wider variance raises the log of the error's deviation by half its share.
        wider = alpha.doubt.trend, beta.doubt.trend, phi.doubt.trend
        responses = _add_three(responses, 0.5 * weighted * weighted, wider)
        totals = a, b, c, d, e, responses, _add_three(all_ones, 0.5 * step.precision, wider)

        state = update(step.gains, state, prediction, error, NO_SEASON)
        now = smoothing, step, error, state.slope
        alpha, beta = follow(ALPHA, alpha, *now), follow(BETA, beta, *now)
        phi, level = follow(PHI, phi, *now), follow(LEVEL, level, *now)
        slope = follow(SLOPE, slope, *now)
    return add_divisor(sums, sqrt(doubt.variances)), totals


@inlined
def _times(row: Five, factor: Lanes) -> Five:
    return row[0] * factor, row[1] * factor, row[2] * factor, row[3] * factor, row[4] * factor


@inlined
def _add_products(totals: Totals, row: Five, precise: Five, response: Lanes, ones: Lanes) -> Totals:
    """`precise` is the row over the error's variance."""
    return (
        _add_row(totals[0], row[0], precise),
        _add_row(totals[1], row[1], precise),
        _add_row(totals[2], row[2], precise),
        _add_row(totals[3], row[3], precise),
        _add_row(totals[4], row[4], precise),
        _add_row(totals[5], response, precise),
        _add_row(totals[6], ones, row),
    )


@inlined
def _add_three(totals: Five, factor: Lanes, row: tuple[Lanes, Lanes, Lanes]) -> Five:
    """For a row that is zero in the states' columns."""
    alpha, beta, phi, level, slope = totals
    alpha, beta = fma(factor, row[0], alpha), fma(factor, row[1], beta)
    return alpha, beta, fma(factor, row[2], phi), level, slope


@inlined
def _add_row(totals: Five, factor: Lanes, row: Five) -> Five:
    return (
        fma(factor, row[0], totals[0]),
        fma(factor, row[1], totals[1]),
        fma(factor, row[2], totals[2]),
        fma(factor, row[3], totals[3]),
        fma(factor, row[4], totals[4]),
    )
