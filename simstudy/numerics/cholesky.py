"""Normal equations, solved inside kernels."""

import math

from simstudy.core.arrays import Floats, Integers
from simstudy.numerics.compiling import subroutine


@subroutine
def factorise(gram: Floats, active: Integers, upper: Floats, least: float) -> bool:
    """Cholesky's U'U for the active rows and columns.

    False if the earlier columns leave less than the share `least` of one unexplained.
    """
    size = len(active)
    for i in range(size):
        line = upper[i, i:size]
        for j in range(size - i):
            line[j] = gram[active[i], active[i + j]]
        for k in range(i):
            earlier, multiple = upper[k, i:size], upper[k, i]
            for j in range(size - i):
                line[j] -= multiple * earlier[j]
        if not line[0] > least * gram[active[i], active[i]]:
            return False
        inverse = 1 / math.sqrt(line[0])
        for j in range(size - i):
            line[j] *= inverse
    return True


@subroutine
def substitute(upper: Floats, x: Floats) -> None:
    """Solve U'U x = b, where `x` holds b at first."""
    for i in range(len(x)):
        x[i] /= upper[i, i]
        for j in range(i + 1, len(x)):
            x[j] -= x[i] * upper[i, j]
    for i in range(len(x) - 1, -1, -1):
        x[i] /= upper[i, i]
        for j in range(i):
            x[j] -= x[i] * upper[j, i]
