"""What the three lines share: `(y, X)` in, coefficients with their intervals out."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import scipy

from simstudy.core import options
from simstudy.core.arrays import Causes, Floats, Outputs
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.core.protocol import params_in
from simstudy.methods.base import as_rows, gaps, only_row, require_length, spread, worked
from simstudy.methods.regression.algebra import CAUSES, Lines, Work, workspace

MAX_REGRESSORS = 500


@dataclass(frozen=True, kw_only=True)
class Line(ABC):
    """A regression of y on X, called with the pair `(y, X)`.

    X has shape (n,) or (n, regressors), without a column of ones. In a batch, y and X each have a
    leading axis of replicates, and unusable rows are named in `failure`.

    The outputs are `intercept`, `slope`, `slope2` and so on, each with `_se`, `_pvalue`, and
    `_lower` and `_upper` for its 1 - `level` interval from Student's t. `statistic`, `pvalue` and
    `reject` are the F test that every slope is zero, with the same standard errors.
    """

    intercept: bool = True
    level: float = 0.05
    batched: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not params_in(self):  # otherwise checked in each cell, once the grid fills them in
            self.check_options()

    def check_options(self) -> None:
        """Raise `OptionError` for an impossible option."""
        options.one_of("intercept", self.intercept, (True, False))
        if not 0 < options.number("level", self.level) <= 0.5:
            raise OptionError(
                "level is the chance of a miss, up to 0.5: 0.05 gives 95% intervals. "
                f"It cannot be {self.level}."
            )

    @abstractmethod
    def estimate(self, y: Floats, X: Floats, work: Work, lines: Lines) -> Outputs:
        """Fill in `lines`, and return any further outputs."""

    def __call__(self, data: tuple[Any, Any]) -> Outputs:
        y, X, single = as_pairs(data)
        failure = _gaps(y, X)
        usable = worked(failure)
        outputs: Outputs = {}
        try:
            if usable.any():
                outputs = self._compute(*((y, X) if usable.all() else (y[usable], X[usable])))
                failure[usable] = outputs.pop("failure")
        except UnusableSeriesError as error:
            failure[usable] = str(error)
        if not usable.all():
            outputs = {name: spread(values, usable) for name, values in outputs.items()}
        outputs["failure"] = failure
        return only_row(outputs) if single else outputs

    def _compute(self, y: Floats, X: Floats) -> Outputs:
        count, n, slopes = X.shape
        k = slopes + bool(self.intercept)
        require_length(y, k + 1, f"a line with {k} coefficients")
        estimates, errors = np.full((2, count, k), np.nan)
        lines = Lines(estimates, errors, np.full(count, np.nan), np.zeros(count, np.int64))
        further = self.estimate(y, X, workspace(n, k, bool(self.intercept)), lines)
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
        statistic = lines.wald / slopes
        pvalue = scipy.special.fdtrc(slopes, n - k, statistic)
        return {
            **{name + end: parts[end][:, j] for j, name in enumerate(names) for end in parts},
            "statistic": statistic,
            "pvalue": pvalue,
            "reject": pvalue < self.level,
            **further,
            "failure": self._causes(lines),
        }

    def _causes(self, lines: Lines) -> Causes:
        causes = CAUSES[lines.fate]
        causes[np.isnan(lines.wald) & (lines.fate == 0)] = (
            "the standard errors do not exist: too many points lie exactly on the line, or one "
            "point alone decides a coefficient"
        )
        return causes


def as_pairs(data: Any) -> tuple[Floats, Floats, bool]:
    """y of shape (rows, n), X of shape (rows, n, regressors), and whether it was a single pair."""
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise UnusableSeriesError(f"a regression takes the pair (y, X), not {type(data).__name__}")
    if all(isinstance(part, pd.Series | pd.DataFrame) for part in data) and not (
        data[0].index.equals(data[1].index)
    ):
        raise UnusableSeriesError("y and X have different indexes: align them, or pass arrays")
    y, single = as_rows(data[0])
    try:
        given = np.asanyarray(data[1])
    except ValueError:
        raise UnusableSeriesError("the rows of X differ in length") from None
    leading = y.shape[single:]
    if given.shape[: len(leading)] != leading or given.ndim > len(leading) + 1:
        sizes = ", ".join(map(str, leading))
        raise UnusableSeriesError(
            f"y has shape {leading}, so X must have that shape or ({sizes}, regressors), "
            f"not {given.shape}"
        )
    slopes = given.shape[-1] if given.ndim > len(leading) else 1
    if not 0 < slopes <= MAX_REGRESSORS:
        raise UnusableSeriesError(f"X must have 1 to {MAX_REGRESSORS} regressors, not {slopes:,}")
    return y, as_rows(given.reshape(-1, slopes))[0].reshape(*y.shape, slopes), single


def _gaps(y: Floats, X: Floats) -> Causes:
    failure = gaps(y)
    finite = np.isfinite(X)
    if not finite.all():
        for row in np.flatnonzero(~finite.all(axis=(1, 2))):
            position, column = np.argwhere(~finite[row])[0]
            failure[row] = (
                f"X has a missing or infinite value at position {position} of column {column} "
                "(counting from 0)"
            )
    return failure
