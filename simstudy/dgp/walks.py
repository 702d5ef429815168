"""White noise, random walks and fixed series: the processes that need no compiled code."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError
from simstudy.core.options import number
from simstudy.dgp.base import Draw, Generators, length, numbers, process
from simstudy.dgp.innovations import as_innovations


@process
def white_noise(n: int, mean: float = 0, sigma: float = 1, innovations: Any = "normal") -> Draw:
    """y(t) = mean + e(t), where e(t) has standard deviation `sigma`."""
    n, mean, sigma = length(n), number("mean", mean), number("sigma", sigma, 0)
    shocks = as_innovations(innovations)

    def draw(rngs: Generators, h: int) -> Floats:
        rows = shocks.draw(rngs, n + h)
        rows *= sigma
        rows += mean
        return rows

    return draw


@process
def random_walk(
    n: int, mu: float = 0, sigma: float = 1, start: float = 0, innovations: Any = "normal"
) -> Draw:
    """y(t) = y(t-1) + mu + e(t), from y(0) = `start`, which is not part of the series."""
    steps = white_noise.recipe(n, number("mu", mu), sigma, innovations)
    start = number("start", start)

    def draw(rngs: Generators, h: int) -> Floats:
        rows = steps(rngs, h)
        if start:
            rows[:, 0] += start
        return np.add.accumulate(rows, axis=1, out=rows)

    return draw


@process
def walk_plus_noise(
    n: int,
    mu: float = 0,
    sigma: float = 1,
    noise: float = 1,
    start: float = 0,
    innovations: Any = "normal",
) -> Draw:
    """A random walk seen through independent noise of standard deviation `noise`.

    This is the local level model, an ARIMA(0,1,1). `innovations` drive both steps and noise.
    """
    n, mu, start = length(n), number("mu", mu), number("start", start)
    sigma, noise = number("sigma", sigma, 0), number("noise", noise, 0)
    shocks = as_innovations(innovations)

    def draw(rngs: Generators, h: int) -> Floats:
        steps, errors = shocks.draw_two(rngs, n + h)
        return start + np.cumsum(mu + sigma * steps, axis=1) + noise * errors

    return draw


@process
def fixed_series(values: ArrayLike, n: int | None = None) -> Draw:
    """The first `n` of the same `values` in every replicate, for methods that are random.

    Write `dgp.fixed_series.using(values=y)`. Without `n`, it gives all that are not held back.
    """
    series = numbers("values", values)
    wanted = None if n is None else length(n)

    def draw(rngs: Generators, h: int) -> Floats:
        needed = (wanted or 1) + h
        if needed > len(series):
            raise OptionError(f"the series has {len(series)} values, and {needed} are needed.")
        return np.tile(series[:needed] if wanted else series, (len(rngs), 1))

    return draw
