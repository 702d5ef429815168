"""Phillips-Perron with its other long-run variances, on walks of up to 1,600 points."""

from dataclasses import replace
from itertools import product

import numpy as np

from scripts.surfaces.designs import Draws, draws, other_long_runs, walks
from simstudy.methods.hypothesis.unit_root.phillips_perron import PhillipsPerron
from simstudy.numerics.conventions import KERNELS, TREND_TERMS

SEED = 1988
TESTS = [
    PhillipsPerron(trend=trend, statistic=statistic)
    for trend, statistic in product(TREND_TERMS, ("tau", "rho"))
]


def simulate() -> Draws:
    yield from other_long_runs(TESTS, np.random.default_rng(SEED), summed=True)
    yield from at_default_lags()


def at_default_lags() -> Draws:
    """Long series, where the lags are a smaller share than elsewhere in the design."""
    rng = np.random.default_rng([SEED, 1])
    for count, n in (6000, 400), (5000, 800), (3000, 1600):
        rows = walks(rng, count, n)
        for kernel, prewhiten in product(KERNELS, (False, True)):
            if kernel != "bartlett" or prewhiten:
                tests = [replace(test, kernel=kernel, prewhiten=prewhiten) for test in TESTS]
                yield from draws(tests, rows)
