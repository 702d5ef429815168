"""The option that the published trend tests share."""

from dataclasses import dataclass

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.base import HypothesisTest

_TAILS = {"two-sided": "both", "greater": "upper", "less": "lower"}


@dataclass(frozen=True, kw_only=True)
class SidedTest(HypothesisTest):
    """A test whose statistic is symmetric about zero, and rises with the slope."""

    alternative: str = "two-sided"

    def check_options(self) -> None:
        super().check_options()
        options.one_of("alternative", self.alternative, _TAILS)

    @property
    def tail(self) -> str:
        return _TAILS[self.alternative]

    @property
    def sides(self) -> int:
        return 2 if self.tail == "both" else 1

    def evidence(self, statistic: Floats) -> Floats:
        """The statistic, turned so that large values reject."""
        if self.tail == "both":
            return np.abs(statistic)
        return statistic if self.tail == "upper" else -statistic
