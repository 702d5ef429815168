"""Series with no trend, made without simstudy, on which the trend tests are validated."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.signal import lfilter

Maker = Callable[[np.random.Generator, int, int], np.ndarray]
"""Takes a generator, the number of series and their length."""
_BURN_IN = 120


def arma(ar: Sequence[float] = (), ma: Sequence[float] = ()) -> Maker:
    def make(rng, count, n):
        early = _BURN_IN if ar or ma else 0
        shocks = rng.standard_normal((count, early + n))
        return lfilter([1, *ma], [1, *np.negative(ar)], shocks)[:, early:]

    return make


def walk(steps: Maker, size: float = 1, noise: Maker | None = None) -> Maker:
    def make(rng, count, n):
        levels = size * steps(rng, count, n).cumsum(axis=1)
        return levels + noise(rng, count, n) if noise else levels

    return make


def level_shift(rng, count, n):
    return rng.standard_normal((count, n)) + 2 * (np.arange(n) >= n // 2)


WHITE = arma()
COMMON = {
    "white noise": WHITE,
    "AR(0.9)": arma([0.9]),
    "a walk": walk(WHITE),
    **{
        f"a walk with {ratio} of the noise's variance": walk(WHITE, ratio**0.5, WHITE)
        for ratio in (0.001, 0.01, 0.1, 0.25, 1)
    },
    "MA(0.5) steps": walk(arma(ma=[0.5])),
    "MA(-0.5) steps": walk(arma(ma=[-0.5])),
    "t4 steps": walk(lambda rng, count, n: rng.standard_t(4, (count, n))),
}
OTHERS = {
    "AR(0.98)": arma([0.98]),
    "a cycle": arma([1.5, -0.7]),
    "MA(0.9) steps": walk(arma(ma=[0.9])),
    "MA(-0.8) steps": walk(arma(ma=[-0.8])),
    "MA(-0.95) steps": walk(arma(ma=[-0.95])),
    "AR(-0.5) steps": walk(arma([-0.5])),
    "AR(0.5) steps": walk(arma([0.5])),
    "AR(0.8) steps": walk(arma([0.8])),
    "AR(2) steps": walk(arma([0.3, 0.3])),
    "AR(0.5) steps under noise": walk(arma([0.5]), 1, WHITE),
    "a walk under AR(0.5) noise": walk(WHITE, 0.3, arma([0.5])),
    "skewed steps": walk(lambda rng, count, n: rng.exponential(size=(count, n)) - 1),
    "growing steps": walk(lambda rng, count, n: WHITE(rng, count, n) * np.linspace(1, 4, n)),
    "a level shift": level_shift,
}


def seasonal(period: int) -> dict[str, Maker]:
    """To each of these, any fixed pattern may be added without changing a seasonal test."""
    earlier = [0] * (period - 1)
    return {
        "a walk": walk(WHITE),
        "a walk under noise": walk(WHITE, 0.2, WHITE),
        "a seasonal walk": arma([*earlier, 1]),
        "seasonal AR(0.3) steps": walk(arma([*earlier, 0.3])),
        "seasonal AR(0.6) steps": walk(arma([*earlier, 0.6])),
        "a walk under a seasonal walk": walk(WHITE, 1, arma([*earlier, 1])),
    }
