import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from simstudy import evaluation, methods, read_series
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.evaluation import ExpandingWindow, backtest, horse_race, race_collection
from simstudy.evaluation.seasons import find_seasons

SIMPLE = {"naive": methods.Naive(), "mean": methods.Mean(), "drift": methods.Drift()}
MONTHS = pd.date_range("2010-01", periods=48, freq="MS", name="date")
WALK = 100 + np.random.default_rng(0).normal(size=48).cumsum()


def read(tmp_path, values, **options):
    pd.Series(values, MONTHS, name="y").to_csv(tmp_path / "y.csv")
    return read_series(tmp_path / "y.csv", **options)


@pytest.mark.parametrize("h", [1, 4, 12])
def test_naive_stays_a_contender_on_walks_whoever_wins(h):
    walks = np.random.default_rng(h).normal(size=(300, 48)).cumsum(axis=1)
    found = race_collection(dict(enumerate(walks)), h, SIMPLE).series
    assert (found["winner"] != "naive").mean() > 0.15
    assert found["contenders"].str.contains("naive").mean() > 0.95


def test_the_best_is_kept_though_its_rival_is_usually_nearer():
    counts = np.random.default_rng(0).poisson(0.1, (300, 120))
    found = race_collection(dict(enumerate(counts)), 1, [methods.Mean(), methods.Naive()]).series
    assert (found["winner"] == "Naive").mean() > 0.08
    assert found["contenders"].str.contains("Mean").mean() > 0.95


def test_a_better_score_that_is_beaten_beside_a_worse_one_that_is_not_is_explained():
    def missing_by(errors):
        return lambda y, h: np.full(h, errors[len(y) % len(errors)])

    field = {"best": missing_by([1.7]), "steady": missing_by([1.75]), "wild": missing_by([0, 2.6])}
    race = horse_race(np.zeros(60), 1, field)
    assert race.contenders == ["best", "wild"]
    assert "Although wild scored worse, steady is clearly beaten" in repr(race)
    assert horse_race(np.arange(60.0), 1, SIMPLE).why_beaten is None


def test_a_yearly_wave_in_daily_sales_is_found_and_forecast():
    days, rng = pd.date_range("2021", periods=1096 + 180), np.random.default_rng(0)
    signal = (
        100 + 30 * np.sin(2 * np.pi * np.arange(len(days)) / 365.25) + 9 * (days.day_of_week > 4)
    )
    y = pd.Series(signal + rng.normal(0, 9, len(days)), days)[:1096]
    race = horse_race(y, 180, period=7)
    assert race.seasons == (7, 365.25)
    assert np.sqrt(np.mean((race.forecast["mean"] - signal[1096:]) ** 2)) < 2.5
    assert race.split.refit > 1
    assert race.benchmark not in race.contenders


@pytest.mark.parametrize(
    ("freq", "n", "length", "wanted"),
    [
        ("h", 700, 168, (24, 168)),
        ("30min", 1400, 336, (48, 336)),
        ("W", 160, 52.18, (52.1786,)),
        ("B", 800, 260.9, (5, 261.08)),
        ("D", 600, 365.25, ()),
    ],
)
def test_the_calendar_says_which_long_season_to_look_for(freq, n, length, wanted):
    noise = pd.Series(np.random.default_rng(0).normal(size=n), pd.date_range("2021", None, n, freq))
    y = (noise + 2 * np.sin(2 * np.pi * np.arange(n) / length)).mask(noise > 1.5)
    assert find_seasons(y) == pytest.approx(wanted, abs=0.3)
    assert find_seasons(y, period=1) == ()


def test_an_exact_line_or_week_has_no_yearly_season_and_an_exact_wave_has():
    t = np.arange(1096)
    assert find_seasons(3.0 * t, 7) == find_seasons(t % 7, 7) == ()
    assert find_seasons(np.sin(2 * np.pi * t / 365.25), 7) == (7, 365.25)


def test_walks_seldom_seem_to_have_a_yearly_season():
    walks = np.random.default_rng(0).normal(size=(150, 1096)).cumsum(axis=1)
    assert np.mean([bool(find_seasons(y, 7)) for y in walks]) <= 0.05


def test_folds_that_are_nearly_one_exclude_nothing():
    assert len(horse_race(np.arange(30.0), 12, SIMPLE).contenders) == 3
    assert horse_race(np.arange(60.0), 12, SIMPLE).contenders == ["drift"]


def test_between_near_equals_the_pvalue_is_that_of_a_paired_t_test():
    y = np.r_[np.zeros(36), 1.5 + np.linspace(-3, 3, 12)]
    field = {"zero": lambda y, h: np.zeros(h), "one": lambda y, h: np.ones(h)}

    def cost(actual, forecast):
        return 1000 + np.mean((actual - forecast) ** 2)

    race = horse_race(y, 1, field, split=ExpandingWindow(folds=12), score=cost)
    paired = stats.ttest_rel(y[36:] ** 2, (y[36:] - 1) ** 2, alternative="greater")
    assert race.ranking.loc["zero", "pvalue"] == pytest.approx(paired.pvalue, rel=0.02)


def test_the_default_forecast_is_the_combination_unless_it_is_clearly_beaten():
    race = horse_race(WALK, 6)
    assert race.winner == race.ranking["score"].idxmin() != race.chosen == "combination"
    members = [methods.ETS(), methods.ARIMA(), methods.Theta()]
    assert_allclose(race.forecast, sum(each.forecast(WALK, 6) for each in members) / 3)
    on_its_own = methods.Combination(members)
    refitted = backtest(methods.Difference(order=0).then(on_its_own), WALK, race.split, level=None)
    assert race.ranking.loc["combination", "score"] == pytest.approx(refitted.scores["rmse"])
    assert pickle.loads(pickle.dumps(race)).contenders == race.contenders

    line = horse_race(np.arange(100) + np.random.default_rng(0).normal(0, 0.1, 100), 6)
    assert "combination" not in line.contenders
    assert line.chosen == line.winner
    own = horse_race(WALK, 6, evaluation.standard_forecasters())
    assert own.chosen == own.winner == race.winner


def test_the_period_that_was_read_is_used(tmp_path):
    y = read(tmp_path, WALK + np.resize([40, 0, -30, 10, 0, 0], 48))
    race = horse_race(y, 3)
    assert (race.period, race.benchmark) == (12, "seasonal naive")
    assert "naive" not in race.contenders
    split = evaluation.HoldOut(3)
    scores = [backtest(methods.Naive(), y, split, period=p).scores["mase"] for p in (None, 12, 1)]
    assert scores[0] == scores[1] != scores[2]
    assert horse_race(y.resample("QS").mean(), 2, SIMPLE).period == 4


def test_filled_values_are_not_scored_and_give_nothing_away(tmp_path):
    holed = np.where((np.arange(48) >= 38) & (np.arange(48) < 44), np.nan, WALK)
    y = read(tmp_path, holed, missing="fill")
    race = horse_race(y, 1, SIMPLE)
    real = pd.Series(holed).dropna()
    assert race.ranking.loc["naive", "score"] == pytest.approx(
        (real.diff().loc[28:] ** 2).mean() ** 0.5
    )
    assert len(race.backtests["naive"].by_fold) == 14
    assert race.ranking[["fold_sd", "folds_won", "pvalue"]].notna().all(axis=None)
    assert evaluation.accuracy(y[-12:], np.zeros(12))["mae"] == pytest.approx(real.loc[36:].mean())


@pytest.mark.parametrize(
    "dressed",
    [lambda y: y.to_period("M"), lambda y: y.to_frame(), lambda y: y.to_frame().assign(same=y)],
    ids=["periods", "one column", "two columns"],
)
def test_filled_values_stay_unscored_in_other_containers(tmp_path, dressed):
    holed = np.where(np.arange(48) == 45, np.nan, WALK)
    y, split = dressed(read(tmp_path, holed, missing="fill")), evaluation.ExpandingWindow(folds=4)
    right = pytest.approx(pd.Series(holed).dropna().diff().abs().tail(3).mean())
    assert backtest(methods.Naive(), y, split).scores["mae"] == right
    rival = methods.Custom(lambda y, h: y[:h], several=y.shape[1:] == (2,))
    field = [methods.Naive(), rival]
    assert horse_race(y, 1, field, split=split).ranking.loc["Naive", "mae"] == right


def test_a_series_whose_gaps_were_closed_up_is_raced_with_its_dates(tmp_path):
    y = read(tmp_path, np.where(np.arange(48) == 20, np.nan, WALK), missing="drop")
    assert horse_race(y, 2, SIMPLE).forecast.index[0] == pd.Timestamp("2014-01-01")


@pytest.mark.parametrize("unit", [1, 0.37])
def test_counts_have_no_bound_below_zero(unit):
    race = horse_race(unit * np.random.default_rng(0).poisson(0.6, 40), 4)
    assert race.forecast["lower_95"].tolist() == [0] * 4
    assert race.model.simulate(4, 100, 0).min() == 0
    assert all(each.forecasts["lower_95"].min() == 0 for each in race.backtests.values())
    assert "Ljung-Box" in race.check_residuals().verdict


def test_a_race_on_logarithms_is_scored_on_the_original_scale():
    logged = {name: methods.Log().then(each) for name, each in SIMPLE.items()}
    assert horse_race(WALK, 3, SIMPLE, log=True).ranking.equals(horse_race(WALK, 3, logged).ranking)
    with pytest.raises(UnusableSeriesError, match="above zero"):
        horse_race(-WALK, 3, SIMPLE, log=True)


def test_the_new_scores_by_hand():
    forecast = {"mean": [9, 15], "lower_80": [8, 13], "upper_80": [9.5, 17]}
    scores = evaluation.accuracy([10, 12], forecast, train=[2, 3, 10])
    assert scores["rmsse"] == pytest.approx((5 / 25) ** 0.5)
    assert scores["wape"] == pytest.approx(100 * 4 / 22)
    assert scores["pinball_10"] == pytest.approx((0.1 * 2 + 0.9 * 1) / 2)
    assert scores["pinball_90"] == pytest.approx((0.9 * 0.5 + 0.1 * 5) / 2)
    assert scores["interval_score_80"] == pytest.approx(
        10 * scores[["pinball_10", "pinball_90"]].sum()
    )


@pytest.mark.parametrize("score", ["rmsse", "wape", "pinball", "pinball_70", "pinball_50"])
def test_each_can_rank_a_race(score):
    assert horse_race(WALK + 3 * np.arange(48), 3, SIMPLE, score=score).winner == "drift"


def test_a_quantile_given_as_a_share_is_refused():
    with pytest.raises(OptionError, match="as pinball_90 does"):
        horse_race(WALK, 3, SIMPLE, score="pinball_0.9")


def test_a_function_is_a_score():
    def shortfall(actual, forecast):
        return np.mean(forecast - actual)

    y, split = WALK + np.arange(48), ExpandingWindow(horizon=3, folds=5)
    race = horse_race(y, 3, SIMPLE, score=shortfall)
    assert (race.winner, race.score) == ("mean", "shortfall")
    assert_allclose(race.ranking["score"], -race.ranking["me"])
    found = evaluation.Backtest(methods.Naive(), split, scores=["me", shortfall])(y)
    assert_allclose(found["shortfall_by_h"], -found["me_by_h"])
    with pytest.raises(OptionError, match="must return one number"):
        horse_race(y, 3, SIMPLE, score=np.subtract)


def test_a_collection_is_ranked_across_series_and_a_bad_one_spoils_only_itself(tmp_path):
    filled = read(tmp_path, np.where(np.arange(48) == 40, np.nan, WALK), missing="fill", period=1)
    series = {"a": WALK * 1000, "gap": [np.nan] * 22, "b": WALK[:30], "text": ["x"] * 9}
    series |= {"flat": np.ones(30), "filled": filled}
    result = race_collection(series, 2, SIMPLE, jobs=2)
    assert list(result.failures) == ["gap", "text"]
    alone = {name: horse_race(series[name], 2, SIMPLE) for name in ("a", "b", "filled")}
    scores = pd.DataFrame({name: race.ranking["mase"] for name, race in alone.items()}).T
    assert result.compared == 3
    assert_allclose(result.ranking["score"], scores.mean().sort_values())
    assert_allclose(result.ranking["se"], scores.sem()[result.ranking.index])
    for name, race in alone.items():
        rows = result.forecast[result.forecast["series"] == name]
        np.testing.assert_array_equal(rows[race.forecast.columns], race.forecast)
    assert race_collection({"flat": np.ones(30)}, 2, SIMPLE).compared == 0
