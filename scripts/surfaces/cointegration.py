"""Engle-Granger and Phillips-Ouliaris on independent Gaussian walks. Takes three minutes."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.multivariate.nulls import ResidualNull
from simstudy.methods.multivariate.residual_tests import engle_granger, phillips_ouliaris
from simstudy.numerics.conventions import TREND_TERMS

SEED = 1987
SERIES = {2: 6000, 3: 4000, 4: 3000, 6: 2000, 10: 1500, 16: 1500}
"""The draws for each number of series."""
DESIGN = [
    *product([0], (5, 7, 10, 15, 22, 33, 50, 90, 170, 400, 1000)),
    *product((1, 2, 3, 4, 7, 10, 15, 24), (5, 10, 20, 40, 90, 300)),
    (50, 60),
    (50, 400),
]
"""Pairs of lags and degrees of freedom."""
AUTOMATIC = (5, 6, 8, 11, 14, 18, 22, 27, 33, 42, 55, 70, 82, 100, 130, 180, 250, 300, 500, 1000)
"""The degrees of freedom for the automatic bandwidth, whose distribution is less smooth."""
BATCH = 500


def simulate() -> Iterator[tuple[ResidualNull, Floats]]:
    for (k, draws), (lags, df) in product(SERIES.items(), DESIGN):
        # The surfaces without lags also fix the limit of the others, so they get more draws.
        yield from simulate_cell(k, lags, df, "fixed", draws if lags else 6 * draws)
    for (k, draws), df in product(SERIES.items(), AUTOMATIC):
        yield from simulate_cell(k, 0, df, "auto", 5 * draws)


def simulate_cell(
    k: int, lags: int, df: int, bandwidth: str, draws: int
) -> Iterator[tuple[ResidualNull, Floats]]:
    rng = np.random.default_rng([SEED, k, lags, df])
    batches = [run_tests(rng, k, lags, df, bandwidth) for _ in range(draws // BATCH)]
    for test, trend, search in batches[0]:
        null = ResidualNull(size=df, test=test, trend=trend, series=k, search=search, lags=lags)
        yield null, np.concatenate([batch[test, trend, search] for batch in batches])


def run_tests(
    rng: np.random.Generator, k: int, lags: int, df: int, search: str
) -> dict[tuple, Floats]:
    """Each test on as much of the same walks as leaves it `df` degrees of freedom."""
    walks, found = rng.standard_normal((BATCH, df + k + 2 * lags + 3, k)).cumsum(axis=1), {}
    for trend, terms in TREND_TERMS.items():
        n = df + k + terms + 1
        if search != "auto":
            for name in ("fixed", "aic", "bic", "t-stat") if lags else ("fixed",):
                outputs = engle_granger.on_batch(walks[:, : n + 2 * lags], trend, lags, name)
                found["adf", trend, name] = outputs["statistic"]
        for test in ("tau", "rho") if search == "auto" or lags <= df else ():
            how = test == "tau", search == "auto", float(lags)
            outputs = phillips_ouliaris.on_batch(walks[:, :n], trend, *how)
            found[test, trend, search] = outputs["statistic"]
    return found
