"""Processes that give the pair (y, X)."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError
from simstudy.core.options import number
from simstudy.dgp.base import Draw, Generators, WithTruths, process_with_truths
from simstudy.dgp.components import branches, component, one_series
from simstudy.dgp.innovations import as_innovations
from simstudy.dgp.linear import local_root
from simstudy.dgp.parameters import length, numbers
from simstudy.dgp.vector import vector_paths
from simstudy.dgp.walks import white_noise
from simstudy.numerics.arma import is_stationary

MAX_REGRESSORS = 500


@process_with_truths
def regression(
    n: int,
    beta: ArrayLike = 1,
    intercept: float = 0,
    x: Any = white_noise,
    errors: Any = white_noise,
) -> Draw:
    """y(t) = intercept + X(t) beta + u(t), where X and u are independent, and any processes.

    Its truths are named as the outputs of `methods.OLS` are: `intercept`, `slope`, `slope2` and so
    on. `x` and `errors` get only `n`: set the rest with `using`, and `Param` for the grid's values.

    Parameters
    ----------
    n : int
        The length.
    beta : float or array_like
        A slope for each regressor, up to 500.
    intercept : float
        The constant.
    x : process, or list of processes
        A process of one series is drawn afresh for each slope. One of several series, such as
        `var`, gives all the columns. A list gives the columns of each in turn.
    errors : process
        Of u(t).

    Returns
    -------
    tuple
        y of shape (n,) and X of shape (n, regressors). A list of generators adds a first axis.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> process = dgp.regression.using(x=dgp.random_walk, errors=dgp.ar.using(phi=0.8))
    >>> y, X = process(np.random.default_rng(1), n=100, beta=(1, -2))
    >>> y.shape, X.shape
    ((100,), (100, 2))
    """
    n, slopes, intercept = length(n), numbers("beta", beta), number("intercept", intercept)
    if not 0 < len(slopes) <= MAX_REGRESSORS:
        raise OptionError(f"beta must have from 1 to {MAX_REGRESSORS} slopes, not {len(slopes):,}.")
    listed = isinstance(x, list | tuple)
    regressors = [component("x", each, {"n": n}) for each in (x if listed else [x])]
    noise = component("errors", errors, {"n": n})

    def draw(rngs: Generators, h: int) -> tuple[Floats, Floats]:
        own = branches(rngs)
        y = intercept + one_series("errors", noise(next(own), h))
        columns = [each(next(own), h) for each in regressors]
        if not listed and columns[0].ndim == 2:
            columns += [regressors[0](next(own), h) for _ in slopes[1:]]
        X = np.dstack(columns)
        # Without generators a user's function is not called, so its columns are not known.
        if X.shape[2] > len(slopes) or (rngs and X.shape[2] < len(slopes)):
            raise OptionError(f"x gives {X.shape[2]} regressors, and beta has {len(slopes)}.")
        return y + (X * slopes[: X.shape[2]]).sum(axis=2), X

    names = ["slope", *(f"slope{place}" for place in range(2, len(slopes) + 1))]
    truths = {"intercept": intercept, **dict(zip(names, slopes.tolist(), strict=True))}
    return WithTruths(draw, truths.copy)


@process_with_truths
def predictive_regression(
    n: int,
    rho: float | None = None,
    c: float | None = None,
    beta: float = 0,
    correlation: float = -0.9,
    intercept: float = 0,
    sigma: float = 1,
    sigma_x: float = 1,
    start: float | None = None,
    innovations: Any = "normal",
) -> Draw:
    """y(t) = intercept + beta x(t-1) + u(t), with x(t) = rho x(t-1) + v(t) and correlated u and v.

    Its truths are `intercept`, `slope`, and `stambaugh_bias`, the first-order bias of the
    least-squares slope when x is stationary: -(cov(u, v) / var(v)) (1 + 3 rho) / n.

    Parameters
    ----------
    n : int
        The length.
    rho, c : float
        Give one: the regressor's root, or `c` for the root 1 - c / n.
    beta, intercept : float
        The line.
    correlation : float
        Of u(t) and v(t), between -1 and 1.
    sigma, sigma_x : float
        The standard deviations of u(t) and v(t).
    start : float, optional
        x(0). By default it has the stationary distribution if |rho| < 1, and is otherwise 0.
    innovations : str, Innovations or callable
        The law of v(t), and of the part of u(t) that is independent of it.

    Returns
    -------
    tuple
        y(1) to y(n), and X of shape (n, 1), which is already lagged: x(0) to x(n-1).

    References
    ----------
    Stambaugh, R. F. (1999). Predictive regressions. Journal of Financial Economics 54, 375-421.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> y, X = dgp.predictive_regression(np.random.default_rng(1), n=100, rho=0.95)
    >>> round(dgp.predictive_regression.truths(n=100, rho=0.95)["stambaugh_bias"], 3)
    0.035
    """
    n, rho, beta = length(n), local_root(n, rho, c), number("beta", beta)
    intercept, correlation = number("intercept", intercept), number("correlation", correlation)
    sigma, sigma_x = number("sigma", sigma), number("sigma_x", sigma_x)
    if abs(correlation) >= 1 or min(sigma, sigma_x) <= 0:
        raise OptionError("correlation must be between -1 and 1, and sigma and sigma_x positive.")
    if start is None and not is_stationary(rho):
        start = 0
    # x and u are a VAR(1).
    own_part = math.sqrt(1 - correlation * correlation)
    factor = np.array([[sigma_x, 0], [sigma * correlation, sigma * own_part]])
    first = None if start is None else np.array([number("start", start), 0])
    paths = vector_paths(np.diag([rho, 0])[None], factor, first, as_innovations(innovations, n))

    def draw(rngs: Generators, h: int) -> tuple[Floats, Floats]:
        rows = paths(rngs, n + h)
        x, u = rows[:, :-1, 0], rows[:, 1:, 1]
        return intercept + beta * x + u, x[..., None].copy()

    bias = -correlation * sigma / sigma_x * (1 + 3 * rho) / n
    return WithTruths(draw, {"intercept": intercept, "slope": beta, "stambaugh_bias": bias}.copy)
