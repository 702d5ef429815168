"""Simulate the Dickey-Fuller family under its null, and fit the surfaces that give p-values.

`python scripts/unit_root_surfaces.py` rewrites the package's surfaces.npz in about ten minutes on
one core, and prints how well each surface fits.
"""

import hashlib
from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.unit_root import regressions, surfaces
from simstudy.methods.hypothesis.unit_root.surfaces import SCORES, Null
from simstudy.numerics.lag_regression import FIXED, SEARCHES
from simstudy.numerics.sums import TREND_TERMS

SEED = 1976
DF = (1, 2, 3, 4, 6, 9, 14, 22, 35, 60, 120, 300, 800)
DESIGN = [
    *product([0], (1, 2, 3, 4, 5, 7, 10, 14, 20, 30, 45, 70, 120, 250, 500, 1000)),
    *product((1, 2, 3, 4, 6, 8, 11, 15, 22, 32, 48), DF),
    *product((5, 7, 9, 10), (1, 2, 3, 5, 8, 12, 18, 28)),  # the default search on short series
    *product([100], (2, 10, 50, 200, 1000, 3000, 10_000)),
    *product([71], (1, 4, 25, 120, 500, 2000)),
    *product((15, 27, 48), (2000, 8000)),
]
"""Pairs of lags and residual degrees of freedom."""
WIDE_BANDWIDTHS = [
    (lags, round(lags * ratio))
    for lags, ratio in product((5, 7, 12, 18, 27, 40, 65, 101), (0.99, 1.2, 1.6, 2.2, 3.3, 6, 15))
]
"""More pairs for Phillips-Perron alone, whose lags may be as many as the observations."""
BATCH = 2000


class Quantiles(NamedTuple):
    null: Null
    walks: int
    values: Floats


def simulate(lags: int, df: int, only_pp: bool = False) -> list[Quantiles]:
    """The quantiles of every test's statistics at these lags and degrees of freedom."""
    walks = (
        600_000 if lags == 0 else 60_000 if lags <= 15 or only_pp else 20_000 if lags < 50 else 6000
    )
    rng = np.random.default_rng([SEED, lags, df])
    draws = defaultdict(list)
    for _ in range(walks // BATCH):
        paths = rng.standard_normal((BATCH, df + 2 * lags + 4)).cumsum(axis=1)
        for (test, trend, search), found in run_tests(paths, lags, df, only_pp).items():
            draws[Null(test, trend, "tau", search, lags, df)].append(found.tau)
            draws[Null(test, trend, "rho", search, lags, df)].append(found.coefficient)
    return [
        Quantiles(null, walks, np.nanquantile(values, ndtr(SCORES), method="normal_unbiased"))
        for null, values in draws.items()
    ]


def run_tests(
    paths: Floats, lags: int, df: int, only_pp: bool
) -> dict[tuple[str, ...], regressions.Statistics]:
    """Each test on as much of the paths as leaves it `df` degrees of freedom."""
    found = {}
    for trend, terms in TREND_TERMS.items():
        if lags <= (n := df + 2 + terms) - 2:
            found["pp", trend, "fixed"] = regressions.phillips_perron(
                paths[:, :n].copy(), terms, lags
            )
        if only_pp:
            continue
        n = df + 2 * lags + 2
        long, short = paths[:, : n + terms].copy(), paths[:, :n].copy()
        for name, search in ({"fixed": FIXED} | (SEARCHES if lags else {})).items():
            found["adf", trend, name] = regressions.adf(long, terms, lags, search)
            if terms and n >= terms + 3:
                found["dfgls", trend, name] = regressions.dfgls(short, terms, lags, search)
    return found


def fit(cells: list[Quantiles], limit: Floats | None = None) -> Floats:
    """One family's coefficients by weighted least squares, with the limit held if it is given."""
    terms = np.array([surfaces.regressors(cell.null.lags, cell.null.df) for cell in cells])
    target = np.array([surfaces.straighten(cell.values, cell.null) for cell in cells])
    walks = np.array([[cell.walks] for cell in cells])
    # Cells with hardly any degrees of freedom are the least regular, and matter least.
    weight = np.sqrt(walks) * np.array([[min(1, cell.null.df / 4)] for cell in cells])
    if limit is None:
        return np.linalg.lstsq(weight * terms, weight * target)[0]
    rest = np.linalg.lstsq(weight * terms[:, 1:], weight * (target - limit))[0]
    return np.vstack([limit, rest])


def misfit(cell: Quantiles, coefficients: Floats) -> float:
    """The largest gap between the simulated distribution function and the fitted one."""
    fitted = np.sort(surfaces.regressors(cell.null.lags, cell.null.df) @ coefficients)
    z = np.interp(surfaces.straighten(cell.values, cell.null), fitted, SCORES)
    return np.abs(ndtr(z) - ndtr(SCORES)).max()


def write(cells: list[Quantiles]) -> None:
    families = defaultdict(list)
    for cell in cells:
        families[cell.null.family].append(cell)
    table = {}
    for family, members in families.items():
        # Lags leave the limit unchanged, and the surface without them has the most walks.
        plain = fit(families[members[0].null._replace(lags=0).family])
        table[family] = fit(members, plain[0]) if members[0].null.lags else plain
        gaps = [misfit(cell, table[family]) for cell in members]
        print(f"{family:22} gap: median {np.median(gaps):.4f}, largest {max(gaps):.4f}")
    path = Path(surfaces.__file__).with_name(surfaces.FILE)
    np.savez(path, **{family: values.astype(np.float32) for family, values in table.items()})
    print(f"Set CHECKSUM in surfaces.py to {hashlib.sha256(path.read_bytes()).hexdigest()[:12]}")


if __name__ == "__main__":
    runs = [simulate(*pair) for pair in DESIGN]
    runs += [simulate(*pair, only_pp=True) for pair in WIDE_BANDWIDTHS if pair not in DESIGN]
    write([cell for run in runs for cell in run])
