"""What missing values cost the trend tests that take them."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Figure, per_series_batched
from simstudy import dgp, methods


def measure() -> Iterator[Figure]:
    rngs = np.random.default_rng().spawn(2000)
    whole, broken = dgp.random_walk(rngs, 120), dgp.with_gaps(dgp.random_walk, 0.05)(rngs, 120)
    tests = {
        "TrendTest": methods.TrendTest(),
        "TrendTest, period 12": methods.TrendTest(period=12),
        "MannKendall": methods.MannKendall(),
    }
    for name, test in tests.items():
        complete, with_gaps = (per_series_batched(test, [rows]) for rows in (whole, broken))
        yield Figure(
            f"{name}, n = 120: the time with 5% missing, over that with none",
            with_gaps / complete,
            at_most=3,
            form="{:.1f}x",
            detail=f"{1e6 * complete:.0f} µs with none",
        )
