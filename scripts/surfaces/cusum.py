"""CUSUM on independent normal recursive residuals. Takes ten seconds."""

from collections.abc import Iterator

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.breaks.cusum import largest_sum
from simstudy.methods.hypothesis.breaks.nulls import CusumNull

SEED = 1975
SIZES = (4, 5, 6, 8, 11, 15, 22, 32, 50, 80, 150, 300, 800, 2500)
BATCH = 2000


def simulate() -> Iterator[tuple[CusumNull, Floats]]:
    for size in SIZES:
        rng, ones = np.random.default_rng([SEED, size]), np.ones((BATCH, size + 1, 1))
        draws = [
            largest_sum.on_batch((rng.standard_normal((BATCH, size + 1)), ones))["statistic"]
            for _ in range(50 if size <= 300 else 20)
        ]
        yield CusumNull(size=size), np.concatenate(draws)
