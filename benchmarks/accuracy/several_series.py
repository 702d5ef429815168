"""The tests for several series: their size, and Johansen's limits beside the published table."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from statsmodels.tsa.coint_tables import c_sja, c_sjt

from benchmarks.harness import Figure
from simstudy import dgp, methods, shipped
from simstudy.methods.multivariate.nulls import JohansenNull

REPLICATES = 20_000
TESTS = [methods.EngleGranger(), methods.PhillipsOuliaris(), methods.Johansen()]
TABLE_REPLICATES = 6000
"""Assumed for the published table, whose own count is not known."""


def rate(name: str, rates: dict[str, float], low: float = 0.04, high: float = 0.06) -> Figure:
    worst = max(rates.values(), key=lambda value: abs(value - 0.05) if low else value)
    detail = "; ".join(f"{case}: {value:.1%}" for case, value in rates.items())
    return Figure(name, worst, low, high, form="{:.1%}", detail=detail)


def sizes() -> Iterator[Figure]:
    rng = np.random.default_rng()
    rates: dict[str, dict[str, float]] = {}

    def count(name: str, test, y, case: str) -> None:
        rates.setdefault(name, {})[case] = test(y)["reject"].mean()

    for n, k in product((50, 200), (2, 3, 6)):
        y, case = rng.normal(size=(REPLICATES, n, k)).cumsum(axis=1), f"n={n}, k={k}"
        for test in TESTS:
            count(type(test).__name__, test, y, case)
        count("Panel(ADF)", methods.Panel(methods.ADF()), y, case)
        count("drifting", methods.Johansen(), y + 0.3 * np.arange(n)[:, None], case)
        stable = dgp.var([rng] * REPLICATES, n, 0.5 * np.eye(k))
        count("Granger", methods.Granger(cause=1), stable, case)
    yield rate("Johansen on drifting walks: largest size", rates.pop("drifting"), low=0)
    yield rate("Granger on independent AR(1)s: size", rates.pop("Granger"), high=0.07)
    for name, found in rates.items():
        yield rate(f"{name} on independent walks: size", found)


def limit_pvalue(value: float, statistic: str, trend: str, trends: int, drift=False) -> float:
    null = JohansenNull(size=1, statistic=statistic, trend=trend, drift=drift, trends=trends)
    return null.limit().pvalue(np.array([value]), "upper")[0]


def brownian_tail(cell, steps: int, draws: int) -> float:
    """How often Johansen's functional of Brownian motion passes a cell's value, by NumPy alone."""
    rng, roots, trend, trends = np.random.default_rng(), [], cell.trend, cell.trends
    for _ in range(draws // 500):
        e = rng.normal(size=(500, steps, trends))
        F, one = e.cumsum(axis=1) - e, np.ones((500, steps, 1))
        if trend != "c":
            F = np.dstack([F, one if trend == "rc" else one.cumsum(axis=1)])
        if trend != "rc":
            F -= F.mean(axis=1, keepdims=True)
        products = F.transpose(0, 2, 1) @ e
        explained = np.linalg.solve(F.transpose(0, 2, 1) @ F, products)
        roots.extend(np.linalg.eigvalsh(products.transpose(0, 2, 1) @ explained))
    statistics = np.sum(roots, axis=1) if cell.statistic == "trace" else np.max(roots, axis=1)
    return (statistics > cell.value).mean()


def limits() -> Iterator[Figure]:
    """statsmodels' critical values are limits. Osterwald-Lenum's match walks of 400 steps."""
    gaps = [
        abs(limit_pvalue(table(m, order)[1], statistic, trend, m, drift=order >= 0) - 0.05)
        for (statistic, table), (order, trend), m in product(
            {"trace": c_sjt, "max": c_sja}.items(), enumerate(["n", "c", "ct"], -1), range(1, 13)
        )
    ]
    name = "Johansen: largest gap from 5% at statsmodels' 5% values"
    yield Figure(name, max(gaps), at_most=0.01, form="{:.2%}", detail=f"of {len(gaps)}")

    table = pd.read_csv(shipped.table("osterwald_lenum_1992"), comment="#")
    ours = [limit_pvalue(c.value, c.statistic, c.trend, c.trends) for c in table.itertuples()]
    tail = 1 - table["quantile"]
    table["differs"] = abs(ours - tail) > 3.5 * np.sqrt(tail * (1 - tail) / TABLE_REPLICATES)
    yield Figure(
        "Osterwald-Lenum: cells that differ from our limits",
        table["differs"].sum(),
        form="{:.0f}",
        detail=f"of 18 at each count of trends: {table.groupby('trends').differs.sum().to_dict()}",
    )
    # A second simulation decides, on walks so long that a tenth of the table's bias is left.
    for cell in table.assign(ours=ours).query("differs and trends <= 3").itertuples():
        theirs = brownian_tail(cell, 4000, REPLICATES)
        yield Figure(
            f"Osterwald-Lenum, {cell.trend} {cell.statistic}, {cell.trends} trends: z from NumPy",
            (cell.ours - theirs) / (cell.ours * (1 - cell.ours) / REPLICATES) ** 0.5,
            at_least=-3.5,
            at_most=3.5,
            form="{:.1f}",
            detail=f"tail at {cell.value}: ours {cell.ours:.2%}, NumPy {theirs:.2%}, "
            f"published {1 - cell.quantile:.0%}",
        )
    widest = table.query("trends == 11 and statistic == 'trace' and quantile == 0.95")
    for cell in widest.itertuples():
        yield Figure(
            f"Osterwald-Lenum, {cell.trend}, 11 trends: size of its 5% trace value on 400 steps",
            brownian_tail(cell, 400, 4000),
            form="{:.1%}",
            detail=f"in the limit {limit_pvalue(cell.value, 'trace', cell.trend, 11):.1%}",
        )


def measure() -> Iterator[Figure]:
    yield from sizes()
    yield from limits()
