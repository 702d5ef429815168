"""The size of the modified Diebold-Mariano test, beside the table of its authors."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Figure
from simstudy import methods

# Harvey, Leybourne and Newbold (1997), Table 1: percent size at 10%, from 10,000 replications.
LENGTHS = (8, 16, 32, 64, 128)
PUBLISHED = {
    1: (8.4, 9.6, 9.7, 10.1, 9.9),
    2: (16.4, 14.2, 12.2, 11.2, 10.8),
    3: (18.1, 18.5, 14.3, 12.2, 10.7),
    5: (12.9, 19.9, 17.8, 14.9, 12.2),
}
OURS, THEIRS = 40_000, 10_000


def measure() -> Iterator[Figure]:
    rng, gaps = np.random.default_rng(), []
    for h, row in PUBLISHED.items():
        for n, percent in zip(LENGTHS, row, strict=True):
            test = methods.DieboldMariano(h, level=0.1, variance="rectangular")
            rate = test(rng.normal(size=(OURS, n, 2)))["reject"].mean()
            error = np.sqrt(rate * (1 - rate) * (1 / OURS + 1 / THEIRS))
            gaps.append(abs(rate - percent / 100) / error)
    name = f"DieboldMariano beside {len(gaps)} published sizes: largest gap, in standard errors"
    yield Figure(name, max(gaps), at_most=4)
