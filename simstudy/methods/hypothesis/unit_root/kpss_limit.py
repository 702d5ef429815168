"""The limiting distribution of the KPSS statistic.

It is that of the sum of chi2(1) / lambda over the zeros lambda of a Fredholm determinant D.
Smirnov's formula gives the upper tail as an alternating sum of integrals between pairs of zeros:

    P(Q > x) = sum of ±(1 / pi) integral of exp(-lambda x / 2) / (lambda sqrt|D(lambda)|).
"""

import functools

import numpy as np

from simstudy.core.arrays import Floats

_PAIRS = 24  # of zeros: the next adds about exp(-47) at the least statistic below
_NODES = 96  # for each integral, whose integrand is a narrow peak far in the tail
_CERTAIN = 0.004  # below this statistic the p-value is 1 to ten digits


def kpss_pvalue(statistic: Floats, trend: str) -> Floats:
    return np.exp(np.interp(statistic, *_log_tail(trend)))


@functools.cache
def _log_tail(trend: str) -> tuple[Floats, Floats]:
    """The log of the upper tail on a grid that ends where the tail underflows."""
    lower, upper = _zeros(trend)
    # Chebyshev nodes absorb the integrand's poles at both zeros.
    angle = (np.arange(_NODES) + 0.5) * np.pi / _NODES
    half_width = (upper - lower)[:, None] / 2
    root = lower[:, None] + half_width * (1 - np.cos(angle))
    weight = 2 * half_width * np.sin(angle) / (_NODES * root * np.sqrt(-_determinant(root, trend)))
    weight[1::2] *= -1

    slowest = lower[0] ** 2 / 2
    x = np.geomspace(_CERTAIN, 750 / slowest, 2000)
    tail = np.zeros_like(x)
    for rates, weights in zip(root**2 / 2 - slowest, weight, strict=True):
        matters = x * rates[0] < 40
        tail[matters] += (np.exp(-np.minimum(x[matters, None] * rates, 100)) * weights).sum(axis=1)
    return x, np.minimum.accumulate(np.minimum(np.log(tail) - slowest * x, 0))


def _zeros(trend: str) -> tuple[Floats, Floats]:
    """The square roots of the odd-numbered and of the even-numbered zeros."""
    turn: Floats = 2 * np.pi * np.arange(1, _PAIRS + 1, dtype=np.float64)
    if trend == "n":
        return turn - 1.5 * np.pi, turn - 0.5 * np.pi
    if trend == "c":
        return turn - np.pi, turn
    upper = turn
    for _ in range(15):  # converges to the solutions of tan(root / 2) = root / 2
        upper = turn + 2 * np.arctan(upper / 2)
    return turn, upper


def _determinant(root: Floats, trend: str) -> Floats:
    if trend == "n":
        return np.cos(root)
    if trend == "c":
        return np.sin(root) / root
    return 12 * (2 - root * np.sin(root) - 2 * np.cos(root)) / root**4
