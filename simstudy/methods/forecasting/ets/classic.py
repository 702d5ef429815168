"""The optimiser of R's `ets()`: one Nelder-Mead run over all parameters and initial states.

Each fit takes a lane, and the next fit takes over when it ends. When there are few fits, each
takes several lanes and evaluates all its possible moves at once.
"""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats, Integers
from simstudy.methods.forecasting.ets.bounds import is_allowed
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
    add_error,
    deviance,
    has_negative_factor,
    smoothing_of,
    unpack_seasons,
)
from simstudy.methods.forecasting.ets.nelder_mead import (
    FINISHED,
    FIRST_VERTEX,
    Searches,
    begin,
    new_searches,
    next_needed,
    read_best,
    row_of,
)
from simstudy.methods.forecasting.ets.starts import starting_points
from simstudy.numerics.compiling import kernel
from simstudy.numerics.ets.equations import (
    ADDITIVE,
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
    any_lane,
    borrowing,
    broadcast,
    has_wide_registers,
    inlined,
    new_table,
    where,
)

WIDTH = 32 if has_wide_registers() else 16
"""More lanes would spill out of the registers. No result depends on the number."""
LONGEST_SIDE_BY_SIDE = 2**17
"""Longer series are fitted one at a time, which needs no copy of them in each lane."""


class Pool(NamedTuple):
    """What each lane evaluates next, and for which point of which search."""

    series: Table  # empty when all lanes share one series
    trial: Table
    relative: Table
    seasons: Table
    point: Integers
    share: int  # the lanes that each search has


def optimise(problem: Problem) -> tuple[Floats, Floats]:
    """The deviance and the point at which the search ends, for each row and form."""
    count, n = problem.rows.shape
    if count > 1 and n > LONGEST_SIDE_BY_SIDE:
        singles = [optimise(problem.select(slice(row, row + 1))) for row in range(count)]
        return np.vstack([one[0] for one in singles]), np.vstack([one[1] for one in singles])
    # Relative errors slow all lanes down, so they go together; the longest searches go first.
    forms, rows = problem.wanted.T[::-1].nonzero()
    fits = np.empty((len(rows), 2), np.int64)
    fits[:, 0], fits[:, 1] = rows, len(problem.trends) - 1 - forms
    deviances, points = np.full(problem.wanted.shape, INVALID), starting_points(problem)
    _run_searches(problem, fits, points, deviances)
    return deviances, points


@kernel
def _run_searches(problem: Problem, fits: Integers, points: Floats, deviances: Floats) -> None:
    """Search for each (row, form) in `fits`."""
    rows, size, count = problem.rows, points.shape[2], min(len(fits), WIDTH)
    pool = Pool(
        new_table(rows.shape[1] if len(rows) > 1 else 0, WIDTH),
        new_table(size, WIDTH),
        new_table(1, WIDTH),
        new_table(problem.period, WIDTH),
        np.full(WIDTH, FINISHED),
        min(WIDTH // max(count, 1), FIRST_VERTEX),
    )
    searches, results = new_searches(count, size), new_table(1, WIDTH)
    fit_of, coordinates = np.full(count, FINISHED), np.full(size, FINISHED)
    started = finished = 0
    while finished < len(fits):
        for search in range(count):
            while fit_of[search] != FINISHED or started < len(fits):
                is_new = fit_of[search] == FINISHED
                if is_new:
                    fit_of[search], started = started, started + 1
                row, form = fits[fit_of[search], 0], fits[fit_of[search], 1]
                if is_new:
                    free = coordinates[: _list_free(problem.trends[form], size, coordinates)]
                    begin(searches, search, points[row, form], free, problem.perfect[row])
                    _load_series(pool, search, rows, row, problem.relative[form])
                if _load_trials(pool, searches, search, problem.trends[form], problem.period, size):
                    break
                deviances[row, form] = read_best(searches, search, points[row, form])
                fit_of[search], finished = FINISHED, finished + 1
        results[0] = _evaluate(pool, rows, problem.seasonality, problem.period)
        for lane in range(WIDTH):
            if pool.point[lane] != FINISHED:
                searches.values[pool.point[lane], 0] = results[0, lane]
                pool.point[lane] = FINISHED


@inlined
def _load_series(pool: Pool, search: int, rows: Floats, row: int, relative: bool) -> None:
    for lane in range(search * pool.share, (search + 1) * pool.share):
        pool.relative[0, lane] = relative
        if len(rows) > 1:
            for t in range(rows.shape[1]):
                pool.series[t, lane] = rows[row, t]


@inlined
def _load_trials(
    pool: Pool, searches: Searches, search: int, trend: int, period: int, size: int
) -> bool:
    """Give a search's lanes the point that it needs, and those that it may need after that.

    False means that the search has ended.
    """
    first_lane = search * pool.share
    needed = _next_in_bounds(searches, search, trend, period)
    if needed == FINISHED:
        for lane in range(first_lane, first_lane + pool.share):
            pool.relative[0, lane] = False
        return False
    for point in range(needed, min(needed + pool.share, searches.progress[search].end)):
        if point == needed or (
            math.isnan(searches.values[point, 0]) and _in_bounds(searches, point, trend, period)
        ):
            lane, row = first_lane + point - needed, row_of(searches, point)
            pool.point[lane] = point
            for coordinate in range(size):
                pool.trial[coordinate, lane] = searches.coordinates[row, coordinate]
    return True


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


@inlined
def _in_bounds(searches: Searches, point: int, trend: int, period: int) -> bool:
    table, row = searches.coordinates, row_of(searches, point)
    smoothing = Smoothing(table[row, ALPHA], table[row, BETA], table[row, GAMMA], table[row, PHI])
    return is_allowed(smoothing, trend != NO_TREND, trend == DAMPED, period)


@inlined
def _next_in_bounds(searches: Searches, search: int, trend: int, period: int) -> int:
    """The next point that needs a recursion; those out of bounds are answered at once."""
    while True:
        point = next_needed(searches, search)
        if point == FINISHED or _in_bounds(searches, point, trend, period):
            return point
        searches.values[point, 0] = INVALID


@borrowing
def _evaluate(pool: Pool, rows: Floats, seasonality: int, period: int) -> Lanes:
    """The deviance in each lane. Each call with constants becomes a loop of its own."""
    relative = any_lane(pool.relative[0] > 0)
    if seasonality == MULTIPLICATIVE:
        sums = _recursion(pool, rows, MULTIPLICATIVE, period, True)
    elif seasonality == ADDITIVE:
        sums = _recursion(pool, rows, ADDITIVE, period, relative)
    elif relative:
        sums = _recursion(pool, rows, NO_SEASON, 1, True)
    else:
        sums = _recursion(pool, rows, NO_SEASON, 1, False)
    value = deviance(sums, rows.shape[1])
    if seasonality == MULTIPLICATIVE:
        return where(has_negative_factor(pool.trial, period, pool.seasons), INVALID, value)
    return value


@inlined
def _recursion(pool: Pool, rows: Floats, seasonality: int, period: int, relative: bool) -> Sums:
    smoothing, zero = smoothing_of(pool.trial), broadcast(0, WIDTH)
    level, slope, seasons = pool.trial[LEVEL], pool.trial[SLOPE], pool.seasons
    unpack_seasons(pool.trial, seasonality, period, seasons)
    is_relative = pool.relative[0] > 0
    sums = Sums(zero, zero + 1, zero)
    season = 0
    for t in range(rows.shape[1]):
        y = pool.series[t] if len(rows) > 1 else broadcast(rows[0, t], WIDTH)
        state = State(level, slope, seasons[season])
        prediction = predict(smoothing, state, seasonality)
        error = y - prediction.forecast
        level, slope, updated = update(smoothing, state, prediction, error, seasonality)
        if seasonality != NO_SEASON:
            seasons[season] = updated
            season = season + 1 if season + 1 < period else 0
        divisor = prediction.forecast
        if seasonality != MULTIPLICATIVE:
            divisor = where(is_relative, divisor, 1)
        sums = add_error(sums, error / divisor if relative else error, divisor, relative)
    return sums
