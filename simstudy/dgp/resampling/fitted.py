"""The world of every built-in scheme that resamples: a path, and an autoregression around it."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from simstudy.core.arrays import Causes, Floats, Integers
from simstudy.dgp.base import Generators
from simstudy.dgp.resampling import draws, kilian
from simstudy.dgp.resampling.base import Batch, World
from simstudy.numerics.sums import TREND_TERMS

_VALUES_AT_A_TIME = 250_000  # of the draws that estimate a bias, so that they stay in the cache


@dataclass(frozen=True, kw_only=True)
class Fitted(World):
    """Each array has a row for each replicate, and all but `settings` a series in each column.

    A draw is the `path` plus deviations, which are first summed if `d` is 1. They come from an
    autoregression with `coefs`, on shocks of some `kind` that are made of the `residuals`.
    """

    shapes: tuple[tuple[int, ...], ...]  # of the parts of the data, after their time axis
    d: int
    terms: int
    kind: int
    path: Floats
    u: Floats  # the data's own deviations
    coefs: Floats
    settings: Floats  # the order and the block length
    residuals: Floats
    X: Floats | None = None  # regressors that every draw keeps
    bias: Floats | None = None  # of the coefficients, if it is to be taken out of each draw

    def take(self, rows: Integers) -> Self:
        given = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays: Any = {n: v[rows] for n, v in given.items() if isinstance(v, np.ndarray)}
        return replace(self, **arrays)

    def draw(self, rngs: Generators, count: int) -> tuple[Batch, Causes]:
        deviations, failure = self._deviations(rngs, count, 1), np.full(len(rngs), None)
        if self.bias is not None:
            model = (deviations, self.bias, self.settings)
            deviations, failure = _refitted(kilian.corrected_draws, model, self._trend)
            if len(good := np.flatnonzero(~failure.astype(bool))) < len(rngs):
                rest = self.take(good)
                return rest._around(rest.path, deviations[good]), failure
        return self._around(self.path, deviations), failure

    def longer(self, rngs: Generators, count: int, times: int) -> tuple[list[Batch], Causes]:
        """A line can go on, which keeps its slope, or be stretched, which keeps its range."""
        deviations, path = self._deviations(rngs, count, times), self.path
        failure = np.full(len(rngs), None)
        if self.X is not None:
            again = replace(self, X=np.tile(self.X, (1, times, 1)))
            return [again._around(np.tile(path, (1, times, 1)), deviations)], failure
        steps = np.arange(1, (times - 1) * path.shape[1] + 1)[:, None] * (self.terms == 2)
        ways = [np.concatenate([path, path[:, -1:] + (path[:, -1:] - path[:, -2:-1]) * steps], 1)]
        if self.terms == 2 and self.d == 0:
            ways.append(path.repeat(times, axis=1))
        return [self._around(way, deviations.copy()) for way in ways], failure

    def blocks(self) -> tuple[Floats, Floats] | None:
        if self.kind not in (draws.CIRCULAR, draws.STATIONARY, draws.MOVING):
            return None
        count = self.u.shape[1] / self.settings[:, 1]
        return count, np.maximum(count - max(self.terms - self.d, 1), 1)

    def without_bias(self, rngs: Generators, count: int) -> tuple[Self, Causes]:
        """The world of Kilian's second bootstrap, from a first one of `count` draws."""
        total, failure = np.zeros(self.coefs.shape), np.full(len(rngs), None)
        step = max(_VALUES_AT_A_TIME // self.path[0].size, 1)
        for first in range(0, count, step):
            model = (self._deviations(rngs, min(step, count - first), 1), self.coefs, self.settings)
            errors, causes = _refitted(kilian.total_error, model, self._trend, like=1)
            total, failure = total + errors, np.where(causes.astype(bool), causes, failure)
        bias = total / count
        coefs = kilian.corrected_model.on_batch((self.coefs, bias))
        return replace(self, coefs=coefs, bias=bias), failure

    @property
    def _trend(self) -> str:
        """What least squares fits beside the lags of the deviations."""
        return list(TREND_TERMS)[1 if self.X is not None else max(self.terms - self.d, 0)]

    def _deviations(self, rngs: Generators, count: int, times: int) -> Floats:
        model = (self.u, self.coefs, self.settings, self.residuals)
        size = times * self.path.shape[1] - self.d
        return draws.deviations.on_batch(model, rngs, count, size, self.kind)

    def _around(self, path: Floats, deviations: Floats) -> Batch:
        """The draws in the form of the data. The deviations are overwritten."""
        (rows, count, _, k), n = deviations.shape, path.shape[1]
        if self.d:
            steps, deviations = deviations, np.zeros((rows, count, n, k))
            np.cumsum(steps, axis=2, out=deviations[:, :, 1:])
        deviations += path[:, None]
        drawn = deviations.reshape(-1, n, k)
        if self.X is not None:
            parts = [drawn, self.X.repeat(count, axis=0)]
        else:
            parts = np.split(drawn, [1], axis=2) if len(self.shapes) == 2 else [drawn]
        shaped = zip(parts, self.shapes, strict=True)
        return tuple(np.ascontiguousarray(part.reshape(-1, n, *shape)) for part, shape in shaped)


def _refitted(step: Any, model: Batch, trend: str, like: int = 0) -> tuple[Floats, Causes]:
    """A step that fits each draw, with zeros in the shape of `model[like]` where that failed."""
    found = step.on_batch(model, trend)
    if not isinstance(found, dict):
        return found, np.full(len(found), None)
    return np.nan_to_num(found.get("value", np.zeros(model[like].shape))), found["failure"]
