import numpy as np

_T = np.arange(1, 61)[:, None]
FOR_R = ((_T**2 * [7, 11, 13] + _T**3) % 101 / 50 - 1).cumsum(axis=0)
"""Three irregular walks, from a formula that gives the same numbers in R."""


def walks(count, n, k, seed=1):
    return np.random.default_rng(seed).normal(size=(count, n, k)).cumsum(axis=1)
