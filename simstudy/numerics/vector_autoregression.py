"""A vector autoregression's fit, simulation, impulse responses and largest root.

The model is y(t) = intercept + slope t + coef[0] y(t-1) + coef[1] y(t-2) + ... + e(t), with an
equation in each row of the matrices, and t = 1 at the first point.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.numerics import systems, var
from simstudy.numerics.arguments import NOT_FINITE_MESSAGE, as_rows, chooser, public, rows_to_read
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.eigenvalues import spectral_radius
from simstudy.numerics.factors import add_multiple, invert_upper, multiply, solve_upper
from simstudy.numerics.series import count_terms, lags_asked, whole_lags
from simstudy.numerics.sums import dot

SEARCHES = ("fixed", "aic", "bic", "hqic")
_FIXED, _AIC, _BIC, _HQIC = range(4)
_search = chooser("search", SEARCHES)
_SHAPES = "coef must have the shape (lags, k, k), and the other arrays k series to match it."


class VARFit(NamedTuple):
    """What `fit_var` returns."""

    coef: Floats
    intercept: Floats
    slope: Floats
    cov: Floats
    cholesky: Floats
    residuals: Floats
    inverse_factor: Floats
    lags: int
    df: int


@public
def fit_var(
    y: ArrayLike,
    trend: str = "c",
    lags: int | None = None,
    search: str = "fixed",
    min_lags: int = 0,
) -> VARFit:
    """Least squares of y(t) = intercept + slope t + coef[0] y(t-1) + ... + e(t), with t from 1.

    Parameters
    ----------
    y : array of shape (n, k), or (n,) for k = 1
    trend : {"c", "ct", "n"}
        An intercept, an intercept and a slope, or neither.
    lags : int, optional
        The order p, by default 1; or the most that a search tries, which must be given.
    search : {"fixed", "aic", "bic", "hqic"}
        The criterion that chooses p. Every candidate is fitted to the same observations, and the
        chosen one then to all that it can use.
    min_lags : int
        The fewest that a search tries.

    Returns
    -------
    coef : array of shape (p, k, k)
        By lag, equation and variable.
    intercept, slope : arrays of shape (k,)
        Zeros where `trend` lacks them.
    cov, cholesky : arrays of shape (k, k)
        The residuals' covariance on `df` degrees of freedom, and its lower triangular factor.
    residuals : array of shape (n - p, k)
    inverse_factor : array of shape (p k, p k)
        An upper triangular F, for which the covariance of the coefficients of equations i and j,
        by lag and variable, is `cov[i, j] * F @ F.T`.
    lags, df : int

    Raises
    ------
    UnusableSeriesError
        If the series are too short, not finite, constant or collinear.

    References
    ----------
    Lütkepohl, H. (2005). New Introduction to Multiple Time Series Analysis, chapters 3 and 4.
    Springer.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, numerics
    >>> y = dgp.var(np.random.default_rng(1), n=5000, coefs=[[0.5, 0.2], [0.4, 0.2]])
    >>> numerics.fit_var(y, "c", 4, "bic").coef.round(1)
    array([[[0.5, 0.2],
            [0.4, 0.2]]])
    """
    terms = count_terms(trend)
    series, means, scales = systems.standardised(_columns(y), terms)
    how = _search(search)
    chosen = _choose(series, terms, lags_asked(lags, how, 1), how, float(min_lags))
    return _fit(series, means, scales, terms, chosen)


@public
def var_lags(
    y: ArrayLike,
    trend: str = "c",
    lags: int | None = None,
    search: str = "fixed",
    min_lags: int = 0,
) -> int:
    """The order that `fit_var` chooses, for a method that goes on to another regression.

    Parameters
    ----------
    y, trend, lags, search, min_lags
        As in `fit_var`.

    Returns
    -------
    int

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import numerics
    >>> y = numerics.arma_filter(np.random.default_rng(1).normal(size=(500, 2)), phi=[0.5, 0.3])
    >>> numerics.var_lags(y, "c", 8, "bic")
    2
    """
    terms, how = count_terms(trend), _search(search)
    series = rows_to_read(y) if how == _FIXED else systems.standardised(_columns(y), terms)[0]
    return _choose(series, terms, lags_asked(lags, how, 1), how, float(min_lags))


@public
def simulate_var(coef: ArrayLike, shocks: ArrayLike, start: ArrayLike | None = None) -> Floats:
    """y(t) = coef[0] y(t-1) + coef[1] y(t-2) + ... + shocks(t).

    Parameters
    ----------
    coef : array of shape (p, k, k)
        By lag, equation and variable. It need not be stationary.
    shocks : array of shape (n, k)
        Add any intercept or trend to them.
    start : array of shape (p, k), optional
        The points before the first shock, oldest first. By default they are zeros.

    Returns
    -------
    array of shape (n, k), or (p + n, k) with the `start` in front
        So `simulate_var(fit.coef, fit.intercept + fit.residuals, y[:fit.lags])` gives y back.

    Examples
    --------
    >>> from simstudy import numerics
    >>> numerics.simulate_var([[[0.5, 0], [1, 0]]], [[1, 0], [0, 0], [0, 0]])
    array([[1.  , 0.  ],
           [0.5 , 1.  ],
           [0.25, 0.5 ]])
    """
    model = _floats(coef, 3)
    if start is None:
        zeros = np.zeros((len(model), model.shape[1]))
        return _simulate(model, _floats(shocks, 2), zeros)[len(model) :]
    return _simulate(model, _floats(shocks, 2), _floats(start, 2))


@public
def var_responses(coef: ArrayLike, impact: ArrayLike, horizon: int) -> Floats:
    """Impulse responses: the paths of a VAR after shocks that have a given effect on impact.

    Parameters
    ----------
    coef : array of shape (p, k, k)
        By lag, equation and variable.
    impact : array of shape (k, shocks)
        Each column is a shock. A fit's `cholesky` gives orthogonal shocks of one standard
        deviation, and the identity gives the moving-average matrices.
    horizon : int
        The last step. Step 0 is the impact.

    Returns
    -------
    array of shape (horizon + 1, k, shocks)

    Examples
    --------
    >>> from simstudy import numerics
    >>> numerics.var_responses([[[0.5, 0], [1, 0]]], [[1], [0]], 2)[:, 1, 0]
    array([0. , 1. , 0.5])
    """
    model, first = _floats(coef, 3), _floats(impact, 2)
    if not model.shape[1] == model.shape[2] == len(first):
        raise OptionError(_SHAPES)
    if not 0 <= horizon == int(horizon):
        raise OptionError("horizon must be a whole number, at least 0.")
    return var.propagate(model, first, int(horizon))


@public
def largest_root(coef: ArrayLike) -> float:
    """The largest modulus of the companion matrix's eigenvalues. Below 1, the VAR is stationary.

    Parameters
    ----------
    coef : array of shape (p, k, k)
        By lag, equation and variable.

    Returns
    -------
    float
        As from any eigenvalue solver, a root that is repeated m times keeps 1 / m of its digits.

    Examples
    --------
    >>> from simstudy import numerics
    >>> round(numerics.largest_root([[[0.0, 0.9], [-0.9, 0.0]]]), 9)
    0.9
    """
    return _largest_root(_floats(coef, 3))


def _columns(y: Any) -> Floats:
    return as_rows(y).T


def _floats(values: Any, ndim: int) -> Floats:
    if np.ndim(values) != ndim:
        raise OptionError(_SHAPES)
    return np.array(values, dtype=np.float64, order="C")


@overload(_columns, strict=False)
def _(y: Any) -> Any:
    return (lambda y: y) if getattr(y, "ndim", 0) == 2 else _columns


@overload(_floats, strict=False)
def _(values: Any, ndim: Any) -> Any:
    if getattr(values, "is_c_contig", False) and values.dtype.name == "float64" and values.mutable:
        return lambda values, ndim: values
    return lambda values, ndim: np.asarray(values).astype(np.float64).copy()


@subroutine
def _choose(series: Floats, terms: int, asked: float, search: int, fewest: float) -> int:
    k, n = series.shape
    most, least = whole_lags(asked, n), whole_lags(fewest, n)
    if least > most:
        raise OptionError("min_lags must be at most lags.")
    if n - most < terms + k * most + k:
        raise UnusableSeriesError("the series are too short for so many lags")
    if search == _FIXED:
        return most
    log_count = math.log(n - most if n - most > 3 else 3)  # so that its own log is positive
    penalty = 2.0 if search == _AIC else log_count if search == _BIC else 2 * math.log(log_count)
    return systems.choose_lags(series, terms, least, most, penalty)


@subroutine
def _fit(series: Floats, means: Floats, scales: Floats, terms: int, lags: int) -> VARFit:
    k, n = series.shape
    count, m = n - lags, terms + k * lags
    r = systems.factor(systems.design(series, terms, lags))
    coef, trend, b = np.empty((lags, k, k)), np.empty((2, k)), np.empty(m)
    cov, cholesky, residuals = np.empty((k, k)), np.empty((k, k)), np.empty((k, count))
    for i in range(k):
        for j in range(m):
            b[j] = r[j, m + i]
        solve_upper(r, b)
        level, slope = b[0] if terms else 0.0, b[1] if terms == 2 else 0.0
        e, later = residuals[i], series[i, lags:]
        for t in range(count):
            e[t] = later[t] - (level + slope * (t - (count - 1) / 2))
        # The fit was on centred series and centred time.
        trend[0, i] = (level - slope * (n + lags + 1) / 2) / scales[i] + means[i]
        trend[1, i] = slope / scales[i]
        for lag in range(lags):
            for j in range(k):
                add_multiple(e, -b[terms + lag * k + j], series[j, lags - 1 - lag :])
                coef[lag, i, j] = b[terms + lag * k + j] * (scales[j] / scales[i])
                trend[0, i] -= coef[lag, i, j] * means[j]
        multiply(e, 1 / scales[i])
        for j in range(k):
            cholesky[i, j] = r[m + j, m + i] / scales[i] / math.sqrt(count - m) if j <= i else 0.0
        for j in range(i + 1):
            cov[i, j] = cov[j, i] = dot(cholesky[i], 0, cholesky[j], 0, k)
    inverse = np.empty((k * lags, k * lags))
    invert_upper(r[terms:, terms:], inverse)
    for j in range(k * lags):
        multiply(inverse[j], scales[j % k])
    return VARFit(coef, trend[0], trend[1], cov, cholesky, residuals.T, inverse, lags, count - m)


@kernel
def _simulate(coef: Floats, shocks: Floats, start: Floats) -> Floats:
    lags, k, _ = coef.shape
    if not k == coef.shape[2] == shocks.shape[1] == start.shape[1]:
        raise OptionError(_SHAPES)
    if len(start) != lags:
        raise OptionError("start must have a row for each lag.")
    y = np.empty((1, lags + len(shocks), k))
    for t in range(y.shape[1]):
        for j in range(k):
            y[0, t, j] = start[t, j] if t < lags else shocks[t - lags, j]
    var.autoregress(y, coef.reshape((1, lags, k, k)))
    return y[0]


@kernel
def _largest_root(coef: Floats) -> float:
    lags, k, _ = coef.shape
    if coef.shape[2] != k:
        raise OptionError(_SHAPES)
    companion = np.empty((lags * k, lags * k), np.complex128)
    for i in range(lags * k):
        for j in range(lags * k):
            companion[i, j] = entry = coef[j // k, i, j % k] if i < k else 1.0 * (i == j + k)
            if not abs(entry) < math.inf:
                raise UnusableSeriesError(NOT_FINITE_MESSAGE)
    return spectral_radius(companion)
