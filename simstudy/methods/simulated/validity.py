"""The pairs of estimate and scheme that stay invalid however long the series is.

What a built-in needs is declared here. For any estimate, the draws themselves are checked too.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.dgp.resampling import draws
from simstudy.dgp.resampling.base import Scheme, World
from simstudy.dgp.resampling.fitted import Fitted
from simstudy.dgp.resampling.schemes import Blocks, Sieve, SieveWild
from simstudy.methods.shapes import Batch
from simstudy.methods.simulated.base import built_ins
from simstudy.methods.simulated.estimates import Estimates
from simstudy.methods.simulated.sampler import Sampler, mean_of

_OF_DEPENDENCE = ("ACF", "PACF", "VAR", "LocalProjection", "ETS", "Theta")
_OF_STATIONARY_LEVELS = ("ACF", "PACF", "Mean", "OLS", "LAD", "TLS")
_OF_COINTEGRATION = ("EngleGranger", "PhillipsOuliaris", "Johansen")
_SIZES_OF_SHOCKS = ("sigma", "sigma2", "cov", "irf")

_FIXED_SPREAD = (
    "wild weights leave the size and the covariance of the shocks as they are, so the draws lack "
    "the error in those. Use Sieve, or ResidualBlocks if the variance changes"
)
_FAR_OFF = (
    "its draws are nowhere near the estimate, so it loses what that measures. Use a scheme that "
    "keeps it, such as Sieve(d=0) for the autocorrelation of a stationary series"
)

_WANDERS_TOO_LITTLE = (
    "a fitted VAR's largest root is below 1, so its draws wander less than the data and the "
    "interval is too wide at any length. Use Sieve(d=0), which keeps the data's own line too"
)
_NO_LEVEL = "its draws are random walks, which have no such value. Use Sieve(d=0) or Blocks(d=0)"

_PROBE_DRAWS, _PAIRED_DRAWS = 20, 5


def declared_fault(method: Any, output: str, scheme: Scheme, batch: Batch = ()) -> str | None:
    """Why a built-in's estimate is invalid with this scheme. Some faults show only with data."""
    if not (layers := built_ins(method)):
        return None
    inner, name = layers[-1], type(layers[-1]).__name__
    differences = sum(getattr(getattr(each, "transform", 0), "differences", 0) for each in layers)
    resamples = isinstance(scheme, Sieve | Blocks)
    of_dependence = (
        name in _OF_DEPENDENCE
        or (name == "AR" and inner.order != 0)
        or (name == "ARIMA" and re.fullmatch(r"s?(ar|ma)\d+", output))
    )
    if name == "AR" and inner.order == 1 and output == "ar1" and scheme.d == 1 and not differences:
        return "its draws always have a root of 1. Use Sieve(d=0), or ADF to test for a unit root"
    if of_dependence and resamples and "autocorrelation" not in scheme.keeps:
        return "its draws lose the autocorrelation that is estimated. Use Sieve or ResidualBlocks"
    if name in _OF_STATIONARY_LEVELS and scheme.d == 1 and not differences:
        return _NO_LEVEL
    if name in _OF_COINTEGRATION:
        if resamples and (scheme.d == 1 or not scheme.fits_autoregression):
            return "its draws lose the cointegration. Use Sieve(d=0)"
        if not resamples and scheme.fits_autoregression:
            return _WANDERS_TOO_LITTLE
    if resamples and scheme.fixes_regressors:  # type: ignore[attr-defined]
        if name == "TLS" or output in ("r2", "adjusted_r2"):
            return "it keeps X fixed, and this estimate also varies with X's size. Use Blocks(d=0)"
        if name == "AR" and of_dependence and len(batch) == 2:
            return "it fits y to X without y's own lags. Use Blocks(d=0)"
    if isinstance(scheme, SieveWild) and (
        output in _SIZES_OF_SHOCKS or (output == "unit_irf" and _moves_later_series(inner, batch))
    ):
        return _FIXED_SPREAD
    return None


def _moves_later_series(method: Any, batch: Batch) -> bool:
    """An orthogonal shock does so on impact, by an amount that comes from the covariance."""
    return bool(batch) and (getattr(method, "shock", None) or 0) < batch[0].shape[-1] - 1


def shown_fault(
    estimates: Estimates, sampler: Sampler, scheme: Scheme, world: World, rngs: Sequence[Any]
) -> str | None:
    """Why any estimate is invalid, where the draws of some replicate plainly show it."""
    distances = _distances(estimates)
    if scheme.d != 0 or "autocorrelation" not in scheme.keeps:
        far_off = bool((distances > 1).any())
    else:
        # Such a scheme keeps all that a built-in estimates. And near a unit root, the far steps of
        # a valid response can lie many spreads from their draws.
        far_off = not built_ins(sampler.method) and bool((np.median(distances, axis=1) > 3).any())
    if far_off:
        return _FAR_OFF
    if scheme.d == 1 and _is_a_level(sampler, world, rngs):
        return _NO_LEVEL
    if any(type(each).__name__ in _OF_COINTEGRATION for each in built_ins(sampler.method)):
        return None  # the probe's limit is for estimates that err by 1 / sqrt(n), and not by 1 / n
    return _FIXED_SPREAD if _leaves_spread_out(sampler, world, rngs) else None


def _distances(estimates: Estimates) -> Floats:
    """How far each estimate lies from its draws, where 1 is the most that chance would give.

    A valid estimate lies about one spread away, and a t ratio on this many draws passes the limit
    less than once in a million times. Responses that have died out have hardly any spread, so each
    label is judged by the largest; a whole number may be out by one.
    """
    values = estimates.values
    largest = np.fmax.reduce(estimates.spread, axis=1, keepdims=True) + (values % 1 == 0)
    limit = (5.5 + 80 / estimates.count) * largest + 1e-9 * np.abs(values)
    return np.nan_to_num(np.abs(values - estimates.mean) / limit)


def _is_a_level(sampler: Sampler, world: World, rngs: Sequence[Any]) -> bool:
    """Whether some estimate moves one for one with the data, as a mean or a quantile does."""
    if not isinstance(world, Fitted):
        return False
    shift = np.abs(world.u).max(axis=(1, 2))[:, None, None]

    def values(path: Floats) -> Floats:
        same = [np.random.default_rng(0) for _ in rngs]
        return sampler.draws(replace(world, path=path), same, 1)[0]

    moves = values(world.path + shift) - values(world.path)
    return bool((np.abs(moves - shift) < 1e-9 * shift).any())  # the same, but for rounding


def _leaves_spread_out(sampler: Sampler, world: World, rngs: Sequence[Any]) -> bool:
    """Whether some estimate moves with what wild weights leave fixed: the shocks' sizes.

    The same signs are drawn again, on residuals whose sizes are changed by about their sampling
    error. A valid estimate then moves by about 1 / sqrt(n) of its spread, and the limit lies well
    above that. A move of a quarter of the spread would cost an interval one point of coverage.
    """
    if not isinstance(world, Fitted) or world.kind not in draws.WILD:
        return False
    seeds = [rng.integers(2**63) for rng in rngs]

    def values(residuals: Floats, count: int) -> Floats:
        changed = replace(world, residuals=residuals, kind=draws.RADEMACHER)
        return sampler.draws(changed, [np.random.default_rng(seed) for seed in seeds], count)[0]

    usual = values(world.residuals, _PROBE_DRAWS)
    spread = np.sqrt(mean_of((usual - mean_of(usual)[:, :, None]) ** 2))
    _, n, k = world.residuals.shape
    limit = (0.25 + 4 * np.sqrt(k / n)) * spread + 1e-9 * np.abs(mean_of(usual))
    for residuals in _resized(world.residuals):
        moves = values(residuals, _PAIRED_DRAWS) - usual[:, :, :_PAIRED_DRAWS]
        if (
            (moves > limit[:, :, None]).all(axis=2) | (moves < -limit[:, :, None]).all(axis=2)
        ).any():
            return True
    return False


def _resized(e: Floats) -> list[Floats]:
    """With other variances, with heavier tails, and with other covariances.

    The changes are made to uncorrelated shocks z, where e = z root', since it is their moments
    that err by about 1 / sqrt(n).
    """
    _, n, k = e.shape
    step, z, root = n**-0.5, e.copy(), np.zeros((len(e), k, k))
    for j in range(k):  # Gram-Schmidt
        size = root[:, j, j] = np.sqrt((z[:, :, j] ** 2).mean(axis=1))
        z[:, :, j] /= np.where(size > 0, size, 1)[:, None]
        for i in range(j + 1, k):
            root[:, i, j] = (z[:, :, i] * z[:, :, j]).mean(axis=1)
            z[:, :, i] -= root[:, i, j, None] * z[:, :, j]
    changed = [z * (1 + step * 0.5**0.5 * (-1.0) ** np.arange(k)), z * np.abs(z) ** step]
    if k > 1:
        changed.append(z + step / 2 * z.sum(axis=2, keepdims=True))
    return [each @ root.mT for each in changed]
