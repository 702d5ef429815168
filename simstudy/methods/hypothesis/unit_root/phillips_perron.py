"""The Phillips-Perron test."""

from dataclasses import dataclass

from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.lag_rules import (
    SCHWERT,
    check_lags,
    generous_lags,
    require_points,
    schwert_lags,
)
from simstudy.methods.hypothesis.unit_root import regressions
from simstudy.methods.hypothesis.unit_root.base import UnitRootTest
from simstudy.methods.hypothesis.unit_root.nulls import DickeyFullerNull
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

    def null(self, n: int) -> DickeyFullerNull:
        return DickeyFullerNull(
            size=n - 2 - TREND_TERMS[self.trend],
            test="pp",
            trend=self.trend,
            statistic=self.statistic,
            lags=self._lags(n),
        )

    def regress(self, rows: Floats) -> regressions.Statistics:
        return regressions.phillips_perron(rows, TREND_TERMS[self.trend], self._lags(rows.shape[1]))

    def _lags(self, n: int) -> int:
        require_points(n, TREND_TERMS[self.trend] + 3, "PhillipsPerron")
        if isinstance(self.lags, str):
            wanted = generous_lags(n) if self.lags == "auto" else schwert_lags(self.lags, n)
            return min(wanted, n - 2)
        require_points(n, int(self.lags) + 2, f"PhillipsPerron with {self.lags} lags")
        return int(self.lags)
