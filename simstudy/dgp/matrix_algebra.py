"""The matrix algebra of vector processes, with sums in a fixed order that no BLAS would keep."""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError
from simstudy.numerics.compiling import kernel

# 2^50 steps outlast a root of 1 - 1e-12, the nearest to 1 that a stationary process may have.
_MOST_DOUBLINGS = 50


def product(a: Floats, b: Floats) -> Floats:
    """`a @ b`."""
    result = np.zeros((len(a), b.shape[1]))
    _add_product(result, np.array(a, order="C"), np.array(b, order="C"))
    return result


@kernel
def _add_product(total: Floats, a: Floats, b: Floats) -> None:
    for i in range(len(a)):
        for m in range(len(b)):
            multiple = a[i, m]
            for j in range(b.shape[1]):
                total[i, j] += multiple * b[m, j]


def cholesky(covariance: Floats) -> Floats:
    """The lower triangular factor."""
    left, factor = covariance.copy(), np.zeros(covariance.shape)
    for j in range(len(left)):
        if not 0 < left[j, j] < math.inf:
            raise OptionError(
                "the series' covariance matrix is singular to within rounding, as when several "
                "roots are very near 1. Give y(0), such as start=0."
            )
        factor[j, j] = math.sqrt(left[j, j])
        column = factor[j + 1 :, j] = left[j + 1 :, j] / factor[j, j]
        left[j + 1 :, j + 1 :] -= np.outer(column, column)
    return factor


def stationary_covariance(transition: Floats, shocks: Floats) -> Floats:
    """Of x(t) = A x(t-1) + e(t), where `shocks` is the covariance Q of e(t).

    It is the sum of A^j Q A'^j over all j, and each step doubles the number of terms.
    """
    total, powers = shocks, [transition]
    for _ in range(_MOST_DOUBLINGS):
        total, shorter = total + _carried(powers[-1], total), total
        if np.array_equal(total.diagonal(), shorter.diagonal()):
            break
        powers.append(product(powers[-1], powers[-1]))
    # Squaring loses digits where several roots are near 1, and iterative refinement restores them.
    for _ in range(2):
        correction = _carried(transition, total) - total + shocks
        for power in powers:
            correction += _carried(power, correction)
        total = total + correction
    return total


def _carried(transition: Floats, covariance: Floats) -> Floats:
    carried = product(product(transition, covariance), transition.T)
    return (carried + carried.T) / 2
