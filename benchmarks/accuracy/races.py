"""How often a race's contenders are wrong: the best is left out, or a poor one is kept."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Figure, seasonal_series
from simstudy import evaluation, methods

SERIES, MANY = 300, 2000
PERCENT = "{:.1%}"


def share_in(name, rows, h, forecasters=None, period=1) -> float:
    result = evaluation.race_collection(dict(enumerate(rows)), h, forecasters, period=period)
    assert not result.failures
    return result.series["contenders"].map(lambda names: name in names.split(", ")).mean()


def median(y, h):
    return np.full(h, np.median(y))


def best_is_kept(rng) -> Iterator[Figure]:
    for n, h, period in [(48, 12, 1), (48, 12, 12), (120, 12, 1), (120, 1, 1)]:
        walks = rng.normal(size=(SERIES, n)).cumsum(axis=1)
        name = f"Naive is a contender on walks, n = {n}, h = {h}, period {period}"
        yield Figure(name, share_in("naive", walks, h, period=period), at_least=0.9, form=PERCENT)

    # The least favourable case: two forecasts that are exactly as good, and always as far apart.
    high, low = (lambda y, h, bias=bias: np.full(h, y[-1] + bias) for bias in (1, -1))
    for n, h in [(48, 12), (120, 1)]:
        walks = rng.normal(size=(2 * MANY, n)).cumsum(axis=1)
        share = share_in("high", walks, h, {"high": high, "low": low})
        name = f"One of two equal forecasters is a contender, n = {n}, h = {h}"
        yield Figure(name, share, at_least=0.935, form=PERCENT)

    # The mean has the least squared error, and yet its rival is nearer on most days.
    for name, rows, rival in [
        ("naive, on Poisson(0.1)", rng.poisson(0.1, (MANY, 120)), methods.Naive()),
        ("the median, on lognormal data", rng.lognormal(size=(MANY, 120)), median),
    ]:
        share = share_in("mean", rows, 1, {"mean": methods.Mean(), "rival": rival})
        yield Figure(f"Mean is a contender against {name}", share, at_least=0.935, form=PERCENT)


def worse_is_excluded(rng) -> Iterator[Figure]:
    excluded = 1 - share_in("naive", seasonal_series(SERIES), 12, period=12)
    yield Figure("Naive is excluded on ten seasonal years", excluded, at_least=0.9, form=PERCENT)
    t = np.arange(1096)
    daily = 30 * np.sin(2 * np.pi * t / 365.25) + rng.normal(0, 9, (SERIES // 10, len(t)))
    excluded = 1 - share_in("seasonal naive", daily, 180, period=7)
    name = "Seasonal naive is excluded on three years of days with a yearly wave, h = 180"
    yield Figure(name, excluded, at_least=0.5, form=PERCENT)
    field, noise = [methods.Mean(), methods.Naive()], rng.normal(size=(MANY, 120))
    for name, rows, worse, bound in [
        ("Mean is excluded on walks", noise.cumsum(axis=1), "Mean", 0.9),
        ("Naive, with twice the squared error, is excluded on noise", noise, "Naive", 0.4),
    ]:
        excluded = 1 - share_in(worse, rows, 1, field)
        yield Figure(f"{name}, h = 1", excluded, at_least=bound, form=PERCENT)


def measure() -> Iterator[Figure]:
    rng = np.random.default_rng()
    yield from best_is_kept(rng)
    yield from worse_is_excluded(rng)
