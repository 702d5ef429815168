"""Singular values of small matrices, for which a call to LAPACK costs more than the sums."""

import math

from simstudy.core.arrays import Floats
from simstudy.numerics.lanes import borrowing, inlined
from simstudy.numerics.raw_memory import short_loops

_MOST_SWEEPS = 60  # a guard: convergence is quadratic, and takes under ten
_ORTHOGONAL = 1e-15  # a cosine of a few rounding errors


@borrowing
def singular_values(rows: Floats, values: Floats) -> None:
    """Fill in a value for each row, largest first, by one-sided Jacobi rotations.

    Each row is left as its singular value times its right singular vector.
    """
    short_loops()
    for _ in range(_MOST_SWEEPS):
        turned = False
        for j in range(len(rows)):
            for i in range(j):
                turned |= _make_orthogonal(rows[i], rows[j])
        if not turned:
            break
    for j in range(len(rows)):
        values[j] = math.sqrt(_products(rows[j], rows[j])[0])
        for i in range(j, 0, -1):
            if values[i] > values[i - 1]:
                values[i], values[i - 1] = values[i - 1], values[i]
                for t in range(rows.shape[1]):
                    rows[i, t], rows[i - 1, t] = rows[i - 1, t], rows[i, t]


@inlined
def _products(a: Floats, b: Floats) -> tuple[float, float, float]:
    aa = bb = ab = 0.0
    for t in range(len(a)):
        aa, bb, ab = aa + a[t] * a[t], bb + b[t] * b[t], ab + a[t] * b[t]
    return aa, bb, ab


@inlined
def _make_orthogonal(a: Floats, b: Floats) -> bool:
    aa, bb, ab = _products(a, b)
    if abs(ab) <= _ORTHOGONAL * math.sqrt(aa) * math.sqrt(bb):
        return False
    cotangent = (bb - aa) / (2.0 * ab)
    size = abs(cotangent)  # its square may overflow, and then the 1 is lost beside it anyway
    tangent = math.copysign(1.0, cotangent) / (
        size + (math.sqrt(1.0 + size * size) if size < 1e100 else size)
    )
    cosine = 1.0 / math.sqrt(1.0 + tangent * tangent)
    for t in range(len(a)):
        a[t], b[t] = cosine * (a[t] - tangent * b[t]), cosine * (b[t] + tangent * a[t])
    return True
