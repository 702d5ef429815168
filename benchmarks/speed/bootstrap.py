"""A VAR's bootstrap band beside tsecon's, and a study of Clark-West beside a plain loop."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import tsecon

from benchmarks.harness import Figure, seconds, speedup
from simstudy import Grid, Study, dgp, evaluation, measures, methods, resampling

COEFS = [[0.5, 0.1, 0], [0.2, 0.4, 0.1], [0, 0.2, 0.6]]
DRAWS, REPLICATES = 999, 100_000


def plain_clark_west(y, train=120):
    X, errors = np.column_stack([np.ones(len(y)), y]), []
    for t in range(train, len(y)):
        line = np.linalg.lstsq(X[: t - 1], y[1:t])[0]
        errors.append((y[t] - y[:t].mean(), y[t] - X[t - 1] @ line))
    small, large = np.array(errors).T
    adjusted = small**2 - large**2 + (small - large) ** 2
    return adjusted.mean() / adjusted.std(ddof=1) * np.sqrt(len(adjusted))


def measure() -> Iterator[Figure]:
    rng = np.random.default_rng()
    y, model = dgp.var(rng, 200, COEFS), methods.VAR(lags=2, horizon=12)
    bands = partial(tsecon.var_irf_bands, y, lags=2, horizon=12, method="bootstrap", n_boot=DRAWS)
    for interval, floor in (("auto", 2), ("bias-corrected", 1)):
        band = methods.Bootstrap(
            model, resampling.Sieve(d=0), DRAWS, output="irf", interval=interval
        )
        theirs = seconds(partial(bands, bias_correct=interval != "auto"), 5)
        name = f"Bootstrap band of a VAR(2), 3 series of 200, {DRAWS} draws, {interval}"
        yield speedup(name, seconds(partial(band, y), 10), {"tsecon": theirs}, floor)

    y, split = dgp.ar(rng, 240, phi=0.2), evaluation.ExpandingWindow(train=120)
    test = evaluation.Compare(methods.Mean(), methods.AR(1), split, test=methods.ClarkWest())
    np.testing.assert_allclose(test(y)["statistic"], plain_clark_west(y), 1e-8)

    def run():
        grid, rate = Grid(n=240, phi=0.2), {"rate": measures.Rate("reject")}
        seed = int(rng.integers(2**31))
        Study(dgp.ar, grid, test, REPLICATES, seed, rate).run(jobs=1, quiet=True)

    theirs = {"lstsq loop": seconds(partial(plain_clark_west, y), 10)}
    yield speedup(
        "Clark-West on 120 recursive forecasts, in a study",
        seconds(run, 2) / REPLICATES,
        theirs,
        20,
    )
