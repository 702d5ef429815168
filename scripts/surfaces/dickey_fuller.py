"""ADF, DF-GLS and Phillips-Perron on Gaussian walks of up to 10,000 points."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.unit_root.augmented import USUAL_CBAR
from simstudy.methods.hypothesis.unit_root.dickey_fuller import adf, dfgls
from simstudy.methods.hypothesis.unit_root.nulls import DickeyFullerNull
from simstudy.methods.hypothesis.unit_root.phillips_perron import phillips_perron
from simstudy.numerics.conventions import TREND_TERMS

SEED = 1976
DF = (1, 2, 3, 4, 6, 9, 14, 22, 35, 60, 120, 300, 800)
DESIGN = [
    *product([0], (1, 2, 3, 4, 5, 7, 10, 14, 20, 30, 45, 70, 120, 250, 500, 1000)),
    *product((1, 2, 3, 4, 6, 8, 11, 15, 22, 32, 48), DF),
    *product((5, 7, 9, 10), (1, 2, 3, 5, 8, 12, 18, 28)),  # the default search on short series
    *product([100], (2, 10, 50, 200, 1000, 3000, 10_000)),
    *product([71], (1, 4, 25, 120, 500, 2000)),
    *product((15, 27, 48), (2000, 8000)),
]
"""Pairs of lags and residual degrees of freedom."""
WIDE_BANDWIDTHS = [
    (lags, round(lags * ratio))
    for lags, ratio in product((5, 7, 12, 18, 27, 40, 65, 101), (0.99, 1.2, 1.6, 2.2, 3.3, 6, 15))
]
"""More pairs for Phillips-Perron alone, whose lags may be as many as the observations."""
BATCH = 2000


def simulate() -> Iterator[tuple[DickeyFullerNull, Floats]]:
    for lags, df in DESIGN:
        yield from simulate_cell(lags, df, only_pp=False)
    for lags, df in WIDE_BANDWIDTHS:
        if (lags, df) not in DESIGN:
            yield from simulate_cell(lags, df, only_pp=True)


def simulate_cell(lags: int, df: int, only_pp: bool) -> Iterator[tuple[DickeyFullerNull, Floats]]:
    walks = (
        600_000 if lags == 0 else 60_000 if lags <= 15 or only_pp else 20_000 if lags < 50 else 6000
    )
    rng = np.random.default_rng([SEED, lags, df])
    draws = defaultdict(list)
    for _ in range(walks // BATCH):
        paths = rng.standard_normal((BATCH, df + 2 * lags + 4)).cumsum(axis=1)
        for statistic in "tau", "rho":
            found = run_tests(paths, lags, df, statistic == "tau", only_pp)
            for (test, trend, search), outputs in found.items():
                draws[test, trend, statistic, search].append(outputs["statistic"])
    for (test, trend, statistic, search), values in draws.items():
        null = DickeyFullerNull(
            size=df, test=test, trend=trend, statistic=statistic, search=search, lags=lags
        )
        yield null, np.concatenate(values)


def run_tests(paths: Floats, lags: int, df: int, tau: bool, only_pp: bool) -> dict[tuple, dict]:
    """The outputs of each test, on as much of the paths as leaves it `df`."""
    found = {}
    for trend, terms in TREND_TERMS.items():
        if lags <= (n := df + 2 + terms) - 2:
            classic = lags, None, None, False
            found["pp", trend, "fixed"] = phillips_perron.on_batch(
                paths[:, :n], trend, tau, *classic
            )
        if only_pp:
            continue
        n = df + 2 * lags + 2
        long, short = paths[:, : n + terms].copy(), paths[:, :n].copy()
        for search in ("fixed", "aic", "bic", "t-stat") if lags else ("fixed",):
            how = lags, search, 0, tau
            found["adf", trend, search] = adf.on_batch(long, trend, *how)
            if terms and n >= terms + 3:
                found["dfgls", trend, search] = dfgls.on_batch(
                    short, trend, USUAL_CBAR[trend], *how
                )
    return found
