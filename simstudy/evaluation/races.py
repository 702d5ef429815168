"""The horse race on one series: forecasters backtested on the same folds, and ranked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from simstudy.core.phrases import joined
from simstudy.evaluation.backtests import BacktestResult, one_replicate
from simstudy.evaluation.racing import Field, Rules
from simstudy.evaluation.residuals import ResidualCheck, check_residuals
from simstudy.evaluation.scores import Score, as_loss, as_scores, score_name
from simstudy.methods.base import Seed
from simstudy.methods.failures import only_row
from simstudy.methods.forecasting.base import fitted_model
from simstudy.methods.forecasting.fitted_model import FittedModel, Levels, as_horizon, as_levels
from simstudy.methods.forecasting.future_values import extended
from simstudy.methods.shapes import is_pair


@dataclass(frozen=True, repr=False, eq=False)
class RaceResult:
    """The race on one series, as `horse_race` returns it. Printing it gives the ranking.

    Attributes
    ----------
    winner : str
        The forecaster with the best score.
    contenders : list of str
        Those that the backtest cannot tell from the best, at 95%, with the winner first.
    chosen : str
        The one that gives `model` and `forecast`. In the default field it is the combination,
        unless that is no contender, or the series is stationary about a line and its `seasons`.
        Otherwise it is the winner.
    model : FittedModel
        The chosen forecaster, fitted to the whole series.
    forecast : DataFrame
    ranking : DataFrame
        A row for each forecaster that worked on every fold, best first: its `rank`, its `score`,
        that score's standard deviation over folds (`fold_sd`), its ratio to the benchmark's
        (`relative`, below 1 is better), the share of folds on which it beat the benchmark
        (`folds_won`), the `pvalue` of its being the best, and then every score.
    failures : dict
        Why each of the others is not ranked.
    backtests : dict of BacktestResult
    seasons : tuple of float
        The periods that the default field's models had removed, as `find_seasons` gives them.

    Examples
    --------
    >>> from simstudy import evaluation, methods
    >>> y = [t + t % 2 / 10 for t in range(30)]
    >>> evaluation.horse_race(y, 2, [methods.Naive(), methods.Drift()]).contenders
    ['Drift']
    """

    winner: str
    contenders: list[str]
    chosen: str
    benchmark: str
    score: str
    split: Any
    ranking: pd.DataFrame
    failures: dict[str, str]
    backtests: dict[str, BacktestResult]
    model: FittedModel
    forecast: pd.DataFrame
    period: int
    seasons: tuple[float, ...] = ()

    @property
    def why_beaten(self) -> str | None:
        """Why a forecaster is no contender though one that scored worse is, if that happens."""
        order = list(self.ranking.index)
        last = self.contenders[-1]
        if not (beaten := [n for n in order[: order.index(last)] if n not in self.contenders]):
            return None
        verb, they = ("is", "it") if len(beaten) == 1 else ("are", "they")
        return (
            f"Although {last} scored worse, {joined(beaten)} {verb} clearly beaten and {last} is "
            f"not: {they} fell behind a rival steadily, trial after trial, while the results of "
            f"{last} swung too widely to rule it out."
        )

    def check_residuals(self, lags: int | None = None) -> ResidualCheck:
        """The residual check of `model`."""
        return check_residuals(self.model, lags=lags, period=self.period)

    def __repr__(self) -> str:
        table = self.ranking[["rank", "score", "fold_sd", "relative", "folds_won", "pvalue"]]
        return "\n".join(
            [
                f"Ranked by {self.score}, against {self.benchmark}, on {self.split}",
                table.to_string(float_format="{:.4g}".format, index_names=False),
                *(f"Not ranked: {name} ({cause})" for name, cause in self.failures.items()),
                f"Winner: {self.winner}",
                f"Cannot be told from the best, at 95%: {', '.join(self.contenders)}",
                *filter(None, [self.why_beaten]),
                f"Forecast by {self.chosen}: {self.model.summary().splitlines()[0]}",
            ]
        )


def horse_race(
    y: Any,
    h: int,
    forecasters: Field | None = None,
    *,
    period: int | None = None,
    split: Any = None,
    score: Score = "rmse",
    benchmark: str | None = None,
    level: Levels = (80, 95),
    log: bool = False,
    X_future: ArrayLike | None = None,
    rng: Seed = None,
    progress: Callable[[str], object] = lambda name: None,
) -> RaceResult:
    """Backtest forecasters on one series, rank them, and forecast `h` steps.

    A forecaster that fails on any fold is reported and not ranked. Values that are missing, or that
    `read_series` filled in, are not scored.

    Parameters
    ----------
    y : array-like, or the pair (y, X)
        Regressors reach the forecasters that ask for them. With a forecaster of several series in
        the field, such as `VAR`, it has shape (n, k), and the others forecast each column.
    h : int
        How many steps ahead.
    forecasters : dict or list, optional
        By default `standard_forecasters(period)`. These then stay at or above 0 on a series that is
        never negative, and is in whole numbers or holds zeros. If `find_seasons` finds a longer
        season, the models are fitted behind `Deseasonalize`.
    period : int, optional
        The number of points in a season: by default the one that `read_series` found, or else 1.
    split : splitter, optional
        By default an expanding window of up to 20 folds of `h` steps, in the series' second half.
        Beyond 1,000 points, the default field is estimated afresh at only some of them.
    score : str or function
        A name from `accuracy`, or a loss `f(actual, forecast)`.
    benchmark : str, optional
        The name of one of the forecasters, by default the first.
    level : float or list of float
        The intervals, in percent.
    log : bool
        Fit each forecaster to the logarithms. Scores and forecasts stay on the scale of `y`.
    X_future : array-like, optional
        The regressors' next `h` values.
    rng : Generator or int, optional
        For forecasters that ask for one. By default it is seeded from the data.
    progress : function
        Called with each name as its backtest ends.

    Returns
    -------
    RaceResult

    Examples
    --------
    >>> from simstudy import evaluation, methods
    >>> y = [1, 2, 4, 5, 6, 8, 9, 10]
    >>> race = evaluation.horse_race(y, 1, [methods.Naive(), methods.Drift()])
    >>> race.winner, race.forecast["mean"].round(1).tolist()
    ('Drift', [11.3])
    """
    rules = Rules(as_horizon(h), forecasters, split, score, benchmark, as_levels(level), log)
    series = y[0] if is_pair(y) else y
    kind = rules.kind_of(series, period)
    race = rules.race(kind)
    if is_pair(y) and "pair" not in race.takes:
        y, X_future = series, None
    rows, context = one_replicate(race, y, rng)
    extended(context.X, X_future, rules.h)  # refuses before the work is done
    finish = rules.run(kind, rows, context, progress)
    only_row({"failure": finish.fits.failure})
    names, (group,) = list(finish.trials), finish.fits.groups
    backtests = {
        name: BacktestResult(trial, context.dates, as_scores([score]), getattr(y, "columns", None))
        for name, trial in finish.trials.items()
    }
    failures = {name: why for name, why in zip(names, finish.fits.causes[0], strict=True) if why}
    model = fitted_model(group.fits, rows, context, y)
    return RaceResult(
        winner=names[finish.winner[0]],
        contenders=finish.contenders(0),
        chosen=group.name,
        benchmark=names[0],
        score=score_name(score),
        split=race.split,
        ranking=_ranking(backtests, score, pd.Series(finish.pvalues[0], names)),
        failures=failures,
        backtests=backtests,
        model=model,
        forecast=model.forecast(h, rules.levels, X_future=X_future),
        period=kind.period,
        seasons=kind.seasons,
    )


def _ranking(
    backtests: dict[str, BacktestResult], score: Score, pvalues: pd.Series
) -> pd.DataFrame:
    name = score_name(score)
    scores = pd.DataFrame({who: result.scores for who, result in backtests.items()}).T
    by_fold = pd.DataFrame({who: result.by_fold[name] for who, result in backtests.items()})
    loss, fold_losses = (
        part.apply(lambda x: as_loss(score, x)) for part in (scores[name], by_fold)
    )
    benchmark = fold_losses.iloc[:, 0]
    comparable = fold_losses.notna().all() & benchmark.notna().all()
    table = pd.DataFrame(
        {
            "score": scores[name],
            "fold_sd": by_fold.std(skipna=False),
            "relative": loss / loss.iloc[0],
            "folds_won": fold_losses.lt(benchmark, axis=0).mean().where(comparable),
            "pvalue": pvalues,
        }
    )
    table = table.join(scores.drop(columns=table.columns, errors="ignore"))
    loss = loss[pvalues.notna()].sort_values(kind="stable")
    table = table.loc[loss.index].rename_axis("forecaster")
    table.insert(0, "rank", loss.rank(method="min").astype(int))
    return table
