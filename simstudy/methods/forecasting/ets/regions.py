"""The regions of the smoothing parameters in which `ml` looks for a peak, and their lanes."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from simstudy.core.arrays import Floats, Integers
from simstudy.methods.forecasting.ets.bounds import LOWEST
from simstudy.methods.forecasting.ets.columns import WIDTH
from simstudy.methods.forecasting.ets.likelihood import DAMPED, NO_TREND, UNDAMPED

Region = list[tuple[float, ...]]


def _region(
    alphas: Sequence[float],
    betas: Sequence[float] = (0,),
    phis: Sequence[float] = (1,),
    gammas: Sequence[float] = (0,),
) -> Region:
    """Every combination. Each of alpha, beta and gamma is a share of the range left to it."""
    return list(itertools.product(gammas, alphas, betas, phis))


# Eight regions fill the lanes once. Short and seasonal series have more peaks, and get sixteen.
# Each holds one kind of peak: states that never move (alpha 0), a level that moves under a fixed
# slope (beta 0), a smooth curve (beta equal to a small alpha), or a slope that moves too.
# `benchmarks/accuracy/ets.py` checks that they find a likelihood as high as R's.
SHORT = 100
LONG_SERIES = {
    NO_TREND: [_region([0, 0.02, 0.06]), _region([0.15, 0.3, 0.5, 0.7, 0.85, 1])],
    UNDAMPED: [
        _region([0]) + _region([0.003, 0.01, 0.03, 0.07, 0.15], [1]),
        _region([0.05, 0.15, 0.35, 0.6, 0.8, 1]),
        _region([0.5, 1], [0.02, 0.12, 0.6]),
    ],
    DAMPED: [
        _region([0], [0], [0.8, 0.92, 0.98]) + _region([0.04, 0.12, 0.3], [1], [0.9]),
        _region([0.3, 0.7, 1], [0], [0.85, 0.98]),
        _region([0.5, 1], [0.02], [0.98]) + _region([0.6, 1], [0.15, 0.9], [0.83]),
    ],
}
SHORT_SERIES = {
    NO_TREND: [_region([0]), _region([0.05, 0.15, 0.3]), _region([0.5, 0.75, 1])],
    UNDAMPED: [
        _region([0]),
        _region([0.02, 0.05, 0.12], [1]),
        _region([0.25, 0.5, 0.8], [1]),
        _region([0.1, 0.25, 0.5]),
        _region([0.75, 1]),
        _region([1], [0.1, 0.4, 1]),
    ],
    DAMPED: [
        _region([0], [0], [0.8, 0.92, 0.98]),
        _region([0.02, 0.05, 0.12], [1], [0.96]),
        _region([0.25, 0.5, 0.8], [1], [0.88]),
        _region([0.15, 0.5], [0], [0.98]) + _region([0.35], [0], [0.85]),
        _region([0.9], [0], [0.92, 0.98]),
        _region([0.9], [0], [0.8]),
        _region([1], [0.1, 0.4, 1], [0.88]),
    ],
}
SEASONAL = {
    NO_TREND: [
        _region([0, 0.03]),
        _region([0.15, 0.4, 0.7, 1]),
        _region([0.05, 0.3], gammas=[0.15, 0.45]),
        _region([0.05, 0.3, 0.6, 0.85], gammas=[0.95]),
    ],
    UNDAMPED: [
        _region([0]),
        _region([0.15, 0.4, 0.7, 1]),
        _region([0.02, 0.05, 0.12, 0.3], [1]),
        _region([0.5, 1], [0.05, 0.3]),
        _region([0.1, 0.5], [0], gammas=[0.3, 0.9]),
        _region([0.05, 0.35], [0.7], gammas=[0.3, 0.9]),
    ],
    DAMPED: [
        _region([0], [0], [0.8, 0.92, 0.98]),
        _region([0.3, 0.9], [0], [0.85, 0.98]),
        _region([0.02, 0.05, 0.12, 0.3], [1], [0.93]),
        _region([0.5, 1], [0.05, 0.3], [0.9]),
        _region([0.1, 0.5], [0], [0.97], gammas=[0.3, 0.9]),
        _region([0.05, 0.35], [0.7], [0.9], gammas=[0.3, 0.9]),
    ],
}


@functools.cache
def layout(
    relative: tuple[bool, ...], trends: tuple[int, ...], period: int, short: bool
) -> tuple[Integers, Floats]:
    """Teams of lanes that share a kind of error.

    Gives each lane's form, with shape (teams, lanes), and the points that it scans, with shape
    (teams, points, smoothing parameters, lanes).
    """
    regions = SEASONAL if period > 1 else SHORT_SERIES if short else LONG_SERIES
    lanes: list[tuple[int, Region]] = []
    for _, forms in itertools.groupby(range(len(trends)), key=relative.__getitem__):
        lanes += [(form, region) for form in forms for region in regions[trends[form]]]
        lanes += lanes[-1:] * (-len(lanes) % WIDTH)
    length = max(len(region) for _, region in lanes)
    scans = np.array(
        [
            [_smoothing(region[i % len(region)], trends[form], period) for i in range(length)]
            for form, region in lanes
        ]
    )
    teams = np.array([form for form, _ in lanes], dtype=np.int64).reshape(-1, WIDTH)
    return teams, scans.reshape(len(teams), WIDTH, length, -1).transpose(0, 2, 3, 1).copy()


def _smoothing(shares: tuple[float, ...], trend: int, period: int) -> tuple[float, ...]:
    gamma, alpha, beta, phi = shares
    alpha = LOWEST + alpha * (1 - 2 * LOWEST)
    beta = 0 if trend == NO_TREND else LOWEST + beta * (alpha - LOWEST)
    gamma = 0 if period == 1 else LOWEST + gamma * (1 - alpha - LOWEST)
    return gamma, alpha, beta, phi
