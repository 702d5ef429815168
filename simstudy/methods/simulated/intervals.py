"""Intervals, bands and p-values, from the true values that a bootstrap's draws point to."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from simstudy.core.arrays import Floats, Integers
from simstudy.methods.simulated.base import pvalues


@dataclass(frozen=True)
class Ranked:
    """Values of shape (rows, labels, draws), of which NaN are left out.

    A value's score is the normal quantile of its rank. Past the last draw, values go on as fast
    as they did over the outer half of the scores on that side, which follows a skewed tail.
    """

    values: Floats

    @cached_property
    def ordered(self) -> Floats:
        return np.sort(self.values, axis=2)

    @cached_property
    def count(self) -> Integers:
        if not np.isnan(self.ordered[:, :, -1]).any():
            return np.full(self.values.shape[:2], self.values.shape[2])
        return (~np.isnan(self.values)).sum(axis=2)

    @cached_property
    def _last_score(self) -> Floats:
        return scipy.special.ndtri(self.count / (self.count + 1))

    def quantile(self, share: Any) -> Floats:
        """The order statistic (draws + 1) share."""
        place = np.clip(
            (self.count + 1) * np.nan_to_num(share) - 1, 0, np.maximum(self.count - 1, 0)
        )
        place = np.round(place, 9)  # so that a whole place gives exactly one draw
        below, above = (
            np.take_along_axis(self.ordered, f(place).astype(int)[:, :, None], 2)[:, :, 0]
            for f in (np.floor, np.ceil)
        )
        return below + (place % 1) * (above - below)

    def at_score(self, score: Floats) -> Floats:
        edge, _, slope = self._tail(np.sign(score))
        beyond = np.where(np.abs(score) > self._last_score + 1e-9, (score - edge) * slope, 0)
        return self.quantile(scipy.special.ndtr(score)) + beyond

    def sides(self, value: Floats) -> tuple[Integers, Integers]:
        """How many draws are at most this value, and how many at least."""
        value = value[:, :, None]
        return (self.values <= value).sum(axis=2), (self.values >= value).sum(axis=2)

    def score(self, value: Floats) -> Floats:
        at_most, at_least = self.sides(value)
        inside = scipy.special.ndtri(0.5 + (at_most - at_least) / (2 * self.count + 2))
        edge, last, slope = self._tail(np.sign(inside))
        outside = ((at_most == 0) | (at_least == 0)) & (slope > 0)
        return np.where(outside, edge + (value - last) / slope, inside)

    def _tail(self, side: Floats) -> tuple[Floats, Floats, Floats]:
        """The score and the value of the last draw on that side, and the slope past it."""
        edge = side * self._last_score
        last, inner = (self.quantile(scipy.special.ndtr(z)) for z in (edge, edge / 2))
        return edge, last, (last - inner) / (edge / 2)


@dataclass(frozen=True)
class Confidence:
    """The truth is taken to be distributed as the `candidates`, but for two adjustments.

    Their normal scores are multiplied by `stretch`, and then moved by `offset`.
    """

    candidates: Ranked
    offset: Floats
    stretch: Floats
    level: float
    joint: bool

    def ends(self) -> tuple[Floats, Floats]:
        """A joint band is the intervals, all widened by the factor that makes them hold at once."""
        low, middle, high = self._interval(self.offset, self.stretch)
        if not self.joint:
            return low, high
        factor = np.maximum(self._widenings.quantile(1 - self.level), 1)
        return middle - factor * (middle - low), middle + factor * (high - middle)

    def pvalue(self, null_value: float, tail: Any) -> Floats:
        null, count = np.full(self.offset.shape, null_value), self.candidates.count
        if self.joint:
            needed = _widening(null[:, :, None], *self._interval(self.offset, self.stretch))
            at_least = (self._widenings.values >= needed).sum(axis=2)
            return np.where(count > 0, (at_least + 1) / (self._widenings.count + 1), np.nan)
        below, above = self.candidates.sides(null)
        share = scipy.special.ndtr((self.candidates.score(null) - self.offset) / self.stretch)
        moved = np.clip((count + 1) * share - 0.5, 0, count)
        below, above = np.where(
            (self.offset == 0) & (self.stretch == 1), [below, above], [moved, count - moved]
        )
        return pvalues(above, below, count, tail)  # a high truth speaks for the upper tail

    def _interval(self, offset: Floats, stretch: Any) -> list[Floats]:
        z = scipy.special.ndtri(1 - self.level / 2) * stretch
        return [self.candidates.at_score(offset + side) for side in (-z, 0, z)]

    @cached_property
    def _widenings(self) -> Ranked:
        """For each draw, by how much the intervals must widen to hold it at every label."""
        needed = _widening(self.candidates.values, *self._interval(np.zeros(self.offset.shape), 1))
        return Ranked(np.fmax.reduce(needed, axis=1, keepdims=True))


def _widening(values: Floats, low: Floats, middle: Floats, high: Floats) -> Floats:
    gap = values - middle[:, :, None]
    half_width = np.where(gap > 0, (high - middle)[:, :, None], (low - middle)[:, :, None])
    return np.where(gap == 0, 0, np.abs(gap / half_width))
