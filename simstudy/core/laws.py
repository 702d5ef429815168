"""Simulated laws. A method asks for one, and in a study the runner makes it as it does all work."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Causes, Floats

_TELLING_DRAWS = 16


class Simulation(NamedTuple):
    """How to draw a law. Each draw depends on its number alone."""

    name: str
    """It tells the laws of one method apart, and is the same in every process."""
    draws: int
    width: int
    """About how many numbers one draw holds while it is made."""
    draw: Callable[[Sequence[int]], tuple[Floats, Causes]]
    """The values of these draws, a row each and NaN where one failed, and the causes."""


@dataclass
class Law:
    values: Floats
    """A row for each draw, and a column for each label."""
    causes: list[str]
    """Of the draws that failed."""

    @cached_property
    def ordered(self) -> list[Floats]:
        return [np.sort(column[~np.isnan(column)]) for column in self.values.T]

    @cached_property
    def telling_draws(self) -> list[int]:
        """Draws that worked, the rarest values first: another law is least likely to share them."""
        worked = np.flatnonzero(~np.isnan(self.values).all(axis=1))
        _, which, counts = np.unique(
            np.nansum(self.values[worked], axis=1), return_inverse=True, return_counts=True
        )
        return worked[np.argsort(counts[which], kind="stable")[:_TELLING_DRAWS]].tolist()

    def repeats(self, simulation: Simulation, number: int, tolerance: float) -> bool:
        """Whether the simulation gives this draw again."""
        again, before = simulation.draw([number])[0][0], self.values[number]
        return again.shape == before.shape and np.allclose(again, before, tolerance, 0, True)


PROVIDER: ContextVar[Callable[[Simulation], Law | None] | None] = ContextVar("laws", default=None)
"""In a study, what gives a law. None from it leaves the simulation to the method itself."""
