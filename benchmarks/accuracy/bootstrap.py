"""The size of bootstrap and calibrated tests where theory says that it is right, and warp speed."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Figure
from simstudy import Grid, Study, batched, dgp, measures, methods, resampling
from simstudy.methods import ADF, Bootstrap, Calibrated

REPLICATES = 4000
FALL = dgp.VarianceBreak(scale=0.2, at=0.2)


def rates(process, grid, tests, measure=None, replicates=REPLICATES):
    counted = {"rate": measure or measures.Rate("reject")}
    study = Study(process, grid, tests, replicates=replicates, seed=1, measures=counted)
    return study.run(jobs=1, quiet=True).summary()


def within_error(name, found, target=0.05) -> Figure:
    rate, error = found["estimate"].item(), found["mcse"].item()
    limits = target - 3 * error, target + 3 * error
    return Figure(name, rate, *limits, form="{:.1%}", detail=f"Monte Carlo error {error:.2%}")


@batched
def largest_cusum(y):
    deviations = y - y.mean(axis=1, keepdims=True)
    return np.abs(deviations.cumsum(axis=1)).max(axis=1) / y.std(axis=1)


def heteroskedastic(rng, n):
    x = rng.normal(size=n)
    return 1 + 2 * x + x * rng.normal(size=n), x


def measure() -> Iterator[Figure]:
    def bootstrap(method, scheme, **options):
        return Bootstrap(method, scheme, draws=39, **options)

    moving_average = dgp.arima.using(d=1, theta=0.5)
    sizes = {
        "Sieve ADF, MA errors": (moving_average, bootstrap(ADF(), resampling.Sieve(d=1))),
        "Block ADF, MA errors": (moving_average, bootstrap(ADF(), resampling.Blocks(d=1))),
        "Wild ADF, a fall in variance": (
            dgp.random_walk.using(innovations=FALL),
            bootstrap(ADF(lags=0), resampling.Wild(d=1)),
        ),
        "Sieve wild ADF, MA errors and a fall in variance": (
            moving_average.using(innovations=FALL),
            bootstrap(ADF(), resampling.SieveWild(d=1)),
        ),
        "Sieve KPSS, AR(1) errors": (
            dgp.ar.using(phi=0.5),
            bootstrap(methods.KPSS(trend="ct"), resampling.Sieve(d=0)),
        ),
        "Sieve Engle-Granger, two walks": (
            dgp.panel(dgp.random_walk, units=2),
            bootstrap(methods.EngleGranger(), resampling.Sieve(d=1)),
        ),
        "Calibrated CUSUM of a user's": (
            dgp.white_noise,
            Calibrated(largest_cusum, null=dgp.white_noise, tail="upper"),
        ),
    }
    for name, (process, test) in sizes.items():
        yield within_error(f"Size at 5%, n = 200: {name}", rates(process, Grid(n=200), {"m": test}))

    # An estimate is not studentised, so with tails this heavy its test comes right only slowly.
    test = bootstrap(methods.OLS(), resampling.Wild(d=0), output="slope", null_value=2)
    found = rates(heteroskedastic, Grid(n=[200, 1000]), {"m": test})
    name = "Size at 5%, n = {}: Wild test of a slope, heteroskedastic errors"
    yield Figure(name.format(200), found["estimate"].iloc[0], form="{:.1%}")
    yield within_error(name.format(1000), found.iloc[1:])

    for rho, process in ((1, dgp.arima.using(d=1)), (0.9, dgp.arma.using(phi=0.9))):
        design = process, Grid(n=100, theta=-0.3)
        full = rates(*design, {"m": Bootstrap(ADF(), resampling.Sieve(d=1), draws=199)})
        one = {"m": Bootstrap(ADF(), resampling.Sieve(d=1), draws=1)}
        warp = rates(*design, one, measures.WarpSpeed(), replicates=10_000)
        warp["mcse"] = np.hypot(warp["mcse"], full["mcse"])
        target = full["estimate"].item()
        name = f"Warp speed beside the full bootstrap's {target:.1%}, rho = {rho}"
        yield within_error(name, warp, target)
