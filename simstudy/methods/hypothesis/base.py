"""What every hypothesis test shares: a level, and the outputs that follow from it."""

from dataclasses import dataclass
from typing import Any

from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.methods.base import Method


@dataclass(frozen=True, kw_only=True)
class HypothesisTest(Method):
    """A method that gives `statistic`, `pvalue` and `reject`, which is `pvalue < level`."""

    level: float = 0.05

    def check_options(self) -> None:
        options.probability("level", self.level)

    def decide(self, statistic: Floats, pvalue: Floats, **others: Any) -> Outputs:
        return {"statistic": statistic, "pvalue": pvalue, "reject": pvalue < self.level, **others}
