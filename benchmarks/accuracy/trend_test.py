"""The size and power of `TrendTest` at 5%, on 20,000 series a cell."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Figure
from benchmarks.trendless import COMMON, WHITE, walk
from simstudy import methods

SERIES = 20_000


def measure() -> Iterator[Figure]:
    rng, test = np.random.default_rng(1), methods.TrendTest()
    for n in (60, 120, 480):
        sizes = {name: test(make(rng, SERIES, n))["reject"].mean() for name, make in COMMON.items()}
        yield Figure(
            f"TrendTest, n = {n}: the largest size under {len(sizes)} noises",
            max(sizes.values()),
            at_most=0.08,
            form="{:.1%}",
            detail=f"under {max(sizes, key=sizes.get)}; {sizes['a walk']:.1%} under a walk",
        )
    for n, floor in ((60, 0.45), (120, 0.75)):
        drifting = walk(WHITE)(rng, SERIES, n) + 0.3 * np.arange(n)
        rising = WHITE(rng, SERIES, n) + np.linspace(0, 6, n)
        for name, rows, least in (
            ("a drift of 0.3", drifting, floor),
            ("a rise of 6", rising, 0.95),
        ):
            power = test(rows)["reject"].mean()
            yield Figure(f"TrendTest, n = {n}: power for {name} sd", power, least, form="{:.1%}")
