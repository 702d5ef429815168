"""Shocks whose variance changes over the sample in a fixed way."""

import dataclasses
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core import options
from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError
from simstudy.dgp.base import Generators
from simstudy.dgp.innovations import Innovations, as_innovations
from simstudy.dgp.parameters import brief, numbers, points_before
from simstudy.dgp.portable import joined_by_lines


class _Changing(Innovations):
    shocks: Any
    independent = False

    @abstractmethod
    def scales(self, n: int) -> Floats:
        """The standard deviations at t = 1, 2 and so on. The last holds from then on."""

    def check_options(self) -> None:
        as_innovations(self.shocks)
        self.scales(2)

    def over(self, n: int) -> Innovations:
        return _Scaled(as_innovations(self.shocks, n), self.scales(n))

    def fill(self, rng: np.random.Generator, row: Floats) -> None:
        raise OptionError(
            f"{type(self).__name__} needs the length of the series: draw from "
            "dgp.as_innovations(innovations, n)."
        )


@dataclass(frozen=True)
class VarianceBreak(_Changing):
    """Shocks whose standard deviation jumps once, from 1 to `scale`.

    Parameters
    ----------
    scale : float
        The later standard deviation over the earlier. The variance changes by its square.
    at : float
        The fraction of the n points that come before the break, rounded down.
    shocks : str, Innovations or callable
        What is scaled: any other innovations.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> rngs = np.random.default_rng(1).spawn(2000)
    >>> dgp.white_noise(rngs, n=4, innovations=dgp.VarianceBreak(3, at=0.25)).std(axis=0).round()
    array([1., 3., 3., 3.])
    """

    scale: float = 3
    at: float = 0.5
    shocks: Any = "normal"

    def scales(self, n: int) -> Floats:
        before = np.ones(points_before("at", self.at, n))
        return np.append(before, options.number("scale", self.scale, 0))


@dataclass(frozen=True, repr=False, eq=False)
class VariancePath(_Changing):
    """Shocks whose standard deviation follows a given path.

    Before the first point it is as at the first, and in a held-back future as at the last.

    Parameters
    ----------
    scale : callable or array_like
        The standard deviation, as a function of t / n. Or its values at evenly spaced times from
        t = 1 to n, which are joined by lines: n values give one to each point.
    shocks : str, Innovations or callable
        What is scaled: any other innovations.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> rngs = np.random.default_rng(1).spawn(2000)
    >>> rising = dgp.VariancePath(lambda s: 4 * s)
    >>> dgp.white_noise(rngs, n=4, innovations=rising).std(axis=0).round()
    array([1., 2., 3., 4.])
    """

    scale: Callable[[float], float] | ArrayLike
    shocks: Any = "normal"

    def scales(self, n: int) -> Floats:
        if callable(self.scale):
            values = numbers("scale", [self.scale(t / n) for t in range(1, n + 1)])
        else:
            values = numbers("scale", self.scale)
        if not len(values) or values.min() < 0:
            raise OptionError("scale must give standard deviations, none of which is negative.")
        return joined_by_lines(values, n)

    def __repr__(self) -> str:
        return f"VariancePath({brief(self.scale)}, shocks={brief(self.shocks)})"


@dataclass(frozen=True, eq=False)
class _Scaled(Innovations):
    shocks: Innovations
    scales: Floats
    unseen: int = 0
    independent = False

    def after(self, unseen: int) -> Innovations:
        return dataclasses.replace(self, shocks=self.shocks.after(unseen), unseen=unseen)

    def fill(self, rng: np.random.Generator, row: Floats) -> None:
        row[:] = self.draw([rng], len(row))[0]

    def draw(self, rngs: Generators, size: int) -> Floats:
        return self.shocks.draw(rngs, size) * self._path(size)

    def draw_several(self, rngs: Generators, size: int, count: int) -> Floats:
        return self.shocks.draw_several(rngs, size, count) * self._path(size)[:, None]

    def _path(self, size: int) -> Floats:
        return self.scales.take(np.arange(size) - self.unseen, mode="clip")
