"""Running forecasters from the origins of folds, with as many in each call as will go."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core import options
from simstudy.core.arrays import Causes, Floats, Integers
from simstudy.core.errors import UnusableSeriesError
from simstudy.evaluation.folds import Fold, check_split, folds_of, leaves_holes, positions
from simstudy.evaluation.idle_regressors import fit_fold
from simstudy.evaluation.lagged_rows import on_lagged_rows, required_shape
from simstudy.evaluation.scores import NaiveErrors, Outcomes
from simstudy.evaluation.trials import Trial, real_values, require_few_enough
from simstudy.evaluation.updating import updated_forecasts
from simstudy.methods.failures import gaps, require_length, worked
from simstudy.methods.forecasting.base import Context, Forecaster
from simstudy.methods.forecasting.combination import Combination
from simstudy.methods.forecasting.fits import Fits, Forecasts, blank_forecasts, guarded_forecast

_CHUNK = 4_000_000  # points in the training windows that are stacked for one call
_TIME_AXES = (1, 2, 2)  # of a forecast's mean and bounds


def run_trials(
    forecasters: Sequence[Forecaster],
    rows: Floats,
    context: Context,
    split: Any,
    levels: tuple[float, ...],
    period: int,
    lagged_rows: bool = False,
) -> Iterator[Trial]:
    """Each forecaster's trial, all on the same test points."""
    if not (lagged_rows or leaves_holes(split)):
        folds = folds_of(split, rows.shape[1])
        if all(fold.chronological for fold in folds):
            refit = int(getattr(split, "refit", 1)) or len(folds)
            run = _from_origins(rows, context, folds, refit, levels, period)
            return _sharing_members(forecasters, run)
    lags, horizon = required_shape(forecasters, split, lagged_rows)
    if rows.ndim == 3:
        raise UnusableSeriesError("lagged rows are those of one series, and the data have several")
    require_length(rows, lags + horizon + 1, f"a regression from {lags} lags to {horizon} steps")
    every_row = np.arange(lags, rows.shape[1] - horizon + 1)
    return on_lagged_rows(forecasters, rows, context, every_row, split, levels, period)


def check_trials(forecasters: Sequence[Forecaster], split: Any, lagged_rows: bool) -> None:
    """Refuse what can be seen to be impossible before there are any data."""
    check_split(split)
    options.one_of("lagged_rows", lagged_rows, (True, False))
    if lagged_rows or leaves_holes(split):
        required_shape(forecasters, split, lagged_rows)


def _sharing_members(
    forecasters: Sequence[Forecaster], run: Callable[[Forecaster], Trial]
) -> Iterator[Trial]:
    """A combination is not fitted itself, as its members may well be in the field too."""
    combinations = [each for each in forecasters if isinstance(each, Combination)]
    members = {id(member) for each in combinations for member in each.forecasters}
    kept: dict[int, Trial] = {}

    def trial_of(forecaster: Forecaster) -> Trial:
        if id(forecaster) in kept:
            return kept[id(forecaster)]
        if isinstance(forecaster, Combination):
            parts = [trial_of(member) for member in forecaster.members()]
            forecasts = forecaster.combine(part.outcomes.forecasts for part in parts)
            failures = forecaster.first_failure([part.failures for part in parts])
            outcomes = replace(parts[0].outcomes, forecasts=forecasts)
            trial = replace(parts[0], outcomes=outcomes, failures=failures)
        else:
            trial = run(forecaster)
        if id(forecaster) in members:
            kept[id(forecaster)] = trial
        return trial

    return map(trial_of, forecasters)


def _from_origins(
    rows: Floats,
    context: Context,
    folds: list[Fold],
    refit: int,
    levels: tuple[float, ...],
    period: int,
) -> Callable[[Forecaster], Trial]:
    """Each fold forecasts its test points from the end of its training stretch."""
    sizes = [len(fold.test) for fold in folds]
    require_few_enough(sum(sizes) * rows[0, 0].size)
    first_point = np.cumsum([0, *sizes])
    number = np.repeat(np.arange(len(folds)), sizes)
    position = np.concatenate([positions(fold.test) for fold in folds])
    h = position - np.array([fold.train[-1] for fold in folds])[number]
    real, holes = real_values(rows, context), gaps(rows)
    naive = NaiveErrors(real, period, [fold.train for fold in folds], number)
    may_update = refit == 1 and len(folds) > 1 and not levels and context.filled is None

    def run(forecaster: Forecaster) -> Trial:
        forecasts = blank_forecasts(len(rows), len(levels), len(position), *rows.shape[2:])
        failures = np.full((len(rows), len(folds)), None)
        refused = forecaster.unusable((rows,))
        to_fit = worked(refused)
        failures[~to_fit] = refused[~to_fit, None]
        if (
            may_update
            and (means := updated_forecasts(forecaster, rows, context.X, folds)) is not None
        ):
            done = worked(holes) & np.isfinite(means).reshape(len(rows), -1).all(axis=1)
            forecasts.mean[done], to_fit[done] = means[done], False
        able = np.flatnonzero(to_fit)
        made = _forecast_folds(forecaster, rows[able], context.of(able), folds, refit, levels)
        for numbers, parts, failure in made if len(able) else ():
            size = sizes[numbers[0]]
            points = first_point[numbers, None] + np.arange(size)
            for whole, part, time in zip(forecasts, parts, _TIME_AXES, strict=True):
                tested = part.swapaxes(1, time)[:, -size:]
                by_fold = tested.reshape(len(able), len(numbers), *tested.shape[1:])
                whole.swapaxes(1, time)[able[:, None, None], points] = by_fold
            failures[able[:, None], numbers] = failure.reshape(len(able), -1)
        outcomes = Outcomes.of(real.take(position, axis=1), forecasts, levels, naive)
        fold, steps, place = map(outcomes.of_points, (number + 1, h, position))
        return Trial(outcomes, fold, steps, place, failures)

    return run


def _forecast_folds(
    forecaster: Forecaster,
    rows: Floats,
    context: Context,
    folds: list[Fold],
    refit: int,
    levels: tuple[float, ...],
) -> Iterator[tuple[Integers, Forecasts, Causes]]:
    """The numbers of some folds, with their forecasts: a row for each series and fold."""
    X = context.X if "pair" in forecaster.takes else None
    dates = pd.RangeIndex(rows.shape[1]) if context.dates is None else context.dates
    # Folds differ in their dates, and must draw from a series' generator in one fixed order.
    singly = forecaster.uses_dates or forecaster.random

    def forecast(
        fit: Callable[[Floats], Fits], starts: Integers, length: int, steps: int
    ) -> tuple[Fits | None, Forecasts, Causes]:
        seen, known = _training(rows, context, starts, length), _stacked(X, starts, length + steps)
        return guarded_forecast(lambda: fit(seen).with_regressors(known), seen.shape, steps, levels)

    for shape, firsts in _alike(folds, refit).items():
        per_call = 1 if singly else max(1, _CHUNK // (rows[:, 0].size * shape[-1][0]))
        for at in range(0, len(firsts), per_call):
            numbers = np.array(firsts[at : at + per_call])
            starts = np.array([folds[number].train[0] for number in numbers])
            length, steps, _ = shape[0]
            window = Context(
                dates[starts[0] : starts[0] + length] if singly else None,
                _stacked(X, starts, length),
                context.rngs if singly else None,
                _stacked(context.filled, starts, length),
            )
            fit = partial(fit_fold, forecaster, context=window)
            fits, forecasts, failure = forecast(fit, starts, length, steps)
            yield numbers, forecasts, failure
            for later, (length, steps, _) in enumerate(shape[1:], 1):
                if fits is None:
                    blank = blank_forecasts(len(failure), len(levels), steps, *rows.shape[2:])
                    yield numbers + later, blank, failure
                else:
                    extend = fits.with_regressors(_stacked(X, starts, length + steps)).apply
                    yield numbers + later, *forecast(extend, starts, length, steps)[1:]


def _alike(folds: list[Fold], refit: int) -> dict[tuple[tuple[int, int, int], ...], list[int]]:
    """The folds at which models are estimated, grouped by the shape of the work that follows.

    A shape has the length seen, the steps ahead and the test size of each fold until the next fit.
    """
    groups = defaultdict(list)
    for first in range(0, len(folds), refit):
        start = folds[first].train[0]
        shape = tuple(
            (int(train[-1] + 1 - start), int(test[-1] - train[-1]), len(test))
            for train, test in folds[first : first + refit]
        )
        groups[shape].append(first)
    return groups


def _training(rows: Floats, context: Context, starts: Integers, length: int) -> Floats:
    """A value filled in at a window's end points to the next real one, so the last is repeated."""
    windows, filled = (_stacked(each, starts, length) for each in (rows, context.filled))
    if filled is None:
        return windows
    last_real = length - 1 - filled[:, ::-1].argmin(axis=1)
    points = np.minimum(np.arange(length), last_real[:, None])
    return windows[np.arange(len(windows))[:, None], points]


def _stacked(values: Any, starts: Integers, length: int) -> Any:
    if values is None:
        return None
    windows = values.take(starts[:, None] + np.arange(length), axis=1)
    return windows.reshape(-1, length, *values.shape[2:])
