"""Ng-Perron, P_T, Zivot-Andrews, the variance ratio, and the older tests' newer options."""

import tracemalloc
from collections.abc import Iterator
from itertools import product

import numpy as np
import tsecon
from arch import unitroot
from scipy.signal import lfilter

from benchmarks.accuracy.unit_root import gap, size_range, with_lags
from benchmarks.harness import Figure
from simstudy import methods as m

SERIES = 20_000
TRENDS = ("c", "ct")
LEVELS = np.array([0.01, 0.05, 0.1])
LONG = 1000  # the length that stands for the limit
ASSUMED_REPLICATES = 5000  # of the published tables, whose own numbers are not known

# Elliott, Rothenberg and Stock (1996), Table 1; Ng and Perron (2001), Table 1; Zivot and Andrews
# (1992), Tables 2 to 4. For each test, output and trend: the 1%, 5% and 10% points by length.
PUBLISHED = {
    (m.PointOptimal, "statistic", "c"): {
        50: (1.87, 2.97, 3.91), 100: (1.95, 3.11, 4.17),
        200: (1.91, 3.17, 4.33), LONG: (1.99, 3.26, 4.48),
    },
    (m.PointOptimal, "statistic", "ct"): {
        50: (4.22, 5.72, 6.77), 100: (4.26, 5.64, 6.79),
        200: (4.05, 5.66, 6.86), LONG: (3.96, 5.62, 6.89),
    },
    (m.DFGLS, "statistic", "ct"): {
        50: (-3.77, -3.19, -2.89), 100: (-3.58, -3.03, -2.74),
        200: (-3.46, -2.93, -2.64), LONG: (-3.48, -2.89, -2.57),
    },
    (m.NgPerron, "mza", "c"): {LONG: (-13.8, -8.1, -5.7)},
    (m.NgPerron, "mzt", "c"): {LONG: (-2.58, -1.98, -1.62)},
    (m.NgPerron, "msb", "c"): {LONG: (0.174, 0.233, 0.275)},
    (m.NgPerron, "mpt", "c"): {LONG: (1.78, 3.17, 4.45)},
    (m.NgPerron, "mza", "ct"): {LONG: (-23.8, -17.3, -14.2)},
    (m.NgPerron, "mzt", "ct"): {LONG: (-3.42, -2.91, -2.62)},
    (m.NgPerron, "msb", "ct"): {LONG: (0.143, 0.168, 0.185)},
    (m.NgPerron, "mpt", "ct"): {LONG: (4.03, 5.48, 6.67)},
    (m.ZivotAndrews, "statistic", "c"): {LONG: (-5.34, -4.80, -4.58)},
    (m.ZivotAndrews, "statistic", "t"): {LONG: (-4.93, -4.42, -4.11)},
    (m.ZivotAndrews, "statistic", "ct"): {LONG: (-5.57, -5.08, -4.82)},
}  # fmt: skip


def walks(count: int, n: int) -> np.ndarray:
    return np.random.default_rng().normal(size=(count, n)).cumsum(axis=1)


def against_peers() -> Iterator[Figure]:
    rng = np.random.default_rng()
    series = [
        lfilter([1, theta], [1, -rho], rng.normal(size=n))
        for n, rho, theta in product((120, 200, 500), (0.5, 0.9, 1), (-0.8, 0, 0.5))
    ]
    pairs, names = [], ("mza", "mzt", "msb", "mpt")
    for y, trend in product(series, TRENDS):
        ours, theirs = m.NgPerron(trend=trend)(y), tsecon.ng_perron(y, trend=trend)
        pairs += [(ours["lags"], theirs["used_lag"]), *((ours[k] / theirs[k], 1) for k in names)]
    yield gap("NgPerron and its lags: relative gap from tsecon", pairs)

    pairs = []
    for y, trend in product(series, m.ZivotAndrews.trends):
        theirs = tsecon.zivot_andrews(y, regression=trend)
        pairs.append((with_lags(m.ZivotAndrews(trend=trend)(y)), (theirs["stat"], theirs["lags"])))
    yield gap("ZivotAndrews and its lags: gap from tsecon", pairs)

    pairs = [
        (m.VarianceRatio(q, robust=r)(y)["statistic"], unitroot.VarianceRatio(y, q, robust=r).stat)
        for y, q, r in product(series, (2, 4, 16), (False, True))
    ]
    yield gap("VarianceRatio: gap from arch", pairs)


def sizes(n: int) -> Iterator[Figure]:
    rows = walks(SERIES if n > 100 else 3 * SERIES, n + 1)
    noise, rows = np.diff(rows), rows[:, :n].copy()
    estimators = [
        {"kernel": "parzen"},
        {"lags": "andrews"},
        {"lags": "newey-west", "prewhiten": True},
        {"kernel": "qs", "lags": "andrews"},
    ]
    searches = [{"lags": "maic"}, {"lags": "bic", "min_lags": 3, "max_lags": 8}]
    families = {
        "NgPerron": [m.NgPerron(trend=t, **o) for t in TRENDS for o in ({}, {"lags": 0})],
        "PointOptimal": [m.PointOptimal(trend=t, **o) for t in TRENDS for o in ({}, {"lags": 0})],
        "ZivotAndrews": [m.ZivotAndrews(trend=trend) for trend in m.ZivotAndrews.trends],
        "VarianceRatio": [m.VarianceRatio(q, robust=r) for q in (2, 8) for r in (False, True)],
        "MAIC, and min_lags": [
            test(trend=t, **o) for test in (m.ADF, m.DFGLS) for t in TRENDS for o in searches
        ],
        "cbar = -20": [test(cbar=-20) for test in (m.DFGLS, m.NgPerron, m.PointOptimal)],
        "PhillipsPerron, other variances": [m.PhillipsPerron(**o) for o in estimators],
        "KPSS, other variances": [m.KPSS(**o) for o in estimators],
    }
    for name, tests in families.items():
        found = [test(rows if test.null_differences else noise)["reject"].mean() for test in tests]
        yield size_range(f"{name}, n = {n}", found)


def by_other_means(test: type, output: str, trend: str, rows: np.ndarray) -> tuple[str, np.ndarray]:
    """A second implementation's statistics."""
    if test is m.DFGLS:
        return "tsecon", np.array([tsecon.dfgls(y, trend, 0)["statistic"] for y in rows])
    if test is m.NgPerron:
        return "tsecon", np.array([tsecon.ng_perron(y, trend, 0)[output] for y in rows])
    if test is m.ZivotAndrews:
        found = [tsecon.zivot_andrews(y, trend, autolag=None, lags=0) for y in rows[:1000]]
        return "tsecon on 1,000", np.array([one["stat"] for one in found])
    n, squares = rows.shape[1], []
    root = 1 + {"c": -7, "ct": -13.5}[trend] / n
    for a in root, 1:
        terms = lfilter([1, -a], 1, np.vander(np.arange(1.0, n + 1), len(trend)), axis=0)
        squares.append(np.linalg.lstsq(terms, lfilter([1, -a], 1, rows).T)[1])
    variance = np.diff(rows).var(axis=1)
    return "NumPy, over the steps' variance,", (squares[0] - root * squares[1]) / variance


def published_values() -> Iterator[Figure]:
    """A published point is reproduced if our statistic falls below it as often as it should."""
    rows = {n: walks(SERIES, n) for n in (50, 100, 200, LONG)}
    error = np.sqrt(LEVELS * (1 - LEVELS) * (1 / SERIES + 1 / ASSUMED_REPLICATES))
    agreeing, pairs = 0, []
    for (test, output, trend), table in PUBLISHED.items():
        for n, points in table.items():
            ours = test(trend=trend, lags=0)(rows[n])[output]
            far = np.abs((ours[:, None] < points).mean(axis=0) - LEVELS) > 3 * error
            agreeing += (~far).sum()
            if far.any():
                who, theirs = by_other_means(test, output, trend, rows[n])
                if test is not m.PointOptimal:  # whose table has another variance
                    pairs.append((ours[: len(theirs)] / theirs, 1))
            for level, point in zip(LEVELS[far], np.array(points)[far], strict=True):
                yield Figure(
                    f"{test.__name__} {output}, {trend}, n = {n}: our {level:.0%} point",
                    np.quantile(ours, level),
                    detail=f"published {point}; {who} gives {np.quantile(theirs, level):.3g}",
                )
    total = 3 * sum(map(len, PUBLISHED.values()))
    name = f"Published critical values within three errors, of {total}"
    yield Figure(name, agreeing, form="{:.0f}")
    if pairs:
        yield gap("Where the others are not, our statistics' relative gap from tsecon", pairs)


def memory() -> Iterator[Figure]:
    for test in m.NgPerron(), m.PointOptimal(), m.ZivotAndrews(), m.VarianceRatio():
        peaks = []
        for y in walks(1, 2000)[0], walks(1, 20_000)[0]:
            test(y)
            tracemalloc.start()
            test(y)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        name = f"{type(test).__name__}: memory at n = 20,000 over that at 2,000"
        yield Figure(name, peaks[1] / peaks[0], at_most=20, detail=f"bytes: {peaks}")


def measure() -> Iterator[Figure]:
    yield from against_peers()
    for n in 30, 75, 500:
        yield from sizes(n)
    yield from published_values()
    yield from memory()
