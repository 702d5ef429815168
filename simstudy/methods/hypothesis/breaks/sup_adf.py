"""Right-tailed Dickey-Fuller tests over many windows, which look for an explosive stretch."""

import math
from dataclasses import dataclass
from typing import ClassVar

from simstudy import compiled, numerics
from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import UnusableSeriesError
from simstudy.methods.hypothesis.base import TabulatedTest
from simstudy.methods.hypothesis.breaks.nulls import LEAST_WINDOW_SHARE, MOST_LAGS, BubbleNull
from simstudy.methods.hypothesis.breaks.windows import largest_t
from simstudy.methods.hypothesis.lag_rules import require_points

LEAST_DF = 3  # the fewest that were simulated
LONGEST_FOR_GSADF = 200_000  # which takes about half a minute


@compiled
def largest_adf(y: Floats, lags: int, window: int, every_start: bool) -> Outputs:
    """The supremum of the t ratio of beta in dy(t) = alpha + beta y(t-1) + lagged dy + e(t)."""
    y, _ = numerics.standardize(y, "n")
    starts = len(y) - lags - window if every_start else 1
    t, first, last = largest_t(y, lags, starts, window)
    if t == -math.inf:
        raise UnusableSeriesError("every window is a perfect fit: the series has no noise")
    return {"statistic": t, "start": first, "end": last + lags + 2}


@dataclass(frozen=True, kw_only=True)
class _BubbleTest(TabulatedTest):
    tail = "upper"
    null_differences = 1
    every_start: ClassVar[bool]

    lags: int = 0
    window: int | None = None

    def check_options(self) -> None:
        super().check_options()
        lags = options.whole_number("lags", self.lags, 0, MOST_LAGS)
        if self.window is not None:
            options.whole_number("window", self.window, lags + 2 + LEAST_DF)

    def null(self, n: int) -> BubbleNull:
        lags, window = int(self.lags), self._window(n)
        require_points(n, window + lags + 2, f"{type(self).__name__} with a window of {window}")
        if window < LEAST_WINDOW_SHARE * n:
            raise UnusableSeriesError(f"the window must be at least 1% of the {n:,} points")
        if self.every_start and n > LONGEST_FOR_GSADF:
            raise UnusableSeriesError(f"GSADF takes up to {LONGEST_FOR_GSADF:,} points, not {n:,}")
        size, share = window - lags - 2, window / (n - 1 - lags)
        return BubbleNull(size=size, every_start=self.every_start, share=share, lags=lags)

    def statistics(self, rows: Floats) -> Outputs:
        window = self._window(rows.shape[1])
        return largest_adf.on_batch(rows, int(self.lags), window, self.every_start)

    def _window(self, n: int) -> int:
        usual = int((0.01 + 1.8 / math.sqrt(n)) * n)  # Phillips, Shi and Yu's r0, times n
        return int(self.window or max(usual, self.lags + 2 + LEAST_DF))


@dataclass(frozen=True, kw_only=True)
class SADF(_BubbleTest):
    """Is there a bubble? The largest ADF statistic over windows that start with the series.

    The null hypothesis is a random walk, and the alternative a root above 1 for a while. Each
    regression has a constant. After one bubble has collapsed it seldom sees another: use `GSADF`.

    Parameters
    ----------
    lags : int
        Lagged differences in each regression, up to 12.
    window : int, optional
        The fewest observations in a regression, and at least 1% of n. By default Phillips, Shi and
        Yu's n (0.01 + 1.8 / sqrt(n)), rounded down, or `lags` + 5 if that is more.
    pvalues : {"finite", "asymptotic"}
        For this length, window and lags, or for the limit at this window's share of the series.
    level : float
        `reject` is `pvalue < level`.

    Returns
    -------
    statistic, pvalue : float
    reject : bool
    start, end : int
        The most explosive window is `y[start:end]`.

    References
    ----------
    Phillips, P. C. B., Wu, Y. and Yu, J. (2011). Explosive behavior in the 1990s Nasdaq: when did
    exuberance escalate asset values? International Economic Review 52, 201-226.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, methods
    >>> found = methods.SADF()(dgp.bubble(np.random.default_rng(1), n=100))
    >>> found["reject"], found["end"]
    (True, 60)
    """

    every_start = False


@dataclass(frozen=True, kw_only=True)
class GSADF(_BubbleTest):
    """Are there bubbles? The largest ADF statistic over windows with any start and end.

    The null hypothesis is a random walk, and the alternative a root above 1 in one or more
    stretches. Its time grows with the square of n, which may be up to 200,000.

    Parameters
    ----------
    lags, window, pvalues, level
        As in `SADF`.

    Returns
    -------
    statistic, pvalue : float
    reject : bool
    start, end : int
        The most explosive window is `y[start:end]`.

    References
    ----------
    Phillips, P. C. B., Shi, S. and Yu, J. (2015). Testing for multiple bubbles: historical episodes
    of exuberance and collapse in the S&P 500. International Economic Review 56, 1043-1078.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, methods
    >>> found = methods.GSADF()(dgp.bubble(np.random.default_rng(1), n=100))
    >>> found["reject"], found["end"]
    (True, 60)
    """

    every_start = True
