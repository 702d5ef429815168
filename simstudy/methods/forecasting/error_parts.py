"""How a model's forecast errors are correlated over the horizon, which summing them needs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats


class ErrorParts(NamedTuple):
    """Independent sources of error, in any one unit. Each has the shape (rows or 1, sources, h).

    `moving` holds the psi weights of shocks that arrive at every step. `shared` holds the effects
    of errors that are made once, as in an estimated mean.
    """

    moving: Floats
    shared: Floats

    def summed(self, integrate: Callable[[Floats], Floats]) -> "ErrorParts":
        return ErrorParts(*(along_steps(integrate, part) for part in self))

    def deviation(self) -> Floats:
        moving, shared = (np.cumsum(part**2, axis=1)[:, -1] for part in self)  # in a fixed order
        return np.sqrt(np.cumsum(moving, axis=1) + shared)


def along_steps(function: Callable[[Floats], Floats], values: Floats) -> Floats:
    return function(values.reshape(-1, values.shape[-1])).reshape(values.shape)
