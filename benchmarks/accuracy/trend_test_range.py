"""The size of `TrendTest` at other lengths, under other noises and seasons, and at other levels."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Figure
from benchmarks.trendless import COMMON, OTHERS, WHITE, Maker, arma, seasonal, walk
from simstudy import methods

SERIES, IN_THE_TAIL, BATCH = 3000, 100_000, 10_000
PERSISTENT = ("AR(0.8) steps", "AR(2) steps", "seasonal AR(0.6) steps")
"""Steps with a longer memory than an AR(0.5), which the default null does not cover."""


def _largest_sizes(makers: dict[str, Maker], n: int, period: int) -> Iterator[Figure]:
    rng, test = np.random.default_rng([n, period]), methods.TrendTest(period=period)
    found = {name: test(make(rng, SERIES, n)) for name, make in makers.items()}
    # Under 60 points or cycles, autoregressive steps are hard to tell from a drift.
    bounds = {"pvalue_persistent": 0.08, "pvalue": 0.08 if n >= 60 * period else 0.15}
    for output, bound in bounds.items():
        sizes = {
            name: (own[output] < 0.05).mean()
            for name, own in found.items()
            if output == "pvalue_persistent" or name not in PERSISTENT
        }
        yield Figure(
            f"TrendTest's {output}, n = {n}, period {period}: the largest of {len(sizes)} sizes",
            max(sizes.values()),
            at_most=bound,
            form="{:.1%}",
            detail=f"under {max(sizes, key=sizes.get)}",
        )


def _seasonal_steps() -> Iterator[Figure]:
    """Steps that are correlated a cycle apart, at lengths on which nothing was tuned."""
    rng, sizes = np.random.default_rng(2), {}
    for n, period in ((72, 12), (108, 12), (180, 12), (360, 12), (32, 4), (60, 4), (140, 7)):
        earlier, test = [0] * (period - 1), methods.TrendTest(period=period)
        kinds = {f"AR({phi})": arma([*earlier, phi]) for phi in (0.2, 0.4, 0.5)}
        for name, steps in (kinds | {"MA(0.5)": arma(ma=[*earlier, 0.5])}).items():
            found = test(walk(steps)(rng, SERIES, n))
            sizes[f"{name}, n = {n}, period {period}"] = found["reject"].mean()
    yield Figure(
        f"TrendTest under seasonal steps: the largest of {len(sizes)} sizes",
        max(sizes.values()),
        at_most=0.15,
        form="{:.1%}",
        detail=f"under {max(sizes, key=sizes.get)}; median {np.median([*sizes.values()]):.1%}",
    )


def measure() -> Iterator[Figure]:
    for n in (12, 30, 90, 200, 2000):
        yield from _largest_sizes(COMMON | OTHERS, n, 1)
    for n, period in ((36, 12), (60, 12), (120, 12), (480, 12), (40, 4), (260, 52)):
        yield from _largest_sizes(seasonal(period), n, period)
    yield from _seasonal_steps()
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
