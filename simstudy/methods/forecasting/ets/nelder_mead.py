"""Nelder-Mead as in Nash (1990, Compact Numerical Methods, algorithm 19), turned inside out.

The search never calls its function, so that a caller can run many searches at once. `needed` says
which point each needs the value of, and `advance` takes a step in those that need none. A search's
points are its four possible moves, then its vertices; a value not yet known is NaN.

What a search does next is a toss-up, and wrong guesses at such branches would take most of the time
on short series. So all the searches decide at once, each in a lane, and are then sorted into sets.
"""

import math
from typing import NamedTuple

from simstudy.core.arrays import Floats, Integers
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.lanes import (
    Lanes,
    Mask,
    Table,
    as_set,
    borrowing,
    broadcast,
    fma,
    has_wide_registers,
    inlined,
    new_table,
    take_first,
    where,
)

WIDTH = 32 if has_wide_registers() else 16
"""More lanes would spill out of the registers. No result depends on the number."""
CHUNK = 8
"""A point is moved in vectors of so many coordinates: one holds any form without a season."""

REFLECT, EXPAND, CONTRACT_OUTSIDE, CONTRACT_INSIDE, FIRST_VERTEX = range(5)
_REACH = (2.0, 3.0, 1.5, 0.5)
"""How far each move goes from the worst vertex, where the centroid of the others is at 1."""
TOLERANCE, MAX_EVALUATIONS = 2.0**-26, 2000
"""Those of R's `ets()`."""

# The rows of `progress`. These hold points: a step puts the move that it keeps in a vertex's place.
_BEST, _WORST, _KEPT, _REPLACED = range(4)
# The values of the best and worst vertices, and whether a new simplex has yet to be ranked.
_LOWEST, _HIGHEST, _UNRANKED = range(4, 7)
_DIMENSION, _EVALUATIONS, _TOLERANCE, _SIZE, _LOW_ENOUGH, _ROWS = range(7, 13)


class Searches(NamedTuple):
    """Room for a search in each lane, with `points` points of `chunks` vectors of coordinates."""

    coordinates: Table
    values: Table  # a row for each point; minus infinity for a vertex that a search lacks
    progress: Table
    points: int
    chunks: int


@subroutine
def new_searches(count: int, dimension: int) -> Searches:
    points, chunks = FIRST_VERTEX + dimension + 1, (dimension + CHUNK - 1) // CHUNK
    coordinates = new_table(count * points * chunks, CHUNK)
    return Searches(coordinates, new_table(points, WIDTH), new_table(_ROWS, WIDTH), points, chunks)


@inlined
def row_of(searches: Searches, search: int, point: int) -> int:
    """Where a point starts in `coordinates`."""
    return (search * searches.points + point) * searches.chunks


@inlined
def _end_of(searches: Searches, search: int) -> int:
    """The point after a search's last vertex."""
    return FIRST_VERTEX + int(searches.progress[_DIMENSION, search]) + 1


@borrowing
def begin(
    searches: Searches, search: int, start: Floats, free: Integers, low_enough: float
) -> None:
    """Lay out the first simplex, along the coordinates in `free`."""
    coordinates, progress, step = searches.coordinates, searches.progress, 0.0
    for coordinate in free:
        step = max(step, 0.1 * abs(start[coordinate]))
    progress[_BEST, search] = progress[_WORST, search] = FIRST_VERTEX
    progress[_DIMENSION, search], progress[_SIZE, search] = len(free), step * len(free)
    progress[_EVALUATIONS, search], progress[_LOW_ENOUGH, search] = 0, low_enough
    progress[_UNRANKED, search] = True
    for point in range(searches.points):
        searches.values[point, search] = (
            math.nan if point < _end_of(searches, search) else -math.inf
        )
    first = row_of(searches, search, FIRST_VERTEX)
    for coordinate in range(len(start)):
        coordinates[first, coordinate] = start[coordinate]
    for position in range(len(free)):
        vertex = FIRST_VERTEX + 1 + position
        _copy(searches, search, FIRST_VERTEX, vertex)
        coordinates[row_of(searches, search, vertex), free[position]] += step


@inlined
def read_best(searches: Searches, search: int, point: Floats) -> float:
    """Copy out a finished search's best point, and give its value."""
    best = int(searches.progress[_BEST, search])
    for coordinate in range(len(point)):
        point[coordinate] = searches.coordinates[row_of(searches, search, best), coordinate]
    return searches.values[best, search]


@inlined
def needed(searches: Searches) -> Lanes:
    """The first point that each search's next step depends on, and that may not be known."""
    move = where(_known(searches.values[REFLECT]), _second_move(searches)[0], REFLECT)
    vertex = _first_unknown_vertex(searches)
    return where(searches.progress[_UNRANKED] > 0, vertex, move)


@inlined
def advance(searches: Searches, running: int) -> tuple[int, int]:
    """Take a step in those of a set of searches that have the values for it.

    Gives the sets that have ended, and that have new moves.
    """
    progress = searches.progress
    replacing, shrinking, exhausted = _choose_moves(searches)
    complete = (progress[_UNRANKED] > 0) & (_first_unknown_vertex(searches) >= searches.points)
    left = ranked = as_set(complete) & running
    while left:
        search, left = take_first(left)
        _rank(searches, search)
    left = planned = (replacing & running) | ranked
    ended = (exhausted & running) | (as_set(_find_worst(searches)) & planned)
    while left:
        search, left = take_first(left)
        _copy(searches, search, int(progress[_KEPT, search]), int(progress[_REPLACED, search]))
        _lay_out_moves(searches, search)
    left = shrinking & running
    while left:
        search, left = take_first(left)
        ended |= (not _shrink(searches, search)) << search
    return ended, planned & ~ended


@inlined
def _known(values: Lanes) -> Mask:
    return values <= math.inf


@inlined
def _first_unknown_vertex(searches: Searches) -> Lanes:
    first = broadcast(searches.points, WIDTH)
    for vertex in range(searches.points - 1, FIRST_VERTEX - 1, -1):
        first = where(_known(searches.values[vertex]), first, vertex)
    return first


@inlined
def _second_move(searches: Searches) -> tuple[Lanes, Lanes]:
    """The move after the reflection, and its value. The worse that was, the more cautious."""
    values, move = searches.values, broadcast(EXPAND, WIDTH)
    value = values[EXPAND]
    for other, bar in ((CONTRACT_OUTSIDE, _LOWEST), (CONTRACT_INSIDE, _HIGHEST)):
        no_better = values[REFLECT] >= searches.progress[bar]
        move, value = where(no_better, other, move), where(no_better, values[other], value)
    return move, value


@inlined
def _choose_moves(searches: Searches) -> tuple[int, int, int]:
    """Give the better move's value to the worst vertex, if it is lower.

    The sets are of the searches that do so, that must shrink instead, and that are out of time.
    """
    values, progress = searches.values, searches.progress
    reflected, (second, value) = values[REFLECT], _second_move(searches)
    ready = _known(reflected) & _known(value)
    progress[_EVALUATIONS] += where(ready, 2, 0)
    stepping = ready & (progress[_EVALUATIONS] <= MAX_EVALUATIONS)
    kept, value = (
        where(value < reflected, second, REFLECT),
        where(value < reflected, value, reflected),
    )
    replacing, worst = stepping & (value < progress[_HIGHEST]), progress[_WORST]
    progress[_KEPT], progress[_REPLACED] = where(replacing, kept, worst), worst
    for vertex in range(FIRST_VERTEX, searches.points):
        values[vertex] = where(replacing & (worst == vertex), value, values[vertex])
    best_yet = replacing & (value < progress[_LOWEST])
    progress[_BEST] = where(best_yet, worst, progress[_BEST])
    progress[_LOWEST] = where(best_yet, value, progress[_LOWEST])
    for move in range(FIRST_VERTEX):
        values[move] = where(ready, math.nan, values[move])
    replaced, stepped = as_set(replacing), as_set(stepping)
    return replaced, stepped ^ replaced, as_set(ready) ^ stepped


@borrowing
def _rank(searches: Searches, search: int) -> None:
    """Find the best vertex of a new simplex."""
    values, progress = searches.values, searches.progress
    best = int(progress[_BEST, search])
    if progress[_EVALUATIONS, search] == 0:
        progress[_TOLERANCE, search] = TOLERANCE * (abs(values[best, search]) + TOLERANCE)
        progress[_EVALUATIONS, search] = 1
    progress[_EVALUATIONS, search] += progress[_DIMENSION, search]
    for vertex in range(FIRST_VERTEX, _end_of(searches, search)):
        if values[vertex, search] < values[best, search]:
            best = vertex
    progress[_BEST, search], progress[_LOWEST, search] = best, values[best, search]
    progress[_UNRANKED, search] = False


@inlined
def _find_worst(searches: Searches) -> Mask:
    """Note each search's worst vertex, and say which have converged."""
    values, progress = searches.values, searches.progress
    worst, highest = progress[_BEST], progress[_LOWEST]
    for vertex in range(FIRST_VERTEX, searches.points):
        higher = values[vertex] > highest
        worst, highest = where(higher, vertex, worst), where(higher, values[vertex], highest)
    progress[_WORST], progress[_HIGHEST] = worst, highest
    lowest = progress[_LOWEST]
    return (highest <= lowest + progress[_TOLERANCE]) | (lowest <= progress[_LOW_ENOUGH])


@inlined
def _copy(searches: Searches, search: int, source: int, target: int) -> None:
    source, target = row_of(searches, search, source), row_of(searches, search, target)
    for chunk in range(searches.chunks):
        searches.coordinates[target + chunk] = searches.coordinates[source + chunk]


@inlined
def _lay_out_moves(searches: Searches, search: int) -> None:
    coordinates, worst = searches.coordinates, int(searches.progress[_WORST, search])
    for chunk in range(searches.chunks):
        origin, total = coordinates[row_of(searches, search, worst) + chunk], broadcast(0, CHUNK)
        for vertex in range(FIRST_VERTEX, _end_of(searches, search)):
            total += coordinates[row_of(searches, search, vertex) + chunk] - origin
        to_centroid = total * (1 / searches.progress[_DIMENSION, search])
        for move in range(FIRST_VERTEX):
            target = row_of(searches, search, move) + chunk
            coordinates[target] = fma(_REACH[move], to_centroid, origin)


@borrowing
def _shrink(searches: Searches, search: int) -> bool:
    """Halve the simplex towards its best vertex; False if it has grown since the last time."""
    coordinates, progress = searches.coordinates, searches.progress
    best, size = row_of(searches, search, int(progress[_BEST, search])), 0.0
    for vertex in range(FIRST_VERTEX, _end_of(searches, search)):
        if vertex != progress[_BEST, search]:
            row = row_of(searches, search, vertex)
            for coordinate in range(searches.chunks * CHUNK):
                offset = 0.5 * (coordinates[row, coordinate] - coordinates[best, coordinate])
                coordinates[row, coordinate] = coordinates[best, coordinate] + offset
                size += abs(offset)
            searches.values[vertex, search] = math.nan
    smaller = size < progress[_SIZE, search]
    progress[_SIZE, search], progress[_UNRANKED, search] = size, True
    return smaller
