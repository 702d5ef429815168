import numpy as np
import pytest

from simstudy.numerics import exponentials

EDGES = [0, 1, -1, 5e-324, 1e-310, 709.7, 709.8, -745, -746, 1e308, -1e308, np.inf, -np.inf, np.nan]


@pytest.mark.parametrize("name", ["exp", "expm1", "log", "log1p"])
def test_they_agree_with_numpy(name):
    rng = np.random.default_rng(1)
    sizes = np.append(10 ** rng.uniform(-320, 308, 20_000), 10 ** rng.uniform(-3, 3, 50_000))
    x = np.concatenate([EDGES, sizes, -sizes, 1 + sizes, 1 - sizes])
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(x)
    np.testing.assert_allclose(getattr(exponentials, name)(x), expected, 6e-16, 5e-324)


def test_any_layout_keeps_its_shape_and_is_left_unchanged():
    x = np.arange(1.0, 13).reshape(3, 4).T[::2]
    np.testing.assert_allclose(exponentials.log(x), np.log(x))
    assert x[0, 0] == 1
