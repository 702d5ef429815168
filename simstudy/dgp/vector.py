"""Vector autoregressions, stationary or cointegrated."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError
from simstudy.core.options import number, whole_number
from simstudy.dgp.base import Draw, Generators, WithTruths, process_with_truths
from simstudy.dgp.innovations import Innovations, Normal, as_innovations, burn_in, last_points
from simstudy.dgp.linear import overflow
from simstudy.dgp.matrix_algebra import cholesky, product, stationary_covariance
from simstudy.dgp.parameters import MAX_LENGTH, length, matrices, one_for_each
from simstudy.numerics import var as theory

MAX_SERIES = 100
MAX_STATE = 500
"""The most series times lags."""
MAX_HORIZON = 1000

_UNIT_ROOT = 1 - 1e-7  # a repeated root is found to only half the digits


@process_with_truths
def var(
    n: int,
    coefs: ArrayLike,
    cov: ArrayLike | None = None,
    mean: ArrayLike = 0,
    start: ArrayLike | None = None,
    innovations: Any = "normal",
    horizon: int = 24,
) -> Draw:
    """y(t) - mean = A1 (y(t-1) - mean) + ... + Ap (y(t-p) - mean) + e(t), for k series.

    Its truths are named and labelled as the outputs of `methods.VAR` are: the impulse responses
    `irf`, `unit_irf` and `reduced_irf`, and `coef` and `cov`.

    Parameters
    ----------
    n : int
        The length.
    coefs : array_like
        A k by k matrix with an equation in each row, or one for each lag. k is at most 100, and
        k times the lags at most 500.
    cov : array_like, optional
        The covariance matrix of e(t), which must not be singular. By default the identity.
    mean : float or array_like
        The level around which each series moves.
    start : float or array_like, optional
        y(0) and all earlier values; `coefs` need not then be stationary. By default the series
        start from their stationary distribution.
    innovations : str, Innovations or callable
        The law of k independent shocks, which the lower Cholesky factor of `cov` turns into e(t).
    horizon : int
        The last step of the true impulse responses.

    Returns
    -------
    numpy.ndarray
        Of shape (n, k), with a variable in each column. A list of generators adds a first axis.

    References
    ----------
    Lütkepohl, H. (2005). New Introduction to Multiple Time Series Analysis. Springer. Chapter 2.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> process = dgp.var.using(coefs=[[0.5, 0], [0.3, 0.2]], cov=[[1, 0.5], [0.5, 1]])
    >>> process(np.random.default_rng(1), n=200).shape
    (200, 2)
    >>> process.truths(n=200)["irf"].loc[:2, 1, 0].round(3).tolist()
    [0.5, 0.4, 0.23]
    """
    n, lags = length(n), _lag_matrices("coefs", coefs)
    k = lags.shape[1]
    factor, level = _cholesky_factor(cov, k), one_for_each("mean", mean, k)
    offset = None if start is None else one_for_each("start", start, k) - level
    paths = vector_paths(lags, factor, offset, as_innovations(innovations, n))
    horizon = whole_number("horizon", horizon, 0, MAX_HORIZON)
    return WithTruths(
        lambda rngs, h: paths(rngs, n + h)[:, len(lags) :] + level,
        lambda: _truths(lags, factor, horizon),
    )


@process_with_truths
def cointegrated(
    n: int,
    alpha: ArrayLike | None = None,
    beta: ArrayLike | None = None,
    gamma: ArrayLike = (),
    cov: ArrayLike | None = None,
    k: int | None = None,
    rank: int | None = None,
    speed: float | None = None,
    drift: ArrayLike = 0,
    start: ArrayLike = 0,
    innovations: Any = "normal",
    horizon: int = 24,
) -> Draw:
    """An error-correction model: dy(t) = drift + alpha beta' y(t-1) + gamma dy(t-1) + e(t).

    Give `alpha` and `beta`, or else `k`, `rank` and `speed`. A model that is explosive, or
    integrated twice, is refused. Its truths are `rank`, and those of `var` for the levels.

    Parameters
    ----------
    n : int
        The length.
    alpha, beta : array_like, optional
        The adjustments and the cointegrating vectors, k by rank. For rank 1, k numbers each.
    gamma : array_like
        A k by k matrix for the lagged differences, or one for each lag.
    cov : array_like, optional
        The covariance matrix of e(t). By default the identity.
    k, rank, speed : optional
        By default 2, 1 and 0.2. Of k series, each of the first `rank` closes the share `speed` of
        its gap to the last at each step, and the rest are walks. At rank k the last reverts to 0.
    drift : float or array_like
        The constant of each equation.
    start : float or array_like
        y(0) and all earlier values.
    innovations, horizon
        As in `var`.

    Returns
    -------
    numpy.ndarray
        Of shape (n, k), with a variable in each column. A list of generators adds a first axis.

    References
    ----------
    Johansen, S. (1995). Likelihood-Based Inference in Cointegrated Vector Autoregressive Models.
    Oxford University Press. Chapter 4.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> y = dgp.cointegrated(np.random.default_rng(1), n=2000, alpha=(-0.5, 0), beta=(1, -2))
    >>> print(y[:, 0].std().round(), (y[:, 0] - 2 * y[:, 1]).std().round())
    19.0 3.0
    """
    n, pull = length(n), _error_correction(alpha, beta, k, rank, speed)
    k, rank = len(pull), int(np.linalg.matrix_rank(pull))
    lags = _in_levels(pull, gamma)
    if (theory.root_moduli(lags)[k - rank :] >= _UNIT_ROOT).any():
        raise OptionError(
            "the series would be explosive or integrated twice, not cointegrated. Each adjustment "
            "must close its gap, as alpha=(-0.2, 0) does for beta=(1, -1), and gamma be stable."
        )
    factor, shocks = _cholesky_factor(cov, k), as_innovations(innovations, n)
    first, constant = one_for_each("start", start, k), one_for_each("drift", drift, k)
    paths = vector_paths(lags, factor, first, shocks, constant)
    horizon = whole_number("horizon", horizon, 0, MAX_HORIZON)
    return WithTruths(
        lambda rngs, h: paths(rngs, n + h)[:, len(lags) :].copy(),
        lambda: {"rank": rank, **_truths(lags, factor, horizon)},
    )


def vector_paths(
    coefs: Floats, factor: Floats, start: Floats | None, shocks: Innovations, constant: Any = 0.0
) -> Draw:
    """Gives, for generators and a size, a VAR's values before the first point and `size` more."""
    lags, k, _ = coefs.shape
    radius = theory.root_moduli(coefs)[0]
    unseen = 0
    if start is None:
        first_factor = _stationary_factor(coefs, factor, radius)
        if not isinstance(shocks, Normal):  # the start's shape must be right too
            unseen = burn_in(round(float(radius), 12))  # the last digits are the machine's
    drawn_first = lags if start is None else 0

    def draw(rngs: Generators, size: int) -> Floats:
        if size * k > MAX_LENGTH:
            raise OptionError(f"{k} series of {size:,} points are over {MAX_LENGTH:,} values.")
        if radius > max(math.exp(600 / size), 1.0001):
            raise overflow(size)

        def draw_some(some: Generators) -> Floats:
            before = drawn_first + unseen
            z = shocks.after(before).draw_several(some, before + size, k)
            rows = np.empty((len(some), lags + unseen + size, k))
            if start is None:
                first = z[:, :lags].reshape(len(some), 1, lags * k).copy()
                theory.correlate(first, first_factor)
            rows[:, :lags] = first.reshape(len(some), lags, k) if start is None else start
            theory.correlate(z, factor)
            np.add(z[:, drawn_first:], constant, out=rows[:, lags:])
            theory.autoregress(rows, coefs[None])
            return rows.reshape(len(some), -1)

        flat = last_points(draw_some, rngs, (lags + size) * k, unseen * k)
        return flat.reshape(len(rngs), lags + size, k)

    return draw


def _stationary_factor(coefs: Floats, factor: Floats, radius: float) -> Floats:
    """The Cholesky factor of the covariance of as many points in a row as there are lags."""
    if radius >= 1 - 1e-12:
        raise OptionError(
            f"coefs has a root of modulus {radius:.6g}, so the process has no stationary "
            "distribution to start from. Give y(0), such as start=0."
        )
    lags, k, _ = coefs.shape
    shock = np.pad(factor, [(0, (lags - 1) * k), (0, 0)])
    state = stationary_covariance(theory.companion(coefs), product(shock, shock.T))
    oldest_first = np.arange(lags * k).reshape(lags, k)[::-1].ravel()
    return cholesky(state[np.ix_(oldest_first, oldest_first)])


def _lag_matrices(name: str, given: ArrayLike) -> Floats:
    values = matrices(name, given)
    if values.ndim not in (2, 3) or values.shape[-1] != values.shape[-2] or not values.size:
        raise OptionError(
            f"{name} must be a square matrix, or one for each lag, not of shape {values.shape}."
        )
    k = values.shape[-1]
    if k > MAX_SERIES or values.size // k > MAX_STATE:
        raise OptionError(
            f"{name} may have at most {MAX_SERIES} series, and {MAX_STATE} series times lags."
        )
    return values.reshape(-1, k, k)


def _cholesky_factor(cov: ArrayLike | None, k: int) -> Floats:
    matrix = np.eye(k) if cov is None else matrices("cov", cov)
    if matrix.shape != (k, k):
        raise OptionError(f"cov must be {k} by {k} for {k} series, not of shape {matrix.shape}.")
    if matrix.diagonal().min() <= 0:
        raise OptionError("cov is singular: each variance on its diagonal must be positive.")
    deviations = np.sqrt(matrix.diagonal())
    correlations = matrix / deviations / deviations[:, None]
    if np.abs(correlations - correlations.T).max() > 1e-10:
        raise OptionError("cov must be symmetric.")
    if (least := np.linalg.eigvalsh(correlations)[0]) < 1e-12:
        raise OptionError(
            "cov is singular: one shock is a combination of the others."
            if least > -1e-12
            else "cov is not a covariance matrix: it gives some combination a negative variance."
        )
    return cholesky(matrix)


def _error_correction(alpha: Any, beta: Any, k: Any, rank: Any, speed: Any) -> Floats:
    """alpha beta'."""
    if alpha is None and beta is None:
        k = whole_number("k", 2 if k is None else k, 1, MAX_SERIES)
        rank = whole_number("rank", 1 if rank is None else rank, 0, k)
        gaps = np.eye(k)
        gaps[:-1, -1] = -1
        gaps[rank:] = 0
        return -number("speed", 0.2 if speed is None else speed, 0) * gaps
    if alpha is None or beta is None or (k, rank, speed) != (None, None, None):
        raise OptionError("give both alpha and beta, or else k, rank and speed.")
    alpha, beta = matrices("alpha", alpha), matrices("beta", beta)
    alpha, beta = (part[:, None] if part.ndim == 1 else part for part in (alpha, beta))
    if alpha.ndim != 2 or alpha.shape != beta.shape or alpha.shape[1] > len(alpha):
        raise OptionError(
            "alpha and beta must both have a row for each series and a column for each "
            f"cointegrating vector, not the shapes {alpha.shape} and {beta.shape}."
        )
    return _lag_matrices("alpha", product(alpha, beta.T))[0]


def _in_levels(pull: Floats, gamma: ArrayLike) -> Floats:
    """The coefficients of the VAR in levels that an error-correction model is."""
    k = len(pull)
    short_run = (
        _lag_matrices("gamma", gamma) if matrices("gamma", gamma).size else np.empty((0, k, k))
    )
    if short_run.shape[1] != k:
        raise OptionError(f"gamma must be {k} by {k} for {k} series, or one such for each lag.")
    return np.diff([-np.eye(k) - pull, *short_run, np.zeros((k, k))], axis=0)


def _truths(coefs: Floats, factor: Floats, horizon: int) -> dict[str, Any]:
    import pandas as pd

    series = range(len(factor))
    steps = theory.labels(h=range(horizon + 1), response=series, shock=series)
    truths = {}
    for impulse, name in enumerate(theory.IMPULSES.values()):
        paths = theory.responses(coefs, factor, impulse, horizon)
        truths[name] = pd.Series(paths.ravel(), steps)
    # A fitted model may have more lags than the true one, whose coefficients there are 0.
    padded = np.pad(coefs, [(0, max(horizon - len(coefs), 0)), (0, 0), (0, 0)])
    by_lag = theory.labels(lag=range(1, len(padded) + 1), equation=series, variable=series)
    pairs = theory.labels(equation=series, variable=series)
    return truths | {
        "coef": pd.Series(padded.ravel(), by_lag),
        "cov": pd.Series(product(factor, factor.T).ravel(), pairs),
    }
