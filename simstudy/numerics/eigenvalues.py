"""The largest eigenvalue of a small matrix. Unlike LAPACK's, it has the same bits everywhere.

Golub, G. H. and Van Loan, C. F. (2013). Matrix Computations, 4th edition, sections 7.4 and 7.5.
"""

import math
from typing import Any

from simstudy.numerics.lanes import borrowing, inlined

_EPSILON = 2.0**-52
_MOST_STEPS = 300  # for one eigenvalue, which takes about three; a repeated one takes tens


@borrowing
def spectral_radius(h: Any) -> float:
    """By the shifted QR algorithm, on a complex matrix that is overwritten. NaN if it stalls."""
    _balance(h)
    size = len(h)
    for j in range(size - 2):  # to Hessenberg form
        for i in range(size - 2, j, -1):
            _rotate(h, i, h[i, j], h[i + 1, j], j, size, size)
            h[i + 1, j] = 0
    largest, last, steps = 0.0, size - 1, 0
    while last >= 0 and steps < _MOST_STEPS:
        first = last
        while first > 0 and not _is_split(h, first):
            first -= 1
        if first == last:
            largest = largest if largest > _square(h[last, last]) else _square(h[last, last])
            last, steps = last - 1, 0
            continue
        steps += 1
        # Now and then another shift, since the usual one can cycle for ever.
        shift = _nearest_eigenvalue(h, last) if steps % 10 else h[last, last] + h[last, last - 1]
        _rotate(h, first, h[first, first] - shift, h[first + 1, first], first, first + 3, last + 1)
        for i in range(first + 1, last):
            _rotate(h, i, h[i, i - 1], h[i + 1, i - 1], i - 1, i + 3, last + 1)
            h[i + 1, i - 1] = 0
    return math.sqrt(largest) if last < 0 else math.nan


@borrowing
def _balance(h: Any) -> None:
    """Change the variables' units by powers of two, until each row is as large as its column."""
    changed = True
    while changed:
        changed = False
        for i in range(len(h)):
            row = column = 0.0
            for j in range(len(h)):
                row += abs(h[i, j].real) if j != i else 0.0
                column += abs(h[j, i].real) if j != i else 0.0
            up = down = 0.0  # beside a row or column of zeros, the other changes no eigenvalue
            if row > 0 and column > 0:
                up = 1.0
                while column * up * 4 < row / up:
                    up *= 2
                while column * up > 4 * row / up:
                    up /= 2
                down = 1 / up
            if up != 1 and row + column > 0:
                changed, diagonal = True, h[i, i]
                for j in range(len(h)):
                    h[i, j], h[j, i] = h[i, j] * down, h[j, i] * up
                h[i, i] = diagonal


@inlined
def _square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@inlined
def _is_split(h: Any, i: int) -> bool:
    beside = _square(h[i, i]) + _square(h[i - 1, i - 1]) + _square(h[i - 1, i])
    return _square(h[i, i - 1]) <= _EPSILON * _EPSILON * beside


@inlined
def _nearest_eigenvalue(h: Any, i: int) -> complex:
    """Wilkinson's shift: of the two of the block that ends at h[i, i], the nearer to that entry."""
    half = (h[i - 1, i - 1] - h[i, i]) * 0.5
    z = half * half + h[i - 1, i] * h[i, i - 1]
    larger = math.sqrt((math.sqrt(_square(z)) + abs(z.real)) / 2)
    smaller = z.imag / (2 * larger) if larger > 0 else 0.0
    root = complex(larger, smaller) if z.real >= 0 else complex(smaller, larger)
    return h[i, i] + (half - root if _square(half - root) < _square(half + root) else half + root)


@borrowing
def _rotate(h: Any, i: int, x: complex, y: complex, left: int, bottom: int, stop: int) -> None:
    """Turn rows i and i + 1 by the rotation that takes (x, y) to an axis, and the columns back.

    The rows are zero before `left`, the columns from `bottom` on, and nothing from `stop` matters.
    """
    if _square(y) == 0:
        return
    inverse = 1 / math.sqrt(_square(x) + _square(y))
    c, s = x * inverse, y * inverse
    for j in range(left, stop):
        a, b = h[i, j], h[i + 1, j]
        h[i, j], h[i + 1, j] = c.conjugate() * a + s.conjugate() * b, c * b - s * a
    for j in range(min(bottom, stop)):
        a, b = h[j, i], h[j, i + 1]
        h[j, i], h[j, i + 1] = a * c + b * s, b * c.conjugate() - a * s.conjugate()
