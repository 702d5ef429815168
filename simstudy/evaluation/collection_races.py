"""A race on every series of a collection, and the ranking over them all."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simstudy.core import options
from simstudy.core.arrays import Floats
from simstudy.core.calendars import future_index
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.evaluation.backtests import one_replicate
from simstudy.evaluation.racing import Field, HorseRace, Kind, Rules
from simstudy.evaluation.scores import Score, as_loss, score_name, with_levels_for
from simstudy.methods.forecasting.base import Context
from simstudy.methods.forecasting.custom import cause_of
from simstudy.methods.forecasting.fits import guarded_forecast, named_columns
from simstudy.methods.forecasting.fitted_model import Levels, as_horizon, as_levels

_BATCH_ROWS, _BATCH_POINTS = 32, 100_000


@dataclass(frozen=True, repr=False, eq=False)
class CollectionResult:
    """The races on many series, as `race_collection` returns them. Printing it gives the ranking.

    Attributes
    ----------
    forecast : DataFrame
        A row for each series and step: `series`, `date` (or `h`), `mean` and the bounds.
    ranking : DataFrame
        A row for each forecaster, best first: its `rank`; its mean `score` and the standard error
        of that across series (`se`); how far it is `behind` the best, with the standard error of
        that paired difference (`behind_se`); and the share of series that it `won`.
    compared : int
        The number of series in the ranking: those on which all of its forecasters have a score.
    scores : DataFrame
        The score of each forecaster on each series, or NaN.
    series : DataFrame
        Each series' `points`, `period`, `seasons`, `winner`, `chosen` forecaster and `contenders`.
    failures : dict
        Why each of the other series has no forecast.

    Examples
    --------
    >>> from simstudy import evaluation, methods
    >>> result = evaluation.race_collection({"a": range(9), "b": [1]}, 2, [methods.Drift()])
    >>> result.forecast["mean"].tolist(), list(result.failures)
    ([9.0, 10.0], ['b'])
    """

    forecast: pd.DataFrame
    ranking: pd.DataFrame
    compared: int
    score: str
    scores: pd.DataFrame
    series: pd.DataFrame
    failures: dict[Hashable, str]

    def __repr__(self) -> str:
        return "\n".join(
            [
                f"Ranked by mean {self.score} over {self.compared:,} series",
                self.ranking.to_string(float_format="{:.4g}".format, index_names=False),
                f"Forecast: {len(self.series):,} series. Failed: {len(self.failures):,}.",
            ]
        )


class _Entry(NamedTuple):
    name: Hashable
    rows: Floats
    context: Context


class _Raced(NamedTuple):
    forecast: pd.DataFrame
    scores: dict[str, float]
    facts: dict[str, Any]


def race_collection(
    series: Mapping[Any, Any],
    h: int,
    forecasters: Field | None = None,
    *,
    period: int | None = None,
    split: Any = None,
    score: Score = "rmse",
    pooled_score: Score = "mase",
    level: Levels = (80, 95),
    log: bool = False,
    jobs: int | None = None,
    progress: Callable[[int], object] = lambda count: None,
) -> CollectionResult:
    """Give each series the race of `horse_race`, and rank the forecasters over all of them.

    A series that cannot be raced is reported, and spoils no other.

    Parameters
    ----------
    series : mapping
        Series of any lengths by name, as `read_collection` gives them.
    h, forecasters, period, split, score, level, log
        As in `horse_race`.
    pooled_score : str or function
        What is averaged over the series. It should not depend on their units.
    jobs : int, optional
        The number of threads: by default one for each core, or one for a field of your own.
    progress : function
        Called with a number of series as they finish.

    Returns
    -------
    CollectionResult

    Examples
    --------
    >>> from simstudy import evaluation, methods
    >>> series = {"a": [1, 2, 4, 5, 6, 8], "b": [90, 70, 60, 40, 30, 10, 0]}
    >>> field = [methods.Naive(), methods.Drift()]
    >>> evaluation.race_collection(series, 1, field).ranking["won"].to_dict()
    {'Drift': 1.0, 'Naive': 0.0}
    """
    from joblib import cpu_count

    if not isinstance(series, Mapping) or not (series or getattr(series, "failures", None)):
        raise OptionError("series must map names to series, and hold at least one.")
    levels = as_levels(level)
    needed = with_levels_for([score, pooled_score], levels)
    rules = Rules(as_horizon(h), forecasters, split, score, None, needed, log)
    if rules.needs_several:
        raise OptionError("race_collection races each series by itself: use horse_race for a VAR.")
    if jobs is None:  # a user's forecaster may not be safe in threads
        jobs = cpu_count() if forecasters is None else 1
    failures = dict(getattr(series, "failures", {}))
    batches = _batches(series, rules, period, failures)
    progress(len(series) - sum(len(entries) for _, entries in batches))
    raced: dict[Hashable, _Raced] = {}
    threads = ThreadPoolExecutor(options.whole_number("jobs", jobs, 1))
    try:
        for done in threads.map(lambda batch: _race(rules, pooled_score, levels, *batch), batches):
            failures |= {name: each for name, each in done.items() if isinstance(each, str)}
            raced |= {name: each for name, each in done.items() if isinstance(each, _Raced)}
            progress(len(done))
    finally:
        threads.shutdown(cancel_futures=True)
    if not raced:
        name, cause = next(iter(failures.items()))
        raise UnusableSeriesError(f"no series could be raced; {name}: {cause}")
    return _gathered(
        {name: raced[name] for name in series if name in raced}, pooled_score, failures
    )


def _batches(
    series: Mapping[Any, Any], rules: Rules, period: int | None, failures: dict[Hashable, str]
) -> list[tuple[Kind, list[_Entry]]]:
    """Series of one kind together, the longest first. The unusable ones go into `failures`."""
    races: dict[Kind, HorseRace] = {}
    alike = defaultdict(list)
    for name, y in series.items():
        try:
            kind = rules.kind_of(y, period)
            if kind not in races:
                races[kind] = rules.race(kind)
            alike[kind].append(_Entry(name, *one_replicate(races[kind], y, None)))
        except UnusableSeriesError as error:
            failures[name] = str(error)
    batches = []
    for kind, entries in sorted(alike.items(), reverse=True):
        size = 1 if races[kind].uses_dates else min(_BATCH_ROWS, _BATCH_POINTS // kind.n + 1)
        batches += [(kind, entries[at : at + size]) for at in range(0, len(entries), size)]
    return batches


def _race(
    rules: Rules, pooled: Score, levels: tuple[float, ...], kind: Kind, entries: list[_Entry]
) -> dict[Hashable, _Raced | str]:
    """Each series' results, or the cause of its failure."""
    rows, context = np.vstack([entry.rows for entry in entries]), _joined(entries)
    try:
        finish = rules.run(kind, rows, context)
        scores = np.column_stack([each.outcomes.score(pooled) for each in finish.trials.values()])
    except (OptionError, ImportError, MemoryError):
        raise
    except Exception as error:  # such as from a score of the user's own, on just one series
        if len(entries) == 1:
            return {entries[0].name: cause_of(error)}
        alone = (_race(rules, pooled, levels, kind, [entry]) for entry in entries)
        return {name: each for done in alone for name, each in done.items()}
    _, forecasts, failure = guarded_forecast(lambda: finish.fits, rows.shape, rules.h, levels)
    names, columns = list(finish.trials), named_columns(forecasts, levels)
    scores[np.isnan(finish.pvalues)] = np.nan

    def raced(row: int) -> _Raced:
        dates = future_index(entries[row].context.dates, rules.h)
        when = {"h" if isinstance(dates, pd.RangeIndex) else "date": dates}
        forecast = pd.DataFrame(when | {name: values[row] for name, values in columns.items()})
        facts = {
            "points": rows.shape[1],
            "period": kind.period,
            "seasons": ", ".join(f"{each:g}" for each in kind.seasons),
            "winner": names[finish.winner[row]],
            "chosen": names[finish.fits.winner[row]],
            "contenders": ", ".join(finish.contenders(row)),
        }
        return _Raced(forecast, dict(zip(names, scores[row], strict=True)), facts)

    return {entry.name: failure[row] or raced(row) for row, entry in enumerate(entries)}


def _joined(entries: list[_Entry]) -> Context:
    contexts = [entry.context for entry in entries]
    if len(contexts) == 1:
        return contexts[0]
    none = np.zeros(entries[0].rows.shape, dtype=bool)
    filled = np.vstack([none if each.filled is None else each.filled for each in contexts])
    rngs = [rng for context in contexts for rng in context.rngs or ()]
    return Context(rngs=rngs or None, filled=filled if filled.any() else None)


def _gathered(
    raced: dict[Hashable, _Raced], score: Score, failures: dict[Hashable, str]
) -> CollectionResult:
    names = pd.Index(list(raced), name="series", tupleize_cols=False)
    forecast = pd.concat([each.forecast for each in raced.values()], ignore_index=True)
    forecast.insert(0, "series", names.repeat(len(forecast) // len(names)))
    series = pd.DataFrame([each.facts for each in raced.values()], names)
    scores = pd.DataFrame([each.scores for each in raced.values()], names)
    # A forecaster that fails on most series would leave too few on which all can be compared.
    common = scores.loc[:, scores.count() >= max(scores.count().max() / 2, 1)].dropna()
    losses = common.apply(lambda values: as_loss(score, values)) if common.size else common
    order = losses.mean().dropna().sort_values(kind="stable")
    behind = losses.sub(losses[order.index[0]], axis=0) if len(order) else losses
    ranking = pd.DataFrame(
        {
            "rank": order.rank(method="min").astype(int),
            "score": common.mean(),
            "se": common.sem(),
            "behind": behind.mean(),
            "behind_se": behind.sem(),
            "won": series["winner"].value_counts(normalize=True),
        },
        order.index.rename("forecaster"),
    ).fillna({"won": 0})
    compared = len(common) if len(order) else 0
    return CollectionResult(
        forecast, ranking, compared, score_name(score), scores, series, failures
    )
