"""Compiled functions beside the plain ones that they were made from."""

from collections.abc import Iterator

import numpy as np

from benchmarks import researchers
from benchmarks.harness import Figure
from simstudy import Sample, compiled, dgp

SEEDS = range(50)


def every_draw(rng):
    shuffled = np.arange(6.0)
    rng.shuffle(shuffled)
    return (
        shuffled, rng.permutation(7), rng.integers(0, 100, 5), rng.uniform(-1, 2, 3),
        rng.exponential(2.0, 3), rng.gamma(0.5, 2.0, 3), rng.gamma(3.0, 1.0, 3),
        rng.beta(0.5, 0.3, 3), rng.chisquare(3, 3), rng.standard_cauchy(3), rng.laplace(0, 1, 3),
        rng.lognormal(0, 1, 3), rng.pareto(2.0, 3), rng.poisson(3.0, 9), rng.poisson(50.0, 9),
        rng.binomial(1, 0.3, 9), rng.binomial(200, 0.6, 30), rng.geometric(0.1, 9),
        rng.negative_binomial(3, 0.4, 9), rng.choice(shuffled, 5), rng.random(),
    )  # fmt: skip


def numbers(result) -> np.ndarray:
    if isinstance(result, Sample):
        result = result.data, result.truth
    if isinstance(result, dict | tuple):
        parts = result.values() if isinstance(result, dict) else result
        return np.concatenate([numbers(part) for part in parts])
    return np.ravel([*map(ord, result)] if isinstance(result, str) else result).astype(float)


def gap(function, arguments) -> float:
    """The largest difference that the decorator makes, relative where a number is above 1."""
    ours, plain = (
        np.concatenate([numbers(each(*arguments(np.random.default_rng(seed)))) for seed in SEEDS])
        for each in (compiled(function), function)
    )
    return np.max(np.abs(ours - plain) / np.maximum(np.abs(plain), 1))


def measure() -> Iterator[Figure]:
    methods = dict.fromkeys(researchers.ON_A_SERIES, lambda rng: [dgp.random_walk(rng, n=100)])
    methods[researchers.granger] = lambda rng: [rng.normal(size=(100, 2))]
    methods[researchers.local_projections] = lambda rng: [researchers.predictive_system(rng, 100)]
    gaps = [gap(function, arguments) for function, arguments in methods.items()]
    yield Figure("Seven statistics, compiled and plain: largest gap", max(gaps), at_most=1e-9)
    gaps = [gap(process, lambda rng: [rng, 100]) for process in researchers.PROCESSES]
    yield Figure("Three processes, compiled and plain: largest gap", max(gaps), at_most=1e-12)
    draws = gap(every_draw, lambda rng: [rng])
    yield Figure("21 kinds of draw from rng, compiled and plain: largest gap", draws, at_most=1e-12)
