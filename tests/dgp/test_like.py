import cloudpickle
import numpy as np
import pandas as pd
import pytest

from simstudy import Grid, Param, SimstudyError, Study, dgp, methods

PATTERN = np.array([6.0, 1, -4, -3])


def generators(count):
    return [np.random.default_rng(seed) for seed in range(count)]


@pytest.fixture
def walk():
    return dgp.random_walk(np.random.default_rng(100), 600, mu=0.5, sigma=2, start=300)


@pytest.mark.parametrize("model", ["walk", "arima", "ets", methods.ARIMA((0, 1, 1), constant=True)])
def test_series_have_the_length_level_slope_and_noise_of_the_original(walk, model):
    rows = dgp.like(walk, model)(generators(200))
    assert rows.shape == (200, 600)
    assert rows[:, 0].mean() == pytest.approx(walk[0], abs=2)
    assert np.diff(rows).mean() == pytest.approx(np.diff(walk).mean(), abs=0.1)
    assert np.diff(rows).std() == pytest.approx(np.diff(walk).std(), rel=0.1)


@pytest.mark.parametrize(
    "model", ["arima", "ets", methods.ARIMA((0, 1, 1), seasonal_order=(0, 1, 1), period=4)]
)
def test_the_season_keeps_its_shape_and_phase(walk, model):
    y = pd.Series(walk + np.resize(PATTERN, 600))
    y.attrs["period"] = 4
    steps = np.diff(dgp.like(y, model)(generators(200))[:, :41]).reshape(-1, 4).mean(axis=0)
    assert steps == pytest.approx(np.roll(PATTERN, -1) - PATTERN + 0.5, abs=1.5)


def test_a_smooth_weekly_season_is_found_and_none_is_seen_in_a_walk(walk):
    wave = 5 * np.sin(2 * np.pi * np.arange(160) / 52) + np.random.default_rng(1).normal(size=160)
    assert len(dgp.like(wave, period=52).estimates["seasons"]) == 52
    assert len(dgp.like(walk[:160], period=52).estimates["seasons"]) == 1


def test_noise_about_a_line_is_not_taken_for_a_walk(walk):
    y = dgp.arima(np.random.default_rng(1), 600, phi=0.5, mean=20, drift=0.1)
    estimates = dgp.like(y).estimates
    assert (estimates["d"], dgp.like(walk).estimates["d"]) == (0, 1)
    assert estimates["drift"] == pytest.approx(0.1, abs=0.002)
    assert estimates["phi"] == pytest.approx((0.5,), abs=0.1)


def test_resampled_steps_are_those_of_the_series():
    y = np.random.default_rng(1).choice([-1.0, 3.0], 500).cumsum()
    steps = np.diff(dgp.like(y, "walk", innovations="resampled")(np.random.default_rng(2)))
    assert np.unique(steps.round(1)).tolist() == [-1, 3]


def test_a_grid_overrides_the_estimates(walk):
    process = cloudpickle.loads(cloudpickle.dumps(dgp.like(walk)))
    grid = Grid(drift=[0, 3], noise=0, n=5)
    study = Study(process.using(sigma=Param("noise")), grid, {"last": lambda y: y[-1]})
    assert np.diff(study.sample(drift=3)) == pytest.approx([3] * 4)
    assert np.diff(study.sample(drift=0)) == pytest.approx([0] * 4)
    assert dgp.with_future(process, 3)(np.random.default_rng(1)).truth["future"].shape == (3,)


def sales(rng, floor):
    t = np.arange(1096)
    mean = floor + 30 * (1 + np.sin(2 * np.pi * t / 365.25)) * (1 + 0.3 * (t % 7 > 4))
    return pd.Series(rng.poisson(mean), pd.date_range("2021", periods=1096)), mean


@pytest.mark.parametrize(("floor", "form"), [(30, "linear"), (4, "positive")])
def test_daily_sales_keep_their_seasons_sign_and_whole_numbers(floor, form):
    y, mean = sales(np.random.default_rng(0), floor)
    process = dgp.like(y, period=7)
    rows = process(generators(100))
    assert (process.form, process.periods, process.unlike) == (form, (7, 365.25), [])
    assert (rows < 0).mean() < 0.001 and not (rows % 1).any()
    assert np.corrcoef(rows.mean(axis=0), mean)[0, 1] > 0.98
    assert any(
        "season of 365.25" in clause
        for clause in dgp.like(y - 99, methods.ARIMA((0, 0, 0)), period=7).unlike
    )


@pytest.fixture
def demand():
    rng = np.random.default_rng(0)
    return (rng.random(300) < 0.18) * (1 + rng.poisson(2, 300))


@pytest.mark.parametrize("unit", [1, 0.37, -1])
def test_intermittent_demand_keeps_its_zeros(demand, unit):
    process = cloudpickle.loads(cloudpickle.dumps(dgp.like(unit * demand)))
    rows = process(generators(300))
    assert (rows == 0).mean() == pytest.approx((demand == 0).mean(), abs=0.015)
    assert rows.mean() == pytest.approx(unit * demand.mean(), rel=0.05)
    assert (rows * unit >= 0).all() and (rows % 1).any() == (unit == 0.37)
    assert not process.unlike
    assert "values are zero" in " ".join(dgp.like(unit * demand, "walk").unlike)
    np.testing.assert_array_equal(process(np.random.default_rng(7)), rows[7])


def test_a_trade_with_an_off_season():
    mean = np.resize([0, 0, 0, 0, 9, 30, 50, 40, 8, 0, 0, 0], 72)
    rows = dgp.like(np.random.default_rng(0).poisson(mean), period=12)(generators(100), drift=0)
    assert rows.mean(axis=0) == pytest.approx(mean, rel=0.3)


def test_days_that_are_always_closed_stay_so():
    y = np.random.default_rng(0).poisson(40, 210) * (np.arange(210) % 7 < 6)
    rows = dgp.like(y, period=7)(generators(20))
    assert not rows[:, 6::7].any() and rows[:, 5::7].all()


@pytest.mark.parametrize("kind", ["demand", "wandering", "binary"])
@pytest.mark.parametrize("drift", [0, 0.01])
def test_positive_noise_has_its_drift_in_the_datas_units(demand, kind, drift):
    rng = np.random.default_rng(0)
    wandering = np.arange(1, 101) * np.exp(dgp.random_walk(rng, 100, sigma=0.06))
    process = dgp.like({"demand": demand, "wandering": wandering, "binary": demand > 0}[kind])
    assert process.form == "positive"
    halves = process(generators(2000), drift=drift, n=100).reshape(-1, 2, 50).mean(axis=2)
    slopes = (halves[:, 1] - halves[:, 0]) / 50
    assert slopes.mean() == pytest.approx(drift, abs=3.5 * slopes.std() / 2000**0.5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda y: dgp.like(y[:5]), "too few points"),
        (lambda y: dgp.like(0 * y), "constant"),
        (lambda y: dgp.like(np.resize(PATTERN, 40), period=4), "exact line or pattern"),
        (lambda y: dgp.like(np.append(y, np.inf)), "infinity"),
        (lambda y: dgp.like(y, "arma"), "Did you mean 'arima'"),
        (lambda y: dgp.like(y, methods.ETS(model="ANN")).using(slope=1), "no parameter 'slope'"),
    ],
)
def test_refusals(walk, make, message):
    with pytest.raises(SimstudyError, match=message):
        make(walk)
