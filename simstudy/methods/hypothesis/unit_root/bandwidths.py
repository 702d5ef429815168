"""The options of tests that rest on a kernel estimate of the long-run variance."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy.core import options
from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.lag_rules import SCHWERT, check_lags, require_points
from simstudy.methods.hypothesis.surfaces import lag_terms, short_size_terms, size_terms, vanishing
from simstudy.methods.hypothesis.unit_root.base import UnitRootTest, for_each_length
from simstudy.numerics.long_run import KERNELS, RULES, Smoothing, pilot_lags, smoothing
from simstudy.numerics.sums import TREND_TERMS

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
class LongRunTest(UnitRootTest):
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
    def bandwidth(self, n: int) -> tuple[Bandwidth, Smoothing | None]:
        """The estimator; and unless it is the classic one, the same as kernels take it."""
        # Prewhitening spends a point, and a degree of freedom.
        needed = TREND_TERMS[self.trend] + 3 + 2 * bool(self.prewhiten)
        require_points(n, needed, type(self).__name__)
        rule, lags = (str(self.lags), 0) if self.lags in RULES else self.rule_and_lags(n)
        kernel = "bartlett" if (rule, lags) == ("fixed", 0) else self.kernel
        found = Bandwidth(rule, lags, kernel, bool(self.prewhiten))
        if found.is_classic:
            return found, None
        return found, smoothing(kernel, rule if rule in RULES else lags, self.prewhiten)

    def as_lags(self, bandwidths: Floats) -> NDArray[Any]:
        return bandwidths if self.lags in RULES else bandwidths.astype(np.int64)
