"""MZa, P_T, the Dickey-Fuller tests with MAIC, and any cbar, on walks of up to 6,000 points."""

from dataclasses import replace
from itertools import product

import numpy as np

from scripts.surfaces.designs import DF, Draws, draws, lag_cells, walks, with_lags
from simstudy.methods.hypothesis.unit_root.dickey_fuller import ADF, DFGLS
from simstudy.methods.hypothesis.unit_root.efficient import NgPerron, PointOptimal

SEED = 2001
CBARS = (0, -0.3, -1, -2, -3.5, -5, -7.5, -10, -14, -18, -23, -30)
LENGTHS = (15, 18, 22, 27, 31, 34, 38, 42, 45, 55, 63, 72, 85, 110, 145, 190, 260, 350, 600, 1000)
LONG = (1600, 3000, 6000)


def simulate() -> Draws:
    rng, tests = np.random.default_rng(SEED), []
    for test in ADF, DFGLS:
        for trend, statistic in product(test.trends, ("tau", "rho")):
            tests.append(test(trend=trend, statistic=statistic, lags="maic"))
    for test in NgPerron, PointOptimal:
        for trend, lags in product(test.trends, (0, *test.searches)):
            tests.append(test(trend=trend, lags=lags))
    for lags, df, count in lag_cells(8000):
        yield from with_lags(tests, lags, df, walks(rng, count, df + 2 * lags + 4))

    plain = [
        replace(test, lags=0) for test in tests if test.lags == "maic" and not isinstance(test, ADF)
    ]
    for cbar, df in product(CBARS, (*DF[2:], 2500)):
        moved = [replace(test, cbar=cbar) for test in plain if cbar <= test.nearest_cbar]
        rows = walks(rng, 10_000 if df < 300 else 4000, df + 4)
        for null, values in with_lags(moved, 0, df, rows):
            yield null.base, values
    yield from at_default_lags(LENGTHS, 1)
    yield from at_default_lags(LONG, 2)


def at_default_lags(lengths: tuple[int, ...], stream: int) -> Draws:
    """More cells for MZa and P_T, whose tails thicken abruptly as the lags crowd the sample."""
    rng = np.random.default_rng([SEED, stream])
    for n in lengths:
        rows = walks(rng, 15_000 if n < 200 else 6000, n)
        for test in NgPerron, PointOptimal:
            rules = product(test.trends, (*test.searches, "l4", "l12"))
            yield from draws([test(trend=trend, lags=lags) for trend, lags in rules], rows)
