"""The size of `TrendTest` at other lengths, under other noises and seasons, and at other levels."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Figure
from benchmarks.trendless import COMMON, OTHERS, WHITE, Maker, seasonal, walk
from simstudy import methods

SERIES, IN_THE_TAIL, BATCH = 3000, 100_000, 10_000


def _largest_size(makers: dict[str, Maker], n: int, period: int) -> Figure:
    rng, test = np.random.default_rng([n, period]), methods.TrendTest(period=period)
    sizes = {name: test(make(rng, SERIES, n))["reject"].mean() for name, make in makers.items()}
    return Figure(
        f"TrendTest, n = {n}, period {period}: the largest size under {len(sizes)} noises",
        max(sizes.values()),
        at_most=0.08,
        form="{:.1%}",
        detail=f"under {max(sizes, key=sizes.get)}",
    )


def measure() -> Iterator[Figure]:
    for n in (12, 30, 90, 200, 2000):
        yield _largest_size(COMMON | OTHERS, n, 1)
    for n, period in ((36, 12), (60, 12), (120, 12), (480, 12), (40, 4), (260, 52)):
        yield _largest_size(seasonal(period), n, period)
    rng, test = np.random.default_rng(1), methods.TrendTest()
    for name, make in {"a walk": walk(WHITE), "a noisy walk": walk(WHITE, 0.2, WHITE)}.items():
        batches = (make(rng, BATCH, 120) for _ in range(IN_THE_TAIL // BATCH))
        pvalues = np.concatenate([test(rows)["pvalue"] for rows in batches])
        ratios = {level: (pvalues < level).mean() / level for level in (0.2, 0.1, 0.01, 1e-3, 1e-4)}
        yield Figure(
            f"TrendTest on {name}, n = 120: the largest size over its level",
            max(ratios.values()),
            at_most=1.3,
            detail=", ".join(f"{ratio:.2f} at {level}" for level, ratio in ratios.items()),
        )
