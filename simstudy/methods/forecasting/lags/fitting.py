"""Regressors fitted to the lagged rows of a batch of series, with their scaling."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core.arrays import Causes, Floats, Integers
from simstudy.methods.forecasting.lags.regressors import (
    Predictor,
    fit_regressor,
    needs_positive_targets,
)
from simstudy.numerics.compiling import kernel

_CHUNK = 200_000  # numbers in the tables that are held at once


def train_models(
    regressor: Any, rows: Floats, examples: Integers, lags: int, horizon: int, scale: bool
) -> "LagModels":
    """Fit to the lagged rows that start at the points `examples`."""
    size = max(1, _CHUNK // (rows.shape[1] * (lags + horizon)))
    centre, spread = np.zeros((len(rows), 1)), np.ones((len(rows), 1))
    if scale and needs_positive_targets(regressor):
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        regressor = make_pipeline(StandardScaler(), regressor)
    elif scale:
        centre, spread = _scaling(rows, examples, lags)
    scaled, predictors = (rows - centre) / spread, []
    for start in range(0, len(rows), size):
        part = slice(start, start + size)
        features = _windows(scaled[part], examples, lags)
        targets = _windows(scaled[part], examples + lags, horizon)
        predictors.append(fit_regressor(regressor, features, targets, centre[part], spread[part]))
    return LagModels(lags, centre, spread, predictors, size)


def _scaling(rows: Floats, examples: Integers, lags: int) -> tuple[Floats, Floats]:
    """The mean and standard deviation of the features, from how often each point is one."""
    starts = np.bincount(examples, minlength=rows.shape[1]).cumsum()
    uses = starts - np.append(np.zeros(lags), starts[:-lags])
    used = np.flatnonzero(uses)
    first, weights = rows[:, used[:1]], uses[used] / uses.sum()
    values = rows.take(used, axis=1) - first  # so that a constant has a deviation of exactly 0
    mean = (values * weights).sum(axis=1, keepdims=True)
    deviation = np.sqrt((np.square(values - mean) * weights).sum(axis=1, keepdims=True))
    return first + mean, np.where(deviation > 0, deviation, 1)


def _windows(rows: Floats, starts: Integers, length: int) -> Floats:
    """A contiguous copy, of shape (rows, starts, length)."""
    windows = np.empty((len(rows), len(starts), length))
    _copy_windows(np.ascontiguousarray(rows), starts, windows)
    return windows


@kernel
def _copy_windows(rows: Floats, starts: Integers, windows: Floats) -> None:
    for row in range(len(rows)):
        for example, start in enumerate(starts):
            source, window = rows[row, start:], windows[row, example]
            for lag in range(len(window)):
                window[lag] = source[lag]


@dataclass(frozen=True)
class LagModels:
    """Each series' scaling and regressor. A predictor holds `size` consecutive series."""

    lags: int
    centre: Floats
    spread: Floats
    predictors: list[Predictor]
    size: int

    @property
    def failure(self) -> Causes:
        return np.concatenate([predictor.failure for predictor in self.predictors])

    def predict(self, rows: Floats, examples: Integers) -> Floats:
        """The targets of these lagged rows of each series: shape (rows, examples, horizon)."""
        scaled = self._scaled(rows)
        parts = [
            predictor.predict(_windows(scaled[part], examples, self.lags), slice(None))
            for predictor, part in self._parts()
        ]
        return np.concatenate(parts) * self.spread[:, None] + self.centre[:, None]

    def forecast(self, rows: Floats, blocks: int) -> Floats:
        """Each series' next `blocks` times `horizon` values."""
        recent = self._scaled(rows[:, -self.lags :])[:, None]
        parts = [
            np.concatenate(
                list(_feed_back(predictor, slice(None), recent[part], [0] * blocks)), axis=2
            )
            for predictor, part in self._parts()
        ]
        return np.concatenate(parts)[:, 0] * self.spread + self.centre

    def run(self, row: int, y: Floats, errors: Iterable[Floats]) -> Iterator[Floats]:
        """Futures of one series, a block of shape (paths, horizon) for each block of errors."""
        centre, spread, (chunk, at) = self.centre[row], self.spread[row], divmod(row, self.size)
        recent, shocks = (
            (y[None, None, -self.lags :] - centre) / spread,
            (e / spread for e in errors),
        )
        blocks = _feed_back(self.predictors[chunk], slice(at, at + 1), recent, shocks)
        return (block[0] * spread + centre for block in blocks)

    def _scaled(self, rows: Floats) -> Floats:
        return (rows - self.centre) / self.spread

    def _parts(self) -> Iterator[tuple[Predictor, slice]]:
        for chunk, predictor in enumerate(self.predictors):
            yield predictor, slice(chunk * self.size, (chunk + 1) * self.size)


def _feed_back(
    predictor: Predictor, rows: slice, recent: Floats, errors: Iterable[Any]
) -> Iterator[Floats]:
    """Predictions plus errors, each of shape (rows, paths, horizon), which become the next lags."""
    lags = recent.shape[2]
    for error in errors:
        block = predictor.predict(recent, rows) + error
        if recent.shape[1] < block.shape[1]:
            recent = recent.repeat(block.shape[1], axis=1)
        recent = np.concatenate([recent, block], axis=2)[:, :, -lags:]
        yield block
