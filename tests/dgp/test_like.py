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


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda y: dgp.like(y[:5]), "too few points"),
        (lambda y: dgp.like(0 * y), "constant"),
        (lambda y: dgp.like(np.resize(PATTERN, 40), period=4), "exact line or pattern"),
        (lambda y: dgp.like(np.append(y, np.nan)), "missing"),
        (lambda y: dgp.like(y, "arma"), "Did you mean 'arima'"),
        (lambda y: dgp.like(y, methods.ETS(model="ANN")).using(slope=1), "no parameter 'slope'"),
    ],
)
def test_refusals(walk, make, message):
    with pytest.raises(SimstudyError, match=message):
        make(walk)
