"""Files that were once misread or refused, each in several of the ways in which it may be saved."""

import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

from simstudy import methods, read_collection, read_series
from simstudy.core.errors import DataFileError
from simstudy.files import dates

MONTHS = pd.date_range("2000-01", periods=40, freq="MS")
SALES = [100.0 + t + t % 3 for t in range(40)]
MONTHLY = ["month,sales", *(f"{m:%Y-%m},{v:g}" for m, v in zip(MONTHS, SALES, strict=True))]


def refusal(path, **options):
    with pytest.raises(DataFileError) as error:
        read_series(path, **options)
    return str(error.value)


@pytest.mark.parametrize("style", ["%d-%b", "%b-%d", "%d/%m", "%m/%d", "%d %B", "%a %d.%m."])
@pytest.mark.parametrize(("first", "n"), [("2019-01-01", 365), ("2019-11-20", 500)])
@pytest.mark.parametrize("way", [1, -1])
def test_days_without_a_year_keep_their_order(save, style, first, n, way):
    rows = [f"{day:{style}},{t * t}" for t, day in enumerate(pd.date_range(first, periods=n))]
    y = read_series(save(["Day,Sales", *rows[::way]]))
    assert y.tolist() == [t * t for t in range(n)]
    assert y.attrs["period"] == 7 and "no year" in y.attrs["notes"][0]


def test_a_gap_among_days_without_a_year_is_not_offered_for_filling(save):
    days = pd.date_range("2019", periods=365).delete(70)
    message = refusal(save(["Day,Sales", *(f"{day:%d-%b},{day.day}" for day in days)]))
    assert "row 72" in message and "no year" in message and "--missing" not in message


def test_a_mistyped_year_is_not_offered_for_closing_up(save):
    message = refusal(save([*MONTHLY[:9], "2100-09,5", *MONTHLY[10:]]))
    assert "not in the order" in message and "--missing" not in message


@pytest.mark.parametrize("letter", "HQMWYD")
@pytest.mark.parametrize("numbers", [range(1, 251), range(100, 350)])
def test_names_like_dates(save, letter, numbers):
    values = np.random.default_rng(1).integers(100, 900, (250, 20))
    frame = pd.DataFrame(values, [f"{letter}{i}" for i in numbers], range(2, 22))
    wide = frame.add_prefix("V").rename_axis("V1").to_csv()
    long = frame.stack().rename_axis(["unique_id", "ds"]).rename("y").to_csv()
    for text in (wide, long, frame.T.rename_axis("ds").to_csv()):
        found = read_collection(save(text.splitlines()))
        assert list(found) == list(frame.index)
        assert found[frame.index[-1]].tolist() == values[-1].tolist()


def test_rows_that_may_be_series_are_not_offered_as_points(save):
    rows = [f"shop {i}," + ",".join(str(i * t % 17) for t in range(8)) for i in range(10, 40)]
    message = refusal(save(["name," + ",".join(f"t{t}" for t in range(8)), *rows]))
    assert "--dates none" not in message


def test_unread_dates_that_repeat_are_not_offered_as_points(save):
    rows = [f"{region},Woche {t},{t}" for t in range(10, 40) for region in "NS"]
    assert "--dates none" not in refusal(save(["region,date,y", *rows]))


@pytest.mark.parametrize("form", ["{},{}", "{}-W{:02}"])
@pytest.mark.parametrize("years", [(2014, 2015, 2016), (2015, 2016)])
def test_us_epidemic_weeks(save, form, years):
    weeks = [(year, week) for year in years for week in range(1, 53 + (year == 2014))]
    head = "REGION,YEAR,WEEK,cases" if "," in form else "REGION,week,cases"
    rows = [
        f"{region},{form.format(*week)},{level + t}"
        for t, week in enumerate(weeks)
        for region, level in (("North", 100), ("South", 900))
    ]
    found = read_collection(save([head, *rows]))
    assert found["South"].tolist() == list(range(900, 900 + len(weeks)))
    assert found["North"].index[-1] == pd.Timestamp("2016-12-25")  # as the CDC's calendar has it


SIDE_TABLE = [("Year", "Average"), (2000, 105.5), (2001, 117.5), (2002, 129.5), (2003, 141.5)]


@pytest.mark.parametrize(
    ("cells", "top", "left"), [([(123.4,)], 20, 3), (SIDE_TABLE, 6, 5), (SIDE_TABLE, 1, 4)]
)
def test_cells_beside_the_data_are_left_out(tmp_path, save, cells, top, left):
    book = openpyxl.Workbook()
    for row in [("month", "sales"), *zip(MONTHS.strftime("%Y-%m"), SALES, strict=True)]:
        book.active.append(row)
    for i, row in enumerate(cells):
        for j, value in enumerate(row):
            book.active.cell(top + i, left + j, value)
    book.save(tmp_path / "book.xlsx")
    lines = [",".join("" if v is None else str(v) for v in row) for row in book.active.values]
    for path in (tmp_path / "book.xlsx", save(lines)):
        for y in (read_series(path), read_series(path, "sales"), *read_collection(path).values()):
            assert (y.tolist(), y.index.tolist()) == (SALES, MONTHS.tolist())
            assert "beside it" in y.attrs["notes"][0]


def test_hidden_sheets_are_passed_over_unless_named(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.Series(SALES, MONTHS).to_excel(book, sheet_name="Data")
        pd.Series(range(99), name="code").to_excel(book, sheet_name="Codes", index=False)
        book.sheets["Codes"].sheet_state = "hidden"
    assert read_series(path).tolist() == SALES
    assert len(read_series(path, sheet="Codes")) == 99


WEATHER = pd.DataFrame(
    {"yyyy": MONTHS.year, "mm": MONTHS.month, "tmax": np.arange(40) / 2 - 3, "rain": SALES}
)
SPACED = {
    "aligned": WEATHER.to_string(index=False),
    "aligned, with row numbers": WEATHER.to_string(),
    "single": WEATHER.to_csv(sep=" ", index=False),
    "decimal commas": WEATHER.to_csv(sep=" ", index=False, decimal=","),
    "titled": "Oxford, 63 m above the sea\n\n# " + WEATHER.to_csv(sep=" ", index=False),
    "R": '"yyyy" "mm" "tmax" "rain"\n'
    + "\n".join(f'"{i + 1}" {y} {m} {t} {r}' for i, y, m, t, r in WEATHER.itertuples()),
    "spaces in dates": "Month     max temp   rain\n"
    + "\n".join(f"{m:%b %Y}   {m.month}.5   {v}" for m, v in zip(MONTHS, SALES, strict=True)),
}


@pytest.mark.parametrize("text", SPACED.values(), ids=SPACED)
def test_columns_between_spaces(save, text):
    y = read_series(save(text.splitlines()), "rain")
    assert (y.tolist(), y.index.tolist()) == (SALES, MONTHS.tolist())


def test_a_blank_between_spaces_shifts_no_value(save):
    lines = SPACED["aligned"].splitlines()
    lines[5] = lines[5].replace("-1.0", "    ")
    assert "row 6 has 3 of its 4 values" in refusal(save(lines), column="tmax")


def test_spaces_like_thousands(save):
    numbered = [f"{t} {value:g}" for t, value in enumerate(SALES, 1)]
    assert read_series(save(["t flow", *numbered])).tolist() == SALES
    assert read_series(save(numbered)).tolist() == SALES
    grouped = [f"{t % 3 * 2 + 1} {value:g}" for t, value in enumerate(SALES)]
    assert read_series(save(["flow", *grouped])).iloc[1] == 3102
    assert "one number or 2 columns" in refusal(save(["a b", *grouped]))


@pytest.mark.parametrize(
    ("zone", "first"),
    [
        ("America/Chicago", "2016-11-01"),
        ("America/Chicago", "2016-03-10"),
        ("Europe/Paris", "2021-10-30"),
        ("Australia/Melbourne", "2019-04-06"),
    ],
)
@pytest.mark.parametrize("step", ["h", "15min"])
@pytest.mark.parametrize("way", [1, -1])
def test_local_times_across_a_change_of_the_clocks(save, zone, first, step, way):
    times = pd.date_range(first, periods=400, freq=step, tz=zone).strftime("%Y-%m-%d %H:%M")
    rows = [f"{time},{t}" for t, time in enumerate(times)][::way]
    y = read_series(save(["time,MW", *rows]))
    assert y.tolist() == list(range(400))
    assert y.index.tolist() == pd.date_range(first, periods=400, freq=step).tolist()
    both = read_collection(save(["id,time,MW", *(f"{a},{row}" for row in rows for a in "ab")]))
    assert both["b"].tolist() == list(range(400))


def test_an_hour_repeated_on_another_night_is_a_mistake(save):
    rows = [f"{time},{time.hour}" for time in pd.date_range("2016-11-01", periods=99, freq="h")]
    assert "is repeated" in refusal(save(["time,MW", *rows[:26], *rows[25:]]))


@pytest.mark.parametrize("dash", ["-", "\u2013", "\u2014"])
def test_a_dash_may_be_zero(save, dash):
    rows = [f"{m.year};{m.month};{dash if m.month % 4 == 0 else '+0,4'}" for m in MONTHS]
    path = save(["Year;Month;Change", *rows])
    assert re.search("row 5 .* may mean zero.*--dash zero", refusal(path))
    assert read_series(path, dash="zero").tolist() == [0.4, 0.4, 0.4, 0] * 10
    assert "--dash zero" in read_series(path, missing="keep").attrs["notes"][0]
    assert "--dash" not in refusal(path, dash="missing")


@pytest.mark.parametrize(("freq", "period"), [("D", 7), ("M", 12), ("Q", 4), ("Y", 1), ("W", 52)])
@pytest.mark.parametrize("as_column", [False, True])
def test_parquet_with_periods(tmp_path, freq, period, as_column):
    frame = pd.DataFrame({"sales": SALES}, pd.period_range("2019", periods=40, freq=freq))
    (frame.reset_index() if as_column else frame).to_parquet(tmp_path / "y.parquet")
    y = read_series(tmp_path / "y.parquet")
    assert (y.tolist(), y.attrs["period"]) == (SALES, period)
    assert y.index.tolist() == frame.index.to_timestamp().tolist()


@pytest.mark.parametrize("name", [None, "year"])
@pytest.mark.parametrize("years", [pd.RangeIndex(2019, 1979, -1), pd.Index(np.r_[2019:1979:-1])])
def test_parquet_with_years_as_the_index(tmp_path, name, years):
    pd.DataFrame({"sales": SALES[::-1]}, years.rename(name)).to_parquet(tmp_path / "y.parquet")
    y = read_series(tmp_path / "y.parquet")
    assert (y.tolist(), y.index[0].year) == (SALES, 1980)


def test_the_row_numbers_of_a_filtered_frame_are_no_data(tmp_path):
    pd.DataFrame({"sales": SALES}, np.arange(40) ** 2).to_parquet(tmp_path / "y.parquet")
    assert read_series(tmp_path / "y.parquet").tolist() == SALES


def test_years_before_1678(save, monkeypatch):
    path = save(["year,temperature", *(f"{1659 + t},{v}" for t, v in enumerate(SALES))])
    if not pd.__version__.startswith("2."):
        assert read_series(path).index[0].year == 1659
        parse = dates._parse  # as pandas 2 would
        monkeypatch.setattr(pd, "__version__", "2.2.3")
        monkeypatch.setattr(dates, "_parse", lambda *a: (d := parse(*a)).where(d.dt.year > 1677))
    assert "before 1678 need pandas 3" in refusal(path)


def with_gap(*positions):
    return [np.nan if t in positions else value for t, value in enumerate(SALES)]


def test_gaps_can_be_kept(save):
    path = save([*MONTHLY[:3], "2000-03,", *MONTHLY[4:9], *MONTHLY[11:]])
    assert re.search("--missing (\\w+)", refusal(path))[1] == "keep"
    y = read_series(path, missing="keep")
    np.testing.assert_array_equal(y, with_gap(2, 8, 9))
    assert (y.index.tolist(), y.attrs["period"]) == (MONTHS.tolist(), 12)


@pytest.mark.parametrize(
    "exclude",
    ["2000-04:2000-06", "2000Q2", ["2000-04", "2000-05:2000-06"], [("2000-04", "2000-06")]],
)
def test_a_stretch_can_be_excluded(save, exclude):
    path = save([*MONTHLY[:4], "2000-04,closed", *MONTHLY[6:]])
    np.testing.assert_array_equal(read_series(path, exclude=exclude), with_gap(3, 4, 5))
    assert read_collection(path, exclude=exclude)["sales"].isna().sum() == 3
    assert len(read_series(path, exclude=exclude, missing="drop")) == 37
    assert read_series(path, exclude=exclude, missing="fill").iloc[4] == 105


def test_excluding_one_stretch_excuses_no_other_gap(save):
    path = save([*MONTHLY[:4], *MONTHLY[5:20], *MONTHLY[21:]])
    assert "August 2001 is missing" in refusal(path, exclude="2000-03:2000-05")
    assert "no row lies in 2020" in refusal(path, exclude="2020")
    assert "FIRST:LAST" in refusal(path, exclude="2001:2000")


def test_excluding_a_dip_lets_ets_see_the_trend_again(save):
    rows = 100 + np.random.default_rng(0).normal(0.3, 1, (40, 120)).cumsum(axis=1)
    rows[:, 62:68] -= 15
    frame = pd.DataFrame(rows.T, pd.date_range("2015", periods=120, freq="MS")).add_prefix("area ")
    found = read_collection(save(frame.to_csv().splitlines()), exclude="2020-03:2020-08")
    assert methods.ETS()(rows)["trend"].mean() < 0.6
    assert methods.ETS()(np.array(list(found.values())))["trend"].mean() > 0.8


def test_points_and_hours_can_be_excluded(save):
    y = read_series(save(["y", *map(str, SALES)]), exclude="11:12")
    np.testing.assert_array_equal(y, with_gap(10, 11))
    hours = pd.date_range("2020", periods=40, freq="h")
    path = save(["time,y", *(f"{t},{v}" for t, v in zip(hours, SALES, strict=True))])
    y = read_series(path, exclude="2020-01-01 10:00:2020-01-01 11:00")
    np.testing.assert_array_equal(y, with_gap(10, 11))
