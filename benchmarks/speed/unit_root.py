"""Each test and identification tool beside its fastest peer, alone and in batches."""

import math
import warnings
from collections.abc import Iterator

import numpy as np
import tsecon
from arch import unitroot
from scipy import stats
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.tsa import stattools
from statsmodels.tsa.ar_model import AutoReg

from benchmarks.harness import (
    Figure,
    design_walks,
    per_series_batched,
    per_series_looped,
    seconds,
    speedup,
)
from simstudy import methods as m

LENGTHS = (20, 1000, 100_000)


def lags_for(y) -> int:
    return min(int(10 * math.log10(len(y))), len(y) // 2 - 1)


def arch_adf(y):
    return unitroot.ADF(y).pvalue


def statsmodels_adf(y):
    return stattools.adfuller(y)


def arch_kpss(y):
    return unitroot.KPSS(y).pvalue


def ar_with_errors(y):
    return AutoReg(y, 2).fit().bse


# For each method: how to make ours for a series, the floor on the design's walks, and its peers.
RACES = {
    "ADF": (lambda y: m.ADF(), 50, {"arch": arch_adf, "statsmodels": statsmodels_adf}),
    "KPSS": (lambda y: m.KPSS(), 8, {"statsmodels": stattools.kpss, "arch": arch_kpss}),
    "Phillips-Perron": (
        lambda y: m.PhillipsPerron(),
        20,
        {"arch": lambda y: unitroot.PhillipsPerron(y).pvalue},
    ),
    "DF-GLS": (lambda y: m.DFGLS(), 20, {"arch": lambda y: unitroot.DFGLS(y).pvalue}),
    "Joint verdict": (
        lambda y: m.JointVerdict(),
        1,
        {"arch and statsmodels": lambda y: (arch_adf(y), stattools.kpss(y))},
    ),
    "Drift test": (
        lambda y: m.DriftTest(),
        1,
        {"scipy": lambda y: stats.ttest_1samp(np.diff(y), 0)},
    ),
    "Ljung-Box": (lambda y: m.LjungBox(10), 1, {"statsmodels": lambda y: acorr_ljungbox(y, [10])}),
    "ACF with bands": (
        lambda y: m.ACF(lags_for(y)),
        1,
        {"statsmodels": lambda y: stattools.acf(y, nlags=lags_for(y), alpha=0.05)},
    ),
    "PACF with bands": (
        lambda y: m.PACF(lags_for(y)),
        1,
        {
            f"statsmodels {way}": lambda y, way=way: stattools.pacf(y, lags_for(y), way, alpha=0.05)
            for way in ("ywm", "ldb")
        },
    ),
    "AR(2)": (lambda y: m.AR(2), 1, {"statsmodels": ar_with_errors}),
}


# The same work in tsecon, which is compiled, and the floor against it in batches.
TSECON = {
    "ADF": (tsecon.adf, 30),
    "KPSS": (tsecon.kpss, 6),
    "Phillips-Perron": (tsecon.phillips_perron, 6),
    "DF-GLS": (tsecon.dfgls, 20),
    "Joint verdict": (lambda y: (tsecon.adf(y), tsecon.kpss(y)), 20),
    "Ljung-Box": (lambda y: tsecon.ljung_box(y, 10), 8),
}
NEWER = {
    "Ng-Perron": (m.NgPerron(), 20, {"tsecon": tsecon.ng_perron}),
    "Zivot-Andrews": (
        m.ZivotAndrews(),
        20,
        {"tsecon": tsecon.zivot_andrews, "arch": lambda y: unitroot.ZivotAndrews(y).pvalue},
    ),
    "Variance ratio": (m.VarianceRatio(), 20, {"arch": lambda y: unitroot.VarianceRatio(y).pvalue}),
}


def walks(count: int, n: int) -> np.ndarray:
    return np.random.default_rng().normal(size=(count, n)).cumsum(axis=1)


def each(call, rows: np.ndarray, repeats: int = 3) -> float:
    return seconds(lambda: [call(y) for y in rows], repeats) / len(rows)


def on_design_walks() -> Iterator[Figure]:
    batches = design_walks(256)
    for name, (make, floor, peers) in RACES.items():
        ours = per_series_batched(lambda rows, make=make: make(rows[0])(rows), batches)
        theirs = {peer: per_series_looped(call, batches, 5) for peer, call in peers.items()}
        if name == "Drift test":  # the only peer that takes a batch
            theirs["scipy, batched"] = per_series_batched(
                lambda rows: stats.ttest_1samp(np.diff(rows), 0, axis=1), batches
            )
        if name in TSECON:
            yield speedup(f"{name}, batches, over the peers in Python", ours, theirs, floor)
            call, floor = TSECON[name]
            theirs["tsecon"] = per_series_looped(call, batches, 20)
        yield speedup(f"{name}, batches of the design's walks", ours, theirs, floor)


def on_one_series(n: int) -> Iterator[Figure]:
    rows, long, leads = walks(max(1, min(30, 5000 // n)), n), n > 10_000, {}
    for name, (make, _, peers) in RACES.items():
        # On a long series these two take many times as long as the other peer.
        slow = (
            {"ADF": "statsmodels", "PACF with bands": "statsmodels ldb"}.get(name) if long else ""
        )
        repeats, ours = 1 if long else 3, each(make(rows[0]), rows)
        theirs = {who: each(call, rows, repeats) for who, call in peers.items() if who != slow}
        leads[name] = min(theirs.values()) / ours
        # At 1,000 points its lag search is already no faster than that of arch.
        if name in TSECON and not (long and name in ("ADF", "DF-GLS", "Joint verdict")):
            theirs["tsecon"] = each(TSECON[name][0], rows, repeats)
        # Python's own overhead is more than all of tsecon's time for a very short series.
        yield speedup(f"{name}, one series of {n:,}", ours, theirs, 0 if n < 100 else 1)
    least = min(leads, key=leads.get)
    name = f"One series of {n:,}: the least lead over the peers in Python"
    yield Figure(name, leads[least], at_least=1, form="{:.1f}x", detail=least)


def newer_tests() -> Iterator[Figure]:
    rows = walks(1024, 200)
    for name, (test, floor, peers) in NEWER.items():
        theirs = {who: per_series_looped(call, [rows], 30) for who, call in peers.items()}
        yield speedup(
            f"{name}, batches at n = 200", per_series_batched(test, [rows]), theirs, floor
        )
        yield speedup(f"{name}, one series of 200", each(test, rows[:30]), theirs)


def growth() -> Iterator[Figure]:
    """Ten times the points bring 1.8 times the lags, and a search takes their product."""
    short, long = walks(100, 2000), walks(10, 20_000)
    for test in m.NgPerron(), m.PointOptimal(), m.ZivotAndrews(), m.VarianceRatio():
        before, after = (per_series_batched(test, [rows]) for rows in (short, long))
        yield Figure(
            f"{type(test).__name__}: time at n = 20,000 over that at 2,000",
            after / before,
            at_most=25,
            form="{:.1f}",
            detail=f"ms: {1000 * before:.3g}, {1000 * after:.3g}",
        )


def measure() -> Iterator[Figure]:
    with warnings.catch_warnings(record=True):  # statsmodels warns of each p-value that it clips
        warnings.simplefilter("ignore")
        figures = [*on_design_walks(), *(figure for n in LENGTHS for figure in on_one_series(n))]
    yield from figures
    yield from newer_tests()
    yield from growth()
