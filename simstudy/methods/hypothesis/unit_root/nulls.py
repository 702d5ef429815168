"""The null distributions of the tests that rest on a Dickey-Fuller regression."""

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
    straighten_t,
    vanishing,
)

FURTHEST_CBAR = -30.0  # that scripts/surfaces simulates
_CLASSIC = ("adf", "dfgls", "pp")
_TYPICAL = {"mza": -3.0, "pt": 2.3}  # near the middle of each straightened distribution


@dataclass(frozen=True, kw_only=True)
class DickeyFullerNull(Null):
    """`size` is the residual degrees of freedom. With a search, `lags` is the most that it tries.

    Each search has its own surface, so a p-value allows for the choice of lags too. `cbar` is None
    at its usual value; others are simulated without lags.
    """

    test: str
    trend: str
    statistic: str = "tau"
    search: str = "fixed"
    lags: int = 0
    cbar: float | None = None

    @property
    def family(self) -> str:
        modified = self.cbar is not None or (self.search == "maic" and self.lags)
        return "dickey_fuller" if self.test in _CLASSIC and not modified else "ng_perron"

    def case(self) -> str:
        variant = "cbar" if self.cbar is not None else self.search if self.lags else "plain"
        return f"{self.test}-{self.trend}-{self.statistic}-{variant}"

    def terms(self) -> Floats:
        if self.cbar is not None:
            return _cbar_terms(self.cbar, self.size)
        if self.family == "dickey_fuller":
            return lag_terms(self.lags, self.size)
        if self.test in _CLASSIC:
            return lag_terms(self.lags, self.size, 7, 3)
        return lag_terms(self.lags, self.size, 9, 4)

    def straighten(self, values: Floats) -> Floats:
        if self.statistic == "tau":
            return straighten_t(values, self.size)
        straight = np.log(values) if self.statistic == "pt" else np.arcsinh(values)
        if self.test in _CLASSIC or not self.lags:
            return straight
        # Lags can make the long-run variance huge, and then one logarithm is not enough.
        return np.arcsinh(2 * (straight - _TYPICAL[self.statistic]))

    def limit(self) -> Self:
        return replace(self, size=ENDLESS, lags=0)


def _cbar_terms(cbar: float, df: float) -> Floats:
    strength = polynomials(math.sqrt(cbar / FURTHEST_CBAR), 7)
    # The first point's weight in the estimated level falls with cbar² / n.
    shrinkage = vanishing(cbar * cbar / (cbar * cbar + 2 * df), 4)
    return np.r_[crossed(size_terms(df, 4), strength), crossed(shrinkage, strength[:3])]
