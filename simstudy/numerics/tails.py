"""Upper tails of the usual distributions. Compiled code cannot call SciPy's."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError
from simstudy.numerics.arguments import as_vector, public
from simstudy.numerics.compiling import kernel, subroutine

_NORMAL, _T, _CHI2, _F = range(4)
_MAX_DF = 1e8  # beyond this the fractions below lose digits
_TINY = 1e-300
_PRECISION = 4e-16


@public
def normal_tail(x: ArrayLike) -> Any:
    """The chance that a standard normal variable exceeds x.

    Parameters
    ----------
    x : number or array

    Returns
    -------
    float, or array of the shape of x
        Twice the tail of `abs(x)` is a two-sided p-value.

    Examples
    --------
    >>> from simstudy import numerics
    >>> round(numerics.normal_tail(1.96), 4)
    0.025
    """
    return _apply(x, int(_NORMAL), 1.0, 1.0)


@public
def t_tail(x: ArrayLike, df: float) -> Any:
    """The chance that a variable with Student's t distribution exceeds x.

    Parameters
    ----------
    x : number or array
    df : float
        The degrees of freedom, above 0 and up to 1e8.

    Returns
    -------
    float, or array of the shape of x
        Twice the tail of `abs(x)` is a two-sided p-value.

    Examples
    --------
    >>> from simstudy import numerics
    >>> round(numerics.t_tail(2.228, 10), 4)
    0.025
    """
    return _apply(x, int(_T), 1.0, float(df))


@public
def chi2_tail(x: ArrayLike, df: float) -> Any:
    """The chance that a chi-square variable exceeds x.

    Parameters
    ----------
    x : number or array
    df : float
        The degrees of freedom, above 0 and up to 1e8.

    Returns
    -------
    float, or array of the shape of x

    Examples
    --------
    >>> from simstudy import numerics
    >>> round(numerics.chi2_tail(3.841, 1), 4)
    0.05
    """
    return _apply(x, int(_CHI2), float(df), 1.0)


@public
def f_tail(x: ArrayLike, df1: float, df2: float) -> Any:
    """The chance that a variable with the F distribution exceeds x.

    Parameters
    ----------
    x : number or array
    df1, df2 : float
        The degrees of freedom of the numerator and the denominator, above 0 and up to 1e8.

    Returns
    -------
    float, or array of the shape of x

    Examples
    --------
    >>> from simstudy import numerics
    >>> round(numerics.f_tail(4.103, 2, 10), 4)
    0.05
    """
    return _apply(x, int(_F), float(df1), float(df2))


def _apply(x: Any, law: int, df1: float, df2: float) -> Any:
    return _of_array(np.asarray(x), law, df1, df2) if np.ndim(x) else _of_number(x, law, df1, df2)


@overload(_apply, strict=False)
def _(x: Any, law: Any, df1: Any, df2: Any) -> Any:
    return _of_array if isinstance(x, types.Array) else _of_number


def _of_number(x: Any, law: int, df1: float, df2: float) -> float:
    return _tail(float(x), law, df1, df2)


def _of_array(x: Any, law: int, df1: float, df2: float) -> Floats:
    return _tails(as_vector(x), law, df1, df2).reshape(x.shape)


@kernel
def _tails(x: Floats, law: int, df1: float, df2: float) -> Floats:
    for i in range(len(x)):
        x[i] = _tail(x[i], law, df1, df2)
    return x


@kernel
def _tail(x: float, law: int, df1: float, df2: float) -> float:
    if not (0 < df1 <= _MAX_DF and 0 < df2 <= _MAX_DF):
        raise OptionError("degrees of freedom must be above 0, and at most 1e8.")
    if math.isnan(x):
        return x
    if law == _NORMAL:
        return math.erfc(x / math.sqrt(2)) / 2
    if law == _T:
        half = _beta(df2 / 2, 0.5, x * x / df2) / 2
        return half if x > 0 else 1 - half
    if x <= 0:
        return 1.0
    return _gamma(df1 / 2, x / 2) if law == _CHI2 else _beta(df2 / 2, df1 / 2, x * df1 / df2)


@subroutine
def _stirling_error(a: float) -> float:
    """log Gamma(a) less Stirling's approximation. With it, large terms cancel on paper."""
    if a < 50:
        return math.lgamma(a) - (a - 0.5) * math.log(a) + a - math.log(2 * math.pi) / 2
    return (1 / 12 - (1 / 360 - 1 / (1260 * a * a)) / (a * a)) / a


@subroutine
def _deviance(a: float, x: float) -> float:
    """a log(a / x) + x - a, without cancelling where x is near a."""
    excess = (x - a) / a
    return a * (excess - (math.log1p(excess) if excess > -0.5 else math.log(x / a)))


@subroutine
def _lentz(term: float, offset: float, c: float, d: float) -> tuple[float, float]:
    """One step of a continued fraction, whose value is then multiplied by c d."""
    c, d = offset + term / c, offset + term * d
    return c if abs(c) > _TINY else _TINY, 1 / (d if abs(d) > _TINY else _TINY)


@subroutine
def _gamma(a: float, x: float) -> float:
    """The upper regularised incomplete gamma function (DLMF 8.7.1 and 8.9.2)."""
    if x == math.inf:
        return 0.0
    front = math.sqrt(a / (2 * math.pi)) * math.exp(-_deviance(a, x) - _stirling_error(a))
    i = 0
    if x < a + 1:
        total = term = 1 / a
        while term > _PRECISION * total:
            i += 1
            term *= x / (a + i)
            total += term
        return 1 - front * total
    c, d = 1 / _TINY, 1 / (x + 1 - a)
    value = d
    while abs(c * d - 1) > _PRECISION:
        i += 1
        c, d = _lentz(i * (a - i), x + 1 - a + 2 * i, c, d)
        value *= c * d
    return front * value


@subroutine
def _beta(a: float, b: float, odds: float) -> float:
    """The regularised incomplete beta function at 1 / (1 + odds) (DLMF 8.17.22)."""
    if odds == 0 or odds == math.inf:
        return 1.0 if odds == 0 else 0.0
    x, rest = 1 / (1 + odds), odds / (1 + odds)
    mirrored = x > (a + 1) / (a + b + 2)  # the fraction converges quickly on the other side
    if mirrored:
        a, b, x, rest = b, a, rest, x
    exponent = _stirling_error(a + b) - _stirling_error(a) - _stirling_error(b)
    exponent -= _deviance(a, (a + b) * x) + _deviance(b, (a + b) * rest)
    c, d = _lentz(-(a + b) * x / (a + 1), 1.0, 1 / _TINY, 1.0)
    value, m = d, 0
    while m == 0 or abs(c * d - 1) > _PRECISION:
        m += 1
        c, d = _lentz(m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)), 1.0, c, d)
        value *= c * d
        c, d = _lentz(-(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)), 1.0, c, d)
        value *= c * d
    value *= math.sqrt(b / (2 * math.pi * a * (a + b))) * math.exp(exponent)
    return 1 - value if mirrored else value
