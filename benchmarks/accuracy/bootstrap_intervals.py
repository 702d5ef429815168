"""The coverage of the default 90% interval, for every estimator by every scheme.

Each scheme gets data that it suits. A pair is judged by its worst label. Replicates are added until
that lies two Monte Carlo errors from its bound, on either side, or there have been eight rounds.
The default interval mostly adjusts for each replicate's own bias, which warp speed cannot follow,
so every replicate has a full bootstrap of 199 draws.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Figure
from simstudy import batched, dgp, methods, resampling
from simstudy.core.errors import InvalidSchemeError

LEVEL, DRAWS = 0.1, 199
ALLOWED = {200: 0.06, 1000: 0.03}
REPLICATES = {200: 1000, 1000: 600}  # in a round
MOST_ROUNDS = 8
COEFS, COV = [[0.5, 0], [0.3, 0.4]], [[1, 0.3], [0.3, 1]]
STEPS = [0, 1, 3, 6]


@dataclass(frozen=True)
class Case:
    """`data(rngs, n, phi)` has the root phi, and `truth(phi)` the true value of each output."""

    method: Any
    data: Callable[..., Any]
    truth: Callable[[float], dict[str, Any]]
    model: Callable[[float], Any]  # for Parametric
    d: int = 0
    share: float = 1  # of the replicates, for a slow method


def series(rngs, n, phi):
    return 10 + dgp.ar(rngs, n, phi=phi)


def trending(rngs, n, phi):
    return series(rngs, n, phi) + 0.02 * np.arange(n)


def walks(rngs, n, phi):
    return (0.2 + dgp.ar(rngs, n, phi=phi)).cumsum(axis=1)


def smoothed(rngs, n, phi):
    return 100 + dgp.arima(rngs, n, d=1, theta=-0.5)


def system(rngs, n, phi):
    return dgp.var(rngs, n, COEFS, COV)


def regression(rngs, n, phi):
    x = dgp.ar(rngs, n, phi=0.5)
    return 1 + 2 * x + dgp.ar(rngs, n, phi=phi), x


def noisy_regressor(rngs, n, phi):
    y, x = regression(rngs, n, phi)
    return y, x + dgp.ar(rngs, n, phi=phi)


def cointegrated(rngs, n, phi):
    x = dgp.random_walk(rngs, n)
    return np.stack([2 * x + dgp.ar(rngs, n, phi=0.5), x], axis=2)


@batched
def users_mean(y):
    return {"mean": y.mean(axis=1)}


@batched
def users_sd(y):
    return {"sd": y.std(axis=1, ddof=1)}


@batched
def users_autocorrelation(y):
    x = y - y.mean(axis=1, keepdims=True)
    return {"r": np.einsum("ij,ij->i", x[:, 1:], x[:, :-1]) / np.einsum("ij,ij->i", x, x)}


def of_system(name, **place):
    truth = dgp.var.using(coefs=COEFS, cov=COV).truths(n=200)[name]
    for label, kept in place.items():
        truth = truth[truth.index.get_level_values(label).isin(np.atleast_1d(kept))]
    return lambda phi: {name: truth}


def by_lag(name, formula):
    return lambda phi: {name: pd.Series({lag: formula(phi, lag) for lag in (1, 3, 6)})}


def second_of_the_first_vector(phi):
    return {"beta": pd.Series({(0, 1): -2.0}).rename_axis(["r", "variable"])}


def arima(phi):
    return methods.ARIMA(order=(1, 0, 0))


def drifting(phi):
    return methods.ARIMA(order=(1, 1, 0), constant=True)


def smoothing(phi):
    return methods.ETS(model="ANN")


def var(phi):
    return methods.VAR(lags=1)


def none(phi):
    return None


RESPONSE = {"horizon": 6, "shock": 0, "response": 1}
PLACE = {"h": STEPS, "shock": 0, "response": 1}
CASES = {
    "A user's mean": Case(users_mean, series, lambda phi: {"mean": 10}, arima),
    "A user's standard deviation": Case(
        users_sd, series, lambda phi: {"sd": (1 - phi**2) ** -0.5}, arima
    ),
    "A user's autocorrelation": Case(users_autocorrelation, series, lambda phi: {"r": phi}, arima),
    "Mean": Case(methods.Mean(), series, lambda phi: {"level": 10}, arima),
    "AR": Case(methods.AR(1), series, lambda phi: {"ar1": phi}, arima),
    "AR's sigma": Case(methods.AR(1), series, lambda phi: {"sigma": 1}, arima),
    "ACF": Case(methods.ACF(6), series, by_lag("acf", pow), arima),
    "PACF": Case(methods.PACF(6), series, by_lag("pacf", lambda phi, lag: phi * (lag == 1)), arima),
    "TrendSeason": Case(methods.TrendSeason(), trending, lambda phi: {"slope": 0.02}, none),
    "MannKendall": Case(
        methods.MannKendall(), trending, lambda phi: {"slope": 0.02}, none, share=0.2
    ),
    "TrendTest": Case(methods.TrendTest(), trending, lambda phi: {"slope": 0.02}, none, share=0.2),
    "Vogelsang": Case(methods.Vogelsang(), trending, lambda phi: {"slope": 0.02}, none),
    "Drift": Case(methods.Drift(), walks, lambda phi: {"slope": 0.2}, drifting, d=1),
    "DriftTest": Case(methods.DriftTest(), walks, lambda phi: {"mean_step": 0.2}, drifting, d=1),
    "VarianceRatio": Case(
        methods.VarianceRatio(lags=2), walks, lambda phi: {"ratio": 1 + phi}, drifting, d=1
    ),
    "ARIMA": Case(
        methods.ARIMA(order=(1, 0, 0)), series, lambda phi: {"ar1": phi}, arima, share=0.4
    ),
    "ETS": Case(smoothing(0), smoothed, lambda phi: {"alpha": 0.5}, smoothing, d=1, share=0.4),
    "Theta": Case(methods.Theta(), smoothed, lambda phi: {"alpha": 0.5}, smoothing, d=1, share=0.4),
    "VAR's coef": Case(
        methods.VAR(lags=1, horizon=0), system, of_system("coef", lag=1, equation=1), var
    ),
    "VAR's irf": Case(methods.VAR(lags=1, **RESPONSE), system, of_system("irf", **PLACE), var),
    "LocalProjection": Case(
        methods.LocalProjection(lags=1, **RESPONSE), system, of_system("unit_irf", **PLACE), var
    ),
    "OLS": Case(methods.OLS(), regression, lambda phi: {"slope": 2}, none),
    "LAD": Case(methods.LAD(), regression, lambda phi: {"slope": 2}, none, share=0.4),
    "TLS": Case(methods.TLS(), noisy_regressor, lambda phi: {"slope": 2}, none),
    "EngleGranger": Case(methods.EngleGranger(lags=0), cointegrated, lambda phi: {"slope": 2}, var),
    "Johansen": Case(methods.Johansen(lags=0), cointegrated, second_of_the_first_vector, var),
    "PhillipsOuliaris": Case(
        methods.PhillipsOuliaris(), cointegrated, lambda phi: {"slope": 2}, var
    ),
}
SCHEMES = ["Sieve", "SieveWild", "Wild", "Blocks", "ResidualBlocks", "Parametric"]


def coverage(method, scheme, data, truths, draws=DRAWS, level=LEVEL, **options) -> np.ndarray:
    """Whether each replicate's interval holds the truth, by label. A failure does not."""
    ((output, truth),) = truths.items()
    bootstrap = methods.Bootstrap(method, scheme, draws, output=output, level=level, **options)
    count = len(data[0] if isinstance(data, tuple) else data)
    found = bootstrap.on_batch(data, np.random.default_rng().spawn(count))
    ends = [found[f"{output}_{end}"] for end in ("lower", "upper")]
    if isinstance(truth, pd.Series):
        ends, truth = [end[truth.index] for end in ends], truth.to_numpy()
    lower, upper = (np.reshape(np.asarray(end), (count, -1)) for end in ends)
    return (lower <= truth) & (truth <= upper)


def pair(case: Case, name: str, n: int, replicates: int, **options) -> np.ndarray | None:
    """None if there is no such scheme for these data."""
    phi = 0 if name == "Wild" else 0.5
    if name != "Parametric":
        scheme = getattr(resampling, name)(d=case.d)
    elif (model := case.model(phi)) is None:
        return None
    else:
        scheme = resampling.Parametric(model)
    data = case.data(np.random.default_rng().spawn(replicates), n, phi)
    return coverage(case.method, scheme, data, case.truth(phi), **options)


def worst_rate(case: Case, name: str, n: int) -> tuple[float, int] | None:
    """The coverage of the label that is furthest from the level, and the replicates behind it."""
    rounds = []
    while len(rounds) < MOST_ROUNDS:
        if (covered := pair(case, name, n, int(REPLICATES[n] * case.share))) is None:
            return None
        rounds.append(covered)
        worst, count = max(np.vstack(rounds).mean(axis=0), key=miss), sum(map(len, rounds))
        if abs(miss(worst) - ALLOWED[n]) > 2 * np.sqrt(LEVEL * (1 - LEVEL) / count):
            break
    return worst, count


def miss(rate: float) -> float:
    return abs(rate - (1 - LEVEL))


def row(title: str, n: int) -> Figure:
    largest, details = 0.0, []
    for name in SCHEMES:
        try:
            found = worst_rate(CASES[title], name, n)
        except InvalidSchemeError:
            details.append(f"{name} refused")
            continue
        if found:
            largest = max(largest, miss(found[0]))
            details.append(f"{name} {found[0]:.1%} of {found[1]:,}")
    heading = f"{title}, n = {n}: largest miss of 90%"
    return Figure(heading, largest, at_most=ALLOWED[n], form="{:.1%}", detail=", ".join(details))


def measure() -> Iterator[Figure]:
    for n in ALLOWED:
        for title in CASES:
            yield row(title, n)
