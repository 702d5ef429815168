"""The null distributions of the cointegration tests, on independent Gaussian random walks."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.surfaces import (
    ENDLESS,
    Null,
    crossed,
    lag_terms,
    polynomials,
    size_terms,
    vanishing,
)
from simstudy.numerics.conventions import KERNELS, TREND_TERMS, pilot_lags

MAX_SERIES = 16
"""The most that have been simulated."""
JOHANSEN_LAGGED = 150
"""Likewise, of series times lags in Johansen's test."""
JOHANSEN_TERMS = {"n": (0, 0), "rc": (0, 1), "c": (1, 0), "rt": (1, 1), "ct": (2, 0)}
"""For each case, how many deterministic terms are free, and how many are restricted."""

_POOLED_FROM = 4  # trends, from which the quantiles are smooth enough in them to share a surface


@dataclass(frozen=True, kw_only=True)
class ResidualNull(Null):
    """Of a unit-root test on the residuals of one of `series` walks, regressed on the others.

    `size` is the degrees of freedom that both regressions leave. With a search, `lags` is the most
    that it tries. An automatic bandwidth is the search `"auto"`, with no lags.
    """

    family = "cointegration"
    test: str
    trend: str
    series: int
    search: str = "fixed"
    lags: int = 0

    def case(self) -> str:
        plain = self.lags == 0 and self.search != "auto"
        return f"{self.test}-{self.trend}-{'plain' if plain else self.search}"

    def terms(self) -> Floats:
        place = math.log(self.series / 2) / math.log(MAX_SERIES / 2)
        if self.search != "auto":
            in_size = (
                lag_terms(self.lags, self.size, 4, 3) if self.lags else size_terms(self.size, 4)
            )
            return crossed(in_size, polynomials(place, 4))
        # The rule starts from a whole number of lags, so the distribution jumps when that does.
        steps = int(self.size) + self.series + TREND_TERMS[self.trend]
        in_size = vanishing(40 / (self.size + 40), 6)
        in_pilot = pilot_lags(steps, KERNELS.index("bartlett"), False) * in_size[:4]
        return crossed(np.r_[1, in_size, 2 / (self.size + 1), in_pilot], polynomials(place, 5))

    def limit(self) -> Self:
        return replace(self, size=ENDLESS, lags=0, search="fixed")


@dataclass(frozen=True, kw_only=True)
class JohansenNull(Null):
    """Of a statistic for rank 0, among as many walks as `trends`.

    `size` is the residual degrees of freedom of each equation at full rank.
    """

    family = "johansen"
    statistic: str
    trend: str
    drift: bool
    trends: int
    lags: int = 0

    @property
    def observations(self) -> float:
        return self.size + self.trends * (self.lags + 1) + sum(JOHANSEN_TERMS[self.trend])

    def case(self) -> str:
        parts = self.statistic, self.trend, "drift" if self.drift else "level"
        return "-".join([*parts, str(min(self.trends, _POOLED_FROM)), str(min(self.lags, 1))])

    def terms(self) -> Floats:
        m = self.trends
        in_trends = polynomials(min(_POOLED_FROM / m, 1), 4 if m >= _POOLED_FROM else 1)
        size = 4 * self.size / (m + 3)
        if self.lags:
            return crossed(lag_terms(self.lags, size, 4, 3), in_trends)
        # This surface reaches out to the limit, where more terms would add noise.
        return crossed(np.r_[size_terms(size), (m / self.size) ** 2], in_trends)

    def straighten(self, values: Floats) -> Floats:
        """Bartlett's correction and a cube root, about the size that the statistic usually has."""
        m = self.trends
        usual = 2 * m * m if self.statistic == "trace" else 6 * m
        return m * (np.cbrt(values * (self.size + m / 2) / self.observations / usual) - 1)

    def limit(self) -> Self:
        return replace(self, size=ENDLESS, lags=0)
