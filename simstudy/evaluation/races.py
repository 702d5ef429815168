"""Horse races: several forecasters backtested on the same folds and ranked against a benchmark."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simstudy.core import options
from simstudy.core.arrays import Floats, Integers, Outputs
from simstudy.core.calendars import unbroken_index
from simstudy.core.errors import OptionError, UnusableSeriesError, suggest
from simstudy.evaluation.backtests import BacktestResult
from simstudy.evaluation.candidates import Selector
from simstudy.evaluation.residuals import ResidualCheck, check_residuals
from simstudy.evaluation.scores import as_loss, one_series
from simstudy.evaluation.splits import ExpandingWindow
from simstudy.methods.base import only_row
from simstudy.methods.forecasting.base import FittedModel, Forecaster, Levels, as_horizon, as_levels
from simstudy.methods.forecasting.benchmarks import Drift, Naive, SeasonalNaive
from simstudy.methods.forecasting.custom import as_forecaster, name_of
from simstudy.methods.forecasting.trend_season import Mean, TrendSeason

_MOST_FOLDS = 20


@dataclass(frozen=True)
class HorseRace(Selector):
    """A forecaster that backtests `forecasters` on each series and forecasts with the winner.

    `forecasters` is a dict by name, or a list. `benchmark` names one of them, by default the first.
    All see the folds of `split`, and one that fails on any fold is not ranked. `score` ranks them:
    over all test points or, if not `pooled`, as the mean of the folds' scores. `period` and
    `lagged_rows` are as in `backtest`.

    Outputs: `winner`, its `score`, `beats_benchmark` (1 or 0, and NaN if the benchmark is not
    ranked), `unranked` (a count) and the vector `scores`.
    """

    forecasters: Mapping[str, Any] | Sequence[Any]
    _: KW_ONLY
    benchmark: str | None = None

    def candidates(self) -> dict[str, Forecaster]:
        named = _by_name(self.forecasters)
        benchmark = next(iter(named)) if self.benchmark is None else self.benchmark
        if not isinstance(benchmark, str) or benchmark not in named:
            raise OptionError(
                f"benchmark must name one of the forecasters, not {benchmark!r}. "
                f"{suggest(benchmark, named)}"
            )
        return {name: as_forecaster(named[name]) for name in (benchmark, *named)}

    def report(self, winner: Integers, scores: Floats) -> Outputs:
        names = pd.Index(list(self.candidates()), name="forecaster")
        return {
            "winner": names.to_numpy(dtype=object)[winner],
            "beats_benchmark": np.where(np.isnan(scores[:, 0]), np.nan, winner > 0),
            "unranked": np.isnan(scores).sum(axis=1),
            "scores": pd.DataFrame(scores, columns=names),
        }


def _by_name(forecasters: Any) -> dict[str, Any]:
    if not isinstance(forecasters, Mapping | list | tuple) or not forecasters:
        raise OptionError("forecasters must be a dict or a list, with at least one in it.")
    if isinstance(forecasters, Mapping):
        return {str(name): forecaster for name, forecaster in forecasters.items()}
    names = [name_of(forecaster) for forecaster in forecasters]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise OptionError(f"several forecasters are called {repeated[0]}: name them in a dict.")
    return dict(zip(names, forecasters, strict=True))


@dataclass(frozen=True, repr=False, eq=False)
class RaceResult:
    """The horse race on one series. Printing it gives the ranking, the failures and the winner.

    `ranking` has a row for each forecaster that worked on every fold, best first: its `rank`, its
    `score`, that score's standard deviation over folds (`fold_sd`), its ratio to the benchmark's
    (`relative`, below 1 is better), the share of folds on which it beat the benchmark
    (`folds_won`), and then every score. `failures` says why each of the others is not ranked.
    `model` is the winner fitted to the whole series, and `forecast` is its forecast.
    """

    winner: str
    benchmark: str
    score: str
    split: Any
    ranking: pd.DataFrame
    failures: dict[str, str]
    backtests: dict[str, BacktestResult]
    model: FittedModel
    forecast: pd.DataFrame
    period: int

    def check_residuals(self, lags: int | None = None) -> ResidualCheck:
        """The winner's residual check."""
        return check_residuals(self.model, lags=lags, period=self.period)

    def __repr__(self) -> str:
        table = self.ranking[["rank", "score", "fold_sd", "relative", "folds_won"]]
        return "\n".join(
            [
                f"Ranked by {self.score}, against {self.benchmark}, on {self.split}",
                table.to_string(float_format="{:.4g}".format, index_names=False),
                *(f"Not ranked: {name} ({cause})" for name, cause in self.failures.items()),
                f"Winner: {self.model.summary().splitlines()[0]}",
            ]
        )


def horse_race(
    y: ArrayLike,
    h: int,
    forecasters: Mapping[str, Any] | Sequence[Any] | None = None,
    *,
    period: int = 1,
    split: Any = None,
    score: str = "rmse",
    benchmark: str | None = None,
    level: Levels = (80, 95),
    progress: Callable[[str], object] = lambda name: None,
) -> RaceResult:
    """Backtest forecasters on one series, rank them, refit the winner and forecast `h` steps.

    `forecasters` is a dict by name or a list, by default `standard_forecasters(period)`.
    `benchmark` names one of them, by default the first. The default `split` is an expanding window
    of up to 20 folds of `h` steps, in the second half of the series. A forecaster that fails on
    any fold is reported and not ranked. `progress` is called with each name as its backtest ends.
    """
    rows, index, h, levels = one_series(y), unbroken_index(y), as_horizon(h), as_levels(level)
    period = options.whole_number("period", period, 1)
    race = HorseRace(
        standard_forecasters(period) if forecasters is None else forecasters,
        split=_standard_split(rows.shape[1], h) if split is None else split,
        score=score,
        benchmark=benchmark,
        period=period,
    )
    backtests = {}
    for name, trial in zip(race.candidates(), race.trials(rows, index, levels), strict=True):
        backtests[name] = BacktestResult(trial, index)
        progress(name)
    fits = race.choose(rows.copy(), index, [result.trial for result in backtests.values()], h)
    only_row({"failure": fits.failure})
    names, model = list(backtests), FittedModel(fits, rows[0].copy(), index)
    failures = {name: cause for name, cause in zip(names, fits.causes[0], strict=True) if cause}
    return RaceResult(
        winner=names[fits.winner[0]],
        benchmark=names[0],
        score=score,
        split=race.split,
        ranking=_ranking(backtests, score, failures),
        failures=failures,
        backtests=backtests,
        model=model,
        forecast=model.forecast(h, levels),
        period=period,
    )


def standard_forecasters(period: int = 1) -> dict[str, Forecaster]:
    """The benchmarks, regression on trend and season, and automatic ETS and ARIMA."""
    from simstudy.methods.forecasting.arima.model import ARIMA
    from simstudy.methods.forecasting.ets.model import ETS

    seasonal = {"seasonal naive": SeasonalNaive(period)} if period > 1 else {}
    return seasonal | {
        "naive": Naive(),
        "mean": Mean(),
        "drift": Drift(),
        "regression": TrendSeason(period=period),
        "ETS": ETS(period=period),
        "ARIMA": ARIMA(period=period),
    }


def _standard_split(n: int, h: int) -> ExpandingWindow:
    room = n // 2 - h  # how far the first origin may lie before the last
    if room < 0:
        shorter = f"a horizon of at most {n // 2}, " if n > 1 else ""
        raise UnusableSeriesError(
            f"a race {h} steps ahead needs at least {2 * h} points, and the series has {n}: use "
            f"{shorter}a longer series or a split of your own"
        )
    folds = min(_MOST_FOLDS, room + 1)
    return ExpandingWindow(horizon=h, folds=folds, step=max(1, min(h, room // max(folds - 1, 1))))


def _ranking(
    backtests: dict[str, BacktestResult], score: str, failures: dict[str, str]
) -> pd.DataFrame:
    scores = pd.DataFrame({name: result.scores for name, result in backtests.items()}).T
    by_fold = pd.DataFrame({name: result.by_fold[score] for name, result in backtests.items()})
    loss, fold_losses = (
        part.apply(lambda x: as_loss(score, x)) for part in (scores[score], by_fold)
    )
    benchmark = fold_losses.iloc[:, 0]
    comparable = fold_losses.notna().all() & benchmark.notna().all()
    table = pd.DataFrame(
        {
            "score": scores[score],
            "fold_sd": by_fold.std(skipna=False),
            "relative": loss / loss.iloc[0],
            "folds_won": fold_losses.lt(benchmark, axis=0).mean().where(comparable),
        }
    ).join(scores)
    loss = loss.drop(list(failures)).sort_values(kind="stable")
    table = table.loc[loss.index].rename_axis("forecaster")
    table.insert(0, "rank", loss.rank(method="min").astype(int))
    return table
