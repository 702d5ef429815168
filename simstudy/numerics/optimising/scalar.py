"""A minimum or a root in an interval, by the methods of Brent (1973)."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from simstudy.core.errors import OptionError
from simstudy.numerics.arguments import public
from simstudy.numerics.optimising.calling import as_tuple, value_of

_EPSILON = 2.0**-52
_GOLDEN = (3 - math.sqrt(5)) / 2
_PRECISION = math.sqrt(_EPSILON)  # a smooth function is level, to rounding, so near its minimum
_GRID = 8  # intervals, whose best point picks the valley and starts the parabolas
_FINEST_GRID = 1024  # while no point is feasible
_STEPS = 500  # enough to halve an interval of 1e50 down to 1e-50
_BAD_INTERVAL = "low and high must be finite numbers, with low at most high."


class Solution(NamedTuple):
    """What `minimize_scalar` and `root` return."""

    x: float
    fun: float
    converged: bool


@public
def minimize_scalar(f: Callable[..., Any], low: float, high: float, args: Any = ()) -> Solution:
    """A minimum of `f(x, *args)` for x from `low` to `high`, both included.

    The best of nine evenly spaced points is refined by parabolas and golden sections, to about
    eight digits. A valley that lies between two of those points can be missed.

    Parameters
    ----------
    f : function
        Takes a float and then `args`, and returns a number. An infinity or NaN marks a point as
        infeasible.
    low, high : float
        The ends of the interval, which must be finite.
    args : tuple
        Further arguments of `f`.

    Returns
    -------
    x, fun : float
        The best point, and the function there. A minimum at an end is exactly that end.
    converged : bool
        False if no point was feasible, or the function falls without end beside x.

    References
    ----------
    Brent, R. P. (1973). Algorithms for Minimization without Derivatives, chapter 5.

    Examples
    --------
    >>> from simstudy import numerics
    >>> fit = numerics.minimize_scalar(lambda x, a: (x - a) ** 2 + 1, 0, 5, args=(2,))
    >>> round(fit.x, 6), round(fit.fun, 6), fit.converged
    (2.0, 1.0, True)
    """
    low, high = _interval(low, high)
    given, intervals = as_tuple(args), _GRID
    x, fun, below, above = _best_on_grid(f, given, low, high, intervals)
    while math.isinf(fun) and intervals < _FINEST_GRID:
        intervals *= 2
        x, fun, below, above = _best_on_grid(f, given, low, high, intervals)
    if math.isinf(fun):
        return Solution(math.nan, fun, False)
    return _refine(f, given, (x, fun), below, above)


@public
def _interval(low: Any, high: Any) -> tuple[float, float]:
    if not (math.isfinite(low) and math.isfinite(high) and low <= high):
        raise OptionError(_BAD_INTERVAL)
    return float(low), float(high)


@public
def _height(f: Any, x: float, args: Any) -> float:
    value = value_of(f, x, args)
    return value if math.isfinite(value) else math.inf


@public
def _best_on_grid(f: Any, args: Any, low: float, high: float, intervals: int) -> Any:
    """The best point and its value, and its neighbours as pairs. An end is its own neighbour."""
    best = below = above = previous = (low, _height(f, low, args))
    for i in range(1, intervals + 1):
        x = high if i == intervals else low + (high - low) * (i / intervals)
        point = (x, _height(f, x, args))
        if point[1] < best[1]:
            best, below, above = point, previous, point
        elif previous[0] == best[0]:
            above = point
        previous = point
    return best[0], best[1], below, above


@public
def _refine(f: Any, args: Any, best: Any, below: Any, above: Any) -> Solution:
    """Points are pairs (x, value). The minimum stays between `left` and `right`."""
    left, right = below[0], above[0]
    second, third = (below, above) if below[1] <= above[1] else (above, below)
    width = step = earlier = right - left
    for _ in range(_STEPS):
        x = best[0]
        # Near 0 no digit is significant, and far from it the interval may be narrower than eight.
        scale = min(abs(x) + (right - left) / 100 + _PRECISION * width, width)
        tolerance = _PRECISION * scale + 2 * _EPSILON * abs(x)
        if max(x - left, right - x) <= 2 * tolerance:
            return Solution(x, best[1], not _is_pole(f, args, best, tolerance, below[0], above[0]))
        larger_side = left - x if x - left > right - x else right - x
        vertex = _to_vertex(best, second, third)
        if abs(vertex) < abs(earlier) / 2 and left < x + vertex < right:
            earlier, step = step, vertex
            if min(x + step - left, right - x - step) < 2 * tolerance:
                step = math.copysign(tolerance, larger_side)
        else:  # an end that beats a point close beside it is soon confirmed
            earlier, step = larger_side, (_GOLDEN if left < x < right else 0.01) * larger_side
        place = x + math.copysign(max(abs(step), tolerance), step)
        point = (place, _height(f, place, args))
        if point[1] < best[1]:
            left, right = (left, x) if place < x else (x, right)
            best, second, third = point, best, second
        else:
            left, right = (place, right) if place < x else (left, place)
            if point[1] <= second[1] or second[0] == x:
                second, third = point, second
            elif point[1] <= third[1] or third[0] == x:
                third = point
    return Solution(best[0], best[1], False)


@public
def _to_vertex(best: Any, second: Any, third: Any) -> float:
    """The step to the lowest point of the parabola through three points, or NaN."""
    a, b = second[0] - best[0], third[0] - best[0]
    if a == 0 or b == 0 or a == b:
        return math.nan
    slope_a, slope_b = (second[1] - best[1]) / a, (third[1] - best[1]) / b
    curvature = (slope_a - slope_b) / (a - b)
    return (a - slope_a / curvature) / 2 if 0 < curvature < math.inf else math.nan


@public
def _is_pole(f: Any, args: Any, best: Any, tolerance: float, low: float, high: float) -> bool:
    """Whether the function gains as much in each tenfold approach to x as in the one before.

    A logarithm does, while near any minimum the gains shrink: threefold, even at a square root.
    """
    x, fun = best
    step = math.copysign(100 * tolerance, (high - x) - (x - low))
    if not low <= x + 100 * step <= high:
        return False
    near = _height(f, x + step, args)
    if not near - fun > 1e-3 * abs(fun):  # the usual case, which needs no more calls
        return False
    middle, far = _height(f, x + 10 * step, args), _height(f, x + 100 * step, args)
    return middle - near > 0.9 * (far - middle) > 0


@public
def root(f: Callable[..., Any], low: float, high: float, args: Any = ()) -> Solution:
    """A point from `low` to `high` at which `f(x, *args)` is 0, to full precision.

    Parameters
    ----------
    f : function
        Takes a float and then `args`, and returns a number. Its signs at the two ends must differ.
    low, high : float
        The ends of the interval, which must be finite.
    args : tuple
        Further arguments of `f`.

    Returns
    -------
    x, fun : float
        The root, and the function there. Both are NaN if the signs at the ends do not differ, or
        the function gave NaN.
    converged : bool
        False in those cases, and if the sign changes by a jump or at a pole. Then x is its place.

    References
    ----------
    Brent, R. P. (1973). Algorithms for Minimization without Derivatives, chapter 4.

    Examples
    --------
    >>> from simstudy import numerics
    >>> found = numerics.root(lambda x: numerics.normal_tail(x) - 0.025, 0, 10)
    >>> round(found.x, 6), found.converged
    (1.959964, True)
    """
    low, high = _interval(low, high)
    given = as_tuple(args)
    best, across = (low, value_of(f, low, given)), (high, value_of(f, high, given))
    if best[1] == 0 or across[1] == 0:
        return Solution(low if best[1] == 0 else high, 0.0, True)
    if not (best[1] < 0 < across[1] or across[1] < 0 < best[1]):
        return Solution(math.nan, math.nan, False)
    rounding = 1e-12 * min(abs(best[1]), abs(across[1]))
    previous, step, earlier = across, high - low, high - low
    for _ in range(_STEPS):
        if abs(across[1]) < abs(best[1]):
            previous, best, across = best, across, best
        x, half = best[0], (across[0] - best[0]) / 2
        tolerance = 2 * _EPSILON * abs(x) + _EPSILON * _EPSILON * min(high - low, 1.0)
        if best[1] == 0 or abs(half) <= tolerance:
            is_small = abs(best[1]) <= rounding < math.inf or best[1] == 0
            is_root = is_small or _is_continuous(f, given, best, across, low, high)
            return Solution(x, best[1], is_root)
        guess = _to_crossing(best, previous, across)
        if 0 <= guess / half < 1.5 and tolerance <= abs(earlier) > 2 * abs(guess):
            earlier, step = step, guess
        else:
            earlier = step = half
        place = x + (step if abs(step) > tolerance else math.copysign(tolerance, half))
        previous, best = best, (place, value_of(f, place, given))
        if math.isnan(best[1]):
            return Solution(math.nan, math.nan, False)
        if (best[1] > 0) == (across[1] > 0):
            across, step, earlier = previous, place - x, place - x
    return Solution(best[0], best[1], False)


@public
def _to_crossing(best: Any, previous: Any, across: Any) -> float:
    """The step to 0 by inverse interpolation: quadratic if the three values differ; or NaN."""
    if not abs(best[1]) < abs(previous[1]) < math.inf:
        return math.nan
    slope = (previous[0] - best[0]) / (previous[1] - best[1])
    if across[1] == previous[1] or math.isinf(across[1]):
        return -best[1] * slope
    next_slope = (across[0] - previous[0]) / (across[1] - previous[1])
    return -best[1] * (slope - previous[1] * (next_slope - slope) / (across[1] - best[1]))


@public
def _is_continuous(f: Any, args: Any, best: Any, across: Any, low: float, high: float) -> bool:
    """Whether the last change of sign is small beside the change over a wider interval."""
    x = best[0]
    reach = max(1e-6 * min(high - low, max(abs(x), 1.0)), 1e4 * abs(across[0] - x))
    wider = value_of(f, min(x + reach, high), args) - value_of(f, max(x - reach, low), args)
    return abs(across[1] - best[1]) < abs(wider) / 10
