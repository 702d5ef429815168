"""The model of `dgp.like` for amounts that keep one sign, and may often be zero.

y(t) = (level + drift * t) * season(t) * noise(t), where the season and the noise average 1. So the
line is the mean, in the data's units. The noise is 0 at some points and otherwise the exponential
of an ARIMA process, which moves on only at those others, as in Croston's method.
"""

import functools
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from simstudy.apps.noise_models import (
    Fit,
    Seasons,
    line_through,
    noise_of,
    returns_to_a_line,
    seasons_of,
)
from simstudy.core.arrays import Floats
from simstudy.core.options import number
from simstudy.core.phrases import joined
from simstudy.dgp.base import Draw, Generators
from simstudy.dgp.innovations import as_innovations
from simstudy.dgp.linear import arima
from simstudy.dgp.parameters import numbers
from simstudy.methods.transforms.fill import Fill
from simstudy.numerics import arma
from simstudy.numerics.exponentials import exp, log

_FEWEST_SIZES = 12  # values above zero, from which to choose an ARIMA model
_INTERMITTENT = 0.2  # with more zeros, a trend may lie in how often they come, and not in the sizes
_END = 0.05  # the share of a series whose mean stands for one of its ends
_FLOOR = 0.001  # of the level, at which a falling mean comes to rest
# If its logarithm wanders, a series of constant mean mostly dies away, while a few explode. Where
# its median would fall by more than this, in logarithms, the noise is stationary instead.
_MOST_DECAY = 0.5
_NO_NOISE = 1e-9
_ROUNDS = 10  # of allowing for rounding, each of which takes up much of what the last one left
_MEMORY = 2000  # steps, after which a stationary process has forgotten a shock
_SHOCKS, _WEIGHTS = 20_000, 65  # from which the mean of an exponential is tabulated
_WHITE = {"phi": (), "d": 0, "theta": (), "seasonal_phi": (), "seasonal_theta": (), "period": 1}


def fit_positive(y: Floats, period: int, periods: tuple[float, ...], whole: bool) -> Fit:
    """For a series that is never negative, or else never positive."""
    sign, n = (1 if np.nanmax(y) > 0 else -1), len(y)
    y = sign * y
    occurs = np.where(np.isnan(y), np.nan, y > 0)
    zeros, logs = 1 - float(np.nanmean(occurs)), log(np.where(y > 0, y, np.nan))
    sparse = zeros > _INTERMITTENT
    sizes = seasons_of(logs, period, periods) if _varies(logs) else Seasons()
    chances = seasons_of(occurs, period, periods) if zeros else Seasons()
    chance, factor = _season(sizes, chances, zeros, n)
    adjusted = y / (factor * chance.mean())
    ends = _ends(adjusted, wanders=False)
    # The noise must not be taken to hold the bend of the logarithms, whether the series grows by a
    # steady amount or at a steady rate.
    steady = (logs - log(factor * np.linspace(*ends, n)), logs - log(factor))
    left = min(map(_detrended, steady), key=np.nanvar)
    short, wanders = 1 if zeros else np.size(sizes.pattern), False
    if not sparse and _varies(logs) and np.nanstd(left) > _NO_NOISE and not returns_to_a_line(left):
        name, noise, errors = _noise(left[y > 0], 1, short)
        wanders = _log_mean(n, **noise, innovations="normal")[-1] < _MOST_DECAY
    if not wanders:
        name, noise, errors = _noise(left[y > 0], 0, short)
    first, last = _ends(adjusted, wanders)
    residuals = np.full(n, np.nan)
    residuals[y > 0] = errors
    drift = (last - first) / (n - 1)
    estimates: dict[str, Any] = {
        "drift": sign * drift,
        "level": sign * (first - drift),
        "sign": sign,
    }
    estimates |= noise | sizes.estimates | {"whole": whole}
    extras = [sizes.name or chances.name] if sizes.name or chances.name else []
    if zeros:
        estimates |= {"zeros": zeros, "chances": tuple(chances), "runs": _runs(occurs - chance)}
        extras.append(f"{zeros:.0%} zeros" if zeros >= 0.01 else "a few zeros")
    name = f"a line times the exponential of {name}" + (
        f", with {joined(extras)}" if extras else ""
    )
    return Fit(positive, name, estimates, residuals, sign * Fill()(adjusted))


def _varies(logs: Floats) -> bool:
    seen = logs[~np.isnan(logs)]
    return len(seen) >= _FEWEST_SIZES and bool(np.ptp(seen) > 0)


def _season(sizes: Seasons, chances: Seasons, zeros: float, n: int) -> tuple[Floats, Floats]:
    """At each point, the chance of a value above 0, and the factor that its mean then has."""
    longest = max((1, *sizes.periods, *chances.periods))
    cycle = round(longest) * 7 * np.size(sizes.pattern)  # so that the factor does not depend on n
    count = max(n, cycle)
    chance = np.clip(1 - zeros + chances.values(count), 0, 1)
    factor = exp(sizes.values(count))
    return chance[:n], factor[:n] / (chance * factor)[:cycle].mean()


def _ends(y: Floats, wanders: bool) -> tuple[float, float]:
    """The line's first and last values, which are both above zero."""
    if wanders:
        seen, k = y[~np.isnan(y)], max(1, int(_END * len(y)))
        slope = (seen[-k:].mean() - seen[:k].mean()) / (len(y) - k)
        first = max(seen[:k].mean() - slope * (k - 1) / 2, seen[:k].mean() / 2)
        last = max(seen[-k:].mean() + slope * (k - 1) / 2, seen[-k:].mean() / 2)
        return float(max(first, _FLOOR * last)), float(max(last, _FLOOR * first))
    (slope, intercept), mean = line_through(y), float(np.nanmean(y))
    centre = intercept + slope * (len(y) + 1) / 2
    rise = float(np.clip(slope * (len(y) - 1) / 2, -(1 - _END) * mean, (1 - _END) * mean))
    return max(centre - rise, _END * mean), max(centre + rise, _END * mean)


def _detrended(y: Floats) -> Floats:
    slope, intercept = line_through(y) if _varies(y) else (0, np.nanmean(y))
    return y - intercept - slope * np.arange(1.0, len(y) + 1)


def _noise(logs: Floats, d: int, period: int) -> tuple[str, dict[str, Any], Floats]:
    """The name, parameters and residuals of a model for the logarithms of the sizes."""
    if len(logs) < _FEWEST_SIZES or logs.std() <= _NO_NOISE:
        return "white noise", {"sigma": float(logs.std()), **_WHITE}, logs
    fit = noise_of(logs, period, d)
    return fit.name, {name: fit.estimates[name] for name in ("sigma", *_WHITE)}, fit.residuals


def _runs(surprises: Floats) -> float:
    """The autocorrelation of being zero, beyond what the season explains."""
    squares = np.nansum(surprises**2)
    found = np.nansum(surprises[1:] * surprises[:-1]) / squares if squares > 1e-9 else 0
    return float(max(found, 0))


def positive(
    n: int,
    drift: float,
    level: float,
    sign: int,
    seasons: ArrayLike,
    whole: bool,
    waves: Any = ((), ()),
    zeros: float = 0,
    chances: Any = (),
    runs: float = 0,
    **noise: Any,
) -> Draw:
    """A line, times seasons and noise of mean 1, with a share of `zeros` that come in `runs`."""
    logs, sizes = arima.recipe(n, **noise), Seasons(numbers("seasons", seasons), *waves)
    drift, level = sign * number("drift", drift), sign * number("level", level)
    zeros, runs = number("zeros", zeros, 0, 1 - 1e-9), number("runs", runs, 0, 1)

    @functools.cache
    def fixed(h: int) -> tuple[Any, Floats, Floats]:
        """At each point: what makes the noise average 1, the chance of a size, and its mean."""
        count = int(n) + h
        line = np.maximum(level + drift * np.arange(1, count + 1), _FLOOR * max(level, abs(drift)))
        chance, factor = _season(sizes, Seasons(*chances), zeros, count)
        centre = _log_mean(count, **noise)
        if not (whole and zeros):
            return centre, chance, line * factor
        sample = exp(logs(np.random.default_rng(0).spawn(_SHOCKS // count + 1), h) - centre)
        return centre, *_allowing_for_rounding(chance, line * factor, np.sort(sample, axis=None))

    def draw(rngs: Generators, h: int) -> Floats:
        centre, chance, mean = fixed(h)
        rows, count, t = exp(logs(rngs, h) - centre), len(mean), np.arange(len(mean))
        for rng, row in zip(rngs, rows, strict=True):
            if zeros:
                fresh, luck = rng.random((2, count))
                occurs = luck[np.maximum.accumulate(np.where(fresh < runs, 0, t))] < chance
                row[:] = occurs * row[np.maximum(occurs.cumsum() - 1, 0)]
            row *= mean
            if whole:  # up or down at random, which keeps the mean
                row[:] = np.floor(row + rng.random(count))
        return sign * rows + 0.0

    return draw


def _allowing_for_rounding(chance: Floats, mean: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """A size below 1 may be rounded to 0, so draw more and smaller ones, with the same mean.

    `noise` is a sample, in order.
    """
    wanted, totals = chance, np.append(0, noise.cumsum())
    for _ in range(_ROUNDS):
        drawn = wanted
        size = mean * np.divide(chance, drawn, out=np.ones(len(mean)), where=drawn > 0)
        below = noise.searchsorted(1 / size)
        survives = 1 - (below - size * totals[below]) / len(noise)
        wanted = np.minimum(chance / survives, 1)
    return drawn, size


def _log_mean(count: int, sigma: float, d: int, period: int, innovations: Any, **terms: Any) -> Any:
    """log E exp(x(t)) for the ARIMA process x: a sum over the shocks that x(t) weighs."""
    ar = arma.expand_ar(terms["phi"], terms["seasonal_phi"], period)
    ma = arma.expand_ma(terms["theta"], terms["seasonal_theta"], period)
    psi = sigma * arma.psi_weights(ar, ma, max(count, _MEMORY))
    # Summed, the shocks before the first point leave a lasting offset.
    lasting, recent = (psi.sum() - psi.cumsum(), psi.cumsum()[:count]) if d else (psi, 0 * psi[:1])
    terms_of = _log_moments(np.r_[lasting, recent], as_innovations(innovations), innovations)
    return terms_of[: len(lasting)].sum() + terms_of[len(lasting) :].cumsum()


def _log_moments(weights: Floats, law: Any, given: Any) -> Floats:
    """log E exp(weight * e) for each weight, where e has this law."""
    if isinstance(given, str) and given == "normal":
        return weights**2 / 2
    shocks = law.draw([np.random.default_rng(0)], _SHOCKS)[0]
    shocks = (shocks - shocks.mean()) / shocks.std()
    grid = np.linspace(weights.min(), weights.max(), _WEIGHTS)
    grid = np.where(np.abs(grid) < 1e-4, 1e-4, grid)
    moments = scipy.special.logsumexp(np.outer(grid, shocks), axis=1) - np.log(_SHOCKS)
    return weights**2 * np.interp(weights, grid, moments / grid**2)
