"""KPSS on Gaussian white noise of up to 2,000 points."""

from collections.abc import Iterator

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.unit_root.kpss import KPSS
from simstudy.methods.hypothesis.unit_root.kpss_limit import kpss_pvalue
from simstudy.methods.hypothesis.unit_root.kpss_null import EACH_LENGTH_BELOW, KPSSNull
from simstudy.numerics.sums import TREND_TERMS

SEED = 1992
LONGER = (40, 45, 52, 60, 75, 90, 110, 140, 141, 190, 260, 360, 511, 513, 900, 2000)
LAGS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 13, 17, 25, 40, 65, 101)
SHARES = (0.03, 0.06, 0.1, 0.15, 0.2, 0.26, 0.33, 0.4, 0.48, 0.56, 0.65, 0.75, 0.85, 0.93)
"""Of the length that the lags take up."""


def simulate() -> Iterator[tuple[KPSSNull, Floats]]:
    rng = np.random.default_rng(SEED)
    for trend in TREND_TERMS:
        yield KPSS(trend=trend).null(100).limit(), limit_sample(trend)
    for n in (*range(3, EACH_LENGTH_BELOW), *LONGER):
        noise = rng.standard_normal((60_000 if n < 150 else 20_000, n))
        for lags in "auto", "hobijn", 0:
            yield from each_trend(noise, lags)
    for lags in LAGS[1:]:
        lengths = {max(round((lags + 1) / share), lags + 3) for share in SHARES}
        for n in sorted(lengths | {lags + 3, lags + 4}):
            yield from each_trend(rng.standard_normal((30_000 if n < 100 else 8000, n)), lags)


def each_trend(noise: Floats, lags: int | str) -> Iterator[tuple[KPSSNull, Floats]]:
    n = noise.shape[1]
    for trend, terms in TREND_TERMS.items():
        if n >= terms + 3:
            test = KPSS(trend=trend, lags=lags)
            yield test.null(n), test.statistics(noise)[0]


def limit_sample(trend: str, count: int = 2_000_000) -> Floats:
    """Evenly spaced quantiles of the limiting distribution, which is known exactly."""
    grid = np.geomspace(20, 0.005, 20_000)
    return np.interp((np.arange(count) + 0.5) / count, kpss_pvalue(grid, trend), grid)
