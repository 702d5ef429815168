"""`numerics.minimize` on common likelihoods, against the best of SciPy's searches."""

import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numba
import numpy as np
from scipy import optimize, signal

from benchmarks.harness import Figure
from benchmarks.speed.likelihoods import AS_GOOD, BOUNDS, returns
from benchmarks.speed.likelihoods import loss as garch
from simstudy import numerics

SAMPLES = 200


class Case(NamedTuple):
    loss: Callable[..., float]
    start: Any
    args: tuple[Any, ...]
    bounds: Any = None


def walled_garch(x, y, presample):
    if x[0] <= 0 or x[1] < 0 or x[2] < 0 or x[1] + x[2] >= 1:
        return np.inf
    variance, square, total = presample, presample, 0.0
    for value in y:
        variance = x[0] + x[1] * square + x[2] * variance
        square = value**2
        total += np.log(variance) + square / variance
    return total / 2


def arma(x, y):
    mean, phi, theta = x
    error = total = 0.0
    for t in range(1, len(y)):
        error = y[t] - mean - phi * (y[t - 1] - mean) - theta * error
        total += error**2
    return len(y) / 2 * np.log(total)


def logit(b, y, X):
    index = X @ b
    return np.sum(np.logaddexp(0, index) - y * index)


def student(x, y):
    centre, scale, df = x
    constant = math.lgamma((df + 1) / 2) - math.lgamma(df / 2) - np.log(scale * np.sqrt(df))
    return np.sum((df + 1) / 2 * np.log1p(((y - centre) / scale) ** 2 / df) - constant)


def local_level(x, y):
    noise, drift = x
    level, uncertainty, total = y[0], noise + drift, 0.0
    for t in range(1, len(y)):
        error, variance = y[t] - level, uncertainty + noise
        total += np.log(variance) + error**2 / variance
        level += uncertainty / variance * error
        uncertainty = uncertainty * noise / variance + drift
    return total / 2


def whittle(x, ordinates, frequencies):
    """Of an ARFIMA(1, d, 0), with the variance concentrated out."""
    d, phi = x
    shape = (2 * np.sin(frequencies / 2)) ** (-2 * d) / (1 + phi**2 - 2 * phi * np.cos(frequencies))
    return len(shape) * np.log(np.mean(ordinates / shape)) + np.sum(np.log(shape))


def cases(rng: np.random.Generator) -> dict[str, Case]:
    r = returns(rng, 4)[rng.integers(4)]
    small, v = r / 100, r.var()
    y = 5 + signal.lfilter([1, 0.3], [1, -0.6], rng.normal(size=300))[100:]
    X = np.column_stack([np.ones(500), rng.normal(size=(500, 14)) * np.logspace(-2, 2, 14)])
    chosen = 1.0 * (rng.logistic(size=500) < X @ (0.3 / np.abs(X).mean(axis=0)))
    level = rng.normal(0, rng.choice([0, 0.1, 1]), 150).cumsum() + rng.normal(size=150)
    spectrum = np.abs(np.fft.rfft(y)[1:-1]) ** 2, 2 * np.pi * np.arange(1, 100) / 200
    free, unit, positive = (None, None), (-0.99, 0.99), (1e-8, None)
    in_decimals = ((1e-12, None), (0, 1), (0, 1))
    return {
        "GARCH": Case(garch, [0.1 * v, 0.1, 0.8], (r, v), BOUNDS),
        "GARCH from far": Case(garch, [v, 0.3, 0.3], (r, v), BOUNDS),
        "GARCH in decimals": Case(garch, [1e-6, 0.05, 0.9], (small, small.var()), in_decimals),
        "GARCH within walls": Case(walled_garch, [0.1, 0.05, 0.8], (r, v)),
        "ARMA(1,1)": Case(arma, [0, 0, 0], (y,), [free, unit, unit]),
        "logit, 15 regressors": Case(logit, np.zeros(15), (chosen, X)),
        "Student's t": Case(
            student, [0, 1, 10], (3 + 2 * rng.standard_t(5, 300),), [free, positive, (1, 500)]
        ),
        "local level": Case(local_level, [1, 1], (level,), [positive, (0, None)]),
        "Whittle": Case(whittle, [0, 0], spectrum, [(-0.49, 1), unit]),
    }


def best_of_scipy(case: Case) -> float:
    with warnings.catch_warnings(action="ignore"):
        found = [
            optimize.minimize(case.loss, case.start, case.args, method, bounds=case.bounds).fun
            for method in ("L-BFGS-B", "SLSQP", "Nelder-Mead")
        ]
    return np.nanmin(found)


def trial(case: Case) -> tuple[bool, bool, int]:
    """Whether the optimum is as good as SciPy's, whether it converged, and the calls it took."""
    calls = []

    def counted(x, *args):
        calls.append(x)
        return case.loss(x, *args)

    fit = numerics.minimize(counted, case.start, case.args, case.bounds)
    return fit.fun <= best_of_scipy(case) + AS_GOOD, fit.converged, len(calls)


def measure() -> Iterator[Figure]:
    rng = np.random.default_rng()
    samples = [cases(rng) for _ in range(SAMPLES)]
    for name, first in samples[0].items():
        loss = numba.njit(first.loss, error_model="numpy")
        good, converged, calls = np.array([trial(s[name]._replace(loss=loss)) for s in samples]).T
        detail = f"converged on {converged.mean():.1%}, in a median of {np.median(calls):.0f} calls"
        title = f"{name}: as good an optimum as the best of three of SciPy's"
        yield Figure(title, good.mean(), 0.98, form="{:.1%}", detail=detail)
