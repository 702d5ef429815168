"""The options of tests that rest on an augmented Dickey-Fuller regression."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError
from simstudy.methods.hypothesis.base import TabulatedTest, for_each_length
from simstudy.methods.hypothesis.lag_rules import SEARCHES, check_search, lag_plan, require_points
from simstudy.methods.hypothesis.surfaces import Adjusted, Null, sample_quantiles
from simstudy.methods.hypothesis.unit_root.nulls import FURTHEST_CBAR
from simstudy.numerics.conventions import MAX_LAGS, TREND_TERMS

USUAL_CBAR = {"c": -7.0, "ct": -13.5}  # where the best test has a power of one half
_ADJUSTED_FROM = 400  # points, from which the lags' coefficients seldom sum to nearly 1
_BATCHES, _BATCH = 15, 2000  # 30,000 walks put a 5% point within about 0.1% of its level


@dataclass(frozen=True, kw_only=True)
class AugmentedTest(TabulatedTest):
    """A test of a unit root with lagged differences, given in number or chosen by a search."""

    tail = "lower"
    null_differences = 1
    trends: ClassVar[tuple[str, ...]] = tuple(TREND_TERMS)

    trend: str = "c"
    lags: int | str = "aic"
    min_lags: int = 0
    max_lags: int | str | None = None

    def check_options(self) -> None:
        super().check_options()
        options.one_of("trend", self.trend, self.trends)
        check_search(self.lags, self.max_lags, SEARCHES)
        most = MAX_LAGS if isinstance(self.max_lags, str | None) else self.max_lags
        options.whole_number("min_lags", self.min_lags, 0, most)

    def deterministic_terms(self) -> int:
        """How many the regression has."""
        return TREND_TERMS[self.trend]

    @abstractmethod
    def simulated_null(self, **where: Any) -> Any:
        """The test's `Null` for the given `size`, `search` and `lags`."""

    @for_each_length
    def plan(self, n: int) -> tuple[int, str, int]:
        """The `lags`, `search` and `min_lags` of `numerics.dickey_fuller`."""
        terms = self.deterministic_terms()
        if not terms:  # a trend that is removed beforehand takes its points too
            require_points(n, TREND_TERMS[self.trend] + 3, type(self).__name__)
        lags, search = lag_plan(self, n, terms)
        least = 0 if search == "fixed" else int(self.min_lags)
        require_points(n, 2 * least + terms + 3, f"{type(self).__name__} with {least} lags")
        return max(lags, least), search, least

    @for_each_length
    def null(self, n: int) -> Null:
        (most, search, least), cbar = self.plan(n), getattr(self, "cbar", None)
        if cbar not in (None, USUAL_CBAR.get(self.trend)):
            no_lags, usual = self._null_at(n, "fixed", 0), replace(self, cbar=None).null(n)  # type: ignore[call-arg]
            return Adjusted(size=n, base=replace(no_lags, cbar=cbar), before=no_lags, after=usual)
        if not least:
            return self._null_at(n, search, most)
        # The search moves the law of the fewest lags as it would that of none, on a shorter series.
        adjusted = Adjusted(
            size=n,
            base=(fewest := self._null_at(n, "fixed", least)),
            before=self._null_at(n - 2 * least, "fixed", 0),
            after=self._null_at(n - 2 * least, search, most - least),
        )
        if fewest.statistic == "tau" or n >= _ADJUSTED_FROM:
            return adjusted
        return _Simulated(**vars(adjusted), test=self)

    def _null_at(self, n: int, search: str, lags: int) -> Any:
        df = n - 2 - 2 * lags - self.deterministic_terms()
        return self.simulated_null(size=df, search=search, lags=lags)


def checked_cbar(test: Any, nearest: float = 0.0) -> float:
    """The `cbar` of a test that removes its level or line by GLS."""
    if test.trend == "n":
        raise OptionError(
            f"{type(test).__name__} needs a trend to remove, 'c' or 'ct'. Use ADF(trend='n')."
        )
    options.one_of("trend", test.trend, USUAL_CBAR)
    if test.cbar is None:
        return USUAL_CBAR[test.trend]
    return options.number("cbar", test.cbar, FURTHEST_CBAR, nearest)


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
