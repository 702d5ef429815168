"""Racing the standard forecasters on a series, and saying who won in plain words."""

import pandas as pd

from simstudy.analysis.wording import counted
from simstudy.apps.destination import Folder
from simstudy.apps.pictures import saved
from simstudy.apps.prose import Account, amount, extent
from simstudy.apps.race_figures import errors_by_horizon
from simstudy.core.errors import UnusableSeriesError
from simstudy.core.spacing import label, spacing_of
from simstudy.evaluation.outlook import plot_forecast
from simstudy.evaluation.races import RaceResult, horse_race, standard_forecasters
from simstudy.reporting.figures.style import number_format, styled
from simstudy.reporting.html.page import MOST_ROWS, Cell, Listing, cell, render
from simstudy.reporting.spreadsheet import as_csv, csv_bytes
from simstudy.runner.scheduling.progress import Progress

_CLOSE, _FEW_TRIALS = 1.05, 5


def run_race(y: pd.Series, file: str, horizon: int, folder: Folder) -> Account:
    if y.nunique() == 1:
        raise UnusableSeriesError(f"the series is constant at {y.iloc[0]:g}: nothing to race on.")
    race = _race(y, horizon)
    forecast = race.forecast.set_axis(_future(y, race.forecast.index))
    folder.write("forecast.csv", csv_bytes(as_csv(forecast.reset_index())))
    folder.write("ranking.csv", csv_bytes(as_csv(race.ranking.reset_index())))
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
            "The errors are in the units of the series.",
        ),
    }
    notes = [*y.attrs["notes"], *(f"Not ranked: {n} ({why})." for n, why in race.failures.items())]
    try:
        check = race.check_residuals()
    except UnusableSeriesError as error:
        residuals = f"The winner's residuals cannot be checked: {error}."
    else:
        meaning = (
            "a pattern that it did not use, so there may be a better model"
            if check.ljung_box["reject"]
            else "no pattern that it failed to use"
        )
        residuals = f"The winner's residuals (its one-step errors) show {meaning}. {check.verdict}"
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


def _race(y: pd.Series, horizon: int) -> RaceResult:
    forecasters, progress = standard_forecasters(y.attrs["period"]), Progress("race")
    progress.expect(len(forecasters))
    progress.show_bar()
    try:
        return horse_race(
            y,
            horizon,
            forecasters,
            period=y.attrs["period"],
            progress=lambda _: progress.advance(1),
        )
    finally:
        progress.close()


def _future(y: pd.Series, given: pd.Index) -> pd.Index:
    """The forecast's own dates, or else the series' usual step carried on."""
    if isinstance(given, pd.DatetimeIndex):
        return given
    dated = isinstance(y.index, pd.DatetimeIndex)
    step = spacing_of(y.index).step if dated else 1
    return pd.Index([y.index[-1] + k * step for k in given], name="date" if dated else "point")


def _answer(y: pd.Series, race: RaceResult, forecast: pd.DataFrame) -> str:
    unit, ranking, best = y.attrs["unit"], race.ranking, race.ranking.iloc[0]
    trials = len(race.backtests[race.winner].by_fold)
    opening = (
        f"The winner is {race.winner}. In {counted(trials, 'trial')} of forecasting {y.name} up to "
        f"{counted(len(forecast), unit)} ahead, its typical error was {amount(best['score'])}"
    )
    if race.winner == race.benchmark:
        sentences = [f"{opening}: nothing beat this simple benchmark."]
    elif best["relative"] < 1:
        gain = f"{1 - best['relative']:.0%}" if best["relative"] < 0.99 else "under 1%"
        sentences = [f"{opening}, {gain} less than that of the {race.benchmark} benchmark."]
    else:
        sentences = [f"{opening}."]
    if trials < _FEW_TRIALS:
        sentences.append("With so few trials, the ranking may well be luck.")
    elif len(ranking) > 1 and ranking["score"].iloc[1] <= _CLOSE * best["score"]:
        sentences.append(f"The runner-up, {ranking.index[1]}, did almost as well.")
    last, digits = forecast.iloc[-1], _digits(forecast)
    mean, lower, upper = (amount(last[name], digits) for name in ("mean", "lower_95", "upper_95"))
    sentences.append(
        f"For {label(forecast.index[-1], unit)} it forecasts {mean}, with a 95% interval from "
        f"{lower} to {upper}."
    )
    if pd.notna(held := best["coverage_95"]):
        warning = ", so take this one as too narrow" if held < 0.85 else ""
        sentences.append(f"In the trials such intervals held {held:.0%} of the values{warning}.")
    return " ".join(sentences)


def _digits(forecast: pd.DataFrame) -> int:
    """Enough to tell a forecast from the ends of its interval."""
    width = (forecast["upper_80"] - forecast["lower_80"]).min()
    times = forecast["mean"].abs().max() / width if width > 0 else 1
    return min(len(f"{times:.0f}") + 2, 12)


def _ranking(race: RaceResult) -> Listing:
    def share(value: float, form: str) -> Cell:
        return Cell(format(value, form), value) if pd.notna(value) else cell(None)

    rows = [
        [
            cell(row.rank),
            Cell(row.Index),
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
    against = ["Against benchmark", "Trials better than it", "95% intervals held"]
    return Listing(["Rank", "Forecaster", "Typical error (RMSE)", *against], rows)


def _trials(y: pd.Series, race: RaceResult) -> str:
    times, unit = race.backtests[race.winner].forecasts["time"], y.attrs["unit"]
    return (
        "In each trial, every forecaster was fitted to the series up to some point and forecast "
        f"what came next, which it had not seen. The trials cover {label(times.min(), unit)} to "
        f"{label(times.max(), unit)}. The winner was then fitted to the whole series. As it was "
        "picked for its low error, expect it to do a little worse from now on."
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
