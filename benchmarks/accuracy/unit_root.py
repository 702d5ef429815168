"""The tests and identification tools beside statsmodels, arch, R and their own null hypotheses."""

import warnings
from collections.abc import Iterator
from itertools import product

import numpy as np
from arch import unitroot
from scipy import stats
from scipy.signal import lfilter
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.tsa import stattools
from statsmodels.tsa.adfvalues import mackinnoncrit

from benchmarks.harness import Figure, design_walks
from simstudy import methods as m
from tests.reference import r_fits

TRENDS = ("n", "c", "ct")
WALKS = 50_000


def gap(name: str, pairs: list) -> Figure:
    """The largest difference between ours and theirs. A different lag shows as 1 or more."""
    largest = np.max([np.abs(np.subtract(ours, theirs)).max() for ours, theirs in pairs])
    return Figure(name, largest, at_most=1e-8, form="{:.1e}", detail=f"{len(pairs):,} comparisons")


def size_range(name: str, sizes: list[float]) -> Figure:
    return Figure(
        f"{name}: the size furthest from 5%",
        max(sizes, key=lambda size: abs(size - 0.05)),
        at_least=0.04,
        at_most=0.06,
        form="{:.2%}",
        detail=f"{min(sizes):.2%} to {max(sizes):.2%} over {len(sizes)} cells",
    )


def with_lags(found: dict) -> tuple[float, int]:
    return found["statistic"], found["lags"]


def against_peers() -> Iterator[Figure]:
    rng = np.random.default_rng()
    series = [y for rows in design_walks(8) for y in rows]
    for n, rho, theta in product((25, 31, 50, 200), (0.5, 0.9, 1), (0, 0.5, 0.8)):
        series.append(lfilter([1, theta], [1, -rho], rng.normal(size=n)))

    pairs = []
    for y, trend, rule in product(series, TRENDS, ("aic", "bic", "t-stat")):
        statistic, _, lags, *_ = stattools.adfuller(y, regression=trend, autolag=rule)
        pairs.append(
            (with_lags(m.ADF(trend=trend, lags=rule, max_lags="schwert")(y)), (statistic, lags))
        )
    yield gap("ADF and its lags: gap from statsmodels", pairs)

    pairs = []
    for y, trend in product(series, TRENDS[1:]):
        statistic, _, lags, _ = stattools.kpss(y, trend)
        if lags < len(y) - 2:  # beyond, statsmodels' statistic no longer depends on the data
            pairs.append((with_lags(m.KPSS(trend=trend, lags="hobijn")(y)), (statistic, lags)))
    yield gap("KPSS and its lags: gap from statsmodels", pairs)

    for name, trends, options in [
        ("DFGLS", TRENDS[1:], {"max_lags": "schwert"}),
        ("PhillipsPerron", TRENDS, {}),
    ]:
        pairs = []
        for y, trend in product(series, trends):
            theirs = getattr(unitroot, name)(y, trend=trend)
            pairs.append(
                (with_lags(getattr(m, name)(trend=trend, **options)(y)), (theirs.stat, theirs.lags))
            )
        yield gap(f"{name} and its lags: gap from arch", pairs)

    pairs = []
    for y in series:
        pairs += [
            (m.ACF(10)(y)["acf"], stattools.acf(y, nlags=10)[1:]),
            (m.PACF(10)(y)["pacf"], stattools.pacf(y, 10, "ywm")[1:]),
            (m.LjungBox(10)(y)["statistic"], acorr_ljungbox(y, [10])["lb_stat"]),
        ]
    yield gap("ACF, PACF and Ljung-Box: gap from statsmodels", pairs)


def against_r() -> Iterator[Figure]:
    for test in m.ADF, m.KPSS:
        pairs = [
            (test(trend=trend, lags=4)(fit["y"])["statistic"], fit[key])
            for fit, trend in product(r_fits(), TRENDS[1:])
            if fit.get(key := f"{test.__name__.lower()}_{trend}_lags4") is not None
        ]
        yield gap(f"{test.__name__}: gap from R's urca", pairs)


def against_mackinnon() -> Figure:
    gaps = [
        m.ADF(trend=trend, lags=0).null(n).pvalue(mackinnoncrit(1, trend, n - 1), "lower")
        - (0.01, 0.05, 0.1)
        for trend, n in product(TRENDS, (20, 25, 50, 100, 500, 100_000))
    ]
    name = "P-values at MacKinnon's 1%, 5% and 10% points: largest error"
    return Figure(name, np.abs(gaps).max(), at_most=0.001, form="{:.4f}")


def under_the_null(n: int) -> Iterator[Figure]:
    walks = np.random.default_rng().normal(size=(WALKS, n)).cumsum(axis=1)
    rules = (0, "l4", "aic", "bic", "t-stat")
    families = {
        m.ADF: product(TRENDS, rules),
        m.DFGLS: product(TRENDS[1:], rules),
        m.PhillipsPerron: product(TRENDS, ("l4", "auto")),
    }
    for test, choices in families.items():
        found = [
            test(trend=trend, lags=lags, statistic=statistic)(walks)
            for (trend, lags), statistic in product(choices, ("tau", "rho"))
        ]
        name, sizes = f"{test.__name__}, n = {n}", [one["reject"].mean() for one in found]
        yield Figure(
            f"{name}: size with the default options",
            test()(walks)["reject"].mean(),
            at_least=0.045,
            at_most=0.055,
            form="{:.2%}",
            detail=f"{min(sizes):.2%} to {max(sizes):.2%} over {len(found)} sets of options",
        )
        yield Figure(
            f"{name}: p-values' largest distance from uniform",
            max(stats.kstest(one["pvalue"], "uniform").statistic for one in found),
            at_most=0.02,
            form="{:.3f}",
            detail=f"Kolmogorov's distance; sampling alone gives about {1.8 / WALKS**0.5:.3f}",
        )


def on_short_series() -> Iterator[Figure]:
    rng, sizes, powers = np.random.default_rng(), [], []
    for n in 20, 22, 25, 28, 30, 37, 50, 75, 120, 500:
        noise = rng.normal(size=(20_000, n))
        for trend in TRENDS:
            powers.append(m.KPSS(trend=trend)(noise.cumsum(axis=1))["reject"].mean())
            for lags in "auto", "hobijn", "l4", "l12", 0:
                sizes.append(m.KPSS(trend=trend, lags=lags)(noise)["reject"].mean())
    yield size_range("KPSS on white noise, every trend and lag rule, n = 20 to 500", sizes)
    yield Figure("KPSS on walks, default lags: the least power", min(powers), 0.3, form="{:.1%}")
    noise = rng.normal(size=(20_000, 20))
    power = m.ADF()(noise)["reject"].mean()
    yield Figure("ADF on white noise, n = 20: power", power, at_least=0.7, form="{:.1%}")
    yield size_range("ADF on walks, n = 20", [m.ADF()(noise.cumsum(axis=1))["reject"].mean()])


def measure() -> Iterator[Figure]:
    with warnings.catch_warnings(record=True):  # statsmodels warns of each p-value that it clips
        figures = list(against_peers())
    yield from figures
    yield from against_r()
    yield against_mackinnon()
    yield from on_short_series()
    for n in 25, 80:
        yield from under_the_null(n)
