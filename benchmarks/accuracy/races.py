"""How often a race's contenders are right."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Figure, seasonal_series
from simstudy import evaluation

SERIES = 300


def share_in(name, rows, h, forecasters=None, period=1) -> float:
    result = evaluation.race_collection(dict(enumerate(rows)), h, forecasters, period=period)
    assert not result.failures
    return result.series["contenders"].map(lambda names: name in names.split(", ")).mean()


def measure() -> Iterator[Figure]:
    rng, percent = np.random.default_rng(), "{:.1%}"
    for n, h, period in [(48, 12, 1), (48, 12, 12), (120, 12, 1), (120, 1, 1)]:
        walks = rng.normal(size=(SERIES, n)).cumsum(axis=1)
        name = f"Naive is a contender on walks, n = {n}, h = {h}, period {period}"
        yield Figure(name, share_in("naive", walks, h, period=period), at_least=0.9, form=percent)

    # The least favourable case: two forecasts that are exactly as good, and always as far apart.
    high, low = (lambda y, h, bias=bias: np.full(h, y[-1] + bias) for bias in (1, -1))
    for n, h in [(48, 12), (120, 1)]:
        walks = rng.normal(size=(4000, n)).cumsum(axis=1)
        share = share_in("high", walks, h, {"high": high, "low": low})
        name = f"One of two equal forecasters is a contender, n = {n}, h = {h}"
        yield Figure(name, share, at_least=0.935, form=percent)

    excluded = 1 - share_in("naive", seasonal_series(SERIES), 12, period=12)
    yield Figure("Naive is excluded on ten seasonal years", excluded, at_least=0.9, form=percent)
