"""Each kind of hard input, for every test and identification tool."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy import methods as m
from simstudy.core.errors import UnusableSeriesError

REGRESSIONS = [
    m.ADF(),
    m.ADF(trend="ct", lags=1),
    m.DFGLS(),
    m.DFGLS(trend="ct", lags=0),
    m.PhillipsPerron(),
    m.PhillipsPerron(kernel="qs", lags="andrews", prewhiten=True),
    m.NgPerron(),
    m.PointOptimal(trend="ct"),
    m.ZivotAndrews(),
    m.VarianceRatio(),
    m.KPSS(trend="ct"),
    m.JointVerdict(),
    m.DriftTest(),
    m.AR(),
    m.AR("aic", trend="ct"),
]
ALL = [*REGRESSIONS, m.KPSS(), m.LjungBox(), m.ACF(), m.PACF()]
IN_DATA_UNITS = ("constant", "slope", "sigma", "mean_step")


def each(methods):
    return pytest.mark.parametrize("method", methods, ids=lambda method: type(method).__name__)


def trending(n=80):
    return 100 + 0.5 * np.arange(n) + np.random.default_rng(1).normal(size=n)


def assert_same_but_for_units(found, expected, tolerance):
    for name, value in expected.items():
        if isinstance(value, str):
            assert found[name] == value
        elif not name.startswith(IN_DATA_UNITS):
            value = value.to_numpy() if isinstance(value, pd.Series) else value
            assert np.asarray(found[name]) == pytest.approx(value, rel=tolerance, nan_ok=True), name


@each([*ALL, m.ADF(trend="n"), m.LjungBox(demean=False)])
@pytest.mark.parametrize("y", [[5] * 8, [0] * 8, [0.3, 0.1 + 0.2] * 4])
def test_a_constant_series_fails(method, y):
    with pytest.raises(UnusableSeriesError, match="constant"):
        method(y)


@each(REGRESSIONS)
@pytest.mark.parametrize(
    "line",
    [np.arange(1, 199, 2), np.arange(1, 199, 2) + 1e-8, 1e6 + 0.1 * np.arange(5000)],
    ids=["whole", "shifted", "long"],
)
def test_a_straight_line_is_a_perfect_fit(method, line):
    with pytest.raises(UnusableSeriesError, match="perfect fit"):
        method(line)


@each([m.ADF(), m.ADF(lags="t-stat"), m.AR("bic")])
@pytest.mark.parametrize("y", [np.tile([1.0, 4, 2, 7], 30), 1.1 ** np.arange(60)])
def test_any_exact_recursion_is_a_perfect_fit(method, y):
    with pytest.raises(UnusableSeriesError, match="perfect fit"):
        method(y)


@each(ALL)
@pytest.mark.parametrize("scale", [1e-300, 1e-9, 1e9, 1e300])
def test_units_do_not_matter(method, scale):
    assert_same_but_for_units(method(scale * trending()), method(trending()), 1e-7)


@each(ALL)
def test_a_large_level_does_not_matter(method):
    y = np.round(trending() * 64) / 64  # so that the shift is exact
    assert_same_but_for_units(method(y + 2.0**36), method(y), 1e-4)


@each(ALL)
@pytest.mark.parametrize("gap", [np.nan, np.inf])
def test_a_gap_is_named_by_position(method, gap):
    y = trending()
    y[17] = gap
    with pytest.raises(UnusableSeriesError, match="position 17"):
        method(y)


@each(ALL)
def test_a_short_series_gets_an_answer_or_a_cause(method):
    for n in range(1, 10):
        try:
            found = method(trending(n))
        except UnusableSeriesError as error:
            assert "too short" in str(error) or n == 1
            assert n < 9
        else:
            assert 0 <= found.get("pvalue", 0) <= 1


@each(ALL)
@given(seed=st.integers(0, 1000), n=st.integers(12, 150), row=st.integers(2, 5))
def test_a_row_gives_the_same_bits_alone_and_beside_failures(method, seed, n, row):
    rows = np.random.default_rng(seed).normal(size=(6, n)).cumsum(axis=1)
    rows[0], rows[1, 3] = 5, np.nan
    before = rows.copy()
    batch = method(rows)
    assert [cause is None for cause in batch["failure"]] == [False] * 2 + [True] * 4
    for name, value in method(rows[row]).items():
        np.testing.assert_array_equal(np.asarray(batch[name])[row], value)
    np.testing.assert_array_equal(rows, before)
