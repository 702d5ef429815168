"""Trends, breaks and seasons, each with autoregressive noise around it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats, Integers
from simstudy.core.errors import OptionError
from simstudy.core.options import number, whole_number
from simstudy.dgp.base import Draw, Generators, process
from simstudy.dgp.linear import ar
from simstudy.dgp.parameters import MAX_LENGTH, numbers, points_before
from simstudy.dgp.portable import cosine_wave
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
    """y(t) = intercept + slope t + u(t), where u is an autoregression.

    Parameters
    ----------
    n : int
        The length.
    slope, intercept : float
        The line.
    phi : float or tuple
        The coefficients of u. With `phi=1` it is a random walk.
    sigma : float
        The standard deviation of e(t).
    start : float, optional
        y(0). By default u starts from its stationary distribution, or from 0 if it has none.
    innovations : str, Innovations or callable
        The law of e(t), such as `"t5"` or `dgp.GARCH()`. See `as_innovations`.

    Returns
    -------
    numpy.ndarray
        y(1) to y(n). For a list of generators, a series in each row.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> rng = np.random.default_rng(1)
    >>> dgp.trend_stationary(rng, n=3, slope=10, phi=0.5).round(2)
    array([11.02, 20.84, 29.12])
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
    """`trend_stationary`, whose level jumps once.

    Parameters
    ----------
    n : int
        The length.
    shift : float
        The change of level.
    at : float
        The fraction of the n points that come before the break, rounded down.
    slope, intercept, phi, sigma, start, innovations
        As in `trend_stationary`.

    Returns
    -------
    numpy.ndarray
        y(1) to y(n). For a list of generators, a series in each row.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> rng = np.random.default_rng(1)
    >>> dgp.level_break(rng, n=4, shift=3, sigma=0)
    array([0., 0., 3., 3.])
    """
    shift, last = number("shift", shift), points_before("at", at, n)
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
    """`trend_stationary`, whose slope changes once. The line bends there, and does not jump.

    Parameters
    ----------
    n : int
        The length.
    shift : float
        The change of slope.
    at : float
        The fraction of the n points that come before the break, rounded down.
    slope, intercept, phi, sigma, start, innovations
        As in `trend_stationary`.

    Returns
    -------
    numpy.ndarray
        y(1) to y(n). For a list of generators, a series in each row.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> rng = np.random.default_rng(1)
    >>> dgp.trend_break(rng, n=4, shift=3, slope=1, sigma=0)
    array([ 1.,  2.,  6., 10.])
    """
    shift, last = number("shift", shift), points_before("at", at, n)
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
    """`trend_stationary`, plus a season that repeats exactly.

    Parameters
    ----------
    n : int
        The length.
    period : int, optional
        The number of seasons, for the wave cos(2 pi t / period).
    amplitude : float
        What the wave or the pattern is multiplied by.
    pattern : array_like, optional
        A value for each season, in place of the wave. The first falls at t = 1.
    slope, intercept, phi, sigma, innovations
        As in `trend_stationary`.

    Returns
    -------
    numpy.ndarray
        y(1) to y(n). For a list of generators, a series in each row.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> rng = np.random.default_rng(1)
    >>> dgp.seasonal(rng, n=5, pattern=(1, 2, 3), sigma=0)
    array([1., 2., 3., 1., 2.])
    """
    if pattern is None:
        if period is None:
            raise OptionError("give the season's period, or its pattern.")
        period = whole_number("period", period, 2, MAX_LENGTH)
        pattern = np.roll(cosine_wave(period), -1)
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
