"""ADF and KPSS read together."""

from dataclasses import dataclass

import numpy as np

from simstudy.core.arrays import Floats, Outputs
from simstudy.methods.base import Method, worked
from simstudy.methods.hypothesis.unit_root.dickey_fuller import ADF
from simstudy.methods.hypothesis.unit_root.kpss import KPSS

_VERDICTS = np.array([["undecided", "unit root"], ["stationary", "conflicting"]], dtype=object)


@dataclass(frozen=True, kw_only=True)
class JointVerdict(Method):
    """`ADF`, whose null hypothesis is a unit root, beside `KPSS`, whose null is stationarity.

    `trend` and `level` apply to both tests; `adf_lags` and `kpss_lags` are their `lags`.

    The output `verdict` is `"stationary"` when only ADF rejects, `"unit root"` when only KPSS
    does, `"conflicting"` when both do and `"undecided"` when neither does. The others are the
    boolean `stationary`, `adf_pvalue` and `kpss_pvalue`.
    """

    trend: str = "c"
    adf_lags: int | str = "aic"
    kpss_lags: int | str = "auto"
    level: float = 0.05

    def check_options(self) -> None:
        self._tests()

    def _tests(self) -> tuple[ADF, KPSS]:
        return (
            ADF(trend=self.trend, lags=self.adf_lags, level=self.level),
            KPSS(trend=self.trend, lags=self.kpss_lags, level=self.level),
        )

    def compute(self, rows: Floats) -> Outputs:
        adf, kpss = (test.compute(rows) for test in self._tests())
        failure, passed = adf["failure"], worked(adf["failure"])
        failure[passed] = kpss["failure"][passed]
        verdict = _VERDICTS[adf["reject"].astype(int), kpss["reject"].astype(int)]
        verdict[~worked(failure)] = None
        return {
            "verdict": verdict,
            "stationary": verdict == "stationary",
            "adf_pvalue": adf["pvalue"],
            "kpss_pvalue": kpss["pvalue"],
            "failure": failure,
        }
