from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from simstudy import SimstudyError, from_table, measures
from tests.analysis.blocks import block, of_sample, rows, summary

RNG = np.random.default_rng(1)
X = RNG.gamma(4, 0.5, 400)
SE = RNG.uniform(0.5, 1.5, 400)


def one(measure, **outputs):
    [row] = of_sample(measure, **outputs).itertuples()
    return row


@given(st.integers(0, 30), st.integers(1, 30))
def test_a_rate_has_wilsons_interval(hits, misses):
    row = one(measures.Rate("hit"), hit=[True] * hits + [False] * misses)
    expected = stats.binomtest(hits, hits + misses)
    assert row.estimate == expected.statistic
    assert row.mcse == pytest.approx(np.sqrt(hits * misses / (hits + misses) ** 3))
    assert (row.lower, row.upper) == pytest.approx(tuple(expected.proportion_ci(method="wilson")))


def test_a_mean_has_students_interval():
    row = one(measures.Mean("x"), x=1e6 + X[:7])
    assert row.mcse == pytest.approx(stats.sem(X[:7]))
    interval = stats.ttest_1samp(X[:7], 0).confidence_interval()
    assert (row.lower - 1e6, row.upper - 1e6) == pytest.approx(tuple(interval))


@pytest.mark.parametrize(
    ("measure", "estimate", "mcse"),
    [
        (measures.Bias("x", "theta"), X.mean() - 2, stats.sem(X)),
        (measures.RelativeBias("x", "theta"), X.mean() / 2 - 1, stats.sem(X) / 2),
        (measures.MSE("x", 2), np.mean((X - 2) ** 2), stats.sem((X - 2) ** 2)),
        (measures.Width("x", se="se", level=0.8), 2.5631031 * SE.mean(), 2.5631031 * stats.sem(SE)),
        (measures.Coverage("x", se="se", truth=2), np.mean(abs(X - 2) < 1.959964 * SE), None),
        (measures.Coverage("se", "high", truth=1), np.mean((SE <= 1) & (SE + X >= 1)), None),
        (measures.Rate("x", above="theta"), np.mean(X > 2), None),
        (measures.Rate("x", above=1, below=lambda theta: theta + 1), np.mean(abs(X - 2) < 1), None),
        (measures.Rate("x", outside=(1, 3)), np.mean(abs(X - 2) > 1), None),
    ],
    ids=str,
)
def test_averages_follow_their_definitions(measure, estimate, mcse):
    row = one(measure, x=X, se=SE, high=SE + X)
    assert row.estimate == pytest.approx(estimate)
    assert row.mcse == pytest.approx(mcse or np.sqrt(estimate * (1 - estimate) / 400))


@pytest.mark.parametrize(
    ("measure", "statistic"),
    [
        (measures.RMSE("x", "theta"), lambda x: np.sqrt(np.mean((x - 2) ** 2, axis=-1))),
        (measures.EmpiricalSE("x"), lambda x: np.std(x, ddof=1, axis=-1)),
        (measures.ModelSE("x"), lambda x: np.sqrt(np.mean(x**2, axis=-1))),
        (measures.Median("x"), lambda x: np.median(x, axis=-1)),
        (measures.Quantile("x", 0.95), lambda x: np.quantile(x, 0.95, axis=-1)),
        (measures.Custom("x", np.std, resamples=30), lambda x: np.std(x, axis=-1)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_errors_match_the_spread_over_repeats_of_a_skewed_sample(measure, statistic):
    samples = np.random.default_rng(2).gamma(4, 0.5, (600, 400))
    cells = [{"repeat": repeat, "theta": 2} for repeat in range(600)]
    found = summary(measure, block(cells, m=rows([400] * 600, x=samples.ravel())))
    np.testing.assert_allclose(found["estimate"], statistic(samples))
    assert found["mcse"].mean() == pytest.approx(found["estimate"].std(), rel=0.1)


@pytest.mark.parametrize(("n", "q"), [(400, 0.5), (400, 0.02), (37, 0.9), (10, 0.5), (6, 0.5)])
def test_a_quantiles_interval_is_that_of_the_sign_test(n, q):
    row = one(measures.Quantile("x", q), x=X[:n])
    expected = stats.quantile_test(X[:n], p=q).confidence_interval()
    np.testing.assert_equal((row.lower, row.upper), tuple(expected))


@given(
    st.lists(st.sampled_from([np.nan, np.inf, -np.inf, 0.0, 1.0]) | st.floats(-9, 9), min_size=9)
)
def test_a_huge_cells_quantiles_are_those_of_sorting_it(values):
    measure = measures.Quantile("x", [0.01, 0.3, 0.5, 0.99])
    expected = of_sample(measure, x=pd.Series(values))
    with mock.patch.multiple("simstudy.analysis.groups", _MOST_SORTED=0, _BANDS=4):
        pd.testing.assert_frame_equal(of_sample(measure, x=pd.Series(values)), expected)


def test_a_quantile_beyond_the_sample_claims_no_error():
    assert np.isnan(one(measures.Quantile("x", 0.01), x=X[:20]).mcse)


def test_a_missing_output_is_counted_and_is_not_false():
    for measure, values in [
        (measures.Rate("x"), [True, None, True, False]),
        (measures.Rate("x", above=0), [1.0, np.nan, 2.0, -1.0]),
        (measures.Rate("x", equals="a"), ["a", None, "a", "b"]),
        (measures.Rate("x", truth="theta"), [2, None, 2, 1]),
    ]:
        row = one(measure, x=values)
        assert (row.estimate, row.replicates, row.failed) == (2 / 3, 3, 1)


def test_a_replicates_own_truth_comes_before_the_parameter():
    outputs = {"x": [1.0, 2.0, 6.0], "truths": {"theta": [1.0, 1.0, 1.0], "k": [0.0, 1.0, 2.0]}}
    assert one(measures.Bias("x", "theta"), **outputs).estimate == 2
    assert one(measures.Bias("x", lambda theta, k: theta + k), **outputs).estimate == 1


def test_a_truth_may_be_a_default_and_cells_without_it_have_no_row():
    both = block([{"phi": 0.5}, {"mu": 1}], defaults={"sigma": 3}, m=rows([1, 1], x=[1.0, 1.0]))
    assert summary(measures.Bias("x", "sigma"), both)["estimate"].tolist() == [-2, -2]
    assert summary(measures.Bias("x", "phi"), both)["estimate"].tolist() == [0.5]
    assert summary(measures.Bias("x", lambda mu: -mu), both)["estimate"].tolist() == [2]


def test_a_vector_is_set_against_its_truth_label_by_label():
    forecast = pd.DataFrame([[1.0, 5.0]], columns=pd.Index([1, 2], name="h"))
    future = pd.DataFrame([[9.0, 4.0, 1.0]], columns=pd.Index([3, 2, 1], name="h"))
    found = of_sample(measures.Bias("x", "future"), {"future": future}, x=forecast)
    assert found[["h", "estimate"]].to_numpy().tolist() == [[1, 0], [2, 1]]


def test_a_difference_uses_the_replicates_where_both_worked():
    a, b = X[:20].copy(), X[:20] + SE[:20]
    a[3] = b[7] = np.nan
    paired = block([{}], a=rows([20], x=a), b=rows([18], x=b[:18]))
    [row] = summary(measures.Difference("x", baseline="b"), paired).itertuples()
    expected = stats.ttest_rel(a[:18], b[:18], nan_policy="omit")
    assert (row.method, row.replicates, row.failed) == ("a", 16, 2)
    assert row.estimate / row.mcse == pytest.approx(float(expected.statistic))


def test_methods_that_always_agree_still_get_an_interval():
    same = block([{}], a=rows([10], hit=[True] * 10), b=rows([10], hit=[True] * 10))
    [row] = summary(measures.Difference(measures.Rate("hit"), "b"), same).itertuples()
    assert row.lower < row.estimate == 0 < row.upper


@pytest.mark.parametrize("common", [False, True])
def test_size_adjusted_power_and_its_error(common, monkeypatch):
    rng = np.random.default_rng(3)
    null = rng.normal(size=(500, 1000))
    shifted = (null if common else rng.normal(size=null.shape)) + 1.5
    table = {"mu": np.repeat([1, 0], 500_000), "repeat": np.tile(np.arange(500).repeat(1000), 2)}
    table["t"] = 3 * np.r_[shifted.ravel(), null.ravel()]
    chosen = {"it": measures.SizeAdjustedPower("t", null={"mu": 0}, tail="upper")}
    # The null cells are then in other blocks.
    monkeypatch.setattr("simstudy.store.stored._VALUES_IN_A_BLOCK", 2_000_000)
    found = from_table(table, ["mu", "repeat"], None, None, measures=chosen).summary()
    power, size = found.query("mu == 1"), found.query("mu == 0")
    assert power["estimate"].mean() == pytest.approx(stats.norm.sf(1.645 - 1.5), abs=0.01)
    assert power["mcse"].mean() == pytest.approx(power["estimate"].std(), rel=0.1)
    np.testing.assert_allclose(size["estimate"], 0.05)


def test_size_adjusted_power_splits_ties_to_keep_its_size():
    floored = np.maximum(np.linspace(0, 1, 100), 0.1)
    measure = measures.SizeAdjustedPower("p", null={"mu": 0})
    found = summary(measure, block([{"mu": 0}], m=rows([100], p=floored)))
    assert found["estimate"].item() == pytest.approx(0.05)


def test_a_custom_measure_may_ask_for_outputs_and_parameters():
    def scaled_correlation(x, se, theta):
        return theta * np.corrcoef(x, se)[0, 1]

    row = one(measures.Custom("x", scaled_correlation), x=X, se=SE)
    assert row.estimate == pytest.approx(2 * stats.pearsonr(X, SE).statistic)


@pytest.mark.parametrize(
    ("measure", "message"),
    [
        (measures.Rate("x"), "needs an output that is true or false"),
        (measures.Mean("model"), "is text, not a number"),
        (measures.Share("x"), "has fractions"),
        (measures.Rate("x", equals="theta"), "can never equal 'theta'.*use truth="),
        (measures.Rate("model", truth="theta"), "is text, and can never equal"),
        (measures.Width("x", "low"), "lower end above"),
        (measures.Bias("x", lambda theta: (theta,)), "must be a number"),
        (measures.Bias("x", lambda theta: theta / 0), "ZeroDivisionError at theta=2"),
        (measures.Custom("x", np.sort), "must return one number"),
    ],
    ids=str,
)
def test_a_measure_that_does_not_suit_the_output_is_refused(measure, message):
    with pytest.raises(SimstudyError, match=f"Measure 'it'.*{message}"):
        of_sample(measure, x=[0.5, 1.5], low=[0.0, 0.0], model=["a", "b"])


@pytest.mark.parametrize(
    "make",
    [
        lambda: measures.Mean(np.mean),
        lambda: measures.Quantile("x", 95),
        lambda: measures.Bias("x", None),
        lambda: measures.Coverage("x", truth=0),
        lambda: measures.Rate("x", outside=1),
        lambda: measures.Difference(np.median, "a"),
        lambda: measures.Mean(measures.Mean("x")),
        lambda: measures.Mean("x", where=lambda: True),
        lambda: measures.Mean("x", where=3),
        lambda: measures.Failed("x"),
        lambda: measures.Failed(where="converged"),
        lambda: measures.Rate("x", above=[1, 2], below=[3, 4]),
        lambda: measures.Rate("x", below={"a": [1, 2]}),
        lambda: measures.Coverage("low", "high", df=5, truth=0),
        lambda: measures.SizeAdjustedPower("x", null={"mu": 0}, tail={"a": "left"}),
        lambda: measures.SizeAdjustedPower("x", null={"mu": 0}, tail="left"),
    ],
)
def test_impossible_options_are_refused(make):
    with pytest.raises(SimstudyError):
        make()


@pytest.mark.parametrize("unit", [1e-90, 1e90])
def test_a_spreads_error_does_not_depend_on_its_unit(unit):
    x = np.random.default_rng(1).normal(size=50)
    plain, scaled = (of_sample(measures.EmpiricalSE("x"), x=v)["mcse"][0] for v in (x, unit * x))
    assert scaled / unit == pytest.approx(plain)


def test_a_custom_functions_optional_arguments_are_filled_too():
    def error(x, se=1, drawn=0, truth=0):
        return np.mean((x - drawn - truth) / se)

    measure = measures.Custom("x", error, truth="theta")
    found = of_sample(measure, {"drawn": [1.0, 1.0]}, x=[5.0, 9.0], se=[2.0, 2.0])
    assert found["estimate"][0] == 2
    with pytest.raises(SimstudyError, match="needs an argument `truth`"):
        measures.Custom("x", np.mean, truth="theta")


def test_a_cell_that_lacks_a_custom_functions_parameter_has_no_row():
    cells = block([{"a": 1}, {"b": 2}], m=rows([1, 1], x=[5.0, 7.0]))
    assert summary(measures.Custom("x", lambda x, b: x[0] - b), cells)["estimate"].tolist() == [5]


def test_the_null_cells_adjusted_power_is_exactly_the_level():
    x = np.random.default_rng(1).normal(size=301)
    found = of_sample(measures.SizeAdjustedPower("x", null={"theta": 2}), x=x)
    assert found[["estimate", "mcse", "lower", "upper"]].to_numpy().tolist() == [
        [0.05, 0, 0.05, 0.05]
    ]
