"""`minimize`, for a function of several parameters."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.numerics.arguments import public
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.optimising.calling import as_limits, as_start, as_tuple, check, value_of
from simstudy.numerics.optimising.objective import (
    as_objective,
    call_python,
    has_raised,
    raise_again,
)
from simstudy.numerics.optimising.problem import assign
from simstudy.numerics.optimising.search import search
from simstudy.numerics.raw_memory import borrowed


class Minimum(NamedTuple):
    """What `minimize` returns."""

    x: Floats
    fun: float
    converged: bool
    hessian: Floats


@public
def minimize(f: Callable[..., Any], x0: ArrayLike, args: Any = (), bounds: Any = None) -> Minimum:
    """A local minimum of `f(x, *args)`, such as a negative log-likelihood, and the Hessian there.

    It needs no derivatives, tolerances or scaling. A smooth function is searched by Newton and
    BFGS steps on finite differences. Where those fail, as at a kink or the edge of the feasible
    region, a slower search that only compares values takes over.

    Parameters
    ----------
    f : function
        Takes a vector of floats and then `args`, and returns a number. An infinity or NaN marks a
        point as infeasible. It is never called outside the bounds.
    x0 : array of shape (k,)
        Where to start. A value outside its bounds is moved onto them.
    args : tuple
        Further arguments of `f`, such as the data.
    bounds : sequence of k pairs (low, high), optional
        None or an infinity leaves that side open. Equal bounds fix a parameter.

    Returns
    -------
    x : array of shape (k,)
        The best point found.
    fun : float
        The function at x; infinite if no feasible point was found.
    converged : bool
        Whether x passed the checks for a local minimum. It is False for a function that falls
        without end or towards an asymptote.
    hessian : array of shape (k, k)
        The second derivatives at x. For a negative log-likelihood with its minimum inside the
        bounds, the inverse estimates the covariance of x. It is NaN at a kink, without
        convergence, and in the row and column of a fixed parameter.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import numerics
    >>> def loss(x, y):
    ...     mean, variance = x
    ...     return 0.5 * np.sum(np.log(variance) + (y - mean) ** 2 / variance)
    >>> y = np.array([1.0, 2.0, 4.0, 5.0])
    >>> fit = numerics.minimize(loss, [0, 1], args=(y,), bounds=[(None, None), (0, None)])
    >>> fit.x.round(4), fit.converged
    (array([3. , 2.5]), True)
    >>> np.sqrt(np.diag(np.linalg.inv(fit.hessian))).round(2)
    array([0.79, 1.77])
    """
    start = as_start(x0)
    limits = as_limits(bounds, len(start))
    check(start, limits)
    x, fun, converged, hessian = _search(f, as_tuple(args), start, limits)
    return Minimum(x, fun, converged, hessian)


def _search(f: Any, args: Any, start: Floats, limits: Floats) -> Any:
    point = np.empty_like(start)

    def at_point() -> float:
        return value_of(f, point.copy(), args)

    return _search_python(id(at_point), point, start, limits)


@overload(_search, strict=False, jit_options={"forceinline": True})
def _(f: Any, args: Any, start: Any, limits: Any) -> Any:
    def compiled(f: Any, args: Any, start: Floats, limits: Floats) -> Any:
        objective = as_objective(f, args)
        found = search(objective, start, limits[0], limits[1])
        if has_raised(objective, f, args):
            raise_again(objective)
            raise AssertionError  # never reached, but it lets Numba free `found` in this branch
        return found

    return compiled


@kernel
def _search_python(function_id: int, point: Floats, start: Floats, limits: Floats) -> Any:
    # An exception would leave any claim on these arrays unreleased.
    point, start, limits = borrowed(point), borrowed(start), borrowed(limits)
    return _search(_ask_python, (function_id, point), start, limits)


@subroutine
def _ask_python(x: Floats, function_id: int, point: Floats) -> float:
    assign(point, x)
    return call_python(function_id)
