"""Least absolute deviations, solved exactly by a simplex method that takes long steps.

The line rests on k of the points. Each step lets go of one, and turns about the others as far as
the sum of deviations falls, which is to a weighted median (Barrodale and Roberts 1973).
"""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Floats, Integers, Outputs
from simstudy.methods.regression.algebra import (
    STALLED,
    WORKED,
    Lines,
    Work,
    cross_products,
    factorise,
    fit_lines,
    invert,
    report,
)
from simstudy.methods.regression.base import Line
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.factors import add_multiple
from simstudy.numerics.sums import ROUNDING, dot

FREE = -1  # in place of a point, until the line rests on k of them


@dataclass(frozen=True, kw_only=True)
class LAD(Line):
    """Median regression of y on X, called with the pair `(y, X)`.

    Where several lines are equally good, it gives one of them.

    Parameters
    ----------
    intercept : bool
        Whether to fit one. X has shape (n,) or (n, regressors), without a column of ones.
    level : float
        0.05 gives 95% intervals and 5% tests.
    errors : {"robust", "ordinary"}
        Standard errors come from the density of the residuals at zero, by Epanechnikov's kernel
        and Hall and Sheather's bandwidth. `"robust"` lets that density vary with X.

    Returns
    -------
    intercept, slope, slope2, ...
        The coefficients, in the order of X's columns. Each has `_se`, `_pvalue`, and `_lower` and
        `_upper` for its interval from Student's t.
    statistic, pvalue, reject
        The F test that every slope is zero, with the same standard errors.

    References
    ----------
    Barrodale, I. and Roberts, F. D. K. (1973). An improved algorithm for discrete l1 linear
    approximation. SIAM Journal on Numerical Analysis 10, 839-848.

    Hall, P. and Sheather, S. J. (1988). On the distribution of a studentized quantile. Journal of
    the Royal Statistical Society B 50, 381-391.

    Examples
    --------
    >>> from simstudy import methods
    >>> round(methods.LAD()(([1, 3, 5, 7, 90], [0, 1, 2, 3, 4]))["slope"], 2)
    2.0
    """

    errors: str = "robust"

    def check_options(self) -> None:
        super().check_options()
        options.one_of("errors", self.errors, ("robust", "ordinary"))

    def estimate(self, y: Floats, X: Floats) -> Outputs:
        n, k = y.shape[1], X.shape[2] + bool(self.intercept)
        normal = NormalDist()
        # Hall and Sheather's bandwidth for the median, as a share of the sample.
        share = (1.5 * (normal.inv_cdf(0.975) * normal.pdf(0)) ** 2 / n) ** (1 / 3)
        bandwidth = 2 * normal.inv_cdf(0.5 + min(share, 0.49))
        residuals, rates, keys = np.empty((3, n))
        points, order = np.empty(k, np.int64), np.empty(n, np.int64)
        simplex = _Simplex(points, np.empty((k, k)), np.empty(k), residuals, rates, keys, order)
        return fit_lines(_fit, y, X, self.intercept, self.errors == "robust", bandwidth, simplex)


class _Simplex(NamedTuple):
    points: Integers  # those that the line rests on
    edges: Floats  # row j moves the line by 1 at points[j], and by 0 at the others
    pull: Floats  # the regressors' sums, signed by the residuals
    residuals: Floats
    rates: Floats  # how fast the line moves at each point, along the chosen edge
    keys: Floats  # scratch for medians, with `order`
    order: Integers


@kernel
def _fit(
    y: Floats, X: Floats, work: Work, lines: Lines, robust: bool, bandwidth: float, s: _Simplex
) -> None:
    n, k = y.shape[1], len(work.coordinates)
    weighted = np.empty((k, n))
    for row in range(len(y)):
        lines.status[row] = factorise(y[row], X[row], work)
        if lines.status[row] == WORKED and not _solve(y[row], work, s):
            lines.status[row] = STALLED
        if lines.status[row] == WORKED:
            _fill_covariance(work, s, robust, bandwidth * _spread(work, s), weighted)
            report(work, lines, row)


@subroutine
def _solve(y: Floats, work: Work, s: _Simplex) -> bool:
    n, k = len(y), len(s.points)
    for j in range(k):
        s.points[j], work.coordinates[j] = FREE, work.r[j, k]
        for i in range(k):
            s.edges[j, i] = 1.0 if i == j else 0.0
    # Residuals are updated step by step. An outlier drags the least-squares start far enough to
    # blur them, so they are worked out afresh for a second round, which seldom needs a step.
    for _ in range(2):
        for t in range(n):
            s.residuals[t] = y[t] * work.scales[k]
        for j in range(k):
            add_multiple(s.residuals, -work.coordinates[j], work.q[j])
        for j in range(k):
            if s.points[j] != FREE:
                _follow_edge(work.q, s, j)
                _advance(work, s, j, s.residuals[s.points[j]])
        if not _descend(work, s):
            return False
    return True


@subroutine
def _descend(work: Work, s: _Simplex) -> bool:
    k = len(s.points)
    for _ in range(1000 + 200 * k):  # a guard against cycling, far above the steps that it needs
        _fill_pull(work.q, s)
        edge, steepest, gain = FREE, 0.0, 0.0
        for j in range(k):
            along = dot(s.pull, 0, s.edges[j], 0, k)
            excess = abs(along) - (1.0 + 1e-8)  # letting go costs 1, and rounding is no gain
            slope = excess / math.sqrt(dot(s.edges[j], 0, s.edges[j], 0, k))
            if s.points[j] == FREE or slope > steepest:
                edge, steepest, gain = j, np.inf if s.points[j] == FREE else slope, along
        if edge == FREE:
            return True
        _follow_edge(work.q, s, edge)
        point = _turning_point(s, gain, 0.0 if s.points[edge] == FREE else 1.0)
        if point == FREE:
            break
        _advance(work, s, edge, s.residuals[point] / s.rates[point])
        _exchange(work.q, s, edge, point)
    return False


@subroutine
def _fill_pull(q: Floats, s: _Simplex) -> None:
    residuals, signs = s.residuals, s.keys
    for t in range(len(residuals)):
        # Ties would let the search cycle. An uneven, vanishingly small nudge breaks them.
        scrambled = np.uint64(t + 1) * np.uint64(0x9E3779B97F4A7C15)
        nudge = 1e-100 * np.int64(scrambled * (scrambled >> np.uint64(29) | np.uint64(1)))
        residuals[t] = nudge if residuals[t] == 0.0 else residuals[t]
        signs[t] = 1.0 if residuals[t] > 0.0 else -1.0
    for point in s.points:
        if point != FREE:
            residuals[point] = signs[point] = 0.0
    for j in range(len(s.pull)):
        s.pull[j] = dot(q[j], 0, signs, 0, len(signs))


@subroutine
def _follow_edge(q: Floats, s: _Simplex, edge: int) -> None:
    for t in range(len(s.rates)):
        s.rates[t] = 0.0
    for j in range(len(s.points)):
        add_multiple(s.rates, s.edges[edge, j], q[j])


@subroutine
def _advance(work: Work, s: _Simplex, edge: int, step: float) -> None:
    add_multiple(s.residuals, -step, s.rates)
    add_multiple(work.coordinates, step, s.edges[edge])


@subroutine
def _turning_point(s: _Simplex, gain: float, cost: float) -> int:
    """The point past which the deviations rise again: crossing one costs twice its rate."""
    keys, order = s.keys, s.order
    direction = 1.0 if gain > 0.0 else -1.0
    for t in range(len(keys)):
        keys[t] = direction * s.residuals[t] / s.rates[t]
    count = np.uint64(0)
    for t in range(len(keys)):
        order[count] = t
        count += np.uint64(keys[t] > 0.0)
    if count == 0:
        return FREE
    # The margin keeps an exact balance from falling on a point whose rate is rounding error.
    return _select(keys, s.rates, order[:count], max((abs(gain) - cost) / 2 - 1e-9, 1e-9))


@subroutine
def _exchange(q: Floats, s: _Simplex, edge: int, point: int) -> None:
    k = len(s.points)
    s.points[edge] = point
    for i in range(k):
        s.edges[edge, i] /= s.rates[point]
    for j in range(k):
        if j != edge:
            moved = 0.0
            for i in range(k):
                moved += s.edges[j, i] * q[i, point]
            add_multiple(s.edges[j], -moved, s.edges[edge])


@subroutine
def _select(keys: Floats, weights: Floats, order: Integers, target: float) -> int:
    """The point at which the |weights| of those in `order`, by rising key, reach `target`."""
    one = np.uint64(1)  # unsigned indices skip the check for a negative
    low, high = np.uint64(0), np.uint64(len(order))
    turn = np.uint64(0)
    while True:
        turn += np.uint64(2654435761)  # a scattered pivot, since the keys may be sorted
        position = low + turn % (high - low)
        pivot, order[position] = order[position], order[low]
        bound, split, below = keys[pivot], low + one, 0.0
        for i in range(low + one, high):
            point = np.uint64(order[i])
            # Equal keys go by position, so that ties still halve the work.
            smaller = (keys[point] < bound) | ((keys[point] == bound) & (order[i] < pivot))
            order[i] = order[split]
            order[split] = point
            split += np.uint64(smaller)
            below += abs(weights[point]) * smaller
        if below >= target:
            low, high = low + one, split
        elif below + abs(weights[pivot]) >= target or split == high:
            return pivot
        else:
            low, target = split, target - (below + abs(weights[pivot]))


@subroutine
def _spread(work: Work, s: _Simplex) -> float:
    """The residuals' interquartile range over 1.34, or their mean size if most are zero."""
    n = len(s.residuals)
    size = 0.0
    for t in range(n):
        s.rates[t] = 1.0
        size += abs(s.residuals[t]) / n
    spread = (_quantile(s, 0.75) - _quantile(s, 0.25)) / 1.34
    fitted = math.sqrt(dot(work.coordinates, 0, work.coordinates, 0, len(s.points)) / n)
    return spread if spread > ROUNDING * fitted else size


@subroutine
def _quantile(s: _Simplex, share: float) -> float:
    values, n = s.residuals, len(s.residuals)
    for t in range(n):
        s.order[t] = t
    rank = int(share * (n - 1))
    lower = values[_select(values, s.rates, s.order, rank + 0.5)]
    upper, up_to_lower = np.inf, 0
    for t in range(n):
        upper = min(upper, values[t] if values[t] > lower else np.inf)
        up_to_lower += values[t] <= lower
    return lower if up_to_lower > rank + 1 else lower + (share * (n - 1) - rank) * (upper - lower)


@subroutine
def _fill_covariance(work: Work, s: _Simplex, robust: bool, width: float, weighted: Floats) -> None:
    """(Q' F Q)^-2 / 4, where F holds the density at zero of each point's error."""
    k, n = weighted.shape
    roots = s.keys
    for t in range(n):
        roots[t] = math.sqrt(0.75 * max(1.0 - (s.residuals[t] / width) ** 2, 0.0) / width)
    average = math.sqrt(dot(roots, 0, roots, 0, n) / n)
    for j in range(k):
        regressor, out = work.q[j], weighted[j]
        for t in range(n):
            out[t] = regressor[t] * (roots[t] if robust else average)
    cross_products(weighted, 1.0, work.square)
    cross_products(work.square, 0.25 if invert(work.square, 0) else np.nan, work.covariance)
