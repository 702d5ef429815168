"""The KPSS test of stationarity."""

from dataclasses import dataclass

from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import OptionError
from simstudy.methods.hypothesis.lag_rules import affordable_lags, require_points, schwert_lags
from simstudy.methods.hypothesis.unit_root import partial_sums
from simstudy.methods.hypothesis.unit_root.bandwidths import LongRunTest
from simstudy.methods.hypothesis.unit_root.base import for_each_length
from simstudy.methods.hypothesis.unit_root.kpss_null import KPSSNull
from simstudy.numerics.sums import CAUSES, TREND_TERMS

_HOBIJN = ("auto", "hobijn")


@dataclass(frozen=True, kw_only=True)
class KPSS(LongRunTest):
    """The KPSS test. The null hypothesis is stationarity, and the alternative a unit root.

    Parameters
    ----------
    trend : {"c", "ct", "n"}
        The series is stationary around a level, a line, or zero.
    lags : int, "auto", "hobijn", "newey-west", "andrews", "l4" or "l12"
        The bandwidth of the long-run variance. `"hobijn"` is the rule of Hobijn, Franses and Ooms
        for Bartlett's kernel, which statsmodels uses. `"auto"` is the same but at most n² / 200,
        as more would leave no power on a short series. `"newey-west"` and `"andrews"` are the
        rules of `numerics.automatic_bandwidth`. l4 and l12 are as in `ADF`.
    kernel : {"bartlett", "parzen", "qs"}
    prewhiten : bool
        As in `numerics.long_run_variance`. Prewhitening and `"andrews"` both take a walk for
        autocorrelation, and so leave this test little power.
    pvalues : {"finite", "asymptotic"}
        From the statistic's distribution for this length and estimator, or from its limit.
    level : float
        `reject` is `pvalue < level`.

    Returns
    -------
    statistic, pvalue : float
    reject : bool
    lags : int or float
        The bandwidth used, which `"newey-west"` and `"andrews"` do not round.

    References
    ----------
    Kwiatkowski, D., Phillips, P. C. B., Schmidt, P. and Shin, Y. (1992). Testing the null
    hypothesis of stationarity against the alternative of a unit root. Journal of Econometrics 54,
    159-178.

    Hobijn, B., Franses, P. H. and Ooms, M. (2004). Generalizations of the KPSS-test for
    stationarity. Statistica Neerlandica 58, 483-502.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import methods
    >>> noise = np.random.default_rng(1).normal(size=(5000, 25))
    >>> print(methods.KPSS(trend="ct")(noise)["reject"].mean().round(2))
    0.05
    """

    tail = "upper"
    null_differences = 0
    rules = (*LongRunTest.rules, "hobijn")

    def check_options(self) -> None:
        super().check_options()
        if self.lags == "hobijn" and (self.kernel != "bartlett" or self.prewhiten):
            raise OptionError(
                "lags='hobijn' is for Bartlett's kernel without prewhitening. Use 'newey-west'."
            )

    def rule_and_lags(self, n: int) -> tuple[str, int]:
        if self.lags in _HOBIJN:
            return str(self.lags), min(affordable_lags(n) if self.lags == "auto" else n, n - 3)
        if isinstance(self.lags, str):
            return "fixed", min(schwert_lags(self.lags, n), n - 3)
        require_points(n, int(self.lags) + 3, f"KPSS with {self.lags} lags")
        return "fixed", int(self.lags)

    @for_each_length
    def null(self, n: int) -> KPSSNull:
        return KPSSNull(size=n, trend=self.trend, bandwidth=self.bandwidth(n)[0])

    def statistics(self, rows: Floats) -> Outputs:
        bandwidth, how = self.bandwidth(rows.shape[1])
        statistic, used, status = partial_sums.kpss(
            rows, TREND_TERMS[self.trend], bandwidth.lags, self.lags in _HOBIJN, how
        )
        return {"statistic": statistic, "lags": self.as_lags(used), "failure": CAUSES[status]}
