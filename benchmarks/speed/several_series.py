"""The methods for several series beside tsecon and statsmodels, on three series of 200 points."""

from collections.abc import Iterator

import numpy as np
import tsecon
from statsmodels.tsa.api import VAR
from statsmodels.tsa.stattools import coint
from statsmodels.tsa.vector_ar.vecm import coint_johansen

from benchmarks.harness import Figure, per_series_batched, per_series_looped, speedup
from simstudy import dgp, methods

COUNT, N = 2000, 200
COEFS = [[0.5, 0.1, 0], [0.2, 0.4, 0.1], [0, 0.2, 0.6]]


def compare(name, method, data, floor, **peers) -> Figure:
    theirs = {
        who: per_series_looped(peer, [data], 200 if who == "tsecon" else 20)
        for who, peer in peers.items()
    }
    return speedup(name, per_series_batched(method, [data]), theirs, floor)


def measure() -> Iterator[Figure]:
    rngs = np.random.default_rng().spawn(COUNT)
    walks, stable = dgp.cointegrated(rngs, N, k=3, rank=0), dgp.var(rngs, N, COEFS)
    yield compare(
        "EngleGranger",
        methods.EngleGranger(),
        walks,
        15,
        tsecon=tsecon.engle_granger,
        statsmodels=lambda y: coint(y[:, 0], y[:, 1:]),
    )
    yield compare(
        "PhillipsOuliaris, 4 lags",
        methods.PhillipsOuliaris(lags=4),
        walks,
        1,
        tsecon=lambda y: tsecon.phillips_ouliaris(y[:, 0], y[:, 1:], bandwidth=4),
    )
    yield compare(
        "Johansen",
        methods.Johansen(),
        walks,
        3,
        tsecon=tsecon.johansen,
        statsmodels=lambda y: coint_johansen(y, 0, 1),
    )
    yield compare(
        "VAR(2), responses to 10 steps",
        methods.VAR(lags=2, intervals=False),
        stable,
        3,
        tsecon=tsecon.var_irf,
        statsmodels=lambda y: VAR(y).fit(2).orth_ma_rep(10),
    )
    yield compare(
        "VAR(2), responses and their intervals",
        methods.VAR(lags=2),
        stable,
        3,
        tsecon=tsecon.var_irf_bands,
    )
    yield compare(
        "Granger, 2 lags",
        methods.Granger(lags=2),
        stable,
        1,
        tsecon=lambda y: tsecon.var_granger(y, [0], [1, 2], 2),
    )
    # tsecon's projection has no place for the third series, whose lags ours also fits.
    yield compare(
        "LocalProjection, one response to 12 steps",
        methods.LocalProjection(horizon=12, response=1),
        stable,
        10,
        tsecon=lambda y: tsecon.lp(y[:, 1], y[:, 0]),
    )
