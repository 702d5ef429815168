"""The draws from one replicate's autoregression, whose order may be 0."""

import math
from typing import Any

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.numerics.compiled.function import compiled
from simstudy.numerics.lanes import borrowing

# How the shocks are drawn. The first three are wild weights.
RADEMACHER, NORMAL, MAMMEN, RESAMPLED, CIRCULAR, STATIONARY, MOVING, GAUSSIAN = range(8)
WILD = (RADEMACHER, NORMAL, MAMMEN)
_GOLDEN = (1 + math.sqrt(5)) / 2
_LANES = 32  # draws that advance together: enough for vector registers, and few for the cache


@compiled
def deviations(model: Any, rng: np.random.Generator, count: int, size: int, kind: int) -> Floats:
    """`count` draws of `size` points, with shape (count, size, k).

    `model` holds the data `u`, the `coefs`, the order and the block length, and the residuals `e`.
    For `GAUSSIAN` shocks, `e` is the Cholesky factor of their covariance.
    """
    u, coefs, settings, e = model
    p, length, k = int(settings[0]), settings[1], u.shape[1]
    means = _means_by_place(e[p:], math.ceil(length) if kind == MOVING else 0)
    draws = np.empty((count, size, k))
    for first in range(0, count, _LANES):
        y = np.zeros((p + size, k, min(_LANES, count - first)))
        for lane in range(y.shape[2]):
            if p > 0 and kind in (RESAMPLED, MOVING):  # a stationary start; others start from 0
                start = int(rng.random() * (len(u) - p + 1))
                for t in range(p):
                    for j in range(k):
                        y[t, j, lane] = u[start + t, j]
            if kind == GAUSSIAN:
                _gaussian(rng, e, y[2 * p :], lane)  # the first p points are those of the data
            elif kind == RESAMPLED:
                _resampled(rng, e[p:], y[p:], lane)
            elif kind == MOVING:
                _moving_blocks(rng, e[p:], means, y[p:], lane)
            elif kind in (CIRCULAR, STATIONARY):
                _wrapping_blocks(rng, e, length, kind == STATIONARY, y[p:], lane)
            else:
                _weighted(rng, e, kind, y[p:], lane)
        _autoregress(y, coefs[:p], draws[first:])
    return draws


@borrowing
def _autoregress(y: Floats, coefs: Floats, draws: Floats) -> None:
    """Turn the shocks in each lane of `y` into a VAR, and put all but its start in `draws`."""
    (size, k, lanes), p = y.shape, len(coefs)
    for t in range(p, size):
        for i in range(k):
            now = y[t, i]
            for lag in range(p - 1, -1, -1):
                for j in range(k):
                    coefficient, earlier = coefs[lag, i, j], y[t - 1 - lag, j]
                    for lane in range(lanes):
                        now[lane] += coefficient * earlier[lane]
    shocked = y[p:]
    for lane in range(lanes):
        for t in range(size - p):
            for j in range(k):
                draws[lane, t, j] = shocked[t, j, lane]


def _resampled(rng: np.random.Generator, e: Floats, y: Floats, lane: int) -> None:
    for t in range(len(y)):
        source = int(rng.random() * len(e))
        for j in range(e.shape[1]):
            y[t, j, lane] = e[source, j]


def _weighted(rng: np.random.Generator, e: Floats, kind: int, y: Floats, lane: int) -> None:
    """A draw that is longer than the data goes through their residuals again."""
    source = 0
    for t in range(len(y)):
        if kind == NORMAL:
            weight = rng.standard_normal()
        elif kind == MAMMEN:
            weight = 1 - _GOLDEN if rng.random() < _GOLDEN / math.sqrt(5) else _GOLDEN
        else:
            weight = 1.0 if rng.random() < 0.5 else -1.0
        for j in range(e.shape[1]):
            y[t, j, lane] = weight * e[source, j]
        source = source + 1 if source + 1 < len(e) else 0


def _wrapping_blocks(
    rng: np.random.Generator, e: Floats, length: float, geometric: bool, y: Floats, lane: int
) -> None:
    source = left = 0
    for t in range(len(y)):
        ended = rng.random() * length < 1 if geometric else left == 0
        if ended or t == 0:
            source, left = int(rng.random() * len(e)), math.ceil(length)
        for j in range(e.shape[1]):
            y[t, j, lane] = e[source, j]
        source, left = source + 1 if source + 1 < len(e) else 0, left - 1


def _moving_blocks(
    rng: np.random.Generator, e: Floats, means: Floats, y: Floats, lane: int
) -> None:
    """Blocks that do not wrap, less the mean of all that could stand at each place in a block."""
    length = len(means)
    for first in range(0, len(y), length):
        source = int(rng.random() * (len(e) - length + 1))
        for place in range(min(length, len(y) - first)):
            for j in range(e.shape[1]):
                y[first + place, j, lane] = e[source + place, j] - means[place, j]


def _means_by_place(e: Floats, length: int) -> Floats:
    means, blocks = np.zeros((length, e.shape[1])), len(e) - length + 1
    for place in range(length):
        for t in range(place, place + blocks):
            for j in range(e.shape[1]):
                means[place, j] += e[t, j] / blocks
    return means


def _gaussian(rng: np.random.Generator, root: Floats, y: Floats, lane: int) -> None:
    for t in range(len(y)):
        for j in range(len(root)):
            z = rng.standard_normal()
            for i in range(j, len(root)):
                y[t, i, lane] += root[i, j] * z
