"""The null distributions of the tests for breaks and bubbles."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.surfaces import (
    ENDLESS,
    Null,
    crossed,
    polynomials,
    size_terms,
    straighten_t,
    vanishing,
)

# The ranges that scripts/surfaces simulates.
LEAST_TRIM, MOST_TRIM = 0.01, 0.45
MOST_COEFFICIENTS, MOST_WITH_HAC = 20, 4
LEAST_WINDOW_SHARE, MOST_LAGS = 0.01, 12


def shortest_regime(n: float, trim: float, coefficients: int) -> int:
    """Dates lie from `trim` to 1 - `trim` of the way, and each regime has a degree of freedom."""
    return max(math.ceil(round(trim * n, 9)), coefficients + 1)


@dataclass(frozen=True, kw_only=True)
class SupWaldNull(Null):
    """`size` is the length. The regressors are a constant and independent normal variables."""

    family = "sup_wald"
    coefficients: int
    trim: float
    hac: bool = False

    def case(self) -> str:
        return "hac" if self.hac else "ordinary"

    def terms(self) -> Floats:
        n, q = self.size, self.coefficients
        regime = shortest_regime(n, self.trim, q)
        # In the limit the dates span a time of log(n / regime - 1) of a stationary process.
        span = math.sqrt(math.log(n / regime - 1) / math.log(1 / LEAST_TRIM - 1))
        in_span, in_q = polynomials(span, 5), polynomials(q**-0.5, 3)
        limit = crossed(in_span, in_q)
        if self.hac:
            scarcity = vanishing(math.sqrt(q / regime), 4)
            return np.r_[limit, crossed(scarcity, crossed(in_span[:3], in_q))]
        gaps = vanishing(math.sqrt(2 / regime), 2)  # between dates, which lower a supremum
        scarcity = np.array([q / regime, q / (n - 2 * q), 1 / (n - 2 * q)])
        return np.r_[limit, crossed(gaps, in_span[:4]), crossed(scarcity, in_span[:3])]

    def straighten(self, values: Floats) -> Floats:
        """The root of the likelihood ratio, or for HAC errors a still flatter function."""
        q = self.coefficients
        df = shortest_regime(self.size, self.trim, q) / q if self.hac else self.size - 2 * q
        ratio = (df + (0 if self.hac else q / 2)) * np.log1p(values / df)
        return np.sqrt(ratio) - math.sqrt(q)

    def limit(self) -> Self:
        return replace(self, size=ENDLESS, hac=False)


@dataclass(frozen=True, kw_only=True)
class CusumNull(Null):
    """`size` is the number of recursive residuals. The regressors have no effect."""

    family = "cusum"

    def terms(self) -> Floats:
        return size_terms(self.size, 6, rate=0.5)

    def straighten(self, values: Floats) -> Floats:
        return straighten_t(values, self.size)


@dataclass(frozen=True, kw_only=True)
class BubbleNull(Null):
    """`size` is the smallest window's degrees of freedom, and `share` its part of the sample."""

    family = "bubbles"
    every_start: bool
    share: float
    lags: int

    def case(self) -> str:
        return "gsadf" if self.every_start else "sadf"

    def terms(self) -> Floats:
        span = polynomials(math.sqrt(math.log(self.share) / math.log(LEAST_WINDOW_SHARE)), 5)
        gaps = vanishing(math.sqrt(3 / self.size), 3)
        taken = vanishing(self.lags / (self.lags + self.size), 3)
        by_lags = crossed(taken, [1, (self.lags + 1) ** -0.5, 1 / (self.lags + 1)])
        return np.r_[span, crossed(gaps, span[:4]), crossed(by_lags, span[:3])]

    def straighten(self, values: Floats) -> Floats:
        return straighten_t(values, self.size)

    def limit(self) -> Self:
        return replace(self, size=ENDLESS, lags=0)
