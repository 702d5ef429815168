"""A user's own KPSS and ADF on the public steps, beside the built-ins and the same in NumPy.

Also what the private layer gains for the methods that stay on it.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks import researchers
from benchmarks.harness import Figure, per_series_batched, per_series_looped, seconds, speedup
from simstudy import compiled, methods, numerics
from simstudy.numerics.correlations import autocorrelations


@compiled
def kpss(y):
    e, _ = numerics.standardize(y, "ct")
    S = numerics.partial_sums(e)
    s2 = numerics.long_run_variance(e, bandwidth=4, demean=False)
    return {"statistic": numerics.dot(S, S) / (s2 * len(y) ** 2)}


@compiled
def adf(y):
    fit = numerics.dickey_fuller(y, "c", 8, "aic")
    return {"statistic": fit.t, "lags": fit.lags}


@compiled
def acf(y, lags):
    return {"acf": numerics.autocorrelations(y, lags)[1:]}


@compiled
def tls(data):
    """The slopes, errors and Wald statistic of `methods.TLS`, on well-conditioned data alone."""
    y, X = numerics.detrend(data[0]), numerics.detrend(data[1]).T
    (k, n), fit = X.shape, numerics.ols(y, X.T)
    inverse, both = fit.cov * (fit.df / fit.ssr), np.empty((1, k + 1, k + 1))
    for i in range(k + 1):
        for j in range(k + 1):
            product = (fit.coef[i] if i < k else -1.0) * (fit.coef[j] if j < k else -1.0)
            both[0, i, j] = product / fit.ssr + (inverse[i, j] if i < k and j < k else 0.0)
    solved = numerics.ols((fit.coef, inverse), np.eye(k) - inverse / numerics.largest_root(both))
    b, bread = solved.coef[:, 0], solved.coef[:, 1:]
    e, weights, influence = y.copy(), np.full(n, 1 - 1 / n), np.zeros((k, n))
    for i in range(k):
        for j in range(k):
            weights -= inverse[i, j] * X[i] * X[j]
        e -= b[i] * X[i]
    weights = e / weights
    for j in range(k):
        score = (X[j] + b[j] / (1 + numerics.dot(b, b)) * e) * weights
        for i in range(k):
            influence[i] += bread[i, j] * score
    cov = np.empty((k, k))
    for i in range(k):
        for j in range(i + 1):
            cov[i, j] = cov[j, i] = numerics.dot(influence[i], influence[j])
    wald = numerics.dot(b, numerics.ols(b, cov).coef)
    return {"coef": b, "se": np.sqrt(np.diag(cov)), "wald": wald}


CASES = {
    "KPSS": (kpss, methods.KPSS(trend="ct", lags=4), researchers.kpss),
    "ADF with lags by AIC": (adf, methods.ADF(max_lags=8), researchers.adf_by_aic),
}


def gains_of_the_private_layer() -> Iterator[Figure]:
    rng = np.random.default_rng()
    for count, n, lags in (2000, 200, 23), (10, 20_000, 5000):
        rows = rng.normal(size=(count, n))
        calls = partial(acf.on_batch, lags=lags), lambda rows, k=lags: autocorrelations(rows, k)
        public, private = (per_series_batched(call, [rows]) for call in calls)
        title = f"ACF with {lags:,} lags, n = {n:,}: the gain of the private layer"
        yield Figure(title, public / private, form="{:.2f}")
    for slopes in 1, 3:
        X = rng.normal(size=(1000, 200, slopes))
        y = X.sum(axis=2) + rng.normal(size=(1000, 200))
        calls = partial(tls.on_batch, (y, X)), partial(methods.TLS().estimate, y, X)
        np.testing.assert_allclose(*(call()["wald"] for call in calls), 1e-9)
        public, private = map(seconds, calls)
        title = f"TLS with {slopes + 1} coefficients, n = 200: the gain of the private layer"
        yield Figure(title, public / private, form="{:.2f}")


def measure() -> Iterator[Figure]:
    yield from gains_of_the_private_layer()
    batches = [np.random.default_rng().normal(size=(2000, 200)).cumsum(axis=1)]
    for name, (own, built_in, plain) in CASES.items():
        found, expected = (each.on_batch(batches[0])["statistic"] for each in (own, built_in))
        np.testing.assert_allclose(found, expected, 1e-12)
        ours = per_series_batched(own.on_batch, batches)
        title = f"A user's {name} on the public steps, n = 200"
        yield speedup(title, ours, {"plain NumPy": per_series_looped(plain, batches, 50)}, 20)
        ratio = ours / per_series_batched(built_in.statistics, batches)
        yield Figure(f"{title}: its time over the built-in's", ratio, at_most=1.25, form="{:.2f}")
