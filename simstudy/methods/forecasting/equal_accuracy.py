"""Tests of whether one forecast is more accurate than another."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
import scipy

from simstudy.core import options
from simstudy.core.arrays import Causes, Floats, Outputs
from simstudy.core.errors import UnusableSeriesError
from simstudy.methods.failures import require_length
from simstudy.methods.hypothesis.base import HypothesisTest
from simstudy.numerics.sums import ROUNDING

_TAILS = {"two-sided": "both", "greater": "upper", "less": "lower"}


@dataclass(frozen=True)
class EqualAccuracy(HypothesisTest):
    """A t test of the mean of a loss differential, which is correlated up to h - 1 lags."""

    h: int = 1
    _: KW_ONLY
    correction: bool = True
    variance: str = "auto"
    takes = ("several",)
    null_differences = 0
    null_restricts = "distribution"

    def check_options(self) -> None:
        super().check_options()
        options.whole_number("h", self.h, 1)
        options.one_of("correction", self.correction, (True, False))
        options.one_of("variance", self.variance, ("auto", "rectangular", "bartlett"))

    def _errors(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        """The benchmark's and the rival's errors, in units of the largest, and that unit."""
        name = type(self).__name__
        if rows.shape[2] != 2:
            raise UnusableSeriesError(
                f"{name} takes errors of shape (n, 2), with the benchmark's in the first column "
                f"and the rival's in the second, not {rows.shape[1:]}"
            )
        require_length(rows, max(int(self.h) + 1, 3), f"{name} with h = {self.h:g}")
        unit = np.abs(rows).max(axis=(1, 2))
        unit[unit == 0] = 1
        return rows[..., 0] / unit[:, None], rows[..., 1] / unit[:, None], unit

    def _statistic(self, differential: Floats, size: Floats) -> tuple[Floats, Causes]:
        """`size` is that of the losses, beside which a differential may be rounding error."""
        n, h = differential.shape[1], int(self.h)
        mean = differential.mean(axis=1)
        centred = differential - mean[:, None]
        rectangular = bartlett = np.square(centred).sum(axis=1) / n
        for lag in range(1, h):
            autocovariance = (centred[:, lag:] * centred[:, :-lag]).sum(axis=1) / n
            rectangular = rectangular + 2 * autocovariance
            bartlett = bartlett + 2 * (1 - lag / h) * autocovariance
        variance = {
            "auto": np.where(rectangular > 0, rectangular, bartlett),
            "rectangular": rectangular,
            "bartlett": bartlett,
        }[self.variance]
        deviation = np.sqrt(np.abs(variance))
        varies = deviation > ROUNDING * size
        statistic = mean * np.sqrt(n) / np.where(varies, deviation, np.nan)
        if self.correction:  # Harvey, Leybourne and Newbold (1997)
            statistic *= np.sqrt((n + 1 - 2 * h + h * (h - 1) / n) / n)
        failure = np.full(len(mean), None)
        failure[~varies] = "the two forecasts' losses differ by the same amount at every point"
        return statistic, failure


@dataclass(frozen=True, kw_only=True)
class DieboldMariano(EqualAccuracy):
    """The Diebold-Mariano test. The null hypothesis is that two forecasts are equally accurate.

    The data are errors of shape (n, 2), the benchmark's first. The statistic is positive when the
    rival's loss is the smaller. If the benchmark is a special case of the rival, use `ClarkWest`.

    Parameters
    ----------
    h : int
        How many steps ahead the forecasts were made, from consecutive origins.
    power : float
        The loss is the absolute error to this power.
    alternative : {"two-sided", "greater", "less"}
        `"greater"` is that the rival is the more accurate.
    correction : bool
        Apply Harvey, Leybourne and Newbold's factor to the statistic, and compare it with Student's
        t. Otherwise it is the original statistic, compared with the normal.
    variance : {"auto", "rectangular", "bartlett"}
        The weights of the autocovariances up to lag h - 1. The published test has rectangular
        weights, whose estimate can be negative; `"rectangular"` then uses its absolute value.
        `"auto"` uses that estimate where it is positive, and otherwise Bartlett's, which always is.
    level : float
        The size of the test.

    Returns
    -------
    statistic, pvalue : float
    reject : bool
    difference : float
        The benchmark's mean loss less the rival's.

    References
    ----------
    Diebold, F. X. and Mariano, R. S. (1995). Comparing predictive accuracy. Journal of Business
    and Economic Statistics 13, 253-263.

    Harvey, D., Leybourne, S. and Newbold, P. (1997). Testing the equality of prediction mean
    squared errors. International Journal of Forecasting 13, 281-291.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import methods
    >>> errors = np.random.default_rng(1).normal(0, [2, 1], (100, 2))
    >>> methods.DieboldMariano(h=1)(errors)["reject"]
    True
    """

    power: float = 2
    alternative: str = "two-sided"

    @property
    def tail(self) -> str | None:
        return _TAILS.get(self.alternative)

    def check_options(self) -> None:
        super().check_options()
        options.number("power", self.power, 0.01, 10)
        options.one_of("alternative", self.alternative, _TAILS)

    def compute(self, rows: Floats) -> Outputs:
        *errors, unit = self._errors(rows)
        benchmark, rival = (np.abs(each) ** self.power for each in errors)
        statistic, failure = self._statistic(benchmark - rival, benchmark.mean(axis=1))
        toward = {"greater": statistic, "less": -statistic}.get(self.alternative, np.abs(statistic))
        if self.correction:
            beyond = scipy.special.stdtr(rows.shape[1] - 1, -toward)
        else:
            beyond = scipy.special.ndtr(-toward)
        pvalue = 2 * beyond if self.tail == "both" else beyond
        difference = (benchmark - rival).mean(axis=1) * unit**self.power
        return self.decide(statistic, pvalue, difference=difference, failure=failure)


@dataclass(frozen=True, kw_only=True)
class ClarkWest(EqualAccuracy):
    """Clark and West's test. The null hypothesis is that a model adds nothing to one that it nests.

    The data are errors of shape (n, 2), those of the smaller model first. The larger model's
    squared errors are first cleared of the noise that comes from estimating needless coefficients.
    The test is one-sided, and compares the statistic with the normal.

    Parameters
    ----------
    h : int
        How many steps ahead the forecasts were made, from consecutive origins.
    correction, variance
        As in `DieboldMariano`. With the correction and h = 1, the statistic is the paper's: the t
        ratio of a regression on a constant.
    level : float
        The size of the test.

    Returns
    -------
    statistic, pvalue : float
    reject : bool
    difference : float
        The smaller model's mean squared error, less the larger one's adjusted one.

    References
    ----------
    Clark, T. E. and West, K. D. (2007). Approximately normal tests for equal predictive accuracy in
    nested models. Journal of Econometrics 138, 291-311.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import methods
    >>> signal, noise = np.random.default_rng(1).normal(size=(2, 100))
    >>> methods.ClarkWest()(np.column_stack([signal + noise, noise]))["reject"]
    True
    """

    tail = "upper"

    def compute(self, rows: Floats) -> Outputs:
        small, large, unit = self._errors(rows)
        adjusted = small**2 - (large**2 - (small - large) ** 2)
        statistic, failure = self._statistic(adjusted, np.square(small).mean(axis=1))
        difference = adjusted.mean(axis=1) * unit**2
        pvalue = scipy.special.ndtr(-statistic)
        return self.decide(statistic, pvalue, difference=difference, failure=failure)
