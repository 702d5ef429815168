"""Regression on a line and seasonal waves, for noise that may be anything from white to a walk."""

import functools
import math

import numpy as np

from simstudy.core.arrays import Floats, Integers
from simstudy.numerics.compiling import kernel, subroutine

SHORT = 24  # a season of up to this many points keeps every harmonic, as dummies would
_MOST_HARMONICS = 26  # of a longer one: in a year, features as narrow as a week or two
_FIRST_HARMONICS = 2  # of a longer one, while the noise is still unknown
_LINE = 2  # terms before the waves
_DEPENDENT = 1e-9  # a term with less than this share of its own variance repeats earlier ones
_RIDGE = 1e-8  # keeps the effect of a season that is never observed small, as any would fit
_EXACT = 1e-13  # a smaller share of the sum of squares is rounding error
# The noise is an AR(1) with one of these roots, plus white noise; a share of each shock persists.
_ROOTS = (1.0, 0.98, 0.9, 0.7, 0.4)
_SHARES = (1.0, 0.3, 0.1, 0.01, 0.001)


def harmonics(period: float) -> int:
    return min(int(period // 2), _MOST_HARMONICS)


def waves(periods: tuple[float, ...], first: int, count: int) -> Floats:
    """A cosine and a sine for each harmonic of each period, in columns, from the point `first`."""
    if first:
        return _table(periods, first, count)
    spare = 1 << max(count.bit_length() - 3, 0)  # so that the folds of a backtest share a table
    return _from_the_start(periods, -(-count // spare) * spare)[:count]


@functools.lru_cache(maxsize=4)
def _from_the_start(periods: tuple[float, ...], count: int) -> Floats:
    return _table(periods, 0, count)


def _table(periods: tuple[float, ...], first: int, count: int) -> Floats:
    pairs = [(k, period) for period in periods for k in range(1, harmonics(period) + 1)]
    return _fill_table(np.array(pairs, dtype=float), first, count)


@kernel
def _fill_table(pairs: Floats, first: int, count: int) -> Floats:
    table = np.empty((count, 2 * len(pairs)))
    for t in range(count):
        for j in range(len(pairs)):
            turns = (first + t) * pairs[j, 0] % pairs[j, 1] / pairs[j, 1]
            table[t, 2 * j], table[t, 2 * j + 1] = _sine(turns + 0.25), _sine(turns)
    return table


@subroutine
def _sine(turns: float) -> float:
    """Of 2 pi turns, by Taylor's series, as the maths library's last bits vary by processor."""
    halves = math.floor(2 * turns + 0.5)
    x, series = 2 * math.pi * (turns - halves / 2), 1.0
    for k in range(22, 0, -2):  # the next term is below 1e-20
        series = 1 - series * (x * x / (k * (k + 1)))
    return -x * series if halves % 2 else x * series


def fit_waves(rows: Floats, periods: tuple[float, ...]) -> Floats:
    """For each row, the weight of each column of `waves`. Missing values are skipped."""
    n = rows.shape[1]
    terms = np.column_stack([np.ones(n), np.arange(n) / n - 0.5, waves(periods, 0, n)])
    ends = _LINE + 2 * np.cumsum([0, *map(harmonics, periods)])
    optional = np.array([period > SHORT for period in periods])
    return np.ascontiguousarray(_fit_rows(rows, terms, ends, optional)[:, _LINE:])


@kernel
def weighted_sums(weights: Floats, terms: Floats) -> Floats:
    """`weights @ terms.T`, in a fixed order."""
    sums = np.zeros((len(weights), len(terms)))
    for row in range(len(weights)):
        used = np.flatnonzero(weights[row])
        for t in range(len(terms)):
            for k in used:
                sums[row, t] += weights[row, k] * terms[t, k]
    return sums


@kernel
def least_squares(rows: Floats, terms: Floats) -> Floats:
    """For each row, the weights of the columns of `terms`. Missing values are skipped."""
    count = terms.shape[1]
    weights, used = np.empty((len(rows), count)), np.arange(count)
    for row in range(len(rows)):
        gram = _gram(rows[row], terms, used, 0.0, 1.0)
        _solve(gram, np.full(1, count), np.zeros(0, np.bool_), 1, weights[row])
    return weights


@kernel
def _fit_rows(rows: Floats, terms: Floats, ends: Integers, optional: np.ndarray) -> Floats:
    """Feasible generalised least squares, from a start with few harmonics and white noise.

    The noise is estimated a second time if harmonics are chosen, as those left out look like noise.
    """
    count = terms.shape[1]
    weights, every = np.zeros((len(rows), count)), np.arange(count)
    early = np.ones(count, np.bool_)
    for j in range(len(optional)):
        if optional[j]:
            early[ends[j] + 2 * _FIRST_HARMONICS : ends[j + 1]] = False
    first = np.flatnonzero(early)
    start = np.empty(len(first))
    for row in range(len(rows)):
        y, own = rows[row].copy(), weights[row]
        observed = _centre(y)
        _solve(_gram(y, terms, first, 0.0, 1.0), np.full(1, len(first)), optional[:0], 1, start)
        for k in range(len(first)):
            own[first[k]] = start[k]
        for _ in range(1 if len(first) == count else 2):
            root, share = _likeliest_noise(y, terms, own)
            gram = _gram(y, terms, every, root, share)
            if observed < len(y):
                for k in range(_LINE, count):
                    gram[k, k] *= 1 + _RIDGE
            _solve(gram, ends, optional, observed, own)
    return weights


@subroutine
def _centre(y: Floats) -> int:
    """Subtract the mean, and count the values that are not missing."""
    total, count = 0.0, 0
    for value in y:
        if not math.isnan(value):
            total, count = total + value, count + 1
    for t in range(len(y)):
        y[t] -= total / count
    return count


@subroutine
def _first_variance(root: float, share: float) -> float:
    return share if root == 1 else share / (1 - root * root)


@subroutine
def _likeliest_noise(y: Floats, terms: Floats, weights: Floats) -> tuple[float, float]:
    left = y.copy()
    for t in range(len(y)):
        for k in range(len(weights)):
            left[t] -= weights[k] * terms[t, k]
    count = _centre(left)
    best, least = (0.0, 1.0), _deviance(left, count, 0.0, 1.0)
    for root in _ROOTS:
        for share in _SHARES:
            deviance = _deviance(left, count, root, share)
            if deviance < least:
                best, least = (root, share), deviance
    return best


@subroutine
def _deviance(noise: Floats, count: int, root: float, share: float) -> float:
    """-2 log likelihood by the Kalman filter, but for a constant. The first value is given."""
    state = variance = squares = logs = 0.0
    product, started = 1.0, False
    for value in noise:
        if not math.isnan(value):
            if started:
                inverse = 1 / (variance + 1 - share)
                error, gain = value - state, variance * inverse
                squares += error * error * inverse
                product *= inverse
                state, variance = state + gain * error, variance * (1 - gain)
                if not 1e-100 < product < 1e100:
                    logs, product = logs + math.log(product), 1.0
            else:
                gain = 1.0 if root == 1 else share / (share + (1 - share) * (1 - root * root))
                state, variance, started = gain * value, gain * (1 - share), True
        state, variance = root * state, root * root * variance + share
    return (count - 1) * math.log(squares) - logs - math.log(product)


@subroutine
def _gram(y: Floats, terms: Floats, used: Integers, root: float, share: float) -> Floats:
    """Products of the `used` terms and, last, of y, once the filter has made the noise white."""
    size = len(used) + 1
    gram, state, white = np.zeros((size, size)), np.zeros(size), np.empty(size)
    variance = _first_variance(root, share)
    for t in range(len(y)):
        if not math.isnan(y[t]):
            total = variance + 1 - share
            gain, scale = variance / total, 1 / math.sqrt(total)
            for k in range(size):
                error = (y[t] if k == size - 1 else terms[t, used[k]]) - state[k]
                state[k] += gain * error
                white[k] = error * scale
            variance *= 1 - gain
            for i in range(size):
                products, factor = gram[i], white[i]
                for j in range(i + 1):
                    products[j] += factor * white[j]
        for k in range(size):
            state[k] *= root
        variance = root * root * variance + share
    return gram


@subroutine
def _solve(gram: Floats, ends: Integers, optional: np.ndarray, n: int, weights: Floats) -> None:
    """Cholesky's method, which overwrites `gram`, with a weight of 0 for each term left out.

    Of each `optional` group of terms, between two `ends`, BIC chooses how many pairs to keep.
    """
    last = len(gram) - 1
    floor, left = _EXACT * gram[last, last], gram[last, last]
    for group in range(len(ends)):
        start = ends[group - 1] if group else 0
        chosen, least, left_then = ends[group], np.inf, left
        choosing = group > 0 and optional[group - 1]
        for k in range(start, ends[group]):
            _eliminate(gram, k)
            left -= gram[last, k] ** 2
            # Without this limit a short series would be fitted exactly, by half as many waves.
            if choosing and (k - start) % 2 and (k == start + 1 or 2 * k < n):
                criterion = n * math.log(max(left, floor)) + (k + 1) * math.log(n)
                if criterion < least:
                    chosen, least, left_then = k + 1, criterion, left
        if choosing:
            gram[:, chosen : ends[group]], left = 0.0, left_then
    for k in range(last - 1, -1, -1):
        total = gram[last, k]
        for i in range(k + 1, last):
            total -= gram[i, k] * weights[i]
        weights[k] = total / gram[k, k] if gram[k, k] > 0 else 0.0


@subroutine
def _eliminate(gram: Floats, k: int) -> None:
    """Turn column k into that of the Cholesky factor, or into zeros if it repeats earlier ones."""
    whole = gram[k, k]
    for i in range(k, len(gram)):
        for j in range(k):
            gram[i, k] -= gram[i, j] * gram[k, j]
    pivot = gram[k, k]
    scale = 1 / math.sqrt(pivot) if pivot > _DEPENDENT * whole else 0.0
    for i in range(k, len(gram)):
        gram[i, k] *= scale
