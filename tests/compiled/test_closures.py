import numpy as np
import pytest

from simstudy import compiled, numerics


def late_binding(y):
    n, power = len(y), 2

    def loss(x):
        return sum([(y[t] - x[0]) ** power for t in range(n)]) + (x[1] - 1) ** 2

    power = 4
    fit = numerics.minimize(loss, [0, 1.0], bounds=[(None, np.inf), (2, None)])
    return fit.x[0], fit.x[1], loss(fit.x)


def twice(f, x):
    return f(f(x))


def nested(y):
    total = 0.0
    for k in range(1, 3):
        z = k * y

        def balance(u):
            return np.tanh(z - u).sum()  # noqa: B023

        total += twice(lambda c: numerics.root(lambda u: balance(u) - c, -9, 9).x, 0.5)
    return total


@pytest.mark.parametrize("function", [late_binding, nested])
def test_a_closure_can_be_passed_on(function):
    y = np.random.default_rng(1).normal(size=20)
    np.testing.assert_allclose(compiled(function)(y), function(y), rtol=1e-7)
