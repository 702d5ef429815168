"""Automatic ETS beside the fastest peers: batches, single series, and short to long series."""

from collections.abc import Iterator

import augurs
import numpy as np
from statsforecast.models import AutoETS

from benchmarks.harness import (
    Figure,
    design_walks,
    per_series_batched,
    per_series_looped,
    seasonal_series,
    seconds,
    speedup,
)
from simstudy.methods import ETS

WALK_FLOORS = {"classic": 15, "ml": 20}
SHORT_FLOORS = {"classic": 10, "ml": 20}


def with_augurs(y):
    augurs.AutoETS(1, "ZZN").fit(y)


def peers(batches, period, sample):
    """Seconds a series. augurs fits no seasonal forms."""
    methods = {"statsforecast": lambda y: AutoETS(season_length=period).fit(y)}
    if period == 1:
        methods["augurs"] = with_augurs
    return {name: per_series_looped(fit, batches, sample) for name, fit in methods.items()}


def compare(name, batches, period, sample, floors=None, single_floor=None) -> Iterator[Figure]:
    """Both optimisers on whole batches and, given a floor for it, on one series at a time."""
    theirs = peers(batches, period, sample)
    for optimizer in ("classic", "ml"):
        ets, title = ETS(period, optimizer=optimizer), f"ETS {optimizer}, {name}"
        floor = floors[optimizer] if floors else 1
        yield speedup(title, per_series_batched(ets, batches), theirs, floor)
        if single_floor:
            ours = per_series_looped(ets.fit, batches, sample)
            yield speedup(f"{title}, .fit of one", ours, theirs, single_floor)


def walks(count, n):
    rng = np.random.default_rng()
    return rng.normal(rng.uniform(-0.5, 0.5, (count, 1)), 1.5, (count, n)).cumsum(axis=1)


def growth() -> Iterator[Figure]:
    """The time for a point of a long series, over that for a point of a shorter one."""
    for period in (1, 12):
        for optimizer in ("classic", "ml"):
            ets, spent = ETS(period, optimizer=optimizer), {}
            for n, count in ((1000, 16), (10_000, 4), (100_000, 2 if period == 1 else 1)):
                spent[n] = per_series_looped(ets, [walks(count, n) - 10 * n], count) / n
            yield Figure(
                f"ETS {optimizer}, period {period}: time a point, n = 100,000 over n = 1,000",
                spent[100_000] / spent[1000],
                at_most=2,
                detail="ns: "
                + ", ".join(f"{1e9 * time:.0f} at {n:,}" for n, time in spent.items()),
            )


def measure() -> Iterator[Figure]:
    both = dict.fromkeys
    yield from compare("design walks", design_walks(400), 1, 30, WALK_FLOORS, single_floor=4)
    yield from compare("design walks, period 12", design_walks(64), 12, 3, both(WALK_FLOORS, 20))
    seasonal = [seasonal_series(64)]
    yield from compare("15 forms, n = 120", seasonal, 12, 8, both(WALK_FLOORS, 10), single_floor=4)
    weekly, daily = seasonal_series(32, 208, 52), seasonal_series(2, 1095, 365) + 400
    yield from compare("period 52, n = 208", [weekly], 52, 2, {"classic": 1, "ml": 30})
    spent = seconds(lambda: ETS(365)(daily), repeats=1) / len(daily)
    yield Figure("ETS ml, period 365, n = 1,095: a series", spent, at_most=0.6, form="{:.2f} s")
    yield from compare("batches of 4", [walks(4, 240) for _ in range(10)], 1, 4)
    yield from compare("n = 20", [walks(1000, 20)], 1, 100, SHORT_FLOORS, single_floor=1)
    yield from compare("n = 10,000", [walks(32, 10_000)], 1, 4, single_floor=1)
    yield from compare("n = 100,000", [walks(2, 100_000)], 1, 2)
    yield from growth()
