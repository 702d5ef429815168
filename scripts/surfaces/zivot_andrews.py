"""Zivot-Andrews on Gaussian walks of up to 2,000 points."""

from itertools import product

import numpy as np

from scripts.surfaces.designs import Draws, lag_cells, walks, with_lags
from simstudy.methods.hypothesis.unit_root.zivot_andrews import MAX_TRIM, ZivotAndrews

SEED = 1992
TRIMS = (0.0, 0.05, 0.1, 0.22, 0.28, MAX_TRIM)


def simulate() -> Draws:
    rng = np.random.default_rng(SEED)
    choices = list(product(ZivotAndrews.trends, (0, *ZivotAndrews.searches)))
    for lags, df, count in lag_cells(3500):
        # The usual trim everywhere, and others on fewer walks.
        others = TRIMS if lags == 0 else [float(rng.choice(TRIMS))]
        for trim in 0.15, *others:
            tests = [ZivotAndrews(trend=trend, lags=rule, trim=trim) for trend, rule in choices]
            rows = walks(rng, count if trim == 0.15 else count // 3, df + 2 * lags + 6)
            yield from with_lags(tests, lags, df, rows)
