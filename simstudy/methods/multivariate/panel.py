"""Panel unit-root tests, which join one test over many series."""

import inspect
import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import scipy

from simstudy.core import options
from simstudy.core.arrays import Booleans, Floats, Outputs
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods.failures import worked
from simstudy.methods.hypothesis.base import HypothesisTest
from simstudy.methods.hypothesis.unit_root.augmented import AugmentedTest
from simstudy.methods.hypothesis.unit_root.bandwidths import LongRunTest
from simstudy.methods.hypothesis.unit_root.variance_ratio import VarianceRatio
from simstudy.methods.wrapping import apply, cell_parameters, generator_of

MAX_UNITS = 500
"""With more, the small errors of the units' own null distributions would add up."""

_AVERAGED = AugmentedTest | LongRunTest | VarianceRatio
_SCORES = np.linspace(-5, 5, 201)  # beyond these lies less than a millionth of a normal law
_FEWEST_TO_JUDGE = 10  # columns; among fewer, neighbours may be alike by chance
_FAR_SMOOTHER = 0.25  # for units in no order the ratio is about 1 or more


@dataclass(frozen=True)
class Panel(HypothesisTest):
    """A test on each unit of a panel, joined into one.

    The null hypothesis is that the test's own holds in every unit, and that the units are
    independent. It takes 2 to 500 units, of shape (n, units).

    Parameters
    ----------
    test : method
        A test of one series, such as `ADF(trend="ct")`.
    combine : str
        `"ips"` standardises the mean t ratio by its null mean and variance, which allow for the
        length and any lag search; other statistics are first turned into normal scores. It needs a
        built-in with a tabulated null, as the unit-root tests have. `"fisher"` is -2 times the sum
        of the log p-values, and takes any test. The default is the first of these that applies.
    demean : bool
        Whether to subtract the units' mean at each time, which removes a factor that they all
        share equally. A factor that is left in makes the test reject too often.
    level : float
        The significance level.

    Returns
    -------
    statistic, pvalue, reject
        Standard normal for `"ips"`, with the tail of `test`. Chi-square for `"fisher"`.
    share_rejected
        The share of the units whose own p-value is below `level`.

    References
    ----------
    Im, K. S., Pesaran, M. H. and Shin, Y. (2003). Testing for unit roots in heterogeneous panels.
    Journal of Econometrics 115, 53-74.

    Maddala, G. S. and Wu, S. (1999). A comparative study of unit root tests with panel data and a
    new simple test. Oxford Bulletin of Economics and Statistics 61, 631-652.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, methods
    >>> y = dgp.panel(dgp.ar, units=20)(np.random.default_rng(1), n=50, phi=0.9)
    >>> found = methods.Panel(methods.ADF(lags=0))(y)
    >>> found["reject"], found["share_rejected"]
    (True, 0.15)
    """

    takes = ("several",)

    test: Any
    _: KW_ONLY
    combine: str | None = None
    demean: bool = False

    def check_options(self) -> None:
        super().check_options()
        options.one_of("combine", self.combine, ("ips", "fisher", None))
        options.one_of("demean", self.demean, (True, False))
        if not callable(self.test) or isinstance(self.test, type):
            raise OptionError(f"Panel needs a test, such as methods.ADF(), not {self.test!r}.")
        if "series" not in getattr(self.test, "takes", ("series",)):
            raise OptionError(f"Panel needs a test of one series, not {type(self.test).__name__}.")
        if self.combine == "ips" and not isinstance(self.test, _AVERAGED):
            raise OptionError(
                "combine='ips' needs the null distribution of the test's statistic, which is "
                "not tabulated for this one. Use combine='fisher'."
            )

    @property
    def random(self) -> bool:
        return generator_of(self.test) is not None

    @property
    def tail(self) -> str:
        return self.test.tail if self._averages else "upper"

    @property
    def null_differences(self) -> int | None:
        return getattr(self.test, "null_differences", None)

    @property
    def null_restricts(self) -> str | None:
        return getattr(self.test, "null_restricts", None)

    def parameters(self) -> list[inspect.Parameter]:
        return cell_parameters(self.test)

    def compute(self, rows: Floats, rngs: Any = None, **cell: Any) -> Outputs:
        _, n, units = rows.shape
        if not 2 <= units <= MAX_UNITS:
            raise UnusableSeriesError(
                f"Panel takes from 2 to {MAX_UNITS} units, one in each column, not {units:,}"
            )
        if self.demean:
            rows = rows - rows.mean(axis=2, keepdims=True)
        statistics, pvalues, failure = self._each_unit(rows, rngs, cell)
        failure[_runs_across(rows)] = (
            "each column carries on from the one before it, and the rows do not. Time must run "
            "down the rows, with a unit in each column: are the data transposed?"
        )
        if not worked(failure).any():
            return {"failure": failure}
        if self._averages:
            statistic = self._standardised(statistics, n).sum(axis=1) / math.sqrt(units)
            below, above = scipy.special.ndtr([statistic, -statistic])
            pvalue = {"lower": below, "upper": above}.get(self.tail, 2 * np.minimum(below, above))
        else:
            statistic = -2 * np.log(np.maximum(pvalues, np.finfo(float).tiny)).sum(axis=1)
            pvalue = scipy.special.chdtrc(2 * units, statistic)
        share = (pvalues < self.level).mean(axis=1)
        return self.decide(statistic, pvalue, share_rejected=share, failure=failure)

    @property
    def _averages(self) -> bool:
        return self.combine != "fisher" and isinstance(self.test, _AVERAGED)

    def _each_unit(self, rows: Floats, rngs: Any, cell: dict[str, Any]) -> tuple[Any, ...]:
        """The statistics and p-values by replicate and unit, and each replicate's first failure."""
        count, _, units = rows.shape
        statistics, pvalues = np.full((2, count, units), np.nan)
        failure = np.full(count, None, dtype=object)
        for unit in range(units):
            found = apply(self.test, (rows[:, :, unit].copy(),), rngs, cell)
            usable = worked(found["failure"])
            if usable.any():
                if "pvalue" not in found:
                    raise OptionError("Panel needs a test that gives a `pvalue`.")
                pvalues[usable, unit] = found["pvalue"][usable]
                if self._averages:
                    statistics[:, unit] = found["statistic"]
            for row in np.flatnonzero(np.isnan(pvalues[:, unit]) & worked(failure)):
                cause = found["failure"][row] or "the p-value is NaN"
                failure[row] = f"in column {unit} (counting from 0), {cause}"
        return statistics, pvalues, failure

    def _standardised(self, statistics: Floats, n: int) -> Floats:
        """With mean 0 and variance 1 under the null hypothesis."""
        null = self.test.null(n)
        null = null if self.test.pvalues == "finite" else null.limit()
        if getattr(self.test, "statistic", None) != "tau":  # too skewed for its mean to be normal
            return null.normal_score(statistics)
        values, weights = null.quantile(_SCORES), np.exp(-(_SCORES**2) / 2)
        mean = np.average(values, weights=weights)
        return (statistics - mean) / math.sqrt(np.average((values - mean) ** 2, weights=weights))


def _runs_across(rows: Floats) -> Booleans:
    """Whether neighbouring columns are far more alike than distant ones, and than the rows are.

    The shape cannot tell, as a panel may have more units than points. Units come in no order.
    """
    if rows.shape[1] < 2 or rows.shape[2] < _FEWEST_TO_JUDGE:
        return np.zeros(len(rows), dtype=bool)

    def distance(values: Floats, lag: int) -> Floats:
        return np.square(values[..., lag:] - values[..., :-lag]).mean(axis=(1, 2))

    others = np.minimum(distance(rows, rows.shape[2] // 2), distance(rows.swapaxes(1, 2), 1))
    return distance(rows, 1) < _FAR_SMOOTHER * others
