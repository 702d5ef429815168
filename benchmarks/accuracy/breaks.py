"""The size of the tests for breaks and bubbles, and their published critical values."""

from collections.abc import Iterator

import exuber
import numpy as np
import pandas as pd
from scipy.stats import norm

from benchmarks.harness import Figure
from simstudy import methods, shipped
from simstudy.cli.locate import load
from simstudy.methods.hypothesis.breaks.nulls import BubbleNull, SupWaldNull

SERIES, LENGTHS = 20_000, (30, 75, 500)
STEPS, CHECKS = 2000, 600  # of the walks that stand for the limit, and those given to pyexuber
# Each test, its regressors beside the constant, and its lengths.
CASES = {
    "SupWald": (methods.SupWald(), 0, LENGTHS),
    "SupWald, 2 regressors": (methods.SupWald(), 2, LENGTHS),
    "SupWald, HAC errors": (methods.SupWald(errors="hac"), 0, LENGTHS[:2]),  # 500 takes a minute
    "CUSUM": (methods.CUSUM(), 0, LENGTHS),
    "CUSUM, 2 regressors": (methods.CUSUM(), 2, LENGTHS),
    "SADF": (methods.SADF(), 0, LENGTHS),
    "GSADF": (methods.GSADF(), 0, LENGTHS),
    "GSADF, 2 lags": (methods.GSADF(lags=2), 0, LENGTHS),
}


def _size(test: methods.Method, regressors: int, n: int) -> float:
    rng = np.random.default_rng(n)
    y = rng.normal(size=(SERIES, n))
    if regressors:
        return test((y, rng.normal(size=(SERIES, n, regressors))))["reject"].mean()
    return test(y.cumsum(axis=1) if test.null_differences else y)["reject"].mean()


def _largest_z(name: str, pvalues: list[float], table: pd.DataFrame, draws: int) -> Figure:
    """Our p-values of published critical values against their levels, in the table's own error."""
    level = table["level"].to_numpy()
    z = (pvalues - level) / np.sqrt(level * (1 - level) / draws)
    worst = table.iloc[np.abs(z).argmax()]
    return Figure(
        f"{name}: largest |z| of {len(z)} critical values",
        np.abs(z).max(),
        at_most=norm.isf(0.005 / len(z)),
        form="{:.1f}",
        detail=f"p = {pvalues[np.abs(z).argmax()]:.4f} at {worst.to_dict()}",
    )


def _bubble_null(row) -> BubbleNull:
    return BubbleNull(size=STEPS * row.r0, every_start=row.method == "GSADF", share=row.r0, lags=0)


def _second_opinion(row) -> Figure:
    walks = np.random.default_rng(1).normal(size=(STEPS, CHECKS)).cumsum(axis=0)
    theirs = exuber.radf(walks, int(STEPS * row.r0)).gsadf
    ours = _bubble_null(row).quantile(norm.isf(row.level))
    return Figure(
        f"GSADF's 5% value in the limit, r0 = {row.r0}, which differs: z from pyexuber",
        (np.mean(theirs > ours) - row.level) / (row.level * (1 - row.level) / CHECKS) ** 0.5,
        *(-3, 3, "{:.1f}"),
        detail=f"ours {ours:.2f}, pyexuber {np.quantile(theirs, 0.95):.2f}, published {row.value}",
    )


def measure() -> Iterator[Figure]:
    for name, (test, regressors, lengths) in CASES.items():
        sizes = {n: _size(test, regressors, n) for n in lengths}
        yield Figure(
            f"{name}: the size furthest from 5%",
            max(sizes.values(), key=lambda size: abs(size - 0.05)),
            *(0.04, 0.06, "{:.1%}"),
            detail=", ".join(f"{size:.1%} at n = {n}" for n, size in sizes.items()),
        )

    table = pd.read_csv(shipped.table("andrews_2003"), comment="#")
    pvalues = [
        SupWaldNull(size=3600, coefficients=row.q, trim=0.15).pvalue(row.q * row.value, "upper")
        for row in table.itertuples()
    ]
    yield _largest_z("Andrews (2003)", pvalues, table, 10_000)

    table = pd.read_csv(shipped.table("phillips_shi_yu_2015_limit"), comment="#")
    # These lie below the paper's own values for a finite sample, which the study reproduces.
    too_low = (table["method"] == "GSADF") & (table["r0"] < 0.1)
    yield from map(_second_opinion, table[too_low & (table["level"] == 0.05)].itertuples())
    table = table[~too_low]
    pvalues = [_bubble_null(row).pvalue(row.value, "upper") for row in table.itertuples()]
    yield _largest_z("Phillips, Shi and Yu (2015), the rest of the limit", pvalues, table, 2000)

    results = load("bubbles").run(quiet=True)
    differ = (results.comparison()["verdict"] == "differs").sum()
    detail = results.verdicts()["detail"].iloc[0]
    yield Figure("bubbles: values that differ", differ, at_most=0, form="{:.0f}", detail=detail)
