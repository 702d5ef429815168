"""Whether a gap in a driftless walk is taken for a trend."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Figure
from simstudy import dgp
from simstudy.methods import ARIMA, ETS


def measure(count: int = 10_000, n: int = 120) -> Iterator[Figure]:
    rng = np.random.default_rng(1)
    walks = dgp.random_walk(rng.spawn(count), n)
    for name, method in (("ETS", ETS()), ("ARIMA", ARIMA())):
        complete = method(walks)["trend"].mean()
        for gap in (6, 12):
            since = np.arange(n) - rng.integers(1, n - gap, (count, 1))
            rate = method(np.where((since >= 0) & (since < gap), np.nan, walks))["trend"].mean()
            yield Figure(
                f"{name}: change in false trends from a gap of {gap}",
                rate - complete,
                -0.02,
                0.02,
                "{:+.1%}",
                f"{complete:.1%} to {rate:.1%}",
            )
