"""A response surface against MacKinnon's, and the effect of a factor that has none."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Figure
from simstudy import Grid, Study, batched, measures, methods

MACKINNON = -2.86154
"""The 5% limit of Dickey and Fuller's tau with a constant: MacKinnon (2010), Table 2."""


@batched
def walk(rng, n, sigma=1.0, mu=0.0):
    return np.array([generator.normal(mu, sigma, n) for generator in rng]).cumsum(axis=1)


def measure() -> Iterator[Figure]:
    grid = Grid(n=[21, 26, 31, 41, 51, 81, 101, 201, 401])
    critical = {"tau": measures.Quantile("statistic", 0.05)}
    for common in (False, True):
        study = Study(
            walk,
            grid,
            [methods.ADF(lags=0)],
            100_000,
            1,
            critical,
            [],
            common_random_numbers=common,
        )
        fit = study.run(quiet=True).surface("tau", "I(1 / (n - 1)) + I(1 / (n - 1)**2)")
        [limit] = fit.predict(n=np.inf).itertuples()
        yield Figure(
            f"Surface's 5% limit of tau, cells {'sharing their data' if common else 'independent'}",
            limit.estimate,
            at_least=MACKINNON - (limit.upper - limit.estimate),
            at_most=MACKINNON + (limit.estimate - limit.lower),
            form="{:.4f}",
            detail=f"interval {limit.lower:.4f} to {limit.upper:.4f}; MacKinnon {MACKINNON}; "
            f"lack of fit p = {fit.lack_of_fit.pvalue:.2f}",
        )
    # The tests do not depend on the scale of a walk, so sigma has no effect.
    grid = Grid(n=[20, 40, 80], mu=[0], sigma=np.arange(1, 21))
    tests = {f"{lags} lags": methods.ADF(lags=lags) for lags in (0, 1, 2)}
    study = Study(walk, grid, tests, 500, 1, {"tau": measures.Mean("statistic")}, [])
    results = study.run(quiet=True)
    effects, summary = results.effects("tau"), results.summary()
    others = summary.groupby(["n", "method"])["estimate"].transform("mean")
    raw = (summary["estimate"] - others).var() / summary["estimate"].var()
    yield Figure(
        "Effects' share for a factor without one",
        effects.set_index("term")["share"]["sigma"],
        at_most=0.1,
        detail=f"{raw:.0%} of these estimates' variance is noise",
    )
