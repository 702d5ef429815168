"""The augmented Dickey-Fuller test, and its more powerful form on GLS-detrended data."""

from dataclasses import dataclass

from simstudy.core import options
from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError
from simstudy.methods.base import require_length
from simstudy.methods.hypothesis.lag_rules import SCHWERT, check_lags, generous_lags, schwert_lags
from simstudy.methods.hypothesis.unit_root import regressions
from simstudy.methods.hypothesis.unit_root.base import UnitRootTest
from simstudy.methods.hypothesis.unit_root.surfaces import Null
from simstudy.numerics.lag_regression import FIXED, MAX_LAGS, SEARCHES
from simstudy.numerics.sums import TREND_TERMS


@dataclass(frozen=True, kw_only=True)
class _Augmented(UnitRootTest):
    lags: int | str = "aic"
    max_lags: int | None = None

    def check_options(self) -> None:
        super().check_options()
        check_lags(self.lags, (*SEARCHES, *SCHWERT), MAX_LAGS)
        if self.max_lags is not None:
            options.whole_number("max_lags", self.max_lags, 0, MAX_LAGS)

    def _plan(self, rows: Floats, test: str, terms: int) -> tuple[int, Null]:
        """The search, and the null distribution, for a regression with these trend terms."""
        n, name = rows.shape[1], type(self).__name__
        require_length(rows, TREND_TERMS[self.trend] + 3, name)
        search = str(self.lags) if self.lags in SEARCHES else "fixed"
        asked = self.lags if search == "fixed" else self.max_lags
        if asked is None or isinstance(asked, str):
            wanted = generous_lags(n) if asked is None else schwert_lags(asked, n)
            # statsmodels' cap, tightened where it would leave no degree of freedom
            lags = max(min(wanted, n // 2 - terms - 1, (n - 3 - terms) // 2), 0)
        else:
            lags = int(asked)
            require_length(rows, 2 * lags + terms + 3, f"{name} with {lags} lags")
        null = Null(test, self.trend, self.statistic, search, lags, df=n - 2 - 2 * lags - terms)
        return SEARCHES.get(search, FIXED), null


@dataclass(frozen=True, kw_only=True)
class ADF(_Augmented):
    """The augmented test of Dickey and Fuller (1979). The null hypothesis is a unit root.

    Options:

    - `trend`: the regression has no deterministic term (`"n"`), a constant (`"c"`), or a constant
      and a line (`"ct"`).
    - `lags`: how many lagged differences it has. A number; Schwert's `"l4"` or `"l12"`; or a search
      by `"aic"`, `"bic"` or `"t-stat"` (drop the last lag until it is significant at 10%).
    - `max_lags`: the most that a search tries. By default 12 (n / 100)^(1/4) rounded up, or as many
      as leave a degree of freedom.
    - `statistic`: `"tau"`, the t ratio, or `"rho"`, the coefficient statistic n (root - 1). With k
      lags that is (n - k) (root - 1) / |1 - the sum of their coefficients|.
    - `alternative`: `"stationary"`, `"explosive"` or `"two-sided"`.

    Outputs: `statistic`, `pvalue` (for this length, these lags and this search), `reject`, `lags`
    and `root`, the estimate of the coefficient on the last level.
    """

    def regress(self, rows: Floats) -> tuple[regressions.Statistics, Null]:
        terms = TREND_TERMS[self.trend]
        search, null = self._plan(rows, "adf", terms)
        return regressions.adf(rows, terms, null.lags, search), null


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

    def regress(self, rows: Floats) -> tuple[regressions.Statistics, Null]:
        search, null = self._plan(rows, "dfgls", 0)
        return regressions.dfgls(rows, TREND_TERMS[self.trend], null.lags, search), null
