import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy import optimize, stats

from simstudy import Grid, Precision, batched, dgp, measures, methods
from simstudy.core.errors import NoSolutionError, StudyError
from tests.runner.helpers import fresh, make


def coins(**given):
    return make(
        dgp=lambda rng, p: rng.random() < p,
        grid=Grid(p=[0, 0.05, 0.5]),
        methods={"m": bool},
        measures={"rate": measures.Rate("value")},
        **given,
    )


def test_each_cell_runs_until_it_meets_the_target_on_any_number_of_workers():
    study = coins(replicates=Precision("rate", mcse=0.01))
    summary = fresh(study).summary()
    assert (summary["mcse"] <= 0.01).all()
    zeros, rare, even = summary["replicates"]
    assert 190 < zeros < rare < even < 3000  # Wilson's limit for no events allows p = 3.84 / n
    assert_frame_equal(fresh(study, jobs=2).summary(), summary, check_exact=True)


def test_replicates_that_are_already_stored_do_not_move_the_stopping_point(tmp_path):
    study = coins(replicates=Precision("rate", mcse=0.02))
    fresh(study, out=tmp_path, replicates=2000)
    assert_frame_equal(fresh(study, out=tmp_path).summary(), fresh(study).summary())


def test_a_mean_needs_replicates_in_step_with_its_variance_up_to_the_cap():
    study = make(grid=Grid(n=[1, 4, 16]), replicates=Precision("mean", mcse=0.01, at_most=4000))
    counts = fresh(study).summary()["replicates"].tolist()
    assert counts == [4000, pytest.approx(2500, rel=0.2), 1000]


def test_a_mean_does_not_stop_before_its_rare_large_values_have_shown():
    study = make(
        dgp=batched(lambda rng, repeat: 100.0 * (np.array([g.random() for g in rng]) < 0.005)),
        grid=Grid(repeat=range(200)),
        methods={"m": batched(lambda values: values)},
        measures={"mean": measures.Mean("value")},
        replicates=Precision("mean", mcse=0.3),
    )
    summary = fresh(study).summary()
    assert summary["replicates"].min() == 1000
    assert ((summary["lower"] < 0.5) & (summary["upper"] > 0.5)).mean() > 0.8  # 87%, less its error


def test_an_unknown_measure_is_refused():
    with pytest.raises(StudyError, match="Did you mean 'rate'"):
        coins(replicates=Precision("rates", mcse=0.01))


def t_test_power(mu, n):
    steps = n - 1
    limit, shifted = stats.t.isf(0.025, steps - 1), stats.nct(steps - 1, mu * np.sqrt(steps))
    return shifted.sf(limit) + shifted.cdf(-limit)


@pytest.fixture
def drift():
    return make(
        dgp=dgp.random_walk,
        grid=Grid(mu=[0, 0.5], n=[20, 400]),
        methods={"t": methods.DriftTest()},
        measures={"power": measures.Rate("reject")},
    )


def test_solve_finds_the_noncentral_t_answer(drift):
    size = drift.solve("power", 0.8, "n", at={"mu": 0.25}, jobs=1)
    assert isinstance(size.value, int)
    assert 105 < size.lower < optimize.brentq(lambda n: t_test_power(0.25, n) - 0.8, 20, 200)
    assert optimize.brentq(lambda n: t_test_power(0.25, n) - 0.8, 20, 200) < size.upper < 155
    slope = drift.solve("power", 0.5, "mu", at={"n": 50}, jobs=1)
    exact = optimize.brentq(lambda mu: t_test_power(mu, 50) - 0.5, 0, 0.5)
    assert slope.lower < exact < slope.upper
    assert slope.value == pytest.approx(exact, abs=0.01)


def test_solve_brings_along_the_null_cells_and_baseline_that_a_measure_needs():
    power = measures.SizeAdjustedPower("value", null={"mu": 0}, tail="upper")
    study = make(
        grid=Grid(mu=[0, 0.5], n=[2, 100]),
        methods={"mean": np.mean, "sum": np.sum, "zero": lambda y: 0.0},
        measures={"power": power, "gain": measures.Difference("value", "zero")},
    )
    size = study.solve("power", 0.8, "n", method="mean", at={"mu": 0.5}, replicates=500, jobs=1)
    assert 15 < size.lower <= (stats.norm.ppf([0.95, 0.8]).sum() / 0.5) ** 2 <= size.upper < 50
    shift = study.solve("gain", 5, "mu", method="sum", at={"n": 25}, replicates=200, jobs=1)
    assert shift.value == pytest.approx(0.2, abs=0.03)


def test_solve_says_when_it_cannot(drift):
    with pytest.raises(NoSolutionError, match=r"does not clearly cross 0\.8"):
        drift.solve("power", 0.8, "n", at={"mu": 0.01}, replicates=200, jobs=1)
    with pytest.raises(NoSolutionError, match="more than once"):
        drift.solve("power", 0.5, "mu", np.array([-1, 1]), at={"n": 50}, replicates=200, jobs=1)
    with pytest.raises(StudyError, match="Give a value for mu"):
        drift.solve("power", 0.8, "n")
