"""ADF and KPSS read together."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from simstudy.core.arrays import Floats, Outputs
from simstudy.methods.base import Method
from simstudy.methods.failures import or_later, worked
from simstudy.methods.hypothesis.unit_root.dickey_fuller import ADF
from simstudy.methods.hypothesis.unit_root.kpss import KPSS

_VERDICTS = np.array([["undecided", "unit root"], ["stationary", "conflicting"]], dtype=object)


@dataclass(frozen=True, kw_only=True)
class JointVerdict(Method):
    """`ADF`, whose null hypothesis is a unit root, beside `KPSS`, whose null is stationarity.

    Parameters
    ----------
    trend, pvalues, level
        Those of both tests.
    adf_lags, kpss_lags
        Their `lags`.
    max_lags
        That of `ADF`.

    Returns
    -------
    verdict : str
        `"stationary"` when only ADF rejects, `"unit root"` when only KPSS does, `"conflicting"`
        when both do and `"undecided"` when neither does.
    stationary : bool
    adf_pvalue, kpss_pvalue : float

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import methods
    >>> noise = np.random.default_rng(1).normal(size=100)
    >>> methods.JointVerdict()([noise, noise.cumsum()])["verdict"].tolist()
    ['stationary', 'unit root']
    """

    trend: str = "c"
    adf_lags: int | str = "aic"
    kpss_lags: int | str = "auto"
    max_lags: int | str | None = None
    pvalues: str = "finite"
    level: float = 0.05

    def check_options(self) -> None:
        self._tests()

    def _tests(self) -> tuple[ADF, KPSS]:
        both: dict[str, Any] = {"trend": self.trend, "pvalues": self.pvalues, "level": self.level}
        adf = ADF(lags=self.adf_lags, max_lags=self.max_lags, **both)
        return adf, KPSS(lags=self.kpss_lags, **both)

    def compute(self, rows: Floats) -> Outputs:
        adf, kpss = (test.compute(rows) for test in _kept_tests(self))
        failure = or_later(adf["failure"], kpss["failure"])
        verdict = _VERDICTS[adf["reject"].astype(int), kpss["reject"].astype(int)]
        verdict[~worked(failure)] = None
        return {
            "verdict": verdict,
            "stationary": verdict == "stationary",
            "adf_pvalue": adf["pvalue"],
            "kpss_pvalue": kpss["pvalue"],
            "failure": failure,
        }


_kept_tests = lru_cache(JointVerdict._tests)  # their options take longer to check than a test
