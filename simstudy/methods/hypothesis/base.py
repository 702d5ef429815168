"""What every hypothesis test shares: a level, and the outputs that follow from it."""

import functools
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.methods.base import Method
from simstudy.methods.hypothesis.surfaces import Null

_TAILS = {"two-sided": "both", "greater": "upper", "less": "lower"}
ROOT_TAILS = {"stationary": "lower", "explosive": "upper", "two-sided": "both"}
"""The tail that rejects, for each `alternative` of a test of the estimated root."""

for_each_length: Callable[[Any], Any] = functools.lru_cache(maxsize=4096)
"""Keeps what follows from a test's options and a length, which takes longer than a short series."""


@dataclass(frozen=True, kw_only=True)
class HypothesisTest(Method):
    """A method that gives `statistic`, `pvalue` and `reject`, which is `pvalue < level`."""

    level: float = 0.05

    def check_options(self) -> None:
        options.probability("level", self.level)

    def decide(self, statistic: Floats, pvalue: Floats, **others: Any) -> Outputs:
        return {"statistic": statistic, "pvalue": pvalue, "reject": pvalue < self.level, **others}


@dataclass(frozen=True, kw_only=True)
class SidedTest(HypothesisTest):
    """A test whose statistic is symmetric about zero, and rises with what it tests."""

    alternative: str = "two-sided"

    def check_options(self) -> None:
        super().check_options()
        options.one_of("alternative", self.alternative, _TAILS)

    @property
    def tail(self) -> str:
        return _TAILS[self.alternative]

    @property
    def sides(self) -> int:
        return 2 if self.tail == "both" else 1

    def evidence(self, statistic: Floats) -> Floats:
        """The statistic, turned so that large values reject."""
        if self.tail == "both":
            return np.abs(statistic)
        return statistic if self.tail == "upper" else -statistic


@dataclass(frozen=True, kw_only=True)
class TabulatedTest(HypothesisTest):
    """A test whose null distribution is not a standard one, and comes from a shipped surface.

    `pvalues` is `"finite"`, for the series' own length, or `"asymptotic"`, as in the textbooks.
    """

    pvalues: str = "finite"

    def check_options(self) -> None:
        super().check_options()
        options.one_of("pvalues", self.pvalues, ("finite", "asymptotic"))

    @abstractmethod
    def null(self, *sizes: Any) -> Null:
        """The statistic's distribution for Gaussian shocks, given the shape of one replicate."""

    @abstractmethod
    def statistics(self, *data: Any) -> Outputs:
        """The outputs other than `pvalue` and `reject`; only `failure` if every replicate fails."""

    def compute(self, *data: Any) -> Outputs:
        null = self.null(*data[-1].shape[1:])  # first, as it refuses series that are too short
        found = self.statistics(*data)
        statistic = (
            found.pop("statistic") if "statistic" in found else np.full(len(data[0]), np.nan)
        )
        return self.decide(statistic, self.pvalue(statistic, null), **found)

    def pvalue(self, statistic: Floats, null: Null) -> Floats:
        return (null if self.pvalues == "finite" else _limit(null)).pvalue(statistic, self.tail)


@for_each_length
def _limit(null: Null) -> Null:
    return null.limit()
