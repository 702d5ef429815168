"""The usual laws of `scipy.stats`, and `scipy.special` on single numbers, from SciPy's own code."""

import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from simstudy.numerics import special
from simstudy.numerics.compiled import rows
from simstudy.numerics.compiled.substitutes.table import is_array, is_real, substitute
from simstudy.numerics.compiled.verdicts import OnlyInPython
from simstudy.numerics.compiling import subroutine

Formula = Callable[[float, float, float], float]
"""Of a standardised value or a probability, and two shapes, of which a law may use fewer."""

_NAMES = """ndtr ndtri stdtr stdtrit chdtr chdtrc chdtri fdtr fdtrc fdtri gammainc gammaincc
gammaincinv gammainccinv gammaln poch xlogy log_ndtr"""
(
    ndtr, ndtri, stdtr, stdtrit, chdtr, chdtrc, chdtri, fdtr, fdtrc, fdtri, gammainc, gammaincc,
    gammaincinv, gammainccinv, gammaln, poch, xlogy, log_ndtr,
) = map(special.scipy_function, _NAMES.split())  # fmt: skip


class _Law(NamedTuple):
    """The log density is `constant + varying`, so that an array needs the first only once."""

    shapes: tuple[str, ...]
    formulas: dict[str, Formula]
    constant: Any = None
    varying: Any = None


_LAWS = {
    "norm": _Law(
        (),
        {
            "cdf": lambda z, a, b: ndtr(z),
            "sf": lambda z, a, b: ndtr(-z),
            "logcdf": lambda z, a, b: log_ndtr(z),
            "logsf": lambda z, a, b: log_ndtr(-z),
            "ppf": lambda q, a, b: ndtri(q),
            "isf": lambda q, a, b: -ndtri(q),
        },
        lambda z, a, b: -math.log(2 * math.pi) / 2,
        lambda z, a, b: -z * z / 2,
    ),
    "t": _Law(
        ("df",),
        {
            "cdf": lambda z, df, b: stdtr(df, z),
            "sf": lambda z, df, b: stdtr(df, -z),
            "ppf": lambda q, df, b: stdtrit(df, q),
            "isf": lambda q, df, b: -stdtrit(df, q),
        },
        lambda z, df, b: math.log(poch(df / 2, 0.5)) - math.log(df * math.pi) / 2,
        lambda z, df, b: -(df + 1) / 2 * math.log1p(z * z / df),
    ),
    "chi2": _Law(
        ("df",),
        {
            "cdf": lambda z, df, b: chdtr(df, max(z, 0.0)),
            "sf": lambda z, df, b: chdtrc(df, max(z, 0.0)),
            "ppf": lambda q, df, b: 2 * gammaincinv(df / 2, q),
            "isf": lambda q, df, b: chdtri(df, q),
        },
        lambda z, df, b: -gammaln(df / 2) - math.log(2) * df / 2,
        lambda z, df, b: -math.inf if z < 0 else xlogy(df / 2 - 1, z) - z / 2,
    ),
    "f": _Law(
        ("dfn", "dfd"),
        {
            "cdf": lambda z, dfn, dfd: fdtr(dfn, dfd, max(z, 0.0)),
            "sf": lambda z, dfn, dfd: fdtrc(dfn, dfd, max(z, 0.0)),
            "ppf": lambda q, dfn, dfd: fdtri(dfn, dfd, q),
        },
    ),
    "gamma": _Law(
        ("a",),
        {
            "cdf": lambda z, a, b: gammainc(a, max(z, 0.0)),
            "sf": lambda z, a, b: gammaincc(a, max(z, 0.0)),
            "ppf": lambda q, a, b: gammaincinv(a, q),
            "isf": lambda q, a, b: gammainccinv(a, q),
        },
        lambda z, a, b: -gammaln(a),
        lambda z, a, b: -math.inf if z < 0 else xlogy(a - 1, z) - z,
    ),
}


def _each(formula: Any, x: Any, a: float, b: float) -> Any:
    raise NotImplementedError("for compiled code only")


@overload(_each, strict=False)
def _(formula: Any, x: Any, a: Any, b: Any) -> Any:
    def of_array(formula: Any, x: Any, a: float, b: float) -> Any:
        found = x.astype(np.float64).ravel()
        for i in range(len(found)):
            found[i] = formula(found[i], a, b)
        return found.reshape(x.shape)

    is_one = not isinstance(x, types.Array)
    return (lambda formula, x, a, b: formula(float(x), a, b)) if is_one else of_array


@subroutine
def _require(low: float, values: Any, high: float) -> None:
    """Python deals with the ends of a range, and with what lies beyond."""
    if not np.all((low < values) & (values < high)):
        raise OnlyInPython


def _method(law: _Law, name: str) -> Callable[..., Any]:
    """Gives a function of the value, two shapes, the location and the scale."""
    if name in ("ppf", "isf"):
        quantile = subroutine(law.formulas[name])

        def inverse(q: Any, a: float, b: float, loc: Any, scale: Any) -> Any:
            _require(0, q, 1)
            return _each(quantile, q, a, b) * scale + loc

        return inverse
    if name in law.formulas:
        formula = subroutine(law.formulas[name])
        return lambda x, a, b, loc, scale: _each(formula, (x - loc) / scale, a, b)
    constant, varying = subroutine(law.constant), subroutine(law.varying)

    @subroutine
    def logpdf(x: Any, a: float, b: float, loc: Any, scale: Any) -> Any:
        return constant(0.0, a, b) + _each(varying, (x - loc) / scale, a, b) - np.log(scale)

    if name == "logpdf":
        return logpdf.py_func  # type: ignore[attr-defined]
    return lambda x, a, b, loc, scale: np.exp(logpdf(x, a, b, loc, scale))


_SOURCE = """
def call({x}, {shapes}loc=0.0, scale=1.0):
    a, b = float({a}), float({b})
    require(0, a, inf)
    require(0, b, inf)
    require(0, scale, inf)
    return method({x}, a, b, loc, scale)

def when({x}, {shapes}loc=0.0, scale=1.0):
    return is_real({a}, {b}) and all(is_real(v) or is_array(v) for v in ({x}, loc, scale))
"""


_DRAWS = {
    "norm": "standard_normal(size)",
    "t": "standard_t(df, size)",
    "chi2": "chisquare(df, size)",
    "f": "f(dfn, dfd, size)",
    "gamma": "standard_gamma(a, size)",
}
"""The calls that SciPy makes on a generator."""
_DRAWING = """
def call({shapes}loc=0.0, scale=1.0, size=None, random_state=None):
    require(0, {a}, inf)
    require(0, {b}, inf)
    require(0, scale, inf)
    return random_state.{draw} * scale + loc

def when({shapes}loc=0.0, scale=1.0, size=None, random_state=None):
    return is_real({a}, {b}, loc, scale) and random_state == GENERATOR
"""


def _register_law(distribution: Any, law: _Law) -> None:
    a, b = (*law.shapes, "1.0", "1.0")[:2]
    shapes = "".join(f"{shape}, " for shape in law.shapes)

    def define(name: str, source: str, method: Any = None, **words: str) -> None:
        scope: Any = {"__name__": __name__, "method": method, "require": _require, "inf": math.inf}
        scope |= {"is_real": is_real, "is_array": is_array, "GENERATOR": rows.GENERATOR}
        exec(source.format(shapes=shapes, a=a, b=b, **words), scope)
        substitute(getattr(distribution, name), when=scope["when"])(scope["call"])

    for name in (*law.formulas, *(("logpdf", "pdf") if law.varying else ())):
        define(
            name, _SOURCE, subroutine(_method(law, name)), x="q" if name in ("ppf", "isf") else "x"
        )
    define("rvs", _DRAWING, draw=_DRAWS[distribution.name])


def register(callee: Any) -> None:
    """Add the substitutes for a function of `scipy.special`, or for a method's law."""
    owner: Any = getattr(callee, "__self__", None)
    name = getattr(callee, "__name__", "")
    if getattr(owner, "name", None) in _LAWS and type(owner).__name__ == f"{owner.name}_gen":
        _register_law(owner, _LAWS[owner.name])
    elif callee is getattr(sys.modules.get("scipy.special"), name, None):
        function = special.scipy_function(name)
        if (count := special.link().get(name)) and count == getattr(callee, "nin", None):
            forms = [
                lambda a: function(a),
                lambda a, b: function(a, b),
                lambda a, b, c: function(a, b, c),
                lambda a, b, c, d: function(a, b, c, d),
            ]
            substitute(callee, when=is_real)(forms[count - 1])
