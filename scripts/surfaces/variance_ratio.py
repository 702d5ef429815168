"""The variance ratio on Gaussian walks of up to 2,000 points."""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.special import ndtri

from scripts.surfaces.designs import Draws, draws, walks
from simstudy.methods.hypothesis.unit_root.variance_ratio import VarianceRatio

SEED = 1989
LAGS = (2, 3, 4, 6, 10, 20, 50)
STEPS_PER_LAG = (2, 2.5, 3, 4, 5, 7, 10, 15, 25, 40, 100, 300)


def simulate() -> Draws:
    rng, tests = np.random.default_rng(SEED), [VarianceRatio(), VarianceRatio(robust=False)]
    normal = ndtri((np.arange(2_000_000) + 0.5) / 2_000_000)
    for test in tests:
        yield test.null(100).limit(), normal
    for lags, ratio in product(LAGS, STEPS_PER_LAG):
        if (n := round(lags * ratio) + 1) <= 2001:
            rows = walks(rng, 40_000 if n < 200 else 15_000, n)
            yield from draws([replace(test, lags=lags) for test in tests], rows)
