"""A plain-loop GARCH(1,1) likelihood under `numerics.minimize`, beside arch and SciPy."""

import time
from collections.abc import Iterator

import numpy as np
from scipy import optimize

from benchmarks.harness import Figure, speedup
from simstudy import compiled, numerics

N, SERIES, TIMED_WITH_ARCH = 1000, 400, 40
DESIGNS = ((0.05, 0.1, 0.85), (0.02, 0.05, 0.93), (0.2, 0.2, 0.6), (0.01, 0.09, 0.9))
AS_GOOD = 1e-4  # in log-likelihood, about a hundredth of a standard error


def loss(x, y, presample):
    omega, alpha, beta = x
    variance, square, total = presample, presample, 0.0
    for t in range(len(y)):
        variance = omega + alpha * square + beta * variance
        square = y[t] ** 2
        total += np.log(variance) + square / variance
    return 0.5 * (total + len(y) * np.log(2 * np.pi))


BOUNDS = ((1e-8, None), (0, 1), (0, 1))


@compiled
def fit(y):
    presample = np.var(y)
    found = numerics.minimize(loss, [0.1 * presample, 0.1, 0.8], (y, presample), BOUNDS)
    return {"loss": found.fun, "converged": found.converged, "alpha": found.x[1]}


def returns(rng: np.random.Generator, count: int) -> np.ndarray:
    omega, alpha, beta = np.resize(DESIGNS, (count, 3)).T
    y, variance = rng.standard_normal((N + 500, count)), omega / (1 - alpha - beta)
    for row in y:
        row *= np.sqrt(variance)
        variance = omega + alpha * row**2 + beta * variance
    return y[-N:].T.copy()


def by_arch(y: np.ndarray) -> None:
    from arch import arch_model

    arch_model(y, mean="Zero", rescale=False).fit(disp="off", show_warning=False)


def by_scipy(y: np.ndarray, objective=compiled(loss)) -> float:  # noqa: B008
    start, given = [0.1 * y.var(), 0.1, 0.8], (y, y.var())
    return min(
        optimize.minimize(objective, start, given, method, bounds=BOUNDS).fun
        for method in ("L-BFGS-B", "SLSQP")
    )


def processor_seconds(work) -> float:
    timings = []
    for _ in range(3):
        start = time.process_time()
        work()
        timings.append(time.process_time() - start)
    return min(timings)


def measure() -> Iterator[Figure]:
    rows = returns(np.random.default_rng(), SERIES)
    ours = processor_seconds(lambda: fit.on_batch(rows)) / SERIES
    theirs = processor_seconds(lambda: [*map(by_arch, rows[:TIMED_WITH_ARCH])]) / TIMED_WITH_ARCH
    name = "A plain-loop GARCH(1,1) likelihood with numerics.minimize, n = 1,000"
    yield speedup(name, ours, {"arch": theirs}, 15)
    found = fit.on_batch(rows)
    with np.errstate(all="ignore"):
        shortfall = found["loss"] - [*map(by_scipy, rows)]
    yield Figure(
        "Its optimum is as good as the better of SciPy's L-BFGS-B and SLSQP",
        np.mean(shortfall <= AS_GOOD),
        0.99,
        form="{:.1%}",
        detail=f"better on {np.mean(shortfall < -AS_GOOD):.1%}, "
        f"converged on {found['converged'].mean():.1%}",
    )
