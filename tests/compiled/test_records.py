import numpy as np
import pytest

from simstudy import compiled


@compiled
def summary(y, ragged):
    if y[0] < 0:
        raise ValueError("negative")
    table = y.reshape(2, -1)
    return {
        "mean": y.mean(),
        "rises": y[1] > y[0],
        "größte": np.argmax(y),
        "signs": y[:3] > 0.5,
        "turned": table.T[::-1],
        "kept": y[y > 0.5] if ragged else y[:0],
    }


@pytest.mark.parametrize("ragged", [False, True])
@pytest.mark.parametrize("failing", [[], [0], [3, 6]])
def test_a_batch_has_the_values_and_types_of_its_rows(ragged, failing):
    rows = np.random.default_rng(1).random((7, 6))
    rows[failing, 0] = -1
    found = summary.on_batch(rows, ragged)
    assert np.flatnonzero(found.pop("failure")).tolist() == failing
    assert np.isnan(found["mean"][failing]).all()
    for row in {*range(7)} - {*failing}:
        expected = summary.__wrapped__(rows[row], ragged)
        assert [*found] == [*expected] == [*summary(rows[row], ragged)]
        for name, value in expected.items():
            assert found[name][row].dtype == value.dtype
            np.testing.assert_allclose(found[name][row], value, 1e-15)
