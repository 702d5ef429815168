"""CUSUM on independent normal recursive residuals. Takes ten seconds."""

from collections.abc import Iterator

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.breaks.cusum import cusum
from simstudy.methods.hypothesis.breaks.nulls import CusumNull
from simstudy.methods.hypothesis.surfaces import ENDLESS

SEED = 1975
SIZES = (4, 5, 6, 8, 11, 15, 22, 32, 50, 80, 150, 300, 800, 2500)
BATCH = 2000


def simulate() -> Iterator[tuple[CusumNull, Floats]]:
    for size in SIZES:
        rng, ones = np.random.default_rng([SEED, size]), np.ones((BATCH, size + 1, 1))
        draws = [
            cusum.on_batch((rng.standard_normal((BATCH, size + 1)), ones))["statistic"]
            for _ in range(50 if size <= 300 else 20)
        ]
        yield CusumNull(size=size), np.concatenate(draws)
    yield CusumNull(size=ENDLESS), np.concatenate([in_the_limit(rng) for _ in range(100)])


def in_the_limit(rng: np.random.Generator, steps: int = 400) -> Floats:
    """The supremum for a Brownian motion, from a walk and Siegmund's allowance for its gaps."""
    sums = np.abs(rng.standard_normal((BATCH, steps)).cumsum(axis=1)) + 0.5826
    return (sums / (1 + 2 * np.arange(1, steps + 1) / steps)).max(axis=1) / steps**0.5
