"""The options of tests that rest on a kernel estimate of the long-run variance."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from simstudy import numerics
from simstudy.core import options
from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.base import TabulatedTest, for_each_length
from simstudy.methods.hypothesis.lag_rules import SCHWERT, check_lags, require_points
from simstudy.methods.hypothesis.surfaces import lag_terms, short_size_terms, size_terms, vanishing
from simstudy.numerics.conventions import KERNELS, RULES, TREND_TERMS, pilot_lags

NO_LONG_RUN_NOISE = "the regression is a perfect fit: its residuals have no long-run variance"
EACH_LENGTH_BELOW = {"auto": 40, "hobijn": 40, "newey-west": 30, "andrews": 10}
"""For each rule that looks at the data, the lengths that are simulated one by one."""


class Bandwidth(NamedTuple):
    """How a long-run variance is estimated. With a `rule` other than "fixed", `lags` is a bound."""

    rule: str = "fixed"
    lags: int = 0
    kernel: str = "bartlett"
    prewhiten: bool = False

    @property
    def is_classic(self) -> bool:
        """Whether it has Bartlett's weights on a whole number of lags, as in the tests' papers."""
        return self.kernel == "bartlett" and not self.prewhiten and self.rule not in RULES

    @property
    def arguments(self) -> tuple[int, str | None, str | None, bool]:
        """Those of `long_run`: no rule unless `numerics` applies it, and no kernel if classic."""
        rule = self.rule if self.rule in RULES else None
        return self.lags, rule, None if self.is_classic else self.kernel, self.prewhiten

    def case(self) -> str:
        rule = "plain" if self.rule == "fixed" and not self.lags else self.rule
        return rule if self.is_classic else f"{rule}-{self.kernel}-{int(self.prewhiten)}"

    def terms(self, n: float, df: float) -> Floats:
        """The regressors of a null distribution's surface."""
        if self.rule == "fixed":
            return lag_terms(self.lags, df) if self.is_classic else lag_terms(self.lags, df, 7, 3)
        smooth = np.r_[size_terms(n, 4, 0.5), short_size_terms(n, EACH_LENGTH_BELOW[self.rule])]
        if self.rule == "andrews":
            return smooth
        # The rule starts from a whole number of autocovariances, so it jumps where that does.
        if self.rule == "newey-west":
            pilot = pilot_lags(int(n), KERNELS.index(self.kernel), self.prewhiten)
        else:
            pilot = math.floor(n ** (2 / 9))
        return np.r_[smooth, vanishing(min(3 * pilot**2 / n, 1), 2)]


@dataclass(frozen=True, kw_only=True)
class LongRunTest(TabulatedTest):
    """A test that allows for autocorrelation through a long-run variance."""

    rules: ClassVar[tuple[str, ...]] = ("auto", *RULES, *SCHWERT)

    trend: str = "c"
    lags: int | str = "auto"
    kernel: str = "bartlett"
    prewhiten: bool = False

    def check_options(self) -> None:
        super().check_options()
        options.one_of("trend", self.trend, TREND_TERMS)
        check_lags(self.lags, self.rules)
        options.one_of("kernel", self.kernel, KERNELS)
        options.one_of("prewhiten", self.prewhiten, (False, True))

    @abstractmethod
    def rule_and_lags(self, n: int) -> tuple[str, int]:
        """Those of `Bandwidth`, when `lags` is not one of the rules of `numerics`."""

    @for_each_length
    def bandwidth(self, n: int) -> Bandwidth:
        # Prewhitening spends a point, and a degree of freedom.
        needed = TREND_TERMS[self.trend] + 3 + 2 * bool(self.prewhiten)
        require_points(n, needed, type(self).__name__)
        rule, lags = (str(self.lags), 0) if self.lags in RULES else self.rule_and_lags(n)
        kernel = "bartlett" if (rule, lags) == ("fixed", 0) else self.kernel
        return Bandwidth(rule, lags, kernel, bool(self.prewhiten))


def long_run(e: Floats, lags: int, rule: Any, kernel: Any, prewhiten: bool) -> tuple[float, Any]:
    """The long-run variance of residuals and its bandwidth, from `Bandwidth.arguments`.

    A test for None is settled when compiling, so the classic tests wait for no other estimator.
    """
    if kernel is None:
        return numerics.long_run_variance(e, bandwidth=lags, demean=False), lags
    if rule is None:
        return numerics.long_run_variance(e, kernel, float(lags), prewhiten, False), lags
    chosen = numerics.automatic_bandwidth(e, kernel, rule, prewhiten, False)
    return numerics.long_run_variance(e, kernel, chosen, prewhiten, False), chosen
