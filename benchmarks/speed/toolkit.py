"""A user's own KPSS and ADF on the public steps, beside the built-ins and the same in NumPy."""

from collections.abc import Iterator

import numpy as np

from benchmarks import researchers
from benchmarks.harness import Figure, per_series_batched, per_series_looped, speedup
from simstudy import compiled, methods, numerics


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


CASES = {
    "KPSS": (kpss, methods.KPSS(trend="ct", lags=4), researchers.kpss),
    "ADF with lags by AIC": (adf, methods.ADF(max_lags=8), researchers.adf_by_aic),
}


def measure() -> Iterator[Figure]:
    batches = [np.random.default_rng().normal(size=(2000, 200)).cumsum(axis=1)]
    for name, (own, built_in, plain) in CASES.items():
        found, expected = (each.on_batch(batches[0])["statistic"] for each in (own, built_in))
        np.testing.assert_allclose(found, expected, 1e-12)
        ours = per_series_batched(own.on_batch, batches)
        title = f"A user's {name} on the public steps, n = 200"
        yield speedup(title, ours, {"plain NumPy": per_series_looped(plain, batches, 50)}, 20)
        ratio = ours / per_series_batched(built_in.statistics, batches)
        yield Figure(f"{title}: its time over the built-in's", ratio, at_most=1.25, form="{:.2f}")
