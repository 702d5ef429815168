"""How well a method's intervals do."""

from dataclasses import KW_ONLY, dataclass, field
from statistics import NormalDist
from typing import Any, ClassVar

import numpy as np

from simstudy.analysis.measures.base import Average
from simstudy.analysis.measures.view import Truth, View
from simstudy.core import options
from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError, StudyError


@dataclass(frozen=True)
class OfIntervals(Average):
    """A measure of intervals, given by their two ends or by an estimate and its standard error."""

    upper: str | None = None
    _: KW_ONLY
    se: str | None = None
    level: float = 0.95

    def __post_init__(self) -> None:
        super().__post_init__()
        options.probability("level", self.level)
        if (self.upper is None) == (self.se is None):
            name = type(self).__name__
            raise OptionError(
                f'{name} needs the two ends, as in {name}("lower", "upper"), or an estimate and '
                f'its standard error, as in {name}("slope", se="slope_se").'
            )

    @property
    def other_outputs(self) -> list[str]:
        return [name for name in (self.upper, self.se) if name is not None]

    def ends(self, view: View, output: str) -> tuple[Floats, Floats]:
        lower, upper = view.numbers(output), view.numbers(self.other_outputs[0])
        if self.se is not None:
            margin = NormalDist().inv_cdf((1 + self.level) / 2) * upper
            lower, upper = lower - margin, lower + margin
        if (lower > upper).any():
            raise StudyError(
                f"Some of {view.method}'s intervals from {output!r} and "
                f"{self.other_outputs[0]!r} have their lower end above their upper end."
            )
        return lower, upper


@dataclass(frozen=True)
class Coverage(OfIntervals):
    """How often an interval holds the `truth`, its ends included.

    Name the two ends, `Coverage("lower", "upper", truth="phi")`, or an estimate and its standard
    error for a normal interval, `Coverage("ar1", se="ar1_se", truth="phi")`. `level` is the
    nominal level.
    """

    truth: Truth = field(kw_only=True)

    is_rate: ClassVar[bool] = True

    @property
    def truths(self) -> list[Any]:
        return [self.truth]

    def terms(self, view: View, output: str) -> Floats:
        (lower, upper), truth = self.ends(view, output), view.truth(self.truth)
        missing = np.isnan(lower) | np.isnan(upper) | np.isnan(truth)
        return np.where(missing, np.nan, (lower <= truth) & (truth <= upper))


@dataclass(frozen=True)
class Width(OfIntervals):
    """The mean width of an interval, which is named as for `Coverage`."""

    def terms(self, view: View, output: str) -> Floats:
        lower, upper = self.ends(view, output)
        return upper - lower
