"""A random walk with explosive episodes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError
from simstudy.core.options import number
from simstudy.dgp.base import Draw, Generators, process
from simstudy.dgp.linear import run_from
from simstudy.dgp.parameters import length, numbers, points_before
from simstudy.dgp.portable import power
from simstudy.dgp.walks import white_noise


@process
def bubble(
    n: int,
    rho: float | None = None,
    begins: ArrayLike = 0.4,
    ends: ArrayLike = 0.6,
    collapse: float = 1,
    sigma: float = 1,
    start: float = 100,
    innovations: Any = "normal",
) -> Draw:
    """A random walk that turns explosive for a while, collapses, and walks on.

    In a bubble y(t) = rho y(t-1) + e(t). At the next point the series takes its step from where it
    was before the bubble. A bubble grows in proportion to the level, so `start` matters.

    Parameters
    ----------
    n : int
        The length.
    rho : float, optional
        The root in a bubble, at least 1. By default 1 + n^-0.6, which is mildly explosive.
    begins, ends : float or tuple
        The fractions of the n points that come before the bubble, and before its collapse,
        rounded down. Tuples give several bubbles.
    collapse : float
        The share of its rise that a bubble loses. With `rho=1, collapse=0` this is a plain walk.
    sigma : float
        The standard deviation of e(t).
    start : float
        y(0).
    innovations : str, Innovations or callable
        The law of e(t). See `as_innovations`.

    Returns
    -------
    numpy.ndarray
        y(1) to y(n). For a list of generators, a series in each row.

    References
    ----------
    Phillips, P. C. B., Shi, S. and Yu, J. (2015). Testing for multiple bubbles: historical episodes
    of exuberance and collapse in the S&P 500. International Economic Review 56, 1043-1078.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> dgp.bubble(np.random.default_rng(1), n=5, rho=2, begins=0.2, ends=0.6, sigma=0)
    array([100., 200., 400., 100., 100.])
    """
    n, start, collapse = length(n), number("start", start), number("collapse", collapse, 0, 1)
    root = np.array([1 + power(n, -0.6) if rho is None else number("rho", rho, 1)])
    episodes = _episodes(n, numbers("begins", begins), numbers("ends", ends))
    shocks = white_noise.recipe(n, 0, sigma, innovations)

    def draw(rngs: Generators, h: int) -> Floats:
        rows = shocks(rngs, h)
        level, done = np.full((len(rows), 1), start), 0
        for first, stop in episodes:
            if first > done:
                rows[:, done:first] = level + rows[:, done:first].cumsum(axis=1)
                level = rows[:, first - 1 : first]
            rows[:, first:stop] = run_from(level, rows[:, first:stop], root)
            level, done = collapse * level + (1 - collapse) * rows[:, stop - 1 : stop], stop
        rows[:, done:] = level + rows[:, done:].cumsum(axis=1)
        return rows

    return draw


def _episodes(n: int, begins: Floats, ends: Floats) -> list[tuple[int, int]]:
    """The positions at which each bubble starts and stops, as in a slice."""
    if len(begins) != len(ends):
        raise OptionError(f"begins has {len(begins)} values, and ends has {len(ends)}.")
    episodes, done = [], 0
    for begin, end in zip(begins, ends, strict=True):
        first, stop = points_before("begins", begin, n), points_before("ends", end, n)
        if first < done:
            raise OptionError("each bubble must begin after the one before it ends.")
        if stop <= first:
            raise OptionError(f"a bubble from {begin:g} to {end:g} holds none of the {n} points.")
        episodes.append((first, stop))
        done = stop
    return episodes
