"""The KPSS test of stationarity."""

from dataclasses import dataclass
from typing import Any

from simstudy import compiled, numerics
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods.hypothesis.base import for_each_length
from simstudy.methods.hypothesis.lag_rules import affordable_lags, require_points, schwert_lags
from simstudy.methods.hypothesis.unit_root.bandwidths import (
    NO_LONG_RUN_NOISE,
    LongRunTest,
    long_run,
)
from simstudy.methods.hypothesis.unit_root.kpss_null import KPSSNull

_HOBIJN = ("auto", "hobijn")


@compiled
def kpss(
    y: Floats, trend: str, hobijn: bool, lags: int, rule: Any, kernel: Any, prewhiten: bool
) -> Outputs:
    """eta = T^-2 (S(1)² + ... + S(T)²) / s²(l): the paper's equation 11 over its equation 10."""
    T = len(y)
    e, _ = numerics.standardize(y, trend)
    S = numerics.partial_sums(e)
    if hobijn:
        lags = min(lags, _hobijn_lags(e))
    s2, used = long_run(e, lags, rule, kernel, prewhiten)
    if rule is not None and kernel == "bartlett" and not prewhiten and used >= T - 2:
        s2, used = long_run(e, _fallback_lags(T), None, None, prewhiten)
    if not s2 > 0:
        raise UnusableSeriesError(NO_LONG_RUN_NOISE)
    return {"statistic": numerics.dot(S, S) / (s2 * T * T), "lags": used}


def _hobijn_lags(e: Floats) -> int:
    T = len(e)
    s0, s1 = numerics.dot(e, e), 0.0
    for j in range(1, int(T ** (2 / 9)) + 1):
        products = numerics.dot(e[j:], e[:-j])
        s0, s1 = s0 + 2 * products, s1 + 2 * j * products
    lags = 1.1447 * (T * (s1 / s0) ** 2) ** (1 / 3)  # Andrews' constant for Bartlett's kernel
    return int(lags) if lags < T - 2 else _fallback_lags(T)


def _fallback_lags(T: int) -> int:
    """l4, for a rule that asks for T - 2 lags or more: those give every series one statistic."""
    return min(int(4 * (T / 100) ** 0.25), T - 3)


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
        return KPSSNull(size=n, trend=self.trend, bandwidth=self.bandwidth(n))

    def statistics(self, rows: Floats) -> Outputs:
        arguments = self.bandwidth(rows.shape[1]).arguments
        return kpss.on_batch(rows, self.trend, self.lags in _HOBIJN, *arguments)
