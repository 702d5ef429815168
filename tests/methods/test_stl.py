"""STL against statsmodels, and the filling that rests on it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.tsa.seasonal import STL

from simstudy.methods.forecasting.interpolation import interpolate
from simstudy.methods.forecasting.stl import decompose


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize(("period", "n", "trend"), [(4, 81, 7), (12, 50, 21), (52, 160, 91)])
def test_the_parts_are_those_of_statsmodels(period, n, trend, robust):
    rng = np.random.default_rng(1)
    y = np.resize(rng.normal(0, 3, period), n) + rng.standard_t(5, n).cumsum()
    jumps = {"seasonal_jump": 2, "trend_jump": -(-trend // 10), "low_pass_jump": period // 10 + 1}
    stl = STL(y, period, 11, trend, period + 1, seasonal_deg=0, robust=robust, **jumps)
    theirs = stl.fit(inner_iter=1 if robust else 2, outer_iter=15 * robust)
    season, level = decompose(y[None], period, robust)
    assert_allclose([season[0], level[0]], [theirs.seasonal, theirs.trend], atol=1e-8)


def test_gaps_are_joined_by_lines_or_follow_the_season():
    assert interpolate(np.array([[np.nan, 1, np.nan, 4, np.nan]])).tolist() == [[1, 1, 2.5, 4, 4]]
    y = np.resize([9.0, 2, 5, 0], 40) + np.arange(40)
    gappy = np.where(np.isin(np.arange(40), [6, 17, 18, 19]), np.nan, y)
    assert_allclose(interpolate(gappy[None], 4)[0], y, atol=1e-6)
