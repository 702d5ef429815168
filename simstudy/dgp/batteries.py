"""Sets of processes that obey one null hypothesis, each in an awkward way."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Floats
from simstudy.dgp.base import Draw, Generators, Process, process
from simstudy.dgp.blemishes import with_outliers
from simstudy.dgp.changing_variance import VarianceBreak, VariancePath
from simstudy.dgp.components import branches
from simstudy.dgp.fractional import arfima
from simstudy.dgp.linear import ar, arima, arma, ma
from simstudy.dgp.parameters import length
from simstudy.dgp.walks import random_walk, walk_plus_noise, white_noise

_SPELL = 20  # the mean time between switches of level: a few, even in a short series


def battery(null: str) -> dict[str, "Trial"]:
    """The processes that a referee would ask about, all of which obey one null hypothesis.

    They have heavy tails, GARCH, changing variance, moving averages, long memory, outliers,
    rounding and level shifts. How often a test of that null rejects on each is its size there.

    Parameters
    ----------
    null : {"unit root", "stationary", "no trend"}
        A unit root comes with no drift. "Stationary" is meant as the tests mean it: the mean is
        constant and there is no unit root, though the variance may change. With no trend the mean
        is constant, and the series may wander, in steps no more persistent than an AR(0.5).

    Returns
    -------
    dict
        About 20 processes by name, for `Study(dgp=...)`. Each takes only the length `n`.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, methods
    >>> walks = dgp.battery("unit root")["MA(-0.8) steps"]
    >>> rows = walks(np.random.default_rng(1).spawn(200), n=100)
    >>> print(methods.ADF(lags=0)(rows)["reject"].mean() > 0.9)
    True
    """
    options.one_of("null", null, _BATTERIES)
    return {name: Trial(null, name, each) for name, each in _BATTERIES[null].items()}


@dataclass(frozen=True, repr=False, eq=False)
class Trial:
    """One process of a battery. It hides all parameters but `n`, which a grid could else change."""

    null: str
    name: str
    process: Callable[..., Any]
    batched: ClassVar[bool] = True

    def __call__(self, rng: np.random.Generator | Generators, n: int) -> Floats:
        return self.process(rng, n=n)

    def check(self, n: int) -> None:
        length(n)

    @property
    def __name__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"dgp.battery({self.null!r})[{self.name!r}]"


@process
def _sum(n: int, first: Process, second: Process) -> Draw:
    def draw(rngs: Generators, h: int) -> Floats:
        own = branches(rngs)
        return first.extended(next(own), h, n=n) + second.extended(next(own), h, n=n)

    return draw


@process
def _rounded(n: int, exact: Process) -> Draw:
    return lambda rngs, h: exact.extended(rngs, h, n=n).round()


@process
def _counts(n: int, mean: float) -> Draw:
    return _each(n, lambda rng, size: rng.poisson(mean, size))


@process
def _one_shift(n: int, size: float) -> Draw:
    """Up or down, at any date in the middle 70% of the series."""

    def level(rng: np.random.Generator, points: int) -> Floats:
        return rng.choice([-size, size]) * (np.arange(points) >= n * rng.uniform(0.15, 0.85))

    return _each(n, level)


@process
def _switches(n: int, size: float) -> Draw:
    """A stationary Markov chain, whose two levels are `size` apart."""

    def level(rng: np.random.Generator, points: int) -> Floats:
        return size * ((rng.integers(2) + np.cumsum(rng.random(points) < 1 / _SPELL)) % 2 - 0.5)

    return _each(n, level)


def _each(n: int, one: Callable[[np.random.Generator, int], Any]) -> Draw:
    n = length(n)
    return lambda rngs, h: np.array([one(rng, n + h) for rng in rngs], float).reshape(-1, n + h)


_SHOCKS = {
    "t3": "t3",
    "skewed": "skewed",
    "GARCH": "garch",
    "suddenly larger": VarianceBreak(3, at=0.5),
    "suddenly smaller": VarianceBreak(1 / 3, at=0.2),
    "growing": VariancePath((1, 4)),
}
_steps = arima.using(d=1)

_UNIT_ROOT: dict[str, Callable[..., Any]] = {
    "walk": random_walk,
    **{f"{name} steps": random_walk.using(innovations=law) for name, law in _SHOCKS.items()},
    **{f"MA({theta}) steps": _steps.using(theta=theta) for theta in (0.5, -0.5, -0.8)},
    **{f"AR({phi}) steps": _steps.using(phi=phi) for phi in (-0.5, 0.3, 0.5, 0.8)},
    "cyclical steps": _steps.using(phi=(0.8, -0.5)),
    "walk under noise": walk_plus_noise.using(noise=2),
    "walk under long memory": _sum.using(first=random_walk, second=arfima.using(d=0.4)),
    "walk with outliers": with_outliers(random_walk, share=0.03, size=8),
    "rounded walk": _rounded.using(exact=random_walk.using(sigma=0.5)),
    "walk with a level shift": _sum.using(first=random_walk, second=_one_shift.using(size=8)),
}
_STATIONARY: dict[str, Callable[..., Any]] = {
    "white noise": white_noise,
    **{f"{name} noise": white_noise.using(innovations=law) for name, law in _SHOCKS.items()},
    **{f"MA({theta})": ma.using(theta=theta) for theta in (0.5, -0.8)},
    **{f"AR({phi})": ar.using(phi=phi) for phi in (-0.5, 0.5, 0.9)},
    "ARMA(0.8, -0.5)": arma.using(phi=0.8, theta=-0.5),
    "cycle": ar.using(phi=(1.5, -0.7)),
    **{f"long memory (d = {d})": arfima.using(d=d) for d in (0.2, 0.4)},
    "noise with outliers": with_outliers(white_noise, share=0.03, size=8),
    "rounded AR(0.5)": _rounded.using(exact=ar.using(phi=0.5, sigma=0.5)),
    "counts": _counts.using(mean=1),
    "switching level": _sum.using(first=white_noise, second=_switches.using(size=2)),
}
_NO_TREND: dict[str, Callable[..., Any]] = {
    **{
        name: _STATIONARY[name]
        for name in (
            *("white noise", "t3 noise", "growing noise", "AR(0.9)", "cycle"),
            *("long memory (d = 0.4)", "noise with outliers", "counts", "switching level"),
        )
    },
    "one level shift": _sum.using(first=white_noise, second=_one_shift.using(size=2)),
    **{
        name: _UNIT_ROOT[name]
        for name in (
            *("walk", "t3 steps", "skewed steps", "GARCH steps", "suddenly larger steps"),
            *("MA(0.5) steps", "MA(-0.8) steps", "AR(0.5) steps", "walk under noise"),
            *("walk with outliers", "rounded walk"),
        )
    },
}
_BATTERIES = {"unit root": _UNIT_ROOT, "stationary": _STATIONARY, "no trend": _NO_TREND}
