"""The step in the smoothing parameters that is best within the bounds, in every lane at once.

With the states eliminated, the deviance is nearly a quadratic in four parameters. Exact line
searches along the edges of the bounds, taken in turn, find its minimum without a branch.
"""

import math
from typing import NamedTuple

import numpy as np

from simstudy.methods.forecasting.ets.bounds import (
    HIGHEST,
    HIGHEST_PHI,
    LOWEST,
    LOWEST_PHI,
    highest_beta,
    safe_beta,
)
from simstudy.methods.forecasting.ets.columns import RESPONSE, WIDTH
from simstudy.methods.forecasting.ets.likelihood import (
    ALPHA,
    BETA,
    GAMMA,
    LEVEL,
    PHI,
    SEASON,
    smoothing_of,
)
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.lanes import (
    Lanes,
    Table,
    any_lane,
    borrowing,
    broadcast,
    fma,
    inlined,
    local_table,
    new_table,
    where,
)

MAX_SWEEPS = 30
"""Only a narrow valley needs more, and the next step of the climb goes on along it."""
LEAST_PROGRESS = 0.002
"""Sweeps end when one adds less than this share to the gain, as the quadratic is no more exact."""
SMOOTHING = LEVEL
"""How many coordinates are smoothing parameters: gamma, alpha, beta and phi."""

# Each bound is normal . (gamma, alpha, beta, phi) >= limit. One more face is that of admissibility.
_NORMALS = np.array(
    [(0, 0, 1, 0), (0, 1, -1, 0), (-1, -1, 0, 0), (0, 0, 0, 1), (0, 0, 0, -1), (1, 0, 0, 0)], float
)
_LIMITS = np.array([LOWEST, 0, -1, LOWEST_PHI, -HIGHEST_PHI, LOWEST])
_ADMISSIBLE, _FACES, _FACES_WITHOUT_SEASON = 6, 7, 5
# The edges of those bounds; then four that slide along that last face, with beta following it.
_EDGES = np.array(
    [
        *[(0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1), (0, 1, 1, 0)],
        *[(1, 0, 0, 0), (1, -1, 0, 0), (1, -1, -1, 0)],
        *[(0, 1, 0, 0), (0, 0, 0, 1), (1, 0, 0, 0), (1, -1, 0, 0)],
    ],
    float,
)
_EDGES_WITHOUT_SEASON, _FIRST_SLIDE, _ALL_EDGES = 4, 7, 11
# Most edges change one coordinate and the room of two faces, and the rest need no arithmetic.
_SLIDES = np.arange(_ALL_EDGES)[:, None] >= _FIRST_SLIDE
_CHANGES = (_EDGES != 0) | _SLIDES
_MEETS = np.hstack([(_EDGES @ _NORMALS.T != 0) | _SLIDES, ~_SLIDES])


class Polytope(NamedTuple):
    """Scratch tables for the search along the edges."""

    directions: Table  # by edge and coordinate
    pulls: Table  # by edge and coordinate: the change in the gradient
    rates: Table  # by edge and face: the change in the room
    forward: Table  # by edge and face: the move that uses up a unit of room, or NaN if none does
    backward: Table
    inverse_curvatures: Table  # by edge; 0 where a lane's form cannot move along it
    room: Table  # by face
    normal: Table  # of the face of admissibility


@subroutine
def new_polytope() -> Polytope:
    return Polytope(
        new_table(_ALL_EDGES * SMOOTHING, WIDTH),
        new_table(_ALL_EDGES * SMOOTHING, WIDTH),
        new_table(_ALL_EDGES * _FACES, WIDTH),
        new_table(_ALL_EDGES * _FACES, WIDTH),
        new_table(_ALL_EDGES * _FACES, WIDTH),
        new_table(_ALL_EDGES, WIDTH),
        new_table(_FACES, WIDTH),
        new_table(SMOOTHING, WIDTH),
    )


@borrowing
def solve_smoothing(
    products: Table,
    point: Table,
    period: int | None,
    negligible: Lanes,
    polytope: Polytope,
    step: Table,
) -> Lanes:
    """Set the step in the smoothing parameters from the reduced equations, and give its gain."""
    _measure_room(point, polytope.room)
    if period is not None:  # noqa: SIM102 (so that Numba can drop the branch)
        if period > 1:
            edges = _ALL_EDGES if _linearise_ceiling(point, period, polytope) else _FIRST_SLIDE
            counts = SEASON + period - 1, edges, _FACES
            return _sweep(products, point, counts, negligible, polytope, step)
    counts = SEASON, _EDGES_WITHOUT_SEASON, _FACES_WITHOUT_SEASON  # constant, so loops are unrolled
    return _sweep(products, point, counts, negligible, polytope, step)


@inlined
def _sweep(
    products: Table,
    point: Table,
    counts: tuple[int, int, int],
    negligible: Lanes,
    polytope: Polytope,
    step: Table,
) -> Lanes:
    size, edges, faces = counts
    for edge in range(edges):
        _prepare_edge(edge, faces, products, size, point, polytope)
    downhill, gain = local_table(SMOOTHING, WIDTH), broadcast(0, WIDTH)
    for i in range(SMOOTHING):
        step[i], downhill[i] = 0, products[(size + RESPONSE) * size + i]
    room = local_table(_FACES, WIDTH)  # a copy that can stay in registers
    for face in range(_FACES):
        room[face] = polytope.room[face]

    for _ in range(MAX_SWEEPS):
        before = gain
        for edge in range(edges):
            slope = _along(edge, polytope.directions, downhill)
            amount = _move(polytope, room, edge, faces, slope * polytope.inverse_curvatures[edge])
            for i in range(SMOOTHING):
                if _CHANGES[edge, i]:
                    step[i] = fma(amount, polytope.directions[edge * SMOOTHING + i], step[i])
                downhill[i] = fma(-amount, polytope.pulls[edge * SMOOTHING + i], downhill[i])
            gain = fma(amount, slope + _along(edge, polytope.directions, downhill), gain)
        if not any_lane(gain - before > LEAST_PROGRESS * gain + negligible):
            break
    return gain


@inlined
def _move(polytope: Polytope, room: Table, edge: int, faces: int, amount: Lanes) -> Lanes:
    """Use up the room for as much of this move along an edge as the faces allow, and give that."""
    rates, first = polytope.rates, edge * _FACES
    highest, lowest = broadcast(math.inf, WIDTH), broadcast(-math.inf, WIDTH)
    for face in range(faces):
        if _MEETS[edge, face]:
            ahead = room[face] * polytope.forward[first + face]
            behind = room[face] * polytope.backward[first + face]
            highest = where(ahead < highest, ahead, highest)
            lowest = where(behind > lowest, behind, lowest)
    amount = where(amount > highest, highest, where(amount < lowest, lowest, amount))
    for face in range(faces):
        if _MEETS[edge, face]:
            room[face] = clip(fma(amount, rates[first + face], room[face]), 0, 1)
    return amount


@inlined
def _along(edge: int, table: Table, vector: Table) -> Lanes:
    """An edge's row of a table times a vector. One of them is zero where the edge is."""
    total = broadcast(0, WIDTH)
    for i in range(SMOOTHING):
        if _CHANGES[edge, i]:
            total = fma(table[edge * SMOOTHING + i], vector[i], total)
    return total


@inlined
def _dot(left: Table, right: Table) -> Lanes:
    total = left[0] * right[0]
    for i in range(1, SMOOTHING):
        total = fma(left[i], right[i], total)
    return total


@inlined
def _measure_room(point: Table, room: Table) -> None:
    """An absent beta or gamma, which is 0, bounds alpha as if it were at its lowest."""
    for face in range(_ADMISSIBLE):
        total = broadcast(-_LIMITS[face], WIDTH)
        for i in range(SMOOTHING):
            total = fma(_NORMALS[face, i], clip(point[i], LOWEST, 1), total)
        room[face] = clip(total, 0, 1)


@borrowing
def _linearise_ceiling(point: Table, period: int, polytope: Polytope) -> bool:
    """Set the face of admissibility, in the lanes that are near it; say whether any are."""
    normal, h, any_near = polytope.normal, 1e-6, False  # the root of the ceiling's own error
    polytope.room[_ADMISSIBLE] = 1
    for i in range(SMOOTHING):
        normal[i] = 0
    for lane in range(WIDTH):
        alpha, gamma, phi = point[ALPHA, lane], point[GAMMA, lane], point[PHI, lane]
        if point[BETA, lane] > safe_beta(alpha, gamma, phi, period) / 2:
            ceiling, any_near = highest_beta(alpha, gamma, phi, period), True
            polytope.room[_ADMISSIBLE, lane] = max(ceiling - point[BETA, lane], 0.0)
            normal[ALPHA, lane] = (highest_beta(alpha + h, gamma, phi, period) - ceiling) / h
            normal[GAMMA, lane] = (highest_beta(alpha, gamma + h, phi, period) - ceiling) / h
            normal[PHI, lane] = (highest_beta(alpha, gamma, phi + h, period) - ceiling) / h
            normal[BETA, lane] = -1
    return any_near


@inlined
def _prepare_edge(
    edge: int, faces: int, products: Table, size: int, point: Table, polytope: Polytope
) -> None:
    direction = local_table(SMOOTHING, WIDTH)
    for i in range(SMOOTHING):
        direction[i] = _EDGES[edge, i]
    if edge >= _FIRST_SLIDE:
        direction[BETA] = _dot(polytope.normal, direction)
    for i in range(SMOOTHING):
        pull = broadcast(0, WIDTH)
        for j in range(SMOOTHING):
            if _CHANGES[edge, j]:
                pull = fma(direction[j], products[max(i, j) * size + min(i, j)], pull)
        polytope.directions[edge * SMOOTHING + i] = direction[i]
        polytope.pulls[edge * SMOOTHING + i] = pull
    curvature = _along(edge, polytope.pulls, direction)
    allowed = curvature > 0
    if _EDGES[edge, BETA]:
        allowed = allowed & (point[BETA] > 0)
    if _EDGES[edge, PHI]:
        allowed = allowed & (point[PHI] < 1)
    polytope.inverse_curvatures[edge] = where(allowed, 1 / curvature, 0)
    for face in range(faces):
        rate = broadcast(0, WIDTH)
        if face < _ADMISSIBLE:
            for i in range(SMOOTHING):
                rate = fma(_NORMALS[face, i], direction[i], rate)
        elif edge < _FIRST_SLIDE:
            rate = _dot(polytope.normal, direction)
        polytope.rates[edge * _FACES + face] = rate
        polytope.forward[edge * _FACES + face] = where(rate < 0, -1 / rate, math.nan)
        polytope.backward[edge * _FACES + face] = where(rate > 0, -1 / rate, math.nan)


@borrowing
def keep_in_bounds(point: Table, like: Table, period: int | None) -> None:
    """Bring a point back within the bounds. `like` is a valid point of the same forms."""
    alpha, beta, gamma, phi = smoothing_of(point)
    point[ALPHA] = alpha = clip(alpha, LOWEST, HIGHEST)
    point[BETA] = where(like[BETA] > 0, clip(beta, LOWEST, alpha), 0)
    point[GAMMA] = where(like[GAMMA] > 0, clip(clip(gamma, 0, 1 - alpha), LOWEST, 1), 0)
    point[PHI] = where(like[PHI] < 1, clip(phi, LOWEST_PHI, HIGHEST_PHI), 1)
    if period is None:
        return
    for lane in range(WIDTH if period > 1 else 0):
        others = point[ALPHA, lane], point[GAMMA, lane], point[PHI, lane], period
        if point[BETA, lane] > safe_beta(*others):
            point[BETA, lane] = min(point[BETA, lane], highest_beta(*others))


@inlined
def clip(x: Lanes, low: Lanes, high: Lanes) -> Lanes:
    """NaN becomes `low`."""
    x = where(x > high, high, x)
    return where(x > low, x, low)
