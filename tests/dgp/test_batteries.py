import inspect

import numpy as np
import pytest

from simstudy import Grid, SimstudyError, Study, dgp, measures, methods

NULLS = ["unit root", "stationary", "no trend"]


def generators(count):
    return np.random.default_rng(1).spawn(count)


@pytest.mark.parametrize("null", NULLS)
def test_each_process_obeys_its_null(null):
    for name, process in dgp.battery(null).items():
        assert list(inspect.signature(process).parameters) == ["rng", "n"]
        rows = process(generators(200), n=400)
        assert (rows[0] == process(generators(1)[0], 400)).all(), name
        change = rows[:, -40:].mean(axis=1) - rows[:, :40].mean(axis=1)
        assert abs(change.mean()) < 4 * change.std() / 200**0.5, name
        # Only with a unit root do points grow ever further apart.
        far, near = (np.square(rows[:, lag:] - rows[:, :-lag]).mean() for lag in (200, 50))
        assert null == "no trend" or (far > 2 * near) == (null == "unit root"), name


def test_a_battery_shows_where_a_test_loses_its_size(tmp_path):
    study = Study(
        dgp.battery("unit root"),
        Grid(n=100),
        {"df": methods.ADF(lags=0)},
        replicates=200,
        measures={"size": measures.Rate("reject")},
    )
    sizes = study.run(tmp_path, jobs=1).summary().set_index("dgp")["estimate"]
    assert len(sizes) == 20 and sizes["walk"] < 0.1 and sizes["MA(-0.8) steps"] > 0.9


def test_an_unknown_null_is_refused():
    with pytest.raises(SimstudyError, match="unit root"):
        dgp.battery("unit_root")
