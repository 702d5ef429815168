"""What the tests of the Dickey-Fuller family share."""

from abc import abstractmethod
from dataclasses import dataclass

from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.methods.hypothesis.base import HypothesisTest
from simstudy.methods.hypothesis.unit_root.regressions import Statistics
from simstudy.methods.hypothesis.unit_root.surfaces import Null, pvalue
from simstudy.numerics.sums import CAUSES, TREND_TERMS


@dataclass(frozen=True, kw_only=True)
class UnitRootTest(HypothesisTest):
    """A test whose null hypothesis is a unit root."""

    trend: str = "c"
    statistic: str = "tau"
    alternative: str = "stationary"

    def check_options(self) -> None:
        super().check_options()
        options.one_of("trend", self.trend, TREND_TERMS)
        options.one_of("statistic", self.statistic, ("tau", "rho"))
        options.one_of("alternative", self.alternative, ("stationary", "explosive", "two-sided"))

    @abstractmethod
    def regress(self, rows: Floats) -> tuple[Statistics, Null]:
        """The statistics, and which distribution they have under the null hypothesis."""

    def compute(self, rows: Floats) -> Outputs:
        found, null = self.regress(rows)
        statistic = found.tau if self.statistic == "tau" else found.coefficient
        return self.decide(
            statistic,
            pvalue(statistic, null, self.alternative),
            lags=found.lags,
            root=found.root,
            failure=CAUSES[found.fate],
        )
