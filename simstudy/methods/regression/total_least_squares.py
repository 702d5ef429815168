"""Total least squares: the line nearest to the points, when X is measured with error too."""

import math
from dataclasses import dataclass

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.methods.regression.algebra import (
    VERTICAL,
    WORKED,
    Lines,
    Work,
    cross_products,
    factorise,
    fit_lines,
    invert,
    report,
)
from simstudy.methods.regression.base import Line
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.factors import add_multiple
from simstudy.numerics.robust import HC3, inflated
from simstudy.numerics.sums import dot
from simstudy.numerics.svd import singular_values


@dataclass(frozen=True, kw_only=True)
class TLS(Line):
    """Total least squares (Deming regression) of y on X, called with the pair `(y, X)`.

    Standard errors are the sandwich estimate, with each residual over 1 - its leverage.

    Parameters
    ----------
    intercept : bool
        Whether to fit one. X has shape (n,) or (n, regressors), without a column of ones.
    level : float
        0.05 gives 95% intervals and 5% tests.
    ratio : float
        The variance of y's error over that of each regressor's; 1 gives the least perpendicular
        distances. So the line depends on the units, and is biased if the ratio is wrong.

    Returns
    -------
    intercept, slope, slope2, ...
        The coefficients, in the order of X's columns. Each has `_se`, `_pvalue`, and `_lower` and
        `_upper` for its interval from Student's t.
    statistic, pvalue, reject
        The F test that every slope is zero, with the same standard errors.

    References
    ----------
    Golub, G. H. and Van Loan, C. F. (1980). An analysis of the total least squares problem. SIAM
    Journal on Numerical Analysis 17, 883-893.

    Examples
    --------
    >>> from simstudy import methods
    >>> round(methods.TLS()(([1, 3, 2, 5, 4], [0, 1, 2, 3, 4]))["slope"], 2)
    1.0
    """

    ratio: float = 1.0

    def check_options(self) -> None:
        super().check_options()
        options.number("ratio", self.ratio, 1e-100, 1e100)

    def estimate(self, y: Floats, X: Floats) -> Outputs:
        return fit_lines(_fit, y, X, self.intercept, float(self.ratio))


@kernel
def _fit(y: Floats, X: Floats, work: Work, lines: Lines, ratio: float) -> None:
    n, k = y.shape[1], len(work.coordinates)
    blur, columns = np.empty((k, k)), np.empty((k + 1 - work.fixed, k + 1))
    scores, values = np.empty((2 * k, n)), np.empty(len(columns))
    for row in range(len(y)):
        lines.status[row] = factorise(y[row], X[row], work)
        if lines.status[row] != WORKED:
            continue
        # Each regressor's error, in units of y's, as it appears in the orthonormal regressors.
        for j in range(k):
            size = work.scales[j] / work.scales[k] / math.sqrt(ratio) if j >= work.fixed else 0.0
            for i in range(k):
                blur[i, j] = size * work.r_inverse[j, i]
        distance = _least_squared_distance(work, ratio, columns, values)
        if not _solve(work, blur, distance):
            lines.status[row] = VERTICAL
            continue
        _fill_covariance(work, blur, scores[:k], scores[k:])
        report(work, lines, row)


@subroutine
def _least_squared_distance(work: Work, ratio: float, columns: Floats, values: Floats) -> float:
    """The least squared singular value of the centred [X y]."""
    k, fixed = len(work.coordinates), work.fixed
    for j in range(fixed, k + 1):
        unit = math.sqrt(ratio) * work.scales[k] / work.scales[j] if j < k else 1.0
        for i in range(k + 1):
            columns[j - fixed, i] = unit * work.r[i, j] if i >= fixed else 0.0
    singular_values(columns, values)
    return values[-1] * values[-1]


@subroutine
def _solve(work: Work, blur: Floats, distance: float) -> bool:
    """The normal equations, less the part of X'X that is error. Leaves their inverse in scratch."""
    k, bread = len(blur), work.square
    cross_products(blur, -distance, bread)
    for i in range(k):
        bread[i, i] += 1.0
    if not invert(bread, 0):
        return False
    for i in range(k):
        if bread[i, i] > 1e12:  # under four digits of the slope would be left
            return False
        work.coordinates[i] = 0.0
        for j in range(k):
            work.coordinates[i] += bread[i, j] * work.r[j, k]
    return True


@subroutine
def _fill_covariance(work: Work, blur: Floats, scores: Floats, influence: Floats) -> None:
    """A point's score is its residual times the regressors of its nearest point on the line."""
    k, residuals = len(blur), work.q[len(blur)]
    slopes = work.covariance[0]  # scratch until the end
    for j in range(k):
        add_multiple(residuals, work.r[j, k] - work.coordinates[j], work.q[j])
        slopes[j] = 0.0
        for i in range(k):
            slopes[j] += blur[i, j] * work.coordinates[i]
    weights = inflated(work.q[:k], residuals, int(HC3))
    for i in range(k):
        shift = dot(blur[i], 0, slopes, 0, k) / (1.0 + dot(slopes, 0, slopes, 0, k))
        regressor, score, total = work.q[i], scores[i], influence[i]
        for t in range(len(score)):
            score[t] = (regressor[t] + shift * residuals[t]) * weights[t]
            total[t] = 0.0
    for i in range(k):
        for j in range(k):
            add_multiple(influence[i], work.square[i, j], scores[j])
    cross_products(influence, 1.0, work.covariance)
