"""Bootstrap intervals of impulse responses, and default intervals on harder and further designs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.accuracy.bootstrap_intervals import coverage, users_mean, users_sd
from benchmarks.harness import Figure
from simstudy import batched, dgp
from simstudy.methods import ACF, AR, OLS, VAR, LocalProjection
from simstudy.resampling import Blocks, Parametric, ResidualBlocks, Sieve, SieveWild, Wild

REPLICATES = 1000
MILD, PERSISTENT = [[0.5, 0], [0.3, 0.4]], [[0.8, 0], [0.3, 0.5]]
CYCLES = [[[0.6, 0.2, 0], [0.2, 0.5, 0.1], [0.1, 0.3, 0.4]], -0.3 * np.eye(3)]
SECOND_TO_FIRST = {"lags": 1, "shock": 0, "response": 1}


def made(process, n=200, **parameters):
    return process(np.random.default_rng().spawn(REPLICATES), n, **parameters)


def response(coefs, steps, name="irf", of=1):
    return {name: dgp.var.using(coefs=coefs).truths(n=200)[name][[(h, of, 0) for h in steps]]}


def figure(name, covered, low=0.0, high=1.0) -> Figure:
    """The rate that is furthest from the middle of the bounds, or else the lowest."""
    rates = np.atleast_1d(covered.mean(axis=0))
    worst = max(rates, key=lambda rate: abs(rate - (low + high) / 2)) if high < 1 else rates.min()
    return Figure(name, worst, low, high, "{:.1%}", ", ".join(f"{rate:.1%}" for rate in rates))


def responses() -> Iterator[Figure]:
    projection = LocalProjection(horizon=6, **SECOND_TO_FIRST)
    truth = response(MILD, [1, 3, 6], "unit_irf")
    for scheme in (Sieve(d=0), Parametric(VAR(lags=1)), Blocks(d=0)):
        covered = coverage(projection, scheme, made(dgp.var, 240, coefs=MILD), truth)
        name = f"90% of a local projection at h = 1, 3, 6: {type(scheme).__name__}"
        yield figure(name, covered, 0.85, 0.95)

    var, data = VAR(lags=1, horizon=12, shock=0), made(dgp.var, coefs=PERSISTENT)
    last = {"irf": pd.concat([response(PERSISTENT, [12], of=of)["irf"] for of in (0, 1)])}
    for scheme, interval, floor in (
        (Sieve(d=0), "auto", 0.84),
        (Blocks(d=0), "auto", 0.84),
        (Sieve(d=0), "bias-corrected", 0.89),
    ):
        covered = coverage(var, scheme, data, last, 399, 0.05, interval=interval)
        name = (
            f"95% of a VAR's two responses at h = 12, root 0.8: {type(scheme).__name__}, {interval}"
        )
        yield figure(name, covered, floor)

    for method, output, interval in (
        (VAR(horizon=12, **SECOND_TO_FIRST), "irf", "auto"),
        (VAR(horizon=12, **SECOND_TO_FIRST), "irf", "bias-corrected"),
        (LocalProjection(horizon=12, **SECOND_TO_FIRST), "unit_irf", "auto"),
    ):
        truth = response(PERSISTENT, range(13), output)
        covered = coverage(method, Sieve(d=0), data, truth, interval=interval, joint=True)
        name = f"90% joint band over 12 steps, root 0.8: {type(method).__name__}, {interval}"
        yield figure(name, covered.all(axis=1), 0.83)


@batched
def users_median(y):
    return np.median(y, axis=1)


def further() -> Iterator[Figure]:
    """Without bounds. Only the two with GARCH played a part in choosing a default."""
    garch, steps = dgp.GARCH(alpha=0.15, beta=0.75), [0, 1, 3, 6]
    x, e = made(dgp.white_noise), made(dgp.white_noise)
    var = VAR(horizon=6, **SECOND_TO_FIRST)
    fall = dgp.VarianceBreak(scale=0.3, at=0.5)
    designs = {
        "Mean, root -0.5, Sieve": (users_mean, Sieve(d=0), made(dgp.ar, phi=-0.5), {"mean": 0}),
        "Mean, root 0.9, Sieve": (users_mean, Sieve(d=0), made(dgp.ar, phi=0.9), {"mean": 0}),
        "Mean, root 0.9, Blocks": (users_mean, Blocks(d=0), made(dgp.ar, phi=0.9), {"mean": 0}),
        "Median, root 0.3, Blocks": (users_median, Blocks(d=0), made(dgp.ar, phi=0.3), {"m": 0}),
        "Standard deviation, GARCH, ResidualBlocks": (
            users_sd, ResidualBlocks(d=0), made(dgp.white_noise, innovations=garch), {"sd": 1},
        ),
        "ACF at lags 1 and 2, MA(1), Sieve": (
            ACF(2), Sieve(d=0), made(dgp.arma, theta=0.5), {"acf": pd.Series({1: 0.4, 2: 0})},
        ),
        "AR, root 0.95, Sieve": (AR(1), Sieve(d=0), made(dgp.ar, phi=0.95), {"ar1": 0.95}),
        "AR, n = 50, Sieve": (AR(1), Sieve(d=0), made(dgp.ar, 50, phi=0.5), {"ar1": 0.5}),
        "AR, a fall in variance, SieveWild": (
            AR(1), SieveWild(d=0), made(dgp.ar, phi=0.5, innovations=fall), {"ar1": 0.5},
        ),
        "OLS, heteroskedastic, Wild": (OLS(), Wild(d=0), (2 * x + x * e, x), {"slope": 2}),
        "VAR(2) of three series with cycles, Sieve": (
            VAR(lags=2, horizon=6, shock=0, response=1), Sieve(d=0),
            made(dgp.var, coefs=CYCLES), response(CYCLES, steps),
        ),
        "VAR, GARCH, ResidualBlocks": (
            var, ResidualBlocks(d=0), made(dgp.var, coefs=MILD, innovations=garch),
            response(MILD, steps),
        ),
    }  # fmt: skip
    for name, design in designs.items():
        yield figure(f"90% default: {name}", coverage(*design))


def measure() -> Iterator[Figure]:
    yield from responses()
    yield from further()
