"""SADF and GSADF on Gaussian walks of up to 2,000 points. Takes a minute or two."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.breaks.bubbles import largest_adf
from simstudy.methods.hypothesis.breaks.nulls import BubbleNull

SEED = 2015
DESIGN = [
    *product([0], (3, 4, 6, 9, 14, 25, 45, 100, 300), (1.05, 1.3, 2, 3, 5, 8, 14, 25, 50, 100)),
    *product((1, 2, 4, 7, 12), (3, 5, 9, 18, 45), (1.1, 1.8, 3, 5, 9, 20, 60)),
]
"""The lags, the smallest window's degrees of freedom, and the sample's length over the window's."""
LONGEST, FEWEST_DRAWS, MOST_DRAWS = 2000, 2000, 30_000
WORK = 4e9  # for each cell, in updates of one entry of a window's factor


def simulate() -> Iterator[tuple[BubbleNull, Floats]]:
    for (lags, df, ratio), every_start in product(DESIGN, (False, True)):
        window = df + lags + 2
        m = max(int(ratio * window), window + 1)
        work = (lags + 3) ** 2 * m * (m / 2 if every_start else 32)
        draws = int(min(WORK / work / (3 if lags else 1), MOST_DRAWS))
        if m <= LONGEST and draws >= (FEWEST_DRAWS if lags else 0):
            rng = np.random.default_rng([SEED, lags, df, m, every_start])
            shape = max(draws, FEWEST_DRAWS), m + lags + 1
            found = largest_adf.on_batch(
                rng.standard_normal(shape).cumsum(axis=1), lags, window, every_start
            )
            null = BubbleNull(size=df, every_start=every_start, share=window / m, lags=lags)
            yield null, found["statistic"]
