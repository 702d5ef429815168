"""What every hypothesis test shares: a level, and the outputs that follow from it."""

from dataclasses import dataclass
from typing import Any

from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.methods.base import Method
from simstudy.methods.hypothesis.surfaces import Null


@dataclass(frozen=True, kw_only=True)
class HypothesisTest(Method):
    """A method that gives `statistic`, `pvalue` and `reject`, which is `pvalue < level`."""

    level: float = 0.05

    def check_options(self) -> None:
        options.probability("level", self.level)

    def decide(self, statistic: Floats, pvalue: Floats, **others: Any) -> Outputs:
        return {"statistic": statistic, "pvalue": pvalue, "reject": pvalue < self.level, **others}


@dataclass(frozen=True, kw_only=True)
class TabulatedTest(HypothesisTest):
    """A test whose null distribution is not a standard one, and comes from a shipped surface.

    `pvalues` is `"finite"`, for the series' own length, or `"asymptotic"`, as in the textbooks.
    """

    pvalues: str = "finite"

    def check_options(self) -> None:
        super().check_options()
        options.one_of("pvalues", self.pvalues, ("finite", "asymptotic"))

    def pvalue(self, statistic: Floats, null: Null) -> Floats:
        return (null if self.pvalues == "finite" else null.limit()).pvalue(statistic, self.tail)
