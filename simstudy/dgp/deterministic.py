"""Trends, breaks and seasons, each with autoregressive noise around it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats, Integers
from simstudy.core.errors import OptionError
from simstudy.core.options import number, whole_number
from simstudy.dgp.base import MAX_LENGTH, Draw, Generators, length, numbers, process
from simstudy.dgp.linear import ar
from simstudy.numerics import arma as theory


@process
def trend_stationary(
    n: int,
    slope: float,
    intercept: float = 0,
    phi: ArrayLike = 0,
    sigma: float = 1,
    start: float | None = None,
    innovations: Any = "normal",
) -> Draw:
    """y(t) = intercept + slope t + u(t), where u is an autoregression with coefficients `phi`.

    Without `start`, which is y(0), u starts from its stationary distribution. If it has none, as
    with `phi=1`, it starts from 0.
    """
    slope, intercept = number("slope", slope), number("intercept", intercept)
    if start is None and not theory.is_stationary(numbers("phi", phi)):
        start = intercept
    return _plus(ar.recipe(n, phi, intercept, sigma, start, innovations), lambda t: slope * t)


@process
def level_break(
    n: int,
    shift: float,
    at: float = 0.5,
    slope: float = 0,
    intercept: float = 0,
    phi: ArrayLike = 0,
    sigma: float = 1,
    start: float | None = None,
    innovations: Any = "normal",
) -> Draw:
    """`trend_stationary`, whose level moves by `shift` after the fraction `at` of its n points."""
    shift, last = number("shift", shift), _last_before_break(n, at)
    line = trend_stationary.recipe(n, slope, intercept, phi, sigma, start, innovations)
    return _plus(line, lambda t: shift * (t > last))


@process
def trend_break(
    n: int,
    shift: float,
    at: float = 0.5,
    slope: float = 0,
    intercept: float = 0,
    phi: ArrayLike = 0,
    sigma: float = 1,
    start: float | None = None,
    innovations: Any = "normal",
) -> Draw:
    """`trend_stationary`, whose slope moves by `shift` after the fraction `at` of its n points.

    The line bends there, and does not jump.
    """
    shift, last = number("shift", shift), _last_before_break(n, at)
    line = trend_stationary.recipe(n, slope, intercept, phi, sigma, start, innovations)
    return _plus(line, lambda t: shift * np.maximum(t - last, 0))


@process
def seasonal(
    n: int,
    period: int | None = None,
    amplitude: float = 1,
    pattern: ArrayLike | None = None,
    slope: float = 0,
    intercept: float = 0,
    phi: ArrayLike = 0,
    sigma: float = 1,
    innovations: Any = "normal",
) -> Draw:
    """`trend_stationary`, plus `amplitude` times a season that repeats exactly.

    The season is cos(2 pi t / period), or else `pattern`, whose first value falls at t = 1.
    """
    if pattern is None:
        if period is None:
            raise OptionError("give the season's period, or its pattern.")
        period = whole_number("period", period, 2, MAX_LENGTH)
        pattern = np.cos(2 * np.pi * np.arange(1, period + 1) / period)
    season = number("amplitude", amplitude) * numbers("pattern", pattern)
    if len(season) < 2 or period not in (None, len(season)):
        raise OptionError(
            f"pattern needs a value for each of {period or 'at least 2'} seasons, and has "
            f"{len(season)}."
        )
    line = trend_stationary.recipe(n, slope, intercept, phi, sigma, None, innovations)
    return _plus(line, lambda t: season[(t - 1) % len(season)])


def _plus(noise: Draw, curve: Callable[[Integers], Any]) -> Draw:
    def draw(rngs: Generators, h: int) -> Floats:
        rows = noise(rngs, h)
        rows += curve(np.arange(1, rows.shape[1] + 1))
        return rows

    return draw


def _last_before_break(n: int, at: float) -> int:
    return math.floor(round(number("at", at, 0, 1) * length(n), 6))  # 0.29 * 100 is just under 29
