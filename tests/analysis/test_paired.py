"""Choosing replicates, pairing methods, and the measures of Morris, White and Crowther."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from simstudy import Grid, Precision, Results, SimstudyError, from_table, measures
from simstudy.store.stored import StoredRun
from tests.analysis.blocks import block, of_sample, rows, summary
from tests.analysis.z_study import run, z_test

REPEATS, N = 400, 300
RNG = np.random.default_rng(7)
A = RNG.gamma(4, 0.5, REPEATS * N)
B = 0.8 * A + RNG.normal(0.5, 0.4, REPEATS * N)
SE = 0.4 + 0.2 * A
CELLS = [{"repeat": repeat} for repeat in range(REPEATS)]
REPEATED = block(
    CELLS,
    **{
        name: rows([N] * REPEATS, x=pd.Series(x), se=pd.Series(SE), whole=pd.Series(x // 3))
        for name, x in (("a", A), ("b", B))
    },
)


class Variance(measures.Measure):
    """A user's measure that knows nothing of pairing."""

    def estimate(self, view, output):
        cubes = view.groups.repeat(view.groups.means(view.numbers(output))) - view.numbers(output)
        return measures.Mean(output).estimate(
            replace(view, changed={output: pd.Series(cubes**2)}), output
        )


@pytest.mark.parametrize("kind", [measures.Difference, measures.Ratio])
@pytest.mark.parametrize(
    "measure",
    [
        measures.MSE("x", 2),
        measures.RMSE("x", 2),
        measures.EmpiricalSE("x"),
        measures.Quantile("x", 0.8),
        measures.Rate("x", above=[2]),
        measures.RelativeSEError("x", "se"),
        measures.BiasEliminatedCoverage("x", se="se", level=0.6),
        measures.Custom("x", np.mean, resamples=30),
        Variance("x"),
    ],
    ids=lambda measure: type(measure).__name__,
)
def test_any_measure_pairs_with_the_error_that_repeats_show(kind, measure):
    alone = summary(measure, REPEATED).pivot(index="repeat", columns="method", values="estimate")
    found = summary(kind(measure, "a"), REPEATED)
    expected = alone["b"] - alone["a"] if kind is measures.Difference else alone["b"] / alone["a"]
    np.testing.assert_allclose(found["estimate"], expected, atol=1e-12)
    error = np.sqrt((found["mcse"] ** 2).mean())
    assert error == pytest.approx(found["estimate"].std(), rel=0.15)
    centre = found["estimate"].mean()
    assert 0.9 < ((found["lower"] < centre) & (centre < found["upper"])).mean() < 0.99


def test_size_adjusted_powers_pair_through_their_null_cells_too():
    rng, n = np.random.default_rng(8), 500
    mu = np.repeat([0, 2], REPEATS * n)
    first = rng.normal(mu)
    table = pd.DataFrame({"mu": mu, "repeat": np.tile(np.arange(REPEATS).repeat(n), 2)})
    second = first + rng.normal(0, 0.4, len(mu))
    table = pd.concat([table.assign(method="a", t=first), table.assign(method="b", t=-second)])
    power = measures.SizeAdjustedPower("t", null={"mu": 0}, tail={"a": "upper"})
    chosen = {"less": measures.Difference(power, "a")}
    found = from_table(table, ["mu", "repeat"], replicate=None, measures=chosen).summary()
    assert not found.query("mu == 0")[["estimate", "mcse"]].any(axis=None)
    found = found.query("mu == 2")
    truth = stats.norm.sf(1.645 - 2 / np.hypot(1, 0.4)) - stats.norm.sf(1.645 - 2)
    assert found["estimate"].mean() == pytest.approx(truth, abs=0.005)
    assert found["mcse"].mean() == pytest.approx(found["estimate"].std(), rel=0.15)


def test_a_ratio_of_means_has_fiellers_interval():
    both = block([{}], a=rows([12], x=A[:12]), b=rows([12], x=B[:12]))
    [row] = summary(measures.Ratio("x", "a"), both).itertuples()
    for end in (row.lower, row.upper):
        assert stats.ttest_1samp(B[:12] - end * A[:12], 0).pvalue == pytest.approx(0.05)


def test_a_ratio_to_zero_has_no_figure_and_to_nearly_zero_no_interval():
    table = {"method": list("aaabbb"), "zero": [0, 0, 0, 1, 2, 3], "near": [-1, 0, 2, 1, 2, 3]}
    chosen = {name: measures.Ratio(name, "a") for name in ("zero", "near")}
    results = from_table(table, replicate=None, measures=chosen)
    assert results.summary()[["estimate", "lower"]].notna().to_numpy().tolist() == [[0, 0], [1, 0]]
    assert "the value for a is zero" in results.notes[0]


def test_a_category_that_only_one_method_gives_is_compared_with_zero():
    both = block([{}], a=rows([4], d=[0, 0, 1, 1]), b=rows([4], d=[0, 2, 2, 2]))
    found = summary(measures.Difference(measures.Share("d"), "a"), both)
    assert dict(found[["category", "estimate"]].to_numpy()) == {0: -0.25, 1: -0.5, 2: 0.75}


def counts(found):
    return found[["estimate", "replicates", "failed"]].to_numpy().tolist()


def test_where_and_common_choose_the_replicates():
    three = block(
        [{}],
        a=rows([4], x=[1.0, 2, 4, 8], ok=[True, True, False, None]),
        b=rows([4], x=[np.nan, 20, 40, 90]),
        other=rows([1], y=[0.0]),
    )
    assert counts(summary(measures.Mean("x", where="ok"), three)) == [[1.5, 2, 2], [50, 3, 1]]
    by_method = measures.Mean("x", where={"a": "ok"})
    assert counts(summary(by_method, three)) == [[1.5, 2, 2], [50, 3, 1]]
    assert counts(summary(replace(by_method, common=True), three)) == [[2, 1, 3], [20, 1, 3]]
    for paired in (
        measures.Difference(by_method, "a"),
        measures.Difference(measures.Median("x"), "a", where={"a": "ok"}, common=True),
    ):
        assert counts(summary(paired, three)) == [[18, 1, 3]]
    with pytest.raises(SimstudyError, match="where= needs an output that is true or false"):
        summary(measures.Mean("x", where="x"), three)


def test_replicates_that_a_method_was_never_given_are_not_failures(results):
    stored = results.stored
    limits = {"fragile": [50, 50, 50, 0, 0, 0, 200, 200, 200]}
    uneven = StoredRun(replace(stored.manifest, limits=limits), None, stored.readers["z"].store)
    power = measures.SizeAdjustedPower("mean", null={"mu": 0}, tail="upper")
    chosen = {
        "own": measures.Mean("mean"),
        "common": measures.Mean("mean", common=True),
        "less": measures.Difference("mean", "fragile"),
        "ratio": measures.Ratio(measures.RMSE("mean", "mu"), "z"),
        "power": measures.Difference(power, "fragile"),
    }
    found = Results(uneven).analyse(chosen).summary().query("n > 4")
    assert not found["failed"].any()
    used = found.groupby(["measure", "method"])["replicates"].agg(list)
    fewer = [50, 50, 200, 200]
    assert used["own", "z"] == [200] * 6
    assert used["common", "z"] == [50, 50, 200, 200, 200, 200]
    assert used["own", "fragile"] == used["less", "z"] == used["ratio", "fragile"] == fewer
    for name, same in (("less", 0), ("ratio", 1), ("power", 0)):
        np.testing.assert_allclose(found[found["measure"] == name]["estimate"], same)


def test_a_rate_takes_a_limit_for_each_method_or_several_levels():
    three = block([{"k": 3}], **dict.fromkeys("abc", rows([4], x=[1.0, 2, 3, 4], own=[9, 9, 9, 0])))
    found = summary(measures.Rate("x", below={"a": 2, "b": "k", "c": "own"}), three)
    assert found["estimate"].tolist() == [0.25, 0.5, 0.75]
    found = summary(measures.Rate("x", outside={"a": (2, 3)}), three)
    assert found[["method", "estimate"]].to_numpy().tolist() == [["a", 0.5]]
    found = summary(measures.Rate("x", above=[1, 3], methods="a"), three)
    assert dict(found[["level", "estimate"]].to_numpy()) == {1: 0.75, 3: 0.25}


def test_an_output_is_never_its_own_truth_or_a_missing_parameters():
    with pytest.raises(SimstudyError, match="neither a parameter nor a truth"):
        run(measures={"it": measures.Bias("mean", truth="mean")})
    two = block([{"phi": 0.5}, {}], m=rows([1, 1], phi=[0.4, 0.1], x=[0.4, 0.1]))
    assert len(summary(measures.Bias("x", "phi"), two)) == 1


@pytest.mark.parametrize("df", [4, "df", lambda theta: 2 * theta])
def test_t_intervals_are_exact_for_normal_means(df):
    samples = np.random.default_rng(9).normal(2, 1, (500, 5))
    outputs = {"x": samples.mean(axis=1), "se": stats.sem(samples, axis=1), "df": [4] * 500}
    found = of_sample(measures.Coverage("x", se="se", df=df, truth="theta"), **outputs)
    assert found["estimate"].item() == np.mean(stats.ttest_1samp(samples, 2, axis=1).pvalue > 0.05)


def test_the_relative_error_of_a_standard_error_and_bias_eliminated_coverage():
    x, se = A.reshape(REPEATS, N), SE.reshape(REPEATS, N)
    expected = {
        measures.RelativeSEError("x", "se", methods="a"): (
            np.sqrt((se**2).mean(axis=1)) / x.std(axis=1, ddof=1) - 1
        ),
        measures.BiasEliminatedCoverage("x", se="se", methods="a"): (
            (abs(x - x.mean(axis=1, keepdims=True)) <= stats.norm.ppf(0.975) * se).mean(axis=1)
        ),
    }
    for measure, values in expected.items():
        found = summary(measure, REPEATED)
        np.testing.assert_allclose(found["estimate"], values)
        assert found["mcse"].mean() == pytest.approx(values.std(), rel=0.1)


def test_precision_can_aim_at_a_paired_power():
    power = measures.SizeAdjustedPower("mean", null={"mu": 0}, tail="upper")
    results = run(
        grid=Grid(mu=[0, 0.5], n=16),
        methods={"mean": z_test, "median": lambda y: {"mean": np.median(y)}},
        measures={"less": measures.Difference(power, "mean")},
        replicates=Precision("less", mcse=0.025),
    )
    null, alternative = results.summary().itertuples()
    assert 0.015 < alternative.mcse <= 0.025
    assert null.replicates >= alternative.replicates > 100
