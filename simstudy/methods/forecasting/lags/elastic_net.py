"""The elastic net, for searches that need hundreds of thousands of fits."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simstudy.core import options
from simstudy.core.arrays import Causes, Floats, Integers
from simstudy.core.errors import OptionError
from simstudy.core.protocol import params_in
from simstudy.methods.forecasting.lags.regressors import LinearSolver
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.factors import cholesky, solve_lower, solve_upper

_COLLINEAR = 1e-13
_PATIENCE, _MOST_PIVOTS = 3, 100_000
_UNSOLVED = (
    "the elastic net has no clear minimum, as its lags are collinear: raise alpha or lower l1_ratio"
)


@dataclass(frozen=True, kw_only=True)
class ElasticNet(LinearSolver):
    """A regressor for `LagRegression`, with the objective of scikit-learn's `ElasticNet`.

    It minimises half the mean squared error plus
    `alpha * (l1_ratio * sum(|w|) + (1 - l1_ratio) * sum(w**2) / 2)`.

    Parameters
    ----------
    alpha : float
        The size of the penalty.
    l1_ratio : float
        The lasso's share of it, from 0 to 1.
    max_iter : int, optional
        By default the minimum is exact. Given this, it makes at most so many sweeps of coordinate
        descent instead, and returns what it has, converged or not.
    tol : float
        When those sweeps stop, by scikit-learn's rule.
    selection : {"cyclic", "random"}
        The order of the coordinates in a sweep.
    seed : int
        With the penalties and the data, it sets the stream for `"random"`.

    References
    ----------
    Zou, H. and Hastie, T. (2005). Regularization and variable selection via the elastic net.
    Journal of the Royal Statistical Society B 67, 301-320.

    Examples
    --------
    >>> from simstudy import methods
    >>> model = methods.LagRegression(methods.ElasticNet(alpha=0.01), lags=2)
    >>> model.forecast([1, 5] * 10, 2)["mean"].round(1).tolist()
    [1.0, 5.0]
    """

    alpha: float = 1.0
    l1_ratio: float = 0.5
    max_iter: int | None = None
    tol: float = 1e-4
    selection: str = "cyclic"
    seed: int = 0

    def __post_init__(self) -> None:
        if params_in(self):
            return
        options.number("alpha", self.alpha, 0)
        options.number("l1_ratio", self.l1_ratio, 0, 1)
        options.number("tol", self.tol, 0)
        options.one_of("selection", self.selection, ("cyclic", "random"))
        options.whole_number("seed", self.seed)
        if self.max_iter is not None:
            options.whole_number("max_iter", self.max_iter, 1, 10**9)
        elif self.selection == "random":
            raise OptionError('selection="random" applies to coordinate descent: give max_iter.')

    def solve(self, features: Floats, targets: Floats) -> tuple[Floats, Causes]:
        count, examples, lags = features.shape
        l1, l2 = (float(examples * self.alpha * s) for s in (self.l1_ratio, 1 - self.l1_ratio))
        gram, cross = features.mT @ features, targets.mT @ features
        weights, failure = np.zeros(cross.shape), np.full(count, None)
        if self.max_iter is None:
            solved = np.ones(count, dtype=np.int64)
            gram += l2 * np.eye(lags)
            _solve_exactly(gram, cross, l1, weights, solved)
            failure[solved == 0] = _UNSOLVED
        else:
            squares, streams = np.square(targets).sum(axis=1), self._streams(gram)
            sweeps, tol = int(self.max_iter), float(self.tol)
            _descend_all(gram, cross, squares, l1, l2, sweeps, tol, streams, weights)
        return np.ascontiguousarray(weights.mT), failure

    def _streams(self, gram: Floats) -> NDArray[np.uint64]:
        """An odd random state for each row, or 0 to take the coordinates in turn."""
        if self.selection == "cyclic":
            return np.zeros(len(gram), dtype=np.uint64)
        penalties = np.array([self.alpha, self.l1_ratio], dtype=float).view(np.uint64).tolist()
        key = np.random.SeedSequence([int(self.seed), *penalties]).generate_state(1, np.uint64)
        return key ^ gram[:, 0, 0].view(np.uint64) | np.uint64(1)


@kernel
def _descend_all(
    gram: Floats,
    cross: Floats,
    squares: Floats,
    l1: float,
    l2: float,
    sweeps: int,
    tol: float,
    streams: NDArray[np.uint64],
    weights: Floats,
) -> None:
    count, targets, p = cross.shape
    slack = np.empty(p)
    for row in range(count):
        for target in range(targets):
            q, w, yy = cross[row, target], weights[row, target], squares[row, target]
            for j in range(p):
                slack[j] = q[j]
            for _ in range(sweeps):
                change, size = _sweep(gram[row], l1, l2, w, slack, streams[row : row + 1])
                if change <= tol * size and _duality_gap(q, yy, l1, l2, w, slack) <= tol * yy:
                    break


@subroutine
def _sweep(
    gram: Floats, l1: float, l2: float, w: Floats, slack: Floats, stream: NDArray[np.uint64]
) -> tuple[float, float]:
    """The largest change and weight of a sweep. `slack` is kept equal to X'(y - Xw)."""
    change = size = 0.0
    for turn in range(len(w)):
        j = _random_below(len(w), stream) if stream[0] else turn
        if gram[j, j] > 0:
            pull = slack[j] + gram[j, j] * w[j]
            step = math.copysign(max(abs(pull) - l1, 0.0), pull) / (gram[j, j] + l2) - w[j]
            if step:
                w[j] += step
                for k in range(len(w)):
                    slack[k] -= step * gram[j, k]
            change, size = max(change, abs(step)), max(size, abs(w[j]))
    return change, size


@subroutine
def _random_below(limit: int, stream: NDArray[np.uint64]) -> int:
    """From the top bits of a multiplicative congruential generator (Steele and Vigna 2022)."""
    stream[0] *= np.uint64(0xF1357AEA2E62A9C5)
    return int(np.int64(stream[0] >> np.uint64(32))) * limit >> 32


@subroutine
def _duality_gap(q: Floats, yy: float, l1: float, l2: float, w: Floats, slack: Floats) -> float:
    """How far above its minimum the objective can be, from a rescaled residual r."""
    ry, rr, penalty, violation = yy, yy, 0.0, 0.0
    for j in range(len(w)):
        ry -= w[j] * q[j]
        rr += w[j] * (l2 * w[j] - q[j] - slack[j])  # with the ridge as extra rows
        penalty += l1 * abs(w[j])
        violation = max(violation, abs(slack[j] - l2 * w[j]))
    shrink = l1 / violation if violation > l1 else 1.0
    return rr * (1 + shrink**2) / 2 + penalty - shrink * ry


@kernel
def _solve_exactly(
    gram: Floats, cross: Floats, l1: float, weights: Floats, solved: Integers
) -> None:
    """`gram` includes the ridge. The search starts from the signs that the ridge alone gives."""
    count, targets, p = cross.shape
    whole, part, signs, work = np.empty((p, p)), np.empty((p, p)), np.empty(p), np.empty(p)
    active = np.empty(p, np.int64)
    for row in range(count):
        for j in range(p):
            active[j] = j
        solved[row] = _factorise(gram[row], active, whole, _COLLINEAR)
        for target in range(targets):
            q, w = cross[row, target], weights[row, target]
            for j in range(p):
                w[j] = q[j]
            solve_lower(whole, w)
            solve_upper(whole, w)
            for j in range(p):
                signs[j] = np.sign(w[j])
            if solved[row] and l1 > 0:
                solved[row] = _pivot(gram[row], q, l1, w, signs, whole, part, active, work)


@subroutine
def _factorise(gram: Floats, active: Integers, upper: Floats, least: float) -> bool:
    for i in range(len(active)):
        for j in range(i, len(active)):
            upper[i, j] = gram[active[i], active[j]]
    return cholesky(upper, len(active), least)


@subroutine
def _pivot(
    gram: Floats,
    q: Floats,
    l1: float,
    w: Floats,
    signs: Floats,
    whole: Floats,
    part: Floats,
    active: Integers,
    work: Floats,
) -> bool:
    """Block principal pivoting (Júdice and Pires 1994): solve for these signs, mend the wrong ones.

    When mending all at once stops helping, it mends only the last, which cannot cycle.
    """
    p = len(w)
    fewest, patience = p + 1, _PATIENCE
    for _ in range(_MOST_PIVOTS):
        size = 0
        for j in range(p):
            w[j] = 0.0
            if signs[j]:
                active[size], work[size] = j, q[j] - l1 * signs[j]
                size += 1
        if size < p:
            _factorise(gram, active[:size], part, 0.0)
        solve_lower(part if size < p else whole, work[:size])
        solve_upper(part if size < p else whole, work[:size])
        for i in range(size):
            w[active[i]] = work[i]
        wrong, last = _better_signs(gram, q, l1, w, signs, work)
        if wrong == 0:
            return True
        fewest, patience = min(wrong, fewest), _PATIENCE if wrong < fewest else patience - 1
        for j in range(0 if patience >= 0 else last, last + 1):
            signs[j] = work[j]
    return False


@subroutine
def _better_signs(
    gram: Floats, q: Floats, l1: float, w: Floats, signs: Floats, better: Floats
) -> tuple[int, int]:
    """How many signs break the conditions for a minimum, and the last that does."""
    wrong = last = 0
    for j in range(len(w)):
        better[j] = signs[j] if w[j] * signs[j] >= 0 else 0.0
        if not signs[j]:
            pull = q[j]
            for k in range(len(w)):
                pull -= gram[j, k] * w[k]
            if abs(pull) > l1 + 1e-12 * abs(q[j]):
                better[j] = np.sign(pull)
        if better[j] != signs[j]:
            wrong, last = wrong + 1, j
    return wrong, last
