"""Filling gaps as R's `na.interp` does, for starting values and for the strength of a season.

No likelihood ever sees a filled value.
"""

import functools

import numpy as np
from numpy.polynomial.legendre import legvander

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.stl import decompose
from simstudy.numerics.compiling import kernel
from simstudy.numerics.elementary import sine_and_cosine
from simstudy.numerics.factors import orthogonalise, solve_upper
from simstudy.numerics.sums import WORKED

_MOST_WAVES, _HIGHEST_DEGREE, _POINTS_A_DEGREE = 5, 6, 10  # those of `na.interp`


def interpolate(rows: Floats, period: int = 1) -> Floats:
    """Join each row's observations by lines, beside the season if more than two are observed."""
    absent = np.isnan(rows)
    if not absent.any():
        return rows
    filled, n = _join(rows), rows.shape[1]
    seasonal = absent.any(axis=1) & (n - absent.sum(axis=1) > 2 * period)
    if period > 1 and seasonal.any():
        y, lines = rows[seasonal], filled[seasonal]
        beside = _beside_season(y, lines, period)
        # As in R, a season that leads far outside the data's range is not believed.
        low, high = lines.min(axis=1, keepdims=True), lines.max(axis=1, keepdims=True)
        believed = (np.abs(beside - (low + high) / 2) <= high - low).all(axis=1, keepdims=True)
        filled[seasonal] = np.where(believed, beside, lines)
    return filled


def _beside_season(rows: Floats, lines: Floats, period: int) -> Floats:
    """A curve with waves fills the gaps for a robust STL, whose season then does."""
    absent, n = np.isnan(rows), rows.shape[1]
    degree = min(max(n // _POINTS_A_DEGREE, 1), _HIGHEST_DEGREE)
    curve = legvander(np.arange(n) * (2 / (n - 1)) - 1, degree).T
    terms = np.vstack([curve, waves(n, period, _MOST_WAVES)])
    fitted = np.zeros(rows.shape)
    for term, coefficient in zip(terms, regress_on(terms, rows).T, strict=True):
        fitted += coefficient[:, None] * term
    fitted = np.where(np.isnan(fitted), lines, fitted)
    season, _ = decompose(np.where(absent, fitted, rows), period, robust=True)
    return np.where(absent, _join(rows - season) + season, rows)


def waves(n: int, period: int, most: int) -> Floats:
    """The sines and cosines of a season's first harmonics at times 1 to n, a row for each."""
    sines, cosines = _one_turn(period)
    found = []
    for harmonic in range(1, min(most, period // 2) + 1):
        places = harmonic * np.arange(1, n + 1) % period
        found += [sines[places], cosines[places]] if 2 * harmonic < period else [cosines[places]]
    return np.array(found)


@functools.cache
def _one_turn(period: int) -> Floats:
    return -np.array([sine_and_cosine(np.pi * (2 * t / period - 1)) for t in range(period)]).T


@kernel
def regress_on(terms: Floats, rows: Floats) -> Floats:
    """Each row's coefficients on the terms, by its observed points; NaN if they are collinear.

    Unlike LAPACK's, they have the same bits on every machine and in every batch.
    """
    k, n = terms.shape
    variables, r, scales = np.empty((k + 1, n)), np.empty((k + 1, k + 1)), np.empty(k + 1)
    coefficients = np.empty((len(rows), k))
    for row in range(len(rows)):
        for j in range(k + 1):
            for t in range(n):
                value = terms[j, t] if j < k else rows[row, t]
                variables[j, t] = 0.0 if np.isnan(rows[row, t]) else value
        solvable = orthogonalise(variables, k, r, scales) == WORKED
        for j in range(k):
            coefficients[row, j] = r[j, k] if solvable else np.nan
        solve_upper(r, coefficients[row])
        for j in range(k):
            coefficients[row, j] *= scales[j] / scales[k]
    return coefficients


@kernel
def _join(rows: Floats) -> Floats:
    """Lines between the observations, and level stretches beyond the first and the last."""
    joined, n = np.empty(rows.shape), rows.shape[1]
    for row in range(len(rows)):
        y, last = rows[row], -1
        for t in range(n):
            if not np.isnan(y[t]):
                for gap in range(last + 1, t):
                    behind = (y[t] - y[last]) * ((t - gap) / (t - last)) if last >= 0 else 0.0
                    joined[row, gap] = y[t] - behind
                joined[row, t], last = y[t], t
        for gap in range(last + 1, n):
            joined[row, gap] = y[last]
    return joined
