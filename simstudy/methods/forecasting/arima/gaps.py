"""What missing values do to a series' differences.

A gap is filled with any number, and the error of that number is an unknown. It enters the
differences in the shape of the differencing polynomial, so the first difference that it reaches
tells nothing of the model and goes unscored. The likelihood of the rest does not depend on the
filling (Gomez, Maravall and Pena 1999, Journal of Econometrics 88).
"""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Booleans, Floats, Integers
from simstudy.methods.forecasting.arima.kalman import WIDTH, Order
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.lanes import Table, borrowing, inlined, new_table

SCORED = -1
MOST_DUMMIES = 64  # the products of more would outgrow the cache
_CANCELLED = 1e-9  # the shapes hold ratios of small whole numbers, so less is rounding error


class Gaps(NamedTuple):
    """The unknowns in a series' differences, each of which starts at a difference of its own."""

    shape_at: Integers  # for each difference, the shape of the unknown that starts there, or SCORED
    shapes: Floats  # each starts with 1; the first is the differencing polynomial
    starts: Integers  # the differences at which one starts
    known: Booleans  # the differences that no unknown reaches
    identified: bool  # False if nothing pins down a gap among the points that differencing uses up
    covariance: Table  # room for the filter's, as a lower triangle row by row
    dummies: Table  # room for `gap_dummies`, whose `_Layout` says what it holds


@inlined
def triangle(rows: int) -> int:
    """The entries in so many rows of a lower triangle, and so where the next row starts."""
    return (rows * (rows + 1)) >> 1


@subroutine
def find_gaps(
    y: Floats, d: int, D: int, period: int, largest: Order, gappy: bool | None
) -> Gaps | None:
    """None if `gappy` is, which is known when compiling. The first point must be observed."""
    if gappy is None:
        return None
    lost, early = d + D * period, 0
    n = len(y) - lost
    for t in range(lost):
        early += math.isnan(y[t])
    shapes = np.zeros((1 + early, lost + 1))
    shapes[0, 0] = 1.0
    for done in range(d + D):
        lag = period if done < D else 1
        for j in range(lost, lag - 1, -1):
            shapes[0, j] -= shapes[0, j - lag]

    shape_at, known = np.empty(n, np.int64), np.empty(n, np.bool_)
    for t in range(n):
        shape_at[t], known[t] = 0 if math.isnan(y[lost + t]) else SCORED, True
    for lag in range(lost + 1):
        for t in range(n if shapes[0, lag] else 0):
            known[t] &= not math.isnan(y[lost + t - lag])

    identified, row = True, 0
    for t in range(lost):
        if math.isnan(y[t]):
            row += 1
            identified &= _place_early_gap(shapes[0, lost - t :], shape_at, shapes, row)
    r = max(largest.p + period * largest.P + lost, largest.q + period * largest.Q, 2)
    starts, k = np.empty(n + 1, np.int64), 0
    for t in range(n):
        starts[k] = t
        k += shape_at[t] != SCORED
    room = triangle(k) + (k + len(shapes)) * (r + 5) if k <= MOST_DUMMIES else 1
    covariance, dummies = new_table(triangle(r + 1), WIDTH), new_table(room, WIDTH)
    return Gaps(shape_at, shapes, starts[:k], known, identified, covariance, dummies)


@subroutine
def _place_early_gap(tail: Floats, shape_at: Integers, shapes: Floats, row: int) -> bool:
    """Give a start to an unknown of whose shape only the tail is in the differences.

    Where it would share one, multiples of the other unknown are taken from it.
    """
    effect = np.zeros(len(shape_at) + shapes.shape[1])
    for t in range(len(tail)):
        effect[t] = tail[t]
    clear_unscored(effect, shape_at, shapes, True)
    for t in range(len(shape_at)):
        if abs(effect[t]) > _CANCELLED:
            shape_at[t] = row
            for j in range(shapes.shape[1]):
                shapes[row, j] = effect[t + j] / effect[t]
            return True
    return False


@borrowing
def clear_unscored(w: Floats, shape_at: Integers, shapes: Floats, only_leading: bool) -> None:
    """Take out the multiple of each unknown that leaves zero where it starts."""
    for t in range(len(shape_at)):
        size = w[t]
        if shape_at[t] != SCORED:
            for j in range(min(shapes.shape[1], len(w) - t)):
                w[t + j] -= size * shapes[shape_at[t], j]
        elif only_leading and abs(size) > _CANCELLED:
            return


@subroutine
def carried_forward(y: Floats) -> Floats:
    """A copy in which each gap holds the value before it."""
    filled = np.empty(len(y))
    for t in range(len(y)):
        filled[t] = filled[t - 1] if math.isnan(y[t]) else y[t]
    return filled
