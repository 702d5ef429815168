"""Whether `dgp.like` is like the data, and how often its own check of that is wrong."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Figure
from simstudy import dgp

SERIES = 20
PERCENT = "{:.1%}"


def daily_sales(rng):
    t = np.arange(1096)
    mean = 60 + 30 * np.sin(2 * np.pi * t / 365.25) + 12 * (t % 7 > 4)
    return np.round(mean * rng.lognormal(0, 0.15, len(t))), 7


def closed_on_sundays(rng):
    return rng.poisson(40, 400) * (np.arange(400) % 7 < 6), 7


def rainfall(rng):
    return np.maximum(dgp.arima(rng, 700, phi=0.6) - 0.4, 0) ** 1.5, 1


FAIR = {
    "daily sales": daily_sales,
    "closed on Sundays": closed_on_sundays,
    "rainfall": rainfall,
    "demand": lambda rng: ((rng.random(300) < 0.18) * (1 + rng.poisson(3, 300)), 1),
    "rare counts": lambda rng: (rng.poisson(0.2, 200), 1),
    "small counts": lambda rng: (rng.poisson(np.linspace(1, 5, 120)), 12),
    "prices": lambda rng: (np.exp(dgp.random_walk(rng, 300, sigma=0.08)), 1),
    "losses": lambda rng: (-rng.lognormal(size=100), 1),
    "a walk": lambda rng: (dgp.random_walk(rng, 120, start=500), 12),
    "AR(0.7)": lambda rng: (dgp.arima(rng, 60, phi=0.7), 4),
}


def measure() -> Iterator[Figure]:
    rng = np.random.default_rng()
    rejected, zeros, signs, drifts = {}, [], [], []
    for name, make in FAIR.items():
        verdicts = []
        for y, period in (make(rng) for _ in range(SERIES)):
            process = dgp.like(y, period=period)
            verdicts.append(bool(process.unlike))
            rows = process(rng.spawn(200))
            zeros.append(abs(np.mean(rows == 0) - np.mean(y == 0)))
            signs.append(np.mean(rows * np.sign(y.sum()) < 0) if y.min() * y.max() >= 0 else 0)
        rejected[name] = np.mean(verdicts)
        halves = process(rng.spawn(4000), drift=0, n=2 * 364).reshape(4000, 2, -1).mean(axis=2)
        change = halves[:, 1] - halves[:, 0]
        drifts.append(abs(change.mean()) / change.std() * np.sqrt(len(change)))
    worst = max(rejected, key=rejected.__getitem__)
    rate, detail = np.mean([*rejected.values()]), f"most for {worst}, {rejected[worst]:.0%}"
    yield Figure("A fair likeness fails its check", rate, at_most=0.05, form=PERCENT, detail=detail)
    yield Figure("Largest error in the share of zeros", max(zeros), at_most=0.05, form=PERCENT)
    yield Figure("Largest share with the wrong sign", max(signs), at_most=0.02, form=PERCENT)
    yield Figure("Largest change in the mean at drift=0, in errors", max(drifts), at_most=4)
    kinds = ("daily sales", "closed on Sundays", "rainfall", "demand", "losses")
    poor = [FAIR[kind](rng) for kind in kinds for _ in range(SERIES)]
    caught = np.mean([bool(dgp.like(y, "walk", period=period).unlike) for y, period in poor])
    yield Figure("A walk fitted to such data fails its check", caught, at_least=0.95, form=PERCENT)
