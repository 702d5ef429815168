"""The null distributions of the unit-root tests."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.surfaces import ENDLESS, Null, lag_terms


@dataclass(frozen=True, kw_only=True)
class DickeyFullerNull(Null):
    """`size` is the residual degrees of freedom. With a search, `lags` is the most that it tries.

    Each search has its own surface, so a p-value allows for the choice of lags too.
    """

    family = "dickey_fuller"
    test: str
    trend: str
    statistic: str = "tau"
    search: str = "fixed"
    lags: int = 0

    def case(self) -> str:
        return f"{self.test}-{self.trend}-{self.statistic}-{self.search if self.lags else 'plain'}"

    def terms(self) -> Floats:
        return lag_terms(self.lags, self.size)

    def straighten(self, values: Floats) -> Floats:
        if self.statistic == "rho":
            return np.arcsinh(values)
        return np.copysign(np.sqrt(self.size * np.log1p(values * values / self.size)), values)

    def limit(self) -> Self:
        return replace(self, size=ENDLESS, lags=0)
