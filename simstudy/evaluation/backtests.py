"""Backtests and cross-validation, of one series from Python or of many in a study."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simstudy.core import options
from simstudy.core.arrays import Floats, Integers, Outputs
from simstudy.core.calendars import unbroken_index
from simstudy.core.errors import UnusableSeriesError
from simstudy.evaluation.folds import check_trials, run_trials
from simstudy.evaluation.scores import (
    POINT_SCORES,
    Outcomes,
    as_names,
    levels_for,
    one_series,
    score_names,
)
from simstudy.evaluation.trials import Trial
from simstudy.methods.base import Method, worked
from simstudy.methods.forecasting.base import Levels, as_levels, named_columns
from simstudy.methods.forecasting.custom import as_forecaster


@dataclass(frozen=True)
class Backtest(Method):
    """A backtest as a method in a study. See `backtest` for the options, `accuracy` for scores.

    For each of `scores`, such as "mae" or "coverage_95", the outputs are `mae` (over all test
    points), `mae_sd` (its standard deviation over folds), and the vectors `mae_by_h` and
    `mae_by_fold`. A series fails if any of its folds does.
    """

    forecaster: Any
    split: Any
    _: KW_ONLY
    scores: Sequence[str] = POINT_SCORES
    period: int = 1
    lagged_rows: bool = False

    def check_options(self) -> None:
        check_trials([as_forecaster(self.forecaster)], self.split, self.lagged_rows)
        as_names(self.scores)
        options.whole_number("period", self.period, 1)

    def compute(self, rows: Floats) -> Outputs:
        names, forecaster = as_names(self.scores), as_forecaster(self.forecaster)
        (trial,) = run_trials(
            [forecaster], rows, self.split, levels_for(names), int(self.period), self.lagged_rows
        )
        outputs: Outputs = {}
        for name in names:
            by_fold = labelled_scores(trial.outcomes, name, trial.fold, "fold")
            outputs[name] = trial.outcomes.score(name)
            outputs[f"{name}_sd"] = _deviation(by_fold.to_numpy())
            outputs[f"{name}_by_h"] = labelled_scores(trial.outcomes, name, trial.h, "h")
            outputs[f"{name}_by_fold"] = by_fold
        return outputs | {"failure": trial.failure}


def labelled_scores(outcomes: Outcomes, name: str, labels: Integers, label: str) -> pd.DataFrame:
    columns = pd.Index(np.unique(labels), name=label)
    return pd.DataFrame(outcomes.score_by(name, labels), columns=columns)


def _deviation(by_fold: Floats) -> Floats:
    if by_fold.shape[1] == 1:
        return np.full(len(by_fold), np.nan)
    return np.ascontiguousarray(by_fold).std(axis=1, ddof=1)


@dataclass(frozen=True, repr=False, eq=False)
class BacktestResult:
    """The backtest of one series. Printing it gives the summary and any failures."""

    trial: Trial
    index: pd.Index | None

    @property
    def scores(self) -> pd.Series:
        """Each score over all test points. If a fold failed they are NaN."""
        return pd.Series({name: self.trial.outcomes.score(name)[0] for name in self._names})

    @property
    def by_fold(self) -> pd.DataFrame:
        """Each score for each fold."""
        return self._by(self.trial.fold, "fold")

    @property
    def by_horizon(self) -> pd.DataFrame:
        """Each score for each number of steps ahead."""
        return self._by(self.trial.h, "h")

    @property
    def failures(self) -> dict[int, str]:
        """The cause for each fold that failed."""
        return {fold: cause for fold, cause in enumerate(self.trial.failures[0], 1) if cause}

    @property
    def forecasts(self) -> pd.DataFrame:
        """Every forecast beside the actual value. `origin` is the last point that it saw."""
        trial, outcomes = self.trial, self.trial.outcomes
        origin, time = trial.position - trial.h, trial.position
        if self.index is not None:
            origin, time = self.index[origin], self.index[time]
        columns = {"actual": outcomes.actual} | named_columns(outcomes.forecasts, outcomes.levels)
        labels = {"fold": trial.fold, "origin": origin, "time": time, "h": trial.h}
        return pd.DataFrame(labels | {name: values[0] for name, values in columns.items()})

    def summary(self) -> pd.DataFrame:
        """Each score, its spread over folds, and at how many test points it is undefined."""
        by_fold, terms = self.by_fold, self.trial.outcomes.terms
        return pd.DataFrame(
            {
                "score": self.scores,
                "fold_mean": by_fold.mean(skipna=False),
                "fold_sd": by_fold.std(skipna=False),
                "fold_min": by_fold.min(skipna=False),
                "fold_max": by_fold.max(skipna=False),
                "undefined": {name: int(np.isnan(terms(name)).sum()) for name in self._names},
            }
        )

    def __repr__(self) -> str:
        failures = [f"Fold {fold} failed: {cause}" for fold, cause in self.failures.items()]
        return "\n".join([self.summary().to_string(float_format="{:.4g}".format), *failures])

    @property
    def _names(self) -> list[str]:
        return score_names(self.trial.outcomes.levels)

    def _by(self, labels: Integers, label: str) -> pd.DataFrame:
        scores = {name: self.trial.outcomes.score_by(name, labels)[0] for name in self._names}
        return pd.DataFrame(scores, index=pd.Index(np.unique(labels), name=label))


def backtest(
    forecaster: Any,
    y: ArrayLike,
    split: Any,
    *,
    level: Levels = (80, 95),
    period: int = 1,
    lagged_rows: bool = False,
) -> BacktestResult:
    """Fit a forecaster to each fold's training points alone, and score it on the test points.

    `period` is the lag of the naive forecast that scales MASE. A split that leaves holes, such as
    `KFold`, divides the lagged rows of a `LagRegression`, which may be tuned or transformed: each
    test row is forecast from its own true lags, without intervals. `lagged_rows=True` does that
    with a chronological split too, and then drops the training rows whose targets reach into the
    test targets.
    """
    rows, period = one_series(y), options.whole_number("period", period, 1)
    index, forecasters = unbroken_index(y), [as_forecaster(forecaster)]
    (trial,) = run_trials(forecasters, rows, split, as_levels(level), period, lagged_rows, index)
    if not worked(trial.failures).any():
        raise UnusableSeriesError(f"every fold failed; {trial.failure[0]}")
    return BacktestResult(trial, index)
