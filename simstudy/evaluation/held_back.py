"""Scoring forecasts, in a study, against the future that the process held back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core import options
from simstudy.core.arrays import Causes, Outputs
from simstudy.core.errors import StudyError
from simstudy.core.protocol import Scored, params_in
from simstudy.evaluation.backtests import labelled_scores
from simstudy.evaluation.scores import Outcomes, as_names, levels_for, naive_error
from simstudy.evaluation.trials import blank_forecasts, guarded_forecast
from simstudy.methods.base import as_rows, gaps, spread, worked
from simstudy.methods.forecasting.base import Forecasts, as_horizon
from simstudy.methods.forecasting.custom import as_forecaster

_USUAL_SCORES = ("me", "mse", "mae", "mase", "coverage_80", "coverage_95")


def against_future(
    forecaster: Any, h: int, *, scores: Sequence[str] = _USUAL_SCORES, period: int = 1
) -> Scored:
    """A method that forecasts `h` steps and is scored on the future from `dgp.with_future`.

    For each of `scores` (see `accuracy`) the outputs are `mae`, over the `h` steps, and the vector
    `mae_by_h`. One point has no RMSE or R², so those two have no vector. The forecaster's own
    outputs are kept too. `period` is the lag of the naive forecast that scales MASE.
    """
    if not params_in([forecaster, h, scores, period]):
        as_forecaster(forecaster), as_horizon(h), as_names(scores)
        options.whole_number("period", period, 1)
    return Scored(_Forecast(forecaster, h, scores), _Score(scores, period))


class _Made(NamedTuple):
    forecasts: Forecasts
    outputs: Outputs
    failure: Causes


@dataclass(frozen=True)
class _Forecast:
    forecaster: Any
    h: int
    scores: Sequence[str]
    batched: ClassVar[bool] = True

    def __call__(self, y: ArrayLike) -> _Made:
        rows, h, levels = as_rows(y)[0], as_horizon(self.h), levels_for(as_names(self.scores))
        failure = gaps(rows)
        if not (usable := worked(failure)).any():
            return _Made(blank_forecasts(len(rows), len(levels), h), {}, failure)
        fit = partial(as_forecaster(self.forecaster).fit_rows, rows[usable])
        fits, forecasts, failure[usable] = guarded_forecast(fit, int(usable.sum()), h, levels)
        own = {} if fits is None else fits.outputs()
        outputs = {name: spread(values, usable) for name, values in own.items()}
        return _Made(Forecasts(*(spread(part, usable) for part in forecasts)), outputs, failure)


@dataclass(frozen=True)
class _Score:
    scores: Sequence[str]
    period: int
    batched: ClassVar[bool] = True

    def __call__(self, made: _Made, truth: Mapping[str, Any], data: ArrayLike) -> Outputs:
        h, names = made.forecasts.mean.shape[1], as_names(self.scores)
        future = as_rows(truth["future"])[0][:, :h] if "future" in truth else np.empty((0, 0))
        if future.shape[1] < h:
            raise StudyError(
                f"the process holds back {future.shape[1]} points, and {h} are forecast: use "
                f"dgp.with_future(process, {h})."
            )
        past, period = as_rows(data)[0], options.whole_number("period", self.period, 1)
        scale = naive_error(past, period, [range(past.shape[1])])
        outcomes = Outcomes(future, made.forecasts, levels_for(names), scale)
        outputs = dict(made.outputs)
        for name in names:
            outputs[name] = outcomes.score(name)
            if name not in ("rmse", "r2"):
                outputs[f"{name}_by_h"] = labelled_scores(outcomes, name, np.arange(1, h + 1), "h")
        failure, holes = made.failure.copy(), gaps(future)
        broken = worked(failure) & ~worked(holes)
        failure[broken] = "in the held-back future, " + holes[broken]
        return outputs | {"failure": failure}
