import numpy as np
import pytest
from numpy.testing import assert_allclose

from simstudy import evaluation, methods

RNG = np.random.default_rng(0)
PROMOTION = 1.0 * (np.arange(83) > 62) * (np.arange(83) % 3 == 0)
PRICE = RNG.normal(size=83)
Y = (50 + 25 * PROMOTION + 4 * PRICE + RNG.normal(size=83))[:80]


@pytest.mark.parametrize("others", [[], [PRICE]])
def test_a_regressor_that_is_zero_at_first_is_left_out_of_those_folds_alone(others):
    X = np.column_stack([PROMOTION, *others])
    arima = methods.ARIMA((0, 0, 0))
    found = evaluation.backtest(arima, (Y, X[:80]), evaluation.ExpandingWindow(folds=20))
    design = np.column_stack([np.ones(83), X])
    wanted = [design[t] @ np.linalg.lstsq(design[:t], Y[:t], rcond=None)[0] for t in range(60, 80)]
    assert_allclose(found.forecasts["mean"], wanted, rtol=1e-5)


def test_arima_stays_in_the_race():
    X = np.column_stack([PROMOTION, PRICE])
    race = evaluation.horse_race((Y, X[:80]), 3, X_future=X[80:])
    assert (race.winner, race.failures) == ("ARIMA", {})
