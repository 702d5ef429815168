import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter
from statsmodels.stats.diagnostic import acorr_ljungbox

from simstudy import dgp, evaluation, methods
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods import DriftTest, LjungBox


def ar1(rows, n):
    return 10 + lfilter([1], [1, -0.6], np.random.default_rng(1).normal(size=(rows, n)))


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_drift_test_is_students_test_of_the_steps(alternative):
    rows = np.random.default_rng(0).normal(0.2, size=(20, 30)).cumsum(axis=1)
    theirs = stats.ttest_1samp(np.diff(rows), 0, axis=1, alternative=alternative)
    ours = DriftTest(alternative=alternative)(rows)
    assert ours["statistic"] == pytest.approx(theirs.statistic)
    assert ours["pvalue"] == pytest.approx(theirs.pvalue)
    assert ours["mean_step"] == pytest.approx(np.diff(rows).mean(axis=1))


@pytest.mark.parametrize(("box_pierce", "prefix"), [(False, "lb"), (True, "bp")])
@pytest.mark.parametrize(("lags", "fitted"), [(1, 0), (12, 2), (300, 0)])
def test_ljung_box_equals_statsmodels(box_pierce, prefix, lags, fitted):
    y = np.random.default_rng(2).normal(size=400)
    theirs = acorr_ljungbox(y, [lags], boxpierce=True, model_df=fitted).loc[lags]
    ours = LjungBox(lags, fitted=fitted, box_pierce=box_pierce)(y)
    assert ours["statistic"] == pytest.approx(theirs[f"{prefix}_stat"])
    assert ours["pvalue"] == pytest.approx(theirs[f"{prefix}_pvalue"])


def test_without_demeaning():
    found = LjungBox(1, box_pierce=True, demean=False)([1, 2, 3, 4])
    assert found["statistic"] == pytest.approx(4 * (20 / 30) ** 2)


def test_residuals_of_an_ar1_with_a_mean_lose_one_degree_of_freedom():
    rows, model = ar1(3000, 200), methods.ARIMA(order=(1, 0, 0))
    found = LjungBox(12, model=model)(rows)
    assert set(found["df"]) == {11}
    assert found["reject"].mean() == pytest.approx(0.05, abs=0.013)
    assert LjungBox(12)(model.fit(rows[0]))["pvalue"] == found["pvalue"][0]


def test_each_automatic_model_has_its_own_degrees_of_freedom():
    rows = ar1(12, 80)
    rows[::2] = rows[::2].cumsum(axis=1)
    rows[1] = 7
    found = LjungBox(12, model=methods.ARIMA())(rows)
    assert found["failure"][1]
    for row in range(2, len(rows)):
        fit = methods.ARIMA().fit(rows[row])
        errors = fit.fits.innovations()[0, fit.outputs["d"] :]
        alone = LjungBox(12, fitted=fit.outputs["p"] + fit.outputs["q"])(errors)
        assert {name: found[name][row] for name in alone} == alone


def test_multiplicative_errors_that_grow_with_the_level_keep_the_size():
    rngs = np.random.default_rng(1).spawn(500)
    rows = dgp.ets(rngs, 200, "MAN", beta=0.001, level=10, slope=1, sigma=0.05)
    assert LjungBox(12, model=methods.ETS(model="MAN"))(rows)["reject"].mean() < 0.08


def test_a_model_of_logs_is_tested_on_the_log_scale():
    logs = dgp.random_walk(np.random.default_rng(1).spawn(5), 200, mu=0.015, sigma=0.03)
    model = methods.ARIMA((0, 1, 0), constant=True)
    found = LjungBox(12, model=methods.Log().then(model))(np.exp(logs))
    assert found["pvalue"] == pytest.approx(LjungBox(12, model=model)(logs)["pvalue"])


def test_the_first_error_of_an_ar1_is_scaled_to_the_variance_of_the_rest():
    fit = methods.ARIMA((1, 0, 0)).fit(dgp.ar(np.random.default_rng(1), 100, phi=0.98))
    errors = fit.residuals.copy()
    errors[0] *= np.sqrt(1 - fit.outputs["ar1"] ** 2)
    assert LjungBox(12)(fit)["statistic"] == pytest.approx(acorr_ljungbox(errors, [12]).lb_stat[12])


def test_lags_must_exceed_the_fitted_coefficients():
    with pytest.raises(OptionError, match="more than the 3 fitted"):
        LjungBox(3, fitted=3)
    with pytest.raises(UnusableSeriesError, match="more than the 2 fitted"):
        LjungBox(2, model=methods.ARIMA(order=(2, 0, 0)))(ar1(1, 80)[0])
    assert LjungBox(fitted=9)(ar1(1, 80)[0])["df"] == 9
    assert LjungBox(fitted=2)(ar1(1, 20)[0])["df"] == 3


def test_the_winner_of_a_race_is_tested_as_that_model_would_be():
    y = dgp.ets(np.random.default_rng(1), 120, model="MAN", slope=5, sigma=0.05)
    model = methods.ETS(model="MAN")
    race = evaluation.HorseRace({"ets": model, "mean": methods.Mean()}, split=evaluation.HoldOut(9))
    assert LjungBox(12)(race.fit(y)) == LjungBox(12)(model.fit(y))
