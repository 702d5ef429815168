"""What the tests of the Dickey-Fuller family share."""

from abc import abstractmethod
from dataclasses import dataclass

from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.methods.hypothesis.base import TabulatedTest
from simstudy.methods.hypothesis.surfaces import Null
from simstudy.methods.hypothesis.unit_root.regressions import Statistics
from simstudy.numerics.sums import CAUSES, TREND_TERMS

_TAILS = {"stationary": "lower", "explosive": "upper", "two-sided": "both"}


@dataclass(frozen=True, kw_only=True)
class UnitRootTest(TabulatedTest):
    """A test whose null hypothesis is a unit root."""

    null_differences = 1

    trend: str = "c"
    statistic: str = "tau"
    alternative: str = "stationary"

    def check_options(self) -> None:
        super().check_options()
        options.one_of("trend", self.trend, TREND_TERMS)
        options.one_of("statistic", self.statistic, ("tau", "rho"))
        options.one_of("alternative", self.alternative, _TAILS)

    @property
    def tail(self) -> str:
        return _TAILS[self.alternative]

    @abstractmethod
    def null(self, n: int) -> Null:
        """The statistic's distribution on Gaussian random walks of this length."""

    @abstractmethod
    def regress(self, rows: Floats) -> Statistics: ...

    def compute(self, rows: Floats) -> Outputs:
        found = self.regress(rows)
        statistic = found.tau if self.statistic == "tau" else found.coefficient
        return self.decide(
            statistic,
            self.pvalue(statistic, self.null(rows.shape[1])),
            lags=found.lags,
            root=found.root,
            failure=CAUSES[found.status],
        )
