"""The Phillips-Perron test."""

from dataclasses import dataclass

from simstudy.core.arrays import Floats
from simstudy.methods.base import require_length
from simstudy.methods.hypothesis.lag_rules import SCHWERT, check_lags, generous_lags, schwert_lags
from simstudy.methods.hypothesis.unit_root import regressions
from simstudy.methods.hypothesis.unit_root.base import UnitRootTest
from simstudy.methods.hypothesis.unit_root.surfaces import Null
from simstudy.numerics.sums import TREND_TERMS


@dataclass(frozen=True, kw_only=True)
class PhillipsPerron(UnitRootTest):
    """The test of Phillips and Perron (1988). The null hypothesis is a unit root.

    It corrects the Dickey-Fuller statistics for autocorrelated steps with a long-run variance,
    whose bandwidth is `lags`: a number, Schwert's `"l4"` or `"l12"`, or `"auto"` (l12 rounded up).
    `statistic` is `"tau"` for Z-tau or `"rho"` for Z-rho. `trend`, `alternative` and the outputs
    are those of `ADF`.
    """

    lags: int | str = "auto"

    def check_options(self) -> None:
        super().check_options()
        check_lags(self.lags, ("auto", *SCHWERT))

    def regress(self, rows: Floats) -> tuple[regressions.Statistics, Null]:
        n, terms = rows.shape[1], TREND_TERMS[self.trend]
        require_length(rows, terms + 3, "PhillipsPerron")
        if isinstance(self.lags, str):
            wanted = generous_lags(n) if self.lags == "auto" else schwert_lags(self.lags, n)
            lags = min(wanted, n - 2)
        else:
            lags = int(self.lags)
            require_length(rows, lags + 2, f"PhillipsPerron with {lags} lags")
        null = Null("pp", self.trend, self.statistic, "fixed", lags, df=n - 2 - terms)
        return regressions.phillips_perron(rows, terms, lags), null
