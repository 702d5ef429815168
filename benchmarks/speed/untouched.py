"""Functions that only got the decorator: a likelihood under SciPy, statsmodels, a direct call."""

from collections.abc import Iterator

import numba
import numpy as np

from benchmarks import corpus
from benchmarks.corpus.libraries import chow_search
from benchmarks.corpus.likelihoods import garch_fit
from benchmarks.harness import Figure, seconds, speedup
from simstudy import compiled

CALLS = 20_000


def autocorrelation(y, lag=1):
    e = y - y.mean()
    return (e[lag:] * e[:-lag]).sum() / (e * e).sum()


def longest_rise(y):
    longest = run = 0
    for t in range(1, len(y)):
        run = run + 1 if y[t] > y[t - 1] else 0
        longest = max(longest, run)
    return longest


def gain(name, function, series, floor) -> Figure:
    ours, plain = (
        seconds(lambda f=f: [f(y) for y in series]) / len(series)
        for f in (compiled(function), function)
    )
    return speedup(name, ours, {"plain": plain}, floor)


def direct_call(function, y, *arguments) -> Figure:
    ours, numbas = (
        seconds(lambda f=f: [f(y, *arguments) for _ in range(CALLS)], repeats=5) / CALLS
        for f in (compiled(function), numba.njit(function))
    )
    name = f"A direct call of {function.__name__}, n = {len(y):,}, over numba.njit's"
    detail = f"µs: simstudy {1e6 * ours:.2f}, njit {1e6 * numbas:.2f}"
    return Figure(name, ours / numbas, at_most=2 if len(y) >= 1000 else np.inf, detail=detail)


def measure() -> Iterator[Figure]:
    rng = np.random.default_rng()
    returns = [corpus.returns(rng, 1000) for _ in range(10)]
    yield gain("A GARCH(1,1) likelihood under SciPy's minimize, n = 1,000", garch_fit, returns, 12)
    series = [corpus.arma(rng, 120) for _ in range(20)]
    yield gain("A break search on statsmodels' OLS, n = 120", chow_search, series, 10)
    for n in (1000, 100):
        yield direct_call(autocorrelation, rng.normal(size=n), 2)
    yield direct_call(longest_rise, rng.normal(size=5000))
