import numpy as np
import pandas as pd
import pytest

from simstudy import dgp, read_collection
from simstudy.core.errors import OptionError

MONTHS = pd.date_range("2020-01-01", periods=5, freq="MS")
WIDE = pd.DataFrame({"a": [1, 2, None, 4, 5], "b": [None, 7, 8, 9, None]}, MONTHS)
LONG = pd.DataFrame(
    {
        "unique_id": [*"aaaaabbb"],
        "ds": [*MONTHS[::-1], *MONTHS[1:4]],
        "y": [5, 4, None, 2, 1, 7, 8, 9],
    }
)


@pytest.mark.parametrize(
    "given",
    [
        WIDE,
        WIDE.astype("Int64"),
        LONG,
        LONG.astype({"ds": str, "unique_id": "category"}),
        dict(WIDE),
        {"a": [1, 2, None, 4, 5], "b": np.ma.masked_equal([-1, 7, 8, 9], -1)},
    ],
)
def test_each_form_gives_the_same_series_with_gaps_kept_and_padding_dropped(given):
    process = dgp.collection(given)
    assert process.replicates == 2
    np.testing.assert_array_equal(process(0).data, [1, 2, np.nan, 4, 5])
    assert (process(1).data.tolist(), process(1).truth) == ([7, 8, 9], {"series": "b"})


def test_each_series_holds_back_its_own_end():
    held = dgp.with_future(dgp.collection([range(5), range(3), range(2)]), 2)
    assert [held(replicate=i).truth["future"].tolist() for i in (0, 1)] == [[3, 4], [1, 2]]
    assert (held(replicate=1).data.tolist(), held(replicate=1).truth["series"]) == ([0], 1)
    with pytest.raises(OptionError, match="has 2 points, too few to hold back 2"):
        held(replicate=2)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ([], "there are no values"),
        (pd.Series(1.0, MONTHS.delete(2)), "the dates skip from 2020-02-01"),
        (pd.Series(1.0, MONTHS[::-1]), "the dates must run from oldest to newest"),
        (pd.Series(1.0, [2001, 2002, 2002]), "the date 2002 is repeated"),
    ],
)
def test_a_bad_series_fails_alone(bad, cause):
    process = dgp.collection({"good": [1, 2], "bad": bad})
    assert process(0).data.tolist() == [1, 2]
    with pytest.raises(OptionError, match=f"in the series 'bad', {cause}"):
        process(1)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([], "at least one series"),
        ([1.0, 2.0], "one series of numbers, and 0 is not"),
        (np.ones((3, 4)), "ambiguous"),
        ("sales.csv", "read_collection"),
        (WIDE.reset_index(names="date"), "'date' is not. Dates belong in the index"),
        (LONG.assign(ds="1/2/2020"), "pandas.to_datetime"),
    ],
)
def test_what_is_not_a_collection_is_refused(given, message):
    with pytest.raises(OptionError, match=message):
        dgp.collection(given)


def test_a_series_that_could_not_be_read_counts_as_a_failure(tmp_path):
    (tmp_path / "wide.csv").write_text("Year,a,b\n2019,1,5\n2020,2,\n2021,4,7\n2022,3,9\n")
    process = dgp.collection(read_collection(tmp_path / "wide.csv"))
    assert (process.replicates, process(0).data.tolist()) == (2, [1, 2, 4, 3])
    with pytest.raises(OptionError, match=r"in the series 'b', too few points"):
        process(1)
