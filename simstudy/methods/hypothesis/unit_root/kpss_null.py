"""The null distribution of the KPSS statistic at a given length."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.surfaces import ENDLESS, Null
from simstudy.methods.hypothesis.unit_root.bandwidths import Bandwidth
from simstudy.methods.hypothesis.unit_root.kpss_limit import kpss_pvalue

# The root of the first zero in kpss_limit.py, which decides how fast the upper tail falls.
_UPPER_TAIL_RATE = {"n": math.pi / 2, "c": math.pi, "ct": 2 * math.pi}


@dataclass(frozen=True, kw_only=True)
class KPSSNull(Null):
    """`size` is the length."""

    family = "kpss"
    trend: str
    bandwidth: Bandwidth

    def case(self) -> str:
        return f"{self.trend}-{self.bandwidth.case()}"

    def terms(self) -> Floats:
        return self.bandwidth.terms(self.size, self.size - 2 - self.bandwidth.lags)

    def straighten(self, values: Floats) -> Floats:
        if not self.bandwidth.is_classic:  # the variance can be near 0, so the tail is heavy
            return np.log(values)
        straight = self._score_in_far_tails(values)
        if self.bandwidth.case() != "fixed" or self.trend == "n":
            return straight
        # As the lags near the length, the statistic closes in on half their share of it.
        share = (self.bandwidth.lags + 1) / self.size
        stretch = 1 / (1 - share**4) ** 2 - 1
        return straight + stretch * (straight - self._score_in_far_tails(share / 2))

    def _score_in_far_tails(self, values: Floats | float) -> Floats:
        """What the limiting distribution's normal score tends to, at either end."""
        root = np.sqrt(values)
        return _UPPER_TAIL_RATE[self.trend] * root - 0.5 / root

    def limit(self) -> Self:
        return replace(self, size=ENDLESS, bandwidth=Bandwidth())

    def pvalue(self, values: Floats, tail: str) -> Floats:
        if self.size == ENDLESS:  # known exactly
            return kpss_pvalue(values, self.trend)
        return super().pvalue(values, tail)
