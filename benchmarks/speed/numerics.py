"""Each piece of our own numerics beside the library that it stands in for, one call at a time."""

from collections.abc import Iterator

import numba
import numpy as np
from arch.covariance.kernel import Bartlett
from scipy import special

from benchmarks.harness import Figure, seconds, speedup
from simstudy import numerics
from simstudy.numerics.svd import singular_values

CALLS = 2000


def fit(rows):
    return numerics.ols(rows[0], rows[1:].T).ssr


def variance(rows):
    return numerics.long_run_variance(rows[0])


def tail(rows):
    return numerics.t_tail(rows[0, 0], 30)


def largest_singular_value(rows):
    values = np.empty(len(rows))
    singular_values(rows, values)
    return values[0]


def compiled_calls(function, data):
    """Seconds a call from compiled code, which is how a study makes them."""
    function = numba.njit(function)

    @numba.njit
    def loop(data):
        total = 0.0
        for rows in data.copy():
            total += function(rows)
        return total

    return seconds(lambda: loop(data)) / len(data)


def row(name, shape, ours, peers) -> Figure:
    data = np.random.default_rng().normal(size=(CALLS, *shape))
    theirs = {
        peer: seconds(lambda f=f: [f(rows) for rows in data]) / CALLS for peer, f in peers.items()
    }
    return speedup(name, compiled_calls(ours, data), theirs)


def singular_value_rows() -> Iterator[Figure]:
    for k, use in ((2, "TLS with one regressor"), (3, "Johansen with three series")):
        data = np.random.default_rng().normal(size=(CALLS, k, k))
        theirs = {"NumPy, batched": seconds(lambda data=data: np.linalg.svd(data)) / CALLS}
        yield speedup(
            f"SVD, {k} by {k} ({use})", compiled_calls(largest_singular_value, data), theirs
        )


def measure() -> Iterator[Figure]:
    lstsq = {"NumPy": lambda rows: np.linalg.lstsq(rows[1:].T, rows[0])}
    yield row("numerics.ols, n = 200, 3 in X", (4, 200), fit, lstsq)
    arch = {"arch": lambda rows: Bartlett(rows[0]).cov.long_run}
    yield row("numerics.long_run_variance, n = 200", (1, 200), variance, arch)
    scipy = {"SciPy": lambda rows: special.stdtr(30, -rows[0, 0])}
    yield row("numerics.t_tail", (1, 1), tail, scipy)
    yield from singular_value_rows()
