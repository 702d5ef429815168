"""The augmented Dickey-Fuller test, and its more powerful form on GLS-detrended data."""

from dataclasses import dataclass

from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError
from simstudy.methods.base import require_length
from simstudy.methods.hypothesis.lag_rules import LagOptions
from simstudy.methods.hypothesis.unit_root import regressions
from simstudy.methods.hypothesis.unit_root.base import UnitRootTest
from simstudy.methods.hypothesis.unit_root.nulls import DickeyFullerNull
from simstudy.numerics.lag_regression import FIXED, SEARCHES
from simstudy.numerics.sums import TREND_TERMS


@dataclass(frozen=True, kw_only=True)
class _Augmented(UnitRootTest, LagOptions):
    def check_options(self) -> None:
        super().check_options()
        self.check_lag_options()

    def _null(self, n: int, test: str, terms: int) -> DickeyFullerNull:
        search, lags = self.lag_plan(n, terms)
        return DickeyFullerNull(
            size=n - 2 - 2 * lags - terms,
            test=test,
            trend=self.trend,
            statistic=self.statistic,
            search=search,
            lags=lags,
        )


@dataclass(frozen=True, kw_only=True)
class ADF(_Augmented):
    """The augmented test of Dickey and Fuller (1979). The null hypothesis is a unit root.

    Options:

    - `trend`: the regression has no deterministic term (`"n"`), a constant (`"c"`), or a constant
      and a line (`"ct"`).
    - `lags`: how many lagged differences it has. A number; Schwert's `"l4"` or `"l12"`; or a search
      by `"aic"`, `"bic"` or `"t-stat"` (drop the last lag until it is significant at 10%).
    - `max_lags`: the most that a search tries. `"schwert"` is statsmodels' rule, 12 (n / 100)^(1/4)
      rounded up. The default is that, but at most n² / 200.
    - `statistic`: `"tau"`, the t ratio, or `"rho"`, the coefficient statistic n (root - 1). With k
      lags that is (n - k) (root - 1) / |1 - the sum of their coefficients|.
    - `alternative`: `"stationary"`, `"explosive"` or `"two-sided"`.

    Outputs: `statistic`, `pvalue` (for this length, these lags and this search), `reject`, `lags`
    and `root`, the estimate of the coefficient on the last level.
    """

    def null(self, n: int) -> DickeyFullerNull:
        return self._null(n, "adf", TREND_TERMS[self.trend])

    def regress(self, rows: Floats) -> regressions.Statistics:
        terms = TREND_TERMS[self.trend]
        search, lags = self.lag_plan(rows.shape[1], terms)
        return regressions.adf(rows, terms, lags, SEARCHES.get(search, FIXED))


@dataclass(frozen=True, kw_only=True)
class DFGLS(_Augmented):
    """The test of Elliott, Rothenberg and Stock (1996). The null hypothesis is a unit root.

    It is `ADF` with no deterministic term, on the series less a level (`trend="c"`) or line
    (`"ct"`) that is estimated by GLS. A search chooses the lags on OLS-detrended data, as Perron
    and Qu (2007) advise. The other options and the outputs are those of `ADF`.
    """

    def check_options(self) -> None:
        super().check_options()
        if self.trend == "n":
            raise OptionError("DFGLS needs a trend to remove, 'c' or 'ct'. Use ADF(trend='n').")

    def null(self, n: int) -> DickeyFullerNull:
        return self._null(n, "dfgls", 0)

    def regress(self, rows: Floats) -> regressions.Statistics:
        terms = TREND_TERMS[self.trend]
        require_length(rows, terms + 3, "DFGLS")
        search, lags = self.lag_plan(rows.shape[1], 0)
        return regressions.dfgls(rows, terms, lags, SEARCHES.get(search, FIXED))
