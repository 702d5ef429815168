"""What gaps cost the simple forecasters, and the race on thirty years of days."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.harness import Figure, seasonal_series, seconds, speedup
from simstudy import dgp, evaluation, methods

DAYS = 11_564
SIMPLE = [methods.Naive(), methods.SeasonalNaive(12), methods.Drift(), methods.MovingAverage(6)]
SIMPLE += [methods.Mean(), methods.TrendSeason(period=12), methods.Theta(12)]


def measure() -> Iterator[Figure]:
    rng, rows = np.random.default_rng(), seasonal_series(1000)
    holed = np.where(rng.random(rows.shape) < 0.05, np.nan, rows)
    ratios = {
        each.label: seconds(partial(each.forecast, holed, 12), 7)
        / seconds(partial(each.forecast, rows, 12), 7)
        for each in SIMPLE
    }
    name = "Slowest simple forecaster with 5% missing, over none"
    detail = ", ".join(f"{label} {ratio:.1f}" for label, ratio in ratios.items())
    yield Figure(name, max(ratios.values()), at_most=3, form="{:.1f}x", detail=detail)

    t = np.arange(DAYS)
    y = 100 + 10 * np.sin(2 * np.pi * t / 365.25) + 5 * (t % 7 > 4)
    y += dgp.arima(rng, DAYS, phi=0.6, sigma=3)
    evaluation.horse_race(y[:800], 7, period=7)  # compiles
    for h in (30, 365):
        ours = seconds(partial(evaluation.horse_race, y, h, period=7), 2)
        field = evaluation.standard_forecasters(7)
        refitted = seconds(partial(evaluation.horse_race, y, h, field, period=7), 1)
        name = f"The race on {DAYS:,} days, h = {h}"
        yield speedup(name, ours, {"fitting every fold, with one season": refitted}, floor=5)
