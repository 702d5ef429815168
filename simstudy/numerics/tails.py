"""Upper tails of the usual distributions. They are SciPy's, for numbers and arrays alike."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError
from simstudy.numerics.arguments import as_vector, public
from simstudy.numerics.compiling import kernel
from simstudy.numerics.special import scipy_function

_NORMAL, _T, _CHI2, _F = range(4)
_t_below, _chi2_above, _f_above = map(scipy_function, ("stdtr", "chdtrc", "fdtrc"))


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
        The degrees of freedom, above 0.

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
        The degrees of freedom, above 0.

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
        The degrees of freedom of the numerator and the denominator, above 0.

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
    if not (0 < df1 < math.inf and 0 < df2 < math.inf):
        raise OptionError("degrees of freedom must be above 0, and finite.")
    if law == _NORMAL:
        return math.erfc(x / math.sqrt(2)) / 2
    if law == _T:
        return _t_below(df2, -x)
    if x <= 0 or x == math.inf:
        return 1.0 if x <= 0 else 0.0
    return _chi2_above(df1, x) if law == _CHI2 else _f_above(df1, df2, x)
