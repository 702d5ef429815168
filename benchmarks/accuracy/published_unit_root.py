"""The unit-root studies beside their published tables, at the tables' replication counts or more.

statsmodels, on series drawn without simstudy, checks every published KPSS size that differs from
ours. Where it sides with us, the printed value is at fault.
"""

import warnings
from collections.abc import Iterator

import numpy as np
from scipy.signal import lfilter
from statsmodels.tsa.stattools import kpss

from benchmarks.harness import Figure
from simstudy.cli.locate import load

CHECKS = 20_000
STUDIES = {"dickey_fuller": 50_000, "dickey_fuller_power": 10_000, "unit_root_ma": 10_000}


def independent_kpss_size(cell) -> float:
    series = lfilter([1], [1, -cell.rho], np.random.default_rng().normal(size=(CHECKS, cell.n)))
    lags = int(int(cell.method.removeprefix("l")) * (cell.n / 100) ** 0.25)
    with warnings.catch_warnings(record=True):  # statsmodels warns of each p-value that it clips
        found = [kpss(y, cell.trend, lags) for y in series]
    return np.mean([statistic > critical["5%"] for statistic, _, _, critical in found])


def measure() -> Iterator[Figure]:
    for name, replicates in STUDIES.items():
        results = load(name).run(replicates=replicates, quiet=True)
        differ = (results.comparison()["verdict"] == "differs").sum()
        detail = results.verdicts()["detail"].iloc[0]
        yield Figure(f"{name}: values that differ", differ, at_most=0, form="{:.0f}", detail=detail)

    results = load("kpss_size").run(replicates=20_000, quiet=True)
    differing = results.comparison().query("verdict == 'differs'")
    yield Figure(
        "kpss_size: values that differ, and are not noted as misprints",
        (differing["note"] == "").sum(),
        at_most=0,
        form="{:.0f}",
        detail=results.verdicts()["detail"].iloc[0],
    )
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
