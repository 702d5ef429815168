"""Least squares from cross-products by the sweep operator, which works on whole vectors.

Goodnight, J. H. (1979). A tutorial on the SWEEP operator. The American Statistician 33, 149-158.
"""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics.factors import SAFE_SQUARES, SMALL_PIVOT
from simstudy.numerics.lanes import Table, borrowing, fma, inlined, where
from simstudy.numerics.raw_memory import LINE, short_loops


@borrowing
def sweep(gram: Floats, k: int, work: Table, steps: Floats | None) -> bool:
    """Sweep the first k variables out of cross-products, of which the upper triangle is given.

    Its leading block becomes its inverse, with the later variables' coefficients to the right.
    False if a variable is nearly a sum of regressors, so that too few digits would be left.
    `work` is zeros, with `room_to_sweep(len(gram))` rows of `LINE` floats.

    `steps`, if any, has k + 1 rows. From the fits on the way, it gets the upper triangle of the
    inverse of the regressors' factor R, and under that the last variable's column of R.
    """
    short_loops()
    size = len(gram)
    lines = (size + LINE - 1) // LINE  # for each variable
    for i in range(size):
        if not 1 / SAFE_SQUARES < gram[i, i] * gram[i, i] < SAFE_SQUARES:
            return False
        for j in range(i + 1):
            work[i * lines, j] = work[j * lines, i] = gram[j, i]
    for lane in range(LINE):
        work[size * lines, lane] = lane
    for p in range(k):
        pivot = work[p * lines, p]
        if not pivot > SMALL_PIVOT * gram[p, p]:
            return False
        if steps is not None:
            diagonal = steps[p, p] = 1 / math.sqrt(pivot)
            for i in range(p):
                steps[i, p] = -work[i * lines, p] * diagonal
            steps[k, p] = work[p * lines, size - 1] * diagonal
        _sweep_out(work, size, lines, p)
    for i in range(size):
        swept, squares = work[i * lines, i], gram[i, i]
        if not (swept * squares < 1 / SMALL_PIVOT if i < k else swept > SMALL_PIVOT * squares):
            return False
        for j in range(np.uint64(i), np.uint64(size)):
            gram[i, j] = work[i * lines, j]
    return True


@inlined
def _sweep_out(work: Table, size: int, lines: int, p: int) -> None:
    """Each variable takes `lines` rows of `work`. The row after them all numbers the lanes."""
    reciprocal, own_line, away = 1 / work[p * lines, p], p // LINE, work[size * lines] - p % LINE
    elsewhere = away * away > 0.5
    for line in range(lines):
        if line != own_line:
            row = work[p * lines + line] * reciprocal
            for i in range(size):
                work[i * lines + line] = fma(-work[i * lines, p], row, work[i * lines + line])
            work[p * lines + line] = row
    row = where(elsewhere, work[p * lines + own_line], 1.0) * reciprocal
    for i in range(size):  # last, as this line holds the multiples
        kept = where(elsewhere, work[i * lines + own_line], 0.0)
        work[i * lines + own_line] = fma(-work[i * lines, p], row, kept)
    work[p * lines + own_line] = row


@borrowing
def room_to_sweep(size: int) -> int:
    return size * ((size + LINE - 1) // LINE) + 1
