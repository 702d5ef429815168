"""How often a long season is found, rightly and wrongly, and how well a race then forecasts."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Figure
from simstudy import dgp, evaluation
from simstudy.evaluation.seasons import find_seasons

SERIES, RACES, AHEAD = 200, 12, 180
PERCENT = "{:.1%}"
WEEK = np.array([-6.0, -4, -3, 0, 4, 12, -3])
NOISES = {
    "white noise": dgp.arima,
    "AR(0.9)": dgp.arima.using(phi=0.9),
    "AR(0.99)": dgp.arima.using(phi=0.99),
    "a walk": dgp.arima.using(d=1, drift=0.05),
    "a walk under noise": dgp.arima.using(d=1, theta=-0.95),
    "persistent steps": dgp.arima.using(d=1, phi=0.95),
    "heavy tails": dgp.arima.using(phi=0.5, innovations="t3"),
    "a shift in level": lambda rngs, n: [
        rng.normal(size=n) + 5 * (np.arange(n) > rng.integers(n)) for rng in rngs
    ],
    "rare counts": lambda rngs, n: [rng.poisson(0.1, n) for rng in rngs],
}
CALENDARS = {"2 years of days": (731, 7), "3 years of days": (1096, 7)}
CALENDARS |= {"10 years of days": (3653, 7), "4 years of weeks": (209, 52)}
CALENDARS |= {"6 weeks of hours": (1008, 24)}


def share_found(rows, period) -> float:
    return float(np.mean([bool(find_seasons(y, period)) for y in rows]))


def error_ratio(rng, phi, slope) -> float:
    """The RMSE of the race's forecast, over that of least squares on the true terms."""
    t = np.arange(1096 + AHEAD)
    angle = 2 * np.pi * t / 365.25
    X = np.column_stack([t, np.eye(7)[t % 7], np.sin(angle), np.cos(angle)])
    squares = np.zeros(2)
    for _ in range(RACES):
        y = X @ np.r_[slope, 100 + WEEK, rng.normal(0, 20, 2)]
        y += dgp.arima(rng, len(t), phi=phi, sigma=8)
        past, future = y[:-AHEAD], y[-AHEAD:]
        raced = evaluation.horse_race(past, AHEAD, period=7).forecast["mean"].to_numpy()
        true = X[-AHEAD:] @ np.linalg.lstsq(X[:-AHEAD], past, rcond=None)[0]
        squares += np.square([future - raced, future - true]).sum(axis=1)
    return float(np.sqrt(squares[0] / squares[1]))


def measure() -> Iterator[Figure]:
    rng = np.random.default_rng()
    for calendar, (n, period) in CALENDARS.items():
        rates = {
            name: share_found(noise(rng.spawn(SERIES), n=n), period)
            for name, noise in NOISES.items()
        }
        worst = max(rates, key=rates.__getitem__)
        name, detail = f"A false season in {calendar}", f"most with {worst}, {rates[worst]:.1%}"
        yield Figure(name, np.mean([*rates.values()]), at_most=0.05, form=PERCENT, detail=detail)
    angles = 2 * np.pi * (np.arange(1096) / 365.25 + rng.random((SERIES, 1)))
    for name, season in [
        ("A wave half as high as the noise", np.sin(angles) / 2),
        ("A peak of ten days and three deviations", 3 * (np.sin(angles) > 0.996)),
    ]:
        found = share_found(season + rng.normal(size=season.shape), 7)
        yield Figure(f"{name} is found in 3 years of days", found, at_least=0.8, form=PERCENT)
    for phi, slope in [(0, 0), (0, 0.03), (0.6, 0.01)]:
        name = f"RMSE of the race over the true regression's, AR({phi}) noise, slope {slope}"
        yield Figure(name, error_ratio(rng, phi, slope), at_most=1.15, form="{:.3f}")
