"""Running a race on a batch of series: its field, its winners and the models to trust."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simstudy.core import options
from simstudy.core.arrays import Floats, Integers, Outputs
from simstudy.core.calendars import observed, period_of
from simstudy.core.errors import OptionError, UnusableSeriesError, suggest
from simstudy.core.protocol import Param
from simstudy.evaluation import contenders
from simstudy.evaluation.folds import folds_of
from simstudy.evaluation.one_forecast import one_series
from simstudy.evaluation.scores import Score
from simstudy.evaluation.seasons import find_seasons, is_steady
from simstudy.evaluation.selectors import SelectedFits, Selector
from simstudy.evaluation.standard import COMBINATION, standard_field, standard_split
from simstudy.evaluation.trials import Trial, real_values
from simstudy.methods.failures import worked
from simstudy.methods.forecasting.base import Context, Forecaster
from simstudy.methods.forecasting.custom import as_forecaster, name_of
from simstudy.methods.shapes import as_several
from simstudy.methods.transforms.deseasonalize import Deseasonalize
from simstudy.methods.transforms.floor import FloorAtZero, stops_at_zero
from simstudy.methods.transforms.powers import Log

Field = Mapping[str, Any] | Sequence[Any]


@dataclass(frozen=True)
class HorseRace(Selector):
    """A forecaster that backtests `forecasters` on each series and forecasts with the winner.

    Parameters
    ----------
    forecasters : dict or list
        All see the same folds, and one that fails on any fold is not ranked.
    benchmark : str, optional
        The name of one of them, by default the first. It wins ties.
    split : splitter
    score : str or function
        What ranks them: a name from `accuracy`, or a loss `f(actual, forecast)`.
    pooled : bool
        Score all test points together, or else take the mean of the folds' scores.
    period, lagged_rows
        As in `Backtest`.

    Returns
    -------
    winner : str
    score : float
        The winner's.
    beats_benchmark : float
        1 or 0, and NaN if the benchmark is not ranked.
    unranked : int
    scores : Series
        For each forecaster.

    Examples
    --------
    >>> from simstudy import evaluation, methods
    >>> race = evaluation.HorseRace([methods.Naive(), methods.Drift()], split=evaluation.HoldOut(2))
    >>> race([1, 2, 4, 5, 6, 8])["winner"]
    'Drift'
    """

    forecasters: Field
    _: KW_ONLY
    benchmark: str | None = None

    def held(self) -> Sequence[Any]:
        given = self.forecasters
        return [] if isinstance(given, Param) else list(_by_name(given).values())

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


class Kind(NamedTuple):
    """What settles a series' field and folds. Series of one kind can be raced as a batch.

    A `steady` series is stationary noise about a line and its long `seasons`.
    """

    n: int
    period: int
    floored: bool
    seasons: tuple[float, ...] = ()
    steady: bool = False


class Finish(NamedTuple):
    """`fits` holds each row's chosen model. `pvalues` has shape (rows, forecasters)."""

    trials: dict[str, Trial]
    fits: SelectedFits
    winner: Integers
    pvalues: Floats

    def contenders(self, row: int) -> list[str]:
        """Best first."""
        losses = self.fits.selector.losses(self.fits.scores[row], self.fits.causes[row])
        names, order = list(self.trials), np.argsort(losses, kind="stable")
        return [names[each] for each in order if self.pvalues[row, each] >= contenders.LEVEL]


@dataclass(frozen=True)
class Rules:
    """The options of a race that are the same for every series. None means the standard one."""

    h: int
    forecasters: Field | None
    split: Any
    score: Score
    benchmark: str | None
    levels: tuple[float, ...]
    log: bool

    def __post_init__(self) -> None:
        options.one_of("log", self.log, (True, False))

    @property
    def needs_several(self) -> bool:
        field = () if self.forecasters is None else _by_name(self.forecasters).values()
        return any("series" not in as_forecaster(each).takes for each in field)

    def kind_of(self, series: Any, period: int | None) -> Kind:
        real = observed(series)
        y = (as_several(real)[0] if self.needs_several else one_series(real, with_gaps=True))[0]
        if self.log and (y <= 0).any():
            raise UnusableSeriesError(
                f"a race on logarithms needs values above zero, and the series has {np.nanmin(y):g}"
            )
        if self.forecasters is not None:
            return Kind(len(y), period_of(series, period), False)
        modelled = np.log(series) if self.log else series
        seasons = find_seasons(modelled, period)
        if seasons and self.split is not None:
            shortest = min(len(fold.train) for fold in folds_of(self.split, len(y)))
            seasons = seasons if shortest >= Deseasonalize(seasons).fewest_points else ()
        steady = bool(seasons) and is_steady(modelled, seasons)
        return Kind(len(y), period_of(series, period), stops_at_zero(y), seasons, steady)

    def race(self, kind: Kind) -> HorseRace:
        def wrap(forecaster: Any) -> Any:
            if self.log:
                return Log().then(as_forecaster(forecaster))
            return FloorAtZero().then(forecaster) if kind.floored else forecaster

        if self.forecasters is None:
            field = standard_field(kind.period, wrap, kind.seasons)
        else:
            field = {name: wrap(each) for name, each in _by_name(self.forecasters).items()}
        split = self.split
        if split is None:  # a forecaster of the user's may be unable to go on without a new fit
            split = standard_split(kind.n, self.h, may_reuse_fits=self.forecasters is None)
        return HorseRace(
            field, split=split, score=self.score, benchmark=self.benchmark, period=kind.period
        )

    def run(
        self,
        kind: Kind,
        rows: Floats,
        context: Context,
        progress: Callable[[str], object] = lambda name: None,
    ) -> Finish:
        race, trials = self.race(kind), {}
        made = race.trials(rows, context, self.levels)
        for name, trial in zip(race.candidates(), made, strict=True):
            trials[name] = trial
            progress(name)
        scores, causes = race.judge(trials.values())
        real = real_values(rows, context)
        unmet = contenders.unmet_surprise(real, list(trials.values()), kind.period)
        by_fold = [contenders.fold_losses(each, self.score, unmet) for each in trials.values()]
        fold_losses = np.stack(by_fold, axis=2)
        overlap = contenders.Overlap(trial)
        # Its members carry the latest noise forward, which is wrong far ahead on a steady series.
        favoured = self.forecasters is None and not kind.steady
        usual = np.array([favoured and name == COMBINATION for name in trials])

        def tested(row: int) -> Floats:
            losses = race.losses(scores[row], causes[row])
            own, moved = fold_losses[:, row]
            return contenders.pvalues(losses, own, moved, overlap, usual)

        # The lowest score is often luck, so the combination stands unless it is clearly beaten.
        pvalues, ranked = np.array([tested(row) for row in range(len(rows))]), worked(causes)
        preferred = usual & (pvalues >= contenders.LEVEL)
        fits = race.choose(rows, context, scores, causes, self.h, preferred)
        for row in np.flatnonzero((worked(causes) != ranked).any(axis=1)):  # a refit failed
            pvalues[row] = tested(int(row))
        return Finish(trials, fits, race.losses(scores, causes).argmin(axis=1), pvalues)
