"""statsmodels' `OLS(y, X).fit()` with its default errors, and `add_constant`, on `numerics.ols`.

Collinear regressors, a perfect fit and missing values are left to statsmodels.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import (
    intrinsic,
    make_attribute_wrapper,
    models,
    overload,
    overload_attribute,
    overload_method,
    register_model,
)

from simstudy.core.arrays import Floats
from simstudy.numerics import special
from simstudy.numerics.compiled.substitutes.summaries import total
from simstudy.numerics.compiled.substitutes.table import is_array, substitute
from simstudy.numerics.compiled.verdicts import OnlyInPython
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.least_squares import ols

_EXACT = 1e-20  # a share of the sum of squares below which what is left may be rounding error
_stdtr, _stdtrit, _fdtrc = map(special.scipy_function, ("stdtr", "stdtrit", "fdtrc"))


class _Holder(types.Type):
    def __init__(self, parts: Any) -> None:
        self.parts = parts
        super().__init__(f"statsmodels' {type(self).__name__.strip('_')}{parts}")


class _Model(_Holder):
    """Its parts are y and X."""


class _Results(_Holder):
    """Its parts are y, X and what `ols` gave."""


@register_model(_Model)
@register_model(_Results)
class _Layout(models.StructModel):
    def __init__(self, manager: Any, kind: _Holder) -> None:
        super().__init__(manager, kind, [("parts", kind.parts)])


def _maker(holder: type) -> Any:
    make_attribute_wrapper(holder, "parts", "parts")

    @intrinsic
    def make(typing: Any, parts: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            made = context.make_helper(builder, signature.return_type)
            made.parts = values[0]
            context.nrt.incref(builder, parts, values[0])
            return made._getvalue()

        return holder(parts)(parts), emit

    return make


_model, _results = _maker(_Model), _maker(_Results)


def _columns(X: Any) -> Any:
    raise NotImplementedError("for compiled code only")


@overload(_columns, strict=False)
def _(X: Any) -> Any:
    return (lambda X: X) if X.ndim == 2 else (lambda X: X[:, None])


@subroutine
def _has_constant_column(X: Any) -> bool:
    for j in range(X.shape[1] if len(X) else 0):
        t = 1
        while t < len(X) and X[t, j] == X[0, j]:
            t += 1
        if t == len(X) and X[0, j] != 0:
            return True
    return False


@subroutine
def _constants(X: Any) -> int:
    """1 if the regressors hold a constant, or add up to one as a full set of dummies does."""
    if _has_constant_column(X):
        return 1
    left = ols(np.ones(len(X)), X).ssr / len(X)
    if _EXACT**1.5 < left < _EXACT:
        raise OnlyInPython
    return int(left < _EXACT)


@overload_method(_Model, "fit")
def _(model):  # type: ignore[no-untyped-def]
    def fit(model):  # type: ignore[no-untyped-def]
        y, X = model.parts
        found = ols(y, X)
        if found.df < 1 or not found.ssr > _EXACT * len(y) * (y[0] ** 2.0 + y[-1] ** 2.0):
            raise OnlyInPython
        return _results((y, X, found))

    return fit


def _giving(formula: Any) -> Any:
    return lambda r: formula


_ATTRIBUTES: dict[str, Callable[[Any], Any]] = {
    "params": lambda r: r.parts[2].coef,
    "bse": lambda r: r.parts[2].se,
    "tvalues": lambda r: r.parts[2].t,
    "pvalues": lambda r: np.array([2 * _stdtr(r.df_resid, -abs(t)) for t in r.tvalues]),
    "resid": lambda r: r.parts[2].residuals,
    "fittedvalues": lambda r: r.parts[0] - r.resid,
    "ssr": lambda r: r.parts[2].ssr,
    "nobs": lambda r: float(len(r.resid)),
    "k_constant": lambda r: _constants(r.parts[1]),
    "df_resid": lambda r: float(r.parts[2].df),
    "df_model": lambda r: float(len(r.params) - r.k_constant),
    "scale": lambda r: r.ssr / r.df_resid,
    "mse_resid": lambda r: r.scale,
    "centered_tss": lambda r: total((r.parts[0] - total(r.parts[0]) / r.nobs) ** 2),
    "uncentered_tss": lambda r: total(r.parts[0] ** 2.0),
    "ess": lambda r: (r.centered_tss if r.k_constant else r.uncentered_tss) - r.ssr,
    "rsquared": lambda r: 1 - r.ssr / (r.centered_tss if r.k_constant else r.uncentered_tss),
    "rsquared_adj": lambda r: 1 - (r.nobs - r.k_constant) / r.df_resid * (1 - r.rsquared),
    "mse_model": lambda r: r.ess / r.df_model if r.df_model else math.nan,
    "mse_total": lambda r: (r.ess + r.ssr) / (r.df_resid + r.df_model),
    "fvalue": lambda r: r.mse_model / r.scale,
    "f_pvalue": lambda r: _fdtrc(r.df_model, r.df_resid, r.fvalue),
    "llf": lambda r: -r.nobs / 2 * (math.log(2 * math.pi * r.ssr / r.nobs) + 1),
    "aic": lambda r: -2 * r.llf + 2 * len(r.params),
    "bic": lambda r: -2 * r.llf + math.log(r.nobs) * len(r.params),
    "normalized_cov_params": lambda r: r.parts[2].cov / r.scale,
}
for _name, _formula in _ATTRIBUTES.items():
    overload_attribute(_Results, _name, strict=False)(_giving(_formula))


def _conf_int(r: Any, alpha: float = 0.05) -> Floats:
    margin = _stdtrit(r.df_resid, 1 - alpha / 2) * r.bse
    return np.column_stack((r.params - margin, r.params + margin))


def _is_results(r: Any, alpha: Any = None) -> bool:
    return isinstance(r, _Results)


substitute("conf_int", when=_is_results)(_conf_int)
substitute("cov_params", when=lambda r: _is_results(r))(lambda r: r.parts[2].cov.copy())
substitute("predict", when=lambda r: _is_results(r))(lambda r: r.fittedvalues)
substitute("predict", when=lambda r, exog: _is_results(r) and is_array(exog, 2))(
    lambda r, exog: exog.astype(np.float64) @ r.params
)


def _add_constant(data: Any, prepend: bool = True, has_constant: str = "skip") -> Floats:
    X = _columns(data)
    skip = _has_constant_column(X) and has_constant != "add"
    if skip and has_constant != "skip":
        raise OnlyInPython
    found, first = np.ones((len(X), X.shape[1] + (not skip))), int(prepend and not skip)
    for t in range(len(X)):
        for j in range(X.shape[1]):
            found[t, first + j] = X[t, j]
    return found


def _durbin_watson(resids: Floats) -> float:
    return total((resids[1:] - resids[:-1]) ** 2) / total(resids**2)


_BY_NAME: dict[tuple[str, str], tuple[Any, Any]] = {
    ("statsmodels.regression.linear_model", "OLS"): (
        lambda endog, exog: is_array(endog, 1) and is_array(exog, 1, 2),
        lambda endog, exog: _model((endog, _columns(exog))),
    ),
    ("statsmodels.tools.tools", "add_constant"): (
        lambda data, prepend=True, has_constant="": is_array(data, 1, 2),
        _add_constant,
    ),
    ("statsmodels.stats.stattools", "durbin_watson"): (
        lambda resids: is_array(resids, 1),
        _durbin_watson,
    ),
}


def register(callee: Any) -> None:
    """Add the substitute for one of statsmodels' names, which is known without importing it."""
    name = getattr(callee, "__module__", ""), getattr(callee, "__qualname__", "")
    if name in _BY_NAME:
        when, function = _BY_NAME[name]
        substitute(callee, when=when)(function)
