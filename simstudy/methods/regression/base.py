"""What the three lines share: `(y, X)` in, coefficients with their intervals out."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
import scipy

from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import OptionError
from simstudy.methods.base import Method
from simstudy.methods.failures import require_length

NO_ERRORS = (
    "the standard errors do not exist: too many points lie exactly on the line, or one point alone "
    "decides a coefficient"
)


@dataclass(frozen=True, kw_only=True)
class Line(Method):
    """The base of `OLS`, `LAD` and `TLS`: a regression of y on X, called with the pair `(y, X)`.

    Parameters
    ----------
    intercept : bool
        Whether to fit one. X has shape (n,) or (n, regressors), without a column of ones.
    level : float
        0.05 gives 95% intervals and 5% tests.

    Returns
    -------
    intercept, slope, slope2, ...
        The coefficients, each with `_se`, `_pvalue`, `_lower` and `_upper`.
    statistic, pvalue, reject
        The F test that every slope is zero.

    Examples
    --------
    >>> from simstudy import methods
    >>> pair = [1, 3, 5, 7, 90], [0, 1, 2, 3, 4]
    >>> [round(line(pair)["slope"], 1) for line in (methods.OLS(), methods.LAD())]
    [18.2, 2.0]
    """

    intercept: bool = True
    level: float = 0.05
    takes = ("pair",)
    tail = "upper"
    null_restricts = "coefficients"

    def check_options(self) -> None:
        options.one_of("intercept", self.intercept, (True, False))
        if not 0 < options.number("level", self.level) <= 0.5:
            raise OptionError(
                "level is the chance of a miss, up to 0.5: 0.05 gives 95% intervals. "
                f"It cannot be {self.level}."
            )

    @abstractmethod
    def estimate(self, y: Floats, X: Floats) -> Outputs:
        """`coef`, `se`, the slopes' `wald` statistic, any further outputs, and `failure`."""

    def compute(self, y: Floats, X: Floats) -> Outputs:
        _, n, slopes = X.shape
        k = slopes + bool(self.intercept)
        require_length(y, k + 1, f"a line with {k} coefficients")
        found = self.estimate(y, X)
        if "coef" not in found:
            return found
        estimates, errors = found.pop("coef"), found.pop("se")
        half_width = -scipy.special.stdtrit(n - k, self.level / 2) * errors
        ratio = np.abs(estimates) / np.where(errors > 0, errors, np.nan)
        parts = {
            "": estimates,
            "_se": errors,
            "_lower": estimates - half_width,
            "_upper": estimates + half_width,
            "_pvalue": 2 * scipy.special.stdtr(n - k, -ratio),
        }
        names = ["intercept", "slope", *(f"slope{j}" for j in range(2, slopes + 1))][-k:]
        statistic = found.pop("wald") / slopes
        pvalue = scipy.special.fdtrc(slopes, n - k, statistic)
        return {
            **{name + end: parts[end][:, j] for j, name in enumerate(names) for end in parts},
            "statistic": statistic,
            "pvalue": pvalue,
            "reject": pvalue < self.level,
            **found,
        }
