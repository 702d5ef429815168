"""SupWald on normal errors and regressors. Takes two minutes."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.breaks.nulls import SupWaldNull, shortest_regime
from simstudy.methods.hypothesis.breaks.sup_wald import SupWald

SEED = 1993
TRIMS = (0.01, 0.03, 0.07, 0.15, 0.25, 0.35, 0.45)
DESIGN = [
    *product([False], [1], (8, 11, 15, 22, 33, 50, 100, 200, 500, 1500), [25_000]),
    *product([False], (2, 3, 5), (12, 17, 25, 40, 70, 150, 400), [8000]),
    *product([False], (8, 13), (33, 45, 70, 150), [2500]),
    *product([False], [20], (47, 60, 130), [2000]),
    *product([True], (1, 2), (10, 14, 20, 30, 45, 75), [2500]),
    *product([True], (1, 2), (130, 250), [1200]),
    *product([True], (3, 4), (15, 22, 32, 55, 110), [1200]),
]
"""HAC errors or not, the coefficients, the length, and the draws."""
LONG, LONG_DRAWS, BATCH = 1000, 20_000, 100


def simulate() -> Iterator[tuple[SupWaldNull, Floats]]:
    for hac, q, n, draws in DESIGN:
        by_regime = {shortest_regime(n, trim, q): trim for trim in TRIMS}
        for regime, trim in by_regime.items():
            if n >= max(2 * regime + 1, 2 * q + 6):
                yield simulate_cell(hac, q, n, trim, draws)
    yield from simulate_long()
    yield simulate_cell(True, 1, 500, 0.15, 10_000)


def simulate_cell(hac: bool, q: int, n: int, trim: float, draws: int) -> tuple[SupWaldNull, Floats]:
    rng = np.random.default_rng([SEED, hac, q, n, shortest_regime(n, trim, q)])
    X = rng.standard_normal((draws, n, q - 1)) if q > 1 else None
    test = SupWald(trim=trim, errors="hac" if hac else "ordinary")
    found = test.statistics(rng.standard_normal((draws, n)), X)
    return SupWaldNull(size=n, coefficients=q, trim=trim, hac=hac), found["statistic"]


def simulate_long() -> Iterator[tuple[SupWaldNull, Floats]]:
    """A long sample's Wald statistics are those of a Brownian bridge, for any q at once."""
    rng, share = np.random.default_rng(SEED), np.arange(1, LONG)[:, None] / LONG
    regimes = [shortest_regime(LONG, trim, 0) for trim in TRIMS]
    largest = []
    for _ in range(LONG_DRAWS // BATCH):
        sums = rng.standard_normal((BATCH, LONG, 20), dtype=np.float32).cumsum(axis=1)
        squares = (sums[:, :-1] - share * sums[:, -1:]) ** 2 / (LONG * share * (1 - share))
        wald = squares.cumsum(axis=2)
        largest.append([wald[:, regime - 1 : LONG - regime].max(axis=1) for regime in regimes])
    for trim, values in zip(TRIMS, np.concatenate(largest, axis=1), strict=True):
        for q in (2, 3, 5, 8, 13, 20):
            if q < trim * LONG / 4:
                # Allow for the variance, which the test has to estimate.
                df = LONG - 2 * q
                wald = values[:, q - 1] * df / rng.chisquare(df, LONG_DRAWS)
                yield SupWaldNull(size=LONG, coefficients=q, trim=trim), wald
