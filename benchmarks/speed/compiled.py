"""A user's own functions under `@compiled`, and the bootstrap, as whole studies on one core."""

import os
import sys
import tempfile
from collections.abc import Iterator
from subprocess import run

import numpy as np
import psutil

from benchmarks.harness import Figure, seconds, speedup
from benchmarks.researchers import threshold_ar
from simstudy import Grid, Study, batched, compiled, dgp, measures, methods, numerics, resampling

DRAWS = 399


def by_lstsq(y, X):
    coef, ssr, _, _ = np.linalg.lstsq(X, y)
    return coef, ssr[0]


def t_by_lstsq(y, X, column):
    coef, ssr = by_lstsq(y, X)
    return coef[column] / np.sqrt(
        ssr / (len(y) - len(coef)) * np.linalg.inv(X.T @ X)[column, column]
    )


def lag_regressors(y, max_lags):
    dy = y[1:] - y[:-1]
    X = np.ones((len(dy) - max_lags, max_lags + 2))
    X[:, 1] = y[max_lags:-1]
    for lag in range(1, max_lags + 1):
        X[:, lag + 1] = dy[max_lags - lag : -lag]
    return dy[max_lags:], X


def lag_search_with(ssr_of, t_of):
    def lag_search(y, max_lags=12):
        z, X = lag_regressors(y, max_lags)
        best, lags = np.inf, 0
        for p in range(max_lags + 1):
            aic = np.log(ssr_of(z, X[:, : p + 2])) + 2 * p / len(z)
            if aic < best:
                best, lags = aic, p
        return {"statistic": t_of(z, X[:, : lags + 2], 1), "lags": lags}

    return lag_search


def sup_t_with(t_of):
    def sup_t(y, trim=0.15):
        n = len(y)
        X = np.ones((n, 3))
        X[:, 1] = np.arange(n)
        best, at = 0.0, 0
        for date in range(int(trim * n), int((1 - trim) * n)):
            X[:, 2] = np.arange(n) > date
            t = abs(t_of(y, X, 2))
            if t > best:
                best, at = t, date
        return {"statistic": best, "date": at}

    return sup_t


def t_by_ols(y, X, column):
    return numerics.ols(y, X).t[column]


def nested_lag_search(y, max_lags=12):
    z, X = lag_regressors(y, max_lags)
    fits = numerics.nested_ols(z, X)
    lags = np.argmin(np.log(fits.ssr[2:]) + 2 * np.arange(max_lags + 1) / len(z))
    return {"statistic": fits.t[lags + 2, 1], "lags": lags}


def recursive_sup_t(y, trim=0.15):
    n = len(y)
    X = np.ones((n, 2))
    X[:, 1] = np.arange(n)
    first, last = int(trim * n), int((1 - trim) * n)
    t = np.abs(numerics.break_ols(y, X, X[:, 0], trim).t[first + 1 : last + 1, 0])
    return {"statistic": t.max(), "date": first + np.argmax(t)}


PLAIN_LAG_SEARCH = lag_search_with(lambda y, X: by_lstsq(y, X)[1], t_by_lstsq)
LAG_SEARCH = lag_search_with(lambda y, X: numerics.ols(y, X).ssr, t_by_ols)
PLAIN_SUP_T, SUP_T = sup_t_with(t_by_lstsq), sup_t_with(t_by_ols)


@batched
def last(y):
    return {"statistic": y[..., -1]}


def processor_seconds() -> float:
    """Of this process and all its workers, living or not."""
    living = (child.cpu_times() for child in psutil.Process().children(recursive=True))
    return sum(os.times()[:4]) + sum(each.user + each.system for each in living)


def per_replicate(method, replicates, process=dgp.random_walk, n=200) -> float:
    """A whole study's seconds a replicate, beyond what a study of a few takes to start."""
    method(process(np.random.default_rng(), n=n))  # so that neither study compiles
    spent = []
    for count in (20, 20 + replicates):
        mean = {"mean": measures.Mean("statistic")}
        study = Study(
            process, Grid(n=n), {"m": method}, replicates=count, seed=count, measures=mean
        )
        start = processor_seconds()
        study.run(jobs=1, quiet=True).summary()
        spent.append(processor_seconds() - start)
    return (spent[1] - spent[0]) / replicates


def sieve_loops():
    """The sieve bootstrap of ADF on other packages. On arch's ADF it is far slower."""
    import tsecon
    from scipy.signal import lfilter

    def statistic(y):
        return tsecon.adf(y, regression="c", autolag="aic", maxlag=12)["statistic"]

    def bootstrap(y, rng):
        u = np.diff(y) - np.diff(y).mean()
        lags = np.lib.stride_tricks.sliding_window_view(u[:-1], 12)[:, ::-1]
        q, _ = np.linalg.qr(lags)
        ssr = u[12:] @ u[12:] - np.r_[0, np.cumsum((q.T @ u[12:]) ** 2)]
        p = np.argmin(np.log(ssr) + 2 * np.arange(13) / len(lags))
        phi = np.linalg.lstsq(lags[:, :p], u[12:])[0]
        e = u[12:] - lags[:, :p] @ phi
        shocks = rng.choice(e - e.mean(), (DRAWS, len(y)))
        draws = lfilter([1], np.r_[1, -phi], shocks).cumsum(axis=1)
        return np.mean(np.array([statistic(each) for each in draws]) <= statistic(y))

    y, rng = dgp.random_walk(np.random.default_rng(), n=100), np.random.default_rng()
    return {"tsecon and SciPy": seconds(lambda: bootstrap(y, rng))}


def seconds_to_compile() -> float:
    code = (
        "import time, numpy; from benchmarks.speed.compiled import SUP_T, compiled; "
        "t = time.process_time(); compiled(SUP_T)(numpy.arange(50.0) ** 2); "
        "print(time.process_time() - t)"
    )
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"SIMSTUDY_CACHE_DIR": empty}
        done = run([sys.executable, "-c", code], env=environment, capture_output=True, check=True)
    return float(done.stdout)


def measure() -> Iterator[Figure]:
    y = dgp.random_walk(np.random.default_rng(), n=200)
    per_replicate(methods.ADF(), 5000)  # the first study imports pandas, and compiles the draws
    lag_searches = {"ols": (LAG_SEARCH, 15), "nested_ols": (nested_lag_search, 40)}
    break_searches = {"ols": (SUP_T, 25), "break_ols": (recursive_sup_t, 200)}
    for name, plain, replicates, versions in (
        ("A lag search", PLAIN_LAG_SEARCH, 8000, lag_searches),
        ("sup_t", PLAIN_SUP_T, 1200, break_searches),
    ):
        theirs = {"plain, by lstsq": per_replicate(plain, replicates)}
        for solver, (function, floor) in versions.items():
            np.testing.assert_allclose(
                [*compiled(function)(y).values()], [*plain(y).values()], 1e-9
            )
            ours = per_replicate(compiled(function), replicates * floor)
            yield speedup(f"{name}, compiled with numerics.{solver}, n = 200", ours, theirs, floor)

    theirs = {"plain": per_replicate(last, 30_000, threshold_ar)}
    ours = per_replicate(last, 200_000, compiled(threshold_ar))
    yield speedup("A threshold autoregression as a process, compiled, n = 200", ours, theirs, 4)

    test = methods.Bootstrap(methods.ADF(lags="aic", max_lags=12), resampling.Sieve(d=1), DRAWS)
    name = "Sieve bootstrap of ADF with lags by AIC, 399 draws, n = 100"
    yield speedup(name, per_replicate(test, 1500, n=100), sieve_loops(), 15)
    yield Figure("Seconds to compile sup_t, with an empty cache", seconds_to_compile(), at_most=10)
