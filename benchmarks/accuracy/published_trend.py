"""The size of the published trend tests, and Mann-Kendall's against Romano and Tirlea's table."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Figure
from benchmarks.trendless import WHITE, walk
from simstudy import Grid, Published, Study, batched, dgp, measures, methods, shipped

SERIES, LENGTHS = 20_000, (30, 75, 500)
NOISES = {"white noise": WHITE, "a walk": walk(WHITE)}
# Only the plain rank test has a null law that is known at every length, and so a bound.
CASES = {
    "MannKendall": (methods.MannKendall(), ["white noise"], (0.04, 0.06)),
    "MannKendall, Hamed-Rao": (methods.MannKendall(correction="hamed-rao"), ["white noise"], ()),
    "MannKendall, prewhitened": (methods.MannKendall(correction="prewhiten"), ["white noise"], ()),
    "MannKendall, 4 seasons": (methods.MannKendall(period=4), ["white noise"], ()),
    "Vogelsang": (methods.Vogelsang(), NOISES, ()),
    "HarveyLeybourneTaylor": (methods.HarveyLeybourneTaylor(), NOISES, ()),
}


@batched
def autoregression(rng, n, lag, rho):
    return dgp.ar(rng, n, phi=(0,) * (lag - 1) + (rho,))


def measure() -> Iterator[Figure]:
    rng = np.random.default_rng(1)
    for name, (test, noises, bounds) in CASES.items():
        for noise in noises:
            sizes = {n: test(NOISES[noise](rng, SERIES, n))["reject"].mean() for n in LENGTHS}
            yield Figure(
                f"{name} on {noise}: the size furthest from 5%",
                max(sizes.values(), key=lambda size: abs(size - 0.05)),
                *bounds,
                form="{:.1%}",
                detail=", ".join(f"{size:.1%} at n = {n}" for n, size in sizes.items()),
            )
    table = shipped.table("romano_tirlea_2024")
    results = Study(
        autoregression,
        Grid(lag=[1, 2], rho=[-0.6, -0.2, 0.2, 0.6], n=[10, 50, 100, 500, 1000]),
        {"mann_kendall": methods.MannKendall(alternative="greater")},
        replicates=3000,
        measures={"size": measures.Rate("reject")},
        published=[
            Published(table, "size", source="Romano and Tirlea", replicates=1000, rounding=0.001)
        ],
    ).run(quiet=True)
    yield Figure(
        "Romano and Tirlea (2024): values that differ",
        (results.comparison()["verdict"] == "differs").sum(),
        at_most=0,
        form="{:.0f}",
        detail=results.verdicts()["detail"].iloc[0],
    )
