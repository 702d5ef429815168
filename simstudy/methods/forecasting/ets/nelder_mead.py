"""Nelder-Mead as in Nash (1990, Compact Numerical Methods, algorithm 19), turned inside out.

The search never calls its function. `next_needed` says which point it needs the value of, and
`advance` takes a step once it needs none, so that a caller can run many searches at once. A
search's points are its four possible moves, then its vertices; a value not yet known is NaN.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.arrays import Floats, Integers
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.lanes import Table, borrowing, broadcast, fma, inlined, new_table

REFLECT, EXPAND, CONTRACT_OUTSIDE, CONTRACT_INSIDE, FIRST_VERTEX = range(5)
_REACH = (2.0, 3.0, 1.5, 0.5)
"""How far each move goes from the worst vertex, where the centroid of the others is at 1."""
FINISHED = -1
TOLERANCE = 2.0**-26
MAX_EVALUATIONS = 2000
CHUNK = 8

# The vertices end before `end`, and from `unchecked` on their values may be unknown.
_PROGRESS = np.dtype(
    [(name, np.int64) for name in ("end", "unchecked", "best", "worst", "evaluations")]
    + [(name, np.float64) for name in ("tolerance", "size", "low_enough")]
)


class Searches(NamedTuple):
    """Room for several searches. Each has `points` points, of `chunks` vectors of coordinates."""

    coordinates: Table
    values: Table
    progress: Any
    points: int
    chunks: int


@subroutine
def new_searches(count: int, dimension: int) -> Searches:
    points, chunks = FIRST_VERTEX + dimension + 1, (dimension + CHUNK - 1) // CHUNK
    coordinates = new_table(count * points * chunks, CHUNK)
    return Searches(
        coordinates, new_table(count * points, 1), np.empty(count, _PROGRESS), points, chunks
    )


@inlined
def row_of(searches: Searches, point: int) -> int:
    """Where a point starts in `coordinates`. Points are numbered across all the searches."""
    return point * searches.chunks


@borrowing
def begin(
    searches: Searches, search: int, start: Floats, free: Integers, low_enough: float
) -> None:
    """Lay out the first simplex, along the coordinates in `free`."""
    step = 0.0
    for coordinate in free:
        step = max(step, 0.1 * abs(start[coordinate]))
    first, progress = search * searches.points + FIRST_VERTEX, searches.progress[search]
    progress.unchecked = progress.best = first
    progress.end, progress.size = first + len(free) + 1, step * len(free)
    progress.evaluations, progress.low_enough = 0, low_enough
    for vertex in range(first, progress.end):
        searches.values[vertex, 0] = math.nan
        for coordinate in range(len(start)):
            searches.coordinates[row_of(searches, vertex), coordinate] = start[coordinate]
    for position in range(len(free)):
        searches.coordinates[row_of(searches, first + 1 + position), free[position]] += step


@inlined
def read_best(searches: Searches, search: int, point: Floats) -> float:
    """Copy out a finished search's best point, and give its value."""
    best = searches.progress[search].best
    for coordinate in range(len(point)):
        point[coordinate] = searches.coordinates[row_of(searches, best), coordinate]
    return searches.values[best, 0]


@inlined
def next_needed(searches: Searches, search: int) -> int:
    """The last point that the next step depends on, so far as the known values show."""
    values, progress = searches.values, searches.progress[search]
    if progress.unchecked < progress.end:
        while progress.unchecked < progress.end - 1 and is_known(searches, progress.unchecked):
            progress.unchecked += 1
        return progress.unchecked
    moves = search * searches.points
    reflected, worst = values[moves + REFLECT, 0], values[progress.worst, 0]
    # The worse the reflection, the more cautious the second move.
    second = EXPAND + (reflected >= values[progress.best, 0]) + (reflected >= worst)
    return moves + (second if is_known(searches, moves + REFLECT) else REFLECT)


@inlined
def is_known(searches: Searches, point: int) -> bool:
    return not math.isnan(searches.values[point, 0])


@inlined
def advance(searches: Searches, search: int, second: int) -> int:
    """Take a step, once the point from `next_needed` is known. Gives the next, or FINISHED."""
    values, progress = searches.values, searches.progress[search]
    moves = search * searches.points
    if progress.unchecked < progress.end:
        if progress.evaluations == 0:
            progress.tolerance = TOLERANCE * (abs(values[progress.best, 0]) + TOLERANCE)
            progress.evaluations = 1
        progress.evaluations += progress.end - moves - FIRST_VERTEX - 1
        progress.unchecked = progress.end
        for vertex in range(moves + FIRST_VERTEX, progress.end):
            if values[vertex, 0] < values[progress.best, 0]:
                progress.best = vertex
        return _plan_moves(searches, progress, moves)

    reflected, worst = values[moves + REFLECT, 0], values[progress.worst, 0]
    progress.evaluations += 2
    if progress.evaluations > MAX_EVALUATIONS:
        return FINISHED
    kept = second if values[second, 0] < reflected else moves + REFLECT
    if values[kept, 0] >= worst:
        return _shrink(searches, progress, moves + FIRST_VERTEX)
    progress.best = progress.worst if values[kept, 0] < values[progress.best, 0] else progress.best
    values[progress.worst, 0] = values[kept, 0]
    source, target = row_of(searches, kept), row_of(searches, progress.worst)
    for chunk in range(searches.chunks):
        searches.coordinates[target + chunk] = searches.coordinates[source + chunk]
    return _plan_moves(searches, progress, moves)


@inlined
def _plan_moves(searches: Searches, progress: Any, moves: int) -> int:
    """Find the worst vertex and, unless they all agree, lay out the moves away from it."""
    coordinates, values = searches.coordinates, searches.values
    first, end = moves + FIRST_VERTEX, progress.end
    worst = progress.best
    lowest = highest = values[worst, 0]
    for vertex in range(first, end):
        value = values[vertex, 0]
        worst = vertex if value > highest else worst
        highest = value if value > highest else highest
    progress.worst = worst
    if highest <= lowest + progress.tolerance or lowest <= progress.low_enough:
        return FINISHED

    for chunk in range(searches.chunks):
        origin = coordinates[row_of(searches, worst) + chunk]
        total = broadcast(0, CHUNK)
        for vertex in range(first, end):
            total += coordinates[row_of(searches, vertex) + chunk] - origin
        to_centroid = total * (1 / (end - first - 1))
        for move in range(FIRST_VERTEX):
            target = row_of(searches, moves + move) + chunk
            coordinates[target] = fma(_REACH[move], to_centroid, origin)
    for move in range(FIRST_VERTEX):
        values[moves + move, 0] = math.nan
    return moves + REFLECT


@borrowing
def _shrink(searches: Searches, progress: Any, first: int) -> int:
    """Halve the simplex towards its best vertex. Give up if it has grown since the last time."""
    coordinates, best = searches.coordinates, row_of(searches, progress.best)
    size = 0.0
    for vertex in range(first, progress.end):
        if vertex != progress.best:
            row = row_of(searches, vertex)
            for coordinate in range(searches.chunks * CHUNK):
                offset = 0.5 * (coordinates[row, coordinate] - coordinates[best, coordinate])
                coordinates[row, coordinate] = coordinates[best, coordinate] + offset
                size += abs(offset)
            searches.values[vertex, 0] = math.nan
    if size >= progress.size:
        return FINISHED
    progress.size = size
    progress.unchecked = first + (progress.best == first)
    return progress.unchecked
