"""Autoregressions, moving averages and ARIMA processes."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError
from simstudy.core.options import number, whole_number
from simstudy.dgp.base import Draw, Generators, process
from simstudy.dgp.innovations import MAX_BURN_IN, Innovations, Normal, as_innovations, last_points
from simstudy.dgp.parameters import length, numbers
from simstudy.dgp.portable import power
from simstudy.dgp.recursions import make_stationary
from simstudy.numerics import arma as theory
from simstudy.numerics.arma_filters import autoregress, moving_average

MAX_ORDER = 10_000


@process
def arma(
    n: int,
    phi: ArrayLike = (),
    theta: ArrayLike = (),
    mean: float = 0,
    sigma: float = 1,
    start: float | None = None,
    innovations: Any = "normal",
) -> Draw:
    """y(t) - mean = phi (y(t-1) - mean) + e(t) + theta e(t-1), or any higher order.

    Parameters
    ----------
    n : int
        The length.
    phi : float or tuple
        The autoregressive coefficients, from lag 1.
    theta : float or tuple
        The moving-average coefficients, from lag 1.
    mean : float
        The level around which the series moves.
    sigma : float
        The standard deviation of e(t).
    start : float, optional
        y(0) and all earlier values. Earlier shocks are then 0, and `phi` need not be stationary.
        By default the series starts from its stationary distribution.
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
    >>> dgp.arma(rng, n=3, phi=(0.5, 0.3), theta=0.4, mean=10).round(2)
    array([10.06, 10.89, 11.27])
    """
    n, mean, sigma = length(n), number("mean", mean), number("sigma", sigma, 0)
    ar_part, ma_part = coefficients("phi", phi), coefficients("theta", theta)
    shocks = as_innovations(innovations, n)
    offset = None if start is None else number("start", start) - mean
    if offset is None and not theory.is_stationary(ar_part):
        raise OptionError(
            f"phi={phi!s} is not stationary, so the process has no stationary distribution to "
            "start from. Give y(0), such as start=0."
        )

    def draw(rngs: Generators, h: int) -> Floats:
        if offset is None:
            rows = _stationary(rngs, n + h, ar_part, ma_part, shocks)
            rows *= sigma
        else:
            rows = sigma * shocks.draw(rngs, n + h)
            moving_average(rows, ma_part)
            rows = run_from(offset, rows, ar_part)
        rows += mean
        return rows

    return draw


@process
def ar(
    n: int,
    phi: ArrayLike,
    mean: float = 0,
    sigma: float = 1,
    start: float | None = None,
    innovations: Any = "normal",
) -> Draw:
    """y(t) - mean = phi (y(t-1) - mean) + e(t), or any higher order.

    Parameters
    ----------
    n, phi, mean, sigma, start, innovations
        As in `arma`.

    Returns
    -------
    numpy.ndarray
        y(1) to y(n). For a list of generators, a series in each row.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> rng = np.random.default_rng(1)
    >>> dgp.ar(rng, n=3, phi=0.5, start=8, sigma=0)
    array([4., 2., 1.])
    """
    return arma.recipe(n, phi, (), mean, sigma, start, innovations)


@process
def ma(
    n: int, theta: ArrayLike, mean: float = 0, sigma: float = 1, innovations: Any = "normal"
) -> Draw:
    """y(t) = mean + e(t) + theta e(t-1), or any higher order.

    Parameters
    ----------
    n, theta, mean, sigma, innovations
        As in `arma`.

    Returns
    -------
    numpy.ndarray
        y(1) to y(n). For a list of generators, a series in each row.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> rng = np.random.default_rng(1)
    >>> dgp.ma(rng, n=3, theta=-0.8).round(2)
    array([ 0.55, -0.33, -1.57])
    """
    return arma.recipe(n, (), theta, mean, sigma, None, innovations)


@process
def arima(
    n: int,
    phi: ArrayLike = (),
    d: int = 0,
    theta: ArrayLike = (),
    seasonal_phi: ArrayLike = (),
    D: int = 0,
    seasonal_theta: ArrayLike = (),
    period: int = 1,
    mean: float = 0,
    drift: float = 0,
    sigma: float = 1,
    start: float | None = None,
    innovations: Any = "normal",
) -> Draw:
    """A seasonal ARIMA process, plus drift * t.

    The differenced series is stationary from its first point, and is summed from a level with no
    seasonal pattern.

    Parameters
    ----------
    n : int
        The length.
    phi, theta, seasonal_phi, seasonal_theta : float or tuple
        The autoregressive and moving-average coefficients, ordinary and seasonal.
    d, D : int
        The ordinary differences, up to 4, and the seasonal ones, up to 2.
    period : int
        The number of seasons.
    mean : float
        The level of an undifferenced process.
    drift : float
        The slope of the line that is added.
    sigma : float
        The standard deviation of e(t).
    start : float, optional
        y(0). By default a differenced process starts from 0, and any other as `arma` does.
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
    >>> airline = dgp.arima.using(d=1, theta=-0.4, D=1, seasonal_theta=-0.6, period=12)
    >>> airline(rng, n=3).round(2)
    array([-0.28, -0.7 ,  0.96])
    """
    d, D = whole_number("d", d, 0, 4), whole_number("D", D, 0, 2)
    period, drift = whole_number("period", period, 1, MAX_ORDER), number("drift", drift)
    seasonal_ar = coefficients("seasonal_phi", seasonal_phi, period)
    seasonal_ma = coefficients("seasonal_theta", seasonal_theta, period)
    if period == 1 and (D or len(seasonal_ar) or len(seasonal_ma)):
        raise OptionError("seasonal_phi, seasonal_theta and D need a period of at least 2.")
    if d + D and number("mean", mean):
        raise OptionError("a differenced process has no mean: set its level with start, or drift.")
    ordinary_ar = coefficients("phi", phi)
    if d + D or start is None:
        for name, part in (("phi", ordinary_ar), ("seasonal_phi", seasonal_ar)):
            if not theory.is_stationary(part):
                raise OptionError(f"{name}={part.tolist()} is not stationary: use d and D instead.")
    ar_part = theory.expand_ar(ordinary_ar, seasonal_ar, period)
    ma_part = theory.expand_ma(coefficients("theta", theta), seasonal_ma, period)
    core = arma.recipe(n, ar_part, ma_part, mean, sigma, None if d + D else start, innovations)
    level = number("start", start) if d + D and start is not None else 0.0

    def draw(rngs: Generators, h: int) -> Floats:
        rows = core(rngs, h)
        for _ in range(d):
            np.add.accumulate(rows, axis=1, out=rows)
        for _ in range(D):
            rows = run_from(0.0, rows, theory.with_differences((), 0, 1, period))
        rows += level + drift * np.arange(1, rows.shape[1] + 1)
        return rows

    return draw


@process
def near_unit_root(
    n: int,
    rho: float | None = None,
    c: float | None = None,
    mean: float = 0,
    sigma: float = 1,
    start: float | None = None,
    innovations: Any = "normal",
) -> Draw:
    """y(t) - mean = rho (y(t-1) - mean) + e(t), for any rho.

    Parameters
    ----------
    n : int
        The length.
    rho, c : float
        Give one: the root itself, or `c` for the root 1 - c / n, which is local to unity.
    mean : float
        The level around which the series moves.
    sigma : float
        The standard deviation of e(t).
    start : float, optional
        y(0). By default it has the stationary distribution if |rho| < 1, and is otherwise `mean`.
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
    >>> dgp.near_unit_root(rng, n=4, c=1, start=64, sigma=0)
    array([48.  , 36.  , 27.  , 20.25])
    """
    rho = local_root(n, rho, c)
    if start is None and not theory.is_stationary(rho):
        start = number("mean", mean)
    return arma.recipe(n, rho, (), mean, sigma, start, innovations)


@process
def explosive_ar(
    n: int, rho: float, sigma: float = 1, start: float = 0, innovations: Any = "normal"
) -> Draw:
    """y(t) = rho y(t-1) + e(t), with |rho| > 1.

    Parameters
    ----------
    n : int
        The length.
    rho : float
        The root. One that would overflow within n points is refused.
    sigma : float
        The standard deviation of e(t).
    start : float
        y(0).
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
    >>> dgp.explosive_ar(rng, n=3, rho=2, start=1, sigma=0)
    array([2., 4., 8.])
    """
    if abs(number("rho", rho)) <= 1:
        raise OptionError(f"rho={rho} is not explosive: dgp.near_unit_root takes any rho.")
    return arma.recipe(n, rho, (), 0, sigma, number("start", start), innovations)


def local_root(n: int, rho: float | None, c: float | None) -> float:
    if (rho is None) == (c is None):
        raise OptionError("give either rho, or c for rho = 1 - c / n.")
    return number("rho", rho) if c is None else 1 - number("c", c) / length(n)


def coefficients(name: str, given: ArrayLike, period: int = 1) -> Floats:
    """The coefficients up to the last that is not zero."""
    values = numbers(name, given)
    if len(values) * period > MAX_ORDER:
        raise OptionError(f"{name} reaches lag {len(values) * period:,}, past {MAX_ORDER:,}.")
    while len(values) and values[-1] == 0:
        values = values[:-1]
    return values


def overflow(size: int) -> OptionError:
    return OptionError(
        f"the process explodes past the largest number that can be stored within {size:,} "
        "points: shorten it, or bring its root nearer to 1."
    )


def run_from(start: float | Floats, shocks: Floats, phi: Floats) -> Floats:
    """The autoregression whose earlier values are `start`: a number, or a column of them."""
    p, size = len(phi), shocks.shape[1]
    if not theory.is_stationary(phi, radius=min(math.exp(-600 / size), 0.9999)):
        raise overflow(size)
    rows = np.empty((len(shocks), p + size))
    rows[:, :p], rows[:, p:] = start, shocks
    autoregress(rows, phi)
    return np.ascontiguousarray(rows[:, p:])


def _stationary(
    rngs: Generators, size: int, phi: Floats, theta: Floats, shocks: Innovations
) -> Floats:
    """A moving average of a stationary autoregression, which is the same as the ARMA.

    Its means and covariances are exact from the first point. So is its whole distribution, for
    normal shocks; others run unseen for a while, to give the start its proper shape too.
    """
    unseen = len(phi) + len(theta) + (0 if isinstance(shocks, Normal) else memory(tuple(phi)))

    def draw(some: Generators) -> Floats:
        rows = shocks.after(unseen).draw(some, unseen + size)
        make_stationary(rows, phi)
        autoregress(rows, phi)
        if len(theta):
            moving_average(rows, theta)
        return rows

    return last_points(draw, rngs, size, unseen)


@functools.lru_cache(maxsize=256)
def memory(phi: tuple[float, ...], shrinkage: float = 1e4, most: int = MAX_BURN_IN) -> int:
    """Steps after which the slowest root has divided a start by `shrinkage`, up to `most`."""
    steps = len(phi)
    while 0 < steps < most and not theory.is_stationary(phi, power(shrinkage, 1 / steps)):
        steps += 1 + steps // 4
    return min(steps, most)
