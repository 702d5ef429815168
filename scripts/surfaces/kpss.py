"""KPSS on Gaussian white noise of up to 3,400 points."""

from dataclasses import replace

import numpy as np

from scripts.surfaces.designs import LONGER, SHARES, Draws, draws, other_long_runs
from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.unit_root.bandwidths import EACH_LENGTH_BELOW
from simstudy.methods.hypothesis.unit_root.kpss import KPSS
from simstudy.methods.hypothesis.unit_root.kpss_limit import kpss_pvalue
from simstudy.numerics.conventions import TREND_TERMS

SEED = 1992
LAGS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 13, 17, 25, 40, 65, 101)


def simulate() -> Draws:
    rng, tests = np.random.default_rng(SEED), [KPSS(trend=trend) for trend in TREND_TERMS]
    for test in tests:
        yield test.null(100).limit(), limit_sample(test.trend)
    for n in sorted({*range(3, EACH_LENGTH_BELOW["auto"]), *LONGER, 513, 900, 2000}):
        noise = rng.standard_normal((60_000 if n < 150 else 20_000, n))
        for lags in "auto", "hobijn", 0:
            yield from draws([replace(test, lags=lags) for test in tests], noise)
    for lags in LAGS:
        lengths = {max(round((lags + 1) / share), lags + 3) for share in SHARES}
        for n in sorted(lengths | {lags + 3, lags + 4}):
            noise = rng.standard_normal((30_000 if n < 100 else 8000, n))
            yield from draws([replace(test, lags=lags) for test in tests], noise)
    yield from other_long_runs(tests, rng, summed=False)


def limit_sample(trend: str, count: int = 2_000_000) -> Floats:
    """Evenly spaced quantiles of the limiting distribution, which is known exactly."""
    grid = np.geomspace(20, 0.005, 20_000)
    return np.interp((np.arange(count) + 0.5) / count, kpss_pvalue(grid, trend), grid)
