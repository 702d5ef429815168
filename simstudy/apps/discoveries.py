"""Which of a file's many series have a trend, with the false discovery rate controlled."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
import scipy

from simstudy.apps.assess_answer import logged, tested_period, trend_test
from simstudy.apps.destination import Folder
from simstudy.apps.prose import Account, amount, each, p_value
from simstudy.core.arrays import Floats
from simstudy.core.errors import UnusableSeriesError
from simstudy.core.phrases import counted
from simstudy.evaluation.seasons import find_seasons, season_names
from simstudy.files.reading import Collection
from simstudy.reporting.html.page import MOST_ROWS, Cell, Listing, render

_OUTPUTS = ["slope", "slope_lower", "slope_upper", "pvalue"]
_OTHER_NULLS = ["pvalue_stationary", "pvalue_persistent"]
_LEVEL = 0.05  # of a series' own test and interval
_BATCH = 2000
_UNCLEAR = "no clear trend"
_NO_LONGER_SEASON = ("month", "quarter", "half-year", "year")  # to look would triple the time
_MOST_PRINTED, _MOST_NAMED = 20, 5


def discover(series: Collection, rate: float, log: bool) -> pd.DataFrame:
    """A row for each series, from the clearest trend down to those that could not be tested."""
    records: dict[str, dict[str, Any]]
    records = {name: {"failure": cause} for name, cause in series.failures.items()}
    alike: dict[tuple[int, tuple[float, ...], int], dict[str, Floats]] = defaultdict(dict)
    for name, y in series.items():
        period, notes = tested_period(y), y.attrs["notes"]
        records[name] = {"points": y.count(), "unit": y.attrs["unit"], "period": period}
        try:
            values = logged(y) if log else y
            periods = () if y.attrs["unit"] in _NO_LONGER_SEASON else find_seasons(values)
            if periods:
                notes = [*notes, f"It was adjusted for {season_names(periods, y.attrs['unit'])}."]
            alike[period, periods, len(y)][name] = values.to_numpy()
        except UnusableSeriesError as error:
            records[name]["failure"] = str(error)
        records[name]["notes"] = " ".join(notes)
    for (period, periods, _), group in alike.items():
        test = trend_test(period, periods)
        names = list(group)
        for first in range(0, len(names), _BATCH):
            batch = names[first : first + _BATCH]
            found = test([group[name] for name in batch])
            for row, name in enumerate(batch):
                records[name] |= {output: values[row] for output, values in found.items()}
    columns = [*_OUTPUTS, *_OTHER_NULLS, "points", "unit", "period", "failure", "notes"]
    table = pd.DataFrame(list(records.values()), pd.Index(records, name="series"), columns)
    table = table.astype(
        dict.fromkeys(_OUTPUTS + _OTHER_NULLS, float) | {"points": "Int64", "period": "Int64"}
    )
    if (pvalues := table["pvalue"].dropna()).empty:
        name, cause = next(table["failure"].items())
        raise UnusableSeriesError(f"none of its series can be tested. For {name!r}, {cause}")
    qvalues = pd.Series(scipy.stats.false_discovery_control(pvalues), pvalues.index)
    table.insert(len(_OUTPUTS), "qvalue", qvalues)
    verdicts = np.select(
        [table["qvalue"].isna(), table["qvalue"] > rate, table["slope"] > 0],
        ["not tested", _UNCLEAR, "rising"],
        "falling",
    )
    table.insert(0, "verdict", verdicts)
    beyond_noise = scipy.stats.false_discovery_control(table["pvalue_stationary"].dropna()) <= rate
    moved = pd.Series(beyond_noise, pvalues.index, "boolean")
    table.insert(len(_OUTPUTS + _OTHER_NULLS) + 2, "moved", moved)
    return table.sort_values("pvalue", kind="stable")


def run_discoveries(
    series: Collection, file: str, folder: Folder, rate: float, log: bool
) -> Account:
    table = discover(series, rate, log)
    folder.write_table("trends.csv", table.reset_index())
    tested, failures = table.dropna(subset="pvalue"), table["failure"].dropna()
    basis = (
        f"These are the verdicts of TrendTest on {'the logarithm of ' if log else ''}each series. "
        "A q-value is the lowest false discovery rate at which its series is found (Benjamini and "
        "Hochberg). Each interval is that of its series alone."
    )
    notes = [*series.notes, *_notes(table, failures)]
    account = Account(_answer(tested, rate), _listing(tested, _MOST_PRINTED), notes, basis)
    page = render(
        "discoveries.html",
        title=f"Which of these {len(table):,} series have a trend?",
        file=file,
        account=account,
        verdicts=_listing(tested, MOST_ROWS),
        failures=Listing.of(failures.reset_index()),
    )
    folder.write("report.html", page.encode())
    return account


def _answer(tested: pd.DataFrame, rate: float) -> str:
    rising, falling = ((tested["verdict"] == word).sum() for word in ("rising", "falling"))
    count, alone = len(tested), (tested["pvalue"] < _LEVEL).sum()
    text = (
        f"Tested one at a time at {_LEVEL:.0%}, {alone:,} of the {count:,} series show a trend, "
        f"where chance alone would give up to about {amount(_LEVEL * count, 1)}. "
    )
    if rising + falling:
        text += (
            f"Once so many tests are allowed for, there is a trend in {rising + falling:,} of the "
            f"{count:,} series: {rising:,} rising and {falling:,} falling. On average, at most "
            f"{100 * rate:g}% of such discoveries are false."
        )
    else:
        text += (
            "Once so many tests are allowed for, no one series stands out, at a false discovery "
            f"rate of {100 * rate:g}%."
        )
    if moved := (tested["moved"] & (tested["qvalue"] > rate)).sum():
        text += (
            f" Of the rest, {moved:,} moved by more than noise about a fixed level would, but a "
            "random walk is not ruled out."
        )
    return text


def _notes(table: pd.DataFrame, failures: pd.Series) -> list[str]:
    notes = [
        f"{name} was not tested: {cause.rstrip('.')}."
        for name, cause in failures.head(_MOST_NAMED).items()
    ]
    if len(failures) > _MOST_NAMED:
        notes.append(f"trends.csv gives the cause for {len(failures) - _MOST_NAMED:,} more.")
    if mended := (table["notes"].fillna("") != "").sum():
        notes.append(
            f"trends.csv says what was left out, filled in or adjusted, in {mended:,} series."
        )
    if (tested := len(table) - len(failures)) > _MOST_PRINTED:
        notes.append(f"The clearest trends come first. trends.csv has all {tested:,} verdicts.")
    return notes


def _listing(tested: pd.DataFrame, most: int) -> Listing:
    rows = [
        [
            Cell(row.Index),
            Cell(f"moved, {_UNCLEAR}" if row.moved and row.verdict == _UNCLEAR else row.verdict),
            Cell(f"{amount(row.slope)} {each(row.unit)}", row.slope),
            Cell(f"{amount(row.slope_lower)} to {amount(row.slope_upper)}", row.slope_lower),
            Cell(p_value(row.pvalue), row.pvalue),
            Cell(p_value(row.qvalue), row.qvalue),
            Cell(counted(row.points, row.unit), row.points),
        ]
        for row in tested.head(most).itertuples()
    ]
    headings = ["Series", "Verdict", "Drift", "95% interval", "p-value", "q-value", "Length"]
    return Listing(headings, rows, total=len(tested))
