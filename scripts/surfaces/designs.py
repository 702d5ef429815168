"""Where the tests of one series are simulated: the lengths, the lags and the number of series."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.errors import UnusableSeriesError
from simstudy.methods.hypothesis.base import TabulatedTest
from simstudy.methods.hypothesis.surfaces import Null
from simstudy.methods.hypothesis.unit_root.augmented import AugmentedTest
from simstudy.methods.hypothesis.unit_root.bandwidths import EACH_LENGTH_BELOW, LongRunTest
from simstudy.numerics.conventions import KERNELS, RULES

Draws = Iterator[tuple[Null, Floats]]

DF = (1, 2, 3, 4, 6, 9, 14, 22, 35, 60, 120, 300, 800)
"""Residual degrees of freedom."""
SHARES = (0.03, 0.06, 0.1, 0.15, 0.2, 0.26, 0.33, 0.4, 0.48, 0.56, 0.65, 0.75, 0.85, 0.93)
"""Of the length that a bandwidth takes up."""
LONGER = (11, 13, 16, 20, 25, 30, 35, 40, 45, 52, 60, 70, 83, 99, 100, 120, 140, 141, 190, 272, 274)
LONGER += (400, 511)
"""Lengths, with some on both sides of where a rule for the bandwidth jumps."""


def walks(rng: np.random.Generator, count: int, n: int) -> Floats:
    return rng.standard_normal((count, n)).cumsum(axis=1)


def draws(tests: Iterable[TabulatedTest], rows: Floats, n: int | None = None) -> Draws:
    """From each test that takes such short series, on the first n points of the rows."""
    rows = np.ascontiguousarray(rows[:, :n])
    for test in tests:
        try:
            yield test.null(rows.shape[1]), test.statistics(rows)["statistic"]
        except UnusableSeriesError:
            continue


def lag_cells(count: int) -> Iterator[tuple[int, int, int]]:
    """Lags, degrees of freedom, and a number of walks that is about `count` on a short series."""
    for df in (*DF, 5, 7, 11, 18, 28, 45, 85, 180, 2000):
        yield 0, df, 6 * count if df < 300 else 3 * count
    for lags, df in product((1, 2, 3, 4, 7, 12), DF):
        yield lags, df, count if df < 300 else count // 2
    for lags, df in product((21, 40), (2, 8, 25, 70, 200, 800)):
        yield lags, df, count // 4
    # The default searches.
    for lags, df in (2, 13), (3, 16), (4, 19), (6, 20), (8, 21), (11, 26), (12, 50), (13, 90):
        yield lags, df, 3 * count
    yield from [(15, 170, 2 * count), (18, 460, count), (26, 2000, count // 3)]
    yield from [(100, df, count // 10) for df in (20, 200, 1500)]


def with_lags(tests: Iterable[AugmentedTest], lags: int, df: int, rows: Floats) -> Draws:
    """From each test with up to these lags, on as much of the rows as leaves it `df`."""
    for test in tests:
        if isinstance(test.lags, str) and not lags:
            continue  # the same as fixed lags
        bounded = replace(test, max_lags=lags) if test.lags else replace(test, lags=lags)
        yield from draws([bounded], rows, df + 2 * lags + 2 + test.deterministic_terms())


def other_long_runs(tests: list[LongRunTest], rng: np.random.Generator, summed: bool) -> Draws:
    """From each test with every long-run variance but the classic one, on noise or its sums."""

    def at(lags: int | str, count: int, n: int) -> Draws:
        rows = walks(rng, count, n) if summed else rng.standard_normal((count, n))
        for test, kernel, prewhiten in product(tests, KERNELS, (False, True)):
            classic = kernel == "bartlett" and not prewhiten and lags not in RULES
            if not classic and (lags or (prewhiten and kernel == "bartlett")):
                yield from draws(
                    [replace(test, lags=lags, kernel=kernel, prewhiten=prewhiten)], rows
                )

    for rule in (*RULES, 0) if summed else (*RULES, "auto", 0):
        each = EACH_LENGTH_BELOW.get(str(rule), 10)
        for n in (*range(3, each), *(n for n in LONGER if n >= each)):
            yield from at(rule, 10_000 if n < 100 else 1_000_000 // n, n)
    for lags in 1, 2, 3, 4, 7, 12, 25:
        for n in sorted({max(round((lags + 1) / share), lags + 3) for share in SHARES}):
            yield from at(lags, 5000 if n < 80 else 400_000 // n, n)
