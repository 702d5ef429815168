"""The unit-root studies beside their published tables, at the tables' replication counts or more.

statsmodels, on series drawn without simstudy, checks every published KPSS size that differs from
ours, and plain NumPy every power of Stock's. Where they side with us, the fault is not simstudy's.
"""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from statsmodels.tsa.stattools import kpss

from benchmarks.harness import Figure
from simstudy.cli.locate import load

CHECKS = 20_000


def independent_kpss_size(cell) -> float:
    series = lfilter([1], [1, -cell.rho], np.random.default_rng().normal(size=(CHECKS, cell.n)))
    lags = int(int(cell.method.removeprefix("l")) * (cell.n / 100) ** 0.25)
    with warnings.catch_warnings(record=True):  # statsmodels warns of each p-value that it clips
        found = [kpss(y, cell.trend, lags) for y in series]
    return np.mean([statistic > critical["5%"] for statistic, _, _, critical in found])


def independent_dfgls_bic(phi: float, theta: float) -> np.ndarray:
    """DF-GLS with a trend and 3 to 8 lags by BIC, on 100 points of which the first is zero."""
    shocks = np.random.default_rng().normal(size=(100, CHECKS // 2))
    shocks[0] = 0
    y, terms = lfilter([1, theta], [1, -phi], shocks, axis=0), np.vander(np.arange(100.0), 2)
    quasi = [lfilter([1, 13.5 / 100 - 1], 1, part, axis=0) for part in (terms, y)]
    by_ols, by_gls = (y - terms @ np.linalg.lstsq(*pair)[0] for pair in ((terms, y), quasi))

    def factor(x: np.ndarray, lags: int, first: int) -> np.ndarray:
        steps = np.diff(x, axis=0)
        lagged = [steps[first - j : -j] for j in range(1, lags + 1)]
        return np.linalg.qr(np.transpose([*lagged, x[first:-1], steps[first:]]), mode="r")

    criteria, ratios = [], []
    for lags in range(3, 9):
        criteria.append(91 * np.log(factor(by_ols, lags, 8)[:, -1, -1] ** 2) + lags * np.log(91))
        r = factor(by_gls, lags, lags)
        deviation = np.abs(r[:, -1, -1]) / np.sqrt(98 - 2 * lags)
        ratios.append(np.sign(r[:, -2, -2]) * r[:, -2, -1] / deviation)
    return np.choose(np.argmin(criteria, axis=0), ratios)


def not_noted(name: str, replicates: int) -> tuple[Figure, pd.DataFrame]:
    results = load(name).run(replicates=replicates, quiet=True)
    differing = results.comparison().query("verdict == 'differs'")
    figure = Figure(
        f"{name}: values that differ, and are not noted as such",
        (differing["note"] == "").sum(),
        at_most=0,
        form="{:.0f}",
        detail=results.verdicts()["detail"].iloc[0],
    )
    return figure, differing


def against_stock() -> Iterator[Figure]:
    figure, differing = not_noted("unit_root_ma", 5000)
    yield figure
    checked = "measure == 'power' and method == 'dfgls_bic' and first == 'zero'"
    for cell in differing.query(checked).itertuples():
        critical = np.quantile(independent_dfgls_bic(1, cell.theta), 0.05)
        theirs = (independent_dfgls_bic(cell.phi, cell.theta) < critical).mean()
        yield Figure(
            f"Power of DF-GLS, phi = {cell.phi}, theta = {cell.theta}: z from NumPy",
            (cell.estimate - theirs) / (cell.mcse * np.sqrt(1.5)),  # it has twice the series
            at_least=-3.5,
            at_most=3.5,
            form="{:.1f}",
            detail=f"ours {cell.estimate:.3f}, NumPy {theirs:.3f}, published {cell.published:.2f}",
        )


def measure() -> Iterator[Figure]:
    yield from against_stock()
    for name, replicates in ("dickey_fuller", 50_000), ("dickey_fuller_power", 10_000):
        results = load(name).run(replicates=replicates, quiet=True)
        differ = (results.comparison()["verdict"] == "differs").sum()
        detail = results.verdicts()["detail"].iloc[0]
        yield Figure(f"{name}: values that differ", differ, at_most=0, form="{:.0f}", detail=detail)

    figure, differing = not_noted("kpss_size", 20_000)
    yield figure
    for cell in differing.itertuples():
        theirs = independent_kpss_size(cell)
        yield Figure(
            f"KPSS {cell.trend} {cell.method}, rho = {cell.rho}, n = {cell.n}: z from statsmodels",
            (cell.estimate - theirs) / np.hypot(cell.mcse, (theirs * (1 - theirs) / CHECKS) ** 0.5),
            at_least=-3.5,
            at_most=3.5,
            form="{:.1f}",
            detail=f"ours {cell.estimate:.4f}, statsmodels {theirs:.4f}, "
            f"published {cell.published:.3f}",
        )
