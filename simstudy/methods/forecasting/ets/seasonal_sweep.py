"""The normal equations of a seasonal form, in time proportional to n times the period.

Multiplying out a column for each initial state would take n times the period squared. Instead
the products are gathered from the last step back to the first. If G holds those of the states
after a step, then D'GD + hh' holds those of the states before it, where D and h are the derivatives
of the next states and of the weighted forecast (G is the observability Gramian). A step involves
only the level, the slope and one season, so only three rows and columns of G change.
"""

from typing import NamedTuple

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.ets.columns import (
    EXTRA_COLUMNS,
    NUDGE,
    ONE_REGISTER,
    ONES,
    RESPONSE,
    WIDTH,
    Task,
    in_each_lane,
    weigh,
    weigh_beside_gaps,
)
from simstudy.methods.forecasting.ets.likelihood import (
    ALPHA,
    BETA,
    GAMMA,
    LEVEL,
    PHI,
    SEASON,
    SLOPE,
    Sums,
    add_error,
    smoothing_of,
    unpack_seasons,
)
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.ets.doubt import Doubt, weigh_in
from simstudy.numerics.ets.equations import (
    MULTIPLICATIVE,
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
    new_table,
    some_lanes,
)

# The history of a step: the columns of the smoothing parameters, and the parts of its forecast.
_TREND, _SEASONAL_STATE, _HISTORY = range(LEVEL, LEVEL + 3)
# Where there are gaps, a step also keeps its three gains and the variance of its error.
_VARIANCE, _GAINS = PHI, LEVEL
# The columns that are known at each step: the smoothing parameters', the response and the ones.
_KNOWN = LEVEL + EXTRA_COLUMNS
_DIFFERENCE = 2.0**-26  # the root of the rounding error: a step for the gains' derivatives
_OF_TREND = 3  # the entries of a doubt before the season's


class Workspace(NamedTuple):
    """The tables `of_` a state have a place for each known column, and then for each season.

    Going forward they hold the derivatives of a state along the smoothing parameters. Going back
    they hold the products of that state's column with the others.
    """

    history: Table
    seasons: Table
    of_level: Table
    of_slope: Table
    of_seasons: Table  # a run of places for each season; two seasons meet in the later one's
    gains: Table
    doubts: Table  # for each nudged parameter, then for the point: the trend's, then each season's


class Step(NamedTuple):
    """The derivatives of one step's equations."""

    forecast_by_trend: Lanes
    forecast_by_season: Lanes
    # Each shock falls one for one as its own state rises, and by this much as the other does.
    trend_fall_by_season: Lanes
    season_fall_by_trend: Lanes


@subroutine
def new_workspace(n: int, period: int | None, gappy: bool | None) -> Workspace | None:
    if period is None:
        return None
    n, places = n if period > 1 else 0, _KNOWN + period
    return Workspace(
        new_table(n * _HISTORY, WIDTH),
        new_table(period, WIDTH),
        new_table(places, WIDTH),
        new_table(places, WIDTH),
        new_table(period * places, WIDTH),
        new_table(0 if gappy is None else n * _GAINS, WIDTH),
        new_table(0 if gappy is None else (LEVEL + 1) * (_OF_TREND + period), WIDTH),
    )


@borrowing
def seasonal_sweep(
    task: Task, point: Table, first: int, relative: bool, products: Table, work: Workspace
) -> Sums:
    """Fill `products` for the coordinates from `first` on, and sum the errors."""
    _clear(work, task.period)
    sums = _forward(task, task.seen, point, first, relative, products, work)
    _clear(work, task.period)
    for lane in range(0, WIDTH, ONE_REGISTER):
        smoothing, out = smoothing_of(_part(point, lane)), _part(products, lane)
        _backward(task, task.seen, smoothing, first, relative, out, _part_of_each(work, lane))
    _to_coordinates(task.size, task.period, products, work)
    return sums


@inlined
def _part(table: Table, lane: int) -> Table:
    return some_lanes(table, lane, ONE_REGISTER)


@inlined
def _part_of_each(work: Workspace, lane: int) -> Workspace:
    return Workspace(
        _part(work.history, lane),
        work.seasons,
        _part(work.of_level, lane),
        _part(work.of_slope, lane),
        _part(work.of_seasons, lane),
        _part(work.gains, lane),
        work.doubts,
    )


@borrowing
def _clear(work: Workspace, period: int) -> None:
    places = _KNOWN + period
    for place in range(places):
        work.of_level[place] = work.of_slope[place] = 0
    for season in range(period):
        for place in range(_KNOWN + season + 1):
            work.of_seasons[season * places + place] = 0


@inlined
def _linearise(y: float, trend: Lanes, season: Lanes, seasonality: int) -> Step:
    if seasonality != MULTIPLICATIVE:
        one = in_each_lane(1, trend)
        return Step(one, one, one, one)
    inverse = 1 / (trend * season)
    ratio = y * inverse
    return Step(season, trend, ratio * trend * inverse * trend, ratio * season * inverse * season)


@inlined
def _forward(
    task: Task,
    seen: Floats | None,
    point: Table,
    first: int,
    relative: bool,
    products: Table,
    work: Workspace,
) -> Sums:
    """Run the model, keep its history, and multiply the known columns by each other."""
    y, _, seasonality, period, size = task[:5]
    smoothing, zero = smoothing_of(point), broadcast(0, WIDTH)
    level, slope, sums = point[LEVEL], point[SLOPE], Sums(zero, zero + 1, zero)
    unpack_seasons(point, seasonality, period, work.seasons)
    for i in range(_KNOWN):
        for j in range(LEVEL):
            products[_row_of(i, size) + j] = 0
    for entry in range(0 if seen is None else (LEVEL + 1) * (_OF_TREND + period)):
        work.doubts[entry] = 0
    season = 0
    for t in range(len(y)):
        state = State(level, slope, work.seasons[season])
        prediction = predict(smoothing, state, seasonality)
        error = y[t] - prediction.forecast
        if seen is None:
            gains, weighed = smoothing, weigh(error, prediction.forecast, relative)
        else:
            gains, variance = _gains(smoothing, work.doubts, LEVEL, period, season, seen[t])
            weighed = weigh_beside_gaps(error, prediction.forecast, relative, variance, seen[t])
            at = t * _GAINS
            work.gains[at + ALPHA], work.gains[at + BETA] = gains.alpha, gains.beta
            work.gains[at + GAMMA], work.gains[at + _VARIANCE] = gains.gamma, variance
        level, slope, work.seasons[season] = update(gains, state, prediction, error, seasonality)
        scaled = error * weighed.weight
        sums = add_error(sums, scaled, weighed.divisor, relative or seen is not None)
        now, run, current = t * _HISTORY, season * (_KNOWN + period), season
        work.history[now + _TREND] = prediction.trend
        work.history[now + _SEASONAL_STATE] = state.season
        season = season + 1 if season + 1 < period else 0
        if first == LEVEL:
            continue

        step = _linearise(y[t], prediction.trend, state.season, seasonality)
        responses, ones = (size + RESPONSE) * size, (size + ONES) * size
        for i in range(LEVEL):
            push = state.slope if i == PHI else NUDGE * prediction.trend
            d_growth = fma(gains.phi, work.of_slope[i], push)
            d_trend, d_season = work.of_level[i] + d_growth, work.of_seasons[run + i]
            trend_fall = fma(step.trend_fall_by_season, d_season, d_trend)
            season_fall = fma(step.season_fall_by_trend, d_trend, d_season)
            work.of_level[i] = fma(-gains.alpha, trend_fall, d_trend)
            work.of_slope[i] = fma(-gains.beta, trend_fall, d_growth)
            work.of_seasons[run + i] = fma(-gains.gamma, season_fall, d_season)
            d_forecast = fma(step.forecast_by_trend, d_trend, step.forecast_by_season * d_season)
            work.history[now + i] = column = d_forecast * weighed.weight
            for j in range(i + 1):
                products[i * size + j] = fma(column, work.history[now + j], products[i * size + j])
            products[responses + i] = fma(column, weighed.response, products[responses + i])
            products[ones + i] += column * weighed.ones
        trend_shock, season_shock = shocks(state, prediction, error, seasonality)
        if seen is None:
            work.of_level[ALPHA] += trend_shock
            work.of_slope[BETA] += trend_shock
            work.of_seasons[run + GAMMA] += season_shock
        else:  # each parameter moves every gain, and the error's variance
            for i in range(LEVEL):
                other, wider = _gains(
                    _nudged(smoothing, i), work.doubts, i, period, current, seen[t]
                )
                work.of_level[i] += (other.alpha - gains.alpha) * (1 / _DIFFERENCE) * trend_shock
                work.of_slope[i] += (other.beta - gains.beta) * (1 / _DIFFERENCE) * trend_shock
                rise = (other.gamma - gains.gamma) * (1 / _DIFFERENCE)
                work.of_seasons[run + i] += rise * season_shock
                wider = (wider - variance) * (seen[t] / variance * (0.5 / _DIFFERENCE))
                products[responses + i] += scaled * scaled * wider
                products[ones + i] += wider
    return sums


@inlined
def _nudged(smoothing: Smoothing, coordinate: int) -> Smoothing:
    return Smoothing(
        smoothing.alpha + _DIFFERENCE * (coordinate == ALPHA),
        smoothing.beta + _DIFFERENCE * (coordinate == BETA),
        smoothing.gamma + _DIFFERENCE * (coordinate == GAMMA),
        smoothing.phi + _DIFFERENCE * (coordinate == PHI),
    )


@inlined
def _gains(
    smoothing: Smoothing, doubts: Table, version: int, period: int, season: int, seen: float
) -> tuple[Smoothing, Lanes]:
    """Move one version's doubt a step on. Gives that step's gains and its error's variance."""
    at = version * (_OF_TREND + period)
    own = at + _OF_TREND + season
    doubt = Doubt(doubts[at], doubts[at + 1], doubts[at + 2], doubts[own])
    gains, variance, doubt = weigh_in(smoothing, doubt, seen)
    doubts[at], doubts[at + 1], doubts[at + 2], doubts[own] = doubt
    return gains, variance


@inlined
def _row_of(known: int, size: int) -> int:
    """Where a known column's products start."""
    return (known if known < LEVEL else size + known - LEVEL) * size


@inlined
def _backward(
    task: Task,
    seen: Floats | None,
    smoothing: Smoothing,
    first: int,
    relative: bool,
    products: Table,
    work: Workspace,
) -> None:
    """Find the products of each initial state, as if the seasons had no fixed sum."""
    y, _, seasonality, period, size = task[:5]
    level_level = level_slope = slope_slope = zero = in_each_lane(0, smoothing.phi)
    places, season = _KNOWN + period, len(y) % period
    for t in range(len(y) - 1, -1, -1):
        season = season - 1 if season else period - 1
        now, run, own = t * _HISTORY, season * places, _KNOWN + season
        trend, seasonal = work.history[now + _TREND], work.history[now + _SEASONAL_STATE]
        forecast = trend * seasonal if seasonality == MULTIPLICATIVE else trend + seasonal
        if seen is None:
            weight, response, ones, _ = weigh(y[t] - forecast, forecast, relative)
        else:
            gains, at = work.gains, t * _GAINS
            smoothing = Smoothing(
                gains[at + ALPHA], gains[at + BETA], gains[at + GAMMA], smoothing.phi
            )
            weight, response, ones, _ = weigh_beside_gaps(
                y[t] - forecast, forecast, relative, gains[at + _VARIANCE], seen[t]
            )
        step = _linearise(y[t], trend, seasonal, seasonality)
        by_trend, by_season = step.forecast_by_trend * weight, step.forecast_by_season * weight

        for i in range(first, LEVEL):
            _move_back(work, i, run + i, smoothing, step, work.history[now + i] * weight)
        for i, value in ((LEVEL + RESPONSE, response * weight), (LEVEL + ONES, ones * weight)):
            _move_back(work, i, run + i, smoothing, step, value)
        nudge = NUDGE * by_season * weight
        for other in range(period):
            if other != season:
                entry = run + _KNOWN + other if other < season else other * places + own
                _move_back(work, _KNOWN + other, entry, smoothing, step, nudge)

        # Among this step's own three states, D acts from both sides.
        level_season, slope_season = work.of_level[own], work.of_slope[own]
        a = _back(State(level_level, level_slope, level_season), smoothing, step, zero)
        b = _back(State(level_slope, slope_slope, slope_season), smoothing, step, zero)
        c = _back(
            State(level_season, slope_season, work.of_seasons[run + own]), smoothing, step, zero
        )
        level_level, level_slope, _ = _back(
            State(a.level, b.level, c.level), smoothing, step, by_trend * weight
        )
        slope_slope = _back(
            State(a.slope, b.slope, c.slope), smoothing, step, smoothing.phi * by_trend * weight
        ).slope
        work.of_level[own], work.of_slope[own], work.of_seasons[run + own] = _back(
            State(a.season, b.season, c.season), smoothing, step, by_season * weight
        )
    products[LEVEL * size + LEVEL] = level_level
    products[SLOPE * size + LEVEL] = level_slope
    products[SLOPE * size + SLOPE] = slope_slope


@inlined
def _back(after: State, smoothing: Smoothing, step: Step, per_forecast: Lanes) -> State:
    """Take a column's products with the states one step back, and add the forecast's share."""
    trend_fall = fma(smoothing.alpha, after.level, smoothing.beta * after.slope)
    trend = (after.level + step.forecast_by_trend * per_forecast) - trend_fall
    trend = fma(-step.season_fall_by_trend * smoothing.gamma, after.season, trend)
    season = fma(1 - smoothing.gamma, after.season, step.forecast_by_season * per_forecast)
    season = fma(-step.trend_fall_by_season, trend_fall, season)
    return State(trend, smoothing.phi * (trend + after.slope), season)


@inlined
def _move_back(
    work: Workspace, place: int, entry: int, smoothing: Smoothing, step: Step, per_forecast: Lanes
) -> None:
    after = State(work.of_level[place], work.of_slope[place], work.of_seasons[entry])
    work.of_level[place], work.of_slope[place], work.of_seasons[entry] = _back(
        after, smoothing, step, per_forecast
    )


@inlined
def _to_coordinates(size: int, period: int, products: Table, work: Workspace) -> None:
    """Copy the products out. A seasonal coordinate raises its season and lowers the first."""
    of_seasons, places = work.of_seasons, _KNOWN + period
    for i in range(LEVEL):
        products[LEVEL * size + i], products[SLOPE * size + i] = work.of_level[i], work.of_slope[i]
    for i in range(LEVEL, _KNOWN):
        row = _row_of(i, size)
        products[row + LEVEL], products[row + SLOPE] = work.of_level[i], work.of_slope[i]
        for season in range(1, period):
            products[row + SEASON + season - 1] = of_seasons[season * places + i] - of_seasons[i]
    for season in range(1, period):
        row, run = (SEASON + season - 1) * size, season * places
        for i in range(LEVEL):
            products[row + i] = of_seasons[run + i] - of_seasons[i]
        products[row + LEVEL] = work.of_level[_KNOWN + season] - work.of_level[_KNOWN]
        products[row + SLOPE] = work.of_slope[_KNOWN + season] - work.of_slope[_KNOWN]
        with_first = of_seasons[run + _KNOWN] - of_seasons[_KNOWN]
        for other in range(1, season + 1):
            with_other = of_seasons[run + _KNOWN + other] - of_seasons[other * places + _KNOWN]
            products[row + SEASON + other - 1] = with_other - with_first
