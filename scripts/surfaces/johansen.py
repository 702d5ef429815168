"""Johansen's statistics for rank 0 on independent Gaussian walks. Takes seven minutes."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.multivariate.johansen import Johansen
from simstudy.methods.multivariate.nulls import JOHANSEN_LAGGED, JOHANSEN_TERMS, JohansenNull

SEED = 1991
TRENDS = (1, 2, 3, 4, 5, 6, 8, 11, 16)
DESIGN = [
    (m, lags)
    for m in TRENDS
    for lags in sorted({0, 1, 2, 3, 4, 7, 12, 24, min(JOHANSEN_LAGGED // m, 75)})
    if m * lags <= JOHANSEN_LAGGED
]
LAWS = [*product(JOHANSEN_TERMS, [False]), ("c", True), ("ct", True)]
COSTLY = 100
DRIFT = 20
"""In standard deviations of a step: enough that more would make no difference."""
BATCH = 500


def simulate() -> Iterator[tuple[JohansenNull, Floats]]:
    for m, lags in DESIGN:
        regressors = m * (lags + 1)
        ratios = (0.5, 1, 2, 4, 10) if lags else (1, 2, 3, 5, 8, 15, 30, 80)
        if regressors > COSTLY:
            ratios = (0.2, 0.6, 1.5, 5)
        for df in sorted({m + 3, *(max(round(r * (regressors + 4)), m + 3) for r in ratios)}):
            yield from simulate_cell(m, lags, df)


def simulate_cell(m: int, lags: int, df: int) -> Iterator[tuple[JohansenNull, Floats]]:
    rng, shortest = np.random.default_rng([SEED, m, lags, df]), df + (m + 1) * (lags + 1)
    # The surfaces without lags also fix the limit of the others, so they get more draws.
    draws = {1: 20_000, 2: 20_000, 3: 15_000, 4: 5000, 5: 3000, 6: 2000}.get(m, 1000)
    draws = draws * 4 if lags == 0 else draws // 2 if lags > 4 else draws
    if lags > 12:
        draws = min(draws, 1000 if m * (lags + 1) > COSTLY else 2000)
    found: dict[tuple[str, bool], list] = {law: [] for law in LAWS}
    for _ in range(draws // BATCH):
        walks = rng.standard_normal((BATCH, shortest + 2, m)).cumsum(axis=1)
        for trend, drift in LAWS:
            free, restricted = JOHANSEN_TERMS[trend]
            n = shortest + free + restricted
            y = walks[:, :n].copy()
            if drift:
                y[:, :, 0] += DRIFT * np.arange(n) ** free / n ** (free - 1)
            found[trend, drift].append(Johansen(lags=lags, trend=trend).statistics(y))
    for ((trend, drift), batches), statistic in product(found.items(), ("trace", "max")):
        null = JohansenNull(
            size=df, statistic=statistic, trend=trend, drift=drift, trends=m, lags=lags
        )
        yield null, np.concatenate([batch[statistic][:, 0] for batch in batches])
