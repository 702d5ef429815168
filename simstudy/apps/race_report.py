"""Racing the standard forecasters on a series, and saying what it shows in plain words."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pandas as pd

from simstudy.apps.destination import Folder
from simstudy.apps.pictures import saved
from simstudy.apps.prose import Account, amount, extent
from simstudy.apps.race_figures import errors_by_horizon, score_label
from simstudy.core.errors import UnusableSeriesError
from simstudy.core.phrases import counted
from simstudy.core.spacing import label
from simstudy.evaluation.outlook import plot_forecast
from simstudy.evaluation.races import RaceResult, horse_race
from simstudy.evaluation.seasons import season_names
from simstudy.evaluation.standard import COMBINATION, standard_forecasters
from simstudy.reporting.figures.style import number_format, styled
from simstudy.reporting.html.page import MOST_ROWS, Cell, Listing, cell, render
from simstudy.runner.scheduling.progress import Progress


def run_race(
    y: pd.Series, file: str, horizon: int, folder: Folder, score: str, log: bool
) -> Account:
    if y.nunique() == 1:
        raise UnusableSeriesError(f"the series is constant at {y.max():g}: nothing to race on.")
    with counting(len(standard_forecasters(y.attrs["period"])), "forecasters") as advance:
        race = horse_race(y, horizon, score=score, log=log, progress=lambda _: advance(1))
    forecast = race.forecast
    if not isinstance(forecast.index, pd.DatetimeIndex):
        forecast = forecast.set_axis((y.index[-1] + forecast.index).rename("point"))
    folder.write_table("forecast.csv", forecast.reset_index())
    folder.write_table("ranking.csv", race.ranking.reset_index())
    with styled():
        outlook = plot_forecast(race.model, horizon, paths=0)
    outlook.axes[0].yaxis.set_major_formatter(number_format())
    pictures = {
        "forecast": saved(
            folder,
            "forecast",
            outlook,
            "If the model is right, each value has an 80% chance of falling in the darker band, "
            "and 95% in the wider one.",
        ),
        "errors": saved(
            folder,
            "errors",
            errors_by_horizon(race, y.attrs["unit"]),
            "The best four are in colour.",
        ),
    }
    notes = [*y.attrs["notes"], *(f"Not ranked: {n} ({why})." for n, why in race.failures.items())]
    notes += filter(None, [race.why_beaten])
    try:
        check = race.check_residuals()
    except UnusableSeriesError as error:
        residuals = f"The model's residuals cannot be checked: {error}."
    else:
        meaning = (
            "a pattern that it did not use, so there may be a better model"
            if check.ljung_box["reject"]
            else "no pattern that it failed to use"
        )
        residuals = f"The model's residuals (its one-step errors) show {meaning}. {check.verdict}"
        with styled():
            plot = check.plot()
        caption = "Bars that leave the shaded band mark a pattern at that lag."
        pictures["residuals"] = saved(folder, "residuals", plot, caption)
    account = Account(_answer(y, race, forecast), _ranking(race), notes, residuals)
    page = render(
        "race.html",
        title=f"What forecasts {y.name} best?",
        file=file,
        extent=extent(y),
        account=account,
        pictures=pictures,
        trials=_trials(y, race),
        forecast=_forecast(forecast, y.attrs["unit"]),
        model=race.model.summary(),
    )
    folder.write("report.html", page.encode())
    return account


@contextmanager
def counting(total: int, unit: str) -> Iterator[Callable[[int], None]]:
    """Shows the progress of whatever calls the function that it gives."""
    progress = Progress("race", unit=unit)
    progress.expect(total)
    progress.show_bar()
    try:
        yield progress.advance
    finally:
        progress.close()


def share(value: float, form: str) -> Cell:
    return Cell(format(value, form), value) if pd.notna(value) else cell(None)


def _answer(y: pd.Series, race: RaceResult, forecast: pd.DataFrame) -> str:
    unit, best = y.attrs["unit"], race.ranking.iloc[0]
    trials = len(race.backtests[race.winner].by_fold)
    opening = (
        f"In {counted(trials, 'trial')} of forecasting {y.name} up to "
        f"{counted(len(forecast), unit)} ahead, {race.winner} had the best "
        f"{score_label(race.score)}, {amount(best['score'])}"
    )
    if race.winner == race.benchmark:
        sentences = [f"{opening}: nothing beat this simple benchmark."]
    elif best["relative"] < 1:
        gain = f"{1 - best['relative']:.0%}" if best["relative"] < 0.99 else "under 1%"
        has_ideal = race.score in ("me", "r2") or race.score.startswith("coverage")
        better = "nearer the ideal" if has_ideal else "better"
        sentences = [f"{opening}, which is {gain} {better} than the {race.benchmark} benchmark's."]
    else:
        sentences = [f"{opening}."]
    sentences += [*_what_is_real(race), _source(race)]
    if race.seasons:
        sentences.append(
            f"The series has {season_names(race.seasons, unit)}, which ETS, ARIMA, Theta and the "
            "regression allow for."
        )
    return " ".join([*sentences, *_outlook(race, forecast, unit)])


def _what_is_real(race: RaceResult) -> Iterator[str]:
    rivals = [name for name in race.contenders if name != race.winner]
    if not rivals:
        yield "Its lead over every other is too steady to be luck."
    elif race.benchmark in rivals:
        yield "That may well be luck: there is no clear winner over the benchmark."
    else:
        if race.benchmark != race.winner and race.benchmark not in race.failures:
            yield "The benchmark is clearly beaten."
        listed = f"{', '.join(rivals[:-1])} or {rivals[-1]}" if len(rivals) > 1 else rivals[0]
        yield f"The lead of {race.winner} over {listed} may be luck."


def _source(race: RaceResult) -> str:
    if race.chosen == COMBINATION:
        why = "" if race.winner == COMBINATION else ", as nothing clearly beat it"
        return f"The forecast is that of the combination of ETS, ARIMA and Theta{why}."
    if COMBINATION in race.contenders:
        return f"The forecast is that of {race.chosen}."
    why = "could not be ranked" if COMBINATION in race.failures else "was clearly beaten"
    return f"The forecast is that of {race.chosen}, as the combination {why}."


def _outlook(race: RaceResult, forecast: pd.DataFrame, unit: str) -> Iterator[str]:
    last, digits = forecast.iloc[-1], _digits(forecast)
    mean, lower, upper = (amount(last[name], digits) for name in ("mean", "lower_95", "upper_95"))
    yield (
        f"For {label(forecast.index[-1], unit)} it forecasts {mean}, with a 95% interval from "
        f"{lower} to {upper}."
    )
    if pd.notna(held := race.ranking.loc[race.chosen, "coverage_95"]):
        warning = ", so take this one as too narrow" if held < 0.85 else ""
        yield f"In the trials such intervals held {held:.0%} of the values{warning}."


def _digits(forecast: pd.DataFrame) -> int:
    """Enough to tell a forecast from the ends of its interval."""
    width = (forecast["upper_80"] - forecast["lower_80"]).min()
    times = forecast["mean"].abs().max() / width if width > 0 else 1
    return min(len(f"{times:.0f}") + 2, 12)


def _ranking(race: RaceResult) -> Listing:
    rows = [
        [
            cell(row.rank),
            Cell(row.Index),
            Cell("may be the best" if row.Index in race.contenders else "clearly beaten"),
            Cell(amount(row.score), row.score),
            *(
                [Cell("benchmark", 0), cell(None)]
                if row.Index == race.benchmark
                else [share(row.relative - 1, "+.0%"), share(row.folds_won, ".0%")]
            ),
            share(row.coverage_95, ".0%"),
        ]
        for row in race.ranking.itertuples()
    ]
    against = ["Vs benchmark", "Beat it in", "95% held"]
    note = (
        "The last two columns are the share of trials in which it beat the benchmark, and the "
        "share of values that its 95% intervals held."
    )
    return Listing(["Rank", "Forecaster", "Verdict", score_label(race.score), *against], rows, note)


def _trials(y: pd.Series, race: RaceResult) -> str:
    times, unit = race.backtests[race.winner].forecasts["time"], y.attrs["unit"]
    return (
        "In each trial, every forecaster was fitted to the series up to some point and forecast "
        f"what came next, which it had not seen. The trials cover {label(times.min(), unit)} to "
        f"{label(times.max(), unit)}. A forecaster is clearly beaten if another did better so "
        "steadily that luck is unlikely, allowing for the number of forecasters and for trials "
        "that overlap. The best one is wrongly marked so in at most about 5% of races."
    )


def _forecast(forecast: pd.DataFrame, unit: str) -> Listing:
    digits, shown = _digits(forecast), forecast.head(MOST_ROWS)
    rows = [
        [Cell(label(when, unit), step), *(Cell(amount(value, digits), value) for value in values)]
        for step, (when, *values) in enumerate(shown.itertuples())
    ]
    bounds = [f"{level}% {side}" for level in (80, 95) for side in ("low", "high")]
    note = "forecast.csv has these, unrounded."
    return Listing([unit.capitalize(), "Forecast", *bounds], rows, note, len(forecast))
