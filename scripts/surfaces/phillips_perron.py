"""Phillips-Perron with other long-run variances than Bartlett's, on walks of up to 900 points."""

from itertools import product

import numpy as np

from scripts.surfaces.designs import Draws, other_long_runs
from simstudy.methods.hypothesis.unit_root.phillips_perron import PhillipsPerron
from simstudy.numerics.sums import TREND_TERMS

SEED = 1988


def simulate() -> Draws:
    choices = product(TREND_TERMS, ("tau", "rho"))
    tests = [PhillipsPerron(trend=trend, statistic=statistic) for trend, statistic in choices]
    return other_long_runs(tests, np.random.default_rng(SEED), summed=True)
