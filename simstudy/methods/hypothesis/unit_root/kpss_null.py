"""The null distribution of the KPSS statistic at a given length."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.surfaces import (
    ENDLESS,
    Null,
    lag_terms,
    short_size_terms,
    size_terms,
    vanishing,
)
from simstudy.methods.hypothesis.unit_root.kpss_limit import kpss_pvalue

EACH_LENGTH_BELOW = 40
_UPPER_TAIL_RATE = {"n": math.pi / 2, "c": math.pi, "ct": 2 * math.pi}


@dataclass(frozen=True, kw_only=True)
class KPSSNull(Null):
    """`size` is the length. With a `rule` that looks at the data, `lags` is its upper bound."""

    family = "kpss"
    trend: str
    rule: str = "fixed"
    lags: int = 0

    def case(self) -> str:
        return f"{self.trend}-{'plain' if self.rule == 'fixed' and not self.lags else self.rule}"

    def terms(self) -> Floats:
        n = self.size
        if self.rule == "fixed":
            return lag_terms(self.lags, n - 2 - self.lags)
        # The rule looks at a whole number of autocorrelations, so it jumps where that does.
        pilot = vanishing(min(3 * int(n ** (2 / 9)) ** 2 / n, 1), 2)
        return np.r_[size_terms(n, 4, 0.5), pilot, short_size_terms(n, EACH_LENGTH_BELOW)]

    def straighten(self, values: Floats) -> Floats:
        straight = self._score_in_far_tails(values)
        if self.rule != "fixed" or self.trend == "n":
            return straight
        # As the lags near the length, the statistic closes in on half their share of it.
        share = (self.lags + 1) / self.size
        stretch = 1 / (1 - share**4) ** 2 - 1
        return straight + stretch * (straight - self._score_in_far_tails(share / 2))

    def _score_in_far_tails(self, values: Floats) -> Floats:
        """What the limiting distribution's normal score tends to, at either end."""
        root = np.sqrt(values)
        return _UPPER_TAIL_RATE[self.trend] * root - 0.5 / root

    def limit(self) -> Self:
        return replace(self, size=ENDLESS, rule="fixed", lags=0)

    def pvalue(self, values: Floats, tail: str) -> Floats:
        if self.size == ENDLESS:  # known exactly
            return kpss_pvalue(values, self.trend)
        return super().pvalue(values, tail)
