"""The optimiser of R's `ets()`: one Nelder-Mead run over all parameters and initial states.

Each fit takes a lane, and the next fit takes over when it ends. When there are few fits, each
takes several lanes and evaluates all its possible moves at once.

As in R, a missing point has an error of zero, and counts towards n like any other.
"""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Booleans, Floats, Integers
from simstudy.methods.forecasting.ets.bounds import (
    ROWS_OF_LIMITS,
    is_admissible,
    is_usual,
    set_usual_bounds,
)
from simstudy.methods.forecasting.ets.likelihood import (
    ALPHA,
    BETA,
    DAMPED,
    GAMMA,
    INVALID,
    LEVEL,
    NO_TREND,
    PHI,
    SEASON,
    SLOPE,
    Problem,
    Sums,
    add_divisor,
    add_error,
    deviance,
    has_negative_factor,
    smoothing_of,
    unpack_seasons,
)
from simstudy.methods.forecasting.ets.nelder_mead import (
    CHUNK,
    FIRST_VERTEX,
    WIDTH,
    Searches,
    advance,
    begin,
    needed,
    new_searches,
    read_best,
    row_of,
)
from simstudy.methods.forecasting.ets.starts import FIRST_POINTS, starting_points
from simstudy.numerics.compiling import kernel
from simstudy.numerics.ets.equations import (
    ADDITIVE,
    MULTIPLICATIVE,
    NO_SEASON,
    State,
    predict,
    update,
)
from simstudy.numerics.lanes import (
    Lanes,
    Table,
    any_lane,
    borrowing,
    broadcast,
    fma,
    has_wide_registers,
    inlined,
    local_table,
    new_table,
    take_first,
    where,
)

IDLE = -1
LONGEST_SIDE_BY_SIDE = 2**17
"""Longer series are fitted one at a time, as a copy in each lane would pass 32 MB."""
# Taking the power of two out of the divisors' product crowds narrow registers. Doing it only once
# in so many steps changes no bit, while the product's square stays in the range of floats.
_STEPS_A_RESCALING, _LARGEST_SQUARE = 1 if has_wide_registers() else 4, 1e300


class Pool(NamedTuple):
    """What each lane evaluates next, and for which point of which search."""

    series: Table  # empty when all lanes share one series
    trial: Table
    relative: Table
    seasons: Table
    place: Integers  # in the searches' values
    limits: Table  # of each search
    share: int  # the lanes that each search has


def optimise(problem: Problem) -> tuple[Floats, Floats]:
    """The deviance and the point at which the search ends, for each row and form."""
    count, n = problem.rows.shape
    if count > 1 and n > LONGEST_SIDE_BY_SIDE:
        singles = [optimise(problem.select(slice(row, row + 1))) for row in range(count)]
        return np.vstack([one[0] for one in singles]), np.vstack([one[1] for one in singles])
    # Relative errors slow all lanes down, so they go together; the longest searches go first.
    forms, rows = _fitted_by_r(problem).T[::-1].nonzero()
    fits = np.empty((len(rows), 2), np.int64)
    fits[:, 0], fits[:, 1] = rows, len(problem.trends) - 1 - forms
    deviances, points = np.full(problem.wanted.shape, INVALID), starting_points(problem)
    _run_searches(problem, fits, points, deviances)
    return deviances, points


def _fitted_by_r(problem: Problem) -> Booleans:
    """R's forecast 9.0.2 starts a level from the mean of the first points, which a gap makes NA.

    Its choice then falls on a form with a trend or a season, and so does this one, if it has any.
    """
    if not problem.gappy or problem.seasonality != NO_SEASON:
        return problem.wanted
    trended = problem.trends != NO_TREND
    early_gap = np.isnan(problem.rows[:, :FIRST_POINTS]).any(axis=1)
    forced = early_gap & (problem.wanted & trended).any(axis=1)
    return problem.wanted & (trended | ~forced[:, None])


@kernel
def _run_searches(problem: Problem, fits: Integers, points: Floats, deviances: Floats) -> None:
    """Search for each (row, form) in `fits`."""
    rows, size, count = problem.rows, points.shape[2], min(len(fits), WIDTH)
    pool = Pool(
        new_table(rows.shape[1] if len(rows) > 1 else 0, WIDTH),
        new_table(size, WIDTH),
        new_table(1, WIDTH),
        new_table(problem.period, WIDTH),
        np.full(WIDTH, IDLE),
        new_table(count * ROWS_OF_LIMITS, CHUNK),
        min(WIDTH // max(count, 1), FIRST_VERTEX),
    )
    searches, results = new_searches(count, size), new_table(1, WIDTH)
    fit_of, coordinates = np.full(count, IDLE), np.full(size, IDLE)
    started, running, vacant = 0, 0, (1 << count) - 1  # a set of searches has a bit for each
    while running or started < len(fits):
        while vacant and started < len(fits):
            search, vacant = take_first(vacant)
            row, form = fits[started, 0], fits[started, 1]
            fit_of[search], trend = started, problem.trends[form]
            free = coordinates[: _list_free(trend, size, coordinates)]
            set_usual_bounds(pool.limits, search * ROWS_OF_LIMITS, trend, problem.period)
            begin(searches, search, points[row, form], free, problem.perfect[row])
            _load_series(pool, search, rows, row, problem.relative[form])
            started, running = started + 1, running | 1 << search
        ended = _prepare_trials(pool, searches, running, problem.period, problem.seasonal)
        running, vacant = running ^ ended, vacant | ended
        while ended:
            search, ended = take_first(ended)
            row, form = fits[fit_of[search], 0], fits[fit_of[search], 1]
            deviances[row, form] = read_best(searches, search, points[row, form])
            for lane in range(search * pool.share, (search + 1) * pool.share):
                pool.relative[0, lane] = False
        results[0] = _evaluate(pool, problem, problem.seasonal)
        for lane in range(WIDTH):
            if pool.place[lane] != IDLE:
                searches.values[0, pool.place[lane]] = results[0, lane]
                pool.place[lane] = IDLE


@inlined
def _load_series(pool: Pool, search: int, rows: Floats, row: int, relative: bool) -> None:
    for lane in range(search * pool.share, (search + 1) * pool.share):
        pool.relative[0, lane] = relative
        if len(rows) > 1:
            for t in range(rows.shape[1]):
                pool.series[t, lane] = rows[row, t]


@borrowing
def _prepare_trials(
    pool: Pool, searches: Searches, running: int, period: int, seasonal: bool | None
) -> int:
    """Load the points that a set of searches need next, and give those that have ended instead."""
    if seasonal is not None:  # noqa: SIM102 (so that Numba can drop the branch)
        if period > 1:
            return _load_trials(pool, searches, running, period, seasonal)
    # With the sizes constant, many loops and tests fall away.
    return _load_trials(
        pool, Searches(*searches[:3], FIRST_VERTEX + SEASON + 1, 1), running, 1, seasonal
    )


@inlined
def _load_trials(
    pool: Pool, searches: Searches, running: int, period: int, seasonal: bool | None
) -> int:
    """A search's lanes get the point that it needs, and those that it may need after that."""
    ended, moved = advance(searches, running)
    while moved:  # a quarter of all moves leave the bounds, and need no turn in a lane
        search, moved = take_first(moved)
        for move in range(FIRST_VERTEX):
            usual = _is_usual(pool, searches, search, move)
            searches.values[move, search] = where(usual, math.nan, INVALID)
    first, running = local_table(1, WIDTH), running ^ ended
    first[0] = needed(searches)
    while running:
        search, running = take_first(running)
        point, lane = int(first[0, search]), search * pool.share
        _load_trial(pool, searches, search, point, lane, period, seasonal)
        for offset in range(1, pool.share):
            _load_trial(pool, searches, search, point + offset, lane + offset, period, seasonal)
    return ended


@inlined
def _load_trial(
    pool: Pool,
    searches: Searches,
    search: int,
    point: int,
    lane: int,
    period: int,
    seasonal: bool | None,
) -> None:
    if point >= searches.points or not math.isnan(searches.values[point, search]):
        return
    row = row_of(searches, search, point)
    usual = point < FIRST_VERTEX or _is_usual(pool, searches, search, point)
    if seasonal is not None:
        usual = usual and (period == 1 or is_admissible(searches.coordinates, row, period))
    if usual:
        pool.place[np.uint64(lane)] = point * WIDTH + search
        for coordinate in range(SEASON + period - 1):
            pool.trial[coordinate, lane] = searches.coordinates[row, coordinate]
    else:
        searches.values[point, search] = INVALID


@inlined
def _is_usual(pool: Pool, searches: Searches, search: int, point: int) -> bool:
    row = row_of(searches, search, point)
    return is_usual(searches.coordinates, row, pool.limits, search * ROWS_OF_LIMITS)


@borrowing
def _list_free(trend: int, size: int, free: Integers) -> int:
    """List and count the coordinates that a form estimates. R's order settles ties."""
    trended, damped, seasonal, count = trend != NO_TREND, trend == DAMPED, size > SEASON, 0
    is_free = (True, trended, seasonal, damped, True, trended)
    for position, coordinate in enumerate((ALPHA, BETA, GAMMA, PHI, LEVEL, SLOPE)):
        free[count] = coordinate
        count += is_free[position]
    for coordinate in range(size - 1, SEASON - 1, -1):
        free[count] = coordinate
        count += 1
    return count


@borrowing
def _evaluate(pool: Pool, problem: Problem, seasonal: bool | None) -> Lanes:
    """The deviance in each lane. Each call with constants becomes a loop of its own."""
    rows, period, gappy = problem.rows, problem.period, problem.gappy
    n, relative = rows.shape[1], any_lane(pool.relative[0] > 0)
    if seasonal is not None:
        if problem.seasonality == ADDITIVE:
            return deviance(_seasonal(pool, rows, gappy, ADDITIVE, period, relative), n, relative)
        if problem.seasonality == MULTIPLICATIVE:
            value = deviance(_seasonal(pool, rows, gappy, MULTIPLICATIVE, period, True), n, True)
            return where(has_negative_factor(pool.trial, period, pool.seasons), INVALID, value)
    sums = _plain(pool, rows, gappy, True) if relative else _plain(pool, rows, gappy, False)
    return deviance(sums, n, relative)


@inlined
def _plain(pool: Pool, rows: Floats, gappy: bool | None, relative: bool) -> Sums:
    """The equations without a season, for the forecast and the growth, which shortens each step."""
    smoothing, zero = smoothing_of(pool.trial), broadcast(0, WIDTH)
    state = State(pool.trial[LEVEL], pool.trial[SLOPE], zero)
    growth, _, forecast = predict(smoothing, state, NO_SEASON)
    is_relative, damped_beta = pool.relative[0] > 0, smoothing.phi * smoothing.beta
    sums = Sums(zero, zero + 1, zero)
    for t in range(rows.shape[1]):
        error, divisor = _error(pool, rows, gappy, t, forecast), where(is_relative, forecast, 1)
        sums = add_error(sums, error / divisor if relative else error, divisor, relative)
        growth = fma(damped_beta, error, smoothing.phi * growth)
        forecast = fma(smoothing.alpha, error, forecast) + growth
    return sums


@inlined
def _seasonal(
    pool: Pool, rows: Floats, gappy: bool | None, seasonality: int, period: int, relative: bool
) -> Sums:
    every = _STEPS_A_RESCALING
    while True:
        sums, in_range = _run_seasonal(pool, rows, gappy, seasonality, period, relative, every)
        if in_range or every == 1:
            return sums
        every = 1


@inlined
def _run_seasonal(
    pool: Pool,
    rows: Floats,
    gappy: bool | None,
    seasonality: int,
    period: int,
    relative: bool,
    every: int,
) -> tuple[Sums, bool]:
    """Rescale the product once in `every` steps, a power of two. Says whether that was enough."""
    smoothing, zero = smoothing_of(pool.trial), broadcast(0, WIDTH)
    level, slope, seasons = pool.trial[LEVEL], pool.trial[SLOPE], pool.seasons
    unpack_seasons(pool.trial, seasonality, period, seasons)
    is_relative = pool.relative[0] > 0
    sums = Sums(zero, zero + 1, zero)
    n, season, in_range = rows.shape[1], 0, True
    for t in range(n):
        state = State(level, slope, seasons[season])
        prediction = predict(smoothing, state, seasonality)
        error = _error(pool, rows, gappy, t, prediction.forecast)
        level, slope, seasons[season] = update(smoothing, state, prediction, error, seasonality)
        season = season + 1 if season + 1 < period else 0
        divisor = prediction.forecast
        if seasonality != MULTIPLICATIVE:
            divisor = where(is_relative, divisor, 1)
        sums = add_error(sums, error / divisor if relative else error, divisor, False)
        if relative:
            product = sums.fraction * divisor
            if (n - 1 - t) & (every - 1):
                sums = Sums(sums.squares, product, sums.exponent)
            else:
                sums, square = add_divisor(sums, divisor), product * product
                in_range &= not any_lane(
                    (square > _LARGEST_SQUARE) | (square < 1 / _LARGEST_SQUARE)
                )
    return sums, in_range


@inlined
def _error(pool: Pool, rows: Floats, gappy: bool | None, t: int, forecast: Lanes) -> Lanes:
    y = pool.series[t] if len(rows) > 1 else broadcast(rows[0, t], WIDTH)
    if gappy is None:
        return y - forecast
    return where(y < math.inf, y - forecast, 0)
