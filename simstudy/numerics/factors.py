"""The triangular factor R of a set of variables, from which every least-squares fit follows.

R'R is the variables' matrix of cross-products. `cholesky` finds R fastest, but loses twice the
digits that `orthogonalise` does; `rotate_in` adds one observation to it. Each variable is a row.
Only the upper triangle of a factor has a meaning. Nothing here allocates or raises.
"""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics.lanes import borrowing, fma, has_wide_registers, inlined, local_table
from simstudy.numerics.raw_memory import LINE, line_at, line_sum, never_inline, short_loops
from simstudy.numerics.sums import COLLINEAR, NOT_FINITE, ROUNDING, WORKED, dot

SMALL_PIVOT = 1e-5
"""Where other variables leave less than this share of one, cross-products keep under 11 digits."""
SAFE_SQUARES = 1e200
"""Sums of squares from its inverse up to this neither overflow nor underflow on the way."""

# Rows are read once for each block of products, whose sums must fit in registers.
_BLOCK = 4 if has_wide_registers() else 2
_PAIRS = _BLOCK * _BLOCK


@borrowing
def cross_products(rows: Floats, gram: Floats) -> None:
    """The upper triangle of the cross-products of the first len(gram) rows."""
    never_inline()
    size = len(gram)
    for i in range(0, size, _BLOCK):
        _block(rows, gram, i, i, _BLOCK, True)
        for j in range(i + _BLOCK, size, _BLOCK):
            if size - j > _BLOCK // 2:
                _block(rows, gram, i, j, _BLOCK, False)
            else:
                _block(rows, gram, i, j, _BLOCK // 2, False)


@inlined
def _block(rows: Floats, gram: Floats, i: int, j: int, width: int, on_diagonal: bool) -> None:
    """Rows from i on, times `width` rows from j on. Past the last row, a block repeats it."""
    final, n = len(gram) - 1, rows.shape[1]
    last = (n - 1) // LINE * LINE if n else 0
    sums, lines = local_table(_PAIRS, LINE), local_table(_BLOCK, LINE)
    for b in range(width):
        lines[b] = line_at(rows[np.uint64(j + b if j + b < final else final)], last, n)
    for a in range(_BLOCK):
        line = line_at(rows[np.uint64(i + a if i + a < final else final)], last, n)
        for b in range(width):
            sums[a * _BLOCK + b] = line * lines[b]
    for t in range(0, last, LINE):
        for b in range(width):
            lines[b] = line_at(rows[np.uint64(j + b if j + b < final else final)], t)
        for a in range(_BLOCK):
            line = line_at(rows[np.uint64(i + a if i + a < final else final)], t)
            for b in range(width):
                sums[a * _BLOCK + b] = fma(line, lines[b], sums[a * _BLOCK + b])
    for b in range(width):
        for a in range(_BLOCK):
            if j + b <= final and (a <= b or not on_diagonal):  # LLVM drops the other sums
                gram[np.uint64(i + a), np.uint64(j + b)] = line_sum(sums[a * _BLOCK + b])


@borrowing
def cholesky(gram: Floats, size: int, least: float) -> bool:
    """Turn the leading block of cross-products into R, in place.

    False if the earlier variables leave no more than the share `least` of one unexplained.
    """
    short_loops()
    for i in range(size):
        floor, inverse = least * gram[i, i], 0.0
        for j in range(np.uint64(i), np.uint64(size)):  # unsigned, to skip a check
            left = gram[i, j]
            for above in range(i):
                left -= gram[above, i] * gram[above, j]
            if j == i:
                if not left > floor:
                    return False
                inverse = 1 / math.sqrt(left)
            gram[i, j] = left * inverse
    return True


@borrowing
def solve_lower(r: Floats, x: Floats) -> None:
    """Solve R'x = b, where `x` holds b at first."""
    short_loops()
    for i in range(len(x)):
        solved = x[i] = x[i] / r[i, i]
        for j in range(np.uint64(i + 1), np.uint64(len(x))):
            x[j] -= solved * r[i, j]


@borrowing
def solve_upper(r: Floats, x: Floats) -> None:
    """Solve R x = b, where `x` holds b at first."""
    short_loops()
    for i in range(len(x) - 1, -1, -1):
        solved = x[i] = x[i] / r[i, i]
        for j in range(i):
            x[j] -= solved * r[j, i]


@borrowing
def invert_upper(r: Floats, inverse: Floats) -> None:
    """The inverse of the leading block of R that is as large as `inverse`, with its zeros."""
    short_loops()
    size = len(inverse)
    for j in range(size):
        reciprocal = inverse[j, j] = 1 / r[j, j]
        for i in range(j):
            total = 0.0
            for m in range(np.uint64(i), np.uint64(j)):
                total += inverse[i, m] * r[m, j]
            inverse[i, j], inverse[j, i] = -total * reciprocal, 0.0


@borrowing
def invert_symmetric(matrix: Floats, first: int) -> float:
    """Invert the block from row and column `first` on, in place, by Gauss-Jordan elimination.

    Returns the least pivot, which is positive only if the block is positive definite.
    """
    short_loops()
    size, least = len(matrix), math.inf
    for p in range(first, size):
        pivot, matrix[p, p] = matrix[p, p], 1.0
        least = pivot if pivot < least or math.isnan(pivot) else least
        for j in range(first, size):
            matrix[p, j] *= 1 / pivot
        for i in range(first, size):
            if i != p:
                multiple, matrix[i, p] = matrix[i, p], 0.0
                for j in range(first, size):
                    matrix[i, j] -= multiple * matrix[p, j]
    return least


@borrowing
def orthogonalise(rows: Floats, k: int, r: Floats, scales: Floats) -> int:
    """Modified Gram-Schmidt in place. Returns WORKED, COLLINEAR or NOT_FINITE.

    Each row is first multiplied by a power of two, kept in `scales`, for a length of about 1.
    The first k rows then become orthonormal, and each later row j becomes its residuals on them,
    of length r[j, j] (exactly 0 for a perfect fit) and with the coordinates r[:k, j].
    """
    short_loops()
    n = rows.shape[1]
    for j in range(len(rows)):
        row, earlier = rows[j], min(j, k)
        scales[j] = normalise(row)
        if math.isnan(scales[j]):
            return NOT_FINITE
        for i in range(len(rows)):
            r[i, j] = 0.0
        for _ in range(2):
            for i in range(earlier):
                along = dot(rows[i], 0, row, 0, n)
                add_multiple(row, -along, rows[i])
                r[i, j] += along
            r[j, j] = math.sqrt(dot(row, 0, row, 0, n))
            if r[j, j] > 0.01:  # else the rounding error of what was removed needs removing too
                break
        if r[j, j] <= _rounding(r, j, earlier):
            if j < k:
                return COLLINEAR
            r[j, j] = 0.0
            multiply(row, 0.0)
        elif j < k:
            multiply(row, 1 / r[j, j])
    return WORKED


@borrowing
def _rounding(r: Floats, j: int, earlier: int) -> float:
    """The length of the rounding errors of variable j and of its fitted values.

    ROUNDING is 32 roundings of the variable itself; each regressor's part adds 4 of its own size.
    """
    short_loops()
    coefficients, total = r[j, :earlier], 0.0  # below the diagonal, so free to use
    for i in range(earlier):
        coefficients[i] = r[i, j]
    solve_upper(r, coefficients)
    for i in range(earlier):
        total += abs(coefficients[i])
        coefficients[i] = 0.0
    return ROUNDING * (1 + total / 8)


@borrowing
def triangular_factor(rows: Floats, r: Floats, scales: Floats) -> int:
    """R of all the rows in their own units, the fastest way that keeps its digits.

    Returns WORKED, COLLINEAR or NOT_FINITE. The rows and `scales` may be overwritten.
    """
    short_loops()
    size, safe = len(rows), True
    cross_products(rows, r)
    for i in range(size):
        safe &= 1 / SAFE_SQUARES < r[i, i] < SAFE_SQUARES
    if safe and cholesky(r, size, SMALL_PIVOT):
        return WORKED
    status = orthogonalise(rows, size, r, scales)
    for i in range(size):
        for j in range(i, size):
            r[i, j] /= scales[j]
    return status


@borrowing
def rotate_in(r: Floats, row: Floats, size: int) -> None:
    """Add an observation of `size` variables to R, by Givens rotations. R starts as zeros.

    The row is overwritten. Its last entry becomes the last variable's recursive residual.
    """
    for i in range(size):
        entering = row[i]
        if abs(entering) > 1e-100:  # the square of anything smaller may underflow
            length = math.sqrt(r[i, i] * r[i, i] + entering * entering)
            cosine, sine, r[i, i] = r[i, i] / length, entering / length, length
            for j in range(np.uint64(i + 1), np.uint64(size)):
                above = r[i, j]
                r[i, j] = cosine * above + sine * row[j]
                row[j] = cosine * row[j] - sine * above


@borrowing
def normalise(x: Floats) -> float:
    """Scale exactly to a length from 1/2 to 1. Returns the factor, or NaN if x is not finite."""
    never_inline()
    factor, squares = 1.0, dot(x, 0, x, 0, len(x))
    if not 1 / SAFE_SQUARES < squares < SAFE_SQUARES:
        factor = 2.0**600 if squares < 1 else 2.0**-600
        multiply(x, factor)
        squares = dot(x, 0, x, 0, len(x))
        if not squares < math.inf:
            return math.nan
    rest = math.ldexp(1.0, -math.frexp(math.sqrt(squares))[1])
    multiply(x, rest)
    return factor * rest if squares > 0 else 1.0


@borrowing
def copy(source: Floats, target: Floats) -> None:
    never_inline()
    for t in range(len(target)):
        target[t] = source[t]


@borrowing
def fill(x: Floats, value: float) -> None:
    never_inline()
    for t in range(len(x)):
        x[t] = value


@borrowing
def multiply(x: Floats, factor: float) -> None:
    never_inline()
    for t in range(len(x)):
        x[t] *= factor


@borrowing
def add_multiple(total: Floats, multiple: float, x: Floats) -> None:
    never_inline()
    for t in range(len(total)):
        total[t] += multiple * x[t]
