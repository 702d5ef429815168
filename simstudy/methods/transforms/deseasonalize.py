"""Removing one or more fixed seasons."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Causes, Floats
from simstudy.core.errors import OptionError
from simstudy.methods.failures import require_length
from simstudy.methods.missing import too_few_observed
from simstudy.methods.transforms.base import Subtraction
from simstudy.methods.transforms.operations import Estimates
from simstudy.methods.transforms.seasonal_fit import SHORT, fit_waves, waves, weighted_sums

_MOST_SEASONS = 5
_NEARLY = 0.95  # of a cycle, so that 52 weeks will do for a year


@dataclass(frozen=True, repr=False)
class Deseasonalize(Subtraction):
    """The series less its fixed seasonal patterns. Its level and trend stay.

    Each pattern is a sum of sines and cosines. A period of up to 24 points gets all its harmonics,
    as seasonal dummies would, and needs two cycles of data. A longer one gets up to 26, as BIC
    chooses, and needs one cycle. They are fitted together with a line, by generalised least squares
    for noise that may be white, autoregressive or a walk. Missing values stay missing.

    In front of a forecaster it puts the patterns back, and the intervals take them as known. For a
    season that grows with the level, put `Log()` first.

    Parameters
    ----------
    periods : float or list of float
        The points in each cycle, at least 2, and whole or not: `(7, 365.25)` for daily data.

    Examples
    --------
    >>> from simstudy import methods
    >>> methods.Deseasonalize(2)([1, 12, 3, 14, 5, 16]).round(6).tolist()
    [6.0, 7.0, 8.0, 9.0, 10.0, 11.0]
    """

    periods: float | Sequence[float]

    def __repr__(self) -> str:
        return f"Deseasonalize({self.periods!r})"

    def check_options(self) -> None:
        if not 0 < len(self.cycles) <= _MOST_SEASONS:
            raise OptionError(f"periods must hold 1 to {_MOST_SEASONS} numbers.")

    @property
    def cycles(self) -> tuple[float, ...]:
        given = self.periods if np.iterable(self.periods) else [self.periods]
        return tuple(sorted({float(options.number("a period", each, 2)) for each in given}))

    @property
    def fewest_points(self) -> int:
        return max(math.ceil((2 if each <= SHORT else _NEARLY) * each) for each in self.cycles)

    def refusals(self, rows: Floats) -> Causes:
        require_length(rows, self.fewest_points, repr(self))
        return too_few_observed(rows, math.ceil(0.75 * self.fewest_points), repr(self))

    def estimate(self, rows: Floats) -> Estimates:
        return {"weights": fit_waves(rows, self.cycles)}

    def subtracted(self, estimates: Estimates, first: int, count: int) -> Floats:
        return weighted_sums(estimates["weights"], waves(self.cycles, first, count))
