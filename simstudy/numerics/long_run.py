"""Long-run variances by kernel, with automatic bandwidths and prewhitening."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.numerics.arguments import (
    NOT_FINITE_MESSAGE,
    as_rows,
    as_series,
    chooser,
    per_series,
    public,
)
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.conventions import KERNELS, RULES, pilot_lags
from simstudy.numerics.elementary import sine_and_cosine
from simstudy.numerics.factors import (
    add_multiple,
    copy,
    multiply,
    normalise,
    orthogonalise,
    solve_upper,
)
from simstudy.numerics.lanes import borrowing
from simstudy.numerics.raw_memory import aligned_rows, short_loops
from simstudy.numerics.sums import (
    ROUNDING,
    WORKED,
    accumulate,
    bartlett_products,
    detrend,
    detrend_into,
    dot,
)

BARTLETT, PARZEN, QUADRATIC_SPECTRAL = range(3)
NEWEY_WEST, ANDREWS, GIVEN = range(3)
_kernel, _rule = chooser("kernel", KERNELS), chooser("a rule for the bandwidth", RULES)

_NEGATIVE = "bandwidth must be at least 0."
_CONSTANTS = (1.1447, 2.6614, 1.3221)  # of each kernel's best bandwidth (Andrews 1991)
_pilot_lags = subroutine(pilot_lags)


class Smoothing(NamedTuple):
    """The options of a long-run variance. `bandwidth` counts only if `rule` is GIVEN."""

    kernel: int
    rule: int
    bandwidth: float
    prewhiten: bool


@public
def long_run_variance(
    e: ArrayLike,
    kernel: str = "bartlett",
    bandwidth: float | str = "newey-west",
    prewhiten: bool = False,
    demean: bool = True,
) -> Any:
    """The sum of a series' autocovariances at all lags: n times the variance of its mean.

    Parameters
    ----------
    e : array of shape (n,) or (n, m)
    kernel : {"bartlett", "parzen", "qs"}
        How the weights fall with the lag. `"qs"`, the quadratic spectral, weighs every lag, so
        its time grows with the square of n.
    bandwidth : number from 0 to n, "newey-west" or "andrews"
        A number b counts lags, as in arch and statsmodels: lag j has the weight k(j / (b + 1)),
        or k(j / b) for `"qs"`. A name is a rule, as in `automatic_bandwidth`.
    prewhiten : bool
        Apply the kernel to the residuals of a first-order autoregression, and undo that after.
    demean : bool
        Remove each column's mean first.

    Returns
    -------
    float, or array of shape (m, m)
        With n as the divisor. NaN if prewhitening finds collinear columns or an exact unit root.

    References
    ----------
    Newey, W. K. and West, K. D. (1987). A simple, positive semi-definite, heteroskedasticity and
    autocorrelation consistent covariance matrix. Econometrica 55, 703-708.

    Andrews, D. W. K. and Monahan, J. C. (1992). An improved heteroskedasticity and
    autocorrelation consistent covariance matrix estimator. Econometrica 60, 953-966.

    Examples
    --------
    >>> from simstudy import numerics
    >>> print(round(numerics.long_run_variance([1, 3, 2, 5, 4, 6], bandwidth=1), 3))
    3.208
    """
    return _variance(e, kernel, bandwidth, prewhiten, demean)


@public
def automatic_bandwidth(
    e: ArrayLike,
    kernel: str = "bartlett",
    rule: str = "newey-west",
    prewhiten: bool = False,
    demean: bool = True,
) -> float:
    """The bandwidth that `long_run_variance` chooses by a rule.

    Parameters
    ----------
    e, kernel, prewhiten, demean
        As in `long_run_variance`.
    rule : {"newey-west", "andrews"}
        Estimate the persistence from the first autocovariances of the columns' sum, or from a
        first-order autoregression of each column.

    Returns
    -------
    float
        The papers' S, at most n - 1, for `"qs"`; S - 1, at least 0, for the other kernels. It is
        not rounded.

    References
    ----------
    Andrews, D. W. K. (1991). Heteroskedasticity and autocorrelation consistent covariance matrix
    estimation. Econometrica 59, 817-858.

    Newey, W. K. and West, K. D. (1994). Automatic lag selection in covariance matrix estimation.
    Review of Economic Studies 61, 631-653.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import numerics
    >>> round(numerics.automatic_bandwidth(np.sin(np.arange(100)), rule="andrews"), 1)
    6.1
    """
    how = Smoothing(_kernel(kernel), _rule(rule), 0.0, bool(prewhiten))
    return _estimate(as_rows(e), how, bool(demean), False)[1]


def _variance(e: Any, kernel: Any, bandwidth: Any, prewhiten: Any, demean: Any) -> Any:
    how = smoothing(kernel, bandwidth, prewhiten)
    return per_series(e, per_series(e, _estimate(as_rows(e), how, bool(demean), True)[0]))


@overload(_variance, prefer_literal=True, strict=False)
def _(e: Any, kernel: Any, bandwidth: Any, prewhiten: Any, demean: Any) -> Any:
    """Spare a caller who wants Newey and West's estimate the wait for the others to compile."""
    by_default = (kernel, prewhiten) == (types.literal("bartlett"), types.literal(False))
    if by_default and getattr(e, "ndim", 0) == 1 and isinstance(bandwidth, types.Number):
        return _newey_west
    return _variance


def _newey_west(e: Any, kernel: Any, bandwidth: Any, prewhiten: Any, demean: Any) -> float:
    series, x = as_series(e), aligned_rows(1, len(e))[0]
    if not bandwidth >= 0:
        raise OptionError(_NEGATIVE)
    _require_points(len(x), float(bandwidth))
    if demean:
        detrend_into(series, 1.0, 1, x)
    accumulate(x if demean else series, x)
    if not abs(x[-1]) < math.inf:
        raise UnusableSeriesError(NOT_FINITE_MESSAGE)
    return _bartlett(x, x, bandwidth + 1.0) * (1 / len(x))


@borrowing
def _require_points(n: int, bandwidth: float) -> None:
    if n < 2:
        raise UnusableSeriesError("a long-run variance needs at least 2 observations")
    if bandwidth > n:
        raise UnusableSeriesError("the bandwidth is greater than the number of observations")


def smoothing(kernel: Any, bandwidth: Any, prewhiten: Any) -> Smoothing:
    make = _by_rule if isinstance(bandwidth, str) else _by_number
    return make(kernel, bandwidth, prewhiten)


@overload(smoothing, prefer_literal=True, strict=False)
def _(kernel: Any, bandwidth: Any, prewhiten: Any) -> Any:
    return _by_number if isinstance(bandwidth, types.Number) else _by_rule


def _by_rule(kernel: Any, bandwidth: Any, prewhiten: Any) -> Smoothing:
    return Smoothing(_kernel(kernel), _rule(bandwidth), 0.0, bool(prewhiten))


def _by_number(kernel: Any, bandwidth: Any, prewhiten: Any) -> Smoothing:
    if not bandwidth >= 0:
        raise OptionError(_NEGATIVE)
    return Smoothing(_kernel(kernel), int(GIVEN), float(bandwidth), bool(prewhiten))


@kernel
def _estimate(rows: Floats, how: Smoothing, demean: bool, wanted: bool) -> tuple[Floats, float]:
    """The long-run covariance, if it is wanted, and the bandwidth."""
    m, n = rows.shape
    _require_points(n, how.bandwidth)
    watched, out = np.zeros((m, m)), np.empty((m * wanted, m))
    for i in range(m):
        detrend(rows[i], int(demean))
        watched[i, i] = 1 / normalise(rows[i])
        if math.isnan(watched[i, i]):
            raise UnusableSeriesError(NOT_FINITE_MESSAGE)
    bandwidth = long_run_covariance(rows, watched, how, out)
    for i in range(len(out)):
        for j in range(m):
            out[i, j] *= watched[i, i] * watched[j, j] / n
    return out, bandwidth


@subroutine
def long_run_covariance(rows: Floats, watched: Floats, how: Smoothing, out: Floats) -> float:
    """Fill `out` with n times the long-run covariance of the rows. Returns the bandwidth.

    A rule chooses that from `watched @ rows`, so it can see the series in their own units. The
    rows may be overwritten. An empty `out` asks for the bandwidth alone.
    """
    short_loops()
    m, n = rows.shape
    _require_points(n, how.bandwidth)
    if how.prewhiten:
        lag_polynomial = np.empty((m, m))
        rows = _whiten(rows, lag_polynomial)
    bandwidth = how.bandwidth if how.rule == GIVEN else _choose(rows, watched, how, n)
    if len(out) == 0:
        return bandwidth
    if how.kernel == BARTLETT:
        for i in range(m):
            accumulate(rows[i], rows[i])
            for j in range(i + 1):
                out[i, j] = out[j, i] = _bartlett(rows[i], rows[j], bandwidth + 1)
    else:
        _weighted_products(rows, how.kernel, bandwidth + (how.kernel == PARZEN), out)
    if how.prewhiten:
        _recolour(lag_polynomial, out)
    return bandwidth


@subroutine
def _choose(rows: Floats, watched: Floats, how: Smoothing, n: int) -> float:
    short_loops()
    order = 1 if how.kernel == BARTLETT else 2
    length, largest = rows.shape[1], 0.0
    for weight in watched.flat:
        largest = max(largest, abs(weight))
    x, top, bottom = np.zeros(length), 0.0, 0.0
    for i in range(len(watched)):
        for j in range(len(rows)):
            add_multiple(x, watched[i, j] / largest, rows[j])
        if how.rule == ANDREWS:  # his equation 6.4, with equal weights
            rho, variance = _first_order(x)
            if variance > 0:
                spectrum = variance / ((1 - rho) * (1 - rho))
                slope = 2 * rho / ((1 - rho) * (1 + rho if order == 1 else 1 - rho))
                top += (spectrum * slope) * (spectrum * slope)
                bottom += spectrum * spectrum
            multiply(x, 0.0)
    if how.rule == ANDREWS:
        size = length * top / bottom
    else:
        lags = _pilot_lags(n, how.kernel, how.prewhiten)
        bottom = dot(x, 0, x, 0, length)
        for lag in range(1, min(lags + 1, length)):
            products = 2 * dot(x, lag, x, 0, length - lag)
            top += (lag if order == 1 else lag * lag) * products
            bottom += products
        size = n * (top / bottom) * (top / bottom)
    if math.isnan(size):  # nothing varies
        return 0.0
    best = min(_CONSTANTS[how.kernel] * _root(size, 2 * order + 1), n - 1.0)
    return best if how.kernel == QUADRATIC_SPECTRAL else max(best - 1, 0.0)


@subroutine
def _first_order(x: Floats) -> tuple[float, float]:
    """The slope and the residuals' squares of an autoregression with a constant."""
    n, total = len(x) - 1, 0.0
    if n < 2:
        return 0.0, 0.0
    for t in range(n + 1):
        total += x[t]
    before, after = total - x[n], total - x[0]
    products, squares = dot(x, 0, x, 1, n) - before * after / n, dot(x, 0, x, 0, n)
    spread, rounding = squares - before * before / n, ROUNDING * squares
    if not spread > rounding:
        return 0.0, 0.0
    rho = products / spread
    left = dot(x, 1, x, 1, n) - after * after / n - rho * products
    # On an explosive series that cancels to nothing, which must not pass for white noise.
    return rho, left if left > rounding else rounding


@borrowing
def _root(x: float, degree: int) -> float:
    """By Newton's method from above, as each maths library rounds a power in its own way."""
    if x == 0 or x == math.inf:
        return x
    root, above = math.ldexp(1.0, -(-math.frexp(x)[1] // degree)), math.inf
    while root < above:
        above, root = root, ((degree - 1) * root + x / root ** (degree - 1)) / degree
    return above


@borrowing
def _bartlett(a: Floats, b: Floats, width: float) -> float:
    """From two series' partial sums. A width between two whole numbers is a mixture of them."""
    whole = int(width)
    beyond = width - whole
    total = (1 - beyond) * bartlett_products(a, b, whole)
    if beyond:
        total += beyond * bartlett_products(a, b, whole + 1)
    return total / width


@subroutine
def _weighted_products(rows: Floats, kernel: int, width: float, out: Floats) -> None:
    short_loops()
    m, n = rows.shape
    past = np.zeros((m, n))
    last = n - 1 if kernel == QUADRATIC_SPECTRAL and width > 0 else min(n - 1, int(width))
    for lag in range(last + 1):
        weight = _weight(kernel, lag / width) if lag else 0.5
        for i in range(m):
            add_multiple(past[i, lag:], weight, rows[i])
    for i in range(m):
        for j in range(i, m):
            out[i, j] = out[j, i] = dot(past[i], 0, rows[j], 0, n) + dot(past[j], 0, rows[i], 0, n)


@subroutine
def _weight(kernel: int, z: float) -> float:
    if kernel == PARZEN:
        return 1 - 6 * z * z * (1 - z) if z <= 0.5 else 2 * (1 - z) * (1 - z) * (1 - z)
    angle = 6 * math.pi * z / 5
    square = angle * angle
    if angle < 0.01:  # where the formula cancels
        return 1 - square / 10 * (1 - square / 28)
    turns = 0.6 * z
    sine, cosine = sine_and_cosine(2 * math.pi * (turns - np.rint(turns)))
    return 3 / square * (sine / angle - cosine)


@subroutine
def _whiten(rows: Floats, lag_polynomial: Floats) -> Floats:
    """The residuals of x(t) = A x(t-1) + u(t). `lag_polynomial` gets I - A, or NaN."""
    short_loops()
    m, n = rows.shape
    both, r, scales = np.empty((2 * m, n - 1)), np.empty((2 * m, 2 * m)), np.empty(2 * m)
    for i in range(m):
        copy(rows[i], both[i])
        copy(rows[i, 1:], both[m + i])
    worked = orthogonalise(both, m, r, scales) == WORKED
    for i in range(m):
        slopes = lag_polynomial[i]
        for j in range(m):
            slopes[j] = r[j, m + i] if worked else math.nan
        if worked:
            solve_upper(r, slopes)
            for j in range(m):
                slopes[j] = (i == j) - slopes[j] * scales[j] / scales[m + i]
            multiply(both[m + i], 1 / scales[m + i])
    return both[m:]


@subroutine
def _recolour(lag_polynomial: Floats, out: Floats) -> None:
    """Replace `out` by D out D', where D is the inverse of `lag_polynomial`."""
    short_loops()
    m = len(out)
    both, r, scales = np.empty((2 * m, m)), np.empty((2 * m, 2 * m)), np.empty(2 * m)
    for _ in range(2):  # each pass solves for the columns, and stores them as rows
        for i in range(m):
            for j in range(m):
                both[i, j], both[m + i, j] = lag_polynomial[j, i], out[j, i]
        worked = orthogonalise(both, m, r, scales) == WORKED
        for i in range(m):
            for j in range(m):
                out[i, j] = r[j, m + i] if worked else math.nan
            if worked:
                solve_upper(r, out[i])
                for j in range(m):
                    out[i, j] *= scales[j] / scales[m + i]
