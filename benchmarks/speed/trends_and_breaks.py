"""The tests for trends, breaks and bubbles against their peers, and their growth with n."""

import tracemalloc
from collections.abc import Iterator

import exuber
import numpy as np
import pymannkendall
import tsecon

from benchmarks.harness import Figure, per_series_batched, per_series_looped, seconds, speedup
from simstudy import methods

# Each test with the most that ten times the points may multiply its time: n, n log n or n squared.
GROWTH = {
    "TrendTest": 15,
    "MannKendall": 25,
    "Vogelsang": 20,
    "HarveyLeybourneTaylor": 150,
    "SupWald": 15,
    "CUSUM": 15,
    "SADF": 15,
    "GSADF": 150,
}


def _peak_memory(test, rows: np.ndarray) -> int:
    tracemalloc.start()  # which sees Numba's arrays too
    test(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure() -> Iterator[Figure]:
    rng = np.random.default_rng()
    noise, ones = rng.normal(size=(2000, 200)), np.ones((200, 1))
    walks = noise.cumsum(axis=1)
    spent = per_series_batched(methods.TrendTest(), [walks[:, :120].copy()])
    yield Figure("TrendTest, n = 120", 1000 * spent, at_most=0.1, form="{:.3f} ms")
    rivals = {
        "MannKendall": (methods.MannKendall(), noise, "pymannkendall", pymannkendall.original_test),
        "SupWald, a mean": (
            methods.SupWald(),
            noise,
            "tsecon",
            lambda y: tsecon.sup_f_test(y, ones),
        ),
        "CUSUM, a mean": (methods.CUSUM(), noise, "tsecon", lambda y: tsecon.cusum_test(y, ones)),
        "GSADF": (methods.GSADF(), walks, "pyexuber", exuber.radf),
        "GSADF, 2 lags": (
            methods.GSADF(lags=2),
            walks,
            "pyexuber",
            lambda y: exuber.radf(y, lag=2),
        ),
    }
    floors = {"MannKendall": 20, "SupWald, a mean": 3, "GSADF": 5, "GSADF, 2 lags": 5}
    for name, (test, rows, package, peer) in rivals.items():
        ours, theirs = per_series_batched(test, [rows]), per_series_looped(peer, [rows], 100)
        yield speedup(f"{name}, n = 200", ours, {package: theirs}, floors.get(name, 1))

    long = rng.normal(size=(4, 20_000)).cumsum(axis=1)
    short = long[:, :2000].copy()
    for name, most in GROWTH.items():
        test = getattr(methods, name)()
        times = [seconds(lambda: test(rows)) / len(rows) for rows in (short, long)]  # noqa: B023
        yield Figure(
            f"{name}: time at n = 20,000 over 2,000",
            times[1] / times[0],
            at_most=most,
            form="{:.1f}x",
            detail=f"ms: {1000 * times[0]:.3g} and {1000 * times[1]:.3g}",
        )
        memory = [_peak_memory(test, rows[:1]) for rows in (short, long)]
        yield Figure(
            f"{name}: memory at n = 20,000 over 2,000",
            memory[1] / memory[0],
            at_most=11,
            form="{:.1f}x",
            detail=f"MB: {memory[0] / 1e6:.2f} and {memory[1] / 1e6:.2f}",
        )
