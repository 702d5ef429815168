"""The options of tests that rest on an augmented Dickey-Fuller regression."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError
from simstudy.methods.hypothesis.lag_rules import LagOptions, require_points
from simstudy.methods.hypothesis.surfaces import Adjusted, Null, sample_quantiles
from simstudy.methods.hypothesis.unit_root.base import UnitRootTest, for_each_length
from simstudy.methods.hypothesis.unit_root.nulls import FURTHEST_CBAR
from simstudy.numerics.lag_regression import FIXED, MAIC, MAX_LAGS, SEARCHES
from simstudy.numerics.sums import TREND_TERMS

_SEARCHES = SEARCHES | {"maic": MAIC}
USUAL_CBAR = {"c": -7.0, "ct": -13.5}
_ADJUSTED_FROM = 400
_BATCHES, _BATCH = 15, 2000


class Plan(NamedTuple):
    """`lags` is the most to try, unless `search` is FIXED."""

    lags: int
    search: int
    min_lags: int


@dataclass(frozen=True, kw_only=True)
class AugmentedTest(UnitRootTest, LagOptions):
    """A test with lagged differences, given in number or chosen by a search."""

    searches = tuple(_SEARCHES)
    trends: ClassVar[tuple[str, ...]] = tuple(TREND_TERMS)

    trend: str = "c"
    min_lags: int = 0

    def check_options(self) -> None:
        super().check_options()
        options.one_of("trend", self.trend, self.trends)
        self.check_lag_options()
        most = MAX_LAGS if isinstance(self.max_lags, str | None) else self.max_lags
        options.whole_number("min_lags", self.min_lags, 0, most)

    def deterministic_terms(self) -> int:
        """How many the regression has."""
        return TREND_TERMS[self.trend]

    @abstractmethod
    def simulated_null(self, **where: Any) -> Any:
        """The test's `Null` for the given `size`, `search` and `lags`."""

    @for_each_length
    def plan(self, n: int) -> Plan:
        terms, name = self.deterministic_terms(), type(self).__name__
        search, lags = self.lag_plan(n, terms)
        if search == "fixed":
            return Plan(lags, FIXED, 0)
        least = int(self.min_lags)
        require_points(n, 2 * least + terms + 3, f"{name} with {least} lags")
        return Plan(max(lags, least), _SEARCHES[search], least)

    @for_each_length
    def null(self, n: int) -> Null:
        most, search, least = self.plan(n)
        name = "fixed" if search == FIXED else str(self.lags)
        if not least:
            return self._null_at(n, name, most)
        # The search moves the law of the fewest lags as it would that of none, on a shorter series.
        adjusted = Adjusted(
            size=n,
            base=(fewest := self._null_at(n, "fixed", least)),
            before=self._null_at(n - 2 * least, "fixed", 0),
            after=self._null_at(n - 2 * least, name, most - least),
        )
        if fewest.statistic == "tau" or n >= _ADJUSTED_FROM:
            return adjusted
        return _Simulated(**vars(adjusted), test=self)

    def _null_at(self, n: int, search: str, lags: int) -> Any:
        df = n - 2 - 2 * lags - self.deterministic_terms()
        return self.simulated_null(size=df, search=search, lags=lags)


@dataclass(frozen=True, kw_only=True)
class GLSTest(AugmentedTest):
    """A test on the series less a level or line that is estimated by GLS."""

    trends = ("c", "ct")
    nearest_cbar: ClassVar[float] = 0.0

    cbar: float | None = None

    def check_options(self) -> None:
        if self.trend == "n":
            raise OptionError(
                f"{type(self).__name__} needs a trend to remove, 'c' or 'ct'. Use ADF(trend='n')."
            )
        super().check_options()
        if self.cbar is not None:
            options.number("cbar", self.cbar, FURTHEST_CBAR, self.nearest_cbar)

    def deterministic_terms(self) -> int:
        return 0

    def detrending(self, n: int) -> tuple[int, float]:
        """The number of terms to remove, and cbar."""
        terms = TREND_TERMS[self.trend]
        require_points(n, terms + 3, type(self).__name__)
        return terms, USUAL_CBAR[self.trend] if self.cbar is None else float(self.cbar)

    @for_each_length
    def null(self, n: int) -> Null:
        cbar = self.detrending(n)[1]
        if cbar == USUAL_CBAR[self.trend]:
            return super().null(n)
        no_lags, usual = self._null_at(n, "fixed", 0), replace(self, cbar=None).null(n)
        return Adjusted(size=n, base=replace(no_lags, cbar=cbar), before=no_lags, after=usual)


@dataclass(frozen=True, kw_only=True)
class _Simulated(Adjusted):
    """For a statistic that divides by 1 less the sum of the lags' coefficients, with `min_lags`.

    On a short series its tail is too heavy to adjust, and the walks take a fraction of a second.
    """

    test: AugmentedTest

    def straight_quantiles(self) -> Floats:
        rng, shape = np.random.default_rng(0), (_BATCH, int(self.size))
        walks = (rng.standard_normal(shape).cumsum(axis=1) for _ in range(_BATCHES))
        values = np.concatenate([self.test.statistics(rows)["statistic"] for rows in walks])
        return self.straighten(sample_quantiles(values))
